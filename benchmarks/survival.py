"""Harrell's C of ``auto`` and ``standard`` for a time to an event, beside scikit-survival on the same folds.

Every learner has the features alone. The figure is the mean over the folds. ``--peer`` is a Python that has
scikit-survival, and the peers' scores are kept in ``--cache``.
"""

import argparse
import hashlib
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from benchmarks.simulated import followed, simulated, with_follow_up
from benchmarks.timing import print_table
from radcore.domain.arrays import Floats
from radcore.domain.dataset import Dataset, Outcome
from radcore.domain.follow_up import FollowUp
from radcore.modelling.cohort import Split, TrainingCohort, held_out
from radcore.modelling.predictors import Learner
from radcore.modelling.regression import standardised
from radcore.predict.predictor import dataset_values, log_odds
from radcore.schemas.model import RADIOMICS
from radcore.schemas.recipe import load_recipe
from radcore.services.extraction.region import extract
from radcore.stats.concordance import harrell_c
from radcore.stats.groups import ranks
from tests.support.needs import SHARED_DATA

RECIPES = "auto", "standard"
PEERS = "Elastic net", "Lasso", "Forest"
_DRAWS, _PATIENTS = 4, 120
Observed = tuple[str, pd.DataFrame, pd.Series, pd.Series]  # a name, the features, the times and the events
_PEER = Path(__file__).with_name("survival_peer.py")


class Comparison(NamedTuple):
    """Those of one name share a row."""

    name: str
    dataset: Dataset
    splits: list[Split]


def observed(random: Generator) -> Iterator[Comparison]:
    """Real features and real follow-up, in three repeats of five folds."""
    for name, table, times, events in (_lung1(), _sarcoma(), _kidney(), _breast()):
        dataset = with_follow_up(_features(table), FollowUp(times.to_numpy(float) + 1, events.to_numpy(np.intp)))
        cohort = TrainingCohort.of(dataset)
        yield Comparison(name, dataset, [split for _ in range(3) for split in cohort.folds(5, random)])


def _lung1() -> Observed:
    table = pd.read_excel(SHARED_DATA / "lung1_survival" / "extracted_features_full.xlsx", engine="calamine")
    table = table.set_index(table.Patient.str[:9]).groupby(level=0).first().filter(regex="^(original|log|wavelet)")
    deaths = pd.read_csv(SHARED_DATA / "lung1_survival" / "Lung1_clinical_v3.csv", index_col=0).loc[table.index]
    return "Lung1, CT", table, deaths["Survival.time"], deaths["deadstatus.event"]


def _sarcoma() -> Observed:
    folder = SHARED_DATA / "sts_sarcoma"
    scans = pd.read_csv(folder / "manifest.csv", index_col=0).query("modality == 'PET'")
    table = pd.DataFrame([extract(folder / scan.image, folder / scan.mask) for scan in scans.itertuples()])
    clinical = pd.read_csv(folder / "clinical.csv", index_col=0, na_values="--").loc[scans.index]
    relapse, last = (clinical[f"Time – diagnosis to {end} (days)"] for end in ("outcome", "last follow-up"))
    return "Sarcoma, PET", table, relapse.fillna(last), relapse.notna()


def _kidney() -> Observed:
    table = pd.read_csv(SHARED_DATA / "kits" / "kits23_clinical.csv").dropna(subset="vital_days_after_surgery")
    known = table.filter(regex="^(gender|bmi|age_at|smoking|radiographic|patholog|tumor_|comorbidities)")
    return "KiTS, clinical", pd.get_dummies(known), table.vital_days_after_surgery, table.vital_status == "dead"


def _breast() -> Observed:
    table = pd.read_csv(SHARED_DATA / "breast_survival" / "gbsg_n686.csv").iloc[::4]
    return "GBSG, a quarter", pd.get_dummies(table.loc[:, "age":"pgr"]), table.days, table.event


def from_classes(random: Generator) -> Iterator[Comparison]:
    """Real features, with synthetic times in which the table's own event has four times the hazard."""
    tables = {path.name.removesuffix(".csv.gz"): path for path in sorted((SHARED_DATA / "radmlbench").glob("*.gz"))}
    for name, path in tables.items():
        if len(table := pd.read_csv(path, index_col="ID")) >= 90:
            risks = _risks(np.log(4) * table.pop("Target").to_numpy(float))
            dataset = followed(_features(table), risks, random)
            yield Comparison(name, dataset, TrainingCohort.of(dataset).folds(5, random))


