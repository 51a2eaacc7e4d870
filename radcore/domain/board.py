"""What a tumour board puts on record."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime

from radcore.domain.findings import Finding
from radcore.domain.follow_up import Timing
from radcore.domain.risk_curve import RiskCurve


@dataclass(frozen=True)
class AgendaItem:
    """One patient's case in a meeting. The study gives it an ``id``, which is never given again.

    ``patient`` and ``patient_number`` are None once the patient is deleted. An ``untraced`` item gathers decisions on
    deleted patients where the study does not hold whose each one was.
    """

    patient: str | None
    lesion: str = ""
    question: str = ""
    id: int = 0
    patient_number: int | None = None
    untraced: bool = False


@dataclass(frozen=True)
class Basis:
    """What a meeting's risks rest on. ``model`` is the id of a study's model, or the name of a shipped one.

    ``threshold`` is the board's own, and None where it goes by the model's.
    ``series`` has the study's series that is taken for each of the model's, where their names do not say.
    """

    model: int | str
    threshold: float | None = None
    series: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Meeting:
    """A meeting of the board. ``taken_off`` holds the items that were decided on and have since left the agenda."""

    id: int
    title: str
    held_on: date
    author: str
    basis: Basis | None
    agenda: tuple[AgendaItem, ...]
    taken_off: tuple[AgendaItem, ...]


@dataclass(frozen=True)
class Reason:
    """One input's share in a risk, with its value in words."""

    label: str
    value: str
    log_odds: float


@dataclass(frozen=True)
class RiskShown:
    """The assessment that the room saw, copied so that no later change of the record or the model can alter it.

    ``risk`` is None where it was withheld. ``caveats`` are the sentences beside the risk, ``other_risks`` those of
    the other classes and the compared models, and ``values`` the clinical variables, each with its label. ``reference``
    says what the ``reasons`` are measured against. For a time to an event, ``event`` names the horizon that was on the
    screen, which is the first of ``timing``'s.
    """

    model: str
    model_version: int
    event: str
    risk: float | None
    interval: tuple[float, float] | None = None
    synthetic: bool = False
    caveats: tuple[str, ...] = ()
    threshold: float | None = None
    other_risks: tuple[tuple[str, float], ...] = ()
    values: tuple[tuple[str, str], ...] = ()
    reasons: tuple[Reason, ...] = ()
    reference: str = ""
    warnings: tuple[Finding, ...] = ()
    masks: tuple[str, ...] = ()  # the version of each mask that the risk was measured on
    timing: Timing | None = None
    curve: RiskCurve | None = None

    @property
    def horizon(self) -> float | None:
        return self.timing.horizons[0] if self.timing else None


@dataclass(frozen=True)
class Verdict:
    """What the board decided on the agenda item with the id ``item``, before it is recorded."""

    item: int
    lesion: str
    decision: str
    note: str = ""
    shown: RiskShown | None = None
    corrects: int | None = None


@dataclass(frozen=True)
class Withdrawal:
    """Why a decision was taken back, by whom and when."""

    reason: str
    author: str
    time: datetime


@dataclass(frozen=True)
class Decision:
    """A recorded verdict. Deleting its patient marks it ``erased``, and leaves its author, time and model."""

    id: int
    item: int
    patient: str | None
    lesion: str
    decision: str
    note: str
    author: str
    corrects: int | None
    corrected_by: int | None
    time: datetime
    shown: RiskShown | None
    withdrawal: Withdrawal | None
    erased: bool

    @property
    def stands(self) -> bool:
        return self.corrected_by is None and self.withdrawal is None
