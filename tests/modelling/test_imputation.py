"""A missing clinical value is estimated from the others, so that radiomics gets no credit for echoing it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from radcore.domain.variables import Variable
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.predictors import Learner
from radcore.predict.predictor import design
from radcore.schemas.recipe import load_recipe
from radcore.schemas.steps import Impute
from radcore.services.training.in_table import train_dataset
from tests.support.planted import cohort, quick


def echoing(seed, levels=(), patients=200, echoes=10):
    """The outcome depends on a marker alone, which some features echo, and which is missing in 30%."""
    random = np.random.default_rng(seed)
    dataset, marker = cohort(counts=(patients // 2,) * 2, features=60, seed=seed), random.normal(size=patients)
    marker = np.sign(marker) if levels else marker
    dataset.features[:, :echoes] = marker[:, None] + random.normal(0, 0.7, (patients, echoes))
    values = np.where(random.random(patients) < 0.3, np.nan, marker > 0 if levels else np.exp(marker))
    return marker, replace(
        dataset,
        clinical=np.column_stack([values, dataset.clinical[:, 0]]),
        variables=(Variable("afp", "AFP", levels=levels, log_scale=not levels), dataset.variables[0]),
        labels=(random.random(patients) < expit(2 * marker)).astype(np.intp),
    )


@pytest.mark.parametrize("levels", [(), ("normal", "raised")])
def test_held_out_gaps_are_estimated_without_any_outcome_and_known_values_stay(levels):
    marker, dataset = echoing(0, levels)

    def held_out_column(dataset):
        whole = TrainingCohort.of(dataset)
        learner = Learner(load_recipe("standard"), whole.take(np.arange(120)), (0,))
        term, tested = learner.fit("clinical").predictor.regression.terms[:1], whole.take(np.arange(120, 200))
        return design(term, learner.completed(tested).cases)[:, 0], design(term, tested.cases)[:, 0]

    (column, plain), gaps = held_out_column(dataset), np.isnan(dataset.clinical[120:, 0])
    assert abs(np.corrcoef(column[gaps], marker[120:][gaps])[0, 1]) > 0.9
    assert (column[~gaps] == plain[~gaps]).all()
    assert (held_out_column(replace(dataset, labels=dataset.labels[::-1]))[0] == column).all()


@pytest.mark.soak
@pytest.mark.parametrize("levels", [(), ("normal", "raised")])
def test_features_that_echo_a_marker_add_nothing_to_it(levels):
    def claims(recipe, cohorts):
        runs = (train_dataset(echoing(seed, levels)[1], recipe, jobs=1) for seed in range(cohorts))
        return sum("Radiomics adds to the clinical" in run.verdict for run in runs)

    recipe = quick("standard", refits=0)
    assert claims(recipe, 40) <= 2
    assert claims(recipe.model_copy(update={"steps": (Impute(method="median"), *recipe.steps[1:])}), 10) >= 3


def test_the_clinical_model_keeps_what_the_features_know_of_its_gaps():
    def gain(recipe):
        compared = train_dataset(echoing(0, patients=400)[1], recipe, jobs=1).compared
        return compared["combined"].auc - compared["clinical"].auc

    recipe = quick("standard", folds=3, refits=0)
    assert gain(recipe) < 0.005
    assert gain(recipe.model_copy(update={"steps": (Impute(method="median"), *recipe.steps[1:])})) > 0.02
