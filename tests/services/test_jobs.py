import io
import time

import numpy as np
import pytest

from radcore.domain.accrual import Absence
from radcore.domain.findings import Refusal
from radcore.features.extraction import extract_features
from radcore.schemas.settings_files import load_settings
from radcore.services.extraction import in_study
from radcore.services.jobs.journal import Journal
from radcore.services.jobs.queue import JobState, cancel_job, get_job, list_jobs, resume_job, wait_for_job
from radcore.services.jobs.running import Cancelled, RunningJob
from radcore.services.models.library import training_run
from radcore.services.pools.workers import Workers
from radcore.services.studies import cases
from radcore.services.studies.archive import export_study, import_study
from radcore.services.studies.case_changes import delete_patient
from radcore.services.studies.cohort import study_cohort, study_dataset
from radcore.services.training.in_study import run_training, train_study
from tests.support.studies import patient_id, quick_recipe, small_scan, small_study


@pytest.fixture
def on_reading(tmp_path, monkeypatch):
    """Makes every worker process run a statement when it opens the image of one patient."""

    def arrange(study, patient, statement):
        (region,) = cases.open_case(study, patient).regions
        (tmp_path / "sitecustomize.py").write_text(
            "import os, sys, time\n"
            "def hook(event, arguments):\n"
            f"    if event == 'open' and str(arguments[0]).endswith({region.image.blob!r}):\n"
            f"        {statement}\n"
            "sys.addaudithook(hook)\n"
        )
        monkeypatch.syspath_prepend(tmp_path)

    return arrange


def test_a_case_that_crashes_its_worker_fails_alone(on_reading):
    study = small_study(8)
    on_reading(study, patient_id(3), "os.kill(os.getpid(), 9)")
    result = wait_for_job(study, in_study.start_extraction(study))
    assert result == {"extracted": 7, "failed": 1, "waiting": 0}
    assert [(gone.patient, gone.absence) for gone in study_cohort(study).left_out] == [
        (patient_id(3), Absence.EXTRACTION_FAILED)
    ]
    assert cases.open_case(study, patient_id(3)).regions[0].findings[0].code == "worker-crashed"
    direct = [extract_features(*small_scan(seed), load_settings()).values for seed in range(8) if seed != 3]
    dataset = study_dataset(study)
    np.testing.assert_array_equal(dataset.features, [[row[name] for name in dataset.feature_names] for row in direct])


def test_a_running_job_can_be_exported_past_cancelled_and_resumed(on_reading, tmp_path, monkeypatch):
    monkeypatch.setenv("RADCORE_WORKERS", "1")
    study, gate = small_study(8), tmp_path / "gate"
    unsampled = max(cases.list_regions(study)[1:], key=lambda region: region.content)  # by the check of the bins
    on_reading(study, unsampled.key.patient, f"while not os.path.exists({str(gate)!r}): time.sleep(0.05)")
    job = in_study.start_extraction(study)
    try:
        assert in_study.start_extraction(study) == job
        while (seen := get_job(study, job)).active and not seen.done:
            time.sleep(0.05)
        assert (seen.state, seen.total, seen.stage) == (JobState.RUNNING, 8, "Extracting features")
        export_study(study, tmp_path / "study.zip")
        with pytest.raises(Refusal, match="job is running"):
            delete_patient(study, patient_id(0))
        cancel_job(study, job)
        with pytest.raises(Refusal, match="cancelled"):
            wait_for_job(study, job)
        assert 0 < in_study.extraction_status(study).extracted < 8
    finally:
        gate.touch()
    resume_job(study, job)
    assert wait_for_job(study, job)["extracted"] == 8

    copy = import_study(io.BytesIO((tmp_path / "study.zip").read_bytes()), "study.zip")
    assert [one.state for one in list_jobs(copy)] == [JobState.CANCELLED]
    in_study.extract_missing(copy, Workers(1))
    np.testing.assert_array_equal(study_dataset(copy).features, study_dataset(study).features)


def test_features_are_measured_once_for_each_settings():
    study, totals = small_study(3), []
    for name in ("pyradiomics", None, "pyradiomics"):
        in_study.set_settings(study, name)
        totals.append(in_study.extraction_status(study).waiting)
        in_study.extract_missing(study, Workers(1))
    assert totals == [3, 3, 0]
    assert study.info.plan.fingerprint_for("") == load_settings("pyradiomics").fingerprint


def test_a_short_stage_after_a_long_one_counts_as_getting_further():
    job = RunningJob(1, None, {}, {})
    for position in ((300, 300, "Extracting"), (0, 7, "Fitting"), (2, 7, "Fitting"), (3, 7, "Refitting")):
        job.progress(*position)
    assert job.steps == 303


def test_a_resumed_training_repeats_no_finished_fit_and_gives_the_same_risks(monkeypatch):
    study, fitted, add = small_study(24), [], Journal.add
    expected = training_run(study, train_study(study, Workers(1), recipe=quick_recipe()))
    asked = {"recipe": quick_recipe().model_dump(mode="json"), "variables": None, "seed": 0, "name": None}
    stopped = RunningJob(1, study, asked, {})

    def note_fit(journal, key, row):
        add(journal, key, row)
        fitted.append(key)
        stopped.cancelled = len(fitted) == 5

    monkeypatch.setattr(Journal, "add", note_fit)
    with pytest.raises(Cancelled):
        run_training(stopped)
    resumed = training_run(study, run_training(RunningJob(1, study, asked, {}))["model"])
    assert len(fitted) == len(set(fitted)) > 5
    assert resumed.model.model_dump_json() == expected.model.model_dump_json()
    np.testing.assert_array_equal(resumed.predictions().risks, expected.predictions().risks)
    assert not list(study.folder.staging.iterdir())
