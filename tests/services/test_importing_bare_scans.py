"""Folders of scans without masks, and masks that come later."""

import shutil
import zipfile
from dataclasses import replace

import pytest
from pydicom import uid

from radcore.domain.findings import Refusal
from radcore.domain.regions import MaskOrigin, RoiKey
from radcore.services.ingest.plan import plan_import, run_import
from radcore.services.ingest.regions import SAME_SCAN
from radcore.services.ingest.sources import Answer
from radcore.services.ingest.undoing import last_import, undo_import
from radcore.services.studies import cases
from radcore.services.studies.lifecycle import create_study
from radcore.services.upload.proposed import propose_import
from tests.imaging.test_pairing import LAYOUTS
from tests.support.needs import shared_data
from tests.support.scans.dicom import ct_series, instance, localizer, save_seg, set_hu
from tests.support.scans.pair import Case, nifti, second_region
from tests.support.scans.phases import write_phases


@pytest.fixture(autouse=True)
def data_root(tmp_path, monkeypatch):
    monkeypatch.setenv("RADCORE_DATA_ROOTS", str(tmp_path))


@pytest.fixture
def study():
    return create_study("Bare scans")


def sources_of(study, folder):
    proposed = propose_import(study, folder)
    return proposed.sources(proposed.pairs(), {}, ())


def drop(study, folder):
    return run_import(study, sources_of(study, folder))[0]


def offered(study, folder):
    proposed = propose_import(study, folder)
    left = {one.subject: one.message for one in proposed.left_over()}
    return {str(pair.key): bool(pair.mask) for pair in proposed.pairs()}, left


def held(study):
    return {
        str(one.key): (one.content, one.image, one.version and one.version.origin) for one in cases.list_regions(study)
    }


def put(folder, name, voxels):
    path = folder / name
    return Case(path.parent).save(nifti(voxels), f"{path.name}.nii.gz")


def scan(tmp_path, seed):
    return Case(tmp_path, seed).image


def in_both_orders(tmp_path, whole, is_mask):
    """What a study holds when the folder comes at once, and when its masks follow its scans."""
    together, apart = create_study("Together"), create_study("Apart")
    drop(together, whole)
    for name, wanted in (("scans", False), ("masks", True)):
        part = shutil.copytree(whole, tmp_path / name / whole.name)
        for file in [file for file in part.rglob("*") if file.is_file() and is_mask(file.relative_to(part)) != wanted]:
            file.unlink()
        drop(apart, part)
        assert wanted or all(one.is_bare for one in cases.list_regions(apart))
    assert drop(apart, whole).changes_nothing
    assert drop(apart, tmp_path / "scans" / whole.name).changes_nothing
    return held(together), held(apart)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_study_is_the_same_whether_its_masks_come_with_the_scans_or_later(layout, tmp_path):
    lines = sorted({tuple(line.format(n=n).split()[:2]) for line in LAYOUTS[layout] for n in (1, 2)})
    images, masks = (list(dict.fromkeys(names)) for names in zip(*lines, strict=True))
    for seed, name in enumerate(images):
        put(tmp_path / "cohort", name, scan(tmp_path, seed))
    for at, name in enumerate(masks):
        put(tmp_path / "cohort", name, second_region() if at % 2 else Case(tmp_path).mask)
    together, apart = in_both_orders(tmp_path, tmp_path / "cohort", lambda path: path.as_posix()[:-7] in masks)
    assert apart == together


def test_a_later_mask_is_carried_to_the_bare_phases(tmp_path):
    write_phases(tmp_path / "cohort" / "P1")
    together, apart = in_both_orders(tmp_path, tmp_path / "cohort", lambda path: "mask" in path.name)
    assert apart == together
    assert len(apart) == 3


def test_a_later_seg_fills_its_own_dicom_series(tmp_path):
    for number in range(2):
        case = Case(tmp_path / "cohort" / f"P{number}", number)
        case.save_series(slices := ct_series(case, "thick", number))
        save_seg(case, slices, case.mask)
        (exported := case.folder / "300.000000-Segmentation-9.554").mkdir()
        case.mask_path.rename(exported / "1-1.dcm")
    together, apart = in_both_orders(tmp_path, tmp_path / "cohort", lambda path: "dicom" not in path.parts)
    assert apart == together


