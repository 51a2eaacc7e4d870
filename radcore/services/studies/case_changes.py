"""Correcting, excluding and deleting patients."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from radcore.domain.findings import Finding, Refusal, raise_first_error
from radcore.domain.names import folded
from radcore.domain.regions import RoiKey
from radcore.domain.values import parse_value
from radcore.services.access import Role, Study
from radcore.services.jobs.queue import without_jobs
from radcore.services.studies.cases import PatientRecord
from radcore.services.studies.clinical import follow_up_errors
from radcore.services.studies.lifecycle import checked_name
from radcore.workspace import audit, clinical, erasure, models, patients, regions, undo
from radcore.workspace.clinical import WHOLE_PATIENT
from radcore.workspace.database import Db
from radcore.workspace.info import read_info
from radcore.workspace.mentions import Mentions, Remnant, decisions_on_deleted, erase_decisions
from radcore.workspace.models import StoredModel


def correct_values(
    study: Study, case: PatientRecord, lesion: str, entries: Mapping[str, str | float | None]
) -> list[Finding]:
    """Sets variables, or the outcome, by name to what the user typed; an empty entry makes one missing.

    A value goes to the whole patient unless the study records it for each lesion. Returns the values queried.
    """
    patient, queries = case.patient.id, []
    with study.changing("corrected clinical values", patient, ", ".join(entries)) as db:
        patients.claim_version(db, case.patient)
        info = read_info(db)
        timed = {one.name for one in info.variables_in(info.timed.columns if info.timed else ())}
        # Where another patient's follow-up is wrong too, one of the two has to be corrected first.
        is_checked = not timed.isdisjoint(entries) and not follow_up_errors(db)
        for name, entry in entries.items():
            variable = info.variable(name)
            parsed = parse_value(variable, entry)
            queries += [parsed.query] if parsed.query else []
            if name in info.per_lesion and lesion:
                _hand_to_lesions(db, case, name)
            place = patient, lesion if name in info.per_lesion else WHOLE_PATIENT
            clinical.put_cell(db, place, name, clinical.as_cell(variable, parsed.value, parsed.limit))
        raise_first_error(follow_up_errors(db) if is_checked else ())
    return queries


def _hand_to_lesions(db: Db, case: PatientRecord, name: str) -> None:
    """Gives each lesion its own copy of a value held for the whole patient, so that one of them can lose it."""
    patient, stored = case.patient.id, clinical.read_clinical(db, case.patient.id)
    if name in clinical.of_lesion(stored, patient, WHOLE_PATIENT).values:
        clinical.put_cell(db, (patient, WHOLE_PATIENT), name, None)
        for lesion in case.lesions:
            clinical.put_cell(db, (patient, lesion), name, clinical.of_lesion(stored, patient, lesion).values[name])


def rename_patient(study: Study, case: PatientRecord, new_id: str) -> str:
    """Returns the id as it is stored."""
    new_id = checked_name(new_id, "The patient's id")
    with study.changing(audit.RENAMED, new_id, case.patient.id) as db:
        patients.claim_version(db, case.patient)
        if folded(new_id) in {folded(other.id) for other in patients.all_patients(db) if other.id != case.patient.id}:
            raise Refusal("patient-exists", new_id, "Another patient has this id.", "Delete that one first, if a copy.")
        patients.rename(db, case.patient.id, new_id)
    return new_id


def exclude_patient(study: Study, case: PatientRecord, reason: str) -> None:
    """Leaves them out of every analysis. The reason appears in the accrual flowchart."""
    reason = checked_name(reason, "The reason for the exclusion")
    with study.changing("excluded a patient", case.patient.id, reason) as db:
        patients.claim_version(db, case.patient)
        patients.set_exclusion(db, case.patient.id, reason)


def include_patient(study: Study, case: PatientRecord) -> None:
    with study.changing("included a patient again", case.patient.id) as db:
        patients.claim_version(db, case.patient)
        patients.set_exclusion(db, case.patient.id, None)


def remove_region(study: Study, case: PatientRecord, key: RoiKey) -> None:
    """For a mask that was paired wrongly, or an import that failed."""
    with study.changing("removed a region", case.patient.id) as db:
        patients.claim_version(db, case.patient)
        regions.remove_region(db, key := replace(key, patient=case.patient.id))
        undo.forget_region(db, key)


def use_mask_version(study: Study, case: PatientRecord, key: RoiKey, version: int) -> None:
    """Goes back, or forward, to another version of a mask, with the scan that it lies on."""
    with study.changing("chose a mask's version", case.patient.id, f"version {version}") as db:
        patients.claim_version(db, case.patient)
        regions.use_version(db, key := replace(key, patient=case.patient.id), version)
        undo.forget_region(db, key)


def models_trained_on(study: Study, patient: str) -> list[StoredModel]:
    with study.reading() as db:
        return models.models_trained_on(db, patient)


def remnants_of(study: Study, patient: str) -> list[Remnant]:
    """The texts that would outlast the patient's deletion."""
    with study.reading(Role.ADMINISTER) as db:
        return Mentions(db, patient).remnants()


def delete_patient(study: Study, patient: str, also: Collection[Remnant] = ()) -> list[StoredModel]:
    """Erases a patient and ``also`` these of their remnants, and returns the models that were trained on them.

    If a file of theirs stays on the disk, it ends with a refusal that says so.
    """
    study.require(Role.ADMINISTER)
    with without_jobs(study):
        with study.writing(Role.ADMINISTER) as db:
            trained = models.models_trained_on(db, patient)
            erasure.erase_patient(db, study.folder, patient, also)
            audit.record(db, study.user.label, patients.DELETED)
        erasure.finish_deletion(study.folder)
    return trained


def kept_decisions(study: Study) -> list[str]:
    """The texts of decisions on patients who have been deleted."""
    with study.reading(Role.ADMINISTER) as db:
        return decisions_on_deleted(db)


def erase_kept_decisions(study: Study, texts: Collection[str]) -> None:
    study.require(Role.ADMINISTER)
    with without_jobs(study):
        with study.changing("erased decisions on deleted patients", role=Role.ADMINISTER) as db:
            erasure.mark_purge(study.folder)
            erase_decisions(db, texts)
        erasure.finish_deletion(study.folder)
