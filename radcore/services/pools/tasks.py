"""What the two kinds of pool have in common."""

import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Protocol

Done = tuple[list[Any], float] | Exception  # a chunk's results and the seconds that they took, or what stopped it


class WorkerDied(Exception):
    """The process that ran a chunk ended without answering."""


class Pool(Protocol):
    @property
    def size(self) -> int:
        """How many chunks it runs at once."""

    def share(self, function: Callable[[Any], Any]) -> Any:
        """A stand-in for ``function``, which then travels to each worker once however much data it holds."""

    def submit(self, shared: Any, chunk: Sequence[Any]) -> Future[Done]: ...

    def is_crash(self, error: BaseException | None) -> bool: ...

    def close(self) -> None: ...


def run_chunk(function: Callable[[Any], Any], chunk: Sequence[Any]) -> Done:
    """An error is returned and not raised, or Dask would log its text, which may quote a patient's data."""
    start = time.perf_counter()
    try:
        return [function(item) for item in chunk], time.perf_counter() - start
    except Exception as error:
        return with_its_place(error)


def with_its_place(error: Exception) -> Exception:
    error.add_note("In a worker process:\n" + "".join(traceback.format_tb(error.__traceback__)))
    return error


def results_of(future: Future[Done]) -> tuple[list[Any], float]:
    if isinstance(done := future.result(), Exception):
        raise done
    return done
