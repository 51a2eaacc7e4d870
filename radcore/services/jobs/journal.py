"""Finished rows, kept on disk as they come: a killed run resumes from them, and memory does not grow with them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from pydantic_core import from_json, to_json

from radcore.domain.findings import Refusal
from radcore.domain.locks import exclusive_lock
from radcore.tables.escaping import writable


class Journal:
    """A line of JSON for each row, after a line of column names wherever those change."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[str, tuple[int, tuple[str, ...]]] = {}
        self._columns: tuple[str, ...] = ()
        self._layouts: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._recover()

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def add(self, key: str, row: Mapping[str, Any]) -> None:
        self._file.seek(0, os.SEEK_END)
        if (columns := tuple(row)) != self._columns:
            self._file.write(_line({"columns": columns}))
            self._columns = self._layouts.setdefault(columns, columns)
        self._places[key] = self._file.tell(), self._columns
        self._file.write(
            _line({"key": key, "values": [writable(one) if type(one) is str else one for one in row.values()]})
        )
        self._file.flush()

    def columns(self, key: str) -> tuple[str, ...]:
        return self._places[key][1]

    def row(self, key: str) -> dict[str, Any]:
        offset, columns = self._places[key]
        self._file.seek(offset)
        return dict(zip(columns, from_json(self._file.readline())["values"], strict=True))

    def _recover(self) -> None:
        """Reads up to the line that a kill or a full disk cut short, and drops that one."""
        offset = self._file.seek(0)
        for line in self._file:
            try:
                entry = from_json(line if line.endswith(b"\n") else b"")
            except ValueError:
                break
            if "columns" in entry:
                self._columns = self._layouts.setdefault(tuple(entry["columns"]), tuple(entry["columns"]))
            else:
                self._places[entry["key"]] = offset, self._columns
            offset += len(line)
        self._file.truncate(offset)


@contextmanager
def journal_at(path: Path) -> Iterator[Journal]:
    """Refuses a journal that another process has open. The file is removed once the block ends well."""
    lock = path.with_name(f"{path.name}.lock")
    with ExitStack() as afterwards, exclusive_lock(lock) as alone:
        if not alone:
            remedy = "Wait for that run, or name another file."
            raise Refusal("output-in-use", str(path.with_suffix("")), "Another run is writing it.", remedy)
        afterwards.callback(lock.unlink, missing_ok=True)  # once closed, as Windows requires
        with path.open("a+b") as file:
            yield Journal(file)
        path.unlink(missing_ok=True)


def _line(entry: Mapping[str, Any]) -> bytes:
    return to_json(entry, inf_nan_mode="constants") + b"\n"  # several times as quick with floats as ``json``
