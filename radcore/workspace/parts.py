"""An import that arrives in parts: what can be undone grows with each, and its job's list shrinks."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from radcore.domain.names import counted
from radcore.workspace.codec import encode
from radcore.workspace.database import Db
from radcore.workspace.info import StudyInfo
from radcore.workspace.undo import LastImport, PatientChanges


def extend_import(db: Db, record: LastImport, after: StudyInfo, changes: Mapping[int, PatientChanges]) -> None:
    """Makes a part one with the last import, whose ``record`` this is, so that they are undone together."""
    rows = ((at, encode(one)) for at, one in changes.items())
    db.executemany("INSERT OR IGNORE INTO undo_patients VALUES (?, ?)", rows)
    (added,) = db.execute("SELECT count(*) FROM undo_patients WHERE json_extract(changes, '$.added')").fetchone()
    summary = f"{counted(added, 'patient')} added." if added else "Scans added to the study's patients."
    db.execute(
        "UPDATE last_import SET record = ?, info_after = ?", (encode(replace(record, summary=summary)), encode(after))
    )


def keep_remaining(db: Db, job: int, parameters: Mapping[str, Any]) -> None:
    """Replaces a job's parameters, so that a stopped job names no patient whom it has stored."""
    db.execute("UPDATE job_parameters SET parameters = ? WHERE job = ?", (json.dumps(parameters, sort_keys=True), job))
