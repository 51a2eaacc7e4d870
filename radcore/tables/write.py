"""Writes tables so that numbers keep every digit and users' text stays text."""

import io
import math
import os
import re
import sys
import traceback
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from gzip import GzipFile
from itertools import groupby, islice, zip_longest
from numbers import Integral, Real
from pathlib import Path
from typing import IO, Any

from pydantic_core import to_json

from radcore.domain.findings import Refusal
from radcore.domain.temporary import TemporaryFolder
from radcore.tables.escaping import escaped, writable
from radcore.tables.outputs import replacing

Cell = str | int | float | None

Row = Sequence[Any] | Mapping[str, Any]

_CELLS_AT_ONCE = 2**16
_PLAIN = re.compile(r"\w[\w.-]*", re.ASCII)
_NEEDS_QUOTES = re.compile(r'[,;|"\t\r\n]')


def write_table(header: Sequence[str], rows: Iterable[Row], path: str | os.PathLike[str] | None = None) -> None:
    """Writes CSV, TSV, gzipped CSV or Excel by the ending of ``path``, or CSV to standard output without one.

    A row is a sequence or a mapping by column. None and NaN are empty cells. ``rows`` may be lazy: the file appears
    only once it is whole.
    """
    if path is None:
        sys.stdout.flush()
        _write_text(header, rows, sys.stdout.buffer, ",", "utf-8")
        return
    with replacing(Path(path)) as file:
        _write(header, rows, file, Path(path).name)


def write_columns(columns: Mapping[str, Sequence[Any]], path: str | os.PathLike[str] | None = None) -> None:
    """As ``write_table``, of cells by column."""
    write_table(list(columns), zip(*columns.values(), strict=True), path)


def table_bytes(header: Sequence[str], rows: Iterable[Row], name: str) -> bytes:
    """The contents of a download called ``name``. Its CSV starts with the mark by which Excel knows UTF-8."""
    file = io.BytesIO()
    _write(header, rows, file, name, "utf-8-sig")
    return file.getvalue()


def _write(header: Sequence[str], rows: Iterable[Row], file: IO[bytes], name: str, encoding: str = "utf-8") -> None:
    ending = name.lower()
    separator = "\t" if ending.removesuffix(".gz").endswith(".tsv") else ","
    if ending.endswith(".xlsx"):
        _write_workbook(header, rows, file, name)
    elif ending.endswith(".gz"):
        with GzipFile(filename="", fileobj=file, mode="wb", compresslevel=1, mtime=0) as packed:
            _write_text(header, rows, packed, separator, encoding)
    else:
        _write_text(header, rows, file, separator, encoding)


def _values(header: Sequence[str], row: Row) -> Iterable[Any]:
    return map(row.get, header) if isinstance(row, Mapping) else row


def _write_text(
    header: Sequence[str], rows: Iterable[Row], file: IO[bytes] | GzipFile, separator: str, encoding: str
) -> None:
    text = io.TextIOWrapper(file, encoding, newline="")
    try:
        text.write(separator.join(map(_quoted, header)) + "\n")
        cells = (_values(header, row) for row in rows)
        # A column's cells are of one kind, so a batch of rows is quickest to spell column by column.
        while batch := list(islice(cells, 1 + _CELLS_AT_ONCE // (1 + len(header)))):
            columns = map(_fields, zip_longest(*batch))
            text.writelines(separator.join(fields) + "\n" for fields in zip(*columns, strict=True))
    finally:
        text.detach()


def _fields(values: Iterable[Any]) -> list[str]:
    fields = []
    for kind, run in groupby(values, type):
        if issubclass(kind, Real) and not issubclass(kind, Integral):
            # The shortest digits that read back the same, as repr gives, but several times faster.
            numbers = to_json(list(map(float, run)), inf_nan_mode="constants").decode()
            fields += numbers[1:-1].replace("NaN", "").replace("Infinity", "inf").split(",")
        else:
            fields += ["" if value is None else _quoted(str(value)) for value in run]
    return fields


@lru_cache(maxsize=256)  # each row repeats the settings
def _quoted(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    text = escaped(writable(text))
    # Every separator is quoted, as a spreadsheet in another locale would cut the cell there and run the rest.
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


class _EveryDigit(float):
    """XlsxWriter formats numbers with 16 digits, one too few to read back unchanged."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self)


def _write_workbook(header: Sequence[str], rows: Iterable[Row], file: IO[bytes], name: str) -> None:
    """XlsxWriter hides a disk's error in one of its own, and leaves its zip open to fail again later."""
    from xlsxwriter.exceptions import FileCreateError

    packed = io.BytesIO()
    try:
        _fill_workbook(header, rows, packed, name)
    except FileCreateError as error:
        cause: OSError = error.args[0]
        traceback.clear_frames(cause.__traceback__)  # which closes that zip
        raise cause from None
    file.write(packed.getbuffer())


def _fill_workbook(header: Sequence[str], rows: Iterable[Row], file: IO[bytes], name: str) -> None:
    import xlsxwriter

    with TemporaryFolder() as spill, xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": spill}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        statuses = {sheet.write_string(0, column, title, bold) for column, title in enumerate(header)}
        seen = [list(_values(header, row)) for row in rows[:100]] if isinstance(rows, list) else []
        for column, title in enumerate(header):
            texts = [title, *(cells[column] for cells in seen if cells[column:] and isinstance(cells[column], str))]
            sheet.set_column(column, column, max(14, len(title) + 2, min(max(map(len, texts)) + 2, 50)))
        for line, row in enumerate(rows, 1):
            statuses.update(_write_cell(sheet, line, *cell) for cell in enumerate(_values(header, row)))
    if statuses - {0}:
        message = "Excel holds up to 16,384 columns, 1,048,576 rows and 32,767 characters in a cell; this is more."
        raise Refusal("too-large-for-excel", name, message, "Save it as .csv.")


def _write_cell(sheet: Any, line: int, column: int, value: Any) -> int:
    """XlsxWriter's status: zero, unless the cell did not fit."""
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        return sheet.write_number(line, column, _EveryDigit(value))
    if value is None or value == "" or value != value:
        return 0
    return sheet.write_string(line, column, writable(str(value)))
