"""How often the verdict says that radiomics adds, and how often its intervals cover, in synthetic cohorts.

``python -m benchmarks.error_rates [COHORTS] [RECIPE] [JOBS]``. The truth for an interval is what the run's own final
models score on 5,000 fresh patients.
"""

import sys
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from benchmarks.timing import print_table
from radcore.domain.dataset import Dataset, Outcome
from radcore.domain.variables import Variable
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.comparison import AddedValue, answer
from radcore.modelling.validation import apparent_on
from radcore.schemas.model import CLINICAL, COMBINED, RADIOMICS, SIZE
from radcore.schemas.recipe import load_recipe
from radcore.services.pools.workers import Workers
from radcore.services.training.in_table import train_dataset

FEATURES, GROUPS, FRESH = 50, 5, 5000
VARIABLES = tuple(Variable(name, name) for name in ("age", "bmi", "marker"))


class Setting(NamedTuple):
    """``clinical``, ``size`` and ``texture`` are each cause's log odds ratio for one standard deviation."""

    name: str
    patients: int
    clinical: float = 0.0
    size: float = 0.0
    texture: float = 0.0
    echo: str = ""  # what two of the groups of features copy, with noise
    lesions: int = 1

    @property
    def question(self) -> tuple[str, str]:
        return (RADIOMICS, SIZE) if self.size else (COMBINED, CLINICAL)


SETTINGS = (
    Setting("Null: nothing predicts", 100),
    Setting("Null: noise beside clinical variables", 60, clinical=0.8),
    Setting("Null: noise beside clinical variables", 200, clinical=0.8),
    Setting("Null: the same, three lesions each", 60, clinical=0.8, lesions=3),
    Setting("Null: features echo a clinical variable", 100, clinical=0.8, echo="marker"),
    Setting("Null: features echo size", 100, size=1.0, echo="size"),
    Setting("Signal: odds ratio 2.7", 100, clinical=0.8, texture=1.0),
    Setting("Signal: odds ratio 2.7", 300, clinical=0.8, texture=1.0),
    Setting("Signal: odds ratio 7.4", 100, clinical=0.8, texture=2.0),
)


def cohort(setting: Setting, patients: int, random: Generator) -> Dataset:
    clinical, size = random.normal(size=(patients, len(VARIABLES))), random.normal(size=patients)
    groups, owner = random.normal(size=(patients, GROUPS)), np.arange(patients).repeat(setting.lesions)
    odds = setting.clinical * (clinical[:, 0] + clinical[:, 2]) + setting.size * size + setting.texture * groups[:, 0]
    if setting.echo:
        groups[:, -2:] = (size if setting.echo == "size" else clinical[:, 2])[:, None]
    features = 0.8 * groups[owner][:, np.arange(FEATURES) % GROUPS] + 0.6 * random.normal(size=(len(owner), FEATURES))
    return Dataset(
        patients=np.array([f"P{number}" for number in owner]),
        lesions=np.tile(np.arange(setting.lesions), patients).astype(str),
        features=np.column_stack([features, np.exp(size[owner])]),
        feature_names=(*(f"original_glcm_F{number}" for number in range(FEATURES)), "original_shape_MeshVolume"),
        clinical=clinical[owner],
        variables=VARIABLES,
        labels=(random.random(patients) < expit(odds - 0.5)).astype(np.intp)[owner],
        outcome=Outcome("event", ("no", "yes"), setting.lesions > 1),
    )


def measured(recipe: str, setting: Setting, seed: int) -> tuple[float, ...]:
    random, (role, baseline) = np.random.default_rng((SETTINGS.index(setting), seed)), setting.question
    run = train_dataset(cohort(setting, setting.patients, random), load_recipe(recipe).validated_by(refits=0), seed, 1)
    fresh = TrainingCohort.of(cohort(setting, FRESH, random))
    truth = {name: apparent_on(fresh, run.model.predictors[name]).concordance for name in setting.question}
    gap = next(one for one in run.differences if (one.role, one.baseline) == setting.question)
    said, (low, high), gain = answer(gap, run.compared), run.compared[role].auc_ci, truth[role] - truth[baseline]
    claims = said is AddedValue.ADDS, said is AddedValue.WORSE, said is AddedValue.TOO_FEW
    return gain, *claims, low <= truth[role] <= high, gap.ci[0] <= gain <= gap.ci[1]


def rows(cohorts: int, recipe: str, workers: Workers) -> Iterator[tuple[object, ...]]:
    for setting in SETTINGS:
        gain, *shares = np.mean(list(workers.map(partial(measured, recipe, setting), range(cohorts))), axis=0)
        yield setting.name, setting.patients, f"{gain:+.3f}", *(f"{share:.1%}" for share in shares)


def main(cohorts: str = "200", recipe: str = "standard", jobs: str = "1") -> None:
    header = "Truth", "Patients", "True gain", "Adds", "Does worse", "Too few", "AUC covered", "Gain covered"
    with Workers(int(jobs)) as workers:
        print_table(header, rows(int(cohorts), recipe, workers))


if __name__ == "__main__":
    main(*sys.argv[1:])
