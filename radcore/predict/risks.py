"""From a predictor's log-odds or log hazard ratios to each unit's risks. Units are as in ``predict.lesions``."""

from collections.abc import Sequence

import numpy as np

from radcore.domain.arrays import Floats, Indices
from radcore.domain.hazards import cumulative_incidence, risks_by
from radcore.predict.lesions import combine_lesions, deciding_lesions, unit_log_odds
from radcore.predict.predictor import InputValues, log_odds, to_probabilities
from radcore.schemas.fitted import Predictor

RISK_GROUPS = "Low risk", "High risk"


def unit_probabilities(predictor: Predictor, cases: InputValues, units: Indices, horizon: float | None) -> Floats:
    """Each class's probability. For a time to an event, the second is the risk by ``horizon``."""
    if horizon is None:
        return to_probabilities(unit_log_odds(predictor, cases, units))
    return as_probabilities(unit_risks(predictor, cases, units, [horizon])[:, 0])


def as_probabilities(risks: Floats) -> Floats:
    return np.column_stack([1 - risks, risks])


def unit_risks(predictor: Predictor, cases: InputValues, units: Indices, times: Floats | Sequence[float]) -> Floats:
    """A Cox model's risk of the event, as units by ``times``."""
    return risks_from(predictor, [cause[:, 0] for cause in unit_causes(predictor, cases, units)], times)


def unit_causes(predictor: Predictor, cases: InputValues, units: Indices) -> list[Floats]:
    """Each unit's log-odds or linear predictor, and then that of any competing event."""
    own = log_odds(predictor, cases)
    deciding = deciding_lesions(predictor.lesions, own, cases, units)
    causes = [own, *([log_odds(predictor, cases, predictor.competing.regression)] if predictor.competing else [])]
    return [combine_lesions(cause, deciding, units) for cause in causes]


def risks_from(predictor: Predictor, linear: Sequence[Floats], times: Floats | Sequence[float]) -> Floats:
    """From the ``linear`` predictors of the event, and then of any competing one."""
    assert predictor.baseline, "only a time to an event has risks over time"
    if (competing := predictor.competing) is None:
        return risks_by(predictor.baseline.hazard, linear[0], times)
    return cumulative_incidence([predictor.baseline.hazard, competing.baseline.hazard], linear, times)


def risk_groups(predictor: Predictor, cases: InputValues, units: Indices) -> Indices:
    """Each unit's index in ``RISK_GROUPS``, by the cut that halved the predictor's training patients."""
    assert predictor.group_cut is not None, "only a trained Cox model has risk groups"
    return (unit_log_odds(predictor, cases, units)[:, 0] > predictor.group_cut).astype(np.intp)
