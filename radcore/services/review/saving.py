"""The only ways by which anything in a review reaches a study."""

from collections.abc import Mapping
from dataclasses import replace

from radcore.domain.findings import Refusal, raise_first_error
from radcore.domain.images import Mask
from radcore.domain.names import folded
from radcore.domain.regions import RoiKey
from radcore.domain.values import format_value, parse_value
from radcore.services.access import Role, Study
from radcore.services.ingest.plan import apply_import, plan_import
from radcore.services.ingest.sources import ImportSources, staged_regions
from radcore.services.review.models import asked_variables
from radcore.services.review.open_case import OpenCase, stored_variables
from radcore.services.studies.case_changes import correct_values
from radcore.services.studies.cases import PatientRecord, list_patients, open_case
from radcore.services.studies.lifecycle import checked_name
from radcore.workspace.info import StudyInfo


def savable_changes(case: OpenCase) -> list[tuple[str, str | None]]:
    """The places of the shown lesion's changes to variables that the study has."""
    stored = stored_variables(case.model, case.info) if case.info else {}
    return [(name, lesion) for name, lesion in case.changes if name in stored and lesion in (None, case.lesion)]


def save_changes(study: Study, case: OpenCase, seen: PatientRecord) -> None:
    """``seen`` is the record as it was when the typing began, so that another's change since is not overwritten."""
    typed = {name: case.changes[name, lesion] for name, lesion in savable_changes(case)}
    correct_values(study, seen, case.lesion, _for_the_study(case, study.info, typed))


def takes_new_cases(study: Study) -> bool:
    """A synthetic study says everywhere that it holds no real patient, and one of tables holds no image."""
    return not (study.info.synthetic or study.info.from_table)


def unstorable_values(study: Study, case: OpenCase) -> list[str]:
    """The labels of the values typed for a new case that the study has no variable for."""
    lost = {name for name, _ in case.changes} - stored_variables(case.model, study.info).keys()
    return [variable.label for variable in asked_variables(case.model) if variable.name in lost]


def add_to_study(study: Study, case: OpenCase, patient: str) -> str:
    """Stores a new case's images and typed values under an id that the study does not have yet, and returns it."""
    study.require(Role.EDIT)
    case.require_accepted()
    if case.case.synthetic:
        raise Refusal("synthetic-case", "The sample", "It is synthetic, so it does not belong in a study.")
    patient, info = checked_name(patient, "The patient's id"), study.info
    if folded(patient) in {folded(known.id) for known in list_patients(study)}:
        raise Refusal("patient-exists", patient, "The study already has a patient with this id.", "Give another.")
    entries = {
        lesion: _for_the_study(
            case, info, {name: text for (name, at), text in case.changes.items() if at in (None, lesion)}
        )
        for lesion in case.lesions
    }
    regions = [
        (RoiKey(patient, one, series), *pair) for one in case.lesions for series, pair in case.phases(one).items()
    ]
    for (_, lesion), scans in case.case.bare.items():
        regions += [(RoiKey(patient, lesion, name), scan, Mask.empty(scan.geometry)) for name, scan in scans.items()]
    findings = {replace(key, patient=patient): found for key, found in case.case.image_findings.items()}
    staged = staged_regions(study, sorted(regions, key=lambda region: region[0].series), findings)
    staged = [replace(one, version=case.case.made.get(replace(one.key, patient=""))) for one in staged]
    plan = plan_import(study, ImportSources(regions=staged, strangers=frozenset({patient})))
    if patient not in plan.added:
        raise Refusal("not-added", patient, "The case has no image to store, or this id has just been taken.")
    raise_first_error(plan.failures)
    apply_import(study, plan)
    for lesion, own in entries.items():
        correct_values(study, open_case(study, patient), lesion, own)
    return patient


def _for_the_study(case: OpenCase, info: StudyInfo, typed: Mapping[str, str]) -> dict[str, str]:
    """By the study's names, and with the model's unit where the study has another. Refuses what cannot be read."""
    stored, entries = stored_variables(case.model, info), {}
    for variable in (entry.variable for entry in case.model.inputs if entry.name in typed and entry.name in stored):
        text, own = typed[variable.name], info.variable(stored[variable.name])
        parsed = parse_value(variable, text)
        if (read := parsed.limit or format_value(variable, parsed.value)) and own.unit != variable.unit:
            text = f"{read} {variable.unit if own.unit else ''}"
        parse_value(own, text)
        entries[own.name] = text
    return entries
