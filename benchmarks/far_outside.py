"""How often a risk is withheld as far outside the training data: for ordinary patients, and for real mistakes.

Each table is split at random by patient, so the fresh patients come from the training population.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import SimpleITK as sitk

import radcore
from benchmarks.timing import print_table
from radcore.domain.dataset import Dataset, Outcome
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.describe import describe
from radcore.modelling.predictors import Learner, roles_of
from radcore.modelling.validation import Experiment
from radcore.predict.predictor import InputValues, dataset_values
from radcore.predict.trust import FAR_OUTSIDE, unusual_cases
from radcore.schemas.model import Model
from radcore.schemas.recipe import load_recipe
from radcore.tables.dataset import build_dataset
from tests.support.needs import SHARED_DATA

RECIPES = {"standard": 10, "auto": 0}  # with their refits; the risk of `auto` reads every feature without any
SIZES = 50, 100, 200, 500
FEWEST_FRESH, SIMULATED_FRESH, SPOILT_NODULES = 20, 1000, 100
NODULES = SHARED_DATA / "lidc_nodules"
SARCOMAS = SHARED_DATA / "sarcoma_wide"


def real_tables(nodule_features: Path) -> Iterator[tuple[str, Dataset]]:
    yield "lidc_nodules", build_dataset(nodule_features, "malignant", patient="patient_id", features="original_*")[0]
    lungs = pd.read_csv(SHARED_DATA / "nsclc_multicentre" / "hosny2018_six_cohorts.csv.gz")
    yield "nsclc_multicentre", _dataset(lungs.filter(regex="_(shape|firstorder|gl[a-z]+|ngtdm)_"), lungs.surv2yr)
    lung1 = pd.read_excel(SHARED_DATA / "lung1_survival" / "extracted_features_full.xlsx")
    lung1 = lung1.set_index(lung1.Patient.str[:9]).groupby(level=0).first()
    deaths = pd.read_csv(SHARED_DATA / "lung1_survival" / "Lung1_clinical_v3.csv", index_col=0).loc[lung1.index]
    yield "lung1", _dataset(lung1.filter(regex="^(original|log|wavelet)"), deaths.filter(like="time").iloc[:, 0] < 730)
    for path in sorted((SHARED_DATA / "radmlbench").glob("*.csv.gz")):
        table = pd.read_csv(path)
        yield "radmlbench", _dataset(table.drop(columns=["ID", "Target"]), table.Target)


def simulated_tables() -> Iterator[tuple[str, Dataset]]:
    """Ten factors make correlated features, whose tails are normal, log-normal or Student's."""
    random, rows = np.random.default_rng(0), max(SIZES) + SIMULATED_FRESH
    for count in (100, 1000):
        factors = random.normal(size=(rows, 10))
        normal = 0.8 * factors[:, np.arange(count) % 10] + 0.6 * random.normal(size=(rows, count))
        events = random.random(rows) < 1 / (1 + np.exp(-factors[:, 0] - factors[:, 1]))
        student = normal / np.sqrt(random.chisquare(4, (rows, count)) / 4)
        for name, values in {"normal": normal, "log-normal": np.exp(normal), "Student": student}.items():
            table = pd.DataFrame(values).add_prefix("original_glcm_Texture")
            yield f"simulated, {name}", _dataset(table, events)


def _dataset(features: pd.DataFrame, events: np.ndarray | pd.Series) -> Dataset:
    ids, values = np.arange(len(features)).astype(np.str_), features.to_numpy(np.float64)
    values = np.where(np.isfinite(values), values, np.nan)
    labels, outcome = np.asarray(events, np.intp), Outcome("event", ("no", "yes"))
    return Dataset(ids, np.full(len(ids), ""), values, tuple(features.columns), values[:, :0], (), labels, outcome)


def splits(table: Dataset, seeds: list[int]) -> Iterator[tuple[int, int, Dataset, Dataset]]:
    for seed, size in product(seeds, SIZES):
        patients = np.random.default_rng(seed).permutation(np.unique(table.patients))
        training = np.isin(table.patients, patients[:size])
        if size + FEWEST_FRESH <= len(patients) and np.bincount(table.labels[training], minlength=2).min() >= 5:
            yield seed, size, table.take(training), table.take(~training)


