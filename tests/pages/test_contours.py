"""The Contours page: the list, one lesion after another, versions, and a second reader."""

import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from radcore.domain.images import Mask
from radcore.domain.regions import MaskOrigin, RoiKey
from radcore.services.access import LOCAL_USER
from radcore.services.contouring.in_study import open_contours
from radcore.services.jobs import queue
from radcore.services.studies import case_changes, cases
from radcore.services.studies.lifecycle import audit_trail, create_study
from radcore.ui.contours import lesion as lesion_view
from tests.support.app import finish_jobs
from tests.support.browser import enter, go, press, settle
from tests.support.imports import add_regions
from tests.support.journeys.drawing import drag, idle, opened, pane, use
from tests.support.studies import bare_study, patient_id, small_scan, small_study

FIRST, SECOND = patient_id(0), patient_id(1)


@pytest.fixture
def draw(monkeypatch):
    """``draw(side)`` puts a cube in the editor that was last shown, as the browser would."""
    shown = []
    monkeypatch.setattr(lesion_view, "contour_editor", shown.append)
    monkeypatch.setattr(queue, "wake_worker", lambda folder: None)

    def draw(side=0, accept=False):
        cube = Mask(np.ones((side,) * 3, bool), shown[-1].scans[""].geometry, (3, 3, 3))
        shown[-1].keep({"": (cube, MaskOrigin.DRAWN)} if side else {}, accept)
        return shown[-1].mask("").count

    return draw


def counts(study, patient=FIRST):
    return {region.key.lesion: region.mask and region.mask.count for region in cases.open_case(study, patient).regions}


def listed(page):
    return page.app.dataframe[0].value.to_numpy().tolist()


def test_an_unfinished_contour_waits_with_its_lesion_and_another_lesion_is_added(open_app, draw):
    study = bare_study(2)
    page = open_app("cases")
    assert "draw the contours of 2 lesions" in page.text and page.text.count("No contour") == 2
    page.open("contours").press("Start contouring")
    draw(4)
    assert page.press("Next without a contour").address["patient"] == SECOND and draw() == 0
    page = page.open("features").open("contours").reloaded()
    assert listed(page) == [[FIRST, "Drawn, not accepted"], [SECOND, "None yet"]]
    page.press("Start contouring")
    assert counts(study) == {"": None} and draw(accept=True) == 64
    page.run().enter("Name of the lesion", "*node*").press("Add it on these scans")
    assert page.address["lesion"] == "*node*" and draw() == 0
    draw(3, accept=True)
    assert counts(study) == {"": 64, "*node*": 27}
    assert page.press("Previous").address.get("lesion") is None and draw() == 64
    assert "not in the study" in open_app("contours", patient=FIRST, lesion="gone").text
    assert "no patient with this id" in open_app("contours", patient="gone").text


def test_an_imported_contour_is_edited_beside_another_editor_and_restored(open_app, draw):
    study = small_study(2)
    (imported,) = counts(study).values()
    page = open_app("contours", patient=FIRST)
    draw(3)
    page.run().press("Discard the changes")
    assert draw() == imported and draw(4)
    other = open_contours(study, FIRST, "")
    other.keep({"": (replace(other.mask(""), corner=(0, 0, 0)), MaskOrigin.DRAWN)}, accept=True)
    assert "has changed since you began" in page.run().text
    page.press("Go on with mine")
    assert draw(accept=True) == 64 and "version 3, drawn, by local user on 2" in page.run().text
    page.press("Use this version")
    assert "version 1, imported" in page.text and draw() == imported == counts(study)[""]


@pytest.mark.parametrize(("shift", "kept", "words"), [(2, 64, "carried to the new one"), (500, 0, "are gone")])
def test_a_drawing_follows_a_replaced_scan_or_is_said_to_be_gone(open_app, draw, shift, kept, words):
    study, (scan, _) = bare_study(1), small_scan(5)
    page = open_app("contours", patient=FIRST)
    draw(4)
    scan = replace(scan, geometry=replace(scan.geometry, origin=(shift, 0, 0)))
    case_changes.remove_region(study, cases.open_case(study, FIRST), RoiKey(FIRST))
    add_regions(study, [(RoiKey(FIRST), scan, Mask.empty(scan.geometry))])
    assert words in page.run().press("Go on with mine").text
    assert draw() == kept and counts(study) == {"": None}


