"""The last import, and what it takes to undo it."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from radcore.domain.findings import Finding
from radcore.domain.names import counted
from radcore.domain.regions import RoiKey
from radcore.workspace import patients
from radcore.workspace.clinical import Cell
from radcore.workspace.codec import decode, encode
from radcore.workspace.database import Db
from radcore.workspace.info import StudyInfo

_TABLES = ("last_import", "undo_patients", "undo_regions")
_SAME_REGION = "patient = :patient AND lesion = :lesion AND series = :series AND reader = :reader"


@dataclass(frozen=True)
class LastImport:
    """``token`` is that of its sources, and ``job`` stores its images. ``summary`` has counts, and names nobody.

    ``runs_before`` is the id of the last training run or validation that came before it.
    """

    token: str
    author: str
    time: datetime
    summary: str
    findings: tuple[Finding, ...] = ()
    job: int | None = None
    runs_before: int = 0


@dataclass(frozen=True)
class CellChange:
    """``is_context`` tells the scanner, centre and date from the values. None is a missing value."""

    lesion: str
    name: str
    is_context: bool
    before: Cell | None
    after: Cell | None


@dataclass(frozen=True)
class RowMove:
    """A table's row that was attached to the lesion of an image. ``names`` are those of the cells that moved."""

    source: str
    target: str
    names: tuple[str, ...]


@dataclass(frozen=True)
class PatientChanges:
    """What the import did to one patient, but for their regions. ``ids`` and ``exclusions`` are before and after.

    ``contoured`` says that someone has since accepted a contour of theirs.
    """

    added: bool = False
    ids: tuple[str, str] | None = None
    moves: tuple[RowMove, ...] = ()
    cells: tuple[CellChange, ...] = ()
    exclusions: tuple[str | None, str | None] | None = None
    contoured: bool = False


def is_empty(db: Db) -> bool:
    return not any(db.execute(f"SELECT 1 FROM {table}").fetchone() for table in _TABLES)


def forget(db: Db) -> None:
    for table in _TABLES:
        db.execute(f"DELETE FROM {table}")


def record_import(
    db: Db, record: LastImport, before: StudyInfo, after: StudyInfo, changes: Mapping[int, PatientChanges]
) -> None:
    """Takes the place of the import before it. ``changes`` are by patient's number."""
    forget(db)
    record = replace(record, runs_before=db.execute("SELECT ifnull(max(id), 0) FROM runs").fetchone()[0])
    db.execute("INSERT INTO last_import VALUES (?, ?, ?)", (encode(record), encode(before), encode(after)))
    db.executemany("INSERT INTO undo_patients VALUES (?, ?)", ((at, encode(one)) for at, one in changes.items()))


def extend_import(db: Db, record: LastImport, after: StudyInfo, changes: Mapping[int, PatientChanges]) -> None:
    """Makes a part one with the last import, whose ``record`` this is, so that they are undone together."""
    rows = ((at, encode(one)) for at, one in changes.items())
    db.executemany("INSERT OR IGNORE INTO undo_patients VALUES (?, ?)", rows)
    (added,) = db.execute("SELECT count(*) FROM undo_patients WHERE json_extract(changes, '$.added')").fetchone()
    summary = f"{counted(added, 'patient')} added." if added else "Scans added to the study's patients."
    db.execute(
        "UPDATE last_import SET record = ?, info_after = ?", (encode(replace(record, summary=summary)), encode(after))
    )


def set_job(db: Db, job: int) -> None:
    db.execute("UPDATE last_import SET record = json_set(record, '$.job', ?)", (job,))


def read_last_import(db: Db) -> LastImport | None:
    row = db.execute("SELECT record FROM last_import").fetchone()
    return decode(LastImport, row[0]) if row else None


def read_infos(db: Db) -> tuple[StudyInfo, StudyInfo]:
    """The study's description before and after the last import."""
    before, after = db.execute("SELECT info_before, info_after FROM last_import").fetchone()
    return decode(StudyInfo, before), decode(StudyInfo, after)


def read_changes(db: Db) -> dict[str, PatientChanges]:
    """By the patients' present ids."""
    rows = db.execute("SELECT id, changes FROM undo_patients JOIN patients ON number = patient")
    return {patient: decode(PatientChanges, changes) for patient, changes in rows}


def scrub(db: Db, cleaned: Callable[[StudyInfo], StudyInfo]) -> None:
    """After a deletion: the import's messages quote ids and cells, and a level may be one patient's own text."""
    if record := read_last_import(db):
        job = db.execute("SELECT max(id) FROM jobs WHERE id = ?", (record.job,)).fetchone()[0]  # unless abandoned
        cells = encode(replace(record, findings=(), job=job)), *(encode(cleaned(info)) for info in read_infos(db))
        db.execute("UPDATE last_import SET record = ?, info_before = ?, info_after = ?", cells)


