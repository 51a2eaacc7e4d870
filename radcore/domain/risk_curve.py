"""One patient's risk over time."""

from dataclasses import dataclass

from radcore.domain.follow_up import Timing


@dataclass(frozen=True)
class RiskCurve:
    """The patient's ``risks`` by each of ``times``, which include the horizon: the first of ``timing``'s.

    ``low`` and ``high`` are the stability range, and ``cohort`` is what was observed in the training cohort. A
    published formula has none of the three, and has risks at its own horizons alone.
    """

    event: str
    timing: Timing
    times: tuple[float, ...]
    risks: tuple[float, ...]
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    cohort: tuple[float, ...] = ()

    @property
    def horizon(self) -> float:
        return self.timing.horizons[0]

    def at_horizon(self, values: tuple[float, ...]) -> float:
        return values[self.times.index(self.horizon)]
