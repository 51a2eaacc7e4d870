"""How radcore's own processes start and end. A program that imports radcore is left as it is."""

import atexit
import gc
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

from radcore.domain.findings import Refusal

_IMPORT_SECONDS = 2.0


def check_runtime() -> None:
    """Refuses a Windows without Microsoft's C++ runtime, which numba and SimpleITK need and Python does not bring."""
    if sys.platform != "win32":
        return
    import ctypes

    try:
        ctypes.WinDLL("msvcp140.dll")
    except OSError:
        message = "Windows lacks the Microsoft Visual C++ runtime (msvcp140.dll), which radcore's libraries need."
        remedy = "Install it from https://aka.ms/vs/17/release/vc_redist.x64.exe, or ask your IT department to."
        raise Refusal("no-runtime", "", message, remedy) from None


def lend_font_cache() -> None:
    """Where the home cannot be written, each worker's matplotlib would complain, and leave a folder of its own."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "matplotlib")  # noqa: PTH111
    nearest = next((path for path in (cache, *cache.parents) if os.path.exists(path)), cache)  # noqa: PTH110
    if "MPLCONFIGDIR" not in os.environ and not (os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()):
        from radcore.domain.temporary import TemporaryFolder

        with suppress(OSError):  # only a command that draws needs one
            atexit.register((folder := TemporaryFolder()).cleanup)
            os.environ["MPLCONFIGDIR"] = folder.name


def defer_garbage_collection() -> None:
    """Keeps the cycle collector from searching the libraries' objects, while they are imported and at exit.

    They live as long as the process, and searching them takes nearly a third of a short command's time.
    """
    gc.disable()
    timer = threading.Timer(_IMPORT_SECONDS, _resume)
    timer.daemon = True
    timer.start()
    atexit.register(gc.freeze)


def _resume() -> None:
    gc.freeze()
    gc.enable()
