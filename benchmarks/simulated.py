"""Synthetic cohorts whose true risks are known: six clinical variables, and 100 features in correlated groups."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.optimize import brentq
from scipy.special import expit

from radcore.domain.arrays import Floats
from radcore.domain.dataset import Dataset, Outcome
from radcore.domain.follow_up import FollowUp, Timing
from radcore.domain.variables import Variable

PREVALENCE = 0.4
HORIZON = 24.0  # months
FEATURES, GROUPS = 100, 10
VARIABLES = (
    Variable("age", "Age"),
    Variable("bmi", "BMI"),
    Variable("marker", "Marker", log_scale=True),
    Variable("enhancement", "Enhancement"),
    Variable("sex", "Sex", levels=("female", "male")),
    Variable("site", "Site", levels=("lower", "middle", "upper")),
)


class Causes(NamedTuple):
    """Standard normal numbers behind the clinical variables, the groups of features, and each feature."""

    clinical: Floats
    groups: Floats
    features: Floats


def _mixed(z: Causes) -> Floats:
    return z.clinical[:, [0, 2]] @ [1, 0.8] + 1.2 * (z.clinical[:, 4] > 0) + z.groups[:, :2] @ [1, 0.5]


TRUTHS: dict[str, Callable[[Causes], Floats]] = {
    "clinical and radiomic": _mixed,
    "all six clinical": lambda z: z.clinical[:, :4].sum(axis=1) + 2 * (z.clinical[:, 4:] > [0, 0.5]).sum(axis=1),
    "one clinical": lambda z: z.clinical[:, 2],
    "three features": lambda z: z.features[:, :3].sum(axis=1),
    "many weak features": lambda z: z.groups @ (1 / np.arange(1, GROUPS + 1)) + z.clinical[:, 0] / 2,
    "not linear": lambda z: 2 * (z.groups[:, 0] > 0) + z.clinical[:, 0] * (1 + z.groups[:, 1] / 2),
}


def simulated(truth: str, auc: float, patients: int, random: Generator) -> tuple[Dataset, Floats]:
    """A cohort and its true risks, which have the given ``auc``."""
    z, (intercept, slope) = _causes(patients, random), _scaling(truth, auc)
    risks = expit(intercept + slope * TRUTHS[truth](z))
    age, bmi, marker, enhancement, sex, site = z.clinical.T
    columns = 60 + 10 * age, 26 + 4 * bmi, np.exp(2 + marker), 70 + 20 * enhancement, sex > 0
    is_skewed = np.arange(FEATURES) % 3 == 0
    dataset = Dataset(
        patients=np.array([f"P{number}" for number in range(patients)]),
        lesions=np.full(patients, ""),
        features=np.where(is_skewed, np.exp(0.7 * z.features), z.features),
        feature_names=tuple(f"original_glcm_F{number}" for number in range(FEATURES)),
        clinical=np.column_stack([*columns, np.digitize(site, [-0.3, 0.5])]),
        variables=VARIABLES,
        labels=(random.random(patients) < risks).astype(np.intp),
        outcome=Outcome("event", ("no", "yes")),
    )
    return dataset, risks


def followed(dataset: Dataset, risks: Floats, random: Generator) -> Dataset:
    """The cohort with exponential times, and these ``risks`` by the horizon. Follow-up ends evenly by thrice it."""
    ends = random.exponential(HORIZON / -np.log1p(-np.minimum(risks, 1 - 1e-12)))
    lost = random.uniform(0, 3 * HORIZON, len(risks))
    return with_follow_up(dataset, FollowUp(np.minimum(ends, lost), (ends <= lost).astype(np.intp)))


def with_follow_up(dataset: Dataset, follow_up: FollowUp) -> Dataset:
    outcome = replace(dataset.outcome, timing=Timing("months", "months", (HORIZON,)))
    return replace(dataset, labels=follow_up.status, follow_up=follow_up, outcome=outcome)


def _causes(patients: int, random: Generator) -> Causes:
    shared, groups = random.normal(size=(patients, 1)), random.normal(size=(patients, GROUPS))
    clinical = 0.4 * shared + np.sqrt(1 - 0.4**2) * random.normal(size=(patients, len(VARIABLES)))
    features = 0.8 * groups[:, np.arange(FEATURES) % GROUPS] + 0.6 * random.normal(size=(patients, FEATURES))
    return Causes(clinical, groups, features)


@cache
def _scaling(truth: str, auc: float) -> tuple[float, float]:
    signal = np.sort(TRUTHS[truth](_causes(20_000, np.random.default_rng(0))))

    def intercept(slope: float) -> float:
        return brentq(lambda shift: expit(shift + slope * signal).mean() - PREVALENCE, -100, 100)

    def area(slope: float) -> float:
        risks = expit(intercept(slope) + slope * signal)
        return risks @ (1 - risks).cumsum() / risks.sum() / (1 - risks).sum()

    slope = brentq(lambda slope: area(slope) - auc, 0, 10)
    return intercept(slope), slope
