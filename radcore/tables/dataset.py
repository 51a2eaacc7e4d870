"""From a table to what a recipe learns from."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from radcore.domain.columns import split_series
from radcore.domain.dataset import Dataset, Outcome
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.levels import levels_of
from radcore.domain.names import counted, listed
from radcore.domain.regions import RoiKey
from radcore.domain.variables import Variable
from radcore.schemas.plan import MeasurementPlan, enhancement_between
from radcore.tables.clinical import columns_for, read_variable, variable_named
from radcore.tables.dates import read_dates
from radcore.tables.features import choose_features
from radcore.tables.lesions import Lesions, gather_lesions
from radcore.tables.numeric import parse_column, read_matrix
from radcore.tables.outcomes import NO_OUTCOME, read_outcome
from radcore.tables.read import Joined, TableSource, read_joined
from radcore.tables.regions import LISTED_ROWS
from radcore.tables.roles import CONTEXT_ROLES, Role, find_role
from radcore.tables.table import Table


def build_dataset(
    source: TableSource,
    outcome: str,
    *,
    positive: str | None = None,
    patient: str | None = None,
    clinical: str | Sequence[str] = (),
    features: str | None = None,
    ignore: str | Sequence[str] = (),
    join: Joined = None,
    per_patient: bool | None = None,
    enhancement: str | Sequence[str] | None = None,
) -> tuple[Dataset, list[Finding]]:
    """The dataset that ``radcore train`` learns from, and what was taken and left out.

    Unless ``per_patient`` says, the outcome is the patient's when some have several lesions and these always agree.
    ``enhancement`` states, as "A,B", that the table's is the mean in series B less that in series A.
    """
    table = read_joined(source, join, patient)
    outcome = table.require(outcome)
    names = column_names(table, clinical)
    clinical_columns = {column for name in names for column in columns_for(table, variable_named(table, name))}
    if outcome in clinical_columns:
        remedy = "Take it out of the clinical variables."
        raise Refusal("outcome-as-predictor", table.place(outcome), "The outcome cannot predict itself.", remedy)
    ignored = {table.require(name) for name in column_names(table, ignore)}
    lesions = gather_lesions(table, patient, {outcome, *clinical_columns})
    classes, labels = read_outcome(lesions.table, outcome, positive)
    known = np.flatnonzero(labels != NO_OUTCOME).tolist()
    rows = lesions.table if len(known) == len(labels) else lesions.table.take(known)

    roles = {role: column for role in Role if role != Role.OUTCOME and (column := find_role(table, role))}
    taken = {outcome, *clinical_columns, *roles.values(), *([table.require(patient)] if patient else [])}
    taken |= {column for column in rows.header if column in ignored or split_series(column)[1] in ignored}
    feature_names, matrix, feature_findings = _features(rows, taken, features)
    variables = tuple(dict.fromkeys(variable_named(rows, name) for name in names))
    if not feature_names and not variables:
        remedy = "Name the clinical variables with --clinical."
        raise Refusal("no-predictors", table.name, "It has no numeric column to learn from.", remedy)
    values = [read_variable(rows, variable) for variable in variables]
    heeded: dict[Role, str] = {role: column for role, column in roles.items() if column not in ignored}
    context, context_findings = _context(rows, heeded)
    patients, labels = np.array(lesions.patients)[known], labels[known]
    plan = MeasurementPlan.model_validate_json(lesions.provenance.plan).completed({}, enhancement_between(enhancement))
    dataset = Dataset(
        patients=patients,
        lesions=np.array(lesions.lesions)[known],
        features=matrix,
        feature_names=tuple(feature_names),
        clinical=np.column_stack([np.empty((len(rows), 0)), *(column for column, _ in values)]),
        variables=variables,
        labels=labels,
        outcome=Outcome(outcome, classes, _is_per_patient(table.place(outcome), patients, labels, per_patient)),
        context=context,
        repeats=_repeats(lesions, feature_names, known),
        provenance=replace(lesions.provenance, plan=plan.model_dump_json()),
    )
    queries = [query for _, found in values for query in found]
    unlabelled = without_outcome(lesions, outcome, known)
    return dataset, [*lesions.findings, *unlabelled, *feature_findings, *queries, *context_findings]


def column_names(table: Table, names: str | Sequence[str]) -> list[str]:
    """Splits ``age,sex`` at its commas, but not a name that holds one, such as ``Status (NED, AWD, D)``."""
    if not isinstance(names, str):
        return [name for text in names for name in column_names(table, str(text))]
    parts, found = names.split(","), []
    while parts:
        length = next((n for n in range(len(parts), 1, -1) if table.find(",".join(parts[:n]))), 1)
        found.append(",".join(parts[:length]).strip())
        parts = parts[length:]
    return list(filter(None, found))


def _features(
    table: Table, taken: Collection[str], pattern: str | None
) -> tuple[list[str], NDArray[np.float64], list[Finding]]:
    names = choose_features(table, taken, pattern)
    matrix = read_matrix(table, names)
    findings = []
    infinite = np.isinf(matrix)
    if infinite.any():
        matrix[infinite] = np.nan
        message = f"Infinite values count as missing in: {listed(np.array(names)[infinite.any(axis=0)])}."
        findings.append(Finding("infinite-values", Severity.WARNING, table.name, message))
    empty = np.isnan(matrix).all(axis=0)
    if empty.any():
        message = f"Features with no value in any row are left out: {listed(np.array(names)[empty])}."
        findings.append(Finding("empty-features", Severity.NOTE, table.name, message))
        names, matrix = np.array(names)[~empty].tolist(), np.ascontiguousarray(matrix[:, ~empty])
    message = f"Took {counted(len(names), 'column')} as features" + (f": {listed(names, 30)}." if names else ".")
    return names, matrix, [*findings, Finding("features-taken", Severity.NOTE, table.name, message)]


def read_context(table: Table, role: Role, column: str) -> list[str]:
    """A column of scanners, centres or dates, with one spelling for each and nothing where it is missing."""
    if role == Role.DATE:
        return read_dates(table, column)
    levels = levels_of(table.text(column))
    indices, _ = parse_column(table, column, Variable(column, column, levels=levels))
    return ["" if np.isnan(index) else levels[int(index)] for index in indices]


def _context(table: Table, roles: dict[Role, str]) -> tuple[dict[str, NDArray[np.str_]], list[Finding]]:
    context, findings = {}, []
    for role in filter(roles.__contains__, CONTEXT_ROLES):
        try:
            context[role.value] = np.array(read_context(table, role, roles[role]))
        except Refusal as refusal:  # most recipes never look at the dates
            found = refusal.finding
            message = f"{found.message} The dates are not used."
            findings.append(Finding(found.code, Severity.WARNING, found.subject, message, found.remedy))
    return {name: texts for name, texts in context.items() if (texts != "").any()}, findings


def _repeats(lesions: Lesions, names: Sequence[str], rows: list[int]) -> dict[str, NDArray[np.float64]]:
    usable = {reader: table for reader, table in lesions.repeats.items() if set(names) <= table.columns.keys()}
    return {reader: read_matrix(table, names)[rows] for reader, table in usable.items()}


def without_outcome(lesions: Lesions, outcome: str, known: Sequence[int]) -> list[Finding]:
    rows = sorted(set(range(len(lesions.patients))) - set(known))
    lines = {row: lesions.table.source(outcome, row)[1] for row in rows}
    keys = (
        f"{RoiKey(lesions.patients[row], lesions.lesions[row])} ({f'row {line}' if line else 'not listed'})"
        for row, line in lines.items()
    )
    message = f"Left out {counted(len(rows), 'row')} with no outcome: {listed(keys, LISTED_ROWS)}."
    return [Finding("no-outcome", Severity.WARNING, lesions.table.place(outcome), message)] if rows else []


def _is_per_patient(subject: str, patients: NDArray[np.str_], labels: NDArray[np.intp], stated: bool | None) -> bool:
    first: dict[str, int] = {}
    pairs = zip(patients.tolist(), labels.tolist(), strict=True)
    discordant = dict.fromkeys(patient for patient, label in pairs if first.setdefault(patient, label) != label)
    if stated and discordant:
        message = f"The outcome is the patient's, but it differs between the lesions of {listed(discordant)}."
        raise Refusal("outcome-differs", subject, message, "Correct it, or let the outcome belong to the lesion.")
    return not discordant and len(first) < len(patients) if stated is None else stated
