"""pandas DataFrames. Numbers stay numbers, without a trip through text."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from radcore.domain.columns import is_diagnostic
from radcore.domain.findings import Refusal
from radcore.tables.layout import distinct_names
from radcore.tables.limits import check_shape
from radcore.tables.roles import ColumnRole, find_key, find_role
from radcore.tables.table import Cells, Table, typed_cells
from radcore.tables.write import Row

_EXACT_INTEGERS = 2**53
_PADDED = re.compile(r"0\d")


def from_frame(name: str, frame: pd.DataFrame) -> Table:
    """An index that has a name or holds text is a column like the others."""
    if not isinstance(frame, pd.DataFrame):
        message = f"It is a {type(frame).__name__}."
        raise Refusal("unreadable-table", name, message, "Give a pandas DataFrame, or the path of a file.")
    check_shape(name, *frame.shape)
    if frame.empty:
        raise Refusal("empty-table", name, "The table is empty.", "Check how it was made.")
    columns = [(str(title).strip(), series) for title, series in frame.items()]
    for level, title in reversed(list(enumerate(frame.index.names))):
        index = frame.index.get_level_values(level)
        if title not in frame.columns and (title is not None or index.dtype.kind not in "iu"):
            columns.insert(0, (str(title or ""), index.to_series()))
    names = distinct_names({index: title for index, (title, _) in enumerate(columns)})
    cells = {names[index]: _cells(series) for index, (_, series) in enumerate(columns)}
    return Table(name, cells, range(1, len(frame) + 1))


def _cells(series: pd.Series) -> Cells:
    if series.dtype.kind in "fiu":
        numbers = series.to_numpy(np.float64, na_value=np.nan)
        if series.dtype.kind == "f" or not (np.abs(numbers) >= _EXACT_INTEGERS).any():
            return numbers
    return typed_cells(series.astype(object).where(series.notna(), "").tolist())


def to_frame(header: Sequence[str], rows: Iterable[Row]) -> pd.DataFrame:
    """An empty cell is missing. Text that is all numbers becomes numbers, except in columns that name things."""
    cells = ([row.get(name) for name in header] if isinstance(row, Mapping) else list(row) for row in rows)
    frame = pd.DataFrame(list(cells), columns=list(header))
    texts = frame.select_dtypes(exclude="number").replace("", None)
    names = Table("", {name: texts[name].fillna("").astype(str).tolist() for name in texts}, range(len(frame)))
    ids = {find_key(names), *(find_role(names, role) for role in ColumnRole if role is not ColumnRole.OUTCOME)}
    for name, column in texts.items():
        numbers = pd.to_numeric(column, errors="coerce")
        is_code = name in ids or is_diagnostic(str(name)) or any(map(_PADDED.match, names.text(str(name))))
        frame[name] = column if is_code or numbers.count() < column.count() else numbers
    return frame


def with_types_of(given: pd.DataFrame, made: pd.DataFrame, results: Collection[str]) -> pd.DataFrame:
    """A table that has a row for each row of ``given``, with its index and with the columns that it carried along."""
    if len(given) == len(made):
        made.index = given.index
        for name in made.columns.intersection(given.columns).difference(list(results)):
            made[name] = given[name].array
    return made
