"""The upload page in a real browser, on made-up files."""

import shutil
import zipfile

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from pydicom.uid import generate_uid

from radcore.services.jobs.queue import list_jobs
from radcore.services.studies.cases import list_keys, list_patients, list_regions, open_case
from radcore.services.studies.cohort import study_dataset
from tests.support.browser import choose, enter, open_page, press, settle
from tests.support.journeys.cohort import confirm, drop, extract, start_study, study_shown
from tests.support.needs import shared_data
from tests.support.scans.dicom import ct_series, set_hu
from tests.support.scans.pair import Case
from tests.support.studies import clinical_table, patient_id, write_cohort

pytestmark = pytest.mark.browser

_SOAK_PATIENCE_MS = 900_000


def import_button(page):
    return page.get_by_role("button", name="Import", exact=True)


def test_a_correction_stays_with_its_pair_through_more_files_and_a_reload(page, url, tmp_path):
    folder = write_cohort(tmp_path / "cohort", 4)
    first = (folder / patient_id(0)).rename(tmp_path / patient_id(0))
    start_study(page, url)
    drop(page, folder)
    choose(page, "Modality", "CT")
    page.get_by_test_id("stDataFrame").first.click(position={"x": 60, "y": 88})  # the second row's tick
    expect(page.get_by_text("2 patients, 2 lesions")).to_be_visible()
    page.get_by_role("button", name="Correct a row").press("Enter")
    page.get_by_role("textbox", name="Lesion", exact=True).fill("left")
    page.keyboard.press("Enter")
    settle(page)
    page.keyboard.press("Escape")
    drop(page, first)
    expect(page.get_by_text("3 patients, 3 lesions")).to_be_visible()
    open_page(page, "Features")
    open_page(page, "Upload")
    page.reload()
    expect(page.get_by_text("3 patients, 3 lesions")).to_be_visible()
    confirm(page)
    study = study_shown(page)
    assert list(map(str, list_keys(study))) == [patient_id(0), f"{patient_id(1)} / left", patient_id(3)]
    assert not list(study.folder.staging.glob("*/cohort"))


def test_dragged_files_are_taken_and_a_damaged_zip_is_refused(page, url, tmp_path):
    start_study(page, url)
    (tmp_path / "cohort.zip").write_bytes(b"PK\x03\x04 cut short")
    page.locator(".dropzone input[name=files]").set_input_files(tmp_path / "cohort.zip")
    expect(page.locator(".dropzone .refused")).to_contain_text("cohort.zip")
    assert str(tmp_path.parent) not in page.locator(".dropzone .refused").inner_text()

    folder, session = write_cohort(tmp_path / "cohort", 2), page.context.new_cdp_session(page)
    box = page.locator(".dropzone").bounding_box()
    drag = {
        "x": box["x"] + 30,
        "y": box["y"] + 30,
        "data": {"items": [], "files": [str(folder)], "dragOperationsMask": 1},
    }
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", drag | {"type": step})
    page.get_by_role("button", name="Start again").wait_for()
    confirm(page, {"Modality": "MR"})
    assert open_case(study_shown(page), patient_id(1)).clinical_of("").values["age"] == 47


def test_a_workbook_is_added_to_a_drop_then_a_series_to_the_study_and_pyradiomics_measures_both(page, url, tmp_path):
    folder, table = write_cohort(tmp_path / "cohort", 3), clinical_table(3)
    (folder / "clinical.csv").unlink()
    with pd.ExcelWriter(workbook := tmp_path / "clinical.xlsx") as sheets:
        table.assign(age=table.age - 10).to_excel(sheets, sheet_name="Draft", index=False)
        table.to_excel(sheets, sheet_name="Final", index=False)
    start_study(page, url)
    drop(page, folder)
    drop(page, workbook)
    expect(page.get_by_text("Several sheets of the workbook")).to_be_visible()
    confirm(page, {"Sheet": "Final", "Modality": "CT"})

    later = tmp_path / "later"
    for number in range(3):
        (place := later / patient_id(number)).mkdir(parents=True)
        shutil.copy(folder / place.name / "mask.nii.gz", place / "venous_mask.nii.gz")
        scan = nib.load(folder / place.name / "image.nii.gz")
        nib.Nifti1Image(scan.get_fdata() + 25, scan.affine).to_filename(place / "venous.nii.gz")
    drop(page, later)
    expect(import_button(page)).to_be_disabled()  # as they are named, they would replace the first scans
    confirm(page, {"Series in the study": "venous"})
    open_page(page, "Features")
    choose(page, "Engine", "pyradiomics")
    extract(page)
    study = study_shown(page)
    dataset = study_dataset(study)
    assert (study.info.plan.engine, dataset.clinical.ravel().tolist()) == ("pyradiomics", table.age.tolist())
    means = dict(zip(dataset.feature_names, dataset.features.T, strict=True))
    assert means["venous__original_firstorder_Mean"] == pytest.approx(means["original_firstorder_Mean"] + 25)


