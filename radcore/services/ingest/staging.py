"""Where files to import may come from: an upload staged in the study, or a folder that the operator allowed."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO

from radcore.domain.disks import check_file_name
from radcore.domain.findings import Refusal
from radcore.domain.names import listed
from radcore.imaging.files import files_in, unpack
from radcore.services.access import Right, Role, Study
from radcore.workspace.failures import explained
from radcore.workspace.folder import PRIVATE_FOLDER, is_token, new_token, remove, workspace_root


def stage_upload(study: Study, files: Iterable[tuple[str, IO[bytes]]]) -> Path:
    """Writes uploaded files into a private folder of the study, and returns it.

    The import that it is given to removes it. One that is never imported goes by ``discard_upload`` or by age.
    """
    with _new_upload(study) as upload:
        write_uploaded(upload, files)
    return upload


@contextmanager
def _new_upload(study: Study) -> Iterator[Path]:
    study.require(Role.EDIT)
    upload = study.folder.staging / new_token()
    try:
        with explained(study.folder.path):
            upload.mkdir(PRIVATE_FOLDER)
            yield upload
    except BaseException:
        remove(upload)
        raise


def write_uploaded(folder: Path, files: Iterable[tuple[str, IO[bytes]]]) -> None:
    """Writes (relative name, content) pairs into ``folder``, and never outside it. Zips are unpacked."""
    for name, content in files:
        _stage_file(folder, name, content)


def extend_upload(study: Study, upload: Path, files: Iterable[tuple[str, IO[bytes]]]) -> None:
    study.require(Role.EDIT)
    with explained(study.folder.path):
        write_uploaded(_still_staged(study, upload), files)


def merge_uploads(study: Study, upload: Path, more: Path) -> None:
    """Moves all that ``more`` holds into ``upload``, or none of it. ``more`` is gone afterwards."""
    study.require(Role.EDIT)
    try:
        entries = list(_still_staged(study, more).iterdir())
        if taken := [entry.name for entry in entries if (upload / entry.name).exists()]:
            remedy = "To replace what you dropped before, start again."
            raise Refusal("repeated-file", listed(taken), "The upload already has a file or folder so named.", remedy)
        for entry in entries:
            entry.rename(_still_staged(study, upload) / entry.name)
    finally:
        discard_upload(study, more)


def _still_staged(study: Study, upload: Path) -> Path:
    if not (is_upload(study, upload) and upload.is_dir()):
        raise Refusal("upload-gone", "The upload", "Its files are no longer on the server.", "Drop them again.")
    return upload


def discard_upload(study: Study, upload: Path) -> None:
    study.require(Role.EDIT)
    if is_upload(study, upload):
        remove(upload)


def is_upload(study: Study, folder: Path) -> bool:
    return folder.parent == study.folder.staging and is_token(folder.name)


def _stage_file(upload: Path, name: str, content: IO[bytes]) -> None:
    relative = PureWindowsPath(name)  # splits at either kind of slash
    if relative.anchor or ".." in relative.parts or "\0" in name or not relative.parts:
        raise Refusal("outside-folder", name, "Its name points outside the upload.", "Rename it.")
    check_file_name(name)
    path = upload.joinpath(*relative.parts)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            shutil.copyfileobj(content, file)
        if path.suffix.lower() == ".zip":
            unpack(path, path.with_suffix(""))
            path.unlink()
    except (FileExistsError, NotADirectoryError):
        remedy = "Upload the folder that holds them, or a zip of it, so that each keeps its place."
        raise Refusal("repeated-file", name, "Two of the uploaded files have this name.", remedy) from None
    except OSError as error:
        if error.errno not in (errno.ENAMETOOLONG, errno.EINVAL):
            raise
        raise Refusal("bad-name", name, "The server's disk cannot take a file of this name.", "Rename it.") from None
    except Refusal as refusal:  # named as the user knows it, not by its place on the server
        found = refusal.finding
        raise Refusal(found.code, found.subject.replace(str(path), name), found.message, found.remedy) from None


def data_roots() -> list[Path]:
    """The folders on the server from which the operator allows imports."""
    listed = os.environ.get("RADCORE_DATA_ROOTS", "").split(os.pathsep)
    return [Path(root).expanduser().resolve() for root in listed if root.strip()]


def server_folder(study: Study, name: str | Path) -> Path:
    """The folder that a user names, if it and every file in it lie within the allowed roots. A zip is staged."""
    study.require(Role.EDIT)
    path = Path(os.path.realpath(str(name).strip().replace("\0", "")))
    _check_within([path], _roots_for(study))
    if path.is_file() and path.suffix.lower() == ".zip":
        with _new_upload(study) as upload:
            unpack(path, upload / path.stem)
        return upload
    if not path.is_dir():
        raise Refusal("missing-file", str(name), "There is no such folder on the server.", "Check the path.")
    return path


def check_source(study: Study, folder: Path, paths: Iterable[str]) -> None:
    """Refuses files that lead out of ``folder``, if it is an upload, or else out of the allowed roots."""
    _check_within(map(Path, set(paths)), [folder] if is_upload(study, folder) else _roots_for(study))


def _roots_for(study: Study) -> list[Path]:
    study.user.require(Right.READ_DATA_ROOTS, "read folders on the server")
    return data_roots()


def _check_within(paths: Iterable[Path], roots: list[Path]) -> None:
    """Refuses a file, or a folder that holds one, which links or ``..`` lead outside ``roots``."""
    workspace = workspace_root()
    for path in paths:
        _check_place(path, roots, workspace)
        for file in files_in(path) if path.is_dir() else ():
            if file.is_symlink() or file.is_relative_to(workspace):
                _check_place(file, roots, workspace)


def _check_place(path: Path, roots: list[Path], workspace: Path) -> None:
    real = Path(os.path.realpath(path))
    # A root that holds the workspace does not open other studies to the user.
    if not any(
        real.is_relative_to(root) and (root.is_relative_to(workspace) or not real.is_relative_to(workspace))
        for root in roots
    ):
        remedy = "Upload the files instead, or ask the operator to add their folder to RADCORE_DATA_ROOTS."
        raise Refusal("outside-roots", str(path), "It lies outside the folders that radcore may read.", remedy)
