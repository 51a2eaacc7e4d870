"""From a bare scan to a risk, in a real browser."""

import zipfile

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from playwright.sync_api import expect
from scipy import ndimage

import radcore
from radcore.demo.chest import NODULE_CENTRE
from radcore.imaging.load import load_region
from radcore.services.studies.cases import load_voxels, open_case
from tests.support.browser import choose, dashboard, enter, go, press, settle, tick, visit
from tests.support.journeys.drawing import drag, draw, idle, opened, pane, use
from tests.support.journeys.review import card_risk, drop_folder, field, start_new_case, type_value, upload_file
from tests.support.needs import shared_data
from tests.support.review_cases import exported_model, sarcoma_study

SMALL_LAPTOP = 1366, 768
MIDDLE = "(pane) => pane.getRootNode().viewer.active.indexAt(pane.getRootNode().viewer.view.middle)"


def mask_file(page, path, index=0):
    press(page, "Download mask")
    with page.expect_download() as waiting:
        page.get_by_role("button", name="NIfTI").nth(index).click()
    waiting.value.save_as(path)
    page.keyboard.press("Escape")
    settle(page)
    return path


def go_to_slice(pane, number):
    """Counted from 1, as the pane shows it."""
    now = int(pane.locator(".place").text_content().split()[0])
    for _ in range(abs(number - now)):
        pane.press("ArrowUp" if number > now else "ArrowDown")
    expect(pane.locator(".place")).to_contain_text(f"{number} /")


def test_the_sample_goes_from_home_to_a_risk_that_follows_each_edit(private_workspace):
    with dashboard(private_workspace) as server, visit(server.url, SMALL_LAPTOP) as page:
        press(page, "Try a synthetic scan")
        opened(page)
        x, y, _ = NODULE_CENTRE
        drag(pane(page), (x - 7.5, y), (x + 6.5, y))
        idle(page)
        expect(page.locator(".risk-card")).to_have_count(0)
        use(page, "Accept")
        risk = card_risk(page)
        use(page, "Grow")
        assert card_risk(page) != risk
        for part in page.locator(".risk-card .unaccepted"), page.locator(".editor .accept"):
            expect(part).to_be_in_viewport(ratio=1)
        page.reload()
        opened(page)
        press(page, "Discard the changes")
        expect(page.locator(".editor .accept")).to_have_text("Accepted")
        assert card_risk(page) == risk

        go(other := page.context.new_page(), page.url)
        opened(other)
        use(other, "Grow")
        use(other, "Accept")
        enter(page, "Threshold (%)", 30)
        assert card_risk(page) == card_risk(other) != risk
        expect(pane(page, "3D").locator(".place")).to_have_text(pane(other, "3D").locator(".place").text_content())


