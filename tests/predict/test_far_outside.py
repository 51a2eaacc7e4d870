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
from radcore.predict.trust import FAR_OUTSIDE, unusual_cases
from radcore.schemas.recipe import load_recipe

FRESH = 2000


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
