"""Each step against R, scikit-learn or its definition."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from radcore.modelling.classifiers import learn
from radcore.modelling.cohort import group_indices, held_out
from radcore.modelling.combat import combat
from radcore.modelling.lasso import chosen_penalty, cross_validated, lasso_path
from radcore.modelling.multinomial import fit_multinomial
from radcore.modelling.regression import regress, standardised
from radcore.modelling.sample import Notes, Sample
from radcore.modelling.selection import f_statistics, select
from radcore.modelling.svm import svm_scorer
from radcore.modelling.trees import grow_forest
from radcore.predict.predictor import apply_scorers, forest_shares, to_probabilities
from radcore.schemas.steps import Discriminant, Mrmr, Prune, RepeatedLasso, Svm, Trees, Undersample
from radcore.stats.logistic import fit_logistic
from tests.support.oracles import expected, oracle_table

RAW = oracle_table("features").filter(regex=r"^f\d")
X, CENTRE, SPREAD = standardised(RAW.to_numpy())
EXACT = 1e-20


def sample_of(outcome="y"):
    labels, names = group_indices(oracle_table("features")[outcome].to_numpy()), RAW.columns.to_numpy(str)
    return Sample(X, names, labels, np.arange(len(X)), labels.max() + 1, np.random.default_rng(0), Notes())


def unstandardised(path, index):
    weights = path.weights[index] / SPREAD
    return np.column_stack([path.intercepts[index] - weights @ CENTRE, weights])


def test_the_binary_lasso_equals_glmnet():
    fits = expected()["lasso_binomial"]["fits"]
    path = lasso_path(sample_of(), [[]], np.array([fit["lambda"] for fit in fits]), EXACT)
    for index, fit in enumerate(fits):
        assert_allclose(unstandardised(path, index)[0], list(fit["coef"].values()), atol=1e-6)


def test_the_walk_starts_where_the_lasso_keeps_nothing():
    path = lasso_path(sample_of(), [[]])
    assert path.penalties[0] == pytest.approx(expected()["lasso_binomial"]["lambda_max"], rel=1e-4)
    assert not path.weights[0].any() and path.weights[1].any()


def test_the_multinomial_lasso_equals_glmnet():
    fits = expected()["lasso_multinomial_ungrouped"]
    path = lasso_path(sample_of("y3"), [[]], np.array([fit["lambda"] for fit in fits]), EXACT)
    for index, fit in enumerate(fits):
        by_class = np.array([list(row.values()) for row in fit["coef"].values()])
        assert_allclose(unstandardised(path, index), by_class[1:] - by_class[0], atol=1e-6)
        assert_allclose(to_probabilities(apply_scorers([path.scorer(index)], X[:5])), fit["first5_prob"], atol=1e-6)


def test_the_cross_validation_equals_cv_glmnet():
    truth, sample = expected()["lasso_cv"], sample_of()
    folds = [held_out(np.arange(len(X)) % 10 == fold) for fold in range(10)]
    path = lasso_path(sample, [folds], np.array(truth["lambda"]), EXACT)
    mean, error = cross_validated(path, sample, folds, "deviance")
    assert_allclose([mean, error], [truth["cvm"], truth["cvsd"]], atol=1e-6)
    assert path.penalties[chosen_penalty(mean, error, "best")] == truth["lambda_min"]
    assert path.penalties[chosen_penalty(mean, error, "one-se")] == truth["lambda_1se"]
    areas = [roc_auc_score(sample.labels[fold.test], path.held_out[9, 0, 0, fold.test]) for fold in folds]
    assert cross_validated(path, sample, folds, "auc")[0][9] == pytest.approx(np.mean(areas))


@pytest.mark.parametrize(("case", "by_age", "reference"), [("plain", 0, None), ("age", 1, None), ("ref_s1", 0, 0)])
def test_combat_equals_sva(case, by_age, reference):
    table = oracle_table("combat")
    values, batch = table.filter(regex=r"^f\d").to_numpy(), group_indices(table.batch.to_numpy())
    covariates = table[["age"] * by_age].to_numpy(float)
    scale, shift, effects = combat(values, batch, covariates, reference)
    effect = covariates @ effects.T
    truth = oracle_table(f"expected_combat_{case}").drop(columns="id").to_numpy()
    assert (np.abs((values - effect) * scale[batch] + shift[batch] + effect - truth) < 1e-3 * truth.std(axis=0)).all()


@pytest.mark.parametrize("outcome", ["y", "y3"])
@pytest.mark.parametrize("penalty", ["none", "ridge"])
def test_regression_maximises_its_likelihood(outcome, penalty):
    sample = sample_of(outcome).columns(np.arange(12))
    fit = regress(sample, penalty)
    residuals = (np.eye(sample.classes)[sample.labels] - to_probabilities(sample.x @ fit.weights.T + fit.intercepts)).T
    assert bool(fit.ridge) == (penalty == "ridge")
    assert_allclose(residuals.sum(axis=1), 0, atol=1e-4)
    assert_allclose(residuals[1:] @ sample.x, fit.ridge * fit.weights, atol=1e-4)


def test_the_ridge_is_tuned_on_true_held_out_fits():
    fit, sample = regress(sample_of(), "ridge"), sample_of()
    for train, test in sample.folds(5):
        peer = LogisticRegression(C=1 / fit.ridge, tol=1e-8).fit(X[train], sample.labels[train])
        assert_allclose(fit.held_out[test, 0], peer.decision_function(X[test]), atol=0.02)


def test_multinomial_firth_of_two_classes_is_firth():
    table = oracle_table("separation")
    x, y = table[["x1", "x2"]].to_numpy(), table.y.to_numpy()
    fit = fit_multinomial(x, y, 2, firth=True)
    assert_allclose(fit.coefficients[0], fit_logistic(x, y, firth=True).coefficients, atol=1e-4)


@pytest.mark.parametrize("outcome", ["y", "y3"])
def test_the_discriminant_is_the_gaussian_posterior(outcome):
    sample = sample_of(outcome)
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(X, sample.labels)
    weights = peer.coef_ if sample.classes == 2 else peer.coef_[1:] - peer.coef_[0]
    # scikit-learn divides the pooled scatter by the rows, and we, like R, by its degrees of freedom.
    assert_allclose(learn(Discriminant(), sample).scorer.weights, weights * (1 - sample.classes / len(X)), atol=1e-10)


@pytest.mark.parametrize("outcome", ["y", "y3"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_stored_svm_gives_scikit_learns_margins(outcome, kernel):
    sample = sample_of(outcome)
    peer = SVC(C=2, kernel=kernel, gamma=0.5 / 30, class_weight="balanced", decision_function_shape="ovo")
    margins = peer.fit(X, sample.labels).decision_function(X).reshape(len(X), -1)
    if sample.classes == 3:  # its pairs are AB, AC and BC, each positive for its first class
        margins = margins @ np.array([[-2, -1], [-1, -2], [1, -1]]) / 3
    assert_allclose(
        apply_scorers([svm_scorer(Svm(kernel=kernel, balanced=True), sample, 2, 0.5)], X), margins, atol=1e-10
    )


@pytest.mark.parametrize("outcome", ["y", "y3"])
def test_the_trees_vote_like_scikit_learns(outcome):
    sample = sample_of(outcome).rows(np.arange(120))
    peer = ExtraTreesClassifier(400, min_samples_leaf=3, random_state=0).fit(sample.x, sample.labels)
    gaps = forest_shares(grow_forest(Trees(count=2000), sample), X) - peer.predict_proba(X)
    assert np.abs(gaps).mean() < 0.015  # chance alone gives 0.01


def test_mrmr_takes_the_most_relevant_and_then_avoids_its_copy():
    sample = sample_of("y3")
    assert_allclose(f_statistics(sample), f_classif(X, sample.labels)[0])
    best = f_statistics(sample).argmax()
    kept = select([Mrmr(count=3)], sample.columns(np.r_[np.arange(30), best])).names
    assert kept[0] == sample.names[best] and len(set(kept)) == 3


def test_pruning_drops_only_what_a_kept_feature_stands_for():
    kept = select([Prune(threshold=0.5)], sample_of()).names
    close = RAW.corr("spearman").abs() > 0.5
    assert 1 < len(kept) < 30
    assert close.loc[kept, kept].to_numpy().sum() == len(kept)
    assert close.loc[kept].any().all()


def test_the_repeated_lasso_finds_the_features_that_made_the_outcome():
    assert set(select([RepeatedLasso(repeats=20, count=3)], sample_of()).names) == {"f01", "f02", "f08"}


def test_undersampling_balances_and_drops_the_rows_that_look_like_the_other_class():
    labels = (np.arange(len(X)) < 30).astype(np.intp)
    x = X[:, :3] + 6 * (np.arange(len(X)) < 40)[:, None]
    kept = select([Undersample()], replace(sample_of().columns(np.arange(3)), x=x, labels=labels))
    assert np.bincount(kept.labels).tolist() == [30, 30]
    assert not np.isin(kept.patients, np.arange(30, 40)).any()
