"""Where the archive is, and an HTTP session that talks to it alone."""

import logging
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import requests

from radcore.domain.findings import Refusal

PACS = "The PACS"
NOT_FOUND, BROKEN, FAULTY = "pacs-not-found", "pacs-broken", "pacs-fault"

_PATIENCE_SECONDS = 30.0
_CUT_OFF = "ProtocolError"
# These quote addresses, which hold patients' ids, and the values of headers.
_TALKATIVE = ("dicomweb_client", "urllib3", "highdicom", "pydicom")
_NEEDLESS_ESCAPE = re.compile("%(2F|3A|40|21|24|27|28|29)")  # / : @ ! $ ' ( ) mean nothing within a query's value


@dataclass(frozen=True)
class Connection:
    """``patience`` is how many seconds of silence end a request."""

    url: str
    user: str = ""
    password: str = field(default="", repr=False)
    token: str = field(default="", repr=False)
    certificates: str = ""
    patience: float = _PATIENCE_SECONDS

    @classmethod
    def to(cls, url: str) -> "Connection":
        """With the credentials and settings in the environment."""
        user, password, token, certificates, patience = (
            os.environ.get(f"RADCORE_PACS_{name}", "") for name in ("USER", "PASSWORD", "TOKEN", "CA_FILE", "TIMEOUT")
        )
        if token and (user or password):
            raise _unusable("RADCORE_PACS_TOKEN", "It is set, and so is a user or a password.", "Set only one way in.")
        if password and not user:
            raise _unusable("RADCORE_PACS_PASSWORD", "It is set without a user.", "Set RADCORE_PACS_USER too.")
        if not re.fullmatch(r"[!-~]*", token := token.strip()):
            raise _unusable("RADCORE_PACS_TOKEN", "It holds a space or a letter that no token has.", "Copy it again.")
        if certificates and not Path(certificates).is_file():
            raise _unusable("RADCORE_PACS_CA_FILE", "There is no such file.", "Name a file of PEM certificates.")
        return cls(_checked_root(url), user, password, token, certificates, _seconds(patience))


def _unusable(subject: str, message: str, remedy: str) -> Refusal:
    return Refusal("pacs-setting", subject, message, remedy)


def _checked_root(url: str) -> str:
    """No message repeats the address, which may hold a password."""
    url, subject = url.strip().rstrip("/"), "The address of the PACS"
    if "@" in url:
        remedy = "Put them in RADCORE_PACS_USER and RADCORE_PACS_PASSWORD."
        raise _unusable(subject, "It holds a user or a password.", remedy)
    try:
        parts = urlsplit(url)
        is_sound = re.fullmatch(r"https?://[^\s?#\\]+", url) and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise _unusable(subject, "It is not a DICOMweb root.", "Write it as in https://pacs.example.org/dicom-web.")
    return url


def _seconds(text: str) -> float:
    try:
        seconds = float(text or _PATIENCE_SECONDS)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 3600:
        raise _unusable("RADCORE_PACS_TIMEOUT", f"It is '{text}'.", "Set it to a number of seconds, up to 3600.")
    return seconds


class PacsSession(requests.Session):
    """It follows no redirect, and takes no proxy or password from the environment.

    ``has_more`` says whether the last reply warned that it leaves results out.
    """

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        for name in _TALKATIVE:
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        self.trust_env, self.verify, self.has_more = False, connection.certificates or True, False
        self.headers["Accept-Encoding"] = "identity"  # compressing images takes far longer than sending them
        if connection.token:
            self.headers["Authorization"] = f"Bearer {connection.token}"
        elif connection.user:
            self.auth = os.fsencode(connection.user), os.fsencode(connection.password)  # type: ignore[assignment]

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        request.headers.pop("Host", None)  # dicomweb-client's lacks the port
        path, mark, query = str(request.url).partition("?")
        # Orthanc 1.10 does not undo escapes, and so would not find the id 12/345.
        request.url = path + mark + _NEEDLESS_ESCAPE.sub(lambda escape: unquote(escape[0]), query)
        options["allow_redirects"] = False
        try:
            response = super().send(request, **options)
        except requests.ConnectionError as error:
            if _cause(error) != _CUT_OFF:
                raise
            # The archive may close an idle connection just as it is used again. Every request is safe to repeat.
            response = super().send(request, **options)
        self.has_more = "additional results" in response.headers.get("Warning", "").lower()
        if 300 <= response.status_code < 400:
            response.close()
            message = "It answers with a redirect, which radcore does not follow."
            raise Refusal("pacs-redirect", PACS, message, "Name the address at which it answers itself.")
        return response

    def get_redirect_target(self, resp: requests.Response) -> None:
        """requests would read a redirect's address even where it does not follow it."""


@contextmanager
def in_words(connection: Connection) -> Iterator[None]:
    """Turns a request's failure into a refusal that quotes neither the request nor the reply."""
    try:
        yield
    except requests.HTTPError as error:
        raise _answered(error.response.status_code if error.response is not None else 0) from None
    except requests.exceptions.SSLError:
        remedy = "If the hospital signs its own certificates, name their authority's file in RADCORE_PACS_CA_FILE."
        message = "No secure connection could be made, or its certificate is not trusted."
        raise Refusal("pacs-certificate", PACS, message, remedy) from None
    except requests.JSONDecodeError:
        raise not_dicomweb() from None
    except requests.RequestException as error:
        cause = _cause(error)
        if isinstance(error, requests.ReadTimeout) or cause == "ReadTimeoutError":
            message = f"It was silent for {connection.patience:g} seconds."
            raise Refusal(BROKEN, PACS, message, "Try again. A slow one needs a longer RADCORE_PACS_TIMEOUT.") from None
        if cause in (_CUT_OFF, "DecodeError"):
            raise broken() from None
        remedy = "Check its address, and that it is running."
        raise Refusal("pacs-unreachable", PACS, "It cannot be reached.", remedy) from None


def _cause(error: requests.RequestException) -> str:
    """The kind of urllib3's error behind it."""
    return type(error.args[0]).__name__ if error.args else ""


def broken(message: str = "The transfer broke off.") -> Refusal:
    return Refusal(BROKEN, PACS, message, "Try again.")


def not_dicomweb() -> Refusal:
    remedy = "Check that its address is the DICOMweb root, which often ends in /dicom-web."
    return Refusal("pacs-not-dicomweb", PACS, "Its reply is not DICOMweb.", remedy)


def _answered(status: int) -> Refusal:
    if status in (401, 403):
        remedy = "Check RADCORE_PACS_USER and RADCORE_PACS_PASSWORD, or RADCORE_PACS_TOKEN, and that account's rights."
        return Refusal("pacs-sign-in", PACS, f"It refused radcore's sign-in (HTTP {status}).", remedy)
    if status in (404, 410):
        remedy = "Search again, and check that its address is the DICOMweb root."
        return Refusal(NOT_FOUND, PACS, f"It does not have what was asked for (HTTP {status}).", remedy)
    return Refusal(FAULTY, PACS, f"It answered with an error (HTTP {status}).", "Try again, or ask whoever runs it.")
