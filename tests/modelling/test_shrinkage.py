"""The default model's risks hold on fresh patients."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, log_expit, logit

from benchmarks.calibration import measure
from benchmarks.simulated import TRUTHS
from radcore.domain.follow_up import FollowUp
from radcore.modelling.regression import regress
from radcore.modelling.sample import Notes, Sample
from radcore.predict.predictor import dataset_values, log_odds, to_probabilities
from radcore.schemas.recipe import Recipe, builtin_recipes, load_recipe
from radcore.schemas.steps import Weights
from radcore.services.training.in_table import train_dataset
from radcore.stats.roc import macro_auc
from radcore.stats.sample_size import riley
from tests.support.planted import cohort, fit, quick


def regressed(x, labels, penalty="prior", follow_up=None, **options):
    rows = np.arange(len(x))
    sample = Sample(x, np.full(x.shape[1], ""), labels, rows, labels.max() + 1, np.random.default_rng(0), Notes())
    return regress(replace(sample, follow_up=follow_up), penalty, **options)


def drawn(rows, weights, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, len(weights)))
    return x, (random.random(rows) < expit(x @ weights)).astype(np.intp)


@pytest.mark.parametrize("weight", [0.0, 0.4, 1.0])
def test_the_posterior_is_that_of_numerical_integration(weight):
    x, labels = drawn(200, [weight])
    x = (x - x.mean()) / x.std()
    intercepts, slopes = np.linspace(-1, 1, 41)[:, None, None], np.linspace(-1.5, 2.5, 401)[:, None]
    likelihood = np.exp(log_expit((2 * labels - 1) * (intercepts + slopes * x[:, 0])).sum(axis=2)).sum(axis=0)
    logs = 0.55 * np.arange(-3, 6)
    widths = 0.45 * np.exp(logs)
    density = likelihood * (np.exp(-((logs / 1.25) ** 2 + (slopes / widths) ** 2) / 2) / widths).sum(axis=1)
    mean = np.average(slopes[:, 0], weights=density)
    found = regressed(x, labels)
    assert found.weights[0, 0] == pytest.approx(mean, abs=0.02)
    assert found.covariance[1, 1] == pytest.approx(np.average((slopes[:, 0] - mean) ** 2, weights=density), rel=0.06)


def test_a_large_cohort_is_hardly_shrunk():
    x, labels = drawn(20_000, [3.0, -0.5, 0.1])
    assert regressed(x, labels).weights == pytest.approx(regressed(x, labels, "none").weights, rel=0.005)


def test_a_level_of_two_patients_cannot_swing_a_risk_to_an_extreme():
    x, labels = drawn(400, [1.0, 0.5, 0.0])
    x[:2], labels[:2] = [-1, 0, 0], 1
    found = regressed(np.column_stack([x, np.arange(400) < 2]), labels)
    sd = np.sqrt(found.covariance[-1, -1]) / np.std(np.arange(400) < 2)
    assert 0.27 < expit(logit(0.27) + found.weights[0, -1]) < 0.8, "the risk of such a patient is 27% without the level"
    assert np.exp(found.weights[0, -1] + 1.96 * sd) < 200


def test_the_hazard_ratio_of_a_rare_level_is_shrunk_far_more_than_a_common_variable():
    x, labels = drawn(400, [1.0, 0.5, 0.0])
    times = np.random.default_rng(1).exponential(np.exp(-x @ [0.7, 0.3, 0]))
    x[:2], labels[:2], times[:2] = [-1, 0, 0], 1, np.median(times)
    x, follow_up = np.column_stack([x, np.arange(400) < 2]), FollowUp(times, labels)
    kept = regressed(x, labels, "prior", follow_up).weights[0] / regressed(x, labels, "none", follow_up).weights[0]
    assert kept[-1] < 0.9 < 0.95 < kept[0]


def test_separated_classes_get_finite_weights_and_the_right_mean_risk():
    x = np.column_stack([np.arange(30.0), np.ones(30)])
    found = regressed(x, (x[:, 0] > 21).astype(np.intp))
    assert 0.2 < found.weights[0, 0] < 2
    assert found.weights[0, 1] == 0
    assert expit(found.intercepts + x @ found.weights[0]).mean() == pytest.approx(8 / 30, abs=1e-4)


def test_the_order_of_three_classes_changes_no_risk():
    random = np.random.default_rng(1)
    labels = random.integers(3, size=60)
    x = random.normal(size=(60, 4)) + np.outer(labels == 1, [1, 0, 0, 0])
    first, turned = (regressed(x, own) for own in (labels, (labels + 1) % 3))
    risks, other = (to_probabilities(found.intercepts + x @ found.weights.T) for found in (first, turned))
    assert risks == pytest.approx(np.roll(other, -1, axis=1), abs=1e-4)


def test_lesions_that_repeat_their_patient_add_no_evidence():
    dataset = cohort(counts=(30, 25), per_patient=False).without_features()
    dataset = replace(dataset, clinical=dataset.clinical + np.outer(dataset.labels, [5, 0]))
    copies = replace(dataset.take(np.arange(55).repeat(4)), lesions=np.tile([*"abcd"], 55))
    once, repeated = (fit(load_recipe("standard"), own).predictor for own in (dataset, copies))
    cases = dataset_values(dataset)
    assert log_odds(repeated, cases) == pytest.approx(log_odds(once, cases), abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("timed", "auc", "patients"), [(False, 0.78, 60), (False, 0.88, 60), (True, 0.78, 100), (True, 0.88, 60)]
)
def test_small_cohorts_give_risks_that_hold_on_fresh_patients(timed, auc, patients):
    jobs = [("standard", auc, patients, truth, 80, 5, False) for truth in TRUTHS]
    slopes, worse = np.concatenate([measure(job, timed) for job in jobs]).T
    assert 0.8 <= np.median(slopes) <= 1.2
    assert worse.mean() <= 0.1


def test_the_papers_recipes_keep_firths_penalty():
    penalties = {name: load_recipe(name).last_penalty for name in builtin_recipes()}
    assert {name: penalty for name, penalty in penalties.items() if penalty != "firth"} == {
        "standard": "prior",
        "auto": "prior",
        "logistic": "none",
        "cox": "none",
    }


@pytest.mark.parametrize("last", [{"step": "calibrate"}, {"step": "combine"}, {"step": "combine", "penalty": "firth"}])
def test_a_given_score_that_runs_backwards_is_not_turned_round(last):
    dataset = cohort(counts=(50, 50), signal=1.5)
    recipe = Recipe(steps=[Weights(weights={"original_glcm_F0": -1}), last]).validated_by(refits=0)
    run = train_dataset(dataset, recipe, jobs=1)
    own = macro_auc(dataset.labels, np.column_stack([dataset.features[:, 0], -dataset.features[:, 0]]))
    assert own < 0.2
    assert run.compared["radiomics"].auc == pytest.approx(own, abs=0.02)
    assert run.compared["combined"].auc == run.compared["clinical"].auc
    assert "score-reversed" in {finding.code for finding in run.findings}


def test_rileys_minimum_counts_every_candidate():
    run = train_dataset(cohort(counts=(250, 170), features=107, signal=2), quick("standard", refits=0), jobs=1)
    assert len(run.model.predictor.features) < 50
    assert (run.sample_size.parameters, run.sample_size.needed) == (110, riley(110, 170 / 420).patients)
    assert "whether or not it was kept" in run.sample_size.sentence
