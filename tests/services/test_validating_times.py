"""External validation and recalibration of Cox models. The expected values are from R's survival package."""

import json

import numpy as np
import pandas as pd
import pytest

import radcore
from radcore.domain.findings import Refusal
from radcore.domain.target import TimeRequest
from radcore.predict.model_file import read_model
from radcore.report.external import AS_IT_IS, external_document, performance_tables
from radcore.report.html import to_html
from radcore.services.applying import in_study
from radcore.services.applying.observed import observed_times
from radcore.services.applying.validation import Change
from radcore.services.models import library
from radcore.services.models.formula import formula_model
from radcore.services.scoring.from_study import study_case
from radcore.services.scoring.loaded import LoadedModel
from radcore.services.studies.cohort import study_cohort
from tests.support import command
from tests.support.needs import shared_data
from tests.support.studies import quick_recipe
from tests.support.tables import followed_study, followed_table

QUICK = {"folds": 2, "repeats": 1, "refits": 2, "jobs": 1, "on_findings": list}
MONTHS = {"positive": "relapse", "time": "follow_up_months"}
FORMULA = b"""
title = "By age"
event = "relapse"
population = "adults"
terms = [{ name = "age", coefficient = 0.02, centre = 60, range = [20, 100] }]
baseline = { unit = "years", survival = { 1 = 0.8, 2 = 0.6 } }
"""


def validated(model, table, outcome="status", **options):
    return radcore.validate(model, table, outcome, on_findings=list, **options)


def refusal(*arguments, **options):
    with pytest.raises(Refusal) as raised:
        validated(*arguments, **options)
    return raised.value.finding


def codes(found):
    return {finding["code"] for finding in found.metrics["findings"]}


def others(seed=1):
    table = followed_table(seed=seed)
    return table.assign(patient="N" + table.patient)


@pytest.fixture(scope="module")
def cox():
    table = followed_table()[["patient", "age", "stage", "status", "follow_up_months"]]
    return radcore.train(table, "status", clinical="age,stage", recipe="cox", horizons=[24, 12], **MONTHS, **QUICK)


@pytest.fixture(scope="module")
def breast(tmp_path_factory):
    folder, run = shared_data("breast_survival"), tmp_path_factory.mktemp("rotterdam")
    options = {"time": "years5", "horizons": [5, 4.99, 2], "clinical": "size,nodes,grade", "recipe": "cox"}
    radcore.train(folder / "rotterdam_n2982.csv", "event5", output=run, **options, **QUICK)
    return run, folder / "gbsg_n686.csv"


@pytest.mark.slow
def test_the_command_gives_mclernons_figures(breast, tmp_path):
    options = "--outcome", "event5", "--time", "years5", "--threshold", "23%", "-o", tmp_path
    printed = command.radcore("validate", *breast, *options).stdout
    found = json.loads((tmp_path / "metrics.json").read_text())
    near = found["by_horizon"]["4.99"][found["main"]]
    figures = found["c_index"], near["auc"], near["brier"], near["scaled_brier"], found["observed_over_expected"]
    assert figures == pytest.approx((0.6517, 0.6856, 0.2245, 0.1016, 1.0444), abs=1e-4)
    assert (found["kind"], found["net_benefit"]["0.23"]) == ("external", pytest.approx(0.3615, abs=1e-4))
    assert all(text in printed for text in ("0.652", "0.686 (0.631 to 0.741)", "0.2245; 0.1016", "1.044", "0.362"))
    assert "High risk" in (tmp_path / "validation.html").read_text()
    assert refusal(*breast, "event5", time="years5", output=breast[0]).code == "output-is-input"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "risks"),
    [
        ("recalibrate", [[0.1187525828, 0.3300746561], [0.2799568162, 0.6468179853]]),
        ("recalibrate_intercept", [[0.1259423715, 0.3266017367], [0.2939444846, 0.6402845737]]),
    ],
)
def test_a_recalibrated_version_gives_the_risks_of_rs_refit(breast, tmp_path, change, risks):
    run, table = breast[0], pd.read_csv(breast[1])
    found = validated(run, table, "event5", time="years5", output=tmp_path, **{change: True})
    version = radcore.load_model(tmp_path / "new-version.json")
    assert np.array([version.predict(table[:2], horizon=at).risk for at in (2, 5)]) == pytest.approx(np.array(risks))
    assert version.model.performance[version.model.main].c_index == found.metrics["new_version"]["c_index"]
    assert found.metrics["new_version"]["observed_over_expected"] == pytest.approx(1, abs=0.02)
    assert refusal(version, table, "event5", time="years5").code == "no-external-patients"


