"""A document as a plain value, which becomes HTML, a PDF or a Word file. Its text is never markup."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from radcore.figures.chart import SYNTHETIC_STAMP, Chart

NOTICE = "For research and demonstration; not a certified medical device."


@dataclass(frozen=True)
class Heading:
    text: str
    level: Literal[1, 2] = 1


@dataclass(frozen=True)
class Paragraph:
    """A paragraph of text.

    A ``callout`` or ``warning`` is framed, a ``note`` small, a ``figure`` large; ``code`` keeps its spacing.
    """

    text: str
    style: Literal["body", "note", "callout", "warning", "code", "figure"] = "body"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Names beside their values."""

    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class TextTable:
    """A table of cells that are already text. ``widths`` are the columns' shares; without them each fits its text."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    _: KW_ONLY
    caption: str = ""
    stamp: str = ""
    widths: Sequence[float] = ()


@dataclass(frozen=True)
class Picture:
    """A picture, whose ``width`` is a share of the room there is."""

    data: bytes
    caption: str = ""
    format: Literal["png", "svg"] = "png"
    width: float = 1.0


@dataclass(frozen=True)
class Columns:
    """Stacks of blocks side by side, equally wide unless ``widths`` gives their shares."""

    stacks: Sequence[Sequence["Block"]]
    widths: Sequence[float] = ()


Block = Heading | Paragraph | Bullets | Facts | TextTable | Chart | Picture | Columns


@dataclass(frozen=True)
class Document:
    """A titled list of blocks. ``one_page`` sets small type and margins, and shrinks what would still run over."""

    title: str
    blocks: Sequence[Block]
    _: KW_ONLY
    subtitle: str = ""
    synthetic: bool = False
    one_page: bool = False

    @property
    def stamp(self) -> str:
        return SYNTHETIC_STAMP if self.synthetic else ""


def under_headings(sections: Mapping[str, Sequence[Block]]) -> list[Block]:
    """The sections' blocks, each under its heading. An empty section is left out."""
    return [block for title, body in sections.items() if body for block in (Heading(title), *body)]
