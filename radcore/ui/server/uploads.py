"""Dropped files, written to disk in batches. Streamlit's uploader sends each alone and holds all in memory."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from urllib.parse import unquote
from weakref import WeakValueDictionary

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from streamlit import get_option

from radcore.domain.findings import Refusal
from radcore.services.access import Study
from radcore.services.ingest.staging import discard_upload, extend_upload, stage_upload
from radcore.ui.server.credentials import credentials_in


@dataclass
class Inbox:
    """Where one browser session's drop arrives. It works for as long as the session holds on to it."""

    study: Study
    credentials: str
    token: str = field(default_factory=secrets.token_urlsafe)
    upload: Path | None = None

    def __post_init__(self) -> None:
        _inboxes[self.token] = self

    def receive(self, files: Sequence[tuple[str, IO[bytes]]], is_first: bool) -> None:
        """A drop that fails leaves nothing behind."""
        if is_first:
            self._discard()
        try:
            if self.upload:
                extend_upload(self.study, self.upload, files)
            else:
                self.upload = stage_upload(self.study, files)
        except Refusal:
            self._discard()
            raise

    def take(self) -> Path | None:
        upload, self.upload = self.upload, None
        return upload

    def _discard(self) -> None:
        if upload := self.take():
            discard_upload(self.study, upload)


_inboxes: WeakValueDictionary[str, Inbox] = WeakValueDictionary()


def largest_file_bytes() -> int:
    return get_option("server.maxUploadSize") * 2**20


def is_too_large(request: Request) -> bool:
    length = request.headers.get("content-length", "")
    return not length.isdigit() or int(length) > largest_file_bytes() + 2**20


async def _receive(request: Request) -> Response:
    inbox = _inboxes.get(request.path_params["token"])
    if inbox is None or inbox.credentials != credentials_in(request.cookies):
        return PlainTextResponse("This page has expired. Reload it, and drop the files again.", status_code=403)
    if is_too_large(request):
        return PlainTextResponse("A file is larger than this server takes.", status_code=413)
    async with request.form() as form:
        files = [(unquote(path), part.file) for path, part in form.multi_items() if isinstance(part, UploadFile)]
        try:
            await run_in_threadpool(inbox.receive, files, request.path_params["batch"] == 0)
        except Refusal as refusal:
            return PlainTextResponse(str(refusal), status_code=409)
    return Response(status_code=204)


UPLOAD_ROUTE = Route("/upload/{token}/{batch:int}", _receive, methods=["POST"])
