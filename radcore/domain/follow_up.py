"""A time to an event, and the usual names of the columns that hold one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Flags, Floats, Indices
from radcore.domain.columns import is_diagnostic, is_radiomic
from radcore.domain.names import split_brackets, words

CENSORED, EVENT, COMPETING = 0, 1, 2
DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
_CALENDAR_SLACK = 0.001  # between years of 365 and of 365.25 days


@dataclass(frozen=True, eq=False)
class FollowUp:
    """How long each row was followed, and what ended that: ``CENSORED``, ``EVENT`` or ``COMPETING``."""

    times: Floats
    status: Indices

    def __len__(self) -> int:
        return len(self.times)

    @property
    def events(self) -> Flags:
        return np.equal(self.status, EVENT)

    @property
    def has_competing(self) -> bool:
        return bool((self.status == COMPETING).any())

    def take(self, rows: NDArray[Any]) -> Self:
        return type(self)(self.times[rows], self.status[rows])

    def only_of(self, known: Flags) -> Self:
        """The same rows, in which any that is not ``known`` has NaN for its time."""
        return type(self)(np.where(known, self.times, np.nan), self.status)

    def of_competing(self) -> Self:
        """The follow-up with the event and the competing one exchanged."""
        return type(self)(self.times, np.array([CENSORED, COMPETING, EVENT])[self.status])

    def until(self, horizon: float) -> Self:
        """The follow-up censored at ``horizon``. An event at the horizon counts."""
        return type(self)(np.minimum(self.times, horizon), np.where(self.times <= horizon, self.status, CENSORED))


@dataclass(frozen=True)
class Timing:
    """What makes an outcome a time to an event. ``name`` is the time's column, and ``horizons`` are in its ``unit``.

    ``competing`` names the event that rules the outcome out, if there is one. A model gives risks up to ``longest``,
    or at its horizons alone if that is 0.
    """

    name: str
    unit: str
    horizons: tuple[float, ...]
    competing: str = ""
    longest: float = 0.0

    def span(self, time: float) -> str:
        """A time with its unit, such as "36 months"."""
        return f"{time:g} {self.unit.removesuffix('s') if time == 1 else self.unit}".strip()

    def time_from(self, other: "Timing", time: float) -> float:
        """A time on the ``other`` clock, in this one's unit. One that all but meets a horizon is that horizon."""
        if (days := DAYS_IN.get(self.unit)) is None or other.unit in ("", self.unit):
            return time
        own = round(time * DAYS_IN[other.unit] / days, 10)
        slack = max(own * _CALENDAR_SLACK, 0.5 / days)
        return next((horizon for horizon in self.horizons if abs(horizon - own) <= slack), own)

    def rounded_span(self, time: float) -> str:
        """An estimated time with its unit, to three digits or to a whole number."""
        return self.span(round(time) if time >= 100 else float(f"{time:.3g}"))


def _any_of(spellings: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{spellings})\b")


