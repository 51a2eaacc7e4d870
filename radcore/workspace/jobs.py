"""The rows of a study's jobs."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from radcore.domain.findings import Finding, Refusal
from radcore.workspace.codec import decode, encode, now
from radcore.workspace.database import Db

IMPORTS = ("ingest", "pacs")  # the kinds of job that name patients, and add them


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Job:
    """``result`` holds counts and numbers, never a patient's id; until the job is done it is the checkpoint."""

    id: int
    kind: str
    author: str
    created: datetime
    state: JobState
    done: int
    total: int
    stage: str
    seconds_left: float | None
    heartbeat: float
    cancelling: bool
    fruitless_starts: int
    result: Mapping[str, Any]
    problem: Finding | None
    has_parameters: bool

    @property
    def active(self) -> bool:
        return self.state in (JobState.QUEUED, JobState.RUNNING)

    @property
    def resumable(self) -> bool:
        return self.state in (JobState.FAILED, JobState.CANCELLED) and self.has_parameters


_SELECT = """SELECT json_object(
    'id', id, 'kind', kind, 'author', author, 'created', created, 'state', state, 'done', done, 'total', total,
    'stage', stage, 'seconds_left', seconds_left, 'heartbeat', heartbeat, 'cancelling', cancelling,
    'fruitless_starts', fruitless_starts, 'result', json(result), 'problem', json(problem),
    'has_parameters', EXISTS (SELECT 1 FROM job_parameters WHERE job = id)
) FROM jobs"""


def _job(row: tuple[str]) -> Job:
    return decode(Job, row[0])


def all_jobs(db: Db) -> list[Job]:
    return list(map(_job, db.execute(f"{_SELECT} ORDER BY id DESC")))


def active_jobs(db: Db) -> list[Job]:
    return list(map(_job, db.execute(f"{_SELECT} WHERE state IN ('queued', 'running') ORDER BY id")))


def read_job(db: Db, job: int) -> Job:
    row = db.execute(f"{_SELECT} WHERE id = ?", (job,)).fetchone()
    if row is None:
        raise Refusal("no-such-job", f"Job {job}", "The study has no such job.", "Start the work again.")
    return _job(row)


def add_job(db: Db, kind: str, author: str, parameters: Mapping[str, Any]) -> int:
    """The same work asked for twice, as by a double click, is one job."""
    text = json.dumps(parameters, sort_keys=True)
    same = db.execute(
        "SELECT id FROM jobs JOIN job_parameters ON job = id"
        " WHERE kind = ? AND parameters = ? AND state IN ('queued', 'running') AND NOT cancelling"
        " AND id = (SELECT max(id) FROM jobs)",
        (kind, text),
    ).fetchone()
    if same:
        return same[0]
    insert = "INSERT INTO jobs (kind, author, created, state) VALUES (?, ?, ?, 'queued') RETURNING id"
    (job,) = db.execute(insert, (kind, author, now())).fetchone()
    db.execute("INSERT INTO job_parameters VALUES (?, ?)", (job, text))
    return job


def read_parameters(db: Db, job: int) -> dict[str, Any]:
    row = db.execute("SELECT parameters FROM job_parameters WHERE job = ?", (job,)).fetchone()
    return json.loads(row[0]) if row else {}


def keep_remaining(db: Db, job: int, parameters: Mapping[str, Any]) -> None:
    """Replaces a job's parameters, so that a stopped job names no patient whom it has stored."""
    db.execute("UPDATE job_parameters SET parameters = ? WHERE job = ?", (json.dumps(parameters, sort_keys=True), job))


def forget_parameters(db: Db, job: int) -> None:
    db.execute("DELETE FROM job_parameters WHERE job = ?", (job,))


def abandon(db: Db, *kinds: str) -> None:
    """Makes sure that no unfinished job of these kinds goes on. None may be running."""
    db.executemany("DELETE FROM jobs WHERE kind = ? AND state != 'done'", zip(kinds))


def uploads_awaited(db: Db) -> frozenset[str]:
    """The staged uploads that unfinished jobs still need."""
    rows = db.execute(
        "SELECT json_extract(parameters, '$.upload') FROM job_parameters JOIN jobs ON job = id"
        " WHERE state IN ('queued', 'running')"
    )
    return frozenset(upload for (upload,) in rows if upload)


def mark_started(db: Db, job: int) -> None:
    db.execute(
        "UPDATE jobs SET state = 'running', fruitless_starts = fruitless_starts + 1, heartbeat = ? WHERE id = ?",
        (time.time(), job),
    )


def beat(db: Db, job: int) -> None:
    db.execute("UPDATE jobs SET heartbeat = ? WHERE id = ?", (time.time(), job))


def report_progress(
    db: Db, job: int, steps: int, done: int, total: int, stage: str, seconds_left: float | None
) -> None:
    further = "UPDATE jobs SET fruitless_starts = 0, furthest = :steps WHERE id = :job AND furthest < :steps"
    db.execute(further, {"job": job, "steps": steps})
    db.execute(
        "UPDATE jobs SET done = ?, total = ?, stage = ?, seconds_left = ? WHERE id = ?",
        (done, total, stage, seconds_left, job),
    )


def save_result(db: Db, job: int, result: Mapping[str, Any]) -> None:
    db.execute("UPDATE jobs SET result = ? WHERE id = ?", (json.dumps(result), job))


def ask_to_cancel(db: Db, job: int) -> None:
    db.execute("UPDATE jobs SET cancelling = 1 WHERE id = ? AND state = 'running'", (job,))


def set_state(db: Db, job: int, state: JobState, problem: Finding | None = None) -> None:
    db.execute(
        "UPDATE jobs SET state = :state, problem = :problem, cancelling = 0, fruitless_starts = 0, heartbeat = 0,"
        " seconds_left = NULL, done = iif(:state = 'done', total, done) WHERE id = :job",
        {"state": state.value, "problem": encode(problem) if problem else None, "job": job},
    )
