"""Every service that takes a study is found by inspection, so that a new one cannot forget the check."""

import inspect
from datetime import date
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from unittest.mock import MagicMock

import pytest

from radcore import services
from radcore.domain.board import Basis, Verdict
from radcore.domain.findings import Refusal
from radcore.predict.model_file import read_model
from radcore.report.case_sheet import Occasion
from radcore.schemas.model import Model
from radcore.services.access import Role, Study, User
from radcore.services.board import meetings
from radcore.services.models.library import store_model, stored_model
from radcore.services.review.open_case import OpenCase, open_patient
from radcore.services.scoring.case import Case, blank_case
from radcore.services.studies import cases, lifecycle
from tests.support.studies import patient_id, small_study

OWNER, GUEST = User("owner@example.org"), User("guest@example.org")
FOR_READERS = [
    "awaiting_contours",
    "basis_of",
    "case_pdf",
    "check_settings",
    "contour_record",
    "export_check",
    "export_features",
    "export_model",
    "export_report",
    "export_rows",
    "export_validation",
    "exported_mask",
    "extraction_status",
    "facets_of",
    "feature_rows",
    "feature_table",
    "first_for_scans",
    "get_job",
    "get_meeting",
    "inspect_pairs",
    "last_import",
    "lesion_pictures",
    "lesions_to_contour",
    "list_decisions",
    "list_jobs",
    "list_keys",
    "list_meetings",
    "list_members",
    "list_models",
    "list_patients",
    "list_readers",
    "list_regions",
    "list_validations",
    "load_voxels",
    "main_mask_may_be_consensus",
    "mask_versions",
    "meeting_names",
    "minutes_pdf",
    "model_entry",
    "model_identity",
    "model_of",
    "models_trained_on",
    "offered_models",
    "open_case",
    "open_model",
    "open_new",
    "open_patient",
    "open_validation",
    "outcomes_of",
    "plan_to_measure",
    "record_opening",
    "redrawn_agreement",
    "similar_patients",
    "stored_model",
    "stored_validation",
    "study_case",
    "study_cohort",
    "study_dataset",
    "study_example",
    "study_names",
    "study_plan",
    "study_results",
    "study_series",
    "study_training_list",
    "survey_study",
    "takes_new_cases",
    "trained_models",
    "training_patients",
    "training_run",
    "unstorable_values",
    "usable_plan",
    "validated_risks",
    "wait_for_job",
]
FOR_ADMINISTRATORS = [
    "audit_trail",
    "delete_patient",
    "delete_study",
    "describe_study",
    "erase_kept_decisions",
    "export_study",
    "kept_decisions",
    "remnants_of",
    "set_member",
    "unfinished_deletion",
]
CALLED_AFTER_THE_CHECK = {"add_trained", "check_source", "is_upload", "without_jobs"}
SERVICES = {
    function: name
    for module in (import_module(found.name) for found in walk_packages(services.__path__, "radcore.services."))
    for name, function in inspect.getmembers(module, inspect.isfunction)
    if function.__module__ == module.__name__
    and not name.startswith("_")
    and name not in CALLED_AFTER_THE_CHECK
    and "study" in inspect.signature(function).parameters
}


def sound_arguments(study):
    """By name or by type, arguments that are sound enough to reach the check, wherever in the service it is."""
    case, model = cases.open_case(study, patient_id(0)), stored_model(study, 1)
    return {
        cases.PatientRecord: case,
        Model: model,
        Verdict: Verdict(1, "", "Resect"),
        OpenCase: open_patient(study, patient_id(0), model, 1, {}).with_typed({("age", None): "50"}),
        "meeting": MagicMock(basis=Basis(1, 0.5)),
        "table": MagicMock(as_features=False),
        "region": case.regions[0],
        "occasion": Occasion("A case"),
        "kind": "extract",
        "settings": None,
        "chosen": {},
        Case: blank_case(),
        "email": GUEST.email,
        "role": Role.ADMINISTER,
        "entries": {},
        "names": [],
        **dict.fromkeys(("model", "parent", "key"), 1),
        **dict.fromkeys(("name", "title", "reason", "new_id", "patient"), "Text"),
    }


def code_of_refusal(service, known):
    parameters = inspect.signature(service).parameters.values()
    needed = [one for one in parameters if one.default is one.empty or one.name == "name"]
    try:
        service(**{one.name: known.get(one.annotation, known.get(one.name, MagicMock())) for one in needed})
    except Refusal as refusal:
        return refusal.finding.code


def role_for(name):
    """A new service counts as one for editors until it is listed."""
    return Role.ADMINISTER if name in FOR_ADMINISTRATORS else Role.READ if name in FOR_READERS else Role.EDIT


@pytest.fixture
def owned():
    study = small_study(2, OWNER)
    store_model(study, read_model(Path(__file__).parents[1] / "fixtures" / "format-1" / "model.json"))
    meetings.create_meeting(study, "Board", date(2027, 1, 4))
    return study


@pytest.mark.parametrize("role", [None, Role.READ, Role.EDIT])
def test_every_service_refuses_a_role_below_the_one_it_needs(owned, role):
    lifecycle.set_member(owned, GUEST.email, role)
    known = sound_arguments(owned) | {"study": Study(owned.folder, GUEST)}
    revision, expected = owned.revision, "not-allowed" if role else "no-such-study"
    barred = [service for service, name in SERVICES.items() if role_for(name) > (role or 0)]
    assert len(SERVICES) > 100
    assert not [SERVICES[service] for service in barred if code_of_refusal(service, known) != expected]
    assert owned.revision == revision


def test_a_stranger_cannot_tell_that_a_study_exists_and_a_change_of_role_acts_at_once():
    study = small_study(2, OWNER)
    assert lifecycle.list_studies(GUEST) == []
    messages = set()
    for study_id in (study.id, "0" * 12, f"../workspace/{study.id}"):
        with pytest.raises(Refusal) as raised:
            lifecycle.open_study(study_id, GUEST)
        messages.add(str(raised.value))
    assert len(messages) == 1
    lifecycle.set_member(study, "Guest@Example.org", Role.READ)
    guest = lifecycle.open_study(study.id, GUEST)
    assert cases.open_case(guest, patient_id(1)).regions
    cases.record_opening(guest, patient_id(0))
    lifecycle.set_member(study, GUEST.email, None)
    with pytest.raises(Refusal, match="no access"):
        cases.list_patients(guest)
    seen = [(entry.action, entry.patient) for entry in lifecycle.audit_trail(study) if entry.user == GUEST.email]
    assert seen == [("opened a case", patient_id(0)), ("opened the study", None)]


def test_the_last_administrator_stays():
    study = lifecycle.create_study("Mine", OWNER)
    with pytest.raises(Refusal, match="no administrator"):
        lifecycle.set_member(study, OWNER.email, Role.EDIT)
    assert study.role == Role.ADMINISTER
