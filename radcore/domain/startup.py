"""How radcore's own processes start and end. A program that imports radcore is left as it is."""

import atexit
import gc
import sys
import threading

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
