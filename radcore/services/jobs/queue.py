"""Starting, watching, cancelling and resuming a study's jobs. They run one at a time, in order."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from radcore.domain.findings import Finding, Refusal
from radcore.domain.progress import Progress, no_progress
from radcore.services.access import Study
from radcore.services.jobs.kinds import KINDS
from radcore.services.pools.local import start_python
from radcore.workspace import jobs
from radcore.workspace.database import Db
from radcore.workspace.failures import DISK_FULL
from radcore.workspace.folder import StudyFolder, remove, worker_lock
from radcore.workspace.jobs import Job, JobState

_SILENT_SECONDS = 2.0  # time for a worker to start before another is tried
_POLL_SECONDS = 0.1


def submit_job(study: Study, kind: str, parameters: Mapping[str, Any]) -> int:
    """Queues a job and returns its id. ``parameters`` must be JSON; ``upload`` names a staged upload that it owns."""
    with study.changing("started a job", detail=KINDS[kind].title) as db:
        job = jobs.add_job(db, kind, study.user.label, parameters)
    wake_worker(study.folder)
    return job


def get_job(study: Study, job: int) -> Job:
    wake_worker(study.folder)
    with study.reading() as db:
        return jobs.read_job(db, job)


def list_jobs(study: Study) -> list[Job]:
    """The newest first."""
    wake_worker(study.folder)
    with study.reading() as db:
        return jobs.all_jobs(db)


def job_title(job: Job) -> str:
    return KINDS[job.kind].title if job.kind in KINDS else job.kind


def cancel_job(study: Study, job: int) -> None:
    with study.changing("cancelled a job", detail=f"job {job}") as db:
        if jobs.read_job(db, job).state is JobState.QUEUED:
            end_job(study.folder, db, job, JobState.CANCELLED)
        jobs.ask_to_cancel(db, job)


def resume_job(study: Study, job: int) -> None:
    with study.changing("resumed a job", detail=f"job {job}") as db:
        found = jobs.read_job(db, job)
        if not found.active and not found.resumable:
            remedy = "Start the work again; what was finished is not done twice."
            raise Refusal("not-resumable", job_title(found), "It has ended and cannot be resumed.", remedy)
        if not found.active:
            jobs.set_state(db, job, JobState.QUEUED)
    wake_worker(study.folder)


def wait_for_job(study: Study, job: int, progress: Progress = no_progress) -> Mapping[str, Any]:
    """The job's result, or its problem as a refusal."""
    while (found := get_job(study, job)).active:
        progress(found.done, found.total, found.stage)
        time.sleep(_POLL_SECONDS)
    if found.problem:
        raise Refusal(found.problem.code, found.problem.subject, found.problem.message, found.problem.remedy)
    if found.state is JobState.CANCELLED:
        raise Refusal("cancelled", job_title(found), "It was cancelled.")
    return found.result


def end_job(folder: StudyFolder, db: Db, job: int, state: JobState, problem: Finding | None = None) -> None:
    """An upload's files still hold their headers, so they go with their job unless only a full disk stopped it."""
    upload = jobs.read_parameters(db, job).get("upload") or ""
    drops_upload = upload and not (problem and problem.code == DISK_FULL)
    if drops_upload:
        remove(folder.staging / upload)
    if drops_upload or state is JobState.DONE:
        jobs.forget_parameters(db, job)
    jobs.set_state(db, job, state, problem)


def wake_worker(folder: StudyFolder) -> None:
    """Starts a worker if jobs are waiting and none is alive."""
    with folder.reading() as db:
        waiting = jobs.active_jobs(db)
    if not waiting or any(abs(time.time() - job.heartbeat) < _SILENT_SECONDS for job in waiting):
        return
    with worker_lock(folder) as free:
        if not free:
            return
    with folder.writing() as db:
        jobs.beat(db, waiting[0].id)
    detached: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        detached = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    # Libraries print file names, which may be patients' ids, so the worker keeps no log.
    silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    worker = start_python("radcore.services.jobs.worker", str(folder.path), **silent, **detached)
    threading.Thread(target=worker.wait, daemon=True).start()


@contextmanager
def without_jobs(study: Study) -> Iterator[None]:
    """Keeps workers out, for a change that a running job could undo."""
    with worker_lock(study.folder, wait_seconds=2) as alone:
        if not alone:
            raise Refusal("job-running", "The study", "A job is running in it.", "Wait for the job, or cancel it.")
        yield
