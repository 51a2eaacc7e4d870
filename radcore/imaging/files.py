"""Files in folders, in zip archives and in memory, read alike and never from outside their own folder."""

import io
import os
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import IO, cast

from isal import isal_zlib

from radcore.domain.disks import check_file_name
from radcore.domain.findings import Refusal
from radcore.domain.progress import Progress, no_progress
from radcore.imaging import limits


@dataclass(frozen=True, eq=False)
class MemoryFile:
    """A file that came over the network, and is never written to disk."""

    name: str
    content: bytes = field(repr=False)

    def open(self, mode: str) -> IO[bytes]:
        return io.BytesIO(self.content)

    def __str__(self) -> str:
        return self.name


File = Path | zipfile.Path | MemoryFile

InflateError = cast(type[Exception], isal_zlib.error)  # its stub declares an instance
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "dicomdir"}


def damaged(subject: object, cause: str) -> Refusal:
    return Refusal("damaged-file", str(subject), f"The file is damaged: {cause}.", "Copy or export it again.")


@contextmanager
def opened(file: File) -> Iterator[IO[bytes]]:
    """The file's bytes. Whatever goes wrong in reading or inflating them becomes a refusal."""
    if isinstance(file, Path) and not file.is_file():
        check_file_name(file)  # reading a device could wait for ever
    try:
        with file.open("rb") as stream:
            yield stream
    except FileNotFoundError:
        raise Refusal("missing-file", str(file), "There is no such file.", "Check the path.") from None
    except EOFError:
        raise damaged(file, "it ends before its last voxel") from None
    except (OSError, zlib.error, InflateError, zipfile.BadZipFile) as error:
        if reason := getattr(error, "strerror", None):
            remedy = "Check the path and its permissions."
            raise Refusal("unreadable-file", str(file), f"It cannot be read: {reason}.", remedy) from None
        raise damaged(file, "its compressed data or their checksum are wrong") from None


def size_of(file: File) -> int:
    if isinstance(file, MemoryFile):
        return len(file.content)
    return file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size


def beside(header: File, name: str) -> File:
    """The data file that a header names."""
    if not (_leaves_folder(name) or isinstance(header, MemoryFile)):
        file = cast(Path | zipfile.Path, header.parent) / name
        if not isinstance(file, Path) or file.resolve().is_relative_to(Path(str(header.parent)).resolve()):
            if file.is_file():
                return file
            raise Refusal("missing-file", str(header), f"Its voxels are in {name}, which is missing.", "Add that file.")
    remedy = "Save the image as a single file, or put its data file beside it."
    raise Refusal("outside-folder", str(header), f"It takes its voxels from {name}, outside its own folder.", remedy)


def files_in(folder: Path) -> list[Path]:
    """Every file below the folder, but for hidden ones and what operating systems leave behind."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_clutter(name))
        here = Path(parent)
        found += [path for name in sorted(names) if not _is_clutter(name) and (path := here / name).is_file()]
        limits.check_file_count(str(folder), len(found))
    return found


def state_of(path: str) -> tuple[tuple[int, int], ...]:
    """The size and time of change of a file, or of each in a folder. One that cannot be read has none."""
    with suppress(OSError, ValueError, Refusal):
        states = map(os.stat, files_in(Path(path)) if Path(path).is_dir() else [path])
        return tuple((state.st_size, state.st_mtime_ns) for state in states)
    return ()


def members_of(archive: Path) -> list[zipfile.Path]:
    """The archive's files, once its listing has passed the limits."""
    try:
        root = zipfile.Path(archive)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise damaged(archive, "it is not a complete zip archive") from None
    listing = root.root.infolist()
    limits.check_file_count(str(archive), len(listing))
    limits.check_expansion(str(archive), size_of(archive), sum(member.file_size for member in listing))
    wanted = [member for member in listing if not (member.is_dir() or any(map(_is_clutter, _parts(member.filename))))]
    for member in wanted:
        _check_member(str(archive), member)
    if len({_parts(member.filename) for member in wanted}) < len(wanted):
        raise Refusal("bad-archive", str(archive), "Two of its files have the same name.", "Zip the folder again.")
    return [root / member.filename for member in wanted]


def unpack(archive: Path, folder: Path, progress: Progress = no_progress) -> None:
    """Write the archive's files into ``folder``. None that is there already is overwritten."""
    members = members_of(archive)
    for member in members:
        check_file_name(member.at, str(archive))
    folder.mkdir(parents=True, exist_ok=True)
    needed, free = sum(map(size_of, members)), shutil.disk_usage(folder).free
    if needed > free:
        message = f"It unpacks to {needed / 2**20:,.0f} MiB, and the disk has {free / 2**20:,.0f} MiB free."
        raise Refusal("disk-full", str(archive), message, "Free some space.")
    changed = archive.stat().st_mtime
    for done, member in enumerate(members):
        progress(done, len(members), "Unpacking")
        target = folder.joinpath(*_parts(member.at))
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as copy:
                copy.writelines(_pieces(member))
        except (FileExistsError, NotADirectoryError):
            message = f"Its entry {member.at} has the name of another file, perhaps but for capitals."
            raise Refusal("repeated-file", str(archive), message, "Rename one of the two.") from None
        os.utime(target, (changed, changed))  # unpacked again, the files count as unchanged


def _pieces(file: File) -> Iterator[bytes]:
    with opened(file) as stream:
        while piece := stream.read(2**20):
            yield piece


def _check_member(archive: str, member: zipfile.ZipInfo) -> None:
    if _leaves_folder(member.filename) or stat.S_ISLNK(member.external_attr >> 16):
        message = f"Its entry {member.filename} is a link, or points outside the archive."
        raise Refusal("outside-folder", archive, message, "Zip the folder again, with plain files only.")
    if member.flag_bits & 1:
        raise Refusal("bad-archive", archive, "It is protected by a password.", "Unpack it and give the folder.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        message = "It uses a compression method other than Deflate."
        raise Refusal("bad-archive", archive, message, "Unpack it and give the folder.")


def _parts(name: str) -> tuple[str, ...]:
    return PureWindowsPath(name).parts  # splits at either kind of slash


def _leaves_folder(name: str) -> bool:
    return bool(PureWindowsPath(name).anchor) or ".." in _parts(name) or "\0" in name


def _is_clutter(name: str) -> bool:
    return (name.startswith((".", "~$")) and name != "..") or name.lower() in _CLUTTER
