"""A study to and from one file."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from radcore.domain.disks import is_on_network
from radcore.domain.findings import Refusal
from radcore.domain.progress import Progress, no_progress
from radcore.services.access import LOCAL_USER, Right, Role, Study, User
from radcore.services.studies.lifecycle import StudySummary, export_check, newest_first, open_study, summary_of
from radcore.tables.outputs import check_output, replacing
from radcore.workspace import audit, database, folder, members
from radcore.workspace.archive import read_archive, write_archive
from radcore.workspace.failures import explained


@contextmanager
def opened_for_export(study_id: str) -> Iterator[Study]:
    """A study as the owner of its files has it. One on a network disk is read without a write to that disk."""
    place = folder.find_folder(study_id)
    if not is_on_network(place.path):
        yield open_study(study_id)
        return
    with folder.local_copy(place) as copy:
        database.migrate(copy.database)
        yield Study(copy, LOCAL_USER)


def exportable_studies() -> list[StudySummary]:
    """As ``list_studies`` for the owner of the files, also on a network disk."""
    found = []
    for place in folder.study_folders():
        with folder.local_copy(place) if is_on_network(place.path) else nullcontext(place) as readable:
            found.append(summary_of(readable, LOCAL_USER))
    return newest_first(found)


def export_study(study: Study, target: Path, progress: Progress = no_progress) -> None:
    """``target`` is replaced only by a complete archive, which only its owner can read."""
    study.require(Role.ADMINISTER)
    if target.is_dir() or not target.parent.is_dir():
        raise Refusal("bad-output", str(target), "It is a folder, or in none that exists.", "Name a .zip file.")
    check_output(target)
    check = export_check(study)
    study.record("exported the study")
    with replacing(target, private=True) as file, explained(study.folder.path):
        try:
            write_archive(study.folder, file, progress)
        except (FileNotFoundError, PermissionError):
            check()
            message = "One of its images is missing or cannot be read, as when an import is undone during an export."
            raise Refusal("export-incomplete", "The study", message, "Export it again.") from None
        check()


def import_study(source: IO[bytes], name: str, user: User = LOCAL_USER, progress: Progress = no_progress) -> Study:
    """Always a new study, which keeps its members; ``user`` administers it. ``name`` is the file's, for messages."""
    user.require(Right.ENTER, "import a study")
    study_id = folder.new_token()
    with folder.building(study_id) as draft:
        read_archive(source, name, draft, progress)
        with draft.writing() as db:
            if user.email:
                members.set_role(db, user.email, Role.ADMINISTER)
            audit.record(db, user.label, "imported the study")
    return open_study(study_id, user)
