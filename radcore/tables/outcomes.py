"""The column that a model predicts."""

import numpy as np
from numpy.typing import NDArray

from radcore.domain.findings import ChoiceNeeded, Refusal
from radcore.domain.follow_up import is_event_date, is_time_column
from radcore.domain.levels import YES, level_key, levels_of
from radcore.domain.names import counted, listed
from radcore.domain.variables import Variable
from radcore.tables.numeric import parse_column
from radcore.tables.table import Table

MAX_CLASSES = 20
NO_OUTCOME = -1


def read_groups(table: Table, column: str) -> tuple[tuple[str, ...], NDArray[np.intp]]:
    """A column's values, and each row's index among them; ``NO_OUTCOME`` where it is empty."""
    classes = levels_of(table.text(column))
    if not 2 <= len(classes) <= MAX_CLASSES:
        message = f"It holds {counted(len(classes), 'different value')}" + (
            f" ({listed(classes, 4)})." if classes else "."
        )
        remedy = f"Choose a column that puts the patients into 2 to {MAX_CLASSES} classes."
        if is_event_date(column) or is_time_column(column):
            remedy += " For a time to an event, name the follow-up or the last visit with --time."
        raise Refusal("not-an-outcome", table.place(column), message, remedy)
    values, _ = parse_column(table, column, Variable(column, column, levels=classes))
    return classes, np.nan_to_num(values, nan=NO_OUTCOME).astype(np.intp)


def read_outcome(table: Table, column: str, positive: str | None = None) -> tuple[tuple[str, ...], NDArray[np.intp]]:
    """As ``read_groups``, with the event second of two. ``positive`` sets its class against all the others."""
    classes, labels = read_groups(table, column)
    if positive is None and len(classes) > 2:
        return classes, labels
    keys = [level_key(name) for name in classes]
    key = YES if positive is None else level_key(str(positive))
    if key not in keys:
        problem = "Which value is the event?" if positive is None else f'No row has the value "{positive}".'
        message = f"{problem} The column holds {listed(classes, MAX_CLASSES)}."
        raise ChoiceNeeded("event-needed", table.place(column), message, "Name one as the event.", classes)
    event = keys.index(key)
    other = classes[1 - event] if len(classes) == 2 else f"not {classes[event]}"
    return (other, classes[event]), np.where(labels == NO_OUTCOME, NO_OUTCOME, labels == event)


def outcome_classes(variable: Variable, positive: str | None) -> tuple[str, ...]:
    """The classes of a study's category as an outcome."""
    if not variable.levels:
        raise Refusal("not-an-outcome", variable.name, "It is a number, not a category.", "Choose another column.")
    levels = Table("The study", {variable.name: list(variable.levels)}, range(len(variable.levels)))
    return read_outcome(levels, variable.name, positive)[0]
