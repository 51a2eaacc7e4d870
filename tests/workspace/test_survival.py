"""Kills and a full disk leave a study that opens, and finishes with the same numbers."""

import json
import random
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from radcore.services.jobs.queue import list_jobs, wait_for_job
from radcore.services.pools.workers import Workers
from radcore.services.studies.lifecycle import create_study, open_study
from radcore.services.training.in_study import start_training, train_study
from radcore.services.upload.pairing import propose_pairing
from tests.support import needs
from tests.support.browser import browser, dashboard, go, present_token
from tests.support.carry import carry
from tests.support.imports import import_clinical, ingest_now, start_ingest
from tests.support.studies import contents_of, quick_recipe, write_cohort

ON_A_SMALL_DISK = """
import json, os, subprocess, sys, time
from pathlib import Path
from radcore.domain.findings import Refusal
from radcore.services.jobs.queue import list_jobs
from radcore.services.studies.lifecycle import create_study, open_study
from radcore.workspace.folder import worker_lock
from tests.support.carry import carry
from tests.support.studies import contents_of

disk, folder, room = Path(os.environ["RADCORE_WORKSPACE"]), Path(sys.argv[1]), int(sys.argv[2])
disk.mkdir(exist_ok=True)
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk], check=True)
study, ballast = create_study("Survivor"), disk / "ballast"
ballast.write_bytes(bytes(os.statvfs(disk).f_bavail * os.statvfs(disk).f_frsize - room))
try:
    carry(study.id, folder)
    code = None
except Refusal as refusal:
    code = refusal.finding.code
if room > 2**20:  # the job could hold back its reserve, so once it has stopped the study opens with no space freed
    with worker_lock(study.folder, wait_seconds=120):
        assert list_jobs(open_study(study.id))[0].problem.code == "disk-full"
ballast.unlink()
while any(job.active for job in list_jobs(study)):  # one may be on its way to recording the full disk
    time.sleep(0.1)
carry(study.id, folder)
print(json.dumps([code, contents_of(open_study(study.id))]))
"""


def undisturbed(folder):
    study = create_study("Survivor")
    ingest_now(study, folder, propose_pairing(folder).pairs)
    import_clinical(study, folder / "clinical.csv")
    train_study(study, Workers(1), recipe=quick_recipe())
    return contents_of(study)


@pytest.fixture(autouse=True)
def data_root(tmp_path, monkeypatch):
    monkeypatch.setenv("RADCORE_DATA_ROOTS", str(tmp_path / "cohort"))


def workers_of(study):
    """The job workers of this test's own study, which outlive the process that started them."""
    return [one for one in psutil.process_iter(["cmdline"]) if str(study.folder.path) in (one.info["cmdline"] or ())]


def position(study):
    return [(job.kind, job.done) for job in list_jobs(study) if job.done]


def kill_while_carrying(study, folder, rng, most, longest_wait):
    """Returns how many processes it killed before the work was done."""
    kills, server = 0, None
    while kills < most:
        server = server or subprocess.Popen([sys.executable, "-m", "tests.support.carry", study.id, folder])
        # Most kills wait for the work to move, or on a slow machine they would all fall in a worker's start.
        start, waits = position(study), rng.random() < 0.8
        while server.poll() is None and (position(study) == start if waits else not workers_of(study)):
            time.sleep(0.1)
        with suppress(subprocess.TimeoutExpired):
            server.wait(rng.uniform(0, longest_wait))
        if server.poll() == 0:
            return kills
        victims = rng.choice([["worker"], ["worker"], ["server"], ["server", "worker"]])
        if "server" in victims or server.poll():
            server.kill()
            server.wait()
            kills, server = kills + 1, None
        for worker in workers_of(study) if "worker" in victims else ():
            with suppress(psutil.NoSuchProcess):
                worker.kill()
                kills += 1
        assert open_study(study.id).name == "Survivor"
    if server:
        server.kill()
        server.wait()
    return kills


@pytest.mark.parametrize(
    ("kills", "patients", "longest_wait"), [(3, 24, 0.3), pytest.param(50, 300, 1.0, marks=pytest.mark.soak)]
)
@pytest.mark.slow
def test_kills_at_random_moments_change_no_number(tmp_path, kills, patients, longest_wait):
    folder, rng = write_cohort(tmp_path / "cohort", patients, side=20), random.Random(kills)
    expected = undisturbed(folder)
    while kills > 0:
        study = create_study("Survivor")
        kills -= kill_while_carrying(study, folder, rng, kills, longest_wait)
        carry(study.id, folder)
        assert contents_of(study) == expected
        assert list_jobs(study)[-1].result["added"] == patients
        with study.reading() as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize(
    "room_kib", [1600, *(pytest.param(room, marks=pytest.mark.soak) for room in (0, 100, 400, 1100, 2200))]
)
@pytest.mark.slow
def test_a_full_disk_is_named_and_the_work_finishes_once_there_is_room(tmp_path, room_kib):
    isolated = [*needs.network_namespace("mount"), "--mount"]
    folder = write_cohort(tmp_path / "cohort", 24, side=28)
    command = [*isolated, sys.executable, "-c", ON_A_SMALL_DISK, folder, str(room_kib * 1024)]
    code, contents = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=600).stdout)
    assert code == "disk-full"
    assert contents == undisturbed(folder)


def unfinished(study):
    """How far each such job has got. Read directly, because the services would restart a killed worker."""
    with study.reading() as db:
        return [steps for (steps,) in db.execute("SELECT furthest FROM jobs WHERE state IN ('queued', 'running')")]


@pytest.mark.soak
def test_the_real_server_resumes_the_work_however_often_it_and_its_worker_are_killed(tmp_path, private_workspace):
    folder, rng = write_cohort(tmp_path / "cohort", 300, side=20), random.Random(0)
    expected, kills = undisturbed(folder), 0
    with browser() as running:
        while kills < 10:
            study = create_study("Survivor")
            wait_for_job(study, start_ingest(study, folder, propose_pairing(folder).pairs))
            import_clinical(study, folder / "clinical.csv")
            start_training(study, quick_recipe())
            while unfinished(study):
                with dashboard(private_workspace) as server, running.new_page() as page:
                    start = unfinished(study)
                    present_token(page, server.url)
                    page.goto(f"{server.url}/{rng.choice(['cases', 'features', 'train'])}?study={study.id}")
                    while start and unfinished(study) == start:
                        page.wait_for_timeout(50)
                    page.wait_for_timeout(rng.uniform(0, 500))
                    kills += bool(unfinished(study))
                    for process in (server.process, *workers_of(study)):
                        with suppress(psutil.NoSuchProcess):
                            process.kill()
            assert contents_of(study) == expected
        with dashboard(private_workspace) as server, running.new_page() as page:
            go(page, f"{server.url}/results?study={study.id}")
            page.get_by_role("button", name="Report (PDF)").wait_for()