def test_a_later_seg_is_carried_within_its_examination_and_fills_no_other_patients_scan(study, tmp_path):
    for number in range(2):
        case = Case(tmp_path / "cohort" / f"P{number}", number)
        case.save_series((arterial := ct_series(case, "arterial", number)) + ct_series(case, "venous", number, 40))
        save_seg(case, arterial, case.mask)
    together, apart = in_both_orders(tmp_path, tmp_path / "cohort", lambda path: "dicom" not in path.parts)
    assert apart == together
    assert [origin for _, _, origin in apart.values()] == [MaskOrigin.IMPORTED, MaskOrigin.CARRIED] * 2
    drop(study, tmp_path / "scans" / "cohort")
    shutil.copytree(tmp_path / "masks" / "cohort" / "P1", tmp_path / "slip" / "P0")
    plan = drop(study, tmp_path / "slip")
    assert plan.changes_nothing
    assert "another scan" in plan.left_out[0].message


@pytest.mark.slow
def test_real_phases_are_the_same_whichever_came_first(tmp_path):
    whole = shutil.copytree(shared_data("renal_three_phase"), tmp_path / "cohort")
    together, apart = in_both_orders(tmp_path, whole, lambda path: "mask" in path.name)
    assert apart == together
    assert len(apart) == 6


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sarcoma_T2_dicom_rtstruct", "prostate_T2_dicom"])
def test_a_real_dicom_series_imports_alone(name, study, tmp_path):
    with zipfile.ZipFile(shared_data("formats_tcia") / f"{name}.zip") as archive:
        archive.extractall(tmp_path / "P1")
    for file in [file for file in (tmp_path / "P1").rglob("*.dcm") if b"RTSTRUCT" in file.read_bytes()[:4096]]:
        file.unlink()
    assert drop(study, tmp_path / "P1").summary == "1 patient added, 1 scan added without a contour."
    (region,) = cases.list_regions(study)
    assert region.is_bare
    assert cases.load_voxels(study, region)[0].references
    assert region.image.geometry.shape[0] == len(list((tmp_path / "P1").rglob("*.dcm")))
    assert study.info.modalities == {"": "MR"}


def test_patients_without_a_mask_get_the_series_that_the_others_have_one_on(study, tmp_path):
    for seed, name in enumerate(("P1/ct", "P1/followup", "P2/ct", "P2/followup", "P3/abdomen")):
        put(tmp_path / "cohort", name, scan(tmp_path, seed))
    put(tmp_path / "cohort", "P1/ct_mask", Case(tmp_path).mask)
    keys, left = offered(study, tmp_path / "cohort")
    assert keys == {"P1": True, "P2": False, "P3": False}
    assert left.keys() == {"P1/followup.nii.gz", "P2/followup.nii.gz"}
    assert (
        drop(study, tmp_path / "cohort").summary == "3 patients added, 1 mask added, 2 scans added without a contour."
    )


def test_a_mask_is_not_taken_for_a_scan_by_its_name_or_by_a_manifest(study, tmp_path):
    put(tmp_path / "cohort", "images/P1", scan(tmp_path, 0))
    put(tmp_path / "cohort", "images/P2", Case(tmp_path).mask)
    put(tmp_path / "cohort", "P3", Case(tmp_path).mask)
    keys, left = offered(study, tmp_path / "cohort")
    assert (keys, left.keys()) == ({"P1": False}, {"images/P2.nii.gz", "P3.nii.gz"})
    (tmp_path / "cohort" / "list.csv").write_text("patient,image,mask\nP3,P3.nii.gz,\n")
    (failure,) = plan_import(study, sources_of(study, tmp_path / "cohort")).failures
    assert "a mask and not a scan" in failure.message


