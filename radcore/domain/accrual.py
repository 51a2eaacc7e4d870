"""How the patients of a study became the patients of an analysis."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Absence(StrEnum):
    EXCLUDED = "excluded"
    NO_IMAGE = "no image"
    NO_CONTOUR = "no contour yet"
    IMPORT_FAILED = "import failed"
    NOT_EXTRACTED = "not extracted yet"
    EXTRACTION_FAILED = "extraction failed"
    NO_FEATURES = "no features"
    NOT_CHOSEN = "not chosen"
    NO_OUTCOME = "no outcome"


@dataclass(frozen=True)
class LeftOut:
    """A lesion, or a patient without any, that no model learns from. ``reason`` is the user's, if any."""

    patient: str
    lesion: str
    absence: Absence
    reason: str = ""


class Count(NamedTuple):
    patients: int
    lesions: int


_NOBODY = Count(0, 0)


class Departure(NamedTuple):
    """A lesion that was left out, or a patient who has none."""

    patient: str
    lesion: str
    reason: str


@dataclass(frozen=True)
class Stage:
    """``reasons`` count what was ``lost`` since the stage before: the lesions, and the patients left without any."""

    title: str
    remaining: Count
    loss: str = ""
    lost: Count = _NOBODY
    reasons: tuple[tuple[str, Count], ...] = ()


@dataclass(frozen=True)
class Accrual:
    """``classes`` divide the last of ``stages`` by outcome."""

    stages: tuple[Stage, ...]
    classes: Mapping[str, Count]
    departures: tuple[Departure, ...]
    synthetic: bool
