"""Modelling at 150 patients by 1,000 features, in CPU seconds on one thread. The first table needs R's glmnet."""

import os
import shutil
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.timing import best_times, print_table
from radcore.domain.follow_up import FollowUp
from radcore.modelling.lasso import TOLERANCE, Lassos, lasso_path
from radcore.modelling.regression import standardised
from radcore.modelling.sample import Notes, Sample, held_out_fits
from radcore.schemas.recipe import load_recipe
from radcore.services.training.in_table import train_dataset
from radcore.stats.auc_intervals import Fold
from radcore.stats.bootstrap import Patients
from radcore.stats.concordance import harrell_c, uno_c, validated_c_index, validated_timed_auc
from radcore.tables.write import write_table
from tests.support.planted import cohort, followed

DATASET = cohort(counts=(90, 60), features=1000, signal=1.0, per_patient=False)
PEER_FOLDS = 2
Row = tuple[object, ...]


def lasso_rows(follow_up: FollowUp | None = None) -> Iterator[Row]:
    """The same 100 penalties and 10 folds. The error is the deviance's greatest distance from a fully converged fit."""
    x, labels = standardised(DATASET.features)[0], DATASET.labels if follow_up is None else follow_up.status
    sample = Sample(
        x,
        np.array(DATASET.feature_names),
        labels,
        np.arange(len(x)),
        2,
        np.random.default_rng(0),
        Notes(),
        follow_up=follow_up,
    )
    folds = sample.folds(10)
    penalties = Lassos(sample, [], TOLERANCE).penalties()[0] * np.geomspace(1, 0.01, 100)

    def deviance(tolerance: float = TOLERANCE) -> np.ndarray:
        return lasso_path(sample, [folds], penalties, tolerance).deviance[:, 0]

    exact = deviance(1e-16)
    ours = best_times({"": deviance}, clock=time.process_time)[""]
    yield "radcore", ours, np.abs(deviance() - exact).max(), 1.0
    if shutil.which("Rscript"):
        with TemporaryDirectory() as folder:
            for name, array in {
                "x": x,
                "y": labels if follow_up is None else np.column_stack([follow_up.times, labels]),
                "folds": held_out_fits(folds, len(x)),
                "penalties": penalties,
            }.items():
                np.savetxt(Path(folder) / name, array)
            command = ["Rscript", str(Path(__file__).with_name("glmnet.R")), folder, "5"]
            seconds, *theirs = map(float, subprocess.check_output(command).split())
        yield "cv.glmnet", seconds, np.abs(theirs - exact).max(), seconds / ours


def follow_up_of(scores: np.ndarray) -> FollowUp:
    """Exponential times with these log hazard ratios, of which about 40% are censored."""
    random = np.random.default_rng(0)
    event, lost = random.exponential(np.exp(scores.mean() - scores)), random.uniform(0, 2.2, len(scores))
    return FollowUp(np.minimum(event, lost), (event <= lost).astype(np.intp))


def concordance_rows() -> Iterator[Row]:
    """At 100,000 and a million rows, with no ties in time or risk."""
    seconds = []
    for rows in (10**5, 10**6):
        scores = np.random.default_rng(1).normal(size=rows)
        follow_up, patients = follow_up_of(scores), Patients(np.arange(rows), rows)
        everyone = [Fold(patients.of_row, scores[:, None])]
        calls = {
            "Harrell's C": partial(harrell_c, follow_up, scores),
            "Harrell's C with its interval": partial(validated_c_index, follow_up, patients, everyone),
            "Uno's C": partial(uno_c, follow_up, scores, 1.0),
            "AUC at a horizon with its interval": partial(validated_timed_auc, follow_up, 1.0, patients, everyone),
        }
        seconds.append(best_times(calls, 2, time.process_time))
    for name in calls:
        yield name, *(found[name] for found in seconds)


def peer_fold(train: np.ndarray, test: np.ndarray) -> float:
    """One outer fold's scaling and lasso, on as many penalties and folds. It is spared the clinical regression."""
    x, centre, spread = standardised(DATASET.features[train])
    strongest = np.abs(x.T @ DATASET.labels[train]).max()
    costs = 1 / (strongest * np.geomspace(1, 0.01, 34))
    options = {"l1_ratios": (1,), "solver": "liblinear", "scoring": "neg_log_loss", "cv": 10}
    with warnings.catch_warnings(action="ignore"):
        lasso = LogisticRegressionCV(Cs=costs, **options).fit(x, DATASET.labels[train])
    return roc_auc_score(DATASET.labels[test], lasso.decision_function((DATASET.features[test] - centre) / spread))


def nested_rows() -> Iterator[Row]:
    """25 outer folds and the final fit. The peer runs a few of them, and its time is scaled up."""
    recipe = load_recipe("standard").validated_by(refits=0)
    ours = best_times({"": lambda: train_dataset(DATASET, recipe, jobs=1)}, 3, time.process_time)[""]
    yield "radcore, all four compared models", ours, 1.0
    splits = list(StratifiedKFold(5, shuffle=True, random_state=0).split(DATASET.features, DATASET.labels))[:PEER_FOLDS]
    peer = best_times({"": lambda: [peer_fold(*split) for split in splits]}, 1, time.process_time)[""] * 26 / PEER_FOLDS
    yield "LogisticRegressionCV (liblinear), radiomics alone", peer, peer / ours


def timed_rows() -> Iterator[Row]:
    """Each recipe as shipped, with its validation and refits, on a time to an event."""
    dataset = followed(DATASET, effect=0.7)
    for name in ("standard", "auto"):
        run = partial(train_dataset, dataset, load_recipe(name), jobs=1)
        yield name, best_times({"": run}, 2, time.process_time)[""]


def command_rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        table = Path(folder) / "table.csv"
        rows = np.column_stack([DATASET.labels, DATASET.clinical[:, 0], DATASET.features]).tolist()
        write_table(["event", "age", *DATASET.feature_names], rows, table)
        command = [sys.executable, "-m", "radcore", "train", table, "--outcome=event", "--clinical=age", "-o", folder]
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}

        def run() -> None:
            subprocess.run(command, check=True, capture_output=True, env=environment)

        yield "radcore train, first after an install", best_times({"": run}, 1)[""]
        yield "radcore train, with its intervals and report", best_times({"": run}, 3)[""]
    yield (
        "Validation and intervals in Python, one core",
        best_times({"": lambda: train_dataset(DATASET, jobs=1)}, 2)[""],
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        print_table(["Lasso, 100 penalties, 10 folds", "Seconds", "Error", "Times radcore's"], lasso_rows())
        timed = follow_up_of(0.6 * standardised(DATASET.features)[0][:, :3].sum(axis=1))
        print_table(["Cox lasso, 100 penalties, 10 folds", "Seconds", "Error", "Times radcore's"], lasso_rows(timed))
        print_table(["Measure", "Seconds at 100,000 rows", "At a million"], concordance_rows())
        print_table(["Nested run of standard", "Seconds", "Times radcore's"], nested_rows())
        print_table(["A whole run for a time to an event", "Seconds"], timed_rows())
    print_table(["The whole of standard", "Wall seconds"], command_rows())
