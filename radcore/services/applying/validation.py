"""A model judged on patients whom it never saw, and on request a new version for them, judged apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from radcore.domain.arrays import Flags, Floats, Indices
from radcore.domain.dataset import Dataset, Provenance
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.names import listed
from radcore.domain.predictions import PredictionKind, Predictions, Revision
from radcore.features.catalogue import with_plain_names
from radcore.modelling.adaptation import adapt_to_centre, moved_to, recalibrate
from radcore.modelling.cohort import group_indices, patient_folds
from radcore.modelling.performance import performance
from radcore.modelling.updating import recalibration
from radcore.predict.assess import ModelInputs
from radcore.predict.lesions import unit_log_odds
from radcore.predict.predictor import dataset_values, to_probabilities
from radcore.predict.score import adapted, score
from radcore.predict.trust import can_fill
from radcore.report.external import ExternalValidation
from radcore.schemas.model import Model
from radcore.services.applying.cautions import cautions, kind_of, left_out
from radcore.services.applying.cohort import centres_of, size_of
from radcore.services.scoring.case import Case
from radcore.services.scoring.inputs import cohort_inputs
from radcore.services.scoring.training_list import TrainingList, list_of
from radcore.stats.drift import Drift, drift_of
from radcore.tables.outcomes import NO_OUTCOME

_FOLDS = 10
_MOST_ADAPTED_TO = 5000  # rows in a fold. More would not move its means and spreads.


class Change(StrEnum):
    NONE = "none"
    RECALIBRATE = "recalibrate"
    INTERCEPT = "intercept"
    ADAPT = "adapt"


@dataclass(frozen=True, eq=False)
class NewVersion:
    """A changed model, with the list of any patients whose outcomes the change learnt from."""

    model: Model
    training_lists: tuple[TrainingList, ...]
    drift: Sequence[Drift]


def validate(
    title: str,
    model: Model,
    case: Case,
    labels: Indices,
    change: Change = Change.NONE,
    fill_missing: bool = False,
    stated_new: bool = False,
) -> tuple[ExternalValidation, NewVersion | None]:
    """The validation, and the new version if a ``change`` is asked for.

    ``stated_new`` is the user's word that the model learnt from none of the patients whom it cannot recognise.
    """
    inputs = cohort_inputs(model, case)
    rows, seen = _as_dataset(model, inputs, labels), inputs.in_training
    if change is not Change.NONE or seen.all():  # the outcomes of those whom it was only adapted to are still new to it
        seen = inputs.recognition.learnt_from
    new = rows.take(~seen)
    if not len(new):
        message = "The model learnt from every one of these patients, so none of them is external."
        raise Refusal("no-external-patients", title, message, "Hold some centres out when you train, or add patients.")
    kept, findings = _judged(model, new, inputs.failed[~seen], fill_missing and can_fill(model))
    findings += left_out(rows.take(seen), "training-patients", "whom the model learnt from")
    if change is not Change.ADAPT or len(np.unique(new.labels[kept])) > 1:
        _require_outcomes(new.take(kept))
    else:
        kept, findings = np.zeros_like(kept), [one for one in findings if one.code == "training-patients"]
    judged, predictions = new.take(kept), {}
    kind, doubts = kind_of(model, inputs.recognition, np.flatnonzero(~seen)[kept], stated_new)
    if len(judged):
        findings = [*doubts, *cautions(model, judged), *findings]
        try:
            predictions = {role: _predictions(model, judged, kind, role) for role in _roles(model, judged)}
        except Refusal as refusal:  # a scanner that the model does not know, which adaptation mends
            if change is not Change.ADAPT:
                raise
            findings.append(replace(refusal.finding, severity=Severity.NOTE, remedy="Only the new version is judged."))
    cohort, synthetic = _description(judged if len(judged) else new), case.synthetic or model.synthetic
    findings = [*inputs.findings, *findings]
    validation = ExternalValidation(title, model, cohort, synthetic, findings, _drift(model, new), predictions)
    if change is Change.NONE:
        return validation, None
    learnt: tuple[TrainingList, ...] = ()
    if change is Change.ADAPT:
        version, revised = adapt_to_centre(model, new), _cross_adapted(model, new, kept)
        validation = replace(validation, findings=[*findings, *_several_centres(new)])
    else:
        version = recalibrate(model, judged, slope=change is Change.RECALIBRATE)
        revised = _cross_recalibrated(model, judged, predictions[model.main], slope=change is Change.RECALIBRATE)
        learnt = (list_of(version, judged.patients, dataset_values(judged)),)
    validation, version = _with_figures(validation, version, revised, change, kind)
    return validation, NewVersion(version, learnt, _drift(version, new))


def _as_dataset(model: Model, inputs: ModelInputs, labels: Indices) -> Dataset:
    read = inputs.values.values
    variables = tuple(entry.variable for entry in model.inputs if entry.kind == "clinical" and entry.name in read)
    clinical = [variable.name for variable in variables]
    names = tuple(name for name in read if name not in clinical)
    columns = inputs.values.matrix(names), names, inputs.values.matrix(clinical), variables, labels
    source = Provenance(inputs.synthetic)
    return Dataset(inputs.patients, inputs.lesions, *columns, model.outcome, inputs.values.context, provenance=source)


def _description(rows: Dataset) -> str:
    return f"{size_of(rows)} of {listed(centres_of(rows))}" if centres_of(rows) else size_of(rows)


def _judged(model: Model, rows: Dataset, failed: Flags, fill: bool) -> tuple[Flags, list[Finding]]:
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
    return ~unlabelled & ~failed & (fill | ~lacking), findings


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


def _predictions(model: Model, judged: Dataset, kind: PredictionKind, role: str) -> Predictions:
    return _by_unit(model, judged, kind, _probabilities(model, judged, role))


def _probabilities(model: Model, rows: Dataset, role: str | None = None) -> Floats:
    cases = dataset_values(rows)
    return score(model, cases, role=role, patients=rows.patients, fill_missing=True, interval=False).probabilities


def _by_unit(model: Model, judged: Dataset, kind: PredictionKind, probabilities: Floats) -> Predictions:
    first = np.unique(_units(model, judged), return_index=True)[1]
    lesions = np.full(len(first), "") if model.outcome.per_patient else judged.lesions[first]
    rows = judged.patients[first], lesions, judged.labels[first], probabilities[first]
    return Predictions(kind, model.outcome, *rows, judged.provenance.synthetic or model.synthetic)


def _drift(model: Model, rows: Dataset) -> list[Drift]:
    """Of the values as the model reads them, the largest first."""
    cases, inputs = adapted(model, dataset_values(rows)), with_plain_names(model).inputs_of()
    drifts = (drift for entry in inputs for drift in drift_of(entry, cases.matrix([entry.name])[:, 0]))
    return sorted(drifts, key=lambda drift: -abs(drift.shift or 0))


def _several_centres(rows: Dataset) -> list[Finding]:
    message = f"It takes {listed(centres := centres_of(rows))} as one centre."
    finding = Finding("several-centres", Severity.NOTE, "Adaptation", message, "Adapt to each in turn.")
    return [finding] if centres[1:] else []


def _cross_adapted(model: Model, new: Dataset, judged: Flags) -> Predictions | None:
    """The ``judged`` rows' risks, each from an adaptation to the other patients."""
    if not judged.any():
        return None
    model = model.model_copy(update={"predictors": {model.main: model.predictor}, "refits": ()})
    owners, rows = group_indices(new.patients), new.take(judged)
    probabilities = np.zeros((len(new), len(model.outcome.classes)))
    for split in patient_folds(np.zeros_like(owners), owners, _FOLDS, np.random.default_rng(0)):
        if len(tested := split.test[judged[split.test]]):
            moved = moved_to(model, dataset_values(new.take(split.train[:: 1 + len(split.train) // _MOST_ADAPTED_TO])))
            probabilities[tested] = _probabilities(moved, new.take(tested))
    return _by_unit(model, rows, PredictionKind.OUT_OF_FOLD, probabilities[judged])


def _cross_recalibrated(model: Model, judged: Dataset, before: Predictions, slope: bool) -> Predictions:
    """Each patient's risk from a recalibration on the other patients."""
    odds = unit_log_odds(model.predictor, adapted(model, dataset_values(judged)), _units(model, judged))
    moved = odds.copy()
    for split in patient_folds(before.labels, group_indices(before.patients), _FOLDS, np.random.default_rng(0)):
        intercepts, slopes = recalibration(odds[split.train], before.labels[split.train], slope)
        moved[split.test] = intercepts + odds[split.test] @ slopes.T
    return replace(before, kind=PredictionKind.OUT_OF_FOLD, probabilities=to_probabilities(moved))


def _with_figures(
    validation: ExternalValidation, version: Model, revised: Predictions | None, change: Change, kind: PredictionKind
) -> tuple[ExternalValidation, Model]:
    """Both with the new version's cross-validated figures, where there are outcomes. ``kind`` is the old version's."""
    name, step = ("Adapted", "adaptation") if change is Change.ADAPT else ("Recalibrated", "recalibration")
    judged_by = (
        f"Its figures are cross-validated: each patient's risk comes from the {step} repeated without them. "
        "Only other patients can validate it further."
    )
    revision = Revision(name, version.changes[-1], judged_by if revised else "")
    validation = replace(validation, revision=revision, revised=revised)
    if revised is None:
        return validation, version
    scheme = f"cross-validation of the {step} in the {validation.cohort}"
    if kind is PredictionKind.UNVERIFIED:
        scheme += ", who may include patients that an earlier version learnt from"
    auc = validation.versions[name].auc.estimate
    figures = performance(revised, scheme, auc.value, (np.fmax(auc.low, 0), np.fmin(auc.high, 1)))
    return validation, version.model_copy(update={"performance": {version.main: figures}})
