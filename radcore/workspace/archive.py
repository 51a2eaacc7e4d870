"""A study as one zip file: ``radcore-study.json``, ``study.sqlite`` and ``blobs/<sha256>``."""

import errno
import hashlib
import json
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from radcore.domain.findings import Refusal
from radcore.domain.progress import Progress
from radcore.domain.temporary import TemporaryFolder
from radcore.domain.version import __version__
from radcore.imaging.limits import check_expansion, check_file_count
from radcore.workspace import database, undo
from radcore.workspace.blobs import write_atomically
from radcore.workspace.folder import StudyFolder, temporary_folder
from radcore.workspace.inspection import Unsound, inspect_study
from radcore.workspace.regions import blobs_in_use

_MANIFEST = "radcore-study.json"
_DATABASE = "study.sqlite"
_BLOB = re.compile(r"blobs/[0-9a-f]{64}")
_LONGEST_MANIFEST = 4096
_PIECE = 1 << 22
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)

_WITHOUT_UNFINISHED_WORK = """
DELETE FROM job_parameters;
UPDATE jobs SET state = 'cancelled', cancelling = 0, seconds_left = NULL WHERE state IN ('queued', 'running');
"""


def write_archive(folder: StudyFolder, target: IO[bytes], progress: Progress) -> None:
    """The study as it is at one moment. Blobs never change, so a job may go on meanwhile."""
    with TemporaryFolder() if folder.copy else temporary_folder() as scratch:
        snapshot = Path(scratch) / _DATABASE
        with database.connected(folder.database) as db:
            db.execute("VACUUM INTO ?", (str(snapshot),))
        with database.connected(snapshot) as db:
            db.executescript(_WITHOUT_UNFINISHED_WORK)
            undo.forget(db)
            blobs, version = sorted(blobs_in_use(db)), database.format_of(db)
        with snapshot.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        with zipfile.ZipFile(target, "w", strict_timestamps=False) as archive:
            archive.writestr(_MANIFEST, json.dumps({"format": version, "radcore": __version__, "sha256": checksum}))
            archive.write(snapshot, _DATABASE, zipfile.ZIP_DEFLATED, compresslevel=1)
            for done, blob in enumerate(blobs):
                progress(done, len(blobs), "Exporting")
                archive.write(folder.blobs / blob, f"blobs/{blob}")


def read_archive(source: IO[bytes], subject: str, draft: StudyFolder, progress: Progress) -> None:
    """Fills an empty folder. Nothing in the archive chooses a path, and its database is inspected before any use."""
    try:
        with zipfile.ZipFile(source) as archive:
            checksum = _read_manifest(archive, subject)
            _check_members(archive.infolist(), source.seek(0, os.SEEK_END), subject, draft)
            _unpack(archive, _DATABASE, checksum, draft)
            blobs = [name for name in archive.namelist() if _BLOB.fullmatch(name)]
            for done, name in enumerate(blobs):
                progress(done, len(blobs), "Importing")
                _unpack(archive, name, name.removeprefix("blobs/"), draft)
        inspect_study(draft)
    except Unsound as fault:
        raise _refused(subject, str(fault)) from None
    except (*_UNREADABLE, OSError) as error:
        if isinstance(error, OSError) and error.errno != errno.EINVAL:  # a damaged zip seeks to before its start
            raise
        raise _refused(subject, "it cannot be read to its end as a zip file") from None


def _refused(subject: str, reason: str) -> Refusal:
    message = f"It is damaged or not a radcore study: {reason}."
    return Refusal("archive-damaged", subject, message, "Export the study again. Nothing was imported.")


def _read_manifest(archive: zipfile.ZipFile, subject: str) -> str:
    if not {_MANIFEST, _DATABASE} <= set(archive.namelist()):
        raise Unsound(f"it lacks {_MANIFEST} or {_DATABASE}")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in archive.infolist()):
        raise Unsound("it is compressed in a way that radcore does not use")
    with archive.open(_MANIFEST) as file:
        match json.loads(file.read(_LONGEST_MANIFEST)):
            case {"format": int(version), **rest}:
                database.check_format(version, subject)
                return str(rest.get("sha256"))
    raise Unsound(f"{_MANIFEST} gives no format")


def _check_members(members: list[zipfile.ZipInfo], packed: int, subject: str, draft: StudyFolder) -> None:
    check_file_count(subject, len(members))
    names = [member.filename for member in members]
    if len(set(names)) < len(names) or not all(
        name in (_MANIFEST, _DATABASE) or _BLOB.fullmatch(name) for name in names
    ):
        raise Unsound("it holds files that are no part of a study")
    size, free = sum(member.file_size for member in members), shutil.disk_usage(draft.path).free
    check_expansion(subject, packed, size)
    if size > free:
        message = f"It needs {size / 2**20:,.0f} MiB, and the workspace's disk has {free / 2**20:,.0f} MiB free."
        raise Refusal("disk-full", subject, message, "Free some space and try again.")


def _unpack(archive: zipfile.ZipFile, name: str, checksum: str, draft: StudyFolder) -> None:
    def checked_pieces() -> Iterator[bytes]:
        digest = hashlib.sha256()
        with archive.open(name) as file:
            while piece := file.read(_PIECE):
                digest.update(piece)
                yield piece
        if digest.hexdigest() != checksum:
            raise Unsound(f"{name} does not match its checksum")

    write_atomically(draft.path / name, checked_pieces(), draft.staging)
