"""A deletion is complete, or says what is left: of texts beforehand, and of files afterwards."""

import io
from datetime import date

import pandas as pd
import pytest
from playwright.sync_api import expect

from radcore.domain import disks
from radcore.domain.board import AgendaItem, RiskShown, Verdict
from radcore.domain.findings import Refusal
from radcore.domain.regions import RoiKey
from radcore.domain.target import Condition, Target
from radcore.services.board import meetings
from radcore.services.ingest.staging import stage_upload
from radcore.services.ingest.undoing import last_import, undo_import
from radcore.services.jobs.queue import wait_for_job
from radcore.services.models import library
from radcore.services.pools.workers import Workers
from radcore.services.studies import cases, lifecycle
from radcore.services.studies.archive import export_study, import_study
from radcore.services.studies.case_changes import correct_values, delete_patient, remnants_of, rename_patient
from radcore.services.studies.clinical import choose_outcome, choose_variables, remove_level
from radcore.services.training.in_study import start_training, train_study
from radcore.workspace import database
from tests.support.browser import choose_several, dashboard, enter, open_page, open_view, press, tick, visit
from tests.support.imports import add_regions, import_clinical
from tests.support.studies import bytes_on_disk, patient_id, quick_recipe, small_scan, small_study
from tests.support.windows import hold_open

FIRST, SECOND, THIRD = map(patient_id, range(3))


def decide(study, *verdicts):
    items = [AgendaItem(patient) for patient, _ in verdicts]
    meeting = meetings.create_meeting(study, "Board", date(2027, 1, 4), items)
    for item, (_, text) in zip(meeting.agenda, verdicts, strict=True):
        meetings.record_decision(study, Verdict(item.id, "", text, shown=RiskShown("Standard", 1, "relapse", 0.5)))


def decided(study):
    return [one.decision for one in meetings.list_decisions(study)]


def renamed(study, patient, new_id):
    return rename_patient(study, cases.open_case(study, patient), new_id)


def copy_of(study, folder):
    export_study(study, folder / "study.zip")
    return import_study(io.BytesIO((folder / "study.zip").read_bytes()), "study.zip")


def test_an_id_that_was_typed_anywhere_is_listed_and_can_be_erased(tmp_path):
    study = small_study(24)
    model = train_study(study, Workers(1), recipe=quick_recipe())
    library.store_model(study, library.stored_model(study, model), f"Without {FIRST}")
    lifecycle.describe_study(study, "Small study", f"adults but {FIRST.lower()}")
    patient = renamed(study, FIRST, "Müller-7")
    decide(study, (patient, "Resect before her wedding"), (SECOND, f"As for {patient}"))
    for twin in ("MÜLLER-7", FIRST):  # Undo keeps the first
        import_clinical(study, pd.DataFrame({"patient": [SECOND, THIRD], "twin": [twin, "nobody"]}))

    remnants = remnants_of(study, patient)
    assert {(one.place, one.text) for one in remnants} == {
        ("A decision on them", "Resect before her wedding"),
        ("A clinical value", FIRST),
        ("A clinical value", "MÜLLER-7"),
        ("A model's name", f"Without {FIRST}"),
        ("A description", f"adults but {FIRST.lower()}"),
    }
    delete_patient(study, patient, remnants)

    held = bytes_on_disk(study).lower()
    assert [trace for trace in (FIRST.lower(), "ller-7", "wedding") if trace.encode() in held] == []
    assert decided(study) == ["[erased]", "As for [deleted patient]"]
    undo_import(study, last_import(study))
    copy = copy_of(study, tmp_path)
    assert cases.open_case(copy, SECOND).clinical_of("").values["twin"].startswith("[deleted patient 1]")
    assert library.list_models(copy)[0].name == "Without [deleted patient 1]"


def test_an_id_goes_from_a_training_that_failed_and_can_be_resumed():
    study = small_study(4)
    target = Target("relapse", where=(Condition("twin", "=", (FIRST,)),))
    with pytest.raises(Refusal):
        wait_for_job(study, start_training(study, quick_recipe(), name=f"Without {FIRST}", target=target))
    delete_patient(study, FIRST, remnants_of(study, FIRST))
    assert FIRST.encode() not in bytes_on_disk(study)


