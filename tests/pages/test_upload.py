"""The upload page's logic, on made-up files in a folder of the server."""

import shutil

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from radcore.services.ingest.regions import Ingested
from radcore.services.jobs.queue import list_jobs, wait_for_job
from radcore.services.studies.cases import list_keys, list_regions, load_voxels, open_case
from radcore.services.studies.cohort import study_dataset
from radcore.services.studies.lifecycle import create_study
from tests.support.scans.dicom import ct_series
from tests.support.scans.pair import Case, nifti
from tests.support.scans.phases import write_phases
from tests.support.studies import patient_id, write_cohort


@pytest.fixture
def study():
    return create_study("Upload")


def imported(page, study):
    page.press("Import")
    result = Ingested(**wait_for_job(study, max(job.id for job in list_jobs(study))))
    page.run()
    return result


def pairing_table(page):
    return next(frame.value for frame in page.app.dataframe if "Mask" in frame.value)


def submit(page, section, button, fields):
    """Fills in a form within a popover or an expander. AppTest does not keep those open from run to run."""
    page.app.session_state[section] = True
    page.run()
    for label, value in fields.items():
        if label == "Row":
            value = next(option for option in page.widget(label).options if value in option)
            page.app.session_state[section] = True
            page.enter(label, value)
        else:
            page.widget(label).set_value(value)
    page.app.session_state[section] = True
    page.press(button)


def correct_row(page, row, **cells):
    submit(page, "correct a row", "Correct it", {"Row": row, **cells})


def test_a_cohort_is_corrected_and_a_second_upload_adds_only_what_is_new(upload, study, data):
    folder = write_cohort(data / "cohort", 4)
    (folder / patient_id(3) / "mask.nii.gz").rename(folder / "stray_mask.nii.gz")
    page = upload(folder)
    assert page.widget("Import").disabled
    page.enter("Modality", "CT")
    assert f"1 lesion will need a contour: {patient_id(3)}" in page.text
    correct_row(page, patient_id(1), **{"Import this row": False})
    correct_row(page, patient_id(0), Lesion="left")
    fields = {"Its image": f"{patient_id(3)}/image.nii.gz", "Its patient": patient_id(3)}
    submit(page, "left over", "Pair them", fields)
    assert "3 patients, 3 lesions" in page.text
    assert imported(page, study) == Ingested(added=3)
    assert list(map(str, list_keys(study))) == [f"{patient_id(0)} / left", patient_id(2), patient_id(3)]
    assert (study.info.modalities, study.info.outcome.name) == ({"": "CT"}, "relapse")

    page = upload(shutil.make_archive(data / "more", "zip", write_cohort(data / "all", 5)))
    imported(page, study)
    assert "2 masks added, 3 masks already in the study" in page.text


def test_choices_outlast_another_page_and_a_reload_and_go_when_cleared(upload, study, data):
    folder = write_cohort(data / "cohort", 3)
    page = upload(shutil.make_archive(data / "cohort", "zip", folder))
    page.enter("Modality", "MR").enter("Age", None)
    correct_row(page, patient_id(1), Lesion="left")
    for visit in (lambda: page.open("cases", study=study.id).open("upload", study=study.id), page.reloaded):
        again = visit()
        assert (again.widget("Modality").value, again.widget("Age").value) == ("MR", None)
        assert pairing_table(again)["Lesion"].tolist() == ["", "left", ""]
    again.press("Start again")
    assert not list(study.folder.staging.iterdir())
    again = again.reloaded()
    again.widget("Or a folder or zip on the server").set_value(str(folder))
    again.press("Open")
    assert (again.widget("Modality").value, again.widget("Age").value) == (None, "age")
    assert not pairing_table(again)["Lesion"].any()


def test_an_upload_whose_files_have_gone_is_dropped(upload, study, data):
    page = upload(shutil.make_archive(data / "cohort", "zip", write_cohort(data / "cohort", 2)))
    shutil.rmtree(next(study.folder.staging.iterdir()))
    assert "no longer on the server" in page.run().text
    assert not page.widgets("Import")


def test_one_mask_is_carried_to_the_other_phases_and_flagged_where_it_is_off(upload, study, data):
    write_phases(data / "cohort" / "P1", shift=(0, 4, 0))
    shutil.copy(write_phases(data / "spare", shift=(0, 0, 0.2)) / "plain.nii.gz", data / "cohort/P1/followup.nii.gz")

    page = upload(data / "cohort")
    assert [box.value for box in page.widgets("Modality of")] == [
        None,
        "CT",
        "CT",
    ]  # the first has only fat and contrast
    page.enter("Modality of arterial", "CT")
    assert dict(zip(pairing_table(page)["Series"], pairing_table(page)["Note"], strict=True)) == {
        "arterial": "Mask serves 3 series",
        "late": "Mask carried from arterial",
        "plain": "Mask carried from arterial",
    }
    assert imported(page, study) == Ingested(added=3, flagged=1)
    assert "1 mask from another series may not sit on the lesion" in page.text
    assert not page.reloaded().widgets("Import")
    regions = {region.key.series: region for region in open_case(study, "P1").regions}
    assert [one.code for one in regions["plain"].findings] == ["carried-mask", "mask-off-lesion"]
    late, drawn = (sitk.ReadImage(data / "cohort" / "P1" / f"{name}.nii.gz") for name in ("late", "arterial_mask"))
    expected = sitk.GetArrayFromImage(sitk.Resample(drawn, late, interpolator=sitk.sitkNearestNeighbor))
    volume, mask = load_voxels(study, regions["late"])
    np.testing.assert_array_equal(mask.within(volume.geometry.box), expected)

    page = upload(data / "cohort")
    fields = {"Mask to pair": "P1/arterial_mask.nii.gz", "Its image": "P1/followup.nii.gz", "Its series": "second"}
    submit(page, "left over", "Pair them", fields)
    correct_row(page, "arterial.nii.gz", **{"Import this row": False})
    page.enter("Modality of second", "CT").enter("second in the study", "A new series")
    assert imported(page, study) == Ingested(added=1, unchanged=2)
    assert 'series "arterial"' in open_case(study, "P1").regions[-1].findings[0].message


