"""A time to an event in a table: a status and a time, or dates."""

import re
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from radcore.domain.arrays import Floats, Indices
from radcore.domain.dataset import Outcome
from radcore.domain.findings import ChoiceNeeded, Finding, Refusal, Severity
from radcore.domain.follow_up import (
    CENSORED,
    COMPETING,
    EVENT,
    FollowUp,
    Timing,
    is_last_seen,
    is_last_seen_date,
    is_last_seen_time,
    is_status_column,
    is_time_column,
)
from radcore.domain.horizons import check_horizons, usual_horizon
from radcore.domain.levels import YES, level_key, levels_of
from radcore.domain.names import counted, listed, split_brackets, words
from radcore.domain.target import TimeRequest
from radcore.domain.variables import Variable
from radcore.tables.clock import Clock
from radcore.tables.dates import holds_dates
from radcore.tables.numeric import parse_column
from radcore.tables.outcomes import MAX_CLASSES, NO_OUTCOME
from radcore.tables.table import Table

_EVENT_LEVEL = re.compile(
    r"1(:.*)?|d|dod|dead|died|death|deceased|event|relapsed?|recurrence|recurred|progression|progressed"
)
_CENSORED_LEVEL = re.compile(r"0(:.*)?|a|alive\w*|living|censored|ned|awd|none|no[a-z]+|\w+free")
_STRAY_GAPS = 0.1  # up to this share, empty rows are missing values
_INVERTED_NAME = re.compile(r"\b(cens|censor\w*|alive|living|survived)\b|\bfree$")


class TimedOutcome(NamedTuple):
    """``labels`` is ``NO_OUTCOME`` where a row lacks its status or time. ``columns`` are those that were read."""

    outcome: Outcome
    labels: Indices
    follow_up: FollowUp
    columns: tuple[str, ...]
    findings: list[Finding]


def time_request(
    time: str | None,
    unit: str | None = None,
    horizons: float | Sequence[float] | None = None,
    competing: str | int | None = None,
    start: str | None = None,
    last_seen: str | None = None,
) -> TimeRequest | None:
    """The options of a command or a Python call. None for an outcome of classes."""
    times = () if horizons is None else tuple(dict.fromkeys(np.ravel(horizons).astype(float).tolist()))
    if time is not None:
        return TimeRequest(time, unit, times, None if competing is None else str(competing), start, last_seen)
    if times or any(option is not None for option in (unit, competing, start, last_seen)):
        message = "A horizon, a unit of time, a competing event or a start belongs to a time to an event."
        raise Refusal("time-needed", "", message, "Name the column of follow-up with --time.")
    return None


def read_timed_outcome(
    table: Table, outcome: str, request: TimeRequest, positive: str | None = None, patients: Sequence[str] = ()
) -> TimedOutcome:
    """The outcome with its follow-up, and with a usual horizon if none is asked for.

    ``outcome`` is a status. Or it is the event's own date or time, empty where there was none: ``request.time`` is then
    the last visit, and ``request.competing`` the column of the competing event's dates or times.
    """
    outcome, time = table.require(outcome), table.require(request.time)
    if outcome == time:
        remedy = "Name the status as the outcome, and the follow-up as the time."
        raise Refusal("outcome-is-time", table.place(time), "It is both the outcome and the time.", remedy)
    clock = Clock(table, time, request)
    if holds_event_times(table, outcome):
        classes, competing, status, times = _from_event_times(clock, outcome, time, request.competing)
    else:
        classes, competing, status, times = _from_status(clock, outcome, time, request, positive)
    known = (status != NO_OUTCOME) & ~np.isnan(times)
    follow_up = FollowUp(times, np.where(known, status, CENSORED))
    if not follow_up.events.any():
        remedy = "Check the columns, and which value is the event."
        raise Refusal("no-events", table.place(outcome), "No row has both the event and a time.", remedy)
    followed = follow_up.take(known)
    timing = Timing(time, clock.unit, tuple(request.horizons) or (usual_horizon(followed, clock.unit),), competing)
    whose = np.array(patients)[known] if len(patients) else np.flatnonzero(known)
    findings = [*clock.findings, *check_horizons(timing, followed, whose)]
    if not request.horizons:
        message = f"Risks are given by {timing.span(timing.horizons[0])}."
        findings.append(Finding("usual-horizon", Severity.NOTE, table.name, message, "Choose another with --horizon."))
    labels = np.where(known, follow_up.events, NO_OUTCOME)
    columns = tuple(dict.fromkeys([outcome, *clock.columns]))
    return TimedOutcome(Outcome(outcome, classes, timing=timing), labels, follow_up, columns, findings)


def holds_event_times(table: Table, outcome: str) -> bool:
    """Whether the outcome's column has the event's own date or time, and not a status."""
    return holds_dates(table, outcome) or (is_time_column(outcome) and not is_status_column(outcome))


class _Read(NamedTuple):
    classes: tuple[str, str]
    competing: str
    status: Indices
    times: Floats


