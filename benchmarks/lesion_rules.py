"""The three rules for lesions, on patients that the model never saw, where the outcome is the patient's.

python -m benchmarks.lesion_rules FEATURES.csv, which ``radcore extract`` made from the LIDC nodules' labels.csv.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.timing import print_table
from radcore.domain.dataset import Dataset, Outcome
from radcore.domain.findings import Refusal
from radcore.modelling.checks import check_cohort
from radcore.modelling.cohort import TrainingCohort, group_indices, patient_folds
from radcore.modelling.predictors import Learner
from radcore.modelling.sample import Notes
from radcore.schemas.model import RADIOMICS
from radcore.schemas.recipe import load_recipe
from radcore.stats.logistic import fit_logistic
from radcore.stats.roc import macro_auc
from radcore.tables.dataset import build_dataset
from tests.support.needs import SHARED_DATA

RULES = "highest", "largest", "mean"
TRUTHS = "one lesion is enough", "the largest lesion decides", "every lesion is alike"
Splits = Iterator[tuple[Dataset, Dataset]]


def simulated(truth: str, patients: int, random: np.random.Generator) -> Dataset:
    """One to six lesions each. Three of 30 features and, weakly, the volume tell an affected lesion."""
    owner = np.arange(patients).repeat(np.minimum(random.geometric(0.45, patients), 6))
    x = np.sqrt(0.3) * random.normal(size=(patients, 30))[owner] + np.sqrt(0.7) * random.normal(size=(len(owner), 30))
    ill = random.random(patients) < 0.4
    order = x[:, -1] if truth == TRUTHS[1] else random.random(len(owner))
    affected = ill[owner] & ((truth == TRUTHS[2]) | (order == np.array([order[owner == k].max() for k in owner])))
    x[affected, :3] += 0.6 if truth == TRUTHS[2] else 1.2
    x[:, -1] = np.exp(x[:, -1] + 0.5 * affected)
    names = *(f"original_glcm_F{index}" for index in range(29)), "original_shape_MeshVolume"
    ids, outcome = (owner.astype(str), np.arange(len(owner)).astype(str)), Outcome("ill", ("no", "yes"), True)
    return Dataset(*ids, x, names, x[:, :0], (), ill[owner].astype(np.intp), outcome)


def simulations(truth: str, patients: int, count: int) -> Splits:
    for seed in range(count):
        random = np.random.default_rng(seed)
        yield simulated(truth, patients, random), simulated(truth, 1000, random)


def by_patient(lesions: Dataset, repeats: int) -> Splits:
    """Five-fold splits, with the outcome "has such a lesion"."""
    patients = group_indices(lesions.patients)
    labels = (np.bincount(patients, lesions.labels) > 0).astype(np.intp)[patients]
    dataset = replace(lesions, labels=labels, outcome=replace(lesions.outcome, per_patient=True))
    for seed in range(repeats):
        for split in patient_folds(labels, patients, 5, np.random.default_rng(seed)):
            yield dataset.take(split.train), dataset.take(split.test)


def measured(splits: list[tuple[Dataset, Dataset]], rule: str) -> str:
    """The mean AUC, and the calibration slope of all the held-out risks together."""
    recipe, tested = load_recipe().model_copy(update={"lesions": rule}), []
    for training, test in splits:
        try:
            predictor = Learner(recipe, check_cohort(recipe, training, Notes()), (0,)).fit(RADIOMICS).predictor
        except Refusal as refusal:
            return refusal.finding.code
        fresh = TrainingCohort.of(test)
        tested.append((fresh.unit_labels, fresh.probabilities(predictor)))
    labels, risks = map(np.concatenate, zip(*tested, strict=True))
    slope = fit_logistic(np.log(risks[:, 1:] / risks[:, :1]), labels).coefficients[1]
    return f"{np.mean([macro_auc(*one) for one in tested]):.3f} ({slope:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", type=Path)
    parser.add_argument("--cohorts", type=int, default=20)
    options = parser.parse_args()
    nodules, _ = build_dataset(options.features, "malignant", patient="patient_id", features="original_*")
    prostate_file = SHARED_DATA / "prostate_lesions" / "toivonen2019_lesion_radiomics.csv.gz"
    settings = {"LIDC, a malignant nodule": by_patient(nodules, 2)}
    for group in ("1", "-1"):
        prostate, _ = build_dataset(prostate_file, "gleason_group", positive=group, patient="id")
        settings[f"Prostate, a lesion of Gleason group {group}"] = by_patient(prostate, 2)
    settings |= {f"{truth}, n = {n}": simulations(truth, n, options.cohorts) for truth in TRUTHS for n in (80, 300)}
    rows = ((name, list(splits)) for name, splits in settings.items())
    print_table(["AUC (slope)", *RULES], ([name, *(measured(splits, rule) for rule in RULES)] for name, splits in rows))


if __name__ == "__main__":
    main()