def test_a_double_click_imports_once_and_undo_takes_it_back(page, url, tmp_path):
    start_study(page, url)
    drop(page, write_cohort(tmp_path / "cohort", 3))
    choose(page, "Modality", "CT")
    import_button(page).dblclick()
    page.get_by_text("Next:").wait_for()
    settle(page)
    study = study_shown(page)
    assert [job.result["added"] for job in list_jobs(study)] == [3]
    press(page, "Undo")
    press(page, "Undo this import")
    assert not list_patients(study) and not list(study.folder.blobs.iterdir())


def write_whole_ct(folder, seed, slices=300):
    """A synthetic DICOM series of 512 x 512 slices, 150 MiB in all, and the mask of a block of 200 HU in it."""
    (folder / "dicom").mkdir(parents=True)
    template, rng = (
        ct_series(Case(folder.parent.parent / f"template {seed}"), patient=folder.name)[0],
        np.random.default_rng(seed),
    )
    mask = np.zeros((slices, 512, 512), np.uint8)
    mask[140:160, 200:240, 250:300] = 1
    template.SeriesInstanceUID, template.PixelSpacing, template.SliceThickness = generate_uid(), [0.7, 0.7], 1
    for at in range(slices):
        template.SOPInstanceUID, template.InstanceNumber = generate_uid(), at + 1
        template.ImagePositionPatient = [0, 0, at]
        set_hu(template, np.where(mask[at], 200, rng.integers(-1000, 100, (512, 512))))
        template.save_as(folder / "dicom" / f"{at}.dcm", enforce_file_format=True)
    nib.Nifti1Image(mask.T, np.diag([-0.7, -0.7, 1, 1])).to_filename(folder / "mask.nii.gz")


@pytest.mark.soak
@pytest.mark.parametrize("patients", [1, 20])
def test_a_whole_dicom_ct_and_a_folder_of_three_gigabytes_go_through_the_browser(page, url, tmp_path, patients):
    try:
        for number in range(patients):
            write_whole_ct(tmp_path / "cohort" / patient_id(number), number)
        start_study(page, url)
        page.set_default_timeout(_SOAK_PATIENCE_MS)
        page.locator(".dropzone input[name=folder]").set_input_files(tmp_path / "cohort")
        expect(import_button(page)).to_be_enabled(timeout=_SOAK_PATIENCE_MS)
        settle(page)
        confirm(page)
        study = study_shown(page)
        found = [(one.image.geometry.shape, one.mask.count, one.mask.mean) for one in list_regions(study)]
        assert found == [((300, 512, 512), 20 * 40 * 50, 200)] * patients
        assert not list(study.folder.staging.glob("*/cohort"))
    finally:
        for folder in (tmp_path / "cohort", *tmp_path.glob("workspace/*/blobs"), *tmp_path.glob("workspace/*/staging")):
            shutil.rmtree(folder)


def test_loose_dicom_slices_import_alone_and_lead_to_their_contour(page, url, tmp_path):
    with zipfile.ZipFile(shared_data("formats_tcia") / "prostate_T2_dicom.zip") as archive:
        archive.extractall(tmp_path / "slices")
    start_study(page, url)
    drop(page, *sorted((tmp_path / "slices").rglob("*.dcm")))
    expect(import_button(page)).to_be_disabled()
    enter(page, "Patient's id", "P1")
    expect(page.get_by_text("1 lesion will need a contour: P1.")).to_be_visible()
    confirm(page)
    assert [(str(one.key), one.is_bare) for one in list_regions(study_shown(page))] == [("P1", True)]
    page.get_by_test_id("stMain").get_by_role("link", name="Contours").click()
    expect(page.get_by_role("button", name="Start contouring")).to_be_visible()
