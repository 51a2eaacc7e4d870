"""Private folders for patients' data in passing, which do not outlast their process.

A folder holds a lock while it is in use, so any process can tell one that was abandoned. One outside the system's
temporary folder also leaves a pointer there, by which the next command finds it.
"""

import os
import re
import shutil
import signal
import sys
import tempfile
import threading
import weakref
import zlib
from contextlib import ExitStack, suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from radcore.domain.disks import is_on_network
from radcore.domain.locks import exclusive_lock

_PREFIX, _POINTER = ".radcore-", ".path"
_NAME = re.compile(rf"{re.escape(_PREFIX)}[0-9a-f]{{18}}({re.escape(_POINTER)})?")
_LOCK, _CONTENT = "lock", "files"
_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]

_in_use: dict[Path, ExitStack] = {}
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_in_use.clear)


class TemporaryFolder:
    """Used as ``tempfile.TemporaryDirectory`` is. It goes also on SIGTERM, and after a kill with the next command."""

    def __init__(self, parent: Path | None = None, *, for_output: bool = False) -> None:
        """Files that move out of one ``for_output`` have the permissions that they would have had in ``parent``."""
        parent = (parent or _system_folder()).resolve()
        _tidy_once(parent)
        # On Windows a file keeps the permissions of the folder that it was made in.
        mode = 0o777 if for_output and sys.platform == "win32" else 0o700
        while not _claim(home := parent / f"{_own_prefix()}{os.urandom(5).hex()}", mode):
            pass
        self.path = home / _CONTENT
        self.name = str(self.path)
        self._remove = weakref.finalize(self, _release, home)
        _swap_handlers(signal.SIG_DFL, _end)

    def cleanup(self) -> None:
        self._remove()

    def __enter__(self) -> str:
        return self.name

    def __exit__(self, *_: object) -> None:
        self.cleanup()


def remove_abandoned(parent: Path | None = None) -> None:
    """Removes this user's folders whose process has ended: those in ``parent``, or all that the system's points to."""
    with suppress(OSError):
        parent = parent or _system_folder()
        for path in [parent / name for name in os.listdir(parent) if _NAME.fullmatch(name)]:  # noqa: PTH208
            with suppress(OSError, ValueError):
                if path.suffix != _POINTER:
                    _remove_if_abandoned(path)
                elif _is_own(path) and (home := Path(os.fsdecode(path.read_bytes()))).name == path.stem:
                    _remove_if_abandoned(home)


def remove_on_signals() -> None:
    """A signal that would end the process still does, once its folders are gone. Call it if threads will make any."""
    _swap_handlers(signal.SIG_DFL, partial(_end))  # not ``_end`` itself, which goes with the last folder


def _swap_handlers(old: Any, new: Any) -> None:
    """Only the main thread may, and a handler of the program's own is left alone."""
    if threading.current_thread() is threading.main_thread():
        for number in _ENDINGS:
            if signal.getsignal(number) is old:
                signal.signal(number, new)


def _end(number: int, _: object) -> None:
    for home in reversed(list(_in_use)):  # one may lie in an earlier one
        _release(home)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process ignores its own signals


def _claim(home: Path, mode: int) -> bool:
    """False if another process took the folder for an abandoned one in the moment before it was locked."""
    home.mkdir(mode)
    with ExitStack() as held:
        try:
            if not (held.enter_context(exclusive_lock(home / _LOCK)) and (home / _LOCK).exists()):
                return False
        except FileNotFoundError:
            return False
        except OSError:  # on a disk without locks, nobody else will remove it either
            pass
        _in_use[home] = held.pop_all()
    try:
        (home / _CONTENT).mkdir(mode)
    except OSError:
        _release(home)
        raise
    with suppress(OSError):  # then it is found by the next process that works in the same place
        if home.parent != _system_folder().resolve():
            _pointer(home).touch(0o600, exist_ok=False)
            _pointer(home).write_bytes(os.fsencode(home))
    return True


def _release(home: Path) -> None:
    if held := _in_use.get(home):
        with suppress(OSError):
            _remove(home, held)
        _in_use.pop(home, None)
    if not _in_use:
        _swap_handlers(_end, signal.SIG_DFL)


def _remove_if_abandoned(home: Path) -> None:
    if not os.path.lexists(home):
        _pointer(home).unlink()
    # Over a network, the lock of a process on another machine may not show.
    elif home not in _in_use and _is_own(home) and (home.name.startswith(_own_prefix()) or not is_on_network(home)):
        with ExitStack() as held:
            if {path.name for path in home.iterdir()} <= {_LOCK, _CONTENT} and held.enter_context(
                exclusive_lock(home / _LOCK)
            ):
                _remove(home, held)


def _remove(home: Path, held: ExitStack) -> None:
    """What cannot be removed now keeps its pointer, and is tried again by the next command."""
    with held:
        shutil.rmtree(home / _CONTENT, ignore_errors=True)
        if sys.platform == "win32":  # which removes no open file
            held.close()
        (home / _LOCK).unlink(missing_ok=True)
    home.rmdir()
    _pointer(home).unlink(missing_ok=True)


def _is_own(path: Path) -> bool:
    return not path.is_symlink() and (sys.platform == "win32" or path.lstat().st_uid == os.geteuid())


def _pointer(home: Path) -> Path:
    return _system_folder() / (home.name + _POINTER)


def _system_folder() -> Path:
    return Path(tempfile.gettempdir())


@cache
def _own_prefix() -> str:
    if sys.platform == "win32":
        machine = os.environ.get("COMPUTERNAME", "")
    else:
        machine = os.uname().nodename
    return f"{_PREFIX}{zlib.crc32(os.fsencode(machine)):08x}"


_tidy_once = lru_cache(maxsize=64)(remove_abandoned)
