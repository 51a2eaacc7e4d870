"""A real Dask scheduler with two workers, on loopback, under the TLS settings of docs/deployment.md."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from dask import config
from distributed import Client

from radcore.services.extraction.in_study import extract_missing, start_extraction
from radcore.services.jobs.queue import wait_for_job
from radcore.services.models.library import training_run
from radcore.services.pools.workers import Workers
from radcore.services.studies.cohort import study_dataset
from radcore.services.training.in_study import start_training, train_study
from tests.support.needs import program
from tests.support.studies import quick_recipe, small_study

ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
PATIENTS = 40


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """One self-signed certificate stands for the authority and for every machine."""
    certificate, key = tmp_path / "radcore.crt", tmp_path / "radcore.key"
    request = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run([*request, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    settings = {"REQUIRE_ENCRYPTION": True, "TLS__CA_FILE": certificate}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        settings |= {f"TLS__{role}__CERT": certificate, f"TLS__{role}__KEY": key}
    with monkeypatch.context() as environment:
        for name, value in settings.items():
            environment.setenv(f"DASK_DISTRIBUTED__COMM__{name}", str(value))
        config.refresh()  # Dask read this process's environment when it was imported
        yield
    config.refresh()


@pytest.fixture
def cluster(tmp_path, tls):
    with ExitStack() as running:

        def dask(*arguments):
            command = [sys.executable, "-m", "dask", *map(str, arguments), *ON_LOOPBACK]
            process = running.enter_context(subprocess.Popen(command, cwd=tmp_path))
            running.callback(process.kill)
            return process

        card = tmp_path / "scheduler.json"
        scheduler = dask("scheduler", "--protocol", "tls", "--port", 0, "--scheduler-file", card)
        workers = [dask("worker", "--scheduler-file", card, "--nthreads", 1, "--no-nanny") for _ in range(2)]
        while not (card.exists() and card.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.1)
        address = json.loads(card.read_text())["address"]
        client = running.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=address, workers=workers, client=client)


def tasks_done(cluster):
    return list(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.slow
def test_a_cluster_gives_the_local_table_and_model_also_when_a_worker_is_killed(cluster, monkeypatch):
    local, by_job, disturbed = (small_study(PATIENTS) for _ in range(3))
    extract_missing(local, Workers(1))

    monkeypatch.setenv("RADCORE_SCHEDULER", cluster.address)
    wait_for_job(by_job, start_extraction(by_job))
    extracted = tasks_done(cluster)
    assert cluster.address.startswith("tls://") and all(extracted)

    there = training_run(by_job, wait_for_job(by_job, start_training(by_job, quick_recipe()))["model"])
    here = training_run(local, train_study(local, Workers(1), recipe=quick_recipe()))
    assert sum(tasks_done(cluster)) > sum(extracted)
    np.testing.assert_array_equal(there.predictions().risks, here.predictions().risks)

    with Workers(scheduler=cluster.address) as workers, pytest.raises(ValueError, match="Patient-007"):
        list(workers.map(float, ["Patient-007"]))
    logs = str(cluster.client.get_worker_logs())
    assert "Start worker" in logs and "Patient-007" not in logs

    class KillingOne(Workers):
        def map(self, *arguments, **options):
            for done, result in enumerate(super().map(*arguments, **options)):
                if done == 1:
                    cluster.workers[0].kill()
                yield result

    with KillingOne(scheduler=cluster.address) as workers:
        assert extract_missing(disturbed, workers).extracted == PATIENTS
    assert cluster.workers[0].wait() != 0
    for study in (by_job, disturbed):
        assert study_dataset(study).feature_names == study_dataset(local).feature_names
        np.testing.assert_array_equal(study_dataset(study).features, study_dataset(local).features)
