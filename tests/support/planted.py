"""Synthetic datasets and predictions with a known truth."""

from dataclasses import replace

import numpy as np

from radcore.domain.dataset import Dataset, Outcome
from radcore.domain.follow_up import FollowUp, Timing
from radcore.domain.predictions import PredictionKind, Predictions
from radcore.domain.variables import Variable
from radcore.modelling.checks import check_cohort
from radcore.modelling.describe import describe
from radcore.modelling.predictors import Learner, roles_of
from radcore.modelling.sample import Notes
from radcore.schemas.recipe import load_recipe

VARIABLES = (Variable("age", "Age", "years"), Variable("grade", "Grade", levels=("low", "medium", "high")))


def quick(name, **validation):
    return load_recipe(name).validated_by(**{"repeats": 1, "refits": 3} | validation)


def cohort(counts=(40, 30), features=30, lesions=1, signal=0.0, seed=0, series=("",), per_patient=True):
    """``counts`` patients of each class. Features correlate 0.7 in blocks of ten, and a patient's lesions 0.5.

    Class ``k`` moves feature ``10 * (k - 1)`` by ``signal``. The last feature is a volume, and says nothing.
    """
    random = np.random.default_rng(seed)
    labels = random.permutation(np.repeat(np.arange(len(counts)), counts))
    owner = np.arange(len(labels)).repeat(lesions)

    def noise(rows):
        blocks = random.normal(size=(rows, features // 10 + 1)).repeat(10, axis=1)[:, :features]
        return np.sqrt(0.7) * blocks + np.sqrt(0.3) * random.normal(size=(rows, features))

    x = np.sqrt(0.5) * (noise(len(labels))[owner] + noise(len(owner)))
    for label in range(1, len(counts)):
        x[labels[owner] == label, 10 * (label - 1)] += signal
    x[:, -1] = np.exp(x[:, -1])
    names = [*(f"original_glcm_F{index}" for index in range(features - 1)), "original_shape_MeshVolume"]
    prefixes = [series[index % len(series)] for index in range(features)]
    days = np.datetime64("2020-01-01") + np.arange(len(labels))
    return Dataset(
        patients=np.array([f"P{index:04}" for index in owner]),
        lesions=np.tile(np.arange(lesions), len(labels)).astype(str),
        features=x,
        feature_names=tuple(
            f"{prefix}__{name}" if prefix else name for prefix, name in zip(prefixes, names, strict=True)
        ),
        clinical=np.column_stack([random.normal(50, 10, len(labels)), random.integers(3, size=len(labels))])[owner],
        variables=VARIABLES,
        labels=labels[owner],
        outcome=Outcome("event", ("no", "yes") if len(counts) == 2 else tuple("ABCDE"[: len(counts)]), per_patient),
        context={"date": days.astype(str)[owner], "centre": np.array(["north", "south", "west"])[owner % 3]},
    )


def one_lesion_tells(patients, seed=0):
    """Three lesions each. Half the patients have the event, which shows in one feature of one of their lesions."""
    dataset = cohort((patients - patients // 2, patients // 2), features=12, lesions=3, seed=seed)
    features = dataset.features.copy()
    features[(dataset.labels == 1) & (dataset.lesions == "1"), 0] += 2.5
    outcome = Outcome("event", ("no", "yes"), per_patient=True)
    return replace(dataset, features=features, clinical=features[:, :0], variables=(), outcome=outcome)


def followed(dataset, effect=0.0, seed=0, horizons=(24.0, 12.0), competing=0.0, censoring=1 / 80):
    """The dataset with a time to relapse, in months. The first feature's log hazard ratio is ``effect``."""
    random = np.random.default_rng((seed, 1))
    _, first, owner = np.unique(dataset.patients, return_index=True, return_inverse=True)
    hazards = np.ones((len(first), 3)) * [censoring, 1 / 30, competing]
    hazards[:, 1] *= np.exp(effect * dataset.features[first, 0])
    ends = random.exponential(size=hazards.shape) / np.maximum(hazards, 1e-12)
    follow_up = FollowUp(np.ceil(ends.min(axis=1)), ends.argmin(axis=1)).take(owner)
    timing = Timing("months", "months", horizons, "death" if competing else "")
    outcome = replace(dataset.outcome, name="relapse", timing=timing)
    return replace(dataset, labels=follow_up.events.astype(np.intp), follow_up=follow_up, outcome=outcome)


def predictions_of(labels, risks, patients=None, classes=("no", "yes"), kind=PredictionKind.OUT_OF_FOLD, **options):
    risks = np.asarray(risks, dtype=float)
    rows = np.arange(len(risks)).astype(str)
    probabilities = np.column_stack([1 - risks, risks]) if risks.ndim == 1 else risks
    patients = rows if patients is None else np.asarray(patients).astype(str)
    labels = np.asarray(labels, dtype=np.intp)
    return Predictions(kind, Outcome("relapse", classes), patients, rows, labels, probabilities, **options)


def fit(recipe, dataset, seed=0):
    """The predictors that ``training.train_and_validate`` would save, with neither validation nor intervals."""
    cohort = check_cohort(recipe, dataset, Notes())
    learner = Learner(recipe, cohort, (seed,))
    predictors = {role: learner.fit(role).predictor for role in roles_of(recipe, cohort.dataset)}
    return describe(recipe, cohort, seed, predictors)
