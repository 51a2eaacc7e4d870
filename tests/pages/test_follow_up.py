"""A time to an event in a study, from its table on the Upload page to a run."""

import numpy as np
import pandas as pd
import pytest

import radcore as api
from radcore.domain.findings import Refusal
from radcore.services.ingest.undoing import last_import, undo_import
from radcore.services.models.library import list_models, training_run
from radcore.services.studies.case_changes import correct_values
from radcore.services.studies.cases import open_case
from radcore.services.studies.cohort import study_dataset
from radcore.services.studies.lifecycle import create_study
from radcore.services.training.in_study import start_training
from tests.support.app import finish_jobs
from tests.support.imports import import_clinical

PATIENTS = 60
pytestmark = pytest.mark.slow


@pytest.fixture
def study():
    return create_study("Follow-up")


@pytest.fixture
def truth():
    """Days to a relapse (1), to death without one (2) or to the last visit (0)."""
    rng = np.random.default_rng(0)
    age = rng.integers(30, 80, PATIENTS)
    days = np.ceil([rng.uniform(100, 2500, PATIENTS), *rng.exponential([[1500], [5000]], (2, PATIENTS))])
    days[1] = np.ceil(days[1] * np.exp((55 - age) / 25))
    ids = [f"P{number:02}" for number in range(PATIENTS)]
    return pd.DataFrame({"patient": ids, "age": age, "status": days.argmin(axis=0), "time": days.min(axis=0)})


@pytest.fixture
def drop(upload, data):
    def drop(frame):
        (folder := data / str(len(list(data.iterdir())))).mkdir()
        frame.to_csv(folder / "clinical.csv", index=False)
        return upload(folder)

    return drop


def as_dates(truth, start="Date of surgery"):
    """As a registry keeps them: a date for each event, and the last visit for everyone."""
    first = pd.Timestamp("2012-01-01") + pd.to_timedelta(np.arange(PATIENTS) * 17, "D")
    end = first + pd.to_timedelta(truth.time, "D")
    dates = {
        start: pd.Series(first),
        "Date of relapse": end.where(truth.status == 1),
        "Date of death": end.where(truth.status == 2),
        "Date of last follow-up": end + pd.to_timedelta(90 * (truth.status == 1), "D"),
    }
    return truth[["patient", "age"]].assign(**{name: one.dt.strftime("%d/%m/%Y") for name, one in dates.items()})


def assert_follow_up(study, truth, days_in_unit=1):
    dataset = study_dataset(study)
    assert dataset.patients.tolist() == truth.patient.tolist()
    assert dataset.follow_up.status.tolist() == truth.status.tolist()
    np.testing.assert_allclose(dataset.follow_up.times * days_in_unit, truth.time)
    assert ([one.name for one in dataset.variables], dataset.feature_names) == (["age"], ())


def imported_with_competing(drop, truth):
    page = drop(truth)
    return page.enter("Unit of time", "days").enter("Event", "1").enter("Competing event", "2").press("Import")


def test_a_status_and_a_time_give_the_run_that_the_command_gives(drop, study, truth):
    page = drop(truth)
    assert [page.widget(label).value for label in ("Outcome", "Follow-up", "Unit of time")] == ["status", "time", None]
    assert page.widget("Import").disabled
    assert "Choose the unit of time. Choose which value of status is the event." in page.text
    assert not page.widget("Other variables").options
    page.enter("Unit of time", "days").enter("Event", "1").enter("Competing event", "2")
    page = page.open("home", study=study.id).open("upload", study=study.id).press("Import")
    assert_follow_up(study, truth)

    page.open("train", study=study.id)
    relapses, deaths = ((truth.status == cause).sum() for cause in (1, 2))
    assert f"60 patients: {relapses} had the event and {deaths} the competing one" in page.text
    assert page.widget("Clinical variables").options == ["Age"]
    recipes = {title.split(":")[0] for title in page.widget("Recipe").options}
    assert recipes & {"auto", "cox", "standard", "logistic", "testis-nodes-ct"} == {"auto", "cox", "standard"}
    assert "0 patients of 60 reached it" in page.enter("Risk by", ["1826"]).enter("Risk by", ["9000"]).text
    assert "Write each time as a number" in page.enter("Risk by", ["2 years"]).text
    page.enter("Risk by", ["730", "365"]).enter("Name of the event", "relapse").enter("Recipe", "cox")
    page = page.enter("Repeats", 1).enter("Bootstrap refits", 0).reloaded().press("Train the model")
    finish_jobs(study)
    assert "Validated C-index" in page.run().text
    assert "By Riley's criteria" in page.text
    run = training_run(study, list_models(study)[0].id)
    timing = {"time": "time", "time_unit": "days", "horizons": [730, 365], "competing": 2}
    same = api.train(truth, "status", positive=1, clinical="age", recipe="cox", repeats=1, refits=0, jobs=1, **timing)
    assert run.model.risk_of == "relapse by 730 days"
    np.testing.assert_array_equal(run.predictions().risks, same.run.predictions().risks)
    with pytest.raises(Refusal, match="needs classes"):
        start_training(study, "logistic")
    with pytest.raises(Refusal, match="cannot predict itself"):
        start_training(study, "cox", variables=["age", "time"])


