"""The Cox lasso, against glmnet and the conditions of its optimum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from radcore.domain.follow_up import FollowUp
from radcore.modelling.cohort import held_out
from radcore.modelling.lasso import cross_validated, lasso_path, tuned_lasso
from radcore.modelling.regression import standardised
from radcore.modelling.sample import Notes, Sample
from radcore.schemas.steps import LassoTuning
from radcore.stats.cox import PartialLikelihood
from tests.support.oracles import expected, oracle_table

TABLE = oracle_table("survival/features")
X, _, SPREAD = standardised(TABLE.filter(regex=r"^f\d").to_numpy())
FOLLOW_UP = FollowUp(TABLE.months.to_numpy(float), TABLE.relapse.to_numpy())
EXACT = 1e-20


def sample_of(x=X, follow_up=FOLLOW_UP):
    names, labels = np.arange(x.shape[1]).astype(str), follow_up.events.astype(np.intp)
    return Sample(x, names, labels, np.arange(len(x)), 2, np.random.default_rng(0), Notes(), follow_up=follow_up)


def test_the_path_equals_glmnet():
    truth = expected("survival/expected")["lasso"]
    path = lasso_path(sample_of(), [[]], np.array(truth["lambda"]), EXACT)
    assert_allclose(path.weights[:, 0] / SPREAD, truth["coef"], rtol=0, atol=1e-6)
    assert not path.intercepts.any()


def test_the_cross_validation_equals_cv_glmnet():
    truth, sample = expected("survival/expected_more")["lasso_cv"], sample_of()
    folds = [held_out(np.arange(len(X)) % 10 == fold) for fold in range(10)]
    path = lasso_path(sample, [folds[::-1], folds], np.array(truth["lambda"]), EXACT)
    assert_allclose(cross_validated(path, sample, folds[::-1], "deviance"), [truth["cvm"], truth["cvsd"]], atol=1e-6)
    assert_allclose(path.deviance.T, [truth["cvm"]] * 2, atol=1e-6)


@pytest.mark.parametrize("measure", ["deviance", "auc"])
def test_the_tuned_lasso_finds_the_two_planted_features(measure):
    scorer, scores = tuned_lasso(LassoTuning(measure=measure), sample_of())
    assert (scorer.weights.argmax(), scorer.weights.argmin()) == (0, 1)
    assert scores.shape == (len(X), 1)


@pytest.mark.parametrize("events", [3, 30])
def test_wild_features_and_few_events_still_reach_the_optimum(events):
    random = np.random.default_rng(events)
    x = standardised(np.exp(3 * random.normal(size=(40, 120))))[0]
    follow_up = FollowUp(random.integers(1, 20, 40).astype(float), np.where(np.arange(40) < events, 1, 2))
    sample = sample_of(x, follow_up)
    path = lasso_path(sample, [sample.folds(10)])
    assert not path.weights[0].any() and path.weights[1].any() and np.isfinite(path.deviance).all()
    penalties = path.penalties[0] * np.array([0.5, 0.05])
    weights = lasso_path(sample, [[]], penalties, EXACT).weights[-1, 0]
    slopes = PartialLikelihood(x, follow_up.times, follow_up.events, ties="breslow", ridge=1e-30).at(weights).score / 40
    assert np.abs(slopes).max() < penalties[-1] * (1 + 1e-5)
    assert_allclose(slopes[weights != 0], penalties[-1] * np.sign(weights[weights != 0]), rtol=1e-5)