_UNITS = {
    "days": _any_of("days?|tage|giorni|jours|dias"),
    "weeks": _any_of("weeks?|wks?|wochen|settimane|semaines|semanas"),
    "months": _any_of("months?|mos?|mths?|mons?|monate|mesi|mois|meses"),
    "years": _any_of("years?|yrs?|jahre|anni|ans|anos"),
}
_INITIALS = {"d": "days", "m": "months", "y": "years"}
_SPANS = "days|weeks|wks|months|mos?|mths|years|yrs|tage|monate|jahre|giorni|mesi|anni|jours|mois|dias|meses"
_ENDPOINTS = (
    r"(?:os|pfs|dfs|rfs|efs|dss|css|mfs|dmfs|lrfs|lrrfs|b?crfs|brfs|ffs|pfi|dfi|ttp|ttr|tte)(?:time|status|event)?"
    r"|\w*surviv(?:al|ed)\w*|surv(?:time)?|uberleben\w*|sopravvivenza|survie|supervivencia"
    r"|(?:disease|event|progression|relapse|recurrence|metastas[ie]s|failure) free"
)
_DEATHS = r"death|dead(?:status)?|died|deceased|mortality|vital|alive"
_EVENTS = rf"{_DEATHS}|relapsed?|recurrence|recurred|recur|progression|progressed|events?|failure|censor\w*|cens"
_VISITS = (
    r"follow ?up\w*|f ?u(?:p|time)?|lfu|last (?:contact|seen|visit|news|known|observation|review|status|alive)"
    r"|observation (?:time|period)"
)
_ENDPOINT = _any_of(_ENDPOINTS)
_VISIT = _any_of(_VISITS)
_ENDING = _any_of(rf"{_EVENTS}|outcome|mets|metastas[ie]s")
_OF_DEATH = _any_of(rf"{_DEATHS}|(?:os|dss|css)(?:time|status|event)?|\w*surviv\w+|surv\w*|uberleben\w*|sopravvivenza")
_OF_DISEASE = _any_of(
    r"relapsed?|recur\w*|progress\w+|failure|mets|metastas[ie]s|free"
    r"|(?:(?:[pdrmef]|dm|lrr?|b?cr|br)fs|[pd]fi|tt[pr])(?:time|status|event)?"
)
_DURATION = _any_of(rf"time|duration|interval|length|period|{_SPANS}")
_BARE_DURATION = re.compile(rf"(?:time(?: in)?(?: (?:{_SPANS}))?|(?:t )?(?:{_SPANS})|[sf]time)(?: \d+)?")
_STATE = _any_of(r"status|events?|censor\w*|cens|indicator|flag|binary")
_BARE_STATUS = re.compile(
    rf"(?:(?:is|any|first|patient|last|final|current|local|locoregional|regional|distant|nodal|biochemical|disease"
    rf"|tumou?r|overall|cancer|specific|cause of|\d+ (?:{_SPANS}|day|year|yr|month)) )*"
    rf"(?:(?:{_EVENTS}|status|fustat|outcome)(?: or)? ?)+(?:indicator|flag|type|of disease)?"
    rf" ?(?:(?:at |by |within )?\d+ ?(?:{_SPANS}|y|m|d|year|yr|month)?)?"
)
_DATE = _any_of("date|dt|datum|fecha")
_START = _any_of(
    r"start|entry|baseline|index|diagnosis|dx|surgery|operation|\w+ectomy|resection|randomi[sz]ation|enroll?ment"
    r"|inclusion|registration|treatment"
)
_BEFORE = _any_of(
    r"age|birth|before|prior|previous|history|family|since(?! (?:scan|surgery|diagnosis|treatment|randomi[sz]ation))"
    r"|pre ?op\w*|(?:heart|renal|kidney|liver|cardiac|respiratory) failure|capacity|signs?|predicted|risk|score"
    r"|to (?:\w+ )?(?:scan|ct|mri?|pet|imaging)"
)
_AFTERCARE = _any_of(
    r"(?:hospital|icu|inpatient|post ?op\w*) (?:stay|days)|length of (?:\w+ )?stay|los|hospitali[sz]ation"
    r"|days in (?:hospital|icu)|readmi\w+|discharge|(?:days|weeks|months|years) (?:after|post)"
    rf"|stay (?:{_SPANS})|(?:{_SPANS}) (?:hospitali[sz]ed|followed|observed)|observation (?:{_SPANS})"
    r"|nachbeobachtung\w*|mortality"
)
_WHEN = re.compile(rf"(?i)^.*\bto\b|\b(?:in )?(?:date|dt|time|{_SPANS})\b(?: of\b)?")
_AGE_AT_END = re.compile(rf"age (?:at|of) (?:{_EVENTS}|{_VISITS}|last follow ?up)")


@lru_cache(maxsize=2**16)
def _spelling(name: str) -> str:
    """A name's words, or nothing if it is a feature's or speaks of the time before the scan."""
    if is_radiomic(name) or is_diagnostic(name):
        return ""
    # "OSmonths" and "years5" have no hump to split at.
    spelling = " ".join(words(re.sub(rf"(?i)(?<=os|fs|fu)(?={_SPANS})|(?<=[a-z])(?=\d)|(?<=\d)(?=[a-z])", " ", name)))
    return "" if _BEFORE.search(spelling) else spelling


def _stem(name: str) -> str:
    return _spelling(split_brackets(name)[0])


def unit_of_time(text: str) -> str:
    """The key of ``DAYS_IN`` that a unit or a column's name states, or nothing."""
    spelling = _spelling(text)
    stated = [unit for unit, spellings in _UNITS.items() if spellings.search(spelling)]
    # An initial counts only alone in brackets or at the end, unlike those of "Dead (Y/N)".
    ending = split_brackets(text)[1].lower() or spelling.rpartition(" ")[2]
    return stated[0] if len(stated) == 1 else _INITIALS.get(ending, "")


