"""One risk for a patient from several lesions."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import radcore
from radcore.domain.findings import Refusal
from radcore.domain.variables import Variable
from radcore.modelling.adaptation import recalibrate
from radcore.modelling.cohort import TrainingCohort
from radcore.predict.model_file import model_from_json, model_to_json
from radcore.predict.predictor import InputValues, dataset_values
from radcore.predict.score import score
from radcore.predict.wording import logistic, logit
from radcore.schemas.fitted import LesionRule
from radcore.schemas.recipe import Recipe, load_recipe
from radcore.services.scoring.loaded import LoadedModel
from radcore.stats.logistic import fit_logistic
from radcore.stats.roc import macro_auc
from tests.support.planted import cohort, fit, one_lesion_tells

RULES, VOLUME = ("highest", "largest", "mean"), "original_shape_MeshVolume"
pytestmark = pytest.mark.filterwarnings("ignore:Settings")


def model_of(rule, dataset=None, recipe="standard"):
    return fit(load_recipe(recipe).model_copy(update={"lesions": rule}), dataset or one_lesion_tells(120))


def table_of(dataset):
    table = pd.DataFrame(dataset.features, columns=dataset.feature_names)
    return table.assign(patient=dataset.patients, lesion=dataset.lesions, event=dataset.labels)


def predicted(model, table):
    return LoadedModel(model).predict(table, allow_far_outside=True)


@pytest.mark.parametrize("rule", RULES)
def test_the_risk_follows_the_rule_from_each_lesion_scored_alone_in_any_order(rule):
    model = model_from_json(model_to_json(model_of(rule)), "")
    table = table_of(one_lesion_tells(12, seed=1))
    table.loc[1, VOLUME] = table.loc[0, VOLUME] = 9.0  # the first patient's two largest tie
    rows, alone = predicted(model, table), predicted(model, table.assign(patient=table.index)).risk
    assert rows.lesion_risk.tolist() == pytest.approx(alone.tolist())
    rank = {"highest": alone, "largest": table[VOLUME], "mean": 0 * alone}[rule]
    decides = rank == rank.groupby(table.patient).transform("max")
    assert (rows.lesion_decides == "yes").tolist() == decides.tolist()
    expected = alone.map(logit).where(decides).groupby(table.patient).transform("mean").map(logistic)
    assert rows.risk.tolist() == pytest.approx(expected.tolist())
    assert predicted(model, table[::-1]).risk[::-1].tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize("rule", RULES)
def test_the_reasons_and_the_nomogram_add_up_to_the_patients_risk(rule):
    table = table_of(one_lesion_tells(1, seed=2))
    review, _ = LoadedModel(model_of(rule)).assess(table, allow_far_outside=True)
    why = review.explanation
    assert logistic(why.base + sum(one.log_odds for one in why.contributions)) == pytest.approx(review.risk.value)
    assert review.nomogram.risk(sum(review.points.points)) == pytest.approx(review.risk.value)


def test_a_limit_stays_with_its_lesion_when_the_others_are_dropped():
    cases = InputValues(3, {"hcg": np.array([2.5, 9, 1])}, limits={"hcg": {0: "<5", 2: "<2"}})
    assert cases.take(np.array([False, True, True])).limits == {"hcg": {1: "<2"}}


def test_by_default_another_lesion_never_lowers_the_risk():
    model, table = model_of(None), table_of(one_lesion_tells(20, seed=3))
    fewer = table[table.lesion != "2"]
    assert (predicted(model, table).risk[fewer.index] >= predicted(model, fewer).risk - 1e-12).all()


def test_the_highest_lesion_is_calibrated_and_beats_the_mean_where_one_lesion_tells():
    fresh, training = TrainingCohort.of(one_lesion_tells(3000, seed=1)), one_lesion_tells(400)
    highest, mean = (fresh.probabilities(model_of(rule, training).predictor) for rule in ("highest", "mean"))
    assert macro_auc(fresh.unit_labels, highest) > macro_auc(fresh.unit_labels, mean) + 0.03
    intercept, slope = fit_logistic(np.log(highest[:, 1:] / highest[:, :1]), fresh.unit_labels).coefficients
    assert abs(intercept) < 0.25 and 0.8 < slope < 1.25


@pytest.mark.parametrize("rule", RULES)
def test_the_mean_risk_is_the_event_rate_when_a_clinical_variable_is_the_lesions_own(rule):
    dataset = one_lesion_tells(150)
    dataset = dataset.take_features([0, len(dataset.feature_names) - 1])  # `logistic` takes them as variables
    patients = TrainingCohort.of(dataset)
    risks = patients.probabilities(model_of(rule, dataset, "logistic").predictor)[:, 1]
    assert risks.mean() == pytest.approx(patients.unit_labels.mean(), abs=1e-6)


@pytest.mark.parametrize("rule", RULES)
def test_the_order_of_lesions_changes_no_fitted_risk(rule):
    dataset = one_lesion_tells(60)
    marker = np.exp(2 * dataset.features[:, :1])  # each lesion's own, and skewed enough to be logged
    dataset = replace(dataset, clinical=marker, variables=(Variable("marker", "Marker"),))
    turned, patients = dataset.take(np.arange(len(dataset))[::-1]), TrainingCohort.of(dataset)
    first, second = (patients.probabilities(model_of(rule, rows).predictor) for rows in (dataset, turned))
    assert first == pytest.approx(second, abs=1e-6)


def test_every_predictor_keeps_the_rule_through_recalibration():
    model, new = model_of("largest"), one_lesion_tells(80, seed=4)
    version = recalibrate(model, new)
    assert {one.lesions for one in version.predictors.values()} == {LesionRule(name="largest", size=VOLUME)}
    risks = score(version, dataset_values(new), patients=new.patients).risks
    assert risks.mean() == pytest.approx(new.labels.mean(), abs=1e-6)


def test_a_published_score_that_runs_backwards_keeps_the_rule():
    weights = {"step": "weights", "weights": {"original_glcm_F0": -1.0}}
    recipe = Recipe.model_validate({"steps": [weights]})
    assert fit(recipe, one_lesion_tells(60)).predictor.lesions.name == "highest"


def test_the_largest_lesion_needs_a_size_of_its_own():
    dataset = one_lesion_tells(40)
    patients_own = dataset.features.copy()
    patients_own[:, -1] = patients_own[::3, -1].repeat(3)
    for rows in (dataset.take_features(range(5)), replace(dataset, features=patients_own)):
        with pytest.raises(Refusal, match="found by a volume or a diameter"):
            model_of("largest", rows)
    table = table_of(dataset)
    table.loc[0, VOLUME] = np.nan
    assert predicted(model_of("largest"), table).risk.isna().tolist() == [True] * 3 + [False] * 117


def test_of_three_classes_the_default_is_the_largest_and_the_highest_is_least_like_the_first():
    dataset = cohort((20, 20, 20), lesions=2, signal=2.0)
    assert model_of(None, dataset).predictor.lesions.name == "largest"
    assert model_of(None, dataset.take_features(range(25))).predictor.lesions.name == "mean"
    model, cases = model_of("highest", dataset), dataset_values(dataset)
    alone = score(model, cases).probabilities.reshape(60, 2, 3)
    expected = alone[np.arange(60), alone[:, :, 0].argmin(axis=1)]
    assert score(model, cases, patients=dataset.patients).probabilities[::2] == pytest.approx(expected)


def test_a_format_1_model_keeps_the_mean():
    stored = json.loads((Path(__file__).parents[1] / "fixtures" / "format-1" / "model.json").read_text())
    stored["outcome"]["per_patient"] = True
    model = model_from_json(json.dumps(stored), "")
    cases = InputValues(3, dict(zip((entry.name for entry in model.inputs), model.self_check.cases.T, strict=True)))
    alone = [logit(risk) for risk in score(model, cases).risks]
    assert score(model, cases, patients=np.zeros(3)).risks == pytest.approx([logistic(np.mean(alone))] * 3)


def test_a_rule_is_refused_where_it_cannot_hold():
    table = table_of(one_lesion_tells(30))
    with pytest.raises(Refusal, match="'largest', 'highest' or 'mean'"):
        radcore.train(table, "event", lesions="worst")
    with pytest.raises(Refusal, match="said to be each lesion's"):
        radcore.train(table, "event", lesions="mean", per_patient=False)
    with pytest.raises(Refusal, match="differs between the lesions"):
        radcore.train(table.assign(event=table.index % 2), "event", lesions="mean")
