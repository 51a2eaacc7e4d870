"""What happened to a cohort's patients, in the terms of the model that is judged on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Indices, Texts
from radcore.domain.dataset import Outcome
from radcore.domain.findings import ChoiceNeeded, Finding, Refusal, Severity
from radcore.domain.follow_up import FollowUp
from radcore.domain.levels import level_key
from radcore.domain.names import listed, name_key
from radcore.domain.target import TimeRequest
from radcore.domain.variables import Variable
from radcore.services.scoring.case import Case
from radcore.tables.follow_up import read_timed_outcome
from radcore.tables.numeric import parse_column
from radcore.tables.outcomes import NO_OUTCOME
from radcore.tables.table import Table

# By the model, and by the patients who are judged.
_SETTLED_LATER = "usual-horizon", "horizon-thin", "horizon-early", "unit-unknown"


@dataclass(frozen=True, eq=False)
class Observed:
    """Each row's class in ``outcome``, or ``NO_OUTCOME``. ``findings`` say how they were read.

    With ``follow_up``, the outcome's timing is the cohort's own: its unit, and any horizons that were asked for.
    """

    outcome: Outcome
    labels: Indices
    follow_up: FollowUp | None = None
    findings: tuple[Finding, ...] = ()

    def take(self, rows: NDArray[Any]) -> Self:
        follow_up = None if self.follow_up is None else self.follow_up.take(rows)
        return replace(self, labels=self.labels[rows], follow_up=follow_up)


def events_among(outcome: Outcome, levels: Sequence[str]) -> list[str]:
    """The values of a column that spell a two-class model's event."""
    return [level for level in levels if level_key(level) == level_key(outcome.classes[1])]


def observed_classes(outcome: Outcome, case: Case, category: Variable | None, events: Sequence[str] = ()) -> Observed:
    """Each row's ``category`` as one of a model's classes.

    Of two classes, ``events`` are set against the rest; of more, the names must match.
    """
    if category is None:
        return Observed(outcome, np.full(len(case.patients), NO_OUTCOME))
    column, levels = category.name, category.levels
    if outcome.timing:
        message = "The model is of a time to an event, and a status alone does not say who was followed for how long."
        raise Refusal("time-needed", column, message, "Name the column of follow-up with --time.")
    codes = np.nan_to_num(parse_column(case.table, column, category)[0], nan=NO_OUTCOME).astype(np.intp)
    keys = [level_key(level) for level in levels]
    holds = f"The column holds {listed(levels, 20)}."
    if len(outcome.classes) > 2:
        labels: Mapping[str, int] = {level_key(name): label for label, name in enumerate(outcome.classes)}
        if not set(keys) <= labels.keys():
            message = f"The model's classes are {listed(outcome.classes, 20)}. {holds}"
            raise Refusal("other-classes", column, message, "Spell the outcomes as the model does.")
    else:
        chosen = {level_key(event) for event in events or events_among(outcome, levels)}
        if not chosen or not chosen <= set(keys):
            message = f"Which value is the model's event, “{outcome.classes[1]}”? {holds}"
            raise ChoiceNeeded("event-needed", column, message, "Name it.", levels)
        # Where the column spells the model's other class, a third value is a diagnosis that it was not made for.
        others = ({level_key(outcome.classes[0])} & set(keys)) - chosen or set(keys)
        labels = {key: 1 if key in chosen else 0 if key in others else NO_OUTCOME for key in keys}
    return Observed(outcome, np.array([*(labels[key] for key in keys), NO_OUTCOME], np.intp)[codes])


def observed_times(
    outcome: Outcome, table: Table, patients: Texts, column: str, request: TimeRequest, event: str | None
) -> Observed:
    """Each row's follow-up. The event and a competing one are the model's own where the column spells them."""
    if (timing := outcome.timing) is None:
        message = "The model is of classes, and does not say by when its risks hold."
        remedy = "Leave out --time. Or, if they hold by a known time, judge them with `radcore evaluate --time`."
        raise Refusal("no-horizon", request.time, message, remedy)
    event = event or _spelt(table, column, outcome, outcome.classes[1])
    competing = request.competing or _spelt(table, column, outcome, timing.competing)
    asked = replace(request, horizons=(), competing=competing)
    read = read_timed_outcome(table, column, asked, event, patients.tolist())
    own = read.outcome.timing
    assert own is not None
    how = f'The event is "{column}" = {read.outcome.classes[1]}, and the follow-up is "{own.name}".'
    how += f" The competing event is {own.competing}." * bool(own.competing)
    findings = (
        Finding("outcome-read", Severity.NOTE, "", how),
        *(f for f in read.findings if f.code not in _SETTLED_LATER),
    )
    outcome = replace(outcome, timing=replace(own, horizons=request.horizons))
    return Observed(outcome, read.labels, read.follow_up, findings)


def _spelt(table: Table, column: str, outcome: Outcome, value: str) -> str | None:
    """The model's value, if the column holds it. A code such as 1 may mean the opposite under another name."""
    key = level_key(value)
    means_the_same = value and (name_key(column) == name_key(outcome.name) or len(key) > 2)
    return value if means_the_same and key in map(level_key, set(table.text(table.require(column)))) else None
