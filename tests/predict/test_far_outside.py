"""Ordinary patients keep their risks under a model of many features, and real mistakes lose theirs."""

from dataclasses import replace

import numpy as np
import pytest

from radcore.domain.dataset import Dataset, Outcome
from radcore.domain.variables import Variable
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.describe import describe
from radcore.modelling.predictors import Learner
from radcore.predict.predictor import dataset_values
from radcore.predict.reach import known_features
from radcore.predict.trust import FAR_OUTSIDE, unusual_cases
from radcore.schemas.recipe import load_recipe

FRESH = 2000
LEVELS = "Minimum", "10Percentile", "Median", "90Percentile", "Maximum"


def cohort(rows, tails, seed):
    random = np.random.default_rng(seed)
    factors = random.normal(size=(rows, 10))
    features = tails(0.8 * factors[:, np.arange(300) % 10] + 0.6 * random.normal(size=(rows, 300)))
    labels = (random.random(rows) < 1 / (1 + np.exp(-2 * factors[:, 0]))).astype(np.intp)
    names, ids = tuple(f"original_glcm_Texture{number}" for number in range(300)), np.arange(rows).astype(str)
    clinical = random.lognormal(1, 0.7, (rows, 1)), (Variable("depth", "Depth"),)
    return Dataset(ids, np.full(rows, ""), features, names, *clinical, labels, Outcome("event", ("no", "yes")))


def fitted(rows, tails):
    recipe, training = load_recipe("auto"), TrainingCohort.of(cohort(rows, tails, 0))
    return describe(recipe, training, 0, {"combined": Learner(recipe, training, (0,)).fit("combined").predictor})


def share_withheld(model, rows):
    found = unusual_cases(model, dataset_values(rows)).values()
    return sum(any(finding.code == FAR_OUTSIDE for finding in findings) for findings in found) / len(rows)


@pytest.mark.parametrize("rows", [60, 300])
@pytest.mark.parametrize("tails", [np.positive, np.exp])
def test_under_one_in_a_hundred_ordinary_patients_is_far_outside(rows, tails):
    model = fitted(rows, tails)
    assert len(model.needed_features) == 300
    assert share_withheld(model, cohort(FRESH, tails, 1)) < 0.01


def test_other_units_and_other_tissue_are_far_outside():
    def tails(values):
        return 10 + values

    model, fresh = fitted(100, tails), cohort(100, tails, 1)
    one_unit = np.r_[1000, np.ones(299)]
    assert share_withheld(model, replace(fresh, features=fresh.features * one_unit)) == 1
    assert share_withheld(model, replace(fresh, features=fresh.features + 8 * (np.arange(300) % 2))) == 1
    assert share_withheld(model, replace(fresh, clinical=fresh.clinical * 100)) == 1


def scans(rows, seed, offset=0.0, millimetre=1.0):
    """Lesions on CT, whose outcome follows one texture that neither an offset nor the voxels' size changes."""
    random = np.random.default_rng(seed)
    levels = random.normal(40, 15, (rows, 1)) + random.normal([-90, -30, 0, 30, 90], [30, 8, 1, 8, 30], (rows, 5))
    volume, texture = random.lognormal(8, 1, rows) * millimetre**3, random.normal(size=rows)
    labels = (random.random(rows) < 1 / (1 + np.exp(-4 * texture))).astype(np.intp)
    names = *(f"original_firstorder_{name}" for name in LEVELS), "original_shape_MeshVolume", "original_glcm_Contrast"
    features, ids = np.column_stack([levels + offset, volume, texture]), np.arange(rows).astype(str)
    return Dataset(
        ids, np.full(rows, ""), features, names, features[:, :0], (), labels, Outcome("event", ("no", "yes"))
    )


@pytest.fixture(scope="module")
def texture_model():
    recipe, training = load_recipe("standard"), TrainingCohort.of(scans(100, 0))
    learner = Learner(recipe, TrainingCohort.of(replace(training.dataset, **only_texture(training.dataset))), (0,))
    return describe(recipe, training, 0, {"radiomics": learner.fit("radiomics").predictor})


def only_texture(rows):
    return {"features": rows.features[:, -1:], "feature_names": rows.feature_names[-1:]}


def test_a_model_of_one_texture_notices_stored_values_and_centimetres(texture_model):
    assert texture_model.needed_features == ["original_glcm_Contrast"]
    assert len(known_features(texture_model)) == 7
    assert share_withheld(texture_model, scans(FRESH, 1)) < 0.01
    assert share_withheld(texture_model, scans(200, 1, offset=1024)) == 1
    assert share_withheld(texture_model, scans(200, 1, millimetre=0.1)) > 0.95


def test_one_voxel_of_air_or_a_table_without_the_intensities_keeps_the_risk(texture_model):
    fresh = scans(50, 1)
    assert share_withheld(texture_model, replace(fresh, features=fresh.features - np.r_[900, np.zeros(6)])) == 0
    assert share_withheld(texture_model, replace(fresh, **only_texture(fresh))) == 0


def test_a_handful_of_patients_cannot_widen_the_limits():
    assert fitted(19, np.exp).feature_reach is None
    assert fitted(20, np.exp).feature_reach > 0.5
