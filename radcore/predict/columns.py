"""Assessed risks as the columns of a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from radcore.domain.columns import ERROR
from radcore.domain.dataset import Outcome
from radcore.domain.findings import Severity
from radcore.predict.assess import Assessment
from radcore.predict.trust import DEMONSTRATION


def risk_columns(assessment: Assessment) -> dict[str, Sequence[Any]]:
    model, scores = assessment.model, assessment.scores
    count, unknown = len(scores.probabilities), np.full_like(scores.probabilities, np.nan)
    lower, upper = (unknown if bound is None else bound for bound in (scores.lower, scores.upper))
    columns: dict[str, Sequence[Any]] = {}
    for label, name in risk_names(model.outcome).items():
        for ending, values in (("", scores.probabilities), ("_low", lower), ("_high", upper)):
            columns[name + ending] = values[:, label].tolist()
    if timing := model.outcome.timing:
        columns |= {"horizon": [timing.horizons[0]] * count, "horizon_unit": [timing.unit] * count}
    if assessment.groups:
        columns["risk_group"] = assessment.groups
    if threshold := model.threshold:
        risks = scores.probabilities[:, 1]
        columns["threshold"] = [threshold] * count
        columns["at_or_above_threshold"] = np.select(
            [risks >= threshold, risks < threshold], ["yes", "no"], ""
        ).tolist()
    if assessment.rad_scores.shape[1] == 1:
        columns["rad_score"] = assessment.rad_scores[:, 0].tolist()
    if model.outcome.per_patient:
        for label, name in risk_names(model.outcome).items():
            columns[f"lesion_{name}"] = assessment.lesion_probabilities[:, label].tolist()
        is_scored = np.isfinite(scores.risks)
        columns["lesion_decides"] = np.where(is_scored, np.where(assessment.deciding, "yes", "no"), "").tolist()
    columns |= {"risk_of": [model.risk_of] * count, "made_for": [model.card.made_for] * count}
    if assessment.in_training:
        columns["in_training"] = np.where(assessment.inputs.in_training, "yes", "no").tolist()
    if model.synthetic:
        columns["demonstration"] = [DEMONSTRATION] * count
    by_row = [assessment.inputs.row_findings.get(row, ()) for row in range(count)]
    columns["warning"] = [" ".join(str(one) for one in found if one.severity != Severity.ERROR) for found in by_row]
    columns[ERROR] = [" ".join(str(one) for one in found if one.severity == Severity.ERROR) for found in by_row]
    return columns


def risk_names(outcome: Outcome) -> dict[int, str]:
    """By label, the columns of risks. Of two classes only the event has one."""
    if len(outcome.classes) == 2:
        return {1: "risk"}
    return {label: f"risk_{name}" for label, name in enumerate(outcome.classes)}


def rad_score_names(outcome: Outcome) -> list[str]:
    """Each class but the first has a Rad-score."""
    events = outcome.classes[1:]
    return [f"Rad-score: {event}" for event in events] if len(events) > 1 else ["Rad-score"]
