"""Files that appear only once they are whole, and never in the place of an input."""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO

from radcore.domain.disks import check_file_name
from radcore.domain.findings import Refusal
from radcore.domain.shortages import is_disk_full, refusing_shortage
from radcore.domain.temporary import TemporaryFolder

_PAUSES = 0.05, 0.15, 0.3, 0.5  # seconds; a virus scanner or a preview holds a file only briefly
_IN_USE = "It is open in another program, such as Excel, or is protected"


@contextmanager
def replacing(target: Path, *, private: bool = False) -> Iterator[IO[bytes]]:
    """A file that takes the place of ``target`` only once it is whole. Only its owner can read a ``private`` one."""
    _check_place(target)
    if target.exists() and not target.is_file():  # a pipe or a device, which must not be replaced
        with target.open("wb") as file:
            yield file
        return
    target = target.resolve()  # a link stays a link
    with refusing_shortage(target.name), _drafts_in(target.parent, target, private) as scratch:
        draft = scratch / "draft"
        with draft.open("wb") as file:
            if private:
                draft.chmod(0o600)
            elif target.exists():
                shutil.copymode(target, draft)  # a private file stays private
            yield file
        if not _has_moved(draft.replace, target):
            stem, dot, ending = target.name.partition(".")
            raise _kept_apart(target, draft.rename(_unused(target.parent, f"{stem}-new", dot + ending)))


@contextmanager
def replacing_together(folder: Path, names: Sequence[str]) -> Iterator[list[Path]]:
    """A draft for each name. Those that are written move into ``folder`` only once all are whole, and all or none."""
    check_file_name(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with refusing_shortage(str(folder)), _drafts_in(folder, folder) as scratch:
        drafts = [scratch / name for name in names]
        yield drafts
        places = {draft: folder / draft.name for draft in drafts if draft.exists()}
        if held := next(filter(_is_held, places.values()), None):
            raise _kept_apart(held, scratch.rename(_unused(folder, "new")))
        moved: list[Path] = []
        for draft, target in places.items():
            if not _has_moved(draft.replace, target):
                for one in moved:
                    shutil.copyfile(one, scratch / one.name)
                raise _kept_apart(target, scratch.rename(_unused(folder, "new")))
            moved.append(target)


@contextmanager
def _drafts_in(folder: Path, output: Path, private: bool = False) -> Iterator[Path]:
    try:
        scratch = TemporaryFolder(folder, for_output=not private)
    except OSError as error:
        if is_disk_full(error):
            raise
        message = f"It cannot be written: {error.strerror}."
        raise Refusal("cannot-write", str(output), message, "Name a place that you may write to.") from None
    with scratch:
        yield scratch.path


def _has_moved(move: Callable[[Path], object], target: Path) -> bool:
    for pause in (0, *_PAUSES):
        time.sleep(pause)
        with suppress(PermissionError):
            move(target)
            return True
    return False


def _is_held(target: Path) -> bool:
    """Windows renames no open file, not even to its own name."""
    return target.is_file() and not _has_moved(target.rename, target)


def _unused(folder: Path, stem: str, ending: str = "") -> Path:
    names = (f"{stem}-{number}{ending}" if number > 1 else stem + ending for number in count(1))
    return next(folder / name for name in names if not (folder / name).exists())


def _kept_apart(target: Path, kept: Path) -> Refusal:
    message = f"{_IN_USE}, so it was not replaced. The finished result is in {kept}."
    return Refusal("output-open", str(target), message, "Use that, or close the file and move the result over it.")


def _check_free(target: Path) -> None:
    if _is_held(target):
        raise Refusal("output-open", str(target), f"{_IN_USE}.", "Close it, or name another output.")


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Before the work, so that none is lost to a file that cannot be written."""
    if output is None:
        return
    _check_place(output)
    refuse_overwriting(output, *inputs)
    if output.is_file() or not output.exists():
        _try_writing(output.resolve().parent, output)
        _check_free(output)


def _check_place(target: Path) -> None:
    if str(target).lower() != os.devnull:
        check_file_name(target)
    if target.is_dir() or not target.parent.is_dir():
        message = "This is a folder." if target.is_dir() else "Its folder does not exist."
        raise Refusal("cannot-write", str(target), message, "Name a file in an existing folder.")


def _try_writing(folder: Path, output: Path) -> None:
    with refusing_shortage(str(output)), _drafts_in(folder, output) as scratch:
        (scratch / "trial").write_bytes(b"\0")


def refuse_overwriting(output: Path | None, *inputs: Path | None) -> None:
    """A command's output must not take the place of a table that it reads."""
    if output and output.is_file() and any(path and path.is_file() and output.samefile(path) for path in inputs):
        raise Refusal("output-is-input", str(output), "The output would replace this input.", "Name another file.")


def check_folder(folder: Path, names: Sequence[str], *inputs: Path | None) -> None:
    """Before long work, so that none is lost to a folder that cannot take these files."""
    check_file_name(folder)
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise Refusal("cannot-write", str(nearest), "This is a file.", "Name a folder.")
    _try_writing(nearest, folder)
    for name in names:
        refuse_overwriting(folder / name, *inputs)
        _check_free(folder / name)
