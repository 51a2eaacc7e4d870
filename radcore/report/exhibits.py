"""A document as a journal wants it: one column of blocks, with numbered tables and figures that have legends."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from radcore.figures.chart import Chart
from radcore.figures.in_print import for_journal
from radcore.report.document import Block, Columns, Picture, TextTable
from radcore.report.layout import Mapper
from radcore.report.pdf import picture_alone

ONE_COLUMN, TWO_COLUMNS = 84 / 25.4, 174 / 25.4  # inches
DPI = 300
_MOST_CLASSES, _LONGEST_CLASSES, _LONGEST_KEY = 5, 24, 280
_TABLE_ONE = re.compile(r"Table 1\b[.,]? *")


@dataclass(frozen=True, eq=False)
class Exhibit:
    """A table or a figure. Its ``series`` is what stands before its number, such as "Figure " or "Table S"."""

    series: str
    number: int
    title: str
    legend: str

    @property
    def name(self) -> str:
        return f"{self.series}{self.number}"


@dataclass(frozen=True, eq=False)
class NumberedTable(Exhibit):
    table: TextTable


@dataclass(frozen=True, eq=False)
class NumberedFigure(Exhibit):
    shown: Chart | Picture
    inches: float

    def drawn(self, formats: Sequence[Literal["png", "pdf"]] = ("png",)) -> dict[str, bytes]:
        if isinstance(self.shown, Chart):
            return for_journal(self.shown, self.inches, formats, DPI)
        return {name: picture_alone(self.shown, self.inches, name, DPI) for name in formats}


FigureFiles = Mapping[NumberedFigure, Mapping[str, bytes]]  # by format


def figure_files(
    parts: Sequence[Block | Exhibit], draw: Callable[[NumberedFigure], dict[str, bytes]], mapper: Mapper
) -> FigureFiles:
    figures = [part for part in parts if isinstance(part, NumberedFigure)]
    return dict(zip(figures, mapper(draw, figures), strict=True))


def numbered(blocks: Sequence[Block], stamp: str) -> list[Block | Exhibit]:
    """Readers know the table of patients as Table 1, so any that stand before it are S1, S2 and on.

    ``stamp`` is for the legends of those that have none of their own.
    """
    flat = list(_in_one_column(blocks))
    ones = (at for at, (one, _) in enumerate(flat) if isinstance(one, TextTable) and _TABLE_ONE.match(one.title))
    first, counts = next(ones, 0), Counter[str]()

    def next_of(series: str) -> tuple[str, int]:
        counts[series] += 1
        return series, counts[series]

    def exhibit(at: int, block: Block, is_narrow: bool) -> Block | Exhibit:
        match block:
            case TextTable():
                title = _TABLE_ONE.sub("The patients, " * block.title.startswith("Table 1,"), block.title, count=1)
                words = _sentences(title or "The patients"), _sentences(block.caption, block.stamp or stamp)
                return NumberedTable(*next_of("Table S" if at < first else "Table "), *words, block)
            case Chart():
                words = _sentences(block.title), _sentences(block.caption, block.stamp or stamp)
                inches = ONE_COLUMN if (is_narrow or block.is_square) and not _needs_room(block) else TWO_COLUMNS
                return NumberedFigure(*next_of("Figure "), *words, block, inches)
            case Picture():
                title, _, rest = block.caption.partition(". ")
                inches = ONE_COLUMN if is_narrow or block.width < 0.75 else TWO_COLUMNS
                words = _sentences(title), _sentences(rest, stamp * (stamp not in block.caption))
                return NumberedFigure(*next_of("Figure "), *words, replace(block, width=1), inches)
        return block

    return [exhibit(at, *placed) for at, placed in enumerate(flat)]


def _needs_room(chart: Chart) -> bool:
    """Whether numbers at risk, many or long classes, or a long key would leave little of one column to the marks."""
    key = sum(len(mark.name) for mark in chart.marks)
    is_wordy = bool(chart.y.categories) and sum(map(len, chart.x.categories)) > _LONGEST_CLASSES
    return bool(chart.table) or len(chart.x.categories) > _MOST_CLASSES or key > _LONGEST_KEY or is_wordy


def _in_one_column(blocks: Sequence[Block], is_narrow: bool = False) -> Iterator[tuple[Block, bool]]:
    for block in blocks:
        if isinstance(block, Columns):
            for stack in block.stacks:
                yield from _in_one_column(stack, is_narrow or len(block.stacks) > 1)
        else:
            yield block, is_narrow


def _sentences(*texts: str) -> str:
    return " ".join(text + "." * (text[-1] not in ".?!") for text in texts if text)
