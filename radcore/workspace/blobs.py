"""Files named by the SHA-256 of their content. One is whole or absent, and never changes."""

import hashlib
import os
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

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
    descriptor, draft = tempfile.mkstemp(dir=scratch, suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(descriptor)  # before any row names it, or a power cut could leave a name with no content
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def unneeded(folder: StudyFolder, needed: Collection[str]) -> list[Path]:
    return [path for path in folder.blobs.iterdir() if path.name not in needed]