def test_a_real_dicom_series_is_outlined_corrected_accepted_and_scored(private_workspace, tmp_path):
    """The series is oblique, and its slices are many times thicker than its pixels."""
    source, study = shared_data("formats_tcia") / "sarcoma_T2_dicom_rtstruct.zip", sarcoma_study()
    zipfile.ZipFile(source).extractall(folder := tmp_path / "export")
    for path in list(folder.rglob("*.dcm")):
        if pydicom.dcmread(path).Modality == "RTSTRUCT":
            path.unlink()
    scan = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(next(folder.rglob("*.dcm")).parent))
    assert np.diag(np.reshape(scan.GetDirection(), (3, 3))).min() > 0.9, "its arrays are as the screen shows them"
    volume, theirs, _ = load_region(source, source, label="GTV_Mass")
    theirs, pixel = theirs.within(volume.box), scan.GetSpacing()[0]
    widest = int(theirs.sum(axis=(1, 2)).argmax())
    points = np.argwhere(theirs[widest] & ~ndimage.binary_erosion(theirs[widest]))
    apart = np.linalg.norm(points[:, None] - points, axis=-1)
    ends = points[list(np.unravel_index(apart.argmax(), apart.shape))]

    def on_screen(row, column):
        return (column - scan.GetWidth() // 2) * pixel, (row - scan.GetHeight() // 2) * pixel

    with dashboard(private_workspace) as server, visit(f"{server.url}/review", SMALL_LAPTOP) as page:
        start_new_case(page)
        drop_folder(page, "Image", folder)
        opened(page)
        axial, (top, left) = pane(page), points.min(axis=0)
        go_to_slice(axial, widest + 1)
        drag(axial, *(on_screen(*end) for end in ends))
        idle(page)
        middle = np.array(axial.evaluate(MIDDLE))  # the view has turned to the lesion
        corners = [
            (top - 12.5, left - 12.5),
            (top - 12.5, left - 3.5),
            (top - 6.5, left - 3.5),
            (top - 6.5, left - 12.5),
        ]
        go_to_slice(axial, widest + 1)
        draw(page, "Outline", axial, *(((corner - middle[1:]) * pixel)[::-1] for corner in corners))
        page.reload()
        opened(page)
        use(page, "Accept")
        type_value(page, "Age", "61")
        choose(page, "Sex", "Female")
        tick(page, "I have checked this")  # the cohort is T1-weighted, and this scan T2
        before, energy = card_risk(page), page.get_by_text("Energy (intensity): ").first
        said = energy.text_content()
        use(page, "Shrink")
        expect(energy).not_to_have_text(said)
        expect(page.locator(".risk-card[data-risk] .unaccepted"), "the consent holds through an edit").to_be_visible()
        use(page, "Undo")
        risk, file = card_risk(page), mask_file(page, tmp_path / "mask.nii.gz")
        press(page, "Add to the study")
        page.get_by_label("Patient's id").fill("NEW-1")
        page.keyboard.press("Enter")
        expect(page.get_by_role("combobox", name="Patient")).to_have_value("NEW-1")
        settle(page)

    ours = sitk.GetArrayFromImage(sitk.Resample(sitk.ReadImage(file), scan, interpolator=sitk.sitkNearestNeighbor)) > 0
    patch = np.zeros_like(ours)
    patch[widest, top - 12 : top - 6, left - 12 : left - 3] = True
    around = np.s_[:, top - 16 : top - 3, left - 16 : left]
    assert np.array_equal(ours[around], patch[around])
    assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) > 0.7
    [region] = open_case(study, "NEW-1").regions
    assert np.array_equal(load_voxels(study, region)[1].within(volume.box), ours)
    assert region.version.origin == "assisted and corrected"
    model, values = radcore.load_model(exported_model(study, tmp_path)), {"age": 61, "sex": "F"}
    scored = model.predict(image=folder, mask=file, values=values, allow_far_outside=True)
    assert risk == before == pytest.approx(scored.risk[0], abs=1e-12)


def test_a_real_renal_mask_is_carried_to_a_later_phase_and_moved_there(demo_study, private_workspace, tmp_path):
    demo_study("renal-ct")
    first, second, mask = (
        shared_data("renal_three_phase") / "KiTS-00000" / f"{name}.nii.gz"
        for name in ("arterial", "late", "arterial_mask")
    )
    with dashboard(private_workspace) as server, visit(f"{server.url}/review?case=new", SMALL_LAPTOP) as page:
        for label, path in (("Image, cortico", first), ("Mask, cortico", mask), ("Image, nephro", second)):
            upload_file(page, label, path)
        for series in ("cortico", "nephro"):
            choose(page, f"Modality, {series}", "CT")
        opened(page)
        expect(page.get_by_text("It waits for a contour on nephrographic")).to_be_in_viewport()
        page.get_by_label("Carry to").select_option("nephrographic")
        use(page, "Accept")
        type_value(page, "Age", "54")
        carried = field(page, "Enhancement").input_value()
        use(page, "Coronal")
        draw(page, "Move", pane(page, "Coronal", 1), (0, 0), (0, 6))
        expect(page.locator(".risk-card .unaccepted")).to_be_visible()
        expect(field(page, "Enhancement")).not_to_have_value(carried)
        use(page, "Accept")
        own = [mask_file(page, tmp_path / f"{at}.nii.gz", at) for at in range(2)]
        enhancement = float(field(page, "Enhancement").input_value())

    def mean(image, mask):
        return sitk.GetArrayFromImage(sitk.ReadImage(image))[sitk.GetArrayFromImage(sitk.ReadImage(mask)) > 0].mean()

    assert mean(first, own[0]) == mean(first, mask)
    assert enhancement == pytest.approx(mean(first, own[0]) - mean(second, own[1]), abs=0.005)
