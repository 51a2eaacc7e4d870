"""One risk for a patient from their lesions. Training, validation and the clinic all combine lesions here.

A unit is the rows that share one outcome and one risk. ``units`` numbers each row's, from 0.
"""

from collections.abc import Sequence

import numpy as np

from radcore.domain.arrays import Flags, Floats, Indices
from radcore.predict.predictor import InputValues, log_odds, pool
from radcore.schemas.fitted import LesionRule, Predictor

_TIED = 1e-9  # equal lesions can differ by rounding, which depends on their place among the rows


def deciding_lesions(rule: LesionRule, odds: Floats, cases: InputValues, units: Indices) -> Flags:
    """The rows whose mean stands for their unit: all of them, or the largest or highest and any that tie with it.

    ``odds`` are each lesion's own log-odds. The highest is the one least likely to be of the first class.
    """
    if rule.name == "mean" or units.max(initial=-1) + 1 == len(units):
        return np.ones(len(units), dtype=bool)
    ranks = cases.matrix([rule.size])[:, 0] if rule.size else np.logaddexp.reduce(odds, axis=1)
    ranks, best = np.where(np.isnan(ranks), -np.inf, ranks), np.full(units.max() + 1, -np.inf)
    np.maximum.at(best, units, ranks)
    return ranks >= best[units] - _TIED


def combine_lesions(rows: Floats, deciding: Flags, units: Indices) -> Floats:
    """A row for each unit, from its deciding lesions' rows."""
    return pool(rows[deciding], units[deciding])


def deciding_under(predictor: Predictor, cases: InputValues, units: Indices) -> Flags:
    """The lesions that a fitted predictor takes each unit's risk from."""
    return deciding_lesions(predictor.lesions, log_odds(predictor, cases), cases, units)


def unit_log_odds(predictor: Predictor, cases: InputValues, units: Indices) -> Floats:
    """Each unit's log-odds, by the predictor's rule for lesions."""
    odds = log_odds(predictor, cases)
    return combine_lesions(odds, deciding_lesions(predictor.lesions, odds, cases, units), units)


def rule_in_words(rule: LesionRule, classes: Sequence[str]) -> str:
    if rule.name == "mean":
        return "A patient's risk comes from the mean log odds of their lesions."
    if rule.name == "largest":
        return f"A patient's risk is that of their largest lesion, by {rule.size}."
    if len(classes) > 2:
        return f"A patient's risks are those of the lesion that is least likely to be {classes[0]}."
    return "A patient's risk is that of their highest-risk lesion."