@pytest.mark.slow
def test_a_competing_event_is_observed_and_recalibrated_as_in_r():
    table = pd.read_csv(shared_data("breast_survival") / "rotterdam_n2982.csv")
    timed = {"time": "days", "positive": "recurrence", "competing": "death", "horizons": 1826}
    model = radcore.train(table[::2], "first_event", clinical="age,nodes", recipe="cox", **timed, **QUICK)
    found = validated(model, table, "first_event", time="days", recalibrate=True)
    assert (found.metrics["patients"], found.metrics["observed"]) == (1491, pytest.approx(0.3934719563))
    assert found.new_version.predict(table[1:2]).risk.item() == pytest.approx(0.2159282963)
    assert refusal(model, table, "event", time="days").code == "competing-needed"


def test_another_unit_of_time_changes_no_figure_and_no_new_version(cox):
    table = others()
    in_days = table.assign(days=table.follow_up_months * 30.4375).drop(columns="follow_up_months")
    months = validated(cox, table, time="follow_up_months", recalibrate=True)
    days = validated(cox, in_days, time="days", recalibrate=True)
    assert (days.metrics["horizons"], days.metrics["time_unit"]) == ([730.5, 365.25], "days")
    for key in ("c_index", "auc", "brier", "observed_over_expected", "calibration_slope"):
        assert days.metrics[key] == pytest.approx(months.metrics[key])
        assert days.metrics["new_version"][key] == pytest.approx(months.metrics["new_version"][key])
    assert days.new_version.model.outcome == months.new_version.model.outcome
    assert days.new_version.predict(table[:5]).risk.tolist() == pytest.approx(
        months.new_version.predict(table[:5]).risk.tolist()
    )
    asked = validated(cox, in_days, time="days", horizons=365.25)
    assert asked.risks.risk.tolist() == pytest.approx(cox.predict(table, horizon=12).risk.tolist(), nan_ok=True)


def test_an_unknown_unit_is_asked_for_unless_the_columns_are_alike(cox):
    first, second = (one.rename(columns={"follow_up_months": "time"}) for one in (followed_table(), others()))
    assert "--time-unit" in refusal(cox, second, time="time").remedy
    options = {"positive": "relapse", "time": "time", "clinical": "age", "recipe": "cox", "horizons": 24}
    unitless = radcore.train(first[["patient", "age", "status", "time"]], "status", **options, **QUICK)
    alike = validated(unitless, second, time="time")
    assert "unit-assumed" in codes(alike)
    assert refusal(unitless, second.assign(time=second.time * 30), time="time").code == "unit-needed"
    assert "--model-time-unit" in refusal(unitless, others(), time="follow_up_months").remedy
    stated = validated(unitless, others(), time="follow_up_months", model_time_unit="months")
    assert stated.metrics["brier"] == alike.metrics["brier"]


def test_a_horizon_needs_both_cohorts(cox):
    table = others()
    short = table.assign(status=table.status.where(table.follow_up_months <= 18, "none"))
    short["follow_up_months"] = table.follow_up_months.clip(upper=18)
    found = validated(cox, short, **MONTHS)
    assert found.metrics["horizons"] == [12] and "horizon-left-out" in codes(found)
    assert "reached it" in refusal(cox, short, horizons=24, **MONTHS).message
    longer = table.assign(follow_up_months=table.follow_up_months * 4)
    assert "The model gives risks up to" in refusal(cox, longer, horizons=200, **MONTHS).message


