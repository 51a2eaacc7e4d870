"""A pool of child processes on this machine.

``multiprocessing`` would run the caller's script again in each child and lose the whole pool to one crash, so
each child here is a plain subprocess, served by a thread of its own.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from radcore.services.pools.tasks import Done, WorkerDied

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)


def start_python(module: str, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    """Runs a module with this process's import path, and with one thread for each numerical library."""
    environment = os.environ | dict.fromkeys(_THREAD_LIMITS, "1")
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    if sys.platform == "win32":
        options["creationflags"] = options.get("creationflags", 0) | subprocess.CREATE_NO_WINDOW
    return subprocess.Popen([sys.executable, "-P", "-m", module, *arguments], env=environment, **options)


class _Child:
    def __init__(self) -> None:
        self.process = start_python("radcore.services.pools.child", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._function: bytes | None = None

    def run(self, function: bytes, chunk: Sequence[Any]) -> Done:
        assert self.process.stdin and self.process.stdout
        request = None if function is self._function else function, pickle.dumps(chunk, pickle.HIGHEST_PROTOCOL)
        self._function = None
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            answer = pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.close()
            raise WorkerDied from None
        self._function = None if isinstance(answer, Exception) else function
        return answer

    def close(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:  # leaving closes the pipes and collects the process
            pass


class LocalPool:
    def __init__(self, size: int) -> None:
        self.size = size
        self._threads = ThreadPoolExecutor(size)
        self._children: dict[int, _Child] = {}
        self._guard = threading.Lock()
        self._closed = False

    def share(self, function: Callable[[Any], Any]) -> bytes:
        return pickle.dumps(function, pickle.HIGHEST_PROTOCOL)

    def submit(self, shared: bytes, chunk: Sequence[Any]) -> Future[Done]:
        return self._threads.submit(lambda: self._own_child().run(shared, chunk))

    def is_crash(self, error: BaseException | None) -> bool:
        return isinstance(error, WorkerDied)

    def close(self) -> None:
        with self._guard:
            self._closed = True
            for child in self._children.values():
                child.process.kill()
        self._threads.shutdown(cancel_futures=True)
        for child in self._children.values():
            child.close()

    def _own_child(self) -> _Child:
        thread = threading.get_ident()
        with self._guard:
            if self._closed:
                raise WorkerDied
            if thread not in self._children or self._children[thread].process.returncode is not None:
                self._children[thread] = _Child()
            return self._children[thread]