def test_a_series_on_which_nobody_has_a_mask_is_added_for_all_patients_at_once(upload, study, data):
    folder, later = write_cohort(data / "cohort", 2), write_cohort(data / "later", 4)
    for number, name in enumerate(("followup", "Followup")):
        shutil.copy(later / patient_id(number + 2) / "image.nii.gz", folder / patient_id(number) / f"{name}.nii.gz")
    page = upload(folder)
    submit(page, "left over", "Add it, to be contoured", {})
    for box in [box.label for box in page.app.selectbox if box.label.startswith("Modality")]:
        page.enter(box, "CT")
    imported(page, study)
    for number in range(2):
        regions = open_case(study, patient_id(number)).regions
        assert [(one.key.series, one.is_bare) for one in regions] == [("", False), ("followup", True)]


def test_series_and_labels_are_chosen_once_for_the_cohort(upload, study, data):
    folder = write_cohort(data / "cohort", 3)
    for number in range(3):
        image, mask = (nib.load(folder / patient_id(number) / f"{name}.nii.gz") for name in ("image", "mask"))
        voxels, labels = np.asarray(image.dataobj), np.asarray(mask.dataobj)
        labels[:2, :2, :2] = 2 if number else 3
        labels[labels == 1] = 1 if number else 4
        nib.Nifti1Image(np.stack([voxels, voxels + 500], -1), image.affine).to_filename(image.get_filename())
        nib.Nifti1Image(labels, mask.affine).to_filename(mask.get_filename())
    page = upload(folder)
    assert "3 images with several series" in page.text
    page.run(page.app.checkbox[1].check())
    assert "3 masks with several regions" in page.text
    page = page.enter("2", True).reloaded()
    assert "1 mask with several regions" in page.text and page.widget("Import").disabled
    page.run(page.widgets("Leave these masks out")[-1].check())
    imported(page.enter("Modality", "CT"), study)
    regions = list_regions(study)
    assert [(one.key.patient, one.mask.count) for one in regions] == [(patient_id(1), 8), (patient_id(2), 8)]
    assert all(one.mask.mean > 400 for one in regions)


def test_foreign_features_join_a_table_whose_columns_and_units_the_user_names(upload, study, data):
    features, clinical = data / "export.csv", data / "clinic.csv"
    header = "patient,diagnostics_Versions_PyRadiomics,original_glcm_Contrast"
    features.write_text("\n".join([header, *(f"P{n},v3,{n}.25" for n in range(4))]))
    rows = [f"P{n};{10 * n + 10};{40 + n};{'AB'[n % 2]}" for n in range(4)]
    clinical.write_text("\n".join(["patient;marker;age;histotype", *rows, "P0;10;400;A"]))
    page = upload(data)
    assert 'column "age", row 6' in page.text and page.widget("Import").disabled
    page.press("Start again")

    clinical.write_text("\n".join(["patient;marker;age;histotype", *rows]))
    page = upload(data)
    page.run(page.widgets("Outcome")[1].set_value("histotype"))
    assert "Choose which value of histotype is the event" in page.text
    page.enter("Event", "A").run(page.widgets("AFP")[1].set_value("marker"))
    page.enter("Unit of AFP", "kU/L").reloaded().press("Import")
    dataset = study_dataset(study)
    assert [variable.concept for variable in dataset.variables] == ["age", "afp"]
    assert dataset.clinical[:, 1] == pytest.approx([12.1, 24.2, 36.3, 48.4])
    assert (dataset.labels.tolist(), dataset.features[:, 0].tolist()) == ([1, 0, 1, 0], [0.25, 1.25, 2.25, 3.25])


def test_two_dicom_phases_without_extensions_share_a_mask(upload, study, data):
    case = Case(data / "scan")
    for phase, added in (("arterial", 40), ("plain", 0)):
        (place := data / "cohort" / "P1" / phase).mkdir(parents=True)
        for number, instance in enumerate(ct_series(case, phase, add=added)):
            instance.save_as(place / f"IM{number:04}", enforce_file_format=True)
    nifti(case.mask).to_filename(data / "cohort" / "P1" / "mask.nii.gz")
    page = upload(data / "cohort")
    assert page.text.count("From the DICOM header") == 2
    assert imported(page, study) == Ingested(added=2)
    arterial, plain = (region.mask.mean for region in list_regions(study))
    assert arterial - plain == pytest.approx(40)