def test_of_a_scanners_export_only_the_original_volume_is_to_be_contoured(study, tmp_path):
    def folder(name):
        return Case(tmp_path / "export" / "SYNTHETIC-A" / name)

    case = folder("2")
    case.save_series(ct_series(case, "Abdomen 1.0")[:20])
    folder("3").save_series(ct_series(case, "Abdomen 5.0")[:8])
    folder("4").save_series([setattr(one, "ImageType", ["DERIVED"]) or one for one in ct_series(case, "Abdomen cor")])
    folder("5").save_series(ct_series(case, "Abdomen MIP"))
    folder("1").save_series([localizer(case)])
    for name, modality in (("998", "OT"), ("999", "CT")):
        report = instance(case, uid.SecondaryCaptureImageStorage, f"page {name}", 0)
        report.Modality = modality
        set_hu(report, case.image[0])
        folder(name).save_series([report])
    proposed = propose_import(study, tmp_path / "export")
    assert [(row["Patient"], row["Image"]) for row in proposed.rows().values()] == [
        ("SYNTHETIC-A", "SYNTHETIC-A/2/dicom")
    ]
    assert len(proposed.left_over()) == 6
    assert "several-scans" in {one.code for one in proposed.pairing.findings}
    proposed.add_pair(RoiKey("SYNTHETIC-A", series="thick"), "SYNTHETIC-A/3/dicom", "")
    assert (len(proposed.left_over()), [pair.mask for pair in proposed.pairs()]) == (5, ["", ""])


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        ("patient,image,mask\nA,x.nii.gz,x_mask.nii.gz\nB,y.nii.gz,", {"A": True, "B": False}),
        ("patient,image\nA,x.nii.gz\nB,y.nii.gz", {"A": True, "B": False}),
        ("patient,lesion,image,mask\nA,1,x.nii.gz,x_mask.nii.gz\nA,2,x.nii.gz,", {"A / 1": True, "A / 2": False}),
        ("patient,lesion,image,mask\nB,1,y.nii.gz,\nB,2,y.nii.gz,", {"B / 1": False, "B / 2": False}),
    ],
)
def test_a_manifest_may_leave_out_masks(manifest, expected, study, tmp_path):
    for name, voxels in {"x": scan(tmp_path, 0), "y": scan(tmp_path, 1), "x_mask": Case(tmp_path).mask}.items():
        put(tmp_path / "cohort", name, voxels)
    (tmp_path / "cohort" / "list.csv").write_text(manifest)
    assert propose_import(study, tmp_path / "cohort").tables[0] == []
    run_import(study, (plan := plan_import(study, sources_of(study, tmp_path / "cohort"))).sources)
    assert {str(one.key): not one.is_bare for one in cases.list_regions(study)} == expected
    assert len(plan.bare) == list(expected.values()).count(False)
    assert drop(study, tmp_path / "cohort").changes_nothing


def test_another_scan_replaces_a_bare_one_when_asked_and_never_a_contour(study, tmp_path):
    for name, seed in (("first", 0), ("second", 2)):
        put(tmp_path / name, "P1/ct", scan(tmp_path, seed))
        put(tmp_path / name, "P2/ct", scan(tmp_path, seed + 1))
    put(tmp_path / "first", "P2/mask", Case(tmp_path).mask)
    drop(study, tmp_path / "first")
    before, sources = held(study), sources_of(study, tmp_path / "second")
    with pytest.raises(Refusal, match="would replace"):
        run_import(study, sources)
    run_import(study, replace(sources, answers=dict.fromkeys(map(RoiKey, before), Answer.REPLACE)))
    assert [held(study)[patient] == before[patient] for patient in ("P1", "P2")] == [False, True]
    undo_import(study, last_import(study))
    assert held(study) == before


def test_a_bare_copy_of_another_patients_scan_is_excluded(study, tmp_path):
    for patient in ("P1", "P2"):
        put(tmp_path / "cohort", f"{patient}/ct", scan(tmp_path, 0))
    drop(study, tmp_path / "cohort")
    assert [one.exclusion for one in cases.list_patients(study)] == [None, SAME_SCAN]


def test_a_mask_that_fits_no_bare_phase_is_left_out(study, tmp_path):
    (write_phases(tmp_path / "cohort" / "P1") / "arterial_mask.nii.gz").unlink()
    drop(study, tmp_path / "cohort")
    put(tmp_path / "later", "P1/mask", Case(tmp_path).mask)
    plan = drop(study, tmp_path / "later")
    assert (plan.changes_nothing, [one.code for one in plan.left_out]) == (True, ["no-image"])
