"""The workspace, and the folder that each study has in it."""

import json
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from radcore.domain.disks import is_on_network
from radcore.domain.findings import Refusal
from radcore.domain.locks import exclusive_lock
from radcore.domain.shortages import is_disk_full
from radcore.domain.temporary import TemporaryFolder, remove_abandoned
from radcore.workspace import codec, database
from radcore.workspace.database import Db
from radcore.workspace.failures import NAME_A_WORKSPACE, deletion_unfinished, explained, no_such_study, on_network

PRIVATE_FOLDER = 0o700
_TOKEN = re.compile(r"[0-9a-f]{12}")
_UNLOCKED = re.compile(rf"{_TOKEN.pattern}|tmp[a-z0-9_]{{8}}")  # the temporary folders of earlier releases
_SCRATCH, _DATABASE = "scratch", "study.sqlite"
_PATIENCE_SECONDS = 3
_ABANDONED_SECONDS = 6 * 3600


def workspace_root() -> Path:
    chosen = os.environ.get("RADCORE_WORKSPACE")
    return Path(chosen).expanduser().resolve() if chosen else platformdirs.user_data_path("radcore", appauthor=False)


def require_local_workspace() -> None:
    if is_on_network(workspace_root()):
        raise on_network(workspace_root())


def new_token() -> str:
    return secrets.token_hex(6)


def is_token(text: str) -> bool:
    return bool(_TOKEN.fullmatch(text))


def remove(path: Path) -> None:
    """On Windows, a file that is open stays."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(PermissionError):
            path.unlink(missing_ok=True)


def sweep(folder: Path, keep: frozenset[str] = frozenset()) -> None:
    """Removes what has lain untouched for hours, such as the upload of a tab that was closed."""
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):
            if path.name not in keep and time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                remove(path)


@dataclass(frozen=True)
class StudyFolder:
    """``copy`` stands in for the database of a study on a network disk."""

    path: Path
    copy: Path | None = None

    @property
    def database(self) -> Path:
        """SQLite writes beside a database even to read it, so one on a network disk is never opened."""
        if not self.copy and is_on_network(self.path):
            raise on_network(self.path)
        return self.copy or self.path / _DATABASE

    @property
    def blobs(self) -> Path:
        return self.path / "blobs"

    @property
    def staging(self) -> Path:
        """Uploads, and files still being written."""
        return self.path / "staging"

    def reading(self) -> AbstractContextManager[Db]:
        return database.transaction(self.database, writes=False)

    def writing(self) -> AbstractContextManager[Db]:
        return database.transaction(self.database, writes=True)


def study_folders() -> list[StudyFolder]:
    return [StudyFolder(path.parent) for path in workspace_root().glob(f"*/{_DATABASE}") if is_token(path.parent.name)]


def find_folder(study_id: str) -> StudyFolder:
    folder = StudyFolder(workspace_root() / study_id)
    if not is_token(study_id) or not (folder.path / _DATABASE).is_file():
        raise no_such_study()
    return folder


def worker_lock(folder: StudyFolder, wait_seconds: float = 0) -> AbstractContextManager[bool]:
    """Lets one process at a time work on a study's jobs."""
    return exclusive_lock(folder.path / "worker.lock", wait_seconds)


@contextmanager
def local_copy(folder: StudyFolder) -> Iterator[StudyFolder]:
    """The study with a copy of its database and its log, on which any change is made and then lost."""

    def states() -> dict[Path, tuple[int, int]]:
        found = (path for path in (folder.path / _DATABASE, folder.path / f"{_DATABASE}-wal") if path.exists())
        return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in found}

    with TemporaryFolder() as scratch:
        is_whole = False
        with suppress(FileNotFoundError):
            before = states()
            for path in before:
                shutil.copyfile(path, Path(scratch, path.name))
            is_whole = states() == before
        if not is_whole:
            remedy = "Stop radcore wherever it uses this workspace, and try again."
            raise Refusal("study-busy", "The study", "It was changed while it was being read.", remedy)
        yield StudyFolder(folder.path, Path(scratch, _DATABASE))


@contextmanager
def building(study_id: str) -> Iterator[StudyFolder]:
    """An empty folder that becomes the study only once it is complete."""
    with temporary_folder() as scratch, explained(workspace_root()):
        draft = StudyFolder(Path(scratch, study_id))
        for path in (draft.path, draft.blobs, draft.staging):
            path.mkdir(PRIVATE_FOLDER)
        yield draft
        _move(draft.path, workspace_root() / study_id, "It was not made")


def delete_folder(folder: StudyFolder, name: str, user: str) -> None:
    """The study's audit trail goes with it, so the deletion is recorded in the workspace."""
    log = workspace_root() / "deleted-studies.jsonl"
    with temporary_folder() as scratch:
        _move(folder.path, doomed := Path(scratch, folder.path.name), "Nothing was deleted")
        log.touch(0o600)
        with log.open("a", encoding="utf-8") as lines:
            entry = {"time": codec.now(), "user": user, "study": folder.path.name, "name": name}
            print(json.dumps(entry), file=lines)
    if doomed.exists():
        raise deletion_unfinished([path for path in doomed.rglob("*") if path.is_file()] or [doomed])


def _move(study: Path, target: Path, otherwise: str) -> None:
    """Windows moves no folder while a file in it is open, which another tab or a virus scanner does for a moment."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            study.rename(target)
        except FileNotFoundError:
            raise no_such_study() from None
        except PermissionError:
            time.sleep(0.05)
        else:
            return
    message = f"{otherwise}, because its folder is protected or a program has one of its files open."
    raise Refusal("study-in-use", "The study", message, "Wait for any export, backup or virus scan, and try again.")


def temporary_folder() -> TemporaryFolder:
    """For patients' data in passing, on the disk that was chosen for them."""
    require_local_workspace()
    scratch = workspace_root() / _SCRATCH
    with explained(workspace_root()):
        try:
            workspace_root().mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            scratch.mkdir(PRIVATE_FOLDER, exist_ok=True)
            return TemporaryFolder(scratch)
        except OSError as error:
            if is_disk_full(error):
                raise
            message = f"The workspace cannot be written: {error.strerror}."
            raise Refusal("cannot-write", str(workspace_root()), message, NAME_A_WORKSPACE) from None


def sweep_scratch() -> None:
    """Removes the temporary folders of processes that have ended."""
    require_local_workspace()
    remove_abandoned()
    remove_abandoned(scratch := workspace_root() / _SCRATCH)
    # A folder that is named as the workspace may have a scratch/ of its owner's.
    sweep(scratch, keep=frozenset(path.name for path in scratch.glob("*") if not _UNLOCKED.fullmatch(path.name)))
