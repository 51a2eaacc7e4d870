"""A document as plain data with its charts drawn: what the HTML template and the typst template both read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from radcore.domain.version import __version__
from radcore.figures.chart import FULL_WIDTH, Chart
from radcore.figures.lettering import legible
from radcore.report.column_widths import fit_columns
from radcore.report.document import NOTICE, Block, Columns, Document, Paragraph, Picture, TextTable

FOOTER = f"radcore {__version__}. {NOTICE}"
_TABLE_EMS_AN_INCH = 72 / 7.75  # at the PDF's size of type


class Drawing(NamedTuple):
    chart: Chart
    inches: float


Node = dict[str, Any]
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]  # such as ``map``


def draw(drawing: Drawing) -> bytes:
    from radcore.figures.in_print import to_svg  # only the process that draws loads matplotlib

    return to_svg(*drawing)


def lay_out(document: Document, mapper: Mapper = map) -> Node:
    undrawn: list[Node] = []
    blocks = _nodes(document.blocks, FULL_WIDTH, undrawn)
    for node, picture in zip(undrawn, mapper(draw, [node["data"] for node in undrawn]), strict=True):
        node["data"] = picture
    return {
        "title": legible(document.title),
        "subtitle": legible(document.subtitle),
        "stamp": document.stamp,
        "footer": FOOTER,
        "one_page": document.one_page,
        "blocks": blocks,
    }


def _nodes(blocks: Sequence[Block], inches: float, undrawn: list[Node]) -> list[Node]:
    return [_node(block, inches, undrawn) for block in blocks]


def _node(block: Block, inches: float, undrawn: list[Node]) -> Node:
    match block:
        case Chart():
            frame = _node(Picture(b"", block.caption, "svg"), inches, undrawn)
            undrawn.append(frame | {"alt": f"{block.title}. {block.stamp}", "data": Drawing(block, inches)})
            return undrawn[-1]
        case Picture():
            return {"type": "Picture", "alt": block.caption, **_legible(asdict(block))}
        case TextTable():
            fit = fit_columns(block, inches * _TABLE_EMS_AN_INCH)
            return {"type": "TextTable", **_legible(asdict(block)), **fit._asdict()}
        case Paragraph(style="code"):  # which is there to be copied
            return {"type": "Paragraph", **asdict(block)}
        case Columns():
            widths = block.widths or [1.0] * len(block.stacks)
            shares = zip(block.stacks, widths, strict=True)
            stacks = [_nodes(stack, inches * width / sum(widths), undrawn) for stack, width in shares]
            return {"type": "Columns", "stacks": stacks, "widths": widths}
    return {"type": type(block).__name__, **_legible(asdict(block))}


def _legible(value: Any) -> Any:
    match value:
        case str():
            return legible(value)
        case dict():
            return {name: _legible(part) for name, part in value.items()}
        case list() | tuple():
            return list(map(_legible, value))
    return value
