"""What a model is asked to predict, and in whom."""

from collections.abc import Mapping
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Condition:
    """``column`` is one of ``values`` (=), none of them (≠), or on one side of the only value. A gap meets none."""

    column: str
    sign: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class TimeRequest:
    """What a user says of a time to an event.

    ``time`` holds numbers, or dates that count from ``start``. A row with neither a time nor an event was followed
    until ``last_seen``. Both are found by their names where they are needed and not given.
    """

    time: str
    unit: str | None = None
    horizons: tuple[float, ...] = ()
    competing: str | None = None
    start: str | None = None
    last_seen: str | None = None


@dataclass(frozen=True)
class Target:
    """One of a study's categories, in the patients who meet the conditions. ``positive`` is the event, if one is.

    With ``time`` it is a time to an event, and ``outcome`` is the column of its status or of the event's date.
    ``ignore_censoring`` is the user's word that a status is to be classes, though some follow-up ended early.
    """

    outcome: str
    positive: str | None = None
    event_name: str = ""
    where: tuple[Condition, ...] = ()
    time: TimeRequest | None = None
    ignore_censoring: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that are named as part of the outcome."""
        named = (self.time.time, self.time.start, self.time.last_seen) if self.time else ()
        return self.outcome, *filter(None, named)

    @property
    def in_words(self) -> str:
        """Such as "the time to status = dead, read from “OS” in months"."""
        if self.time is None:
            return self.outcome
        event, time = f"{self.outcome} = {self.positive}" if self.positive else self.outcome, self.time
        parts = (f" in {time.unit}", time.unit), (f" from “{time.start}”", time.start)
        rival = f", with {time.competing} competing" if time.competing else ""
        return f"the time to {event}, read from “{time.time}”{''.join(text for text, given in parts if given)}{rival}"

    def renamed(self, names: Mapping[str, str]) -> "Target":
        """For a table in which these columns have other names."""
        time = self.time
        if time:
            start, last_seen, rival = (
                one and names.get(one, one) for one in (time.start, time.last_seen, time.competing)
            )
            time = replace(
                time, time=names.get(time.time, time.time), start=start, last_seen=last_seen, competing=rival
            )
        return replace(self, outcome=names.get(self.outcome, self.outcome), time=time)