def is_time_column(name: str) -> bool:
    """Whether a column is named as a time to an event or to the last visit. ``PFS`` alone may also be a status."""
    spelling, stem = _spelling(name), _stem(name)
    if _DATE.search(spelling) or re.search(rf"\d (?:{_SPANS}|day|month|year|yr|y)\b", stem):
        return False
    followed = _ENDPOINT.search(stem) or _VISIT.search(stem)
    if _DURATION.search(spelling) or unit_of_time(name):
        return bool(followed or _ENDING.search(stem) or _BARE_DURATION.fullmatch(stem))
    bare = _ENDPOINT.sub("", _VISIT.sub("", stem)).strip() in ("", "overall", "total", "disease specific")
    return bool(followed and bare and not stem.endswith(("status", "event"))) or bool(_BARE_DURATION.fullmatch(stem))


def is_last_seen_time(name: str) -> bool:
    """Whether a column is named as the time to the last visit, whatever happened before it."""
    return is_time_column(name) and _VISIT.search(_spelling(name)) is not None


def is_status_column(name: str) -> bool:
    """Whether a column is named as what ended the follow-up."""
    spelling, stem = _spelling(name), _stem(name)
    if _DATE.search(spelling) or (is_time_column(name) and (_DURATION.search(spelling) or unit_of_time(name))):
        return False
    if _ENDPOINT.search(stem):
        return not stem.endswith("time")
    return bool(_BARE_STATUS.fullmatch(stem) or (_STATE.search(stem) and _VISIT.search(stem)))


def is_start_date(name: str) -> bool:
    """Whether a column is named as a date from which follow-up is counted."""
    spelling = _spelling(name)
    return bool(_DATE.search(spelling) and _START.search(spelling)) and not is_follow_up(name)


def is_event_date(name: str) -> bool:
    spelling = _spelling(name)
    dated = _DATE.search(spelling) and (_ENDING.search(spelling) or _ENDPOINT.search(spelling))
    return bool(dated or spelling == "dod") and not is_last_seen_date(name)


def is_last_seen_date(name: str) -> bool:
    spelling = _spelling(name)
    if _DATE.search(spelling):
        return bool(_VISIT.search(spelling) or "censor" in spelling)
    return spelling.startswith("last ") and bool(_VISIT.fullmatch(spelling))


def event_of(column: str) -> str:
    """The event that a column of its dates or times is named for: "relapse" of "Date of relapse" or "relapse_days"."""
    spoken = split_brackets(column)[0].replace("_", " ")
    named = is_event_date(column) or (is_time_column(column) and not is_status_column(column))
    return (" ".join(_WHEN.sub(" ", spoken).split()) if named else "") or column


def is_last_seen(name: str) -> bool:
    return is_last_seen_time(name) or is_last_seen_date(name)


def times_for(status: str, columns: Iterable[str]) -> list[str]:
    """The columns that are named as the times or dates of ``status``, the likeliest first.

    A time to death is not that of a relapse. One that names no event, such as the last visit, goes with any.
    """
    own, end = set(_stem(status).split()), _end_named(status)

    def likeness(column: str) -> tuple[int, bool, bool]:
        # Without a word in common, the last visit is surer than a time to something else.
        shared, alike = len(own & set(_stem(column).split())), bool(end) and _end_named(column) == end
        return shared, alike, is_last_seen(column)

    named = (one for one in columns if is_time_column(one) or is_event_date(one) or is_last_seen_date(one))
    fitting = (one for one in named if one != status and (not end or _end_named(one) in ("", end)))
    return sorted(fitting, key=likeness, reverse=True)


def _end_named(name: str) -> str:
    stem = _stem(name)
    return "disease" if _OF_DISEASE.search(stem) else "death" if _OF_DEATH.search(stem) or stem == "dod" else ""


@lru_cache(maxsize=2**16)
def is_follow_up(name: str) -> bool:
    """Whether a column is named as something that is known only after the scan, and so cannot predict."""
    spelling = _spelling(name)
    if not spelling:
        return bool(_AGE_AT_END.match(" ".join(words(name))))
    named = (is_time_column, is_status_column, is_event_date, is_last_seen_date)
    return bool(_AFTERCARE.search(spelling) or _VISIT.match(spelling)) or any(is_named(name) for is_named in named)
