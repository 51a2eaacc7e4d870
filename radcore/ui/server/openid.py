"""Signing in and out with an OpenID Connect provider.

``st.login`` keeps every claim in cookies that the server cannot end, and gives neither a reason nor a way back.
"""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from authlib.common.urls import add_params_to_uri
from authlib.integrations.base_client.errors import MismatchingIssuerError
from authlib.integrations.starlette_client import OAuth, OAuthError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from radcore.domain.findings import Refusal
from radcore.services.server.exposure import CALLBACK_PATH, SignInSettings
from radcore.services.server.sign_ins import find_sign_in, needs_verdict, start_sign_in
from radcore.ui.server.credentials import cookie_name, credentials_in
from radcore.ui.server.notice import notice

# Without "login", the provider would let the next person at the same browser in as the last.
_CLIENT_DEFAULTS = {"scope": "openid email profile", "prompt": "login", "code_challenge_method": "S256", "timeout": 15}
# nginx takes 4 kB of a reply's headers by default, and a browser as much of a cookie.
_HEADER_ROOM, _LONGEST_ONWARD = 2000, 1200
_ATTEMPT_SECONDS = 3600
_TELL_OPERATOR = "Try again, and if it happens again tell whoever runs radcore."
_log = logging.getLogger(__name__)


def sign_in_routes(settings: SignInSettings) -> ASGIApp:
    """An attempt under way is kept in a signed cookie, which ties the provider's answer to the browser that asked."""

    async def begin(request: Request) -> Response:
        return await _begin(request, settings)

    async def finish(request: Request) -> Response:
        return await _finish(request, settings)

    routes = [Route("/auth/login", begin), Route(CALLBACK_PATH, finish), Route("/auth/logout", _end, methods=["POST"])]
    cookie = f"{cookie_name()}-attempt"
    return SessionMiddleware(Starlette(routes=routes), settings.cookie_secret, cookie, max_age=_ATTEMPT_SECONDS)


async def _begin(request: Request, settings: SignInSettings) -> Response:
    onward = _on_this_server(request.query_params.get("next", "/"))
    if find_sign_in(credentials_in(request.cookies)):  # in another tab, meanwhile
        return RedirectResponse(onward, 303)
    if len(json.dumps([request.session, onward])) > _HEADER_ROOM:
        request.session.clear()
    try:
        with _provider_failures():
            client = _client(settings)
            attempt = await client.create_authorization_url(settings.redirect_uri)
    except Refusal as refusal:
        return _failed(refusal, onward)
    await client.save_authorize_data(request, redirect_uri=settings.redirect_uri, onward=onward, **attempt)
    return RedirectResponse(attempt["url"], 303)


async def _finish(request: Request, settings: SignInSettings) -> Response:
    client, earlier = _client(settings), find_sign_in(credentials_in(request.cookies))
    attempt = await client.framework.get_state_data(request.session, request.query_params.get("state"))
    if attempt is None:
        if earlier or not {"code", "error"} & request.query_params.keys():  # by Back, or after signing out
            return RedirectResponse("/", 303)
        message = "This sign-in was begun too long ago or in another browser, or the browser refuses cookies."
        return _failed(Refusal("sign-in-stale", "", message, "Sign in again."), "/")
    try:
        with _provider_failures():
            token = await client.authorize_access_token(request)
        claims = await _claims(client, token)
        sign_in = await run_in_threadpool(start_sign_in, claims, settings, _farewell(client, token, settings))
    except Refusal as refusal:
        return _failed(refusal, attempt["onward"])
    except OSError as error:
        message = f"The server could not record your account: {error.strerror}."
        return _failed(Refusal("storage-failed", "", message, _TELL_OPERATOR), attempt["onward"])
    if earlier:  # a browser has one sign-in, so that signing out ends all its tabs
        earlier.end()
    response = RedirectResponse(attempt["onward"], 303)
    response.set_cookie(cookie_name(), sign_in.key, httponly=True)
    return response


async def _end(request: Request) -> Response:
    if sign_in := find_sign_in(credentials_in(request.cookies)):
        sign_in.end()
    response = RedirectResponse(sign_in.farewell if sign_in else "/", 303)
    response.delete_cookie(cookie_name(), httponly=True)
    return response


def _client(settings: SignInSettings) -> Any:
    return OAuth().register(
        "provider",
        client_id=settings.client_id,
        client_secret=settings.client_secret,
        server_metadata_url=settings.server_metadata_url,
        client_kwargs=_CLIENT_DEFAULTS | settings.client_kwargs,
    )


async def _claims(client: Any, token: dict[str, Any]) -> dict[str, Any]:
    if not token.get("userinfo"):
        message = "The answer of your organisation's sign-in service holds no ID token."
        raise Refusal("no-id-token", "", message, "Whoever runs radcore must give its client the scope openid.")
    claims = dict(token["userinfo"])
    if needs_verdict(claims):
        # The standard puts both at this endpoint. Without its answer, the user is shown the lines that bind them.
        with suppress(Refusal), _provider_failures():
            told = await client.userinfo(token=token)
            claims |= {"email": told["email"], "email_verified": told.get("email_verified")}
    return claims


def _farewell(client: Any, token: dict[str, Any], settings: SignInSettings) -> str:
    """The address that ends the provider's own session too, and leads back."""
    if not (endpoint := client.server_metadata.get("end_session_endpoint")):
        return "/"
    query = {"client_id": settings.client_id, "post_logout_redirect_uri": settings.redirect_uri}
    if len(token["id_token"]) < _HEADER_ROOM:  # it lists the user's groups
        query["id_token_hint"] = token["id_token"]
    return add_params_to_uri(endpoint, query)


@contextmanager
def _provider_failures() -> Iterator[None]:
    try:
        yield
    except MismatchingIssuerError:
        message = "server_metadata_url is not under the address of the one issuer that it describes."
        remedy = "Whoever runs radcore must correct it. For Entra, it needs the id of your own tenant."
        raise Refusal("wrong-issuer", "", message, remedy) from None
    except OAuthError as error:
        reason = f"{error.description} ({error.error})" if error.description else error.error
        message = f"The exchange with your organisation's sign-in service ended with: {reason}."
        raise Refusal("sign-in-refused", "", message, _TELL_OPERATOR) from None
    except Exception as error:  # Authlib passes on whatever its HTTP client, or a malformed answer, raises
        reason = f"{type(error).__name__}: {error}".splitlines()[0].rstrip(": ")
        message = f"radcore got no usable answer from your organisation's sign-in service ({reason})."
        raise Refusal("provider-unreachable", "", message, _TELL_OPERATOR) from None


def _failed(refusal: Refusal, onward: str) -> Response:
    _log.warning("A sign-in failed: %r", str(refusal))
    return notice("You are not signed in", refusal, onward)


def _on_this_server(address: str) -> str:
    """A browser reads a second slash, or a backslash, as the start of another host."""
    if len(address) > _LONGEST_ONWARD:
        address = address[:_LONGEST_ONWARD].rpartition("&")[0]
    return address if re.fullmatch(r"/(?![/\\])[!-~]*", address) else "/"