def fitted(name: str, training: Dataset, seed: int) -> Model:
    """The model that training saves, without the validation, which has no part in what is far outside."""
    recipe, cohort = load_recipe(name), TrainingCohort.of(training)
    experiment, learner = Experiment(recipe, cohort, roles_of(recipe, training), seed), Learner(recipe, cohort, (seed,))
    predictors = {role: learner.fit(role).predictor for role in experiment.roles}
    return describe(recipe, cohort, seed, predictors, [experiment.refit(number) for number in range(RECIPES[name])])


def mistakes() -> dict[str, pd.DataFrame]:
    """Features that a model of lung nodules should not score."""
    found: dict[str, list[dict[str, float]]] = {}
    for row in pd.read_csv(NODULES / "labels.csv").sample(SPOILT_NODULES, random_state=0).itertuples():
        image, mask = sitk.ReadImage(NODULES / row.image), sitk.ReadImage(NODULES / row.mask) > 0
        in_cm = [sitk.Image(image), sitk.Image(mask)]
        for one in in_cm:
            one.SetSpacing([spacing / 10 for spacing in one.GetSpacing()])
        spoilt = {
            "Units: stored values, not HU": (image + 1024, mask),
            "Units: voxels in cm": in_cm,
            "Mask: the lung around the nodule": (image, mask == 0),
        }
        for name, pair in spoilt.items():
            try:
                found.setdefault(name, []).append(radcore.extract(*pair))
            except radcore.Refusal:  # never reaches a model
                continue
    for modality in ("CT", "PET"):
        for image in sorted(SARCOMAS.glob(f"*_{modality}_image.nii.gz")):
            features = radcore.extract(image, image.with_name(image.name.replace("image", "mask")))
            found.setdefault(f"Organ: a sarcoma on {modality}", []).append(features)
    return {name: pd.DataFrame(rows) for name, rows in found.items()}


def withheld(model: Model, cases: InputValues) -> int:
    return sum(any(one.code == FAR_OUTSIDE for one in found) for found in unusual_cases(model, cases).values())


def values_of(model: Model, table: pd.DataFrame) -> InputValues:
    return InputValues(
        len(table), {one.name: table[one.name].to_numpy(float) for one in model.inputs if one.name in table}
    )


def in_other_unit(model: Model, cases: InputValues, seed: int) -> InputValues:
    """One of the features that the risk reads, chosen at random for each lesion, is a thousand times too large."""
    names = model.needed_features
    chosen = np.random.default_rng(seed).integers(len(names), size=cases.count)
    spoilt = {name: cases.values[name] * np.where(chosen == index, 1000, 1) for index, name in enumerate(names)}
    return replace(cases, values={**cases.values, **spoilt})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nodule_features", type=Path, help="From: radcore extract --manifest lidc_nodules/labels.csv")
    parser.add_argument("--seeds", type=int, nargs="+", default=[7, 8, 9], help="A split of each table for each.")
    options, wrong, counts = parser.parse_args(), mistakes(), []
    for name, table in (*real_tables(options.nodule_features), *simulated_tables()):
        for seed, size, training, fresh in splits(table, options.seeds):
            for recipe in RECIPES:
                model, ordinary = fitted(recipe, training, seed), dataset_values(fresh)
                if not model.needed_features:  # nothing is checked, so it would flatter the figures
                    continue
                tried = {name: ordinary, "All ordinary patients": ordinary}
                if name == "lidc_nodules":
                    tried |= {mistake: values_of(model, rows) for mistake, rows in wrong.items()}
                    tried["Units: one feature x 1000"] = in_other_unit(model, ordinary, seed)
                counts += [(row, recipe, size, withheld(model, cases), cases.count) for row, cases in tried.items()]
    frame = pd.DataFrame(counts, columns=["row", "recipe", "size", "withheld", "lesions"])
    sums = frame.groupby(["row", "recipe", "size"]).sum()
    shares = (sums.withheld / sums.lesions).unstack(["recipe", "size"]).sort_index(axis=1)
    header = ["Withheld", *(f"{recipe}, {size}" for recipe, size in shares.columns)]
    print_table(
        header, ([row, *("" if np.isnan(x) else f"{x:.1%}" for x in cells)] for row, cells in shares.iterrows())
    )


if __name__ == "__main__":
    main()
