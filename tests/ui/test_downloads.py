"""A download is made from the study as it is when asked for, after the same checks as the page."""

import io
import sys
import time
import zipfile
from pathlib import Path

import pytest

from radcore.services.access import Role
from radcore.services.models.library import store_run
from radcore.services.studies.case_changes import delete_patient
from radcore.services.studies.cohort import study_dataset
from radcore.services.studies.lifecycle import audit_trail, delete_study, set_member
from radcore.services.training.in_table import train_dataset
from radcore.tables.read import read_table
from radcore.ui.server import downloads
from radcore.ui.server.credentials import cookie_name
from radcore.ui.study import general
from tests.support.app import fetch
from tests.support.browser import dashboard, downloaded, free_port, press, serving, settle, visit
from tests.support.pdf import pdf_text
from tests.support.studies import patient_id, quick_recipe, small_study
from tests.support.tables import centres_table, study_of_centres

MEMBER = "member@example.org"


@pytest.fixture
def study():
    return small_study()


@pytest.fixture
def member(study, signed_in):
    set_member(study, MEMBER, Role.ADMINISTER)
    signed_in(MEMBER)


def files_in_passing(workspace):
    return list(workspace.glob("**/download.*"))


def test_a_table_asked_for_after_a_deletion_lacks_the_patient(study, open_app):
    page = open_app("cases", view="Patients")
    everyone = list(read_table(page.download("CSV")).text("Patient"))
    delete_patient(study, patient_id(1))
    everyone.remove(patient_id(1))
    assert list(read_table(page.download("CSV")).text("Patient")) == everyone


LOSSES = {
    "patient": lambda study: delete_patient(study, patient_id(1)),
    "role": lambda study: set_member(study, MEMBER, Role.READ),
    "access": lambda study: set_member(study, MEMBER, None),
    "study": delete_study,
}


@pytest.mark.parametrize("lost", LOSSES)
def test_a_file_made_before_a_loss_is_not_given_out(study, member, open_app, private_workspace, lost):
    link = open_app("study").download_link("Download the archive")
    assert files_in_passing(private_workspace)
    LOSSES[lost](study)
    assert fetch(link)[0] == 409
    assert not files_in_passing(private_workspace)


@pytest.mark.parametrize("lost", ["role", "access", "study"])
def test_a_button_on_an_open_page_makes_nothing_after_a_loss(study, member, open_app, private_workspace, lost):
    page = open_app("study")
    LOSSES[lost](study)
    assert "Nothing was downloaded" in page.press("Download the archive").text
    assert not files_in_passing(private_workspace)


def test_a_refusal_while_the_file_is_made_is_shown_on_the_page(study, open_app, monkeypatch, private_workspace):
    def export_during_a_deletion(study, path):
        path.touch()
        delete_patient(study, patient_id(1))

    monkeypatch.setattr(general, "export_study", export_during_a_deletion)
    assert "A patient was deleted while the file was made" in open_app("study").press("Download the archive").text
    assert not files_in_passing(private_workspace)


def test_a_link_works_once_and_for_one_sign_in(study, open_app, private_workspace):
    page = open_app("study")
    link = page.download_link("Download the archive")
    page.run()
    assert fetch(link, f"{cookie_name()}=another")[0] == 403
    assert "study.sqlite" in zipfile.ZipFile(io.BytesIO(fetch(link)[1])).namelist()
    assert fetch(link)[0] == 403
    assert not files_in_passing(private_workspace)
    assert [entry.action for entry in audit_trail(study)].count("exported the study") == 1


def test_a_file_that_is_never_fetched_goes(study, open_app, monkeypatch, private_workspace):
    monkeypatch.setattr(downloads, "_LINK_SECONDS", 2)
    link = open_app("study").download_link("Download the archive")
    deadline = time.monotonic() + 60
    while files_in_passing(private_workspace):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert fetch(link)[0] == 403


def test_a_press_that_leaves_a_field_gives_one_file_with_what_was_typed():
    port, app = free_port(), Path(__file__).with_name("download_app.py")
    command = [sys.executable, "-m", "streamlit", "run", app, "--server.port", port, "--server.headless", "true"]
    with serving(command, port) as server, visit(server.url) as page:
        files = []
        page.on("download", lambda file: files.append(file))
        presses = [(label, held_ms) for label in ("Plain", "In a fragment") for held_ms in (0, 2, 5, 20, 80, 400)]
        for age, (label, held_ms) in enumerate(presses, 1):
            page.get_by_label("Age").fill(str(age))
            with page.expect_download():
                page.get_by_role("button", name=label).click(delay=held_ms)
            settle(page)
            assert Path(files[-1].path()).read_text() == str(age)
            assert page.get_by_text(f"Shown: {age}", exact=True).is_visible()
        with page.expect_download():
            page.get_by_role("button", name="Plain").dblclick(delay=150)
        press(page, "More")
        assert downloaded(page, "In a popover").decode() == str(len(presses))
        assert len(files) == len(presses) + 2


def test_the_case_pdf_equals_the_screen_although_the_age_was_never_entered(private_workspace):
    study = study_of_centres(centres_table(), "relapse")
    store_run(study, train_dataset(study_dataset(study), quick_recipe(), jobs=1))
    with dashboard(private_workspace) as server, visit(f"{server.url}/review?patient=P0-000") as page:
        risks = []
        for age in (70, 45):
            page.get_by_role("textbox", name="Age").first.fill(str(age))
            printed = pdf_text(downloaded(page, "Case PDF"))
            risks.append(f"{float(page.locator('.risk-card').get_attribute('data-risk')):.0%}")
            assert f"{age} years" in printed
            assert risks[-1] in printed
    assert risks[0] != risks[1]
