"""A cohort that a model is applied to: its outcomes in the model's classes, its centres and its risks."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from radcore.domain.arrays import Indices, Texts
from radcore.domain.dataset import Dataset, Outcome
from radcore.domain.findings import ChoiceNeeded, Finding, Refusal, raise_first_error
from radcore.domain.levels import level_key
from radcore.domain.names import counted, listed, name_key
from radcore.domain.variables import Variable
from radcore.predict.assess import Consent, assess
from radcore.predict.columns import risk_columns
from radcore.schemas.model import Model
from radcore.services.scoring.case import Case
from radcore.services.scoring.inputs import cohort_inputs
from radcore.tables.numeric import parse_column
from radcore.tables.outcomes import NO_OUTCOME
from radcore.tables.roles import Role


def centres_of(rows: Case | Dataset) -> list[str]:
    return sorted(set(_centre_by_row(rows).tolist()) - {""})


def size_of(rows: Case | Dataset) -> str:
    return counted(len(np.unique(rows.patients)), "patient")


def of_centres(case: Case, labels: Indices, names: Collection[str]) -> tuple[Case, Indices]:
    """No names mean everyone."""
    known = {name_key(centre): centre for centre in centres_of(case)}
    for name in names:
        if name_key(name) not in known:
            message = f"The centres are {listed(known.values(), 30)}." if known else "No patient has a centre."
            raise Refusal("unknown-centre", name, message, "Name one of the cohort's centres, or none.")
    rows = np.flatnonzero(np.isin(_centre_by_row(case), [known[name_key(name)] for name in names])).tolist()
    return (case.take(rows), labels[rows]) if names else (case, labels)


def risk_table(
    model: Model, case: Case, labels: Indices, consent: Consent
) -> tuple[dict[str, Sequence[Any]], Sequence[Finding]]:
    """Everyone's risk by column, or why it is withheld, and the findings about the whole cohort."""
    assessment = assess(model, cohort_inputs(model, case), consent)
    raise_first_error(assessment.inputs.findings)
    columns: dict[str, Sequence[Any]] = {"patient": case.patients.tolist()}
    if len(np.unique(case.patients)) < len(case.patients):
        columns["lesion"] = case.lesions.tolist()
    if centres_of(case):
        columns["centre"] = case.context[Role.CENTRE].tolist()
    if (labels != NO_OUTCOME).any():
        columns["outcome"] = np.array([*model.outcome.classes, ""])[labels].tolist()
    return columns | risk_columns(assessment), assessment.inputs.findings


def events_among(outcome: Outcome, levels: Sequence[str]) -> list[str]:
    """The values of a column that spell a two-class model's event."""
    return [level for level in levels if level_key(level) == level_key(outcome.classes[1])]


def outcome_labels(outcome: Outcome, case: Case, category: Variable | None, events: Sequence[str] = ()) -> Indices:
    """Each row's ``category`` as one of a model's classes.

    Of two classes, ``events`` are set against the rest; of more, the names must match.
    """
    if category is None:
        return np.full(len(case.patients), NO_OUTCOME)
    column, levels = category.name, category.levels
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
    return np.array([*(labels[key] for key in keys), NO_OUTCOME], np.intp)[codes]


def _centre_by_row(rows: Case | Dataset) -> Texts:
    return rows.context.get(Role.CENTRE, np.full(len(rows.patients), ""))
