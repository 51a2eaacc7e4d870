"""Risks beside the outcomes they are judged against."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from radcore.domain.dataset import Outcome
from radcore.domain.follow_up import FollowUp


class PredictionKind(StrEnum):
    APPARENT = "apparent"
    OUT_OF_FOLD = "out-of-fold"
    HELD_OUT = "held-out"
    EXTERNAL = "external"
    UNVERIFIED = "unverified"  # on a cohort of which it is not known whether the model learnt from some
    SUPPLIED = "supplied"  # a table of risks made elsewhere, so radcore cannot vouch for how


@dataclass(frozen=True, eq=False)
class Predictions:
    """``probabilities`` has a row for each lesion (or patient) and a column for each class of the outcome.

    For a time to an event there is ``follow_up``, and the second column is the risk by ``horizon``.
    """

    kind: PredictionKind
    outcome: Outcome
    patients: NDArray[np.str_]
    lesions: NDArray[np.str_]
    labels: NDArray[np.intp]
    probabilities: NDArray[np.float64]
    synthetic: bool = False
    follow_up: FollowUp | None = None
    horizon: float | None = None
    groups: NDArray[np.intp] | None = None  # each row's risk group, where it is kept with the rows

    @property
    def risks(self) -> NDArray[np.float64]:
        """The probability of the last class, which is the event where there are two."""
        return self.probabilities[:, -1]


@dataclass(frozen=True)
class Revision:
    """A model's new version, made on a cohort. ``judged_by`` says how its figures were got."""

    name: str
    change: str
    judged_by: str
