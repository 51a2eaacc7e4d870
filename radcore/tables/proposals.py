"""A first guess at what each column of a clinical table holds, for the user to confirm."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from radcore.domain.concepts import CONCEPTS
from radcore.domain.findings import Refusal
from radcore.domain.follow_up import is_follow_up, is_status_column
from radcore.domain.levels import levels_of
from radcore.domain.numerals import is_missing
from radcore.domain.variables import Variable
from radcore.tables.clinical import columns_for, describe_column
from radcore.tables.dates import holds_dates
from radcore.tables.remaining import reason_to_leave_out
from radcore.tables.roles import ColumnRole, candidates, find_key, find_role
from radcore.tables.table import Table
from radcore.tables.time_columns import event_time_columns, propose_time

_USUAL_CLASSES = 6


@dataclass(frozen=True)
class Proposal:
    """``variables`` are those that radcore knows, ready to use; ``others`` are the rest that could be added."""

    roles: Mapping[ColumnRole, str]
    variables: tuple[Variable, ...]
    others: tuple[Variable, ...]


def propose_columns(table: Table) -> Proposal:
    found = {role: find_role(table, role) for role in ColumnRole}
    found |= {ColumnRole.PATIENT: find_key(table), ColumnRole.OUTCOME: _propose_outcome(table)}
    roles = {role: column for role, column in found.items() if column}
    described = [variable for column, variable in describe_columns(table).items() if column not in roles.values()]
    bmi = CONCEPTS["bmi"].variable()
    if all(variable.concept != "bmi" for variable in described) and len(columns_for(table, bmi)) == 2:
        described.append(bmi)
    first = {variable.concept: variable for variable in reversed(described) if not is_follow_up(variable.name)}
    known = tuple(first[key] for key in CONCEPTS if key in first and key not in ("height", "weight"))
    return Proposal(roles, known, tuple(variable for variable in described if variable not in known))


def describe_columns(table: Table) -> dict[str, Variable]:
    """The variable in each column that holds one. ``remaining_columns`` accounts for the others."""
    variables = {}
    for column in table.header:
        if not reason_to_leave_out(table, column) and not holds_dates(table, column):
            with suppress(Refusal):
                variables[column] = describe_column(table, column)
    return variables


def _propose_outcome(table: Table) -> str | None:
    def is_outcome(column: str) -> bool:
        texts = table.text(column)
        return 2 <= len(levels_of(texts)) <= _USUAL_CLASSES and sum(map(is_missing, texts)) < len(texts) / 2

    # A status such as "OS_event" says what it is beside its time, and an event's date beside the last visit.
    statuses = (column for column in table.header if is_status_column(column) and propose_time(table, column))
    named = filter(is_outcome, chain(candidates(table, ColumnRole.OUTCOME), statuses))
    return next(named, None) or next(iter(event_time_columns(table)), None)
