"""Large feature tables, whose millions of measurements go straight to numbers without becoming Python strings."""

from collections.abc import Sequence
from gzip import GzipFile
from itertools import zip_longest
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from radcore.domain.columns import is_lifex_feature, is_radiomic
from radcore.domain.numerals import is_measured, proven_marks, read_numeral
from radcore.tables.escaping import clean_cells
from radcore.tables.layout import Header, assemble
from radcore.tables.roles import is_identifier
from radcore.tables.table import Cells, Table

_BLOCK_BYTES = 2**24
_NAN = float("nan")


def read_in_bulk(
    name: str, file: IO[bytes] | GzipFile, separator: str, header: Header, head: Sequence[tuple[int, list[str]]]
) -> Table | None:
    """The rows from ``head`` on, or None if they are too irregular, which leaves them to the careful reader."""
    names = header.names
    samples = list(zip_longest(*(row for _, row in head), fillvalue=""))
    marks = [_decimal_mark(title, sample) for title, sample in zip(names, samples, strict=False)]
    decimal_mark = "," if "," in marks else "."
    types = {str(index): pa.float64() if mark == decimal_mark else pa.string() for index, mark in enumerate(marks)}
    first_line = head[0][0]
    file.seek(0)
    try:
        arrow = csv.read_csv(
            file,
            csv.ReadOptions(skip_rows=first_line - 1, column_names=list(types), block_size=_BLOCK_BYTES),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=types, decimal_point=decimal_mark),
        )
    except pa.ArrowInvalid:
        return None
    columns = [_cells(column) for column in arrow.columns]
    texts = ("".join(map(str, cells)) for cells in columns if isinstance(cells, list))
    if len(columns) != len(names) or any("\n" in text for text in texts):
        return None
    lines = range(first_line, first_line + arrow.num_rows)
    return assemble(name, header, columns, lines)


def _decimal_mark(title: str, sample: Sequence[str]) -> str | None:
    """The mark of a column that a program measured. Ids and typed values stay text."""
    if is_identifier(title) or (is_lifex_feature(title) and not read_numeral(sample[0])):
        return None
    if not is_radiomic(title) and not any(map(is_measured, sample)):
        return None
    if "," not in "".join(sample):
        return "."
    return "," if proven_marks(sample) == {","} else None  # its commas may group thousands


def _cells(column: pa.ChunkedArray) -> Cells:
    if column.type == pa.string():
        return clean_cells(column.to_pylist())
    # Arrow's own ``to_numpy`` imports pandas, which takes longer than reading most tables.
    return np.concatenate([np.from_dlpack(part.fill_null(_NAN) if part.null_count else part) for part in column.chunks])
