"""The ridge, the trees, the signed sum and the blend for a time to an event."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from radcore.domain.findings import Refusal
from radcore.domain.follow_up import FollowUp
from radcore.modelling.classifiers import classify, learn
from radcore.modelling.regression import regress, standardised
from radcore.modelling.sample import Notes, Sample
from radcore.predict.predictor import apply_scorers
from radcore.schemas.recipe import Recipe, load_recipe
from radcore.schemas.steps import Blend, Lasso, Logistic, SignedSum, Trees
from radcore.services.training.in_table import train_dataset
from radcore.stats.cox import fit_cox
from tests.support.oracles import expected, oracle_table
from tests.support.planted import cohort, fit, followed


def sample_of(x, follow_up):
    names, labels = np.arange(x.shape[1]).astype(str), follow_up.events.astype(np.intp)
    return Sample(x, names, labels, np.arange(len(x)), 2, np.random.default_rng(0), Notes(), follow_up=follow_up)


def drawn(x, log_hazard_ratios, seed=0):
    random = np.random.default_rng(seed)
    ends, lost = random.exponential(np.exp(-log_hazard_ratios)), random.exponential(3, len(x))
    return sample_of(standardised(x)[0], FollowUp(np.minimum(ends, lost), (ends <= lost).astype(np.intp)))


def normal(rows, columns):
    return np.random.default_rng(1).normal(size=(rows, columns))


def test_the_ridge_equals_rs_at_the_penalty_that_it_chose():
    table, truth = oracle_table("survival/features"), expected("survival/expected_more")["ridge_path"]
    x = standardised(table.filter(regex=r"^f\d").to_numpy())[0]
    found = regress(sample_of(x, FollowUp(table.months.to_numpy(float), table.relapse.to_numpy())), "ridge")
    (chosen,) = np.flatnonzero(np.isclose(truth["theta"], found.ridge))
    assert 0 < chosen < 5
    assert_allclose(found.weights[0], truth["coef"][chosen], atol=1e-7)


@pytest.mark.parametrize("rare", [False, True])
def test_the_ridges_held_out_scores_are_those_of_exact_fits_without_each_fold(rare):
    x = 1.0 * (normal(120, 150 if not rare else 10) > (1.5 if rare else 0))
    sample = drawn(x, (3 if rare else 1) * x[:, :3].sum(axis=1))
    folds = replace(sample, random=np.random.default_rng(0)).folds(5)
    found = regress(sample, "ridge")
    for train, test in folds:
        known = sample.follow_up.take(train)
        exact = fit_cox(sample.x[train], known.times, known.events, ties="breslow", ridge=found.ridge)
        assert_allclose(found.held_out[test, 0], sample.x[test] @ exact.coefficients, atol=0.05)


def test_trees_on_two_groups_give_each_its_observed_over_expected_events():
    x = 1.0 * (normal(200, 1) > 0)
    sample = drawn(x, np.log(4) * x[:, 0])
    times, events = sample.follow_up.times, sample.follow_up.events
    at_risk = times >= times[events, None]
    groups = x[:, 0] == [[0], [1]]
    ratios = [events[group].sum() / (at_risk[:, group].sum(axis=1) / at_risk.sum(axis=1)).sum() for group in groups]
    scores = apply_scorers([learn(Trees(count=10), sample).scorer], sample.x)[:, 0]
    assert_allclose(scores, np.log(ratios) @ groups)


def test_the_trees_split_on_the_feature_whose_extremes_both_raise_the_hazard():
    x = normal(400, 25)
    sample = drawn(x, 1.5 * np.abs(x[:, 7]))
    forest = learn(Trees(), sample).scorer
    assert np.bincount(forest.feature).argmax() == 7


def test_the_signed_sum_has_the_true_signs_and_about_the_true_slope():
    x, truth = normal(1500, 6), 0.3 * np.array([1, -1, 1, 1, -1, -1])
    weights = learn(SignedSum(), drawn(x, x @ truth)).scorer.weights[0]
    assert_allclose(weights, truth, rtol=0.1)
    assert np.ptp(np.abs(weights)) == 0


@pytest.mark.parametrize(("truth", "favoured"), [(np.eye(60)[0], 0), (np.full(60, 0.15), 1)])
def test_the_blend_leans_towards_the_learner_that_suits_the_truth(truth, favoured):
    x, steps = normal(300, 60), [Lasso(), Logistic(), Trees(count=5)]
    plain, weighed = (classify(steps, Blend(by_evidence=asked), drawn(x, x @ truth)) for asked in (False, True))
    factors = [np.ptp(weighed[place].scorer.weights) / np.ptp(plain[place].scorer.weights) for place in (0, 1)]
    assert factors[favoured] > 1.2 and sum(factors) == pytest.approx(2)
    assert weighed[2].scorer == plain[2].scorer


def test_for_classes_auto_is_the_plain_mean_of_a_ridge_a_lasso_and_trees():
    auto, dataset = load_recipe("auto"), cohort(signal=2)
    steps = [Blend() if isinstance(step, Blend) else step for step in auto.steps if not isinstance(step, SignedSum)]
    assert fit(auto, dataset).predictors == fit(Recipe(steps=steps), dataset).predictors


def test_a_strong_score_that_few_patients_have_keeps_its_weight():
    x = 1.0 * (np.arange(400) < 24)[:, None]
    sample = drawn(x, 3.5 * x[:, 0])
    plain, shrunk = (regress(replace(sample, x=2 * x), penalty, scores=1).weights for penalty in ("none", "prior"))
    assert shrunk == pytest.approx(plain, rel=0.15)


@pytest.mark.parametrize(
    ("names", "title"), [(["lda"], "Linear discriminant"), (["svm"], "Support"), (["undersample", "lasso"], "Under")]
)
def test_a_step_for_classes_is_refused_by_name_before_any_fit(names, title):
    told = []
    with pytest.raises(Refusal, match=f"It needs classes for '{title}.*this outcome is a time to an event"):
        recipe = Recipe(steps=[{"step": name} for name in names])
        train_dataset(followed(cohort()), recipe, jobs=1, progress=lambda *step: told.append(step))
    assert not told


def test_a_signed_sum_alone_is_refused_for_classes():
    with pytest.raises(Refusal, match="It is for a time to an event"):
        train_dataset(cohort(), Recipe(steps=[SignedSum()]), jobs=1)