def planted(random: Generator) -> Iterator[Comparison]:
    """The features of 976 lung cancers, with synthetic times. A fit learns from 120 and is judged on the others."""
    lungs = pd.read_csv(SHARED_DATA / "nsclc_multicentre" / "hosny2018_six_cohorts.csv.gz")
    cohort = _features(lungs.filter(regex="_(shape|firstorder|gl[a-z]+|ngtdm)_"))
    z = standardised(ranks(cohort.features))[0]

    def some(count: int) -> Floats:
        return z[:, random.choice(z.shape[1], count, replace=False)]

    truths: dict[str, tuple[float, Callable[[], Floats]]] = {
        "Death by two years": (0.9, lambda: 1.0 - lungs.surv2yr.to_numpy()),
        "One feature, strong": (1.0, lambda: some(1)[:, 0]),
        "Three features, strong": (1.0, lambda: some(3).sum(axis=1)),
        "Three features, weak": (0.5, lambda: some(3).sum(axis=1)),
        "All features, strong": (1.0, lambda: z @ random.normal(size=z.shape[1])),
        "All features, weak": (0.5, lambda: z @ random.normal(size=z.shape[1])),
        "A threshold and a product": (1.0, lambda: 2 * (some(1)[:, 0] > 0.5) + some(2).prod(axis=1)),
    }
    for name, (spread, truth) in truths.items():
        for _ in range(_DRAWS):
            scores = spread * standardised(truth()[:, None])[0][:, 0]
            yield Comparison(name, followed(cohort, _risks(scores), random), [_one_split(len(z), random)])


def synthetic(random: Generator) -> Iterator[Comparison]:
    """100 synthetic features. A fit learns from 120 patients and is judged on 880."""
    for truth in ("three features", "many weak features", "not linear"):
        for auc in (0.68, 0.85):
            for _ in range(_DRAWS):
                cohort, risks = simulated(truth, auc, 1000, random)
                dataset = followed(_features(pd.DataFrame(cohort.features)), risks, random)
                yield Comparison(f"{truth.capitalize()}, AUC {auc}", dataset, [_one_split(len(risks), random)])


KINDS = {kind.__name__: kind for kind in (observed, from_classes, planted, synthetic)}


def _features(table: pd.DataFrame) -> Dataset:
    rows, values = len(table), table.fillna(table.median()).to_numpy(float)
    return Dataset(
        patients=np.array([f"P{number}" for number in range(rows)]),
        lesions=np.full(rows, ""),
        features=values,
        feature_names=tuple(map(str, table.columns)),
        clinical=values[:, :0],
        variables=(),
        labels=np.zeros(rows, np.intp),
        outcome=Outcome("event", ("no", "yes")),
    )


def _risks(log_hazard_ratios: Floats) -> Floats:
    return 1 - 0.5 ** np.exp(log_hazard_ratios - log_hazard_ratios.mean())


def _one_split(rows: int, random: Generator) -> Split:
    return held_out(random.permutation(rows) >= _PATIENTS)


def recipe_scores(name: str, dataset: Dataset, split: Split) -> Floats:
    learner = Learner(load_recipe(name), TrainingCohort.of(dataset).take(split.train), (0,))
    return log_odds(learner.fit(RADIOMICS).predictor, dataset_values(dataset))[:, 0]


def signed_sum(dataset: Dataset, split: Split) -> Floats:
    """The sum of all z-scores, each turned so that its own C in the training patients is over a half."""
    training = dataset.take(split.train)
    x, centre, spread = standardised(training.features)
    signs = np.sign([harrell_c(training.follow_up, column) - 0.5 for column in x.T])
    return (dataset.features - centre) / spread @ signs


def peer_scores(comparison: Comparison, python: Path, cache: Path) -> dict[str, Floats]:
    _, dataset, splits = comparison
    training = np.array([np.isin(np.arange(len(dataset)), split.train) for split in splits])
    given = {
        "x": dataset.features,
        "times": dataset.follow_up.times,
        "events": dataset.labels > 0,
        "training": training,
    }
    digest = hashlib.sha256(_PEER.read_bytes() + b"".join(array.tobytes() for array in given.values())).hexdigest()
    if not (found := cache / f"{digest}.npz").exists():
        np.savez(cohort := found.with_suffix(".cohort.npz"), **given)
        subprocess.run([python, _PEER, cohort, found], check=True)
        cohort.unlink()
    return dict(np.load(found))


def concordances(comparison: Comparison, python: Path, cache: Path) -> Iterator[list[float]]:
    """For each fold, the C of the recipes, the peers and the signed sum."""
    peers, (_, dataset, splits) = peer_scores(comparison, python, cache), comparison
    for fold, split in enumerate(splits):
        ours = [recipe_scores(name, dataset, split) for name in RECIPES]
        scores = *ours, *(peers[name][fold] for name in PEERS), signed_sum(dataset, split)
        yield [harrell_c(dataset.follow_up.take(split.test), score[split.test]) for score in scores]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=[*KINDS], help=f"Any of: {', '.join(KINDS)}.")
    parser.add_argument("--peer", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    for kind in options.kinds:
        folds: dict[str, list[list[float]]] = {}
        for comparison in KINDS[kind](np.random.default_rng(options.seed)):
            folds.setdefault(comparison.name, []).extend(concordances(comparison, options.peer, options.cache))
        means = {name: np.nanmean(found, axis=0) for name, found in folds.items()}
        means["Mean"] = np.mean([*means.values()], axis=0)
        print(KINDS[kind].__doc__, end="\n\n")
        print_table(
            ["Cohort", *RECIPES, *PEERS, "Signed sum"], ([n, *map("{:.3f}".format, c)] for n, c in means.items())
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