def _from_event_times(clock: Clock, event: str, visit: str, competing: str | None) -> _Read:
    visits = clock.read(visit)
    status, times = np.full(len(visits), CENSORED), visits
    rival = clock.table.require(competing) if competing else ""
    for column, cause in ((rival, COMPETING), (event, EVENT)):
        if column:
            own = clock.read(column)
            clock.refuse_late(column, own, visit, visits)
            first = ~np.isnan(own) & ~(own > times)
            status, times = np.where(first, cause, status), np.where(first, own, times)
    return _Read(("no", "yes"), rival, status, times)


def _from_status(clock: Clock, column: str, time: str, request: TimeRequest, positive: str | None) -> _Read:
    table, times = clock.table, clock.read(time)
    levels = levels_of(table.text(column))
    if not 1 <= len(levels) <= MAX_CLASSES:
        message = f"It holds {counted(len(levels), 'different value')}."
        raise Refusal("not-an-outcome", table.place(column), message, "Choose the column of each patient's status.")
    level = np.nan_to_num(parse_column(table, column, Variable(column, column, levels=levels))[0], nan=-1).astype(int)
    visit = table.require(request.last_seen) if request.last_seen else _last_seen(table, time, times)
    # Some tables give only the events a kind and a time, and leave both empty for everybody else.
    events_alone = bool(visit) and (level < 0).mean() > _STRAY_GAPS and np.array_equal(level < 0, np.isnan(times))
    keys = [level_key(name) for name in levels]
    events_alone &= keys == [YES] or not any(key.isdigit() or _CENSORED_LEVEL.fullmatch(key) for key in keys)
    rival = "" if request.competing is None else _level(table, column, levels, request.competing)
    others = [name for name in levels if name != rival]
    if positive is not None:
        events = [_level(table, column, others, positive)]
    else:
        events = others if events_alone else [usual_event(column, others) or _ask_event(table, column, others)]
    causes = [COMPETING if name == rival else EVENT if name in events else CENSORED for name in levels]
    status = np.array([*causes, CENSORED if events_alone else NO_OUTCOME])[level]
    if visit:
        visits, untimed = clock.read(visit), np.isnan(times) & (status == CENSORED)
        clock.refuse_late(time, np.where(status > CENSORED, times, np.nan), visit, visits)
        times = np.where(untimed, visits, times)
        message = f'{counted(int(untimed.sum()), "row")} with no event and no time count until "{visit}".'
        clock.tell("last-seen-taken", message, "")
    rest = [name for name in others if name not in events]
    if len(events) != 1:
        clock.tell("events-taken", f"Each of these counts as the event: {listed(events)}.", "Name one with --positive.")
        return _Read(("no", "yes"), rival, status, times)
    return _Read((rest[0] if len(rest) == 1 else f"not {events[0]}", events[0]), rival, status, times)


def _last_seen(table: Table, time: str, times: Floats) -> str:
    """The column of the last visit, where ``time`` is the event's alone and so has gaps."""
    if not np.isnan(times).any() or is_last_seen(time):
        return ""
    visits = last_visits(table, time)
    if len(visits) > 1:
        message = f"Some rows have no time. Were they followed until one of {listed(visits)}?"
        raise ChoiceNeeded("last-seen-needed", table.place(time), message, "Name it with --last-seen.", visits)
    return visits[0] if visits else ""


def last_visits(table: Table, time: str) -> list[str]:
    """The columns that are named as the last visit, of the same kind as ``time``."""
    return list(filter(is_last_seen_date if holds_dates(table, time) else is_last_seen_time, table.header))


def _level(table: Table, column: str, levels: Sequence[str], value: str) -> str:
    found = next((name for name in levels if level_key(name) == level_key(value)), None)
    if found is None:
        message = f'"{value}" is not among the values that it could be: {listed(levels, MAX_CLASSES)}.'
        raise ChoiceNeeded("event-needed", table.place(column), message, "Name one of them.", levels)
    return found


def spells_no_event(level: str) -> bool:
    return _CENSORED_LEVEL.fullmatch(level_key(level)) is not None


def is_inverted(column: str) -> bool:
    """Whether a status is named for the lack of the event, as "alive" is."""
    return _INVERTED_NAME.search(" ".join(words(split_brackets(column)[0]))) is not None


def usual_event(column: str, levels: Sequence[str]) -> str | None:
    """The one level that spells an event, if all others spell none. Under "censored", 1 could mean either."""
    events = [name for name in levels if not spells_no_event(name)]
    inverted = is_inverted(column)
    if len(events) == 1 and _EVENT_LEVEL.fullmatch(key := level_key(events[0])) and not (inverted and key == "1"):
        return events[0]
    return None


def _ask_event(table: Table, column: str, levels: Sequence[str]) -> NoReturn:
    if all(map(spells_no_event, levels)) and not is_inverted(column):
        message = f"Nobody had the event: the column holds only {listed(levels, MAX_CLASSES)}."
        remedy = "Check the column. If one of these is the event, name it with --positive."
        raise ChoiceNeeded("event-needed", table.place(column), message, remedy, levels)
    message = f"Which value is the event? The column holds {listed(levels, MAX_CLASSES)}."
    remedy = "Name it with --positive, and any event that rules it out with --competing."
    raise ChoiceNeeded("event-needed", table.place(column), message, remedy, levels)
