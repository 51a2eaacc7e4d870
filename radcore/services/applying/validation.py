"""A model judged on patients whom it never saw, and on request a new version for them, judged apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from radcore.domain.arrays import Flags
from radcore.domain.dataset import Dataset, Provenance
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.names import listed
from radcore.domain.predictions import PredictionKind, Predictions, Revision
from radcore.features.catalogue import with_plain_names
from radcore.modelling.adaptation import adapt_to_centre, recalibrate
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.performance import performance
from radcore.predict.assess import ModelInputs
from radcore.predict.predictor import dataset_values
from radcore.predict.score import adapted
from radcore.predict.trust import can_fill
from radcore.report.external import ExternalValidation
from radcore.schemas.model import Model
from radcore.services.applying.cautions import cautions, kind_of, left_out
from radcore.services.applying.clocks import at_first_horizon, with_horizons
from radcore.services.applying.cohort import centres_of, size_of
from radcore.services.applying.judging import (
    along_follow_up,
    cross_adapted,
    cross_recalibrated,
    judged_cohort,
    predictions_by_role,
)
from radcore.services.applying.observed import Observed
from radcore.services.scoring.case import Case
from radcore.services.scoring.inputs import cohort_inputs
from radcore.services.scoring.training_list import TrainingList, list_of
from radcore.stats.drift import Drift, drift_of
from radcore.stats.estimates import Estimate
from radcore.tables.outcomes import NO_OUTCOME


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
    observed: Observed,
    change: Change = Change.NONE,
    fill_missing: bool = False,
    stated_new: bool = False,
) -> tuple[ExternalValidation, NewVersion | None]:
    """The validation, and the new version if a ``change`` is asked for.

    ``stated_new`` is the user's word that the model learnt from none of the patients whom it cannot recognise.
    """
    inputs = cohort_inputs(model, case)
    rows, seen = _as_dataset(model, inputs, observed), inputs.in_training
    if change is not Change.NONE or seen.all():  # the outcomes of those whom it was only adapted to are still new to it
        seen = inputs.recognition.learnt_from
    new = rows.take(~seen)
    if not len(new):
        message = "The model learnt from every one of these patients, so none of them is external."
        raise Refusal("no-external-patients", title, message, "Hold some centres out when you train, or add patients.")
    kept, findings = _judged(model, new, inputs.failed[~seen], fill_missing and can_fill(model))
    findings += left_out(rows.take(seen), "training-patients", "whom the model learnt from")
    if change is not Change.ADAPT or _is_judgeable(new.take(kept)):
        _require_outcomes(new.take(kept))
    else:
        kept, findings = np.zeros_like(kept), [one for one in findings if one.code == "training-patients"]
    judged, clock = with_horizons(model, new.take(kept)) if kept.any() else (new.take(kept), [])
    kind, doubts = kind_of(model, inputs.recognition, np.flatnonzero(~seen)[kept], stated_new)
    described, synthetic = _description(judged if len(judged) else new), rows.provenance.synthetic
    validation = ExternalValidation(title, model, described, synthetic, (), _drift(model, new))
    if cohort := judged_cohort(judged) if len(judged) else None:
        findings = [*doubts, *clock, *observed.findings, *cautions(model, judged), *findings]
        try:
            validation = _as_it_is(validation, cohort, kind)
        except Refusal as refusal:  # a scanner that the model does not know, which adaptation mends
            if change is not Change.ADAPT:
                raise
            findings.append(replace(refusal.finding, severity=Severity.NOTE, remedy="Only the new version is judged."))
    validation = replace(validation, findings=[*inputs.findings, *findings])
    if change is Change.NONE:
        return validation, None
    learnt: tuple[TrainingList, ...] = ()
    if change is Change.ADAPT or cohort is None:
        version, revised = adapt_to_centre(model, new), cross_adapted(model, new, kept, cohort) if cohort else []
        validation = replace(validation, findings=[*validation.findings, *_several_centres(new)])
    else:
        version = recalibrate(model, judged, slope=change is Change.RECALIBRATE)
        revised = cross_recalibrated(model, cohort, slope=change is Change.RECALIBRATE)
        learnt = (list_of(version, judged.patients, dataset_values(judged)),)
    validation, version = _with_figures(validation, version, revised, change, kind)
    return validation, NewVersion(version, learnt, _drift(version, new))


def _as_dataset(model: Model, inputs: ModelInputs, observed: Observed) -> Dataset:
    read = inputs.values.values
    variables = tuple(entry.variable for entry in model.inputs if entry.kind == "clinical" and entry.name in read)
    clinical = [variable.name for variable in variables]
    names = tuple(name for name in read if name not in clinical)
    columns = inputs.values.matrix(names), names, inputs.values.matrix(clinical), variables, observed.labels
    rows = Dataset(inputs.patients, inputs.lesions, *columns, observed.outcome, inputs.values.context)
    return replace(rows, provenance=Provenance(inputs.synthetic or model.synthetic), follow_up=observed.follow_up)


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
    outcome = "a status and a follow-up" if model.outcome.timing else "an outcome of the model's classes"
    findings = left_out(rows.take(unlabelled), "rows-unlabelled", f"without {outcome}")
    findings += left_out(rows.take(failed), "rows-unread", "whose values could not be read or measured")
    if not fill:
        findings += left_out(rows.take(lacking), "missing-value", f"for lack of {names}")
    elif lacking.any():
        message = f"For {size_of(rows.take(lacking))}, the training cohort's typical value stands in for: {names}."
        findings.append(Finding("filled-value", Severity.WARNING, "", message))
    return ~unlabelled & ~failed & (fill | ~lacking), findings


def _is_judgeable(rows: Dataset) -> bool:
    return bool(rows.labels.any()) if rows.outcome.timing else len(np.unique(rows.labels)) > 1


def _require_outcomes(judged: Dataset) -> None:
    if not _is_judgeable(judged):
        needed, found = (
            ("with", "none with the event") if judged.outcome.timing else ("with and without", "all of one class")
        )
        message = (
            f"It needs patients {needed} the event. The model never saw and can score {size_of(judged)} "
            f"with an outcome, {found}."
            if len(judged)
            else "No patient whom the model never saw has both an outcome and every value that it needs."
        )
        raise Refusal("too-few-outcomes", "The validation", message, "Name the outcome, or choose more patients.")


def _as_it_is(validation: ExternalValidation, cohort: TrainingCohort, kind: PredictionKind) -> ExternalValidation:
    model = validation.model
    found = predictions_by_role(model, cohort, kind)
    over_time = along_follow_up(model, cohort, found[0])
    return replace(validation, as_it_is=found, over_time=over_time)


def _drift(model: Model, rows: Dataset) -> list[Drift]:
    """Of the values as the model reads them, the largest first."""
    cases, inputs = adapted(model, dataset_values(rows)), with_plain_names(model).inputs_of()
    drifts = (drift for entry in inputs for drift in drift_of(entry, cases.matrix([entry.name])[:, 0]))
    return sorted(drifts, key=lambda drift: -abs(drift.shift or 0))


def _several_centres(rows: Dataset) -> list[Finding]:
    message = f"It takes {listed(centres := centres_of(rows))} as one centre."
    finding = Finding("several-centres", Severity.NOTE, "Adaptation", message, "Adapt to each in turn.")
    return [finding] if centres[1:] else []


def _with_figures(
    validation: ExternalValidation, version: Model, revised: Sequence[Predictions], change: Change, kind: PredictionKind
) -> tuple[ExternalValidation, Model]:
    """Both with the new version's cross-validated figures, where there are outcomes. ``kind`` is the old version's."""
    name, step = ("Adapted", "adaptation") if change is Change.ADAPT else ("Recalibrated", "recalibration")
    judged_by = (
        f"Its figures are cross-validated: each patient's risk comes from the {step} repeated without them. "
        "Only other patients can validate it further."
    )
    revision = Revision(name, version.changes[-1], judged_by if revised else "")
    validation = replace(validation, revision=revision, as_revised=revised)
    if not revised:
        return validation, version
    scheme = f"cross-validation of the {step} in the {validation.cohort}"
    if kind is PredictionKind.UNVERIFIED:
        scheme += ", who may include patients that an earlier version learnt from"
    judged, version = validation.versions[name], at_first_horizon(version, validation.timing)
    figures = performance(revised[0], scheme, judged.auc.value, _within_bounds(judged.auc.estimate))
    if c_index := judged.c_index:
        timed = {"c_index": c_index.value, "c_index_ci": _within_bounds(c_index.estimate)}
        figures = figures.model_copy(update=timed | {"horizon": version.outcome.horizon})
    return validation, version.model_copy(update={"performance": {version.main: figures}})


def _within_bounds(estimate: Estimate) -> tuple[float, float]:
    return float(np.fmax(estimate.low, 0)), float(np.fmin(estimate.high, 1))
