"""A time to an event in Case review and at the board."""

import math

import numpy as np
import pandas as pd
import pytest

from radcore.domain.board import AgendaItem
from radcore.domain.target import Target, TimeRequest
from radcore.predict.wording import percent
from radcore.schemas.recipe import load_recipe
from radcore.services.board.meetings import list_decisions
from radcore.services.models.formula import formula_model
from radcore.services.models.library import delete_model, store_model, stored_model, training_run
from radcore.services.pools.workers import Workers
from radcore.services.review.outcomes import outcomes_of
from radcore.services.studies.case_changes import delete_patient
from radcore.services.training.in_study import train_study
from tests.support.journeys.review import shown_risk
from tests.support.meetings import board_study, meeting_of
from tests.support.pdf import pdf_text
from tests.support.tables import study_of_centres

pytestmark = pytest.mark.filterwarnings("ignore:Settings")


def words_of(pdf):
    return " ".join(pdf_text(pdf).split())


@pytest.fixture
def formula_study():
    """Bob is 41, so his hazard is e^0.05 times the baseline's."""
    study = board_study()
    term = {"name": "age", "label": "Age", "unit": "years", "coefficient": 0.05, "centre": 40, "range": (20, 100)}
    baseline = {"unit": "years", "survival": {"2": 0.9, "5": 0.6}, "horizon": 5}
    named = {"title": "Cox", "event": "relapse", "population": "adults", "threshold": "30%"}
    return study, store_model(study, formula_model({**named, "baseline": baseline, "terms": [term]}))


def test_a_formula_has_its_own_horizons_and_the_threshold_holds_at_the_first(formula_study, open_app):
    page = open_app("review", patient="Bob-2")
    assert page.widget("Risk by (years)").options == ["2", "5"]
    assert shown_risk(page) == pytest.approx(1 - 0.6 ** math.exp(0.05))
    assert "Risk of relapse by 5 years" in page.text and "At or above the threshold of 30%" in page.text
    assert "holds no cohort" in page.text and "risk group" not in page.text
    page = page.enter("Risk by", "2 years").reloaded()
    assert shown_risk(page) == pytest.approx(1 - 0.9 ** math.exp(0.05))
    for text in page.text, words_of(page.download("Case PDF")):
        assert "Risk of relapse by 2 years" in text and "the threshold" not in text and "cohort:" not in text
    page.open("review", patient="Bob-2", horizon="2 months")
    assert "offers no risk by 2 months" in page.text and "Risk of relapse by 5 years" in page.text
    page.enter("Risk by", "2 years").enter("Model", "1")
    assert "horizon" not in page.address and not page.widgets("Risk by")


def test_a_decision_keeps_the_horizon_that_was_on_the_screen(formula_study, open_app):
    study, key = formula_study
    meeting = meeting_of(study, "Ann-1", "Bob-2")
    page = open_app("board").press("Present").enter("Risk by", "2 years").press("Next")
    page.press("Record a decision").enter("Decision", "Observe").press("Record")
    (made,) = list_decisions(study)
    assert (made.shown.horizon, made.shown.timing.unit, made.shown.threshold) == (2, "years", None)
    assert made.shown.risk == pytest.approx(1 - 0.9 ** math.exp(0.05))
    page.enter("Risk by", "5 years")
    assert "risk shown: 10% by 2 years" in page.text and "At or above the threshold of 30%" in page.text
    delete_model(study, key)
    minutes = words_of(page.open("board", meeting=meeting.id).download("Minutes"))
    assert "Risk of relapse by 2 years: 10%" in minutes and "Risk of relapse over time" in minutes


@pytest.mark.slow
def test_a_trained_model_shows_its_cohort_the_held_out_risk_and_honest_follow_up(open_app):
    random = np.random.default_rng(3)
    age = random.integers(30, 80, 90)
    ends = random.exponential(np.column_stack([np.full(90, 70), 40 * np.exp((55 - age) / 20), np.full(90, 90)]))
    status, months = np.array(["alive", "relapse", "died"])[ends.argmin(axis=1)], np.ceil(ends.min(axis=1))
    status[:4], months[:4] = ["alive", "alive", "relapse", "died"], [9, 40, 14, 5]
    columns = {"patient": [f"P{n:02}" for n in range(90)], "age": age, "status": status, "follow_up_months": months}
    study = study_of_centres(pd.DataFrame(columns).assign(original_firstorder_Mean=random.random(90)), "status")
    target = Target("status", "relapse", time=TimeRequest("follow_up_months", "months", (24.0, 12.0), "died"))
    recipe = load_recipe("cox").validated_by(folds=3, repeats=1, refits=20)
    with Workers(1) as workers:
        key = train_study(study, workers, recipe=recipe, variables=["age"], target=target)
    assert outcomes_of(study, stored_model(study, key), key, [(f"P0{n}", "") for n in range(4)]) == [
        "Free of relapse when last seen, at 9 months; not known by 24 months",
        "Free of relapse when last seen, at 40 months",
        "Relapse at 14 months",
        "Competing event (died) at 5 months",
    ]

    page, run = open_app("review", patient="P00"), training_run(study, key)
    assert "Aalen-Johansen" in page.text and f"{'High' if age[0] > np.median(age) else 'Low'} risk group" in page.text
    for horizon in 24, 12:
        held_out = run.at(horizon).predictions()
        own = percent(held_out.risks[held_out.patients == "P00"].item())
        assert (
            f"had not seen this patient gives {own} by {horizon} months"
            in page.enter("Risk by", f"{horizon} months").text
        )
    assert "had not seen" not in page.enter("Risk by", "18 months").text and "may look surer" in page.text
    assert "for its risk by 24 months only" in page.open_tab("Calibration and decision").text
    assert "the risk also allows for" in page.open_tab("Why").text
    similar = page.open_tab("Similar patients").text
    assert sum(map(similar.count, ("when last seen", "Relapse at", "Competing event"))) == 5

    meeting_of(study, AgendaItem("P00"))
    slide = open_app("board").press("Present")
    assert "last seen" not in slide.text and "not known by 24 months" in slide.press("Reveal outcome").text
    assert "not known" not in slide.enter("Risk by", "6 months").text

    delete_patient(study, "P00")
    after = training_run(study, key)
    assert after.patients == run.patients[1:] and after.timed.times.tolist() == months[1:].tolist()
    assert after.timed.groups.tolist() == run.timed.groups[1:].tolist()
    assert after.at(12).predictions().risks.tolist() == run.at(12).predictions().risks[1:].tolist()
