import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from radcore.domain.findings import Refusal
from radcore.modelling.adaptation import adapt_to_centre, recalibrate
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.predictors import Learner
from radcore.predict.model_file import model_from_json, model_to_json, read_model, shipped_models
from radcore.predict.predictor import InputValues, apply_scorers, dataset_values, log_odds, rad_scores
from radcore.predict.score import score
from radcore.schemas.recipe import Recipe
from radcore.services.models.formula import formula_model
from radcore.services.training.in_table import train_dataset
from radcore.stats.logistic import fit_logistic, logit
from tests.support.planted import cohort, quick

FORMULA = {
    "title": "Example",
    "event": "relapse",
    "population": "adults",
    "intercept": -2,
    "terms": [
        {"name": "size", "coefficient": 0.5, "transform": "log", "range": [1, 100]},
        {"name": "grade", "levels": {"low": 0.25, "high": 1}},
    ],
}


@cache
def trained(name="standard"):
    return train_dataset(cohort(signal=2), quick(name, folds=2), jobs=1).model


def reloaded(model):
    return model_from_json(model_to_json(model), "model.json")


@pytest.mark.parametrize("name", ["standard", "logistic", "auto", "testis-nodes-ct", "renal-ct-subtype"])
def test_a_saved_model_scores_as_the_fitted_one(name):
    model, cases = trained(name), dataset_values(cohort(signal=2, seed=1))
    fitted, loaded = score(model, cases), score(reloaded(model), cases)
    assert_allclose([loaded.probabilities, loaded.lower], [fitted.probabilities, fitted.lower], rtol=0, atol=1e-10)
    assert "P00" not in model_to_json(model)
    assert model.holds_patient_rows == (name == "renal-ct-subtype")


def test_the_stored_signature_repeats_what_training_computed():
    steps = [{"step": "transform", "compress": True}, {"step": "harmonise", "by": "centre"}, {"step": "mrmr"}]
    recipe = Recipe(steps=[*steps, {"step": "lasso"}, {"step": "trees", "count": 2}, {"step": "blend"}])
    patients = TrainingCohort.of(cohort(signal=2))
    learner = Learner(recipe, patients, (0,))
    predictor, (learned, _) = learner.fit("radiomics").predictor, learner._radiomics
    in_training = apply_scorers([found.scorer for found in learned.learned], learned.sample.x[:, learned.columns])
    assert len(predictor.features) < len(learned.columns)
    assert_allclose(rad_scores(predictor, patients.cases), in_training, rtol=0, atol=1e-10)


def main(data):
    return data["predictors"]["combined"]


def forest(data):
    return main(data)["signature"]["scorers"][2]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data.update(format=data["format"] + 1), "Upgrade radcore"),
        (lambda data: data.update(run="import os"), "not a key"),
        (lambda data: data.pop("self_check"), "self-check"),
        (lambda data: data["inputs"].pop(0), "not among the inputs"),
        (lambda data: main(data)["regression"].update(intercepts=[9.0]), "self-check"),
        (lambda data: main(data)["regression"].update(intercepts=[float("nan")]), "damaged"),
        (lambda data: main(data)["regression"].update(weights=[["1"]]), "rows of numbers"),
        (lambda data: forest(data)["left"].__setitem__(0, 0), "two branches"),
        (lambda data: forest(data)["feature"].__setitem__(0, 10**6), "does not fit"),
    ],
)
def test_a_changed_or_newer_file_is_refused(damage, message):
    data = json.loads(model_to_json(trained("auto")))
    damage(data)
    with pytest.raises(Refusal, match=message):
        model_from_json(json.dumps(data), "model.json")


@pytest.mark.parametrize("content", [b"", b"[]", b'{"format": 1, "card"', b"\x80\x04\x95", b"[" * 10**5], ids=range(5))
def test_what_is_not_a_model_is_refused(content):
    with pytest.raises(Refusal, match=r"model\.json"):
        model_from_json(content, "model.json")


def test_shipped_models_credit_their_data_and_state_limits():
    assert set(shipped_models()) == {"lidc-nodule-malignancy", "steyerberg-residual-mass"}
    for name in shipped_models():
        model = read_model(name)
        assert model.card.credit and len(model.card.limits) > 1 and not model.holds_patient_rows


def test_a_formula_gives_its_own_arithmetic():
    cases = InputValues(2, {"size": np.array([1.0, np.e**2]), "grade": np.array([0.0, 1.0])})
    scores = score(reloaded(formula_model(FORMULA)), cases)
    assert_allclose(logit(scores.risks), [-1.75, 0], atol=1e-12)
    assert scores.lower is None
    with pytest.raises(Refusal, match="Term 1, size: give both ends of the range"):
        formula_model(FORMULA | {"terms": [{"name": "size", "coefficient": 1}]})


@pytest.mark.parametrize("slope", [True, False])
def test_recalibration_makes_the_new_centres_line_ideal(slope):
    centre = cohort((200, 40), signal=1, seed=1)
    new = reloaded(recalibrate(trained(), centre, slope=slope))
    before, after = (log_odds(model.predictor, dataset_values(centre)) for model in (trained(), new))
    assert score(new, dataset_values(centre)).risks.mean() == pytest.approx(centre.labels.mean())
    shift = fit_logistic(after[:, :0], centre.labels, offset=after[:, 0]).coefficients
    old_slope, new_slope = (fit_logistic(odds, centre.labels).coefficients[1] for odds in (before, after))
    assert_allclose([*shift, new_slope], [0, 1 if slope else old_slope], atol=1e-6)
    assert (np.ptp(after - before) > 1e-9) == slope
    assert new.version == 2 and not new.performance


@pytest.mark.parametrize("steps", [[], [{"step": "harmonise", "by": "centre"}]])
def test_adaptation_undoes_a_new_scanners_shift_and_scale(steps):
    recipe = Recipe(steps=[*steps, {"step": "lasso"}]).validated_by(repeats=1, refits=2)
    model, centre = (
        train_dataset(cohort((120, 90), signal=2), recipe, jobs=1).model,
        cohort((160, 120), signal=2, seed=1),
    )
    scanned = replace(
        centre, features=np.where(np.arange(30) < 29, 2 * centre.features + 3 * (np.arange(30) < 2), centre.features)
    )
    new, unnamed = adapt_to_centre(model, scanned), dataset_values(replace(scanned, context={}))
    truth = score(model, dataset_values(centre)).risks
    assert np.abs(score(model, dataset_values(scanned)).risks - truth).mean() > 0.2
    assert np.abs(score(reloaded(new), unnamed).risks - truth).mean() < 0.07
