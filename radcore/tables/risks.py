"""A table of risks that were made elsewhere, beside the outcomes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from radcore.domain.dataset import Outcome
from radcore.domain.findings import ChoiceNeeded, Finding, Refusal, Severity
from radcore.domain.names import counted, listed, split_brackets
from radcore.domain.predictions import PredictionKind, Predictions
from radcore.domain.target import TimeRequest
from radcore.domain.variables import Variable
from radcore.tables.censoring import check_censoring
from radcore.tables.follow_up import read_timed_outcome
from radcore.tables.numeric import parse_column, read_numbers
from radcore.tables.outcomes import NO_OUTCOME, read_outcome
from radcore.tables.patients import read_patients
from radcore.tables.provenance import is_synthetic
from radcore.tables.table import Table


def read_risks(
    table: Table,
    outcome: str,
    risks: Sequence[str],
    patient: str | None = None,
    positive: str | None = None,
    timed: TimeRequest | None = None,
    ignore_censoring: bool = False,
) -> tuple[dict[str, Predictions], list[Finding]]:
    """By the names in ``risks``, all on the same rows so that they can be compared."""
    if not risks:
        raise Refusal("no-risk", table.name, "No column of risks is named.", "Name one with --risk.")
    column = table.require(outcome)
    if timed is None:
        classes, labels = read_outcome(table, column, positive)
        judged, follow_up, notes = Outcome(column, classes), None, list[Finding]()
    elif len(timed.horizons) == 1:
        judged, labels, follow_up, _, notes = read_timed_outcome(table, column, timed, positive)
    else:
        message = "A column of risks is the risk by one time."
        raise Refusal("one-horizon", table.name, message, "Give that time with --horizon, once.")
    if len(classes := judged.classes) > 2:
        message = f"Which value are the risks of? The column holds {listed(classes)}."
        raise ChoiceNeeded("event-needed", table.place(column), message, "Name one as the event.", classes)
    values = {name: _probabilities(table, table.require(name)) for name in risks}
    complete = (labels != NO_OUTCOME) & np.isfinite(list(values.values())).all(axis=0)
    judged_rows = table.take(np.flatnonzero(complete).tolist())
    patients, findings = read_patients(judged_rows, patient)
    notes += [] if timed else check_censoring(judged_rows, column, ignore_censoring, patients)
    if lacking := [table.lines[row] for row in np.flatnonzero(~complete).tolist()]:
        message = f"Left out for lack of the outcome or a risk: {counted(len(lacking), 'row')} ({listed(lacking)})."
        findings.append(Finding("rows-left-out", Severity.WARNING, table.name, message))
    rows = judged, np.array(patients, np.str_), np.full(len(patients), ""), labels[complete]
    synthetic, horizon = is_synthetic(table), None if timed is None else timed.horizons[0]
    follow_up = None if follow_up is None else follow_up.take(complete)
    predictions = {
        name: Predictions(
            PredictionKind.SUPPLIED, *rows, np.column_stack([1 - risk, risk])[complete], synthetic, follow_up, horizon
        )
        for name, risk in values.items()
    }
    return predictions, [*table.findings, *notes, *findings]


def _probabilities(table: Table, column: str) -> NDArray[np.float64]:
    """Percentages count only where the cells or the header say that they are."""
    typed = [] if isinstance(table.columns[column], np.ndarray) else table.text(column)
    in_percent = split_brackets(column)[1] == "%" or any(text.endswith("%") for text in typed)
    if in_percent:
        # Rounded, so that 7% is the very number that the threshold 0.07 is.
        values = (parse_column(table, column, Variable(column, column, "%"))[0] / 100).round(15)
    else:
        values = read_numbers(table, column)
    if np.isnan(values).all():
        raise Refusal("not-a-risk", table.place(column), "It is empty.", "Name a column of probabilities.")
    if (outside := np.flatnonzero((values < 0) | (values > 1))).size:
        row = int(outside[0])
        message = f"{table.cell(column, row)} is not a risk, which lies from 0 to {'100%' if in_percent else 1}."
        remedy = "Give probabilities, not scores or log odds. For percentages, end the header with (%)."
        raise Refusal("not-a-risk", table.place(column, row), message, remedy)
    return values
