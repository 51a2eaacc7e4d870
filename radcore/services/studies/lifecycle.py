"""Making, finding, opening and deleting studies, and who may use them."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from radcore.domain.findings import Finding, Refusal
from radcore.domain.temporary import remove_abandoned
from radcore.services.access import LOCAL_USER, Right, Role, Study, User, checked_email
from radcore.services.jobs.queue import wake_worker, without_jobs
from radcore.workspace import audit, database, erasure, folder, members
from radcore.workspace.audit import AuditEntry
from radcore.workspace.failures import DELETION_UNFINISHED as DELETION_UNFINISHED
from radcore.workspace.failures import deletion_unfinished
from radcore.workspace.info import StudyInfo, change_info, start_info
from radcore.workspace.jobs import uploads_awaited
from radcore.workspace.patients import deleted_count, patient_count

_LONGEST_NAME = 120


@dataclass(frozen=True)
class StudySummary:
    """A study that cannot be opened is listed with its ``problem``, to those who administer every study."""

    id: str
    name: str
    created: datetime
    role: Role
    synthetic: bool = False
    patients: int = 0
    problem: Finding | None = None


def create_study(name: str, user: User = LOCAL_USER, *, synthetic: bool = False, population: str = "") -> Study:
    user.require(Right.ENTER, "start a study")
    info = StudyInfo(checked_name(name, "The study's name"), datetime.now(UTC), synthetic, population.strip())
    study_id = folder.new_token()
    with folder.building(study_id) as draft:
        database.create(draft.database)
        with draft.writing() as db:
            start_info(db, info)
            if user.email:
                members.set_role(db, user.email, Role.ADMINISTER)
            audit.record(db, user.label, "created the study")
    return open_study(study_id, user)


def open_study(study_id: str, user: User = LOCAL_USER) -> Study:
    """The handle that every other service takes. Opening a study also resumes a job whose worker was killed."""
    study = Study(folder.find_folder(study_id), user)
    database.migrate(study.folder.database)
    study.record_visit("opened the study")
    for path in (study.folder.blobs, study.folder.staging):  # some backup tools leave out empty folders
        path.mkdir(folder.PRIVATE_FOLDER, exist_ok=True)
    _tidy(study.folder)
    wake_worker(study.folder)
    return study


def tidy_workspace() -> None:
    """Removes abandoned uploads and finishes deletions, also in studies that nobody opens again."""
    with suppress(Refusal, OSError):
        folder.sweep_scratch()
    for place in folder.study_folders():
        with suppress(Refusal, OSError):  # whoever opens the study is told
            database.migrate(place.database)
            _tidy(place)


def warn_of_network_workspace() -> None:
    """In the terminal, since whoever starts a server may never open its pages."""
    try:
        folder.require_local_workspace()
    except Refusal as refusal:
        print(f"Warning: {refusal}", file=sys.stderr)


def _tidy(place: folder.StudyFolder) -> None:
    remove_abandoned(place.staging)
    if any(place.staging.glob("*")):
        with place.reading() as db:
            folder.sweep(place.staging, keep=uploads_awaited(db))
    if erasure.purge_mark(place).exists():
        with folder.worker_lock(place) as alone:
            if alone:
                erasure.purge(place)


def unfinished_deletion(study: Study) -> list[Finding]:
    """What a deletion has not yet been able to erase from the disk, if anything."""
    study.require(Role.ADMINISTER)
    return [deletion_unfinished(left).finding] if (left := erasure.left_on_disk(study.folder)) else []


def list_studies(user: User = LOCAL_USER) -> list[StudySummary]:
    """The studies that ``user`` may read, newest first."""
    folder.require_local_workspace()
    return newest_first(summary_of(place, user) for place in folder.study_folders())


def newest_first(summaries: Iterable[StudySummary | None]) -> list[StudySummary]:
    return sorted(filter(None, summaries), key=lambda summary: (summary.created, summary.id), reverse=True)


def summary_of(place: folder.StudyFolder, user: User) -> StudySummary | None:
    """None if the user may not read the study."""
    study = Study(place, user)
    try:
        database.migrate(study.folder.database)
        with study.reading() as db:
            patients = patient_count(db)
        info = study.info
        return StudySummary(study.id, info.name, info.created, study.role, info.synthetic, patients)
    except Refusal as refusal:
        if not study.user.may(Right.ADMINISTER_ALL) or not study.folder.path.exists():
            return None
        changed = datetime.fromtimestamp(study.folder.path.stat().st_mtime).astimezone()
        return StudySummary(study.id, study.id, changed, Role.ADMINISTER, problem=refusal.finding)


def describe_study(study: Study, name: str, population: str) -> None:
    """``population`` says whom the study's models are for, such as "men with residual nodes after chemotherapy"."""
    with study.changing("described the study", role=Role.ADMINISTER) as db:
        change_info(db, name=checked_name(name, "The study's name"), population=population.strip())


def delete_study(study: Study) -> None:
    study.require(Role.ADMINISTER)
    name = study.name
    with without_jobs(study):
        pass  # not held any longer, because Windows cannot move a folder that holds an open file
    folder.sweep_scratch()
    folder.delete_folder(study.folder, name, study.user.label)


def export_check(study: Study) -> Callable[[], None]:
    """A check for a file that is made from now on. It refuses once a patient is deleted or the user's role lowered."""
    role = study.role
    with study.reading() as db:
        deleted = deleted_count(db)

    def check() -> None:
        with study.reading(role) as db:
            if deleted_count(db) != deleted:
                raise Refusal("patient-deleted", "", "A patient was deleted while the file was made.", "Ask again.")

    return check


def list_members(study: Study) -> dict[str, Role]:
    with study.reading() as db:
        return members.all_members(db)


def set_member(study: Study, email: str, role: Role | None) -> None:
    """Gives someone a role, or with None takes their access away."""
    email = checked_email(email)
    detail = f"{email}: {role.name.lower() if role else 'none'}"
    with study.changing("changed access", detail=detail, role=Role.ADMINISTER) as db:
        members.set_role(db, email, role)
        if not study.user.may(Right.ADMINISTER_ALL) and Role.ADMINISTER not in members.all_members(db).values():
            message = "The study would be left with no administrator."
            raise Refusal("last-administrator", email, message, "Make someone else an administrator first.")


def audit_trail(study: Study, limit: int | None = None) -> list[AuditEntry]:
    """The newest entries first."""
    with study.reading(Role.ADMINISTER) as db:
        return audit.latest_entries(db, limit)


def checked_name(name: str, subject: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= _LONGEST_NAME:
        raise Refusal("invalid-name", subject, f"It has {len(name)} characters.", f"Give 1 to {_LONGEST_NAME}.")
    return name
