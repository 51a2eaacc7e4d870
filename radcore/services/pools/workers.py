"""Maps a function over many items: in this process, on every core, or on a Dask cluster."""

import os
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any, Self, TypeVar

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.shortages import shortage
from radcore.services.pools.cluster import ClusterPool
from radcore.services.pools.local import LocalPool
from radcore.services.pools.tasks import Done, Pool, results_of

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_PROCESSES_SECONDS = 3.0  # starting them, with their imports, costs about one
_WARM_UP_SECONDS = 3.0  # a first task may spend this long on imports
_FEW_ITEMS = 8
_CHUNK_SECONDS = 0.15
_LARGEST_CHUNK = 64
_CHUNKS_HELD_PER_WORKER = 16


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def crash_refusal(subject: str) -> Refusal:
    message = "The process working on it stopped abruptly, twice."
    return Refusal("worker-crashed", subject, message, "Check that its files open elsewhere and that memory suffices.")


def unexpected(subject: str, error: Exception) -> Finding:
    """Says where a fault lies, but not its text, which may quote patient data."""
    if found := shortage(subject, error):
        return found
    place = traceback.extract_tb(error.__traceback__)[-1]
    message = f"It met an unexpected {type(error).__name__} at {Path(place.filename).name}, line {place.lineno}."
    return Finding("unexpected-fault", Severity.ERROR, subject, message, "Try again; if it recurs, report it.")


class Workers:
    """``count`` local processes (by default one a core), or the Dask cluster at ``scheduler``.

    Processes start only once there is enough work to repay them, unless ``isolated`` keeps all work out of this
    process. Use it in a ``with`` block, which ends them.
    """

    def __init__(self, count: int | None = None, scheduler: str | None = None, *, isolated: bool = False) -> None:
        if count is not None and count < 1:
            raise Refusal("worker-count", "Workers", f"{count} were asked for.", "Ask for 1 or more.")
        self.count = count or core_count()
        self.scheduler = scheduler
        self._isolated = isolated
        self._pool: Pool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.close()
            self._pool = None

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        on_crash: Callable[[Item], Result] | None = None,
    ) -> Iterator[Result]:
        """``function`` of each item, in order, with only a few results held at a time.

        ``function`` is importable, or a ``functools.partial`` of one that is; it is sent once to each worker. An
        item that kills its worker twice gives ``on_crash(item)``, or else a refusal.
        """
        items = list(items)
        done = 0
        if self._starts_here(len(items), may_crash=on_crash is not None):
            done = yield from self._map_here(function, items)
        if done < len(items):
            self._pool = self._pool or (ClusterPool(self.scheduler) if self.scheduler else LocalPool(self.count))
            yield from _PooledMap(self._pool, function, on_crash).run(items[done:])

    def _starts_here(self, items: int, may_crash: bool) -> bool:
        if self._pool or self.scheduler or self._isolated:
            return False
        return self.count == 1 or items <= _FEW_ITEMS or not may_crash

    def _map_here(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Generator[Result, None, int]:
        """Works until what is left would be worth sharing out, and returns how many items it did."""
        spent = 0.0
        for done, item in enumerate(items, 1):
            start = time.perf_counter()
            result = function(item)
            seconds = time.perf_counter() - start
            yield result
            spent += max(0.0, seconds - _WARM_UP_SECONDS) if done == 1 else seconds
            left = len(items) - done
            if self.count > 1 and left > 1 and spent / max(1, done - 1) * left > _WORTH_PROCESSES_SECONDS:
                return done
        return len(items)


class _PooledMap:
    """One map over a pool. Quick items travel in chunks, so that the pipe is never what limits them."""

    def __init__(self, pool: Pool, function: Callable[[Any], Any], on_crash: Callable[[Any], Any] | None) -> None:
        self._pool = pool
        self._size = pool.size
        self._shared = pool.share(function)
        self._on_crash = on_crash
        self._chunk_length = 1

    def run(self, items: Sequence[Any]) -> Iterator[Any]:
        sent: deque[tuple[Sequence[Any], Future[Done]]] = deque()
        position = 0
        try:
            while sent or position < len(items):
                busy = [future for _, future in sent if not future.done()]
                has_room = len(busy) < 2 * self._size and len(sent) < _CHUNKS_HELD_PER_WORKER * self._size
                if has_room and position < len(items):
                    fair_share = 1 + (len(items) - position) // (4 * self._size)
                    chunk = items[position : position + min(self._chunk_length, fair_share)]
                    sent.append((chunk, self._pool.submit(self._shared, chunk)))
                    position += len(chunk)
                elif sent[0][1].done():
                    yield from self._results(*sent.popleft())
                else:
                    wait(busy, return_when=FIRST_COMPLETED)
        finally:
            for _, future in sent:
                future.cancel()

    def _results(self, chunk: Sequence[Any], future: Future[Done]) -> Iterable[Any]:
        if self._pool.is_crash(future.exception()):
            return map(self._alone, chunk)
        results, seconds = results_of(future)
        fitting = int(_CHUNK_SECONDS * len(chunk) / max(seconds, 1e-6))
        self._chunk_length = max(1, min(fitting, 2 * self._chunk_length, _LARGEST_CHUNK))
        return results

    def _alone(self, item: Any) -> Any:
        """Tries an item again by itself, so that only the one at fault is blamed for a crash."""
        future = self._pool.submit(self._shared, [item])
        if not self._pool.is_crash(future.exception()):
            return results_of(future)[0][0]
        if self._on_crash is None:
            raise crash_refusal("A step of the work")
        return self._on_crash(item)
