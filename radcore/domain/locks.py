"""Locks that the system frees however their holder ends, so that they cannot go stale.

filelock would do, but its import would add 15 ms to every command that writes a file.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_POLL_SECONDS = 0.02


@contextmanager
def exclusive_lock(path: Path, wait_seconds: float = 0) -> Iterator[bool]:
    """Says whether the lock on this file was had. It keeps out other threads as it does other processes."""
    deadline, descriptor = time.monotonic() + wait_seconds, os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        while not (is_held := _try_lock(descriptor)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        yield is_held
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            os.lockf(descriptor, os.F_TEST, 0)  # how a file server shows the lock of a client, which flock overlooks
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