@pytest.mark.parametrize("start", ["Date of surgery", "Scan date"])
def test_dates_are_proposed_and_counted_in_months(drop, study, truth, start):
    page = drop(as_dates(truth, start))
    proposed = [page.widget(label).value for label in ("Outcome", "Follow-up", "Counted from", "Unit of time")]
    assert proposed == ["Date of relapse", "Date of last follow-up", start, "months"]
    page.enter("Competing event", "Date of death").press("Import")
    assert_follow_up(study, truth, 365.25 / 12)
    page.open("train", study=study.id)
    assert not page.widget("Train the model").disabled
    assert not page.widgets("Use this one everywhere")
    for name in ("cases", "summary"):
        assert not page.open(name, study=study.id).app.error


def test_an_impossible_time_is_refused_by_patient(drop, study, truth):
    dates, relapsed = as_dates(truth), truth.index[truth.status == 1][0]
    dates.loc[relapsed, "Date of relapse"] = "25/12/2030"
    page = drop(dates)
    assert f"patient {truth.patient[relapsed]}: 2030-12-25 is after the last visit" in page.text
    assert page.widget("Import").disabled
    page.press("Start again")
    truth.loc[[7, 9], "time"] = -3
    page = drop(truth).enter("Unit of time", "days").enter("Event", "1")
    assert "patient P07: -3 is not a time of 0 or more. The same holds in 1 more row: P09." in page.text
    assert study.info.target is None


def test_later_tables_add_follow_up_and_undo_takes_it_back(drop, study, truth):
    imported_with_competing(drop, truth[:58])
    page = drop(truth[58:].assign(time=-1))
    assert page.widget("Import").disabled
    page.press("Start again")
    page = drop(truth[58:])
    assert "The study's outcome stays the time to status = 1" in page.text
    page.press("Import")
    assert_follow_up(study, truth)
    page = drop(truth[:1].assign(status=11))
    assert '"11" (P00) is a new value' in page.text
    page.press("Start again")

    drop(truth).enter("Outcome", "status").enter("Follow-up", None).press("Import")
    assert (study.info.outcome.classes, study.info.timed) == (("0", "1", "2"), None)
    undo_import(study, last_import(study))
    assert study.info.outcome is None
    assert_follow_up(study, truth)


def test_undoing_the_only_import_leaves_no_outcome(drop, study, truth):
    imported_with_competing(drop, truth)
    undo_import(study, last_import(study))
    assert study.info.target is None


def test_a_time_that_is_corrected_to_nonsense_is_not_saved(drop, study, truth):
    imported_with_competing(drop, truth)
    with pytest.raises(Refusal, match="patient P03: -5 is not a time"):
        correct_values(study, open_case(study, "P03"), "", {"time": "-5"})
    assert_follow_up(study, truth)


def test_a_censored_status_is_trained_as_classes_only_on_the_users_word(open_app, study, truth):
    import_clinical(study, truth.assign(status=(truth.status == 1) * 1).rename(columns={"time": "days"}))
    page = open_app("train", study=study.id)
    assert "Is status a time to an event?" in page.text
    assert not page.widgets("Train the model")
    page.press("Use the follow-up")
    assert (page.widget("Follow-up").value, page.widget("Train the model").disabled) == ("days", False)
    assert "Is status a time" not in page.text

    page.enter("Follow-up", None).enter("Train on classes all the same", True).enter("Recipe", "logistic")
    page.enter("Repeats", 1).enter("Bootstrap refits", 0).press("Train the model")
    finish_jobs(study)
    run = training_run(study, list_models(study)[0].id)
    assert run.model.outcome.timing is None
    assert "early-censoring" in [finding.code for finding in run.findings]
