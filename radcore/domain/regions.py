"""A region's place in a cohort, and what was measured on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from enum import StrEnum

from radcore.domain.findings import Finding

Place = tuple[str, str]  # a patient and a lesion


@dataclass(frozen=True, order=True)
class RoiKey:
    """One mask on one image. ``reader`` is empty for the mask that models use, and names a repeat otherwise."""

    patient: str
    lesion: str = ""
    series: str = ""
    reader: str = ""

    @property
    def place(self) -> Place:
        return self.patient, self.lesion

    def __str__(self) -> str:
        return " / ".join(part for part in (self.patient, self.lesion, self.series, self.reader) if part)


class MaskOrigin(StrEnum):
    IMPORTED = "imported"
    DRAWN = "drawn"
    ASSISTED = "assisted"
    CORRECTED = "assisted and corrected"
    CARRIED = "carried"  # from another series


@dataclass(frozen=True)
class MaskVersion:
    """One of the masks that a region has had, counted from 1. An older study may lack the author and the time."""

    number: int
    origin: MaskOrigin
    author: str = ""
    time: datetime | None = None

    def __str__(self) -> str:
        by = f", by {self.author}" if self.author else ""
        on = f" on {self.time.astimezone():%Y-%m-%d %H:%M}" if self.time else ""
        return f"version {self.number}, {self.origin}{by}{on}"


@dataclass(frozen=True)
class FeatureResult:
    """The features of one region. One that is undefined there is NaN, with its reason in ``missing``."""

    values: Mapping[str, float]
    missing: Mapping[str, str] = field(default_factory=dict)
    diagnostics: Mapping[str, float | int | str] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()

    @property
    def failed(self) -> bool:
        return not self.values


def key_columns(keys: Sequence[RoiKey]) -> dict[str, list[str]]:
    """The columns of patient, lesion, series and reader, without those that no key fills."""
    columns = {part.name: [getattr(key, part.name) for key in keys] for part in fields(RoiKey)}
    return {name: cells for name, cells in columns.items() if any(cells)}


def by_reason(missing: Mapping[str, str]) -> dict[str, list[str]]:
    """The names of missing features, gathered under each reason."""
    names: dict[str, list[str]] = {}
    for name, reason in missing.items():
        names.setdefault(reason, []).append(name)
    return names
