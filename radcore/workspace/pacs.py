"""What the workspace keeps for the PACS, outside every study: the audit trail, and the key behind pseudonyms."""

import json
import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from radcore.domain.findings import Refusal
from radcore.domain.locks import exclusive_lock
from radcore.workspace import codec
from radcore.workspace.failures import NAME_A_WORKSPACE, explained
from radcore.workspace.folder import PRIVATE_FOLDER, require_local_workspace, workspace_root

_KEY_BYTES = 32


def record_use(entry: Mapping[str, object]) -> None:
    """One write of one line, so that those of several processes do not mix."""
    with explained(workspace_root()), _private("pacs-audit.jsonl").open("ab", buffering=0) as trail:
        trail.write(json.dumps({"time": codec.now(), **entry}).encode() + b"\n")


def pseudonym_key() -> bytes:
    """Made at its first use."""
    with explained(workspace_root()), exclusive_lock(_private("pacs-key.lock"), wait_seconds=30):
        if len(key := (path := _private("pacs-key")).read_bytes()) < _KEY_BYTES:
            with path.open("wb", buffering=0) as file:
                file.write(key := secrets.token_bytes(_KEY_BYTES))
                os.fsync(file.fileno())
        return key


def _private(name: str) -> Path:
    require_local_workspace()
    path = workspace_root() / name
    try:
        with explained(path.parent):
            path.parent.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            path.touch(0o600)
    except OSError as error:
        message = f"Each use of the PACS is audited there, and it cannot be written: {error.strerror}."
        raise Refusal("cannot-write", str(path.parent), message, NAME_A_WORKSPACE) from None
    return path
