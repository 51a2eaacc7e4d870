"""The detached process that works through one study's jobs, and ends when there are none."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name

from radcore.domain.findings import Finding, Refusal
from radcore.domain.startup import defer_garbage_collection
from radcore.services.access import Study, User
from radcore.services.jobs.kinds import KINDS
from radcore.services.jobs.queue import end_job, job_title
from radcore.services.jobs.running import Cancelled, RunningJob
from radcore.services.pools.workers import unexpected
from radcore.workspace import jobs
from radcore.workspace.failures import explained
from radcore.workspace.folder import StudyFolder, worker_lock
from radcore.workspace.jobs import Job, JobState

_BEAT_SECONDS = 0.4
_CANCEL_GRACE_SECONDS = 3.0
_MOST_FRUITLESS_STARTS = 5
_NICENESS = 10  # a page that someone waits for goes before a job
_RESERVE_BYTES = 1 << 20


def work_through(folder: StudyFolder) -> None:
    # Looking again once the lock is free catches a job that was queued just as this worker was leaving.
    while _next_job(folder):
        with worker_lock(folder, wait_seconds=1) as alone:
            if not alone:
                return
            while job := _next_job(folder):
                state, problem = _outcome(folder, job)
                with folder.writing() as db:
                    end_job(folder, db, job.id, state, problem)


def _next_job(folder: StudyFolder) -> Job | None:
    with folder.reading() as db:
        return next(iter(jobs.active_jobs(db)), None)


def _outcome(folder: StudyFolder, job: Job) -> tuple[JobState, Finding | None]:
    try:
        with explained(folder.path), _space_in_reserve(folder):
            _run(folder, job)
    except Cancelled:
        return JobState.CANCELLED, None
    except Refusal as refusal:
        return JobState.FAILED, refusal.finding
    except Exception as error:
        return JobState.FAILED, unexpected(job_title(job), error)
    return JobState.DONE, None


def _run(folder: StudyFolder, job: Job) -> None:
    with folder.writing() as db:
        job = jobs.read_job(db, job.id)
        if job.cancelling or not job.active:
            raise Cancelled
        if job.fruitless_starts >= _MOST_FRUITLESS_STARTS:
            message = f"Its worker was stopped {job.fruitless_starts} times without getting further."
            raise Refusal("worker-crashed", job_title(job), message, "Check that memory suffices, then resume it.")
        jobs.mark_started(db, job.id)
        parameters = jobs.read_parameters(db, job.id)
    running = RunningJob(job.id, Study(folder, User.from_label(job.author)), parameters, job.result)
    with _heartbeat(running):
        result = resolve_name(KINDS[job.kind].function)(running)
    with folder.writing() as db:
        running.save(db, result)


@contextmanager
def _space_in_reserve(folder: StudyFolder) -> Iterator[None]:
    """Holds back enough of the disk to record that the rest of it is full."""
    reserve = folder.staging / "reserve"
    try:
        reserve.touch(0o600)
        reserve.write_bytes(os.urandom(_RESERVE_BYTES))
        yield
    finally:
        reserve.unlink(missing_ok=True)


@contextmanager
def _heartbeat(job: RunningJob) -> Iterator[None]:
    ended = threading.Event()

    def keep_beating() -> None:
        while not ended.wait(_BEAT_SECONDS) and not job.cancelled:
            with suppress(Refusal):  # the job itself meets a full disk soon enough
                job.cancelled = _beat(job)
        if not ended.wait(_CANCEL_GRACE_SECONDS):
            os._exit(0)  # a step that does not look up; the next worker records the cancellation

    thread = threading.Thread(target=keep_beating, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        with suppress(Refusal):
            _beat(job)


def _beat(job: RunningJob) -> bool:
    """Stores the job's progress, and says whether it has been cancelled."""
    with job.study.folder.writing() as db:
        jobs.beat(db, job.id)
        if job.position:
            jobs.report_progress(db, job.id, job.steps, *job.position)
        return jobs.read_job(db, job.id).cancelling


if __name__ == "__main__":
    defer_garbage_collection()
    if sys.platform != "win32":
        os.nice(_NICENESS)
    work_through(StudyFolder(Path(sys.argv[1])))
