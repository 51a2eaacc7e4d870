"""A model on a study's patients, and the validations that the study keeps."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from radcore.domain.dataset import Outcome
from radcore.domain.findings import Finding, Severity
from radcore.domain.predictions import Predictions
from radcore.predict.trust import check_modalities
from radcore.report.external import ExternalValidation, external_document
from radcore.schemas.model import Model
from radcore.schemas.plan import MeasurementPlan
from radcore.services.access import Role, Study
from radcore.services.applying.cautions import OF_THE_OLD_VERSION
from radcore.services.applying.clocks import with_time_unit
from radcore.services.applying.observed import Observed
from radcore.services.applying.validation import Change, NewVersion, validate
from radcore.services.extraction.in_study import extraction_status
from radcore.services.models import library
from radcore.services.reports.documents import write_report
from radcore.services.scoring.case import Case, match_series
from radcore.services.scoring.from_study import study_plan, study_series
from radcore.services.studies.cohort import Cohort
from radcore.tables.table import Table
from radcore.workspace.runs import (
    ValidationDetails,
    validation_content,
    validation_details,
    validation_predictions,
)

_REVISED = "new version"  # beside the roles, among a validation's predictions


def plan_to_measure(study: Study, model: Model, chosen: Mapping[str, str]) -> MeasurementPlan | None:
    """The model's plan, while some region is still to be measured by it. Refuses another modality first."""
    info, plan = study.info, study_plan(study, model, chosen)
    if info.from_table:
        return None
    matched = match_series(model, study_series(study), chosen)
    check_modalities(model, {series: info.modalities.get(name) for series, name in matched.items()})
    return plan if extraction_status(study, plan).waiting else None


def recorded_for(cohort: Cohort, case: Case) -> Table:
    """All that a study records of the case's rows, from which their outcomes are read."""
    places = zip(cohort.rows.patients.tolist(), cohort.rows.lesions.tolist(), strict=True)
    row_of = {place: row for row, place in enumerate(places)}
    return cohort.table().take([row_of[place] for place in case.places])


def validate_in_study(
    study: Study,
    key: int | str,
    case: Case,
    observed: Observed,
    change: Change = Change.NONE,
    fill_missing: bool = False,
    stated_new: bool = False,
    time_unit: str | None = None,
) -> tuple[int, int]:
    """Stores the validation and any new version. Returns the ids of the model and of the validation.

    ``time_unit`` is the model's, if it records none.
    """
    study.require(Role.EDIT)
    model = library.model_of(study, key)
    timed = with_time_unit(model, time_unit)
    validation, version = validate(model.card.title, timed, case, observed, change, fill_missing, stated_new)
    number = key if isinstance(key, int) else library.keep_model(study, model)
    revision = validation.revision
    if version and revision:
        made = _store_version(study, number, version, validation)
        revision = replace(revision, change=f"{revision.change} Saved as {library.model_entry(study, made).title}.")
    drift, views = tuple(validation.drift), validation.by_horizon.values()
    details = ValidationDetails(validation.cohort, validation.synthetic, drift, revision, validation.over_time)
    predictions = [{**view.predictions, **({_REVISED: view.revised} if view.revised else {})} for view in views]
    title = validation.cohort + (f", then {revision.name.lower()}" if revision else "")
    content = validation_content(details, predictions, validation.findings)
    return number, library.store_validation(study, number, title, content)


def _store_version(study: Study, parent: int, version: NewVersion, validation: ExternalValidation) -> int:
    """With its cross-validation as a validation of its own, which outlasts the parent."""
    learnt = tuple(patient for listed in version.training_lists for patient in listed.patients)
    made = library.store_version(study, parent, version.model, learnt)
    if validation.revised and (revision := validation.revision):
        details = ValidationDetails(validation.cohort, validation.synthetic, tuple(version.drift), None)
        how = Finding("cross-validated", Severity.NOTE, "", f"{revision.change} {revision.judged_by}")
        findings = how, *(finding for finding in validation.findings if finding.code not in OF_THE_OLD_VERSION)
        content = validation_content(details, [{version.model.main: one} for one in validation.as_revised], findings)
        library.store_validation(study, made, f"{validation.cohort}, cross-validated", content)
    return made


def open_validation(study: Study, model: int, validation: int) -> ExternalValidation:
    content = library.stored_validation(study, validation)
    details, judged = validation_details(content), library.stored_model(study, model)
    predictions = [
        {role: _worded_as(judged.outcome, one) for role, one in by_role.items()}
        for by_role in validation_predictions(content)
    ]
    revised = [by_role.pop(_REVISED) for by_role in predictions if _REVISED in by_role]
    return ExternalValidation(
        library.model_entry(study, model).title,
        judged,
        details.cohort,
        details.synthetic,
        content.findings,
        details.drift,
        list(filter(None, predictions)),
        details.revision,
        revised,
        details.over_time,
    )


def _worded_as(outcome: Outcome, stored: Predictions) -> Predictions:
    """The model's outcome may have been named since these were stored."""
    return replace(stored, outcome=replace(stored.outcome, names=outcome.names, event_name=outcome.event_name))


def export_validation(study: Study, validation: ExternalValidation, path: Path) -> None:
    study.record("exported a report", detail=validation.title)
    write_report(external_document(validation), path)
