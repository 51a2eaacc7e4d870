"""A model judged on patients whom it never saw, and on request a new version for them, judged apart."""

from dataclasses import replace
from enum import StrEnum

import numpy as np

from radcore.domain.arrays import Flags, Indices
from radcore.domain.dataset import Dataset, Provenance
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.names import listed
from radcore.domain.predictions import PredictionKind, Predictions, Revision
from radcore.features.catalogue import with_plain_names
from radcore.modelling.adaptation import adapt_to_centre, recalibrate
from radcore.modelling.cohort import group_indices, patient_folds
from radcore.modelling.updating import recalibration
from radcore.predict.assess import ModelInputs
from radcore.predict.lesions import unit_log_odds
from radcore.predict.predictor import dataset_values, to_probabilities
from radcore.predict.score import adapted, score
from radcore.predict.trust import can_fill
from radcore.report.external import ExternalValidation
from radcore.schemas.model import Model
from radcore.services.applying.cautions import OVERLAP, cautions, holds_training_rows, left_out
from radcore.services.applying.cohort import centres_of, size_of
from radcore.services.scoring.case import Case
from radcore.services.scoring.inputs import cohort_inputs
from radcore.stats.drift import Drift, drift_of
from radcore.tables.outcomes import NO_OUTCOME

_FOLDS = 10
_OUTCOME_BLIND = "The adaptation saw these patients' features and never their outcomes."
_CROSS_VALIDATED = (
    "Its figures are cross-validated: each patient's risk comes from a recalibration on the other patients. "
    "They are not an external validation of the new version."
)


class Change(StrEnum):
    NONE = "none"
    RECALIBRATE = "recalibrate"
    INTERCEPT = "intercept"
    ADAPT = "adapt"

    @property
    def learns_outcomes(self) -> bool:
        return self in (Change.RECALIBRATE, Change.INTERCEPT)


def validate(
    title: str, model: Model, case: Case, labels: Indices, change: Change = Change.NONE, fill_missing: bool = False
) -> tuple[ExternalValidation, Model | None]:
    """The validation, and the new version if a ``change`` is asked for."""
    inputs = cohort_inputs(model, case)
    rows, seen = _as_dataset(model, inputs, labels), inputs.in_training
    new = rows.take(~seen)
    if not len(new):
        message = "The model learnt from every one of these patients, so none of them is external."
        raise Refusal("no-external-patients", title, message, "Hold some centres out when you train, or add patients.")
    judged, findings = _judged(model, new, inputs.failed[~seen], fill_missing and can_fill(model))
    findings += left_out(rows.take(seen), "training-patients", "whom the model learnt from")
    if change is not Change.ADAPT or len(np.unique(judged.labels)) > 1:
        _require_outcomes(judged)
    else:
        judged = judged.take(np.arange(0))
    overlaps, judges = holds_training_rows(model, new), len(judged) > 0
    kind = PredictionKind.APPARENT if overlaps else PredictionKind.EXTERNAL
    findings = [*inputs.findings, *(cautions(model, judged) if judges else ()), *findings]
    if overlaps:
        findings.insert(0, OVERLAP)
    predictions = {}
    try:
        predictions = {role: _predictions(model, judged, kind, role) for role in _roles(model, judged) if judges}
    except Refusal as refusal:  # a scanner that the model does not know, which adaptation mends
        if change is not Change.ADAPT:
            raise
        findings.append(replace(refusal.finding, severity=Severity.NOTE, remedy="Only the new version is judged."))
    cohort, synthetic = _description(judged if judges else new), case.synthetic or model.synthetic
    validation = ExternalValidation(title, model, cohort, synthetic, findings, _drift(model, new), predictions)
    if change is Change.ADAPT:
        return _adapted(validation, new, judged, kind)
    if change.learns_outcomes:
        return _recalibrated(validation, judged, kind, slope=change is Change.RECALIBRATE)
    return validation, None


def _as_dataset(model: Model, inputs: ModelInputs, labels: Indices) -> Dataset:
    read = [entry for entry in model.inputs if entry.name in inputs.values.values]
    names = tuple(entry.name for entry in read if entry.kind == "feature")
    variables = tuple(entry.variable for entry in read if entry.kind == "clinical")
    features, clinical = inputs.values.matrix(names), inputs.values.matrix([one.name for one in variables])
    columns = inputs.patients, inputs.lesions, features, names, clinical, variables, labels
    return Dataset(*columns, model.outcome, inputs.values.context, provenance=Provenance(inputs.synthetic))


def _description(rows: Dataset) -> str:
    return f"{size_of(rows)} of {listed(centres_of(rows))}" if centres_of(rows) else size_of(rows)