def note_exclusion(db: Db, patient: str, after: str | None) -> None:
    """Call it before the import changes the patient's exclusion."""
    held = patients.read_patient(db, patient)
    row = db.execute("SELECT changes FROM undo_patients WHERE patient = ?", (held.number,)).fetchone()
    changes = decode(PatientChanges, row[0]) if row else PatientChanges()
    changes = replace(changes, exclusions=(changes.exclusions[0] if changes.exclusions else held.exclusion, after))
    db.execute("INSERT OR REPLACE INTO undo_patients VALUES (?, ?)", (held.number, encode(changes)))


def added_among(db: Db, ids: Collection[str]) -> set[str]:
    """Those whom the import added. Undoing it erases them whole, so their regions need no note."""
    rows = db.execute(
        "SELECT id FROM patients JOIN undo_patients ON number = patient"
        " WHERE id IN (SELECT value FROM json_each(?)) AND json_extract(changes, '$.added')",
        (json.dumps(list(ids)),),
    )
    return {patient for (patient,) in rows}


def note_region(db: Db, key: RoiKey) -> None:
    """Call it before the import changes the region. Only the first call for a region counts."""
    db.execute(
        f"""INSERT OR IGNORE INTO undo_regions SELECT :patient, :lesion, :series, :reader, content, version, findings,
            (SELECT ifnull(max(version), 0) FROM mask_versions WHERE {_SAME_REGION}), iif(mask IS NULL, image, NULL)
        FROM (SELECT 1) LEFT JOIN regions ON {_SAME_REGION}""",
        _place(db, key),
    )


def forget_region(db: Db, key: RoiKey) -> None:
    """What a user has since done to a region outlasts the undoing of the import."""
    db.execute(f"DELETE FROM undo_regions WHERE {_SAME_REGION}", _place(db, key))


def note_contour(db: Db, key: RoiKey) -> None:
    """Call it when a user accepts a contour, so that undoing the import cannot take it away."""
    forget_region(db, key)
    number = patients.number_of(db, key.patient)
    db.execute(
        "UPDATE undo_patients SET changes = json_set(changes, '$.contoured', json('true')) WHERE patient = ?", (number,)
    )


def restore_regions(db: Db) -> None:
    """A version that the import added goes, unless a board has decided on its patient since and so may name it."""
    columns = "patient, lesion, series, reader"
    db.execute("UPDATE patients SET version = version + 1 WHERE number IN (SELECT patient FROM undo_regions)")
    db.execute(f"DELETE FROM regions WHERE ({columns}) IN (SELECT {columns} FROM undo_regions)")
    db.execute(
        f"""INSERT INTO regions SELECT {columns}, was.content, ifnull(kept.image, was.image), mask, was.findings,
            version
        FROM undo_regions AS was LEFT JOIN mask_versions AS kept USING ({columns}, version)
        WHERE was.findings IS NOT NULL"""
    )
    db.execute(
        f"""DELETE FROM mask_versions WHERE rowid IN (
            SELECT kept.rowid FROM mask_versions AS kept JOIN undo_regions USING ({columns})
            WHERE kept.version > latest_version AND NOT EXISTS (
                SELECT 1 FROM decisions JOIN agenda_items ON agenda_items.id = item
                WHERE agenda_items.patient = kept.patient AND decisions.time >= kept.time))"""
    )


def in_use(db: Db) -> set[str]:
    """The patients whom a model was trained or validated on, or who have been on a board's agenda."""
    rows = db.execute(
        """SELECT id FROM patients WHERE number IN (
            SELECT patient FROM model_patients UNION SELECT patient FROM predictions
            UNION SELECT patient FROM agenda_items
            WHERE position IS NOT NULL OR agenda_items.id IN (SELECT item FROM decisions))"""
    )
    return {patient for (patient,) in rows}


def models_on_regions(db: Db, last: LastImport) -> list[int]:
    """The models since trained or validated on a patient whose masks or features undoing the import would take away."""
    rows = db.execute(
        """WITH changed AS (
            SELECT patient FROM undo_regions AS was JOIN regions USING (patient, lesion, series, reader)
            WHERE regions.content IS NOT NULL AND regions.content IS NOT was.content)
        SELECT DISTINCT model FROM runs WHERE id > ? AND created >= ? AND (
            id IN (SELECT run FROM prediction_sets JOIN predictions ON prediction_set = prediction_sets.id
                WHERE patient IN changed)
            OR kind = 'training' AND model IN (SELECT model FROM model_patients WHERE patient IN changed))""",
        (last.runs_before, last.time.isoformat(timespec="seconds")),
    )
    return [model for (model,) in rows]


def _place(db: Db, key: RoiKey) -> dict[str, int | str]:
    return {**vars(key), "patient": patients.number_of(db, key.patient)}
