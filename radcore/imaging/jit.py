"""Compiles loops with numba, and keeps the compiled code on disk until any of its source changes."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

from radcore.domain.version import kernel_digest
from radcore.imaging.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiles a function at its first call. It releases the GIL, divides as numpy does, and rounds as written.

    Call it with one set of types only. numba numbers a function's cached files as it writes them, so two processes
    that compiled it for different types at once could overwrite each other's code.
    """
    return _compiled(function, fastmath=False)


def summing_kernel(function: Function) -> Function:
    """A ``kernel`` whose sums may be regrouped and fused with products, so that they vectorise."""
    return _compiled(function, fastmath={"reassoc", "nsz", "contract"})


def inlined_kernel(function: Function) -> Function:
    """A ``kernel`` that becomes part of each caller, since handing over arrays costs more than a few short loops."""
    return _compiled(function, fastmath=False, forceinline=True)


def borrowing_kernel(function: Function) -> Function:
    """A ``kernel`` that makes no array and so counts no references, which would dominate work on tiny arrays."""
    return _compiled(function, fastmath=False, _nrt=False)


def fastmath_kernel(function: Function, variant: str = "") -> Function:
    """A ``kernel`` for finite numbers only, whose arithmetic may be rearranged in any way.

    Each ``variant`` of a function has cached files of its own, and so may take other types.
    """
    return _compiled(function, fastmath=True, variant=variant)


def kernel_per_precision(function: Function) -> dict[np.dtype[Any], Function]:
    """A ``kernel`` for single precision and another for double, each with cached files of its own."""
    return {np.dtype(name): _compiled(function, fastmath=False, variant=name) for name in ("float32", "float64")}


def _compiled(function: Function, fastmath: bool | set[str], variant: str = "", **options: Any) -> Function:
    """The code is kept in ``NUMBA_CACHE_DIR``, or beside the source, or in the user's cache if that is read-only."""
    digest = kernel_digest()
    # numba looks for changes only in the function's own file, but it names the cached files after the function.
    function.__qualname__ = f"{function.__name__}_{digest}{variant}"
    options["no_cfunc_wrapper"] = True  # no kernel is passed as a value, and the wrapper takes time to compile
    compiled: Any = njit(function, nogil=True, error_model="numpy", fastmath=fastmath, **options)
    with suppress(RuntimeError):  # with no folder to write in, each process compiles for itself
        compiled._cache = KernelCache(function)
        compiled.compile = partial(compiled._cache.in_turn, compiled.compile)
        _remove_outdated(compiled.stats.cache_path, digest)
    return cast(Function, compiled)


@cache
def _remove_outdated(folder: str, digest: str) -> None:
    for path in Path(folder).glob("*.nb[ic]*"):
        if digest not in path.name:
            with suppress(OSError):  # another process was quicker, or has it open
                path.unlink()
