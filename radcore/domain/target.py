"""What a model is asked to predict, and in whom."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Condition:
    """``column`` is one of ``values`` (=), none of them (≠), or on one side of the only value. A gap meets none."""

    column: str
    sign: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class Target:
    """One of a study's categories, in the patients who meet the conditions. ``positive`` is the event, if one is."""

    outcome: str
    positive: str | None = None
    event_name: str = ""
    where: tuple[Condition, ...] = ()
