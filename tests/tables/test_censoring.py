"""A status that is taken as classes, though follow-up ended early for some."""

import numpy as np
import pandas as pd
import pytest

import radcore as api
from radcore.domain.findings import Refusal, Severity
from radcore.domain.follow_up import times_for
from radcore.tables.censoring import EARLY_CENSORING, early_censoring
from radcore.tables.dataset import build_dataset
from radcore.tables.read import read_table
from tests.support.needs import shared_data

# Ten events from 6 to 60 months. Of ten without one, four left before the ninth event, at 54.
EVENT_TIMES, FREE_TIMES = np.arange(6, 61, 6), np.array([3, 9, 20, 40, 54, 70, 80, 90, 100, 110])


def cohort(status="dead", time="OS_months", levels=(1, 0), free=FREE_TIMES):
    times = np.concatenate([EVENT_TIMES, free])
    columns = {"patient": [f"P{at}" for at in range(20)], "age": 40 + np.arange(20) * 7 % 31}
    return pd.DataFrame(columns | {status: np.repeat(levels, 10), time: times})


def asks(frame, outcome):
    return [one.message for one in early_censoring(read_table(frame), outcome, False, frame.patient.tolist())]


@pytest.mark.parametrize(
    ("status", "time", "levels"),
    [
        ("dead", "OS_months", (1, 0)),
        ("Vital status", "Follow-up (months)", ("Dead", "Alive")),
        ("relapse", "RFS (months)", ("yes", "no")),
        ("alive", "months", (0, 1)),
        ("event", "Survival time (months)", (True, False)),
    ],
)
def test_those_who_left_early_are_counted_however_the_status_is_spelt(status, time, levels):
    (message,) = asks(cohort(status, time, levels), status)
    assert message.startswith("4 of the 10 patients without the event were followed for less than 54 months")


def test_a_patient_with_several_lesions_counts_once_and_a_mistyped_time_hides_nothing():
    frame = cohort().astype({"OS_months": object})
    assert asks(pd.concat([frame, frame[10:12]]), "dead") == asks(frame, "dead")
    frame.loc[18:, "OS_months"] = [-100, "1O0"]
    assert asks(frame, "dead")[0].startswith("4 of the 8 patients")


def test_dates_show_it_too():
    frame, start = cohort(time="days"), pd.Timestamp("2015-01-01")
    frame["Date of surgery"], frame["Date of last follow-up"] = start, start + pd.to_timedelta(frame.pop("days"), "D")
    assert "4 of the 10 patients without the event were followed for less than 54 days" in asks(frame, "dead")[0]


@pytest.mark.parametrize(
    ("frame", "outcome"),
    [
        (cohort(free=FREE_TIMES + 60), "dead"),
        (cohort("necrosis"), "necrosis"),
        (cohort("relapse"), "relapse"),
        (cohort("outcome", "follow-up months", ("malignant", "benign")), "outcome"),
        (cohort(time="months since quitting"), "dead"),
    ],
    ids=["all followed long enough", "no status", "another event's time", "a diagnosis", "no follow-up"],
)
def test_other_classes_are_not_questioned(frame, outcome):
    assert not asks(frame, outcome)


def test_each_status_finds_its_own_time():
    columns = ["OS_months", "PFS_months", "Time to relapse (days)", "Last follow-up (days)", "age"]
    found = {status: times_for(status, columns)[0] for status in ("OS_status", "PFS_status", "relapse", "dead")}
    assert list(found.values()) == ["OS_months", "PFS_months", "Time to relapse (days)", "OS_months"]


def test_training_and_evaluating_name_both_remedies_and_warn_when_told_to_go_on():
    frame = cohort().assign(risk=(np.arange(20) % 7 + 1) / 10)
    for call in (lambda: api.train(frame, "dead", clinical="age"), lambda: api.evaluate(frame, "dead", "risk")):
        with pytest.raises(Refusal, match='--time "OS_months", or --ignore-censoring'):
            call()
    with pytest.warns(UserWarning, match="4 of the 10 patients"):
        assert api.evaluate(frame, "dead", "risk", ignore_censoring=True)["events"] == 10
    _, findings = build_dataset(frame, "dead", clinical="age", ignore_censoring=True)
    assert [one.severity for one in findings if one.code == EARLY_CENSORING] == [Severity.WARNING]


@pytest.mark.parametrize(
    ("path", "outcome", "time"),
    [
        ("breast_survival/gbsg_n686.csv", "event", "days"),
        ("breast_survival/gbsg_n686.csv", "event5", "years5"),
        ("lung1_survival/Lung1_clinical_v3.csv", "deadstatus.event", "Survival.time"),
        ("kits/kits23_clinical.csv", "vital_status", "vital_days_after_surgery"),
        ("kits/kits23_clinical.csv", "tumor_necrosis", None),
        ("sts_sarcoma/INFOclinical_STS.xlsx", "LungMets", None),
    ],
)
def test_public_cohorts(path, outcome, time):
    folder, name = path.split("/")
    found = early_censoring(read_table(shared_data(folder) / name), outcome, False)
    assert [f'in "{time}"' in one.message for one in found] == [True] * bool(time)