def _judged(model: Model, rows: Dataset, failed: Flags, fill: bool) -> tuple[Dataset, list[Finding]]:
    """The rows that have an outcome and can be scored, and what became of the others."""

    def with_patient(flags: Flags) -> Flags:
        return np.isin(rows.patients, rows.patients[flags]) if model.outcome.per_patient else flags

    unlabelled = rows.labels == NO_OUTCOME
    failed = with_patient(failed & ~unlabelled)
    gaps = ~np.isfinite(dataset_values(rows).matrix(model.predictor.inputs)) & ~(unlabelled | failed)[:, None]
    lacking = with_patient(gaps.any(axis=1))
    labels = {entry.name: entry.variable.label for entry in model.inputs}
    names = listed((labels[model.predictor.inputs[column]] for column in np.flatnonzero(gaps.any(axis=0))), 3)
    findings = left_out(rows.take(unlabelled), "no-outcome", "without an outcome of the model's classes")
    findings += left_out(rows.take(failed), "failed-rows", "whose values could not be read or measured")
    if not fill:
        findings += left_out(rows.take(lacking), "missing-value", f"for lack of {names}")
    elif lacking.any():
        message = f"For {size_of(rows.take(lacking))}, the training cohort's typical value stands in for: {names}."
        findings.append(Finding("filled-value", Severity.WARNING, "", message))
    return rows.take(~unlabelled & ~failed & (fill | ~lacking)), findings


def _require_outcomes(judged: Dataset) -> None:
    if len(np.unique(judged.labels)) < 2:
        message = (
            f"It needs patients with and without the event. The model never saw and can score {size_of(judged)} "
            "with an outcome, all of one class."
            if len(judged)
            else "No patient whom the model never saw has both an outcome and every value that it needs."
        )
        raise Refusal("too-few-outcomes", "The validation", message, "Name the outcome, or choose more patients.")


def _roles(model: Model, judged: Dataset) -> list[str]:
    """The main predictor, and the companions that can score the same rows."""
    whole = (
        role for role, one in model.predictors.items() if np.isfinite(dataset_values(judged).matrix(one.inputs)).all()
    )
    return list(dict.fromkeys([model.main, *whole]))


def _units(model: Model, judged: Dataset) -> Indices:
    """The rows that share one risk and outcome have one number."""
    if not model.outcome.per_patient:
        return np.arange(len(judged))
    units = group_indices(judged.patients)
    if len(np.unique(np.column_stack([units, judged.labels]), axis=0)) > units.max() + 1:
        message = "The model gives one risk for each patient, and some patients' lesions differ in their outcome."
        raise Refusal("lesions-disagree", model.outcome.name, message, "Give each patient one outcome.")
    return units


def _predictions(model: Model, judged: Dataset, kind: PredictionKind, role: str | None = None) -> Predictions:
    first = np.unique(_units(model, judged), return_index=True)[1]
    scores = score(
        model, dataset_values(judged), role=role, patients=judged.patients, fill_missing=True, interval=False
    )
    lesions = np.full(len(first), "") if model.outcome.per_patient else judged.lesions[first]
    rows = judged.patients[first], lesions, judged.labels[first], scores.probabilities[first]
    return Predictions(kind, model.outcome, *rows, judged.provenance.synthetic or model.synthetic)


def _drift(model: Model, rows: Dataset) -> list[Drift]:
    """Of the values as the model reads them, the largest first."""
    cases, inputs = adapted(model, dataset_values(rows)), with_plain_names(model).inputs_of()
    drifts = (drift for entry in inputs for drift in drift_of(entry, cases.matrix([entry.name])[:, 0]))
    return sorted(drifts, key=lambda drift: -abs(drift.shift or 0))


def _adapted(
    validation: ExternalValidation, new: Dataset, judged: Dataset, kind: PredictionKind
) -> tuple[ExternalValidation, Model]:
    version = adapt_to_centre(validation.model, dataset_values(new), synthetic=new.provenance.synthetic)
    findings = list(validation.findings)
    if len(centres_of(new)) > 1:
        message = f"It takes {listed(centres_of(new))} as one centre."
        findings.append(Finding("several-centres", Severity.NOTE, "Adaptation", message, "Adapt to each in turn."))
    revised = _predictions(version, judged, kind) if len(judged) else None
    revision = Revision("Adapted", version.changes[-1], _OUTCOME_BLIND if revised else "")
    return replace(validation, findings=findings, revision=revision, revised=revised), version


def _recalibrated(
    validation: ExternalValidation, judged: Dataset, kind: PredictionKind, slope: bool
) -> tuple[ExternalValidation, Model]:
    model, cases = validation.model, dataset_values(judged)
    version = recalibrate(
        model, cases, judged.labels, judged.patients, slope=slope, synthetic=judged.provenance.synthetic
    )
    before = validation.predictions[model.main]
    odds = unit_log_odds(model.predictor, adapted(model, cases), _units(model, judged))
    moved = odds.copy()
    for split in patient_folds(before.labels, group_indices(before.patients), _FOLDS, np.random.default_rng(0)):
        intercepts, slopes = recalibration(odds[split.train], before.labels[split.train], slope)
        moved[split.test] = intercepts + odds[split.test] @ slopes.T
    kind = PredictionKind.OUT_OF_FOLD if kind is PredictionKind.EXTERNAL else kind
    revised = replace(before, kind=kind, probabilities=to_probabilities(moved))
    revision = Revision("Recalibrated", version.changes[-1], _CROSS_VALIDATED)
    return replace(validation, revision=revision, revised=revised), version
