"""The widths of a printed table's columns, and a size of type at which no word runs into the next column."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from radcore.figures.lettering import ems, is_wide
from radcore.report.document import TextTable

_BOLD = 1.14
_PADDING = 1.1  # ems, on both sides together
_SHORT = 22  # characters: an estimate with its interval, which reads best on one line
_SMALL, _SMALLEST = 0.85, 0.55
# A line breaks at a space, after an underscore, and within a word of over 25 letters.
_WORD = re.compile(r"[^\s_]{1,25}_?")


class Fit(NamedTuple):
    """Each column's share of the room, and the share of the usual size at which to set the type."""

    shares: list[float]
    scale: float


def fit_columns(table: TextTable, room: float) -> Fit:
    """``room`` is the width of the page in ems. Columns widen by steps, and the first that does not fit is cut."""
    if table.widths:
        return Fit([width / sum(table.widths) for width in table.widths], 1)
    columns = zip(table.header, *table.rows, strict=True)
    steps = np.array([_steps(title, cells) for title, *cells in columns]).T + _PADDING
    totals = steps.sum(axis=1)
    scale = max(min(1, room / totals[1]), min(_SMALL, room / totals[0]), _SMALLEST)
    widths = np.array([np.interp(room / scale, totals, column) for column in steps.T])
    return Fit((widths / widths.sum()).tolist(), float(scale))


def _steps(title: str, cells: Sequence[str]) -> list[float]:
    """A column's width if it holds its longest word, then its short cells whole, then all cells, then its title."""
    word = max([_BOLD * _longest_word(title), *map(_longest_word, cells)])
    short = min(_SHORT * ems("0") * 0.85, whole := max(map(ems, cells), default=0))
    return np.maximum.accumulate([word, short, whole, _BOLD * ems(title)]).tolist()


def _longest_word(text: str) -> float:
    spaced = text if text.isascii() else "".join(f"{letter} " if is_wide(letter) else letter for letter in text)
    return max(map(ems, _WORD.findall(spaced)), default=0)
