"""A model on a study's patients, and the validations that the study keeps."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from radcore.domain.findings import Finding, Severity
from radcore.predict.trust import check_modalities
from radcore.report.external import ExternalValidation, external_document
from radcore.schemas.model import Model
from radcore.schemas.plan import MeasurementPlan
from radcore.services.access import Role, Study
from radcore.services.applying.cautions import OF_THE_OLD_VERSION
from radcore.services.applying.observed import Observed
from radcore.services.applying.validation import Change, NewVersion, validate
from radcore.services.extraction.in_study import extraction_status
from radcore.services.models import library
from radcore.services.reports.documents import write_report
from radcore.services.scoring.case import Case, match_series
from radcore.services.scoring.sources import study_plan, study_series
from radcore.workspace.runs import RunContent, ValidationDetails, validation_details

_REVISED = "new version"  # beside the roles, among a validation's predictions


def plan_to_measure(study: Study, model: Model, chosen: Mapping[str, str]) -> MeasurementPlan | None:
    """The model's plan, while some region is still to be measured by it. Refuses another modality first."""
    info, plan = study.info, study_plan(study, model, chosen)
    if info.from_table:
        return None
    matched = match_series(model, study_series(study), chosen)
    check_modalities(model, {series: info.modalities.get(name) for series, name in matched.items()})
    return plan if extraction_status(study, plan).waiting else None


def validate_in_study(
    study: Study,
    key: int | str,
    case: Case,
    observed: Observed,
    change: Change = Change.NONE,
    fill_missing: bool = False,
    stated_new: bool = False,
) -> tuple[int, int]:
    """Stores the validation and any new version. Returns the ids of the model and of the validation."""
    study.require(Role.EDIT)
    model = library.model_of(study, key)
    validation, version = validate(model.card.title, model, case, observed, change, fill_missing, stated_new)
    number = key if isinstance(key, int) else library.keep_model(study, model)
    revision = validation.revision
    if version and revision:
        made = _store_version(study, number, version, validation)
        revision = replace(revision, change=f"{revision.change} Saved as {library.model_entry(study, made).title}.")
    details = ValidationDetails(validation.cohort, validation.synthetic, tuple(validation.drift), revision)
    predictions = {**validation.predictions, **({_REVISED: validation.revised} if validation.revised else {})}
    title = validation.cohort + (f", then {revision.name.lower()}" if revision else "")
    content = RunContent(predictions, asdict(details), tuple(validation.findings))
    return number, library.store_validation(study, number, title, content)


def _store_version(study: Study, parent: int, version: NewVersion, validation: ExternalValidation) -> int:
    """With its cross-validation as a validation of its own, which outlasts the parent."""
    learnt = tuple(patient for listed in version.training_lists for patient in listed.patients)
    made = library.store_version(study, parent, version.model, learnt)
    if validation.revised and (revision := validation.revision):
        details = ValidationDetails(validation.cohort, validation.synthetic, tuple(version.drift), None)
        how = Finding("cross-validated", Severity.NOTE, "", f"{revision.change} {revision.judged_by}")
        findings = how, *(finding for finding in validation.findings if finding.code not in OF_THE_OLD_VERSION)
        content = RunContent({version.model.main: validation.revised}, asdict(details), findings)
        library.store_validation(study, made, f"{validation.cohort}, cross-validated", content)
    return made


def open_validation(study: Study, model: int, validation: int) -> ExternalValidation:
    content = library.stored_validation(study, validation)
    details, predictions = validation_details(content), dict(content.predictions)
    revised = predictions.pop(_REVISED, None)
    return ExternalValidation(
        library.model_entry(study, model).title,
        library.stored_model(study, model),
        details.cohort,
        details.synthetic,
        content.findings,
        details.drift,
        [predictions] * bool(predictions),
        details.revision,
        [revised] if revised else [],
    )


def export_validation(study: Study, validation: ExternalValidation, path: Path) -> None:
    study.record("exported a report", detail=validation.title)
    write_report(external_document(validation), path)
