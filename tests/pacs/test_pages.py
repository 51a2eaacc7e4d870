"""The PACS on Case review, the board's agenda and Upload."""

from datetime import date

import pytest
from playwright.sync_api import expect

from radcore.domain.board import Basis
from radcore.predict.assess import Consent
from radcore.services.board.meetings import create_meeting, get_meeting
from radcore.services.jobs import worker
from radcore.services.pacs.delivery import DeliveryState
from radcore.services.pacs.sending import ResultKind, send_results
from radcore.services.pacs.use import Pacs
from radcore.services.review.models import open_model
from radcore.services.review.open_case import open_patient
from radcore.services.review.upload import SAMPLE_MODEL
from radcore.services.studies.cases import list_patients, open_case
from radcore.services.studies.lifecycle import create_study
from tests.support.browser import dashboard, enter, press, settle, visit
from tests.support.journeys.review import shown_risk
from tests.support.pacs import IDENTIFYING, PASSWORD, audit_entries, breaking, traces_in
from tests.support.review_cases import format_1_two_phases


def search(page, made):
    page.widget("Patient id in the PACS").set_value(made.patient)
    return page.press("Search the PACS")


@pytest.fixture
def review(open_app):
    return lambda: open_app("review", model=SAMPLE_MODEL)


def test_no_page_offers_the_pacs_unless_the_operator_does(archive, open_app, signed_in, monkeypatch):
    signed_in("ann@example.org")
    assert not open_app("review", model=SAMPLE_MODEL).widgets("Search the PACS")
    monkeypatch.setenv("RADCORE_PACS_USERS", "ann@example.org")
    assert open_app("review", model=SAMPLE_MODEL).widgets("Search the PACS")
    monkeypatch.delenv("RADCORE_PACS_URL")
    assert not open_app("review", model=SAMPLE_MODEL).widgets("Search the PACS")


def test_names_are_shown_while_searching_and_go_with_the_case(examine, review, private_workspace):
    made = examine()
    page = search(review(), made)
    assert "Zzyzx, Ünal" in page.text and "born 1931-09-17" in page.text
    page.press("Open")
    assert shown_risk(page) is not None and "Zzyzx" not in page.text
    assert not [text for text in (*IDENTIFYING, made.patient) if text in str(page.address)]
    assert shown_risk(page.reloaded()) == shown_risk(page)
    page.enter("Use its contour from the PACS", False)
    assert "It is shown once you accept a contour" in page.text
    assert "Zzyzx" not in page.press("Clear the case").text
    assert [one["action"].split()[0] for one in audit_entries(private_workspace)] == ["searched", "looked", "fetched"]


def test_an_empty_search_a_wildcard_and_a_broken_transfer_each_get_a_sentence(examine, relay, review):
    page = review()
    for typed, said in (("nobody", "no such examination"), ("*", "without wildcards"), ("", "names nobody")):
        page.widget("Or accession number").set_value(typed)
        assert said in page.press("Search the PACS").text
    made = examine(has=("SEG", "RTSTRUCT"))
    relay.fault = breaking(made.series)
    assert "broke off" in search(page, made).press("Open").text
    relay.mend()
    assert "The mask holds 2 regions" in page.press("Open").text
    assert shown_risk(page.enter("GTV", True)) is not None


def test_another_patient_s_series_starts_another_case(examine, open_app):
    study, _ = format_1_two_phases()
    first, second = examine(), examine()
    page = search(open_app("review", study=study.id, case="new"), first)
    labels = [one.label for one in page.widgets("Open as")]
    search(page.press(labels[0]), second).press(labels[1])
    assert len(page.widgets("Remove")) == 1 and f"{first.patient} ·" not in page.text
    assert len(page.press(labels[0]).widgets("Remove")) == 2


