"""A compressed file's checksum comes last, so the slices beyond a lesion are read only to reach it."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

from radcore.imaging.scans import Block

_under_way: ContextVar[list[Future[None]] | None] = ContextVar("under_way", default=None)


@contextmanager
def checking_meanwhile(has_spare_core: bool) -> Iterator[None]:
    """Files are read to their end beside the work in here. A damaged one is refused on leaving, whatever came of it."""
    checks: list[Future[None]] = []
    token = _under_way.set(checks if has_spare_core else None)
    try:
        yield
    finally:
        _under_way.reset(token)
        for check in checks:
            check.result()


def read_to_end(blocks: Iterator[Block], takes_long: bool) -> None:
    checks = _under_way.get()
    if checks is None or not takes_long:
        _exhaust(blocks)
        return
    pool = ThreadPoolExecutor(1)
    checks.append(pool.submit(_exhaust, blocks))
    pool.shutdown(wait=False)


def _exhaust(blocks: Iterator[Block]) -> None:
    deque(blocks, maxlen=0)
