"""Taking a patient out of a study so that nothing of them stays on disk."""

import json
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from radcore.domain.board import RiskShown
from radcore.domain.variables import Variable
from radcore.workspace import clinical, database, features, jobs, patients, undo
from radcore.workspace.blobs import unneeded
from radcore.workspace.codec import decode, encode
from radcore.workspace.database import Db
from radcore.workspace.failures import deletion_unfinished
from radcore.workspace.folder import StudyFolder, remove, sweep_scratch
from radcore.workspace.info import StudyInfo, change_info, read_info
from radcore.workspace.mentions import Mentions, Remnant
from radcore.workspace.regions import blobs_in_use, forget_unused_images

_BY_PATIENT = (
    "UPDATE models SET erased_patients = erased_patients + 1"
    " WHERE id IN (SELECT model FROM model_patients WHERE patient = ?)",
    "UPDATE agenda_items SET lesion = '', question = '' WHERE patient = ?",
    "UPDATE decisions SET erased = 1, lesion = '', note = '', shown = model_alone(shown)"
    " WHERE item IN (SELECT id FROM agenda_items WHERE patient = ?)",
    "UPDATE withdrawals SET reason = '' WHERE decision IN"
    " (SELECT decisions.id FROM decisions JOIN agenda_items ON agenda_items.id = item WHERE patient = ?)",
    "UPDATE audit SET detail = '' WHERE patient = ?",
    "DELETE FROM patients WHERE number = ?",
)


def erase_patient(db: Db, folder: StudyFolder, patient: str, chosen: Collection[Remnant]) -> None:
    """Takes a patient out of the database, and out of the ``chosen`` texts. Follow it with ``finish_deletion``."""
    number = patients.number_of(db, patient)
    Mentions(db, patient).erase(chosen)
    mark_purge(folder, list(folder.staging.iterdir()))  # any upload may hold their files
    db.create_function("model_alone", 1, _model_alone)
    for statement in _BY_PATIENT:
        db.execute(statement, (number,))
    jobs.abandon(db, *jobs.IMPORTS)  # resuming one would bring the patient back
    _forget_unused(db)
    _forget_unused_levels(db)


def erase_added(db: Db, folder: StudyFolder, added: Collection[str]) -> None:
    """Takes out an undone import's patients, whom no model or decision names. Follow it with ``finish_deletion``."""
    mark_purge(folder)
    numbers = json.dumps([patients.number_of(db, patient) for patient in added])
    among = "IN (SELECT value FROM json_each(?))"
    db.execute(f"UPDATE audit SET detail = '' WHERE patient {among}", (numbers,))
    db.execute(f"DELETE FROM agenda_items WHERE patient {among}", (numbers,))
    db.execute(f"DELETE FROM patients WHERE number {among}", (numbers,))
    _forget_unused(db)


def _forget_unused(db: Db) -> None:
    forget_unused_images(db)
    features.forget_unused(db)


def _model_alone(stored: str | None) -> str | None:
    """What was shown with a decision, without all that is about the patient. The event may be their likeliest class."""
    if stored is None:
        return None
    shown = decode(RiskShown, stored)
    return encode(RiskShown(shown.model, shown.model_version, "", None, synthetic=shown.synthetic))


def _forget_unused_levels(db: Db) -> None:
    """Drops the levels that no patient has: a column of notes may pass for a category, with a level for each."""
    held = {pair for record in clinical.read_clinical(db).values() for pair in record.values.items()}
    held |= {(one.name, one.before) for own in undo.read_changes(db).values() for one in own.cells if one.before}
    outcome = read_info(db).outcome

    def shortened(variable: Variable) -> Variable:
        levels = tuple(level for level in variable.levels if (variable.name, level) in held)
        return replace(variable, levels=levels).named(variable.names)

    def cleaned(info: StudyInfo) -> StudyInfo:
        others = []
        for variable in info.others:
            if not variable.levels or variable.name in (one.name for one in (outcome, info.outcome) if one):
                others.append(variable)
            elif shortened(variable).levels:
                others.append(shortened(variable))
        predictors = tuple(shortened(one) if shortened(one).levels[1:] else one for one in info.variables)
        return replace(info, variables=predictors, others=tuple(others))

    info = cleaned(read_info(db))
    change_info(db, variables=info.variables, others=info.others)
    undo.scrub(db, cleaned)


def purge_mark(folder: StudyFolder) -> Path:
    """Lists the files that still hold what was deleted, so that a deletion cut short is finished later."""
    return folder.path / "purge-due"


def left_on_disk(folder: StudyFolder) -> list[Path]:
    try:
        names = purge_mark(folder).read_text("utf-8").splitlines()
    except FileNotFoundError:
        return []
    return [folder.path / name for name in names] or [folder.database]


def mark_purge(folder: StudyFolder, staged: Collection[Path] = ()) -> None:
    """Call it before rows are deleted. The ``staged`` files go with them."""
    _note_left(folder, [folder.database, *left_on_disk(folder), *staged])


def _note_left(folder: StudyFolder, left: Collection[Path]) -> None:
    names = dict.fromkeys(path.relative_to(folder.path).as_posix() for path in left)
    purge_mark(folder).touch(0o600)
    purge_mark(folder).write_text("\n".join(names), "utf-8")


def purge(folder: StudyFolder) -> list[Path]:
    """Removes the files and free space that deleted rows leave, and returns what stays. No job may be running."""
    due = left_on_disk(folder)
    with folder.writing() as db:
        files = [*unneeded(folder, blobs_in_use(db)), *(path for path in folder.staging.iterdir() if path in due)]
        for path in files:
            remove(path)
    left = [path for path in files if path.exists()]
    if folder.database in due and not database.compact(folder.database):
        left.append(folder.database)
    if not left:
        remove(purge_mark(folder))
    elif left != due:
        _note_left(folder, left)
    return left


def finish_deletion(folder: StudyFolder) -> None:
    """Purges the study, and refuses to call the deletion complete if anything stays."""
    sweep_scratch()
    if left := purge(folder):
        raise deletion_unfinished(left)
