"""Updates a predictor's coefficients and feature scaling for a new centre."""

import numpy as np

from radcore.domain.arrays import Floats, Indices
from radcore.modelling.combat import batch_correction
from radcore.modelling.regression import regress
from radcore.modelling.sample import Notes, Sample, relative_to_first_class
from radcore.predict.predictor import InputValues, prepared_features, to_probabilities
from radcore.schemas.fitted import Predictor, Regression

_ROUNDS = 500


def recalibration(odds: Floats, labels: Indices, slope: bool) -> tuple[Floats, Floats]:
    """The intercepts and slopes that turn these log-odds into calibrated ones."""
    rows, scores = odds.shape
    if slope:
        names, random = np.full(scores, ""), np.random.default_rng(0)
        solution = regress(Sample(odds, names, labels, np.arange(rows), scores + 1, random, Notes()), "none")
        return solution.intercepts, solution.weights
    shifts, observed = np.zeros(scores), np.bincount(labels) / rows
    for _ in range(_ROUNDS):  # until each class's mean risk is its share of the rows
        shifts += (step := relative_to_first_class(np.log(observed / to_probabilities(odds + shifts).mean(axis=0))))
        if np.abs(step).max() < 1e-10:
            break
    return shifts, np.eye(scores)


def recalibrated(predictor: Predictor, intercepts: Floats, slopes: Floats) -> Predictor:
    old = predictor.regression
    regression = Regression(
        terms=old.terms,
        intercepts=intercepts + slopes @ old.intercepts,
        weights=slopes @ old.weights,
        score_weights=slopes @ old.score_weights,
    )
    return predictor.model_copy(update={"regression": regression})


def combat_to(values: Floats, centre: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """The scale and shift that take these columns to a reference. One that is absent or constant stays as it is."""
    scale, shift = np.ones(len(centre)), np.zeros(len(centre))
    usable = (np.fmax.reduce(values) > np.fmin.reduce(values)) & (spread > 0)
    standard = (values[:, usable] - centre[usable]) / spread[usable]
    moments = np.nanmean(standard, axis=0), np.nanvar(standard, axis=0, ddof=1)
    scale[usable], shift[usable] = batch_correction(*moments, len(values), centre[usable], spread[usable])
    return scale, shift


def for_one_batch(predictor: Predictor, cases: InputValues) -> Predictor:
    """A harmonised predictor, with the correction for these cases' batch in place of those that it knew."""
    if predictor.signature is None or predictor.harmonisation is None:
        return predictor
    old = predictor.signature.preparation.model_copy(update={"harmonisation": None})
    scale, shift = combat_to(prepared_features(old, cases), np.zeros_like(old.centre), np.ones_like(old.centre))
    new = old.model_copy(update={"centre": old.centre - old.spread * shift / scale, "spread": old.spread / scale})
    return predictor.model_copy(update={"signature": predictor.signature.model_copy(update={"preparation": new})})
