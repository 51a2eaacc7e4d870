"""Failures of the disk and the database, in words."""

import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from radcore.domain.findings import Refusal
from radcore.domain.names import counted, listed
from radcore.domain.shortages import DISK_FULL, is_disk_full

DELETION_UNFINISHED = "deletion-unfinished"
NAME_A_WORKSPACE = "Name a folder of your own on a local disk, with `radcore app --workspace DIR` or RADCORE_WORKSPACE."

_SUBJECT = "The study"
_NEARLY_NOTHING = 1 << 20


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turns the failures that a user can mend into refusals."""
    try:
        yield
    except OSError as error:
        if is_disk_full(error):
            raise _disk_full() from None
        raise
    except sqlite3.DatabaseError as error:
        refusal = _in_words(getattr(error, "sqlite_errorcode", 0) & 0xFF, folder)
        if refusal is None:
            raise
        raise refusal from None


def no_such_study() -> Refusal:
    """Also for a study that the user may not see, so that its existence is not given away."""
    return Refusal("no-such-study", _SUBJECT, "It does not exist, or you have no access to it.", "Choose another.")


def study_damaged() -> Refusal:
    return Refusal("study-damaged", _SUBJECT, "Its database is damaged.", "Import it again from an archive.")


def on_network(place: Path) -> Refusal:
    message = "It is on a network disk, where a study's database can be corrupted, so radcore does not write there."
    remedy = (
        f"{NAME_A_WORKSPACE} To move a study, run `radcore study list` and `radcore study export ID -o FILE.zip` with "
        "RADCORE_WORKSPACE naming the old workspace, then `radcore study import FILE.zip` with it naming the new one."
    )
    return Refusal("network-workspace", str(place), message, remedy)


def deletion_unfinished(left: Sequence[Path]) -> Refusal:
    message = (
        f"What you deleted is gone from radcore, but {counted(len(left), 'file')} with its data could not be erased "
        f"from the disk yet: {listed(map(str, left), 3)}."
    )
    remedy = "Close any program that uses the workspace, such as a backup. radcore tries again by itself."
    return Refusal(DELETION_UNFINISHED, "The deletion is not complete", message, remedy)


def _disk_full() -> Refusal:
    remedy = "Free some space and try again, or resume the job. Nothing already stored is lost."
    return Refusal(DISK_FULL, _SUBJECT, "The disk that holds it is full.", remedy)


def _in_words(code: int, folder: Path) -> Refusal | None:
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
        if not folder.is_dir():
            return no_such_study()
        if code == sqlite3.SQLITE_FULL or shutil.disk_usage(folder).free < _NEARLY_NOTHING:
            return _disk_full()
        remedy = "Check the disk, its quota and the permissions of the study's folder."
        return Refusal("storage-failed", _SUBJECT, "Its database cannot be read or written.", remedy)
    if code == sqlite3.SQLITE_BUSY:
        return Refusal("study-busy", _SUBJECT, "Another change is taking a long time.", "Try again in a moment.")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return study_damaged()
    return None