def test_each_kind_of_model_refuses_the_other_kind_of_outcome(cox):
    assert refusal(cox, others()).code == "time-needed"
    table = others().assign(relapse=lambda rows: (rows.status == "relapse").astype(int))
    classes = radcore.train(
        followed_table().assign(relapse=[0, 1] * 75)[["age", "relapse"]],
        "relapse",
        clinical="age",
        recipe="logistic",
        **QUICK,
    )
    assert refusal(classes, table, "relapse", time="follow_up_months", horizons=24).code == "no-horizon"
    assert "--ignore-censoring" in refusal(classes, table.drop(columns="status"), "relapse").remedy


@pytest.mark.slow
def test_a_formula_is_judged_and_recalibrated_at_its_own_horizons_alone():
    formula, table = LoadedModel(formula_model(FORMULA)), others()
    found = validated(formula, table, recalibrate_intercept=True, **MONTHS)
    expected = (1 - 0.8 ** np.exp(0.02 * (table.age - 60))).mean()
    assert found.metrics["as_it_is"]["by_horizon"]["12"]["expected"] == pytest.approx(expected)
    assert found.metrics["over_time"]["times"] == [12, 24] and found.metrics["kind"] == "unverified"
    assert found.metrics["new_version"]["observed_over_expected"] == pytest.approx(1, abs=0.03)
    assert "Recalibrated" in to_html(external_document(found.validation))
    for model in (formula, LoadedModel(found.new_version.model)):
        assert refusal(model, table, horizons=18, **MONTHS).code == "horizon-unsupported"


def test_a_recalibration_gives_a_model_the_competing_event_that_it_lacked(cox, tmp_path):
    found = validated(cox, others(), competing="death", recalibrate_intercept=True, output=tmp_path, **MONTHS)
    assert "competing-ignored" in codes(found)
    assert read_model(tmp_path / "new-version.json").outcome.timing.competing == "death"
    # Breslow's hazard of relapse and Nelson and Aalen's of death, joined in product-limit form.
    table, free, risk = others(), 1.0, 0.0
    ratios = np.log1p(-cox.predict(table, allow_far_outside=True).risk)
    for month in range(1, 25):
        at_risk, ended = table.follow_up_months >= month, table.status[table.follow_up_months == month]
        relapse = (ended == "relapse").sum() * ratios[0] / ratios[at_risk].sum()
        risk, free = risk + free * relapse, free * (1 - relapse - (ended == "death").sum() / at_risk.sum())
    assert found.new_version.predict(table[:1]).risk.item() == pytest.approx(risk)


@pytest.mark.slow
def test_adaptation_mends_a_shifted_scanner():
    model = radcore.train(
        followed_table(), "status", recipe=quick_recipe(), horizons=[24, 12], clinical="age", **MONTHS, **QUICK
    )
    table = others()
    table[[name for name in table if name.startswith("original")]] += 1.5
    found = validated(model, table, adapt=True, **MONTHS).metrics
    assert found["observed_over_expected"] < 0.7
    assert found["new_version"]["observed_over_expected"] == pytest.approx(1, abs=0.25)


@pytest.mark.slow
def test_a_study_keeps_a_validation_at_every_horizon(cox):
    study = followed_study(others())
    number = library.store_model(study, cox.model)
    case = study_case(study, cox.model, number, {})
    table, request = in_study.recorded_for(study_cohort(study), case), TimeRequest("follow_up_months")
    observed = observed_times(cox.model.outcome, table, case.patients, "status", request, None)
    ids = in_study.validate_in_study(study, number, case, observed, Change.INTERCEPT, stated_new=True)
    kept, direct = in_study.open_validation(study, *ids), validated(cox, others(), recalibrate_intercept=True, **MONTHS)
    assert performance_tables(kept)[0].rows == performance_tables(direct.validation)[0].rows
    assert kept.over_time == direct.validation.over_time
    assert kept.judged.groups.tolist() == direct.validation.judged.groups.tolist()
    made = next(entry.id for entry in library.list_models(study) if entry.id != number)
    own = in_study.open_validation(study, made, library.list_validations(study, made)[0].id)
    assert own.by_horizon[12].versions[AS_IT_IS].auc.value == kept.by_horizon[12].versions["Recalibrated"].auc.value
