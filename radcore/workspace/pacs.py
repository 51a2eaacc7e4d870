"""What the workspace keeps for the PACS, outside every study: the audit trail, and the key behind pseudonyms."""

import json
import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from radcore.workspace import codec
from radcore.workspace.failures import explained
from radcore.workspace.folder import PRIVATE_FOLDER, workspace_root
from radcore.workspace.lock import exclusive_lock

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
    workspace_root().mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    if not (path := workspace_root() / name).exists():
        path.touch(0o600)
    return path
