"""The one way in for every table: a file, an upload or a DataFrame."""

import io
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias

from radcore.domain.disks import check_file_name
from radcore.domain.findings import ChoiceNeeded, Finding, Refusal, Severity
from radcore.domain.names import listed, name_key
from radcore.domain.numerals import is_missing
from radcore.domain.shortages import refusing_shortage
from radcore.tables.delimited import read_delimited
from radcore.tables.join import join_tables
from radcore.tables.limits import check_bytes
from radcore.tables.roles import ColumnRole, find_key, find_role
from radcore.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd

TableSource: TypeAlias = "str | os.PathLike[str] | bytes | pd.DataFrame | Table"
Joined: TypeAlias = "TableSource | Sequence[TableSource] | None"

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".xlsx", ".xlsm", ".xls")
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SHEET_MARK = "#"
_GLOSSARY_TITLE = re.compile(
    r"\w*(glossary|dictionary|codebook|legend[ae]?|definitions?|abbreviations|readme)\w*|keys?|codes|coding|notes?"
)
_GLOSSARY_COLUMNS = 3  # the names may follow a number and a section


def read_table(source: TableSource, name: str | None = None, *, sheet: str | None = None) -> Table:
    """Reads CSV, TSV (either may be gzipped) or a workbook. ``name`` is what messages call it.

    A path may name a sheet, as in ``cohort.xlsx#Validation``.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, bytes):
        return _read_file(name or "The table", io.BytesIO(source), sheet)
    if not isinstance(source, str | os.PathLike):
        from radcore.tables.frames import from_frame

        return from_frame(name or "The table", source)
    path = Path(source)
    if not path.exists() and _SHEET_MARK in path.name:
        book, _, sheet = path.name.rpartition(_SHEET_MARK)
        path = path.with_name(book or path.name)
    if not path.is_file():
        check_file_name(path)
    if not path.exists() or path.is_dir():
        message = "This is a folder, not a table." if path.is_dir() else "There is no such file."
        raise Refusal("missing-table", str(source), message, "Give the path of a CSV, TSV or Excel file.")
    with refusing_shortage(str(source)), path.open("rb") as file:
        return _read_file(name or path.name, file if file.seekable() else io.BytesIO(file.read()), sheet)


def read_joined(source: TableSource, join: Joined, patient: str | None) -> Table:
    """The table, with the columns of one other table or of several."""
    table = read_table(source)
    for other in joined_sources(join):
        table = join_tables(table, read_table(other), patient)
    return table


def joined_sources(join: Joined) -> list[TableSource]:
    if isinstance(join, Sequence) and not isinstance(join, str | bytes):
        return list(join)
    return [] if join is None else [join]


def _read_file(name: str, file: IO[bytes], sheet: str | None) -> Table:
    check_bytes(name, file.seek(0, io.SEEK_END))
    file.seek(0)
    is_workbook = file.read(4) in _WORKBOOK_MAGIC
    file.seek(0)
    if not is_workbook:
        return read_delimited(name, file)
    from radcore.tables.workbook import read_sheets

    return _from_sheets(name, read_sheets(name, file, sheet))


def _from_sheets(name: str, sheets: dict[str, Table]) -> Table:
    """Sheets that say different things of the same patients are joined. Notes and glossaries are passed over."""
    wide = {title: table for title, table in sheets.items() if len(table.header) > 1} or sheets
    wide = {title: table for title, table in wide.items() if not _is_glossary(title, table, wide.values())} or wide
    keyed = {title: table for title, table in wide.items() if find_key(table)}
    largest = max(wide, key=lambda title: len(wide[title]) * len(wide[title].header))
    chosen = keyed if largest in keyed else wide
    if len(chosen) > 1 and not (chosen is keyed and _complement_each_other(list(chosen.values()))):
        message = f"Several sheets hold a table: {listed(chosen)}."
        remedy = f'Name one, as in "{name}{_SHEET_MARK}{next(iter(chosen))}".'
        raise ChoiceNeeded("several-sheets", name, message, remedy, list(chosen))
    if len(chosen) == 1:
        (table,) = chosen.values()
    else:
        named = [replace(table, name=f"{name}{_SHEET_MARK}{title}") for title, table in chosen.items()]
        table = reduce(join_tables, sorted(named, key=len, reverse=True))
    if len(sheets) == 1:
        return table
    note = Finding("sheets-read", Severity.NOTE, name, f"Read from {' and '.join(f'sheet {t}' for t in chosen)}.")
    return replace(table, name=name, findings=(note, *table.findings))


def _is_glossary(title: str, sheet: Table, tables: Iterable[Table]) -> bool:
    """Whether a sheet lists the columns of another, or is named as if it did and lists no patients."""
    if _GLOSSARY_TITLE.fullmatch(name_key(title)) and not find_role(sheet, ColumnRole.PATIENT):
        return True
    for other in (table for table in tables if table is not sheet):
        names = {*map(name_key, other.header), *other.bare_keys.values()}
        for column in sheet.header[:_GLOSSARY_COLUMNS]:
            entries = {name_key(text) for text in set(sheet.text(column)) if not is_missing(text)}
            if len(entries & names) > max(1, min(len(entries), len(other.header)) / 2):
                return True
    return False


def _complement_each_other(tables: list[Table]) -> bool:
    names = [name_key(column) for table in tables for column in table.header if column != find_key(table)]
    ids = [set(table.text(key)) for table in tables if (key := find_key(table))]
    return len(names) == len(set(names)) and bool(set.intersection(*ids))
