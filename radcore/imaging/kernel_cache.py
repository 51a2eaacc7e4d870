"""numba's cache of compiled code, made quick to read and shared between processes that start together."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from pickle import UnpicklingError
from typing import TYPE_CHECKING, Any

from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

if TYPE_CHECKING:
    from filelock import BaseFileLock

_LONGEST_WAIT_SECONDS = 60  # a process that was suspended while compiling keeps its turn


class KernelCache(FunctionCache):
    """A kernel that another process is compiling is waited for, and not compiled twice."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first load its whole compiler, which is a third of a short command. Compiled code needs only this.
        rtsys.initialize(target_context)
        if compiled := self._stored(sig, target_context):
            return compiled
        with suppress(OSError):
            self._turn.acquire(_LONGEST_WAIT_SECONDS)
        return self._stored(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # on a full disk the next process compiles again
            try:
                super().save_overload(sig, data)
            except (EOFError, UnpicklingError):
                self.flush()
                super().save_overload(sig, data)

    def in_turn(self, compile_for: Callable[[Any], Any], sig: Any) -> Any:
        """Runs a dispatcher's ``compile``, and gives up any turn that it took, even after Ctrl+C."""
        with global_compiler_lock:
            try:
                return compile_for(sig)
            finally:
                if "_turn" in vars(self):
                    self._turn.release(force=True)

    def _stored(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError, EOFError, UnpicklingError):  # a power cut can leave a file empty or cut short
            return self._load_overload(sig, target_context)

    @cached_property
    def _turn(self) -> "BaseFileLock":
        from filelock import FileLock

        return FileLock(Path(self.cache_path, f"{self._impl.filename_base}.nbi.lock"), thread_local=False)
