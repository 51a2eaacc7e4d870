"""A file that a page has made, and the link by which the browser fetches it once."""

import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from radcore.domain.findings import Refusal
from radcore.services.server.housekeeping import temporary_folder
from radcore.ui.server.credentials import credentials_in

_LINK_SECONDS = 60


class Download:
    """Made in a thread, so that a rerun of the page cannot cut it short, and on disk, since an archive may be huge.

    ``check`` refuses if the file may no longer be given out. ``made`` raises whatever stopped the making.
    """

    def __init__(
        self, file_name: str, write: Callable[[Path], object], check: Callable[[], None], credentials: str
    ) -> None:
        self.file_name, self.check, self.credentials = file_name, check, credentials
        self.folder = temporary_folder()
        self.path = Path(self.folder.name, "download" + Path(file_name).suffix)
        self.token = secrets.token_urlsafe()
        self.made: Future[None] = Future()
        threading.Thread(target=self._make, args=(write,), daemon=True).start()

    @property
    def awaits_browser(self) -> bool:
        return self.token in _links

    def _make(self, write: Callable[[Path], object]) -> None:
        try:
            write(self.path)
            self.check()
        except Exception as error:
            self.folder.cleanup()
            self.made.set_exception(error)
            return
        _links[self.token] = self
        expiry = threading.Timer(_LINK_SECONDS, _expire, [self.token])
        expiry.daemon = True
        expiry.start()
        self.made.set_result(None)


_links: dict[str, Download] = {}


def _expire(token: str) -> None:
    if download := _links.pop(token, None):
        download.folder.cleanup()


def _serve(request: Request) -> Response:
    download = _links.get(request.path_params["token"])
    if not (download and download.credentials == credentials_in(request.cookies) and _links.pop(download.token, None)):
        return PlainTextResponse("This link has been used, has expired, or was made for someone else.", status_code=403)
    try:
        download.check()
    except Refusal as refusal:
        download.folder.cleanup()
        return PlainTextResponse(str(refusal), status_code=409)
    removal, headers = BackgroundTask(download.folder.cleanup), {"Cache-Control": "no-store"}
    return FileResponse(download.path, filename=download.file_name, headers=headers, background=removal)


DOWNLOAD_ROUTE = Route("/download/{token}", _serve)