@pytest.mark.browser
def test_the_boxes_are_ticked_and_filters_kept_however_late_their_popover_is_opened(private_workspace):
    study = small_study(8)
    decide(study, (FIRST, "Resect before her wedding"))
    lifecycle.describe_study(study, "Small study", f"adults but {FIRST}")
    with dashboard(private_workspace) as server, visit(f"{server.url}/cases?patient={FIRST}") as page:
        enter(page, "Age", 50)
        press(page, "Delete")
        expect(page.get_by_role("checkbox", name="wedding")).to_be_checked(timeout=5000)
        tick(page, "A description")
        press(page, "Delete for good")
        open_page(page, "Summary")
        press(page, "Filters")
        choose_several(page, "Filter patients by", ["Age"])
        enter(page, "From", 45)
        for title in ("Home", "Summary"):
            open_page(page, title)
        open_view(page, "Missing values")
        press(page, "Filters")
        expect(page.get_by_role("textbox", name="From")).to_have_value("45", timeout=5000)
    assert decided(study) == ["[erased]"] and FIRST in study.info.population


@pytest.mark.parametrize(
    ("short", "naming", "innocent", "unlike"),
    [("12", "Brother of 12", "Node of 12 mm", "Seen 2026-12-01, 1.12"), ("T1", "Twin of T1", "Stage T1", "T10, T1a")],
)
def test_a_short_id_is_erased_only_where_the_administrator_says_so(short, naming, innocent, unlike):
    study = small_study(4)
    renamed(study, FIRST, short)
    decide(study, (SECOND, naming), (THIRD, innocent), (patient_id(3), unlike))
    remnants = remnants_of(study, short)
    assert [(one.text, one.is_certain) for one in remnants] == [(naming, False), (innocent, False)]
    delete_patient(study, short, remnants[:1])
    assert decided(study) == [naming.replace(short, "[deleted patient]"), innocent, unlike]


def test_what_cannot_be_erased_is_listed_too():
    study = small_study(2)
    add_regions(study, [(RoiKey(SECOND, f"like {FIRST}"), *small_scan(5))])
    assert [(one.text, one.is_erasable) for one in remnants_of(study, FIRST)] == [(f"like {FIRST}", False)]


def test_the_page_erases_what_is_ticked_and_asks_again_if_more_was_written(open_app):
    study = small_study(4)
    renamed(study, FIRST, "12")
    decide(study, ("12", "Resect"), (SECOND, "Brother of 12"), (THIRD, "Node of 12 mm"))
    page = open_app("cases", patient="12").enter("Another decision: “Brother of 12”", True)
    decide(study, (patient_id(3), "12 weeks"))
    assert "just written more" in page.press("Delete for good").text
    page.press("Delete for good")
    assert decided(study) == ["[erased]", "Brother of [deleted patient]", "Node of 12 mm", "12 weeks"]


def test_a_decision_that_was_kept_can_be_erased_later(open_app):
    study = small_study(3)
    decide(study, (FIRST, "Resect"), (SECOND, "Resect"), (THIRD, "Wait for the wedding"))
    for patient in (FIRST, THIRD):
        delete_patient(study, patient)
    page = open_app("study")
    assert "Wait for the wedding" in page.text
    assert "deleted patients" not in page.press("Erase these texts").text
    assert decided(study) == ["[erased]", "Resect", "[erased]"] and b"wedding" not in bytes_on_disk(study)


def test_a_predictors_level_goes_with_the_only_patient_who_had_it():
    study = small_study(5)
    organs = ["spleen", "liver", "lung", "lung", "liver"]
    import_clinical(study, pd.DataFrame({"patient": list(map(patient_id, range(5))), "organ": organs}))
    choose_variables(study, ["organ"])
    delete_patient(study, FIRST)
    assert study.info.variables[0].levels == ("liver", "lung") and b"spleen" not in bytes_on_disk(study)


def test_on_windows_a_scan_that_is_kept_is_not_mapped(monkeypatch):
    study = small_study(1)
    (region,) = cases.list_regions(study)
    monkeypatch.setattr(disks, "ON_WINDOWS", True)
    first, second = (cases.load_voxels(study, region)[0].voxels for _ in range(2))
    assert first.flags.owndata and first is second
    assert (first == small_scan(0)[0].voxels).all()


