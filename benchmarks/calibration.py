"""How the saved model's risks hold on fresh patients, in synthetic cohorts of several sizes, strengths and truths.

A cohort is worse than a constant if its model's Brier score is above that of giving everyone its own event rate.
For a time to an event, risks are those by a horizon, the rate is Kaplan and Meier's, and the slope is Cox's until then.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from scipy.special import expit

from benchmarks.simulated import HORIZON, TRUTHS, followed, simulated
from benchmarks.timing import print_table
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.predictors import Learner, roles_of
from radcore.predict.predictor import dataset_values, log_odds
from radcore.predict.risks import risks_from
from radcore.schemas.recipe import load_recipe
from radcore.services.pools.workers import Workers
from radcore.stats.cox import fit_cox
from radcore.stats.incidence import incidence
from radcore.stats.logistic import fit_logistic

SIZES, AUCS = (60, 100, 300), (0.72, 0.78, 0.88)
_FRESH = 2000


def measure(job: tuple[str, float, int, str, int, int, bool], timed: bool = False) -> np.ndarray:
    """For each cohort, its slope and whether it is worse than a constant. A constant risk has no slope."""
    name, auc, patients, truth, cohorts, seed, features_alone = job
    random, recipe, rows = np.random.default_rng((seed, patients, [*TRUTHS].index(truth))), load_recipe(name), []
    fresh, risks = simulated(truth, auc, _FRESH, random)
    for _ in range(cohorts):
        dataset, own_risks = simulated(truth, auc, patients, random)
        if features_alone:
            dataset = replace(dataset, variables=(), clinical=dataset.clinical[:, :0])
        if timed:
            dataset = followed(dataset, own_risks, random)
        predictor = Learner(recipe, TrainingCohort.of(dataset), (0,)).fit(roles_of(recipe, dataset)[0]).predictor
        linear = log_odds(predictor, dataset_values(fresh))
        if timed:
            seen = followed(fresh, risks, random).follow_up.until(HORIZON)
            slope = fit_cox(linear, seen.times, seen.events).coefficients[0]
            given, constant = risks_from(predictor, linear.T, [HORIZON]), incidence(dataset.follow_up).at(HORIZON).value
        else:
            slope, given, constant = fit_logistic(linear, risks).coefficients[1], expit(linear), dataset.labels.mean()
        excess = ((given[:, 0] - risks) ** 2).mean() - ((constant - risks) ** 2).mean()
        rows.append((slope, excess > 1e-9) if np.ptp(linear) else (np.nan, False))
    return np.array(rows)


def main() -> None:
    from benchmarks.calibration import measure  # under a name that the workers can import

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=["standard", "auto"])
    parser.add_argument("--cohorts", type=int, default=100, help="For each truth, strength and size.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--features-alone", action="store_true", help="Train without the clinical variables.")
    parser.add_argument("--time", action="store_true", help="The outcome is a time to an event.")
    parser.add_argument("-j", "--jobs", type=int)
    options = parser.parse_args()

    def rows(workers: Workers) -> Iterator[tuple[object, ...]]:
        for name, auc, patients in product(options.recipes, AUCS, SIZES):
            common = options.cohorts, options.seed, options.features_alone
            jobs = [(name, auc, patients, truth, *common) for truth in TRUTHS]
            found = np.array(list(workers.map(partial(measure, timed=options.time), jobs)))
            cells = [f"{np.nanmedian(part[..., 0]):.2f} ({part[..., 1].mean():.0%})" for part in (found, *found)]
            yield name, auc, patients, *cells

    print("The median calibration slope, and the share of cohorts worse than a constant.\n")
    with Workers(options.jobs) as workers:
        print_table(["Recipe", "True AUC", "Patients", "All", *TRUTHS], rows(workers))


if __name__ == "__main__":
    main()
