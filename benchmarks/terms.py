"""How much of a true U-shape and a true interaction the default recipe recovers, in synthetic cohorts.

The share recovered is the slope of the fitted effect on the true one, in fresh patients. The error is the root mean
square of their risks' errors. "Neither" has a straight truth, and shows what asking for the terms needlessly costs.
"""

import argparse
from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.special import expit

from benchmarks.timing import print_table
from radcore.domain.dataset import Dataset, Outcome
from radcore.domain.variables import Variable
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.predictors import Learner
from radcore.predict.predictor import dataset_values, log_odds
from radcore.schemas.model import CLINICAL
from radcore.schemas.recipe import load_recipe

VARIABLES = Variable("x", "X"), Variable("z", "Z"), Variable("group", "Group", levels=("a", "b"))
# The size of the U-shape and of the interaction, and the terms that are asked for.
TRUTHS = {
    "U-shape": (0.6, 0.0, {"splines": "x"}),
    "Interaction": (0.0, 1.2, {"interactions": "z:group"}),
    "Neither": (0.0, 0.0, {"splines": "x", "interactions": "z:group"}),
}
_FRESH = 4000


def simulated(
    curve: float, interaction: float, count: int, random: np.random.Generator
) -> tuple[Dataset, np.ndarray, np.ndarray]:
    """The cohort, its true log-odds, and the part of those that straight lines cannot fit."""
    x, z, group = *random.normal(size=(2, count)), random.integers(2, size=count)
    effect = curve * (x**2 - 1) + interaction * z * (group - 0.5)
    odds = effect + 0.3 * x + 0.5 * z + 0.4 * group - 0.8
    names, labels = np.arange(count).astype(str), (random.random(count) < expit(odds)).astype(np.intp)
    dataset = Dataset(
        patients=names,
        lesions=names,
        features=np.empty((count, 0)),
        feature_names=(),
        clinical=np.column_stack([60 + 10 * x, 25 + 4 * z, group]),
        variables=VARIABLES,
        labels=labels,
        outcome=Outcome("event", ("no", "yes")),
    )
    return dataset, odds, effect


def rows(cohorts: int, seed: int) -> Iterator[tuple[object, ...]]:
    for (name, (curve, interaction, asked)), patients in product(TRUTHS.items(), (100, 300, 1000)):
        random, straight = np.random.default_rng((seed, patients)), load_recipe()
        fresh, truth, effect = simulated(curve, interaction, _FRESH, random)
        parts, found = np.column_stack([effect, np.ones(_FRESH), fresh.clinical]), []
        for _ in range(cohorts):
            cohort = TrainingCohort.of(simulated(curve, interaction, patients, random)[0])
            fits = (Learner(one, cohort, (0,)).fit(CLINICAL) for one in (straight, straight.with_terms(**asked)))
            odds = np.column_stack([log_odds(fit.predictor, dataset_values(fresh)) for fit in fits])
            errors = np.sqrt(((expit(odds) - expit(truth)[:, None]) ** 2).mean(axis=0))
            found.append([np.linalg.lstsq(parts, odds[:, 1])[0][0], *errors])
        share, without, with_terms = np.median(found, axis=0)
        yield name, patients, f"{share:.0%}" if effect.any() else "", f"{without:.3f}", f"{with_terms:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=100, help="For each truth and size.")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    header = ["Truth", "Patients", "Share recovered", "Error without the terms", "Error with them"]
    print_table(header, rows(options.cohorts, options.seed))


if __name__ == "__main__":
    main()
