"""What the contour editor asks of the server. None of it runs the page, so no rerun can lose or delay an edit."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from pydantic import Base64Bytes, BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from radcore.domain.findings import Refusal
from radcore.domain.images import Mask
from radcore.domain.regions import MaskOrigin
from radcore.figures.bricks import from_bricks, to_bricks
from radcore.figures.display import Display
from radcore.figures.scene import Scene, lesion_facts, packed, whole_scan
from radcore.imaging.orientation import canonical
from radcore.services.contouring.draft import ContourDraft
from radcore.services.contouring.tools import Carry, Tool, use_tool
from radcore.ui.server.credentials import credentials_in
from radcore.ui.server.uploads import is_too_large

_AS_IT_IS = {"Content-Encoding": "identity"}  # compressing voxels takes longer than sending them


@dataclass(eq=False)
class EditorLink:
    """One browser session's way to a draft. It works for as long as the session holds on to it.

    ``editor`` is the same for all the links of one session.
    """

    draft: ContourDraft
    credentials: str
    editor: str
    token: str = field(default_factory=secrets.token_urlsafe)

    def __post_init__(self) -> None:
        _links[self.token] = self


_links: WeakValueDictionary[str, EditorLink] = WeakValueDictionary()


class _Drawn(BaseModel):
    numbers: list[int]
    bits: Base64Bytes
    origin: MaskOrigin


class _Message(BaseModel):
    series: str = ""
    slices: list[tuple[int, int, int]] = []
    contours: dict[str, _Drawn] = {}
    tool: Tool | None = None
    accept: bool = False


def _mask(draft: ContourDraft, message: _Message, series: str) -> Mask:
    drawn = message.contours[series]
    return from_bricks(drawn.numbers, drawn.bits, canonical(draft.scans[series]))


def _scene(draft: ContourDraft) -> Scene:
    return Scene({series: (volume, draft.mask(series)) for series, volume in draft.scans.items()}, height=None)


def _state(link: EditorLink, _: _Message) -> Response:
    draft = link.draft
    origins = {series: contour.origin for series, contour in draft.contours.items()}
    return Response(packed({"origins": origins, "edited": draft.is_edited, "accepted": bool(draft.accepted)}))


def _scan(link: EditorLink, message: _Message) -> Response:
    return StreamingResponse(whole_scan(canonical(link.draft.scans[message.series])), headers=_AS_IT_IS)


def _use_tool(link: EditorLink, message: _Message) -> Response:
    if message.tool is None:
        raise ValueError("no tool is named")
    draft = link.draft
    edited = use_tool(message.tool, draft.scans, message.series, _mask(draft, message, message.series))
    volume = canonical(draft.scans[message.tool.to if isinstance(message.tool, Carry) else message.series])
    return Response(packed({"mask": to_bricks(edited.mask, volume), "note": edited.note}))


def _keep(link: EditorLink, message: _Message) -> Response:
    drawn = {series: (_mask(link.draft, message, series), one.origin) for series, one in message.contours.items()}
    link.draft.keep(drawn, message.accept, link.editor)
    return _state(link, message)


def _lesion(link: EditorLink, message: _Message) -> Response:
    draft = link.draft
    return Response(packed(lesion_facts(Display.upright(draft.scans[message.series], draft.mask(message.series)))))


_ACTIONS: dict[str, Callable[[EditorLink, _Message], Response]] = {
    "open": lambda link, _: Response(_scene(link.draft).opening, headers=_AS_IT_IS),
    "slices": lambda link, message: Response(_scene(link.draft).slices(message.slices), headers=_AS_IT_IS),
    "scan": _scan,
    "state": _state,
    "tool": _use_tool,
    "keep": _keep,
    "lesion": _lesion,
}


def _answer(link: EditorLink, action: str, body: bytes) -> Response:
    try:
        link.draft.check()
        return _ACTIONS[action](link, _Message.model_validate_json(body))
    except Refusal as refusal:
        return PlainTextResponse(str(refusal), status_code=409)
    except (ValueError, LookupError):
        return PlainTextResponse("The server did not understand the editor. Reload the page.", status_code=400)


async def _serve(request: Request) -> Response:
    link = _links.get(request.path_params["token"])
    if link is None or link.credentials != credentials_in(request.cookies):
        return PlainTextResponse("This page has expired. Reload it.", status_code=403)
    if is_too_large(request):
        return PlainTextResponse("The contour is larger than this server takes.", status_code=413)
    return await run_in_threadpool(_answer, link, request.path_params["action"], await request.body())


CONTOUR_ROUTE = Route("/contour/{token}/{action}", _serve, methods=["POST"])
