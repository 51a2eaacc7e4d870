"""scikit-survival's learners on given folds. It is under the GPL, so this script runs in an interpreter of its own.

Usage: python survival_peer.py COHORT.npz SCORES.npz. The scores are by learner, as folds by rows.
"""

import sys
import warnings

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv


def coxnet(x: np.ndarray, y: np.ndarray, fresh: np.ndarray, l1_ratio: float, shortest: float = 0.05) -> np.ndarray:
    """At the penalty with the best C in five inner folds, as scikit-survival's guide chooses it."""
    try:
        whole = CoxnetSurvivalAnalysis(l1_ratio=l1_ratio, n_alphas=20, alpha_min_ratio=shortest, tol=1e-5).fit(x, y)
        merits = np.zeros(len(whole.alphas_))
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(x, y["event"]):
            inner = CoxnetSurvivalAnalysis(l1_ratio=l1_ratio, alphas=whole.alphas_, tol=1e-5).fit(x[train], y[train])
            for index, weights in enumerate(inner.coef_.T):
                merits[index] += concordance_index_censored(y["event"][test], y["time"][test], x[test] @ weights)[0]
    except ArithmeticError:  # it diverged, and asks for stronger penalties
        return coxnet(x, y, fresh, l1_ratio, shortest**0.75)
    merits[~whole.coef_.any(axis=0)] = -1
    return fresh @ whole.coef_[:, merits.argmax()]


def scores(x: np.ndarray, y: np.ndarray, train: np.ndarray) -> dict[str, np.ndarray]:
    x = StandardScaler().fit(x[train]).transform(x)
    forest = RandomSurvivalForest(200, min_samples_leaf=5, low_memory=True, random_state=0).fit(x[train], y[train])
    return {
        "Elastic net": coxnet(x[train], y[train], x, 0.5),
        "Lasso": coxnet(x[train], y[train], x, 1.0),
        "Forest": forest.predict(x),
    }


if __name__ == "__main__":
    cohort = np.load(sys.argv[1])
    outcome = Surv.from_arrays(cohort["events"], cohort["times"])
    with warnings.catch_warnings(action="ignore"):
        folds = [scores(cohort["x"], outcome, train) for train in cohort["training"]]
    np.savez(sys.argv[2], **{name: [fold[name] for fold in folds] for name in folds[0]})
