"""A cohort that a model is applied to: its centres and its risks."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from radcore.domain.arrays import Texts
from radcore.domain.dataset import Dataset
from radcore.domain.findings import Finding, Refusal, raise_first_error
from radcore.domain.names import counted, listed, name_key
from radcore.predict.assess import Consent, assess
from radcore.predict.columns import risk_columns
from radcore.schemas.model import Model
from radcore.services.applying.observed import Observed
from radcore.services.scoring.case import Case
from radcore.services.scoring.inputs import cohort_inputs
from radcore.tables.outcomes import NO_OUTCOME
from radcore.tables.roles import ColumnRole


def centres_of(rows: Case | Dataset) -> list[str]:
    return sorted(set(_centre_by_row(rows).tolist()) - {""})


def size_of(rows: Case | Dataset) -> str:
    return counted(len(np.unique(rows.patients)), "patient")


def of_centres(case: Case, observed: Observed, names: Collection[str]) -> tuple[Case, Observed]:
    """No names mean everyone."""
    known = {name_key(centre): centre for centre in centres_of(case)}
    for name in names:
        if name_key(name) not in known:
            message = f"The centres are {listed(known.values(), 30)}." if known else "No patient has a centre."
            raise Refusal("unknown-centre", name, message, "Name one of the cohort's centres, or none.")
    rows = np.flatnonzero(np.isin(_centre_by_row(case), [known[name_key(name)] for name in names]))
    return (case.take(rows.tolist()), observed.take(rows)) if names else (case, observed)


def risk_table(
    model: Model, case: Case, observed: Observed, consent: Consent
) -> tuple[dict[str, Sequence[Any]], Sequence[Finding]]:
    """Everyone's risk by column, or why it is withheld, and the findings about the whole cohort."""
    assessment = assess(model, cohort_inputs(model, case), consent)
    raise_first_error(assessment.inputs.findings)
    columns: dict[str, Sequence[Any]] = {"patient": case.patients.tolist()}
    if len(np.unique(case.patients)) < len(case.patients):
        columns["lesion"] = case.lesions.tolist()
    if centres_of(case):
        columns["centre"] = case.context[ColumnRole.CENTRE].tolist()
    labels, names, timing = observed.labels, model.outcome.classes, observed.outcome.timing
    if timing and (follow_up := observed.follow_up) is not None:
        labels, names = (
            np.where(labels == NO_OUTCOME, labels, follow_up.status),
            ("censored", "event", timing.competing),
        )
        columns["follow_up" + f"_{timing.unit}" * bool(timing.unit)] = follow_up.times.tolist()
    if (labels != NO_OUTCOME).any():
        columns["outcome"] = np.array([*names, ""])[labels].tolist()
    return columns | risk_columns(assessment), assessment.inputs.findings


def _centre_by_row(rows: Case | Dataset) -> Texts:
    return rows.context.get(ColumnRole.CENTRE, np.full(len(rows.patients), ""))
