"""What a recipe learns from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from radcore.domain.follow_up import FollowUp, Timing
from radcore.domain.image_units import ImageUnits, series_units
from radcore.domain.variables import Variable


@dataclass(frozen=True)
class Outcome:
    """What is predicted. Of two ``classes`` the second is the event. A time to an event has two, and ``timing``."""

    name: str
    classes: tuple[str, ...]
    per_patient: bool = False
    timing: Timing | None = None


@dataclass(frozen=True)
class Provenance:
    """Where the rows came from. ``plan`` is the ``MeasurementPlan`` of their features, as JSON."""

    synthetic: bool = False
    population: str = ""
    plan: str = "{}"
    modalities: Mapping[str, str] = field(default_factory=dict)  # by series; the only series is ""
    condition: str = ""  # a sentence, where the rows of some classes were left out
    units: ImageUnits = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A row for each lesion, always with its patient. A missing value is NaN.

    ``clinical`` has a column for each of ``variables``; a category is the index of its level. ``labels`` index
    ``outcome.classes``. ``context`` holds text that splits or harmonises rows but never predicts: ``scanner``,
    ``centre`` and ``date`` (ISO). ``repeats`` holds, by reader, the features of repeat masks, NaN where a lesion
    has none. A time to an event has ``follow_up``, and its label is 1 where the event was seen.
    """

    patients: NDArray[np.str_]
    lesions: NDArray[np.str_]
    features: NDArray[np.float64]
    feature_names: tuple[str, ...]
    clinical: NDArray[np.float64]
    variables: tuple[Variable, ...]
    labels: NDArray[np.intp]
    outcome: Outcome
    context: Mapping[str, NDArray[np.str_]] = field(default_factory=dict)
    repeats: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance)
    follow_up: FollowUp | None = None

    def __len__(self) -> int:
        return len(self.patients)

    def series_units(self) -> dict[str, str]:
        """The unit of these rows' images, by series. Refuses a series with several."""
        source = self.provenance
        if not any(source.units.values()):
            return {}
        places = set(zip(self.patients.tolist(), self.lesions.tolist(), strict=True))
        return series_units({key: unit for key, unit in source.units.items() if key.place in places}, source.modalities)

    def take(self, rows: NDArray[Any]) -> Self:
        return replace(
            self,
            patients=self.patients[rows],
            lesions=self.lesions[rows],
            features=self.features[rows],
            clinical=self.clinical[rows],
            labels=self.labels[rows],
            context={name: column[rows] for name, column in self.context.items()},
            repeats={reader: features[rows] for reader, features in self.repeats.items()},
            follow_up=None if self.follow_up is None else self.follow_up.take(rows),
        )

    def take_features(self, columns: Sequence[int]) -> Self:
        return replace(
            self,
            features=self.features.take(columns, axis=1),
            feature_names=tuple(self.feature_names[column] for column in columns),
            repeats={reader: features.take(columns, axis=1) for reader, features in self.repeats.items()},
        )

    def without_features(self) -> Self:
        return replace(self, features=self.features[:, :0], feature_names=(), repeats={})