def test_a_file_that_stays_is_named_until_it_is_gone(open_app, monkeypatch):
    study = small_study(2)
    scan = study.folder.blobs / cases.open_case(study, FIRST).regions[0].image.blob
    upload = stage_upload(study, [("scan.dcm", io.BytesIO(b"header"))])
    held = hold_open(monkeypatch, scan, upload / "scan.dcm")
    page = open_app("cases", patient=FIRST).press("Delete for good")
    assert "2 files with its data could not be erased" in page.text and not page.app.toast
    assert FIRST.encode() not in bytes_on_disk(study)
    later = stage_upload(study, [("other.dcm", io.BytesIO(b"header"))])
    monkeypatch.setattr(database, "compact", None)  # the database is rewritten once, not at each look
    assert scan.name in open_app("study").text
    held.clear()
    assert "could not be erased" not in page.reloaded().text
    assert [path.exists() for path in (scan, upload, later)] == [False, False, True]


def test_a_study_that_stays_in_part_says_so_and_goes_later(private_workspace, monkeypatch):
    study = small_study(2)
    held = hold_open(monkeypatch, scan := next(study.folder.blobs.iterdir()))
    with pytest.raises(Refusal, match=f"not complete.*1 file .*{scan.name}"):
        lifecycle.delete_study(study)
    held.clear()
    lifecycle.tidy_workspace()
    assert [path.name for path in private_workspace.rglob("*") if path.is_file()] == ["deleted-studies.jsonl"]


def test_a_study_that_cannot_be_moved_is_left_whole(monkeypatch):
    study = small_study(2)
    hold_open(monkeypatch, study.folder.path)
    monkeypatch.setattr("radcore.workspace.folder._PATIENCE_SECONDS", 0.1)
    with pytest.raises(Refusal, match="Nothing was deleted, because"):
        lifecycle.delete_study(study)
    assert len(cases.list_patients(study)) == 2


@pytest.mark.parametrize("moment", ["snapshot", "first image", "last image"])
@pytest.mark.parametrize(
    ("delete", "cause"),
    [(lambda study: delete_patient(study, FIRST), "A patient was deleted"), (lifecycle.delete_study, "does not exist")],
)
def test_an_export_during_a_deletion_names_the_deletion(tmp_path, monkeypatch, moment, delete, cause):
    study, connected = small_study(3), database.connected
    (out := tmp_path / "out").mkdir()

    def connecting(path):
        if moment == "snapshot" and path != study.folder.database:
            delete(study)
        return connected(path)

    def progress(done, total, stage):
        if (moment, done) in (("first image", 0), ("last image", total - 1)):
            delete(study)

    monkeypatch.setattr(database, "connected", connecting)
    with pytest.raises(Refusal, match=cause):
        export_study(study, out / "study.zip", progress)
    assert list(out.iterdir()) == []


@pytest.mark.parametrize("lesion", ["", "second"])
def test_undo_keeps_the_images_that_a_later_model_used(lesion):
    study, key = small_study(24), RoiKey(FIRST, lesion)
    train_study(study, Workers(1), recipe=quick_recipe())
    add_regions(study, [(key, *small_scan(100))])
    later = train_study(study, Workers(1), recipe=quick_recipe())
    before = set(study.folder.blobs.iterdir())
    with pytest.raises(Refusal, match=r"since been trained or validated on what it brought: \"[^\"]*2[^\"]*\"\."):
        undo_import(study, last_import(study))
    assert set(study.folder.blobs.iterdir()) == before
    library.delete_model(study, later)
    undo_import(study, last_import(study))
    assert set(study.folder.blobs.iterdir()) < before


@pytest.mark.parametrize("is_outcome", [False, True])
def test_a_level_outlasts_its_last_value_until_the_user_removes_it(open_app, tmp_path, is_outcome):
    study = small_study(5)
    organs = ["spleen", "liver", "lung", "lung", "lnug"]
    import_clinical(study, pd.DataFrame({"patient": list(map(patient_id, range(5))), "organ": organs}))
    if is_outcome:
        choose_outcome(study, "organ")
    for number, organ in ((0, "liver"), (0, "spleen"), (4, "lung")):  # a slip, its correction, and a typo's
        correct_values(study, cases.open_case(study, patient_id(number)), "", {"organ": organ})
    with pytest.raises(Refusal, match="in use"):
        remove_level(study, "organ", "spleen")
    label = study.info.variable("organ").label
    page = open_app("cases", patient=SECOND).enter(label, "lnug").press("Remove “lnug”")
    assert not page.widgets("Remove “")
    remove_level(study, "organ", "lnug")  # as in a second tab
    copy = copy_of(study, tmp_path)
    assert copy.info.variable("organ").levels == ("liver", "lung", "spleen")
    assert not is_outcome or copy.info.outcome.classes == ("liver", "lung", "spleen")
    assert cases.open_case(copy, FIRST).clinical_of("").values["organ"] == "spleen"
