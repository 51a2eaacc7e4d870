"""Who can reach the dashboard, and so whether it needs sign-in."""

import ipaddress
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from radcore.domain.findings import Refusal

CALLBACK_PATH = "/oauth2callback"
_LIMITS: dict[str, Any] = {"session_hours": 10, "idle_minutes": 30}
_SIGN_IN_KEYS = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")
_SHORTEST_COOKIE_SECRET = 32
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip")
_HOW_TO_SET_UP = (
    f"Write an [auth] table with {', '.join(_SIGN_IN_KEYS)} for your OpenID Connect provider in a TOML file, and "
    "start with `radcore app --sign-in FILE`. See docs/deployment.md."
)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class SignInSettings:
    """The [auth] table. ``client_kwargs`` go to Authlib's client, as they do in Streamlit."""

    redirect_uri: str
    cookie_secret: str = field(repr=False)
    client_id: str
    client_secret: str = field(repr=False)
    server_metadata_url: str
    session_hours: float
    idle_minutes: float
    client_kwargs: dict[str, Any]

    @property
    def host(self) -> str:
        """With the port, as signed-in users reach radcore."""
        return urlsplit(self.redirect_uri).netloc.lower()

    @property
    def is_secure(self) -> bool:
        return urlsplit(self.redirect_uri).scheme == "https"

    @property
    def address(self) -> str:
        return self.redirect_uri.removesuffix(CALLBACK_PATH)


def sign_in_settings(secrets: Mapping[str, Any]) -> SignInSettings | None:
    """None where sign-in is not set up."""
    if "auth" not in secrets:
        return None
    auth = secrets["auth"]
    if missing := [key for key in _SIGN_IN_KEYS if not auth.get(key)]:
        raise _unusable(f"[auth] lacks {', '.join(missing)}.", _HOW_TO_SET_UP)
    given: dict[str, Any] = {key: str(auth[key]) for key in _SIGN_IN_KEYS}
    if len(given["cookie_secret"]) < _SHORTEST_COOKIE_SECRET:
        message = f"cookie_secret has under {_SHORTEST_COOKIE_SECRET} characters, so a cookie could be forged."
        raise _unusable(message, "Make one with: python -c 'import secrets; print(secrets.token_hex())'")
    for key in ("redirect_uri", "server_metadata_url"):
        url = urlsplit(given[key])
        if url.scheme != "https" and not (url.scheme == "http" and is_loopback(url.hostname)):
            raise _unusable(f"{key} is not https, so the network could read or forge a sign-in.", "Use TLS.")
    if urlsplit(given["redirect_uri"])[2:] != (CALLBACK_PATH, "", ""):
        raise _unusable("redirect_uri has the wrong path.", f"Write https://HOST{CALLBACK_PATH}.")
    limits = {key: auth.get(key, default) for key, default in _LIMITS.items()}
    for key, limit in limits.items():
        if type(limit) not in (int, float) or not 0 < limit < math.inf:
            raise _unusable(f"{key} is {limit!r}.", "Give a number above 0, without quotes.")
    return SignInSettings(**given, **limits, client_kwargs=dict(auth.get("client_kwargs", {})))


def _unusable(message: str, remedy: str) -> Refusal:
    return Refusal("sign-in-incomplete", "Sign-in", message, remedy)


def require_own_address(address: str | None) -> None:
    """Without sign-in, the server may listen on loopback only."""
    if not is_loopback(address):
        raise _sign_in_needed(f"listens on {address or 'every address'}")


def require_own_machine(headers: Mapping[str, str], address: str | None, port: int) -> None:
    """Without sign-in, a request must come straight from a browser on this machine.

    A proxy's traffic arrives on loopback too. It shows in forwarding headers, in a Host that is not this server's,
    or, where the proxy rewrites Host, in an Origin that differs from it.
    """
    require_own_address(address)
    if any(name.lower().startswith(_PROXY_HEADERS) for name in headers):
        raise _sign_in_needed("was reached through a proxy")
    host = headers.get("host", "")
    name, _, named_port = host.rpartition(":") if port != 80 else (host, "", "80")
    if not is_loopback(name.strip("[]")) or named_port != str(port) or not comes_from(headers, host):
        raise _sign_in_needed("was reached under another name or port than its own")


def comes_from(headers: Mapping[str, str], host: str) -> bool:
    """Whether the page that made this request, if a page did, was served by ``host``."""
    origin = headers.get("origin")
    return origin is None or origin.lower() in (f"http://{host}".lower(), f"https://{host}".lower())


def _sign_in_needed(reason: str) -> Refusal:
    return Refusal(
        "sign-in-needed", "", f"radcore {reason}, so it serves no data until sign-in is set up.", _HOW_TO_SET_UP
    )