def test_a_list_s_table_reaches_its_patients(examine, open_app, monkeypatch, private_workspace):
    monkeypatch.setattr("radcore.services.jobs.queue.wake_worker", lambda folder: None)
    made, study = [examine(), examine()], create_study("Cohort")
    table = "\n".join(
        ["accession,mrn,age", *(f"{one.accession},{one.patient},{61 + at}" for at, one in enumerate(made))]
    )
    page = open_app("upload", study=study.id)
    page.widget("Or your clinical table").set_value(("list.csv", table.encode(), "text/csv"))
    page.press("Look them up")
    page.enter("Series name in the study", "venous")
    pseudonyms = list(page.app.dataframe[0].value["Pseudonym"])
    assert not page.press("Import 2 examinations").widgets("Look them up")
    worker.work_through(study.folder)
    assert "2 patients added" in page.run().text
    assert page.widget("Series name in the study").value == "venous"
    assert pseudonyms[0] in page.download("Download the key").decode()
    page.press("Join the table").press("Import")
    assert [open_case(study, one).clinical_of("").values["age"] for one in pseudonyms] == [61, 62]
    assert not traces_in(study.folder.path, *IDENTIFYING, made[0].patient, made[0].accession)


def test_upload_offers_to_resume_and_then_says_what_failed(examine, relay, open_app, monkeypatch):
    monkeypatch.setattr("radcore.services.jobs.queue.wake_worker", lambda folder: None)
    made, study = [examine(), examine()], create_study("Cohort")
    page = open_app("upload", study=study.id)
    page.widget("Accession numbers").set_value("\n".join([*(one.accession for one in made), "ABSENT"]))
    assert "1 of 3 left out" in page.press("Look them up").text
    relay.fault = breaking(made[1].series)
    for button in ("Import 2 examinations", "Resume"):
        page.press(button)
        worker.work_through(study.folder)
        assert "The transfer broke off" in page.run().text
    assert "1 of the scans and masks could not be imported" in page.text and page.widgets("Import 1 examination")


def test_from_the_agenda_to_the_archive_and_again_after_a_restart(examine, archive, private_workspace):
    made, study = examine(has=("SEG", "localiser", "phase")), create_study("Clinic")
    meeting = create_meeting(study, "Chest board", date(2027, 1, 4), basis=Basis(SAMPLE_MODEL, 0.3))

    def send(page):
        press(page, "Send to the PACS")
        page.get_by_test_id("stPopoverBody").get_by_role("button", name="Send").click()
        settle(page)

    with dashboard(private_workspace) as server, visit(f"{server.url}/board") as page:
        page.get_by_text("Find a patient in the PACS").click()
        enter(page, "Or accession number", made.accession)
        press(page, "Search the PACS")
        expect(page.locator("[data-testid=stMain] img[src^='data:image/png']")).to_have_count(3)
        page.locator(f"[class*='{made.series.replace('.', '-')}'] button").click()
        page.locator(".risk-card").wait_for()
        settle(page)
        send(page)
        expect(page.get_by_text(": sent.")).to_have_count(3)
        page.keyboard.press("Escape")
        press(page, "Add to the study and the agenda")
        page.get_by_test_id("stPopoverBody").get_by_role("button", name="Add").click()
        page.get_by_role("button", name="Present").wait_for()
        said = server.log.read_text() + page.url
    [patient] = list_patients(study)
    assert [item.patient for item in get_meeting(study, meeting.id).agenda] == [patient.id]
    secrets = *IDENTIFYING, PASSWORD, made.patient, made.accession
    assert not traces_in(private_workspace, *secrets) and not [one for one in secrets if one in said]
    # This process is not the server's, and has only the study.
    case = open_patient(study, patient.id, open_model(study, SAMPLE_MODEL), SAMPLE_MODEL, {})
    again = send_results(
        Pacs(study.user, study), case, case.assess(Consent(far_outside=True)), case.model.threshold, list(ResultKind)
    )
    assert [one.state for one in again] == [DeliveryState.THERE] * 3
    assert archive.count("Instance", StudyInstanceUID=made.study) == len(made.datasets) + 3
