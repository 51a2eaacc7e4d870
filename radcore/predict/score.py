"""Risks and their intervals from a model, in numpy alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Floats, Indices
from radcore.domain.findings import Refusal
from radcore.predict.predictor import InputValues, compress
from radcore.predict.risks import unit_probabilities
from radcore.schemas.fitted import Predictor
from radcore.schemas.model import JointDistribution, Model

_INTERVAL = (0.025, 0.975)
_UNITS_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Scores:
    """A row for each case and a column for each class. ``missing`` names the needed inputs that each row lacks.

    ``lower`` and ``upper`` are the stability range, which a companion or a published formula lacks.
    """

    probabilities: Floats
    lower: Floats | None
    upper: Floats | None
    missing: tuple[tuple[str, ...], ...]

    @property
    def risks(self) -> Floats:
        return self.probabilities[:, -1]


def score(
    model: Model,
    cases: InputValues,
    *,
    role: str | None = None,
    patients: NDArray[Any] | None = None,
    fill_missing: bool = False,
    interval: bool = True,
) -> Scores:
    """The main predictor's probabilities, or those of the companion ``role``.

    Where the outcome belongs to the patient, rows with equal ``patients`` all get that patient's one risk.
    A row that lacks a needed value gets NaN, unless ``fill_missing`` asks for the training cohort's typical value.
    A refit may read inputs that the model itself does not; where those are absent it takes the typical value.
    """
    predictor = model.predictors[role or model.main]
    require_known_batches(predictor, cases)
    cases, units = adapted(model, cases), units_of(model, cases, patients)
    lacking = ~np.isfinite(cases.matrix(predictor.inputs))
    incomplete = lacking.any(axis=1)
    withheld = np.isin(units, units[incomplete]) & (not fill_missing)
    refits = model.refits if interval and predictor is model.predictor and cases.count else ()
    found = np.empty((3 if refits else 1, cases.count, len(model.outcome.classes)))
    for rows, own in _blocks(units):
        some = cases if len(rows) == cases.count else cases.take(rows)
        risks, *refitted = (unit_probabilities(one, some, own, model.outcome.horizon) for one in (predictor, *refits))
        found[:, rows] = np.array([risks, *(stability_range(risks, refitted) if refits else ())])[:, own]
    found[:, withheld] = np.nan
    names, missing = np.array(predictor.inputs, dtype=np.str_), [tuple[str, ...]()] * cases.count
    for row in np.flatnonzero(incomplete).tolist():
        missing[row] = tuple(names[lacking[row]].tolist())
    return Scores(found[0], found[1] if refits else None, found[2] if refits else None, tuple(missing))


def _blocks(units: Indices) -> Iterator[tuple[Indices, Indices]]:
    """The rows of a few units at a time, which stay in the processor's cache for all refits, and their units from 0."""
    blocks, places = np.divmod(units, _UNITS_AT_ONCE)
    for rows in np.split(np.argsort(blocks, kind="stable"), np.bincount(blocks).cumsum()[:-1]):
        yield rows, places[rows]


def stability_range(risks: Floats, refitted: Sequence[Floats]) -> tuple[Floats, Floats]:
    """The middle 95% of the refits' risks, widened to hold the model's own."""
    lower, upper = np.quantile(np.sort(np.stack(refitted, axis=-1)), _INTERVAL, axis=-1, method="weibull")
    return np.minimum(lower, risks), np.maximum(upper, risks)


def adapted(model: Model, cases: InputValues) -> InputValues:
    """The values as the predictors see them, which differ only in a model adapted to a centre."""
    moved = {
        entry.name: cases.values[entry.name] * entry.scale + entry.shift
        for entry in model.inputs
        if (entry.scale, entry.shift) != (1, 0) and entry.name in cases.values
    }
    return replace(cases, values={**cases.values, **moved}) if moved else cases


def distance_from_training(joint: JointDistribution, cases: InputValues) -> Floats:
    """For adapted cases. About 1 is usual, and past ``joint.limit`` is far outside. A missing value adds nothing."""
    offsets = compress(cases.matrix(joint.inputs), joint.pivot, joint.width) - joint.centre
    offsets = np.where(np.isfinite(offsets), offsets, 0.0)
    along = offsets @ joint.axes.T
    across = ((offsets - along @ joint.axes) ** 2).sum(axis=1)
    return np.sqrt(((along**2 / joint.variances).sum(axis=1) + across / joint.other_variance) / len(joint.inputs))


def units_of(model: Model, cases: InputValues, patients: NDArray[Any] | None) -> Indices:
    if patients is None or not model.outcome.per_patient:
        return np.arange(cases.count)
    return np.unique(patients, return_inverse=True)[1]


def require_known_batches(predictor: Predictor, cases: InputValues) -> None:
    if (combat := predictor.harmonisation) is None:
        return
    given = cases.context.get(combat.context, np.full(cases.count, ""))
    if unknown := sorted(set(given.tolist()) - set(combat.batches)):
        found = f"this case's is '{unknown[0]}'" if unknown[0] else "this case names none"
        raise Refusal(
            "unknown-batch",
            combat.context,
            f"The model corrects for the {combat.context} and knows {', '.join(combat.batches)}, but {found}.",
            f"Give a known {combat.context}, or adapt the model to a cohort from the new one.",
        )
