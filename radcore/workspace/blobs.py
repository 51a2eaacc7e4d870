"""Files named by the SHA-256 of their content. One is whole or absent, and never changes."""

import hashlib
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from radcore.domain.temporary import TemporaryFolder
from radcore.workspace.failures import explained
from radcore.workspace.folder import StudyFolder

DIGEST_PATTERN = r"^[0-9a-f]{64}$"


def put_blob(folder: StudyFolder | None, content: bytes | memoryview) -> str:
    """Without a folder, it only gives the name."""
    digest = hashlib.sha256(content).hexdigest()
    if folder and not (folder.blobs / digest).exists():
        with explained(folder.path):
            try:
                write_atomically(folder.blobs / digest, [content], folder.staging)
            except PermissionError:  # Windows replaces no open file, and another worker may have just stored this one
                if not (folder.blobs / digest).exists():
                    raise
    return digest


def write_atomically(path: Path, parts: Iterable[bytes | memoryview], scratch: Path) -> None:
    with TemporaryFolder(scratch) as folder:
        (draft := Path(folder, "draft")).touch(0o600)
        with draft.open("wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())  # before any row names it, or a power cut could leave a name with no content
        draft.replace(path)


def unneeded(folder: StudyFolder, needed: Collection[str]) -> list[Path]:
    return [path for path in folder.blobs.iterdir() if path.name not in needed]