@pytest.mark.parametrize("name", ["contours", "review"])
def test_a_downloaded_mask_enters_the_audit_trail(open_app, name):
    study = small_study(2)
    open_app(name, patient=SECOND).download("NIfTI")
    found = [(one.patient, one.detail) for one in audit_trail(study) if one.action == "exported a mask"]
    assert found == [(SECOND, ".nii.gz")]


def test_a_second_contour_that_misses_the_first_is_flagged_beside_the_way_on(open_app, draw):
    study = bare_study(1)
    first = open_contours(study, FIRST, "")
    first.keep({"": (Mask(np.ones((2, 2, 2), bool), first.scans[""].geometry, (0, 0, 0)), MaskOrigin.DRAWN)}, True)
    page = open_app("contours", patient=FIRST, reader="Ann")
    draw(3, accept=True)
    assert "1 warning below the scan" in page.run().text and "does not touch the first reader's" in page.text


def test_in_a_browser_scans_are_outlined_by_two_readers_whose_agreement_follows(page, url):
    study, sides = create_study("Balls", LOCAL_USER, synthetic=True), (26, 30, 34)
    scans = {patient_id(at): small_scan(at, side) for at, side in enumerate(sides)}
    for volume, mask in scans.values():
        volume.within(mask.box)[mask.voxels] += 600
    add_regions(study, [(RoiKey(name), scan, Mask.empty(scan.geometry)) for name, (scan, _) in scans.items()])

    def outline(patient):
        expect(page.get_by_role("heading", name=patient)).to_be_visible()
        expect(page.locator(".editor .accept")).to_have_text("Accept")
        idle(page)
        assert page.locator(".editor").evaluate("editor => editor.getRootNode().viewer.active.mask.isEmpty")
        radius = scans[patient][1].voxels.shape[0] / 2
        drag(pane(page), (-radius, 0), (radius, 0))
        idle(page)

    go(page, f"{url}/contours?study={study.id}")
    press(page, "Start contouring")
    outline(FIRST)
    page.reload()
    pane(page).wait_for()
    use(page, "Accept")
    for patient in list(scans)[1:]:
        press(page, "Next without a contour")
        outline(patient)
        use(page, "Accept")
    expect(page.get_by_text("No lesion is left to contour")).to_be_visible()
    press(page, "Add a lesion")
    press(page, "Add it on these scans")
    expect(page).to_have_url(re.compile("lesion=2"))

    press(page, "List")
    press(page, "Add a second reader")
    enter(page, "Reader's name", "Ann")
    press(page, "Contour as this reader")
    for at, patient in enumerate(scans):
        press(page, "Next without a contour" if at else "Start contouring")
        outline(patient)
        expect(page.get_by_text(re.compile("version 1|Download mask"))).to_have_count(0)
        use(page, "Grow")
        use(page, "Accept")
    for patient, (_, ball) in scans.items():
        first, second, *_ = cases.open_case(study, patient).regions
        assert (first.version.origin, second.version.origin) == (MaskOrigin.ASSISTED, MaskOrigin.CORRECTED)
        assert second.key.reader == "Ann" and second.mask.count > first.mask.count
        mask = cases.load_voxels(study, first)[1]
        assert 2 * (mask.within(ball.box) & ball.voxels).sum() / (mask.count + ball.count) > 0.75
    finish_jobs(study)
    go(page, f"{url}/contours?study={study.id}&reader=ann")
    page.get_by_text("See how the readers agree").click()
    settle(page)
    expect(page.get_by_text("Agreement across readers: 3 lesions").first).to_be_visible()


def test_in_a_browser_a_contour_is_carried_to_a_series_that_has_no_name(page, url):
    study, (early, mask), (late, _) = create_study("Phases", LOCAL_USER), small_scan(0), small_scan(2)
    add_regions(study, [(RoiKey(FIRST), late, Mask.empty(late.geometry)), (RoiKey(FIRST, "", "early"), early, mask)])
    go(page, f"{url}/contours?study={study.id}&patient={FIRST}")
    opened(page)
    use(page, "View")
    pane(page, "Axial", 1).click()
    page.get_by_label("Carry to").select_option("The unnamed series")
    use(page, "Accept")
    assert cases.open_case(study, FIRST).regions_of("")[""].mask.count == mask.count
