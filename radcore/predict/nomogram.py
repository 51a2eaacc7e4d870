"""A nomogram, and a patient's place on it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.variables import Variable
from radcore.predict.predictor import InputValues, rad_scores, term_values
from radcore.predict.score import adapted
from radcore.predict.ticks import Tick
from radcore.predict.wording import logistic, logit, short_number
from radcore.schemas.fitted import Term
from radcore.schemas.model import Card, Model

_INVERSES: dict[str, Callable[[float], float]] = {"linear": float, "log": math.exp, "sqrt": lambda root: root**2}


@dataclass(frozen=True)
class NomogramAxis:
    """One input. A category has ``level_points``; a number scores ``zero`` + ``slope`` x its transformed value.

    A number's axis covers ``span``, and past ``limits`` it is far outside the training data. ``bars`` is the
    cohort's distribution: the start, end and height (up to 1) of each bar, placed like ticks.
    """

    variable: Variable
    level_points: tuple[float, ...] = ()
    term: Term | None = None
    zero: float = 0.0
    slope: float = 0.0
    span: tuple[float, float] = (0.0, 0.0)
    limits: tuple[float, float] = (0.0, 0.0)
    ticks: tuple[Tick, ...] = ()
    bars: tuple[tuple[float, float, float], ...] = ()
    is_rad_score: bool = False

    def points(self, value: float) -> float:
        if self.term is None:
            return self.level_points[int(value)]
        return self.zero + self.slope * float(term_values(self.term, np.array(value)))

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the most points."""
        points = self.level_points or [self.points(end) for end in self.span]
        return min(points), max(points)


@dataclass(frozen=True)
class Nomogram:
    """Risk = logistic(``log_odds_at_zero`` + total points / ``points_per_log_odds``)."""

    card: Card
    stamp: str
    axes: tuple[NomogramAxis, ...]
    points_per_log_odds: float
    log_odds_at_zero: float
    most_total: float
    point_ticks: tuple[Tick, ...]
    total_ticks: tuple[Tick, ...]
    risk_ticks: tuple[Tick, ...]

    def total(self, values: Mapping[str, float]) -> float:
        return sum(axis.points(values[axis.variable.name]) for axis in self.axes)

    def risk(self, total: float) -> float:
        return logistic(self.log_odds_at_zero + total / self.points_per_log_odds)

    def place_of(self, risk: float) -> float:
        """Where a risk lies, as a share of the scale of total points."""
        return (logit(risk) - self.log_odds_at_zero) * self.points_per_log_odds / self.most_total

    @property
    def notes(self) -> list[str]:
        """What stands under it wherever it leaves the dashboard."""
        notes = ["Add each value's points, and read the risk below the total."]
        if any(axis.bars for axis in self.axes):
            notes[0] += " The shading shows where the training cohort lay."
        if any(axis.is_rad_score for axis in self.axes):
            notes[0] += " The Rad-score comes from radcore's case review or its predict command, with this model."
        return list(filter(None, [*notes, *self.card.limits, self.card.credit]))


@dataclass(frozen=True)
class PatientPoints:
    """A patient on a nomogram: for each axis the points and the value in words, and the interval of the risk."""

    points: tuple[float, ...]
    texts: tuple[str, ...]
    interval: tuple[float, float] | None = None


def read_off(
    model: Model, nomogram: Nomogram, cases: InputValues, interval: tuple[float, float] | None = None
) -> PatientPoints:
    """Several rows are the lesions behind one risk, whose points are their mean. A gap takes the typical value."""
    fills = {term.input: term.fill for term in model.predictor.regression.terms}
    points, texts = [], []
    for axis in nomogram.axes:
        if axis.is_rad_score:
            values = rad_scores(model.predictor, adapted(model, cases)).mean(axis=0)
        else:
            values = np.nan_to_num(cases.matrix([axis.variable.name])[:, 0], nan=fills[axis.variable.name])
        points.append(float(np.mean([axis.points(value) for value in values])))
        limit = "" if np.ptp(values) else cases.limit(axis.variable.name, 0)
        texts.append(limit or _value_text(axis, values, points[-1]))
    return PatientPoints(tuple(points), tuple(texts), interval)


def _value_text(axis: NomogramAxis, values: Floats, points: float) -> str:
    if axis.term is None:
        return "mixed" if np.ptp(values) else axis.variable.levels[int(values[0])]
    if not (np.ptp(values) and axis.slope):
        return f"{values[0]:.4f}" if axis.is_rad_score else f"{values[0]:.6g}"
    return short_number(_INVERSES[axis.term.transform]((points - axis.zero) / axis.slope))
