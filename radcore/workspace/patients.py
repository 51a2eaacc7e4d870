"""A study's patients."""

from dataclasses import dataclass

from radcore.domain.findings import Refusal
from radcore.workspace.database import Db

DELETED = "deleted a patient"  # in the audit trail


@dataclass(frozen=True)
class Patient:
    """``number`` outlasts a corrected ``id``, and is never given again. ``version`` grows with each change.

    ``exclusion`` is the reason for leaving them out of analyses.
    """

    number: int
    id: str
    version: int
    exclusion: str | None


def patient_count(db: Db) -> int:
    return db.execute("SELECT count(*) FROM patients").fetchone()[0]


def deleted_count(db: Db) -> int:
    """How many patients the study has lost."""
    return db.execute("SELECT count(*) FROM audit WHERE action = ?", (DELETED,)).fetchone()[0]


def all_patients(db: Db) -> list[Patient]:
    return [Patient(*row) for row in db.execute("SELECT number, id, version, exclusion FROM patients ORDER BY id")]


def excluded(db: Db) -> dict[str, str]:
    """The reason for each exclusion, by patient."""
    return dict(db.execute("SELECT id, exclusion FROM patients WHERE exclusion IS NOT NULL"))


def read_patient(db: Db, patient: str) -> Patient:
    row = db.execute("SELECT number, id, version, exclusion FROM patients WHERE id = ?", (patient,)).fetchone()
    if row is None:
        raise Refusal("no-such-patient", patient, "The study has no patient with this id.", "Choose another.")
    return Patient(*row)


def number_of(db: Db, patient: str) -> int:
    return read_patient(db, patient).number


def id_of(db: Db, number: int) -> str:
    row = db.execute("SELECT id FROM patients WHERE number = ?", (number,)).fetchone()
    if row is None:
        raise Refusal("no-such-patient", "The patient", "They are no longer in the study.", "Choose another.")
    return row[0]


def enrol(db: Db, patient: str) -> int:
    """The number of a patient whose record is about to change, who is added if new."""
    upsert = (
        "INSERT INTO patients (id) VALUES (?) ON CONFLICT (id) DO UPDATE SET version = version + 1 RETURNING number"
    )
    return db.execute(upsert, (patient,)).fetchone()[0]


def claim_version(db: Db, seen: Patient) -> None:
    """Lets a change go ahead only if its author saw the record as it now is, and not another patient of this id."""
    now = read_patient(db, seen.id)
    if (now.number, now.version) != (seen.number, seen.version):
        message = "Someone else changed this patient after you opened them, so your change was not saved."
        raise Refusal("edit-conflict", seen.id, message, "Look at the record as it is now, and make your change again.")
    enrol(db, seen.id)


def set_exclusion(db: Db, patient: str, reason: str | None) -> None:
    db.execute("UPDATE patients SET exclusion = ? WHERE id = ?", (reason, patient))


def rename(db: Db, patient: str, new_id: str) -> None:
    db.execute("UPDATE patients SET id = ? WHERE id = ?", (new_id, patient))
