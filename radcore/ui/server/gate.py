"""Every request passes here first: pages, uploads, downloads and the websocket alike."""

from collections.abc import Mapping

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from radcore.domain.findings import Refusal
from radcore.services.server import exposure
from radcore.services.server.launch_token import is_launch_token

_RESPONSE_HEADERS = {
    # The browser itself then refuses any request to another host, whatever a page comes to hold.
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
}


def public_address() -> str | None:
    return exposure.public_address(st.secrets) if st.secrets.load_if_toml_exists() else None


def admit(headers: Mapping[str, str]) -> None:
    """Refuses a request that may not even see the sign-in page."""
    public = public_address()
    if public is None:
        exposure.require_own_machine(headers, st.get_option("server.address"), st.get_option("server.port"))
    elif headers.get("host", "").lower() != public.lower() or not exposure.comes_from(headers, public):
        remedy = "Open that address. A proxy must pass the Host header on unchanged."
        raise Refusal("unknown-host", "", f"radcore answers only as {public}.", remedy)


def require_launch_token(cookies: Mapping[str, str]) -> None:
    if not is_launch_token(cookies.get(_cookie_name(), "")):
        remedy = "Open the address that `radcore app` printed when it started. It is new at each start."
        raise Refusal("token-needed", "", "This radcore opens only for whoever started it.", remedy)


def _cookie_name() -> str:
    return f"radcore-{st.get_option('server.port')}"  # a browser shares a host's cookies among its ports


def _gate(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        answer = app if scope["type"] == "lifespan" else _rejection(scope) or app
        await answer(scope, receive, send_with_headers)

    return guarded


def _rejection(scope: Scope) -> ASGIApp | None:
    # Streamlit gives a media file to anyone who has its address, so radcore sends nothing that way.
    if scope["path"].startswith("/media/"):
        return PlainTextResponse("Not found", status_code=404)
    try:
        request = HTTPConnection(scope)
        admit(request.headers)
        if public_address() is None and scope["path"] != "/_stcore/health":
            if scope["type"] == "http" and is_launch_token(token := request.query_params.get("token", "")):
                onward = RedirectResponse(request.url.remove_query_params("token"), status_code=303)
                onward.set_cookie(_cookie_name(), token, httponly=True)
                return onward
            require_launch_token(request.cookies)
    except Refusal as refusal:
        return WebSocketClose() if scope["type"] == "websocket" else PlainTextResponse(str(refusal), status_code=403)
    return None


GATE = Middleware(_gate)
