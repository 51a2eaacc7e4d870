"""Every request passes here first: pages, uploads, downloads and the websocket alike."""

from collections.abc import Mapping
from urllib.parse import quote

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from radcore.domain.findings import Refusal
from radcore.services.server import exposure
from radcore.services.server.exposure import SignInSettings
from radcore.services.server.launch_token import is_launch_token
from radcore.services.server.sign_ins import find_sign_in
from radcore.ui.navigation import PAGES
from radcore.ui.server.credentials import configured_sign_in, cookie_name, credentials_in, user_with
from radcore.ui.server.notice import notice
from radcore.ui.server.watch import while_signed_in

_RESPONSE_HEADERS = {
    # The browser itself then refuses any request to another host, whatever a page comes to hold.
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
}
SIGN_IN_HEADER = "x-radcore-sign-in"
_SIGN_IN_PATHS = ("/auth/login", "/auth/logout", exposure.CALLBACK_PATH)


def admit(headers: Mapping[str, str]) -> SignInSettings | None:
    """Refuses a request that may not even see the sign-in page."""
    settings = configured_sign_in()
    if settings is None:
        exposure.require_own_machine(headers, st.get_option("server.address"), st.get_option("server.port"))
    elif headers.get("host", "").lower() != settings.host or not exposure.comes_from(headers, settings.host):
        remedy = "Open that address. A proxy must pass the Host header on unchanged."
        raise Refusal("unknown-host", "", f"radcore answers only as {settings.host}.", remedy)
    return settings


def _gate(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await app(scope, receive, send)
            return
        request, settings = HTTPConnection(scope), None
        try:
            settings = admit(request.headers)
            answer = _answer(app, request, settings)
        except Refusal as refusal:
            answer = _rejection(request, refusal)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                if settings and settings.is_secure:  # Streamlit's cookies too, which know nothing of the proxy's TLS
                    message["headers"] = [
                        (name, value + b"; Secure" * (name == b"set-cookie")) for name, value in message["headers"]
                    ]
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        await answer(scope, receive, send_with_headers)

    return guarded


def _answer(app: ASGIApp, request: HTTPConnection, settings: SignInSettings | None) -> ASGIApp:
    path = request.scope["path"]
    # Streamlit gives a media file to anyone who has its address, so radcore sends nothing that way.
    if path.startswith("/media/"):
        return PlainTextResponse("Not found", status_code=404)
    if path == "/_stcore/health":
        return app
    if settings is None and _is_page(request) and is_launch_token(token := request.query_params.get("token", "")):
        return _token_taken(app, request, token)
    if settings and path in _SIGN_IN_PATHS:
        from radcore.ui.server.openid import sign_in_routes

        return sign_in_routes(settings)
    if settings and (sign_in := find_sign_in(credentials_in(request.cookies))):
        # Streamlit then lets a tab take up only a session that this sign-in began: see server.trustedUserHeaders.
        MutableHeaders(scope=request.scope)[SIGN_IN_HEADER] = sign_in.id
        return while_signed_in(app, sign_in)
    if settings and _is_page(request):
        return _invitation(request, settings)
    user_with(request.cookies)
    return app


def _token_taken(app: ASGIApp, request: HTTPConnection, token: str) -> ASGIApp:
    """A browser goes on to an address without the token. A script may keep no cookie, so it gets the page at once."""
    onward = RedirectResponse(request.url.remove_query_params("token"), status_code=303)
    onward.set_cookie(cookie_name(), token, httponly=True)

    async def page(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("Set-Cookie", onward.headers["Set-Cookie"])
            await send(message)

        await app(scope, receive, send_with_cookie)

    return onward if "text/html" in request.headers.get("accept", "") else page


def _invitation(request: HTTPConnection, settings: SignInSettings) -> ASGIApp:
    text = "Sign in with your organisation's account to see your studies."
    if credentials_in(request.cookies):
        text = (
            f"Your sign-in has ended. One lasts {settings.session_hours:g} hours at most, and ends after "
            f"{settings.idle_minutes:g} minutes without use or when radcore restarts. Sign in to go on where you were."
        )
    query = quote(request.scope["query_string"], safe="%&=+")
    return notice("Sign in", text, request.scope["path"] + f"?{query}" * bool(query), status=200)


def _rejection(request: HTTPConnection, refusal: Refusal) -> ASGIApp:
    if request.scope["type"] == "websocket":
        return WebSocketClose()
    return notice("No access", refusal) if _is_page(request) else PlainTextResponse(str(refusal), status_code=403)


def _is_page(request: HTTPConnection) -> bool:
    return request.scope.get("method") in ("GET", "HEAD") and request.scope["path"][1:].rstrip("/") in ("", *PAGES)


GATE = Middleware(_gate)
