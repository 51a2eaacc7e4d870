"""Accepting contours in a study: versions, findings, two people at once, and further readers."""

import re
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import radcore.imaging
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.images import Mask
from radcore.domain.regions import MaskOrigin, RoiKey
from radcore.imaging.carrying import resample_mask
from radcore.imaging.load import load_image, load_region
from radcore.imaging.misregistration import OFF_LESION
from radcore.report.document import Paragraph
from radcore.report.methods import methods_blocks
from radcore.schemas.steps import Reliability
from radcore.services.access import Role, Study, User
from radcore.services.contouring.in_study import add_lesion, awaiting_contours, open_contours, restore_version
from radcore.services.contouring.storing import ABOUT_THE_MASK, OTHER_LESION
from radcore.services.contouring.worklist import list_readers
from radcore.services.ingest.plan import run_import
from radcore.services.ingest.sources import ImportSources, staged_regions
from radcore.services.ingest.undoing import last_import, undo_import
from radcore.services.jobs import queue
from radcore.services.jobs.worker import work_through
from radcore.services.models.library import model_entry
from radcore.services.pools.workers import Workers
from radcore.services.reports.results import study_results
from radcore.services.studies import case_changes, cases, lifecycle
from radcore.services.studies.archive import export_study, import_study
from radcore.services.studies.cohort import study_cohort
from radcore.services.summary.agreement import reader_agreement
from radcore.services.training.in_study import train_study
from tests.support.imports import add_regions
from tests.support.needs import shared_data
from tests.support.studies import bare_study, patient_id, quick_recipe, small_scan, small_study

FIRST, OWNER, COLLEAGUE = patient_id(0), User("owner@example.org"), User("colleague@example.org")


@pytest.fixture(autouse=True)
def no_worker(monkeypatch):
    """Jobs wait until a test works through them."""
    monkeypatch.setattr(queue, "wake_worker", lambda folder: None)
    monkeypatch.setenv("RADCORE_WORKERS", "1")


def cube(draft, side, series="", corner=3):
    return Mask(np.ones((side,) * 3, bool), draft.scans[series].geometry, (corner,) * 3)


def accept(draft, side, origin=MaskOrigin.DRAWN, series="", corner=3):
    draft.keep({series: (cube(draft, side, series, corner), origin)}, accept=True)


def versions(study, patient=FIRST):
    return [(one.version.number, one.mask.count) for one in cases.mask_versions(study, patient)]


def waiting(study, reader=""):
    return [(one.patient, one.lesion) for one in awaiting_contours(study, reader)]


def two_phases(findings=None):
    study, (volume, mask) = lifecycle.create_study("Phases", OWNER), small_scan(0)
    items = [(RoiKey(FIRST, "", "early"), volume, mask), (RoiKey(FIRST, "", "late"), small_scan(2)[0], mask)]
    run_import(study, ImportSources(regions=staged_regions(study, items, findings)))
    return study


def test_an_accepted_contour_is_a_version_with_its_author_and_is_measured():
    study = bare_study(2, OWNER)
    draft = open_contours(study, FIRST, "")
    draft.keep({"": (cube(draft, 3), MaskOrigin.DRAWN)})
    assert (versions(study), len(waiting(study))) == ([], 2)
    accept(draft, 4, MaskOrigin.ASSISTED)
    accept(draft, 4)
    accept(draft, 5)
    kept = cases.mask_versions(study, FIRST)
    assert [(one.version.origin, one.version.author) for one in kept] == [
        (MaskOrigin.ASSISTED, OWNER.email),
        (MaskOrigin.DRAWN, OWNER.email),
    ]
    assert waiting(study) == [(patient_id(1), "")] and not draft.is_outdated()
    assert [one.patient for one in lifecycle.audit_trail(study) if one.action == "accepted a contour"] == [FIRST] * 2

    def volume():
        work_through(study.folder)
        rows = study_cohort(study).rows
        return rows.features[0, rows.feature_names.index("original_shape_VoxelVolume")]

    assert volume() == 125
    restore_version(study, cases.open_case(study, FIRST), RoiKey(FIRST), 1)
    assert volume() == 64 and draft.is_outdated()
    with pytest.raises(Refusal, match="Contours have since been drawn"):
        undo_import(study, last_import(study))


def test_imported_masks_are_not_measured_before_their_settings_are_chosen():
    study = small_study(3)
    accept(open_contours(study, FIRST, ""), 4)
    assert not queue.list_jobs(study) and not study.info.plan.series


def test_of_two_people_at_once_the_second_is_refused_and_loses_nothing():
    study = two_phases()
    lifecycle.set_member(study, COLLEAGUE.email, Role.EDIT)
    mine, theirs = (open_contours(Study(study.folder, user), FIRST, "") for user in (OWNER, COLLEAGUE))
    accept(theirs, 4, series="early")
    accept(mine, 3, series="late")
    with pytest.raises(Refusal, match=f"version 2, drawn, by {COLLEAGUE.email}"):
        accept(mine, 5, series="early")
    assert mine.mask("early").count == 125 and mine.is_outdated()
    mine.reopened()[0].keep({}, accept=True)
    assert [count for _, count in versions(study)][1:3] == [64, 125]


def test_a_draft_follows_a_renamed_patient_and_ends_with_their_deletion_or_a_lowered_role():
    study = bare_study(2, OWNER)
    lifecycle.set_member(study, COLLEAGUE.email, Role.EDIT)
    mine, theirs = (open_contours(Study(study.folder, user), FIRST, "") for user in (OWNER, COLLEAGUE))
    case_changes.rename_patient(study, cases.open_case(study, FIRST), "Renamed")
    case_changes.rename_patient(study, cases.open_case(study, patient_id(1)), FIRST)
    accept(mine, 4)
    assert (versions(study, "Renamed"), versions(study)) == ([(1, 64)], [])
    lifecycle.set_member(study, COLLEAGUE.email, Role.READ)
    case_changes.delete_patient(study, "Renamed")
    for draft, words in ((theirs, "right to edit"), (mine, "no longer in the study")):
        with pytest.raises(Refusal, match=words):
            draft.check()
        with pytest.raises(Refusal, match=words):
            accept(draft, 5)


def test_findings_about_the_scan_stay_and_those_about_the_mask_are_made_again():
    found = [Finding(code, Severity.WARNING, "late", "") for code in ("lossy", OFF_LESION, "shifted-grid")]
    study = two_phases({RoiKey(FIRST, "", "late"): found})
    draft = open_contours(study, FIRST, "")

    def codes():
        return [one.code for one in cases.open_case(study, FIRST).scans_of("")["late"].findings]

    accept(draft, 4, MaskOrigin.CARRIED, "late", 4)
    assert codes() == ["lossy", "carried-mask"]
    accept(draft, 5, series="late")
    assert codes() == ["lossy"]
    draft.keep({"late": (Mask.empty(draft.scans["late"].geometry), MaskOrigin.DRAWN)}, accept=True)
    assert codes() == ["lossy"] and awaiting_contours(study)[0].missing == ("late",)
    assert len(versions(study)) == 4


@pytest.mark.slow
def test_a_real_mask_that_is_carried_into_fat_is_flagged_until_it_is_moved():
    folder, study = shared_data("renal_three_phase") / "KiTS-00000", lifecycle.create_study("Renal", OWNER)
    arterial, mask, _ = load_region(folder / "arterial.nii.gz", folder / "arterial_mask.nii.gz")
    plain = load_image(folder / "noncontrast.nii.gz")[0]
    items = [
        (RoiKey(FIRST, "", "arterial"), arterial, mask),
        (RoiKey(FIRST, "", "plain"), plain, Mask.empty(plain.geometry)),
    ]
    add_regions(study, items)
    carried, draft = resample_mask(mask, plain.geometry, "", ""), open_contours(study, FIRST, "")
    moved = [
        replace(carried, corner=tuple(np.add(carried.corner, by).tolist()))
        for by in product((-1, 0, 1), *[range(-6, 7)] * 2)
    ]
    leanest = min(moved, key=lambda one: np.mean(plain.within(one.box)[one.voxels] < -30))
    for one, is_flagged in ((carried, True), (leanest, False)):
        draft.keep({"plain": (one, MaskOrigin.CARRIED)}, accept=True)
        assert (OFF_LESION in [found.code for found in cases.list_regions(study)[1].findings]) == is_flagged


def test_each_finding_of_the_modules_that_place_masks_is_known_to_be_about_the_mask():
    folder = Path(radcore.imaging.__file__).parent
    modules = ("alignment", "carrying", "placement", "labels", "dicom/seg", "dicom/rtstruct", "dicom/contours")
    source = "".join((folder / f"{name}.py").read_text(encoding="utf-8") for name in modules)
    assert set(re.findall(r'Finding\(\s*"([a-z-]+)"', source)) - ABOUT_THE_MASK == {"forms-disagree"}


def test_a_contour_of_one_voxel_or_over_missing_values_is_refused():
    study, (volume, _) = lifecycle.create_study("Holes", OWNER), small_scan(0)
    voxels = volume.voxels.astype(np.float32)
    voxels[6, 6, 6] = np.nan
    add_regions(study, [(RoiKey(FIRST), replace(volume, voxels=voxels), Mask.empty(volume.geometry))])
    draft = open_contours(study, FIRST, "")
    for side, words in ((1, "one voxel"), (4, "no value")):
        with pytest.raises(Refusal, match=words):
            accept(draft, side)
    assert not versions(study)


def test_another_lesion_shares_the_scans_and_has_its_own_contours():
    study = two_phases()
    blobs = set(study.folder.blobs.iterdir())
    assert add_lesion(study, cases.open_case(study, FIRST), "", " left  node") == "left node"
    assert waiting(study) == [(FIRST, "left node")] and set(study.folder.blobs.iterdir()) == blobs
    with pytest.raises(Refusal, match="has a lesion of this name"):
        add_lesion(study, cases.open_case(study, FIRST), "", "Left node")
    accept(open_contours(study, FIRST, "left node"), 3, series="late")
    assert awaiting_contours(study)[0].missing == ("early",)


def test_a_second_reader_sees_no_first_contour_and_their_contours_give_the_icc():
    study, first, second = bare_study(5), [3, 4, 5, 6], [3, 5, 5, 7]
    for number, side in enumerate(first):
        accept(open_contours(study, patient_id(number), ""), side)
    assert len(waiting(study, "Ann")) == 4
    with pytest.raises(Refusal, match="no first contour"):
        open_contours(study, patient_id(4), "", "Ann")
    for number, side in enumerate(second):
        draft = open_contours(study, patient_id(number), "", "ANN" if number else "Ann")
        assert not draft.accepted and not draft.mask("").count
        accept(draft, side)
    assert (waiting(study, "Ann"), list_readers(study)) == ([], ["Ann"])
    work_through(study.folder)
    agreement = reader_agreement(study_cohort(study).rows)
    volumes = np.array([first, second]).T ** 3.0
    rows, columns = 2 * volumes.mean(axis=1).var(ddof=1), 4 * volumes.mean(axis=0).var(ddof=1)
    error = (7 * volumes.var(ddof=1) - 3 * rows - columns) / 3
    by_shrout_and_fleiss = (rows - error) / (rows + error + (columns - error) / 2)
    assert agreement.table.icc[agreement.names.index("original_shape_VoxelVolume")] == pytest.approx(
        by_shrout_and_fleiss
    )


def test_cleared_contours_keep_their_versions_through_an_export(tmp_path):
    study = two_phases()
    for reader in ("Ann", ""):
        draft = open_contours(study, FIRST, "", reader)
        accept(draft, 4, series="early")
        accept(draft, 4, series="late")
        draft.keep({"late": (Mask.empty(draft.scans["late"].geometry), MaskOrigin.DRAWN)}, accept=True)
        assert not draft.is_outdated()
    export_study(study, tmp_path / "study.zip")
    with (tmp_path / "study.zip").open("rb") as file:
        copy = import_study(file, "study.zip")
    assert versions(copy) == versions(study) and len(versions(copy)) == 6
    assert [one.missing for one in awaiting_contours(copy)] == [("late",)] and not waiting(copy, "Ann")


def test_a_second_reader_never_becomes_the_one_that_models_use():
    study, (volume, mask) = two_phases(), small_scan(1)
    accept(open_contours(study, FIRST, "", "Ann"), 2, series="late", corner=0)
    assert [one.code for region in cases.list_regions(study) for one in region.findings] == [OTHER_LESION]
    draft = open_contours(study, FIRST, "")
    with pytest.raises(Refusal, match="repeated by Ann"):
        draft.keep({"late": (Mask.empty(volume.geometry), MaskOrigin.DRAWN)}, accept=True)
    add_regions(study, [(RoiKey("Named", "", "early", "Bob"), volume, mask)])
    with pytest.raises(Refusal, match="sorts after Bob"):
        accept(open_contours(study, "Named", "", "Ann"), 4, series="early")
    accept(open_contours(study, "Named", ""), 4, series="early")
    assert [one.key.reader for one in cases.mask_versions(study, "Named")] == ["Bob", "Bob"]


def test_the_methods_say_how_the_contours_were_made_at_training_and_the_second_reader_filters_features():
    study, origins = small_study(24), list(MaskOrigin)[1:]
    for number in range(12):
        mask = small_scan(number)[1]
        smaller = Mask.trimmed(mask.voxels[1:], mask.geometry, (mask.corner[0] + 1, *mask.corner[1:]))
        open_contours(study, patient_id(number), "", "Ann").keep({"": (mask, MaskOrigin.DRAWN)}, accept=True)
        if number < 5:
            open_contours(study, patient_id(number), "").keep({"": (smaller, origins[number % 4])}, accept=True)
    recipe = quick_recipe()
    recipe = recipe.model_copy(update={"steps": (Reliability(), *recipe.steps)})
    model = train_study(study, Workers(1), recipe=recipe)
    accept(open_contours(study, patient_id(20), ""), 4)
    methods = " ".join(
        block.text
        for block in methods_blocks(study_results(study, model_entry(study, model)))
        if isinstance(block, Paragraph)
    )
    assert (
        "Of the 24 contours, 19 were imported from other software; 1 was outlined by radcore's assistant from a "
        "reader's strokes and accepted unchanged; 1 was outlined by radcore's assistant and corrected by hand; 2 were "
        "drawn or edited by hand in radcore; 1 was carried from another series. Those made in radcore were accepted "
        "by 1 user. The contours of 12 lesions were repeated by 1 further reader."
    ) in methods
    assert re.search(r"\d+ of \d+ features had an ICC above", methods)


def test_a_new_reader_whose_name_sorts_first_repeats_a_named_reader():
    study, (volume, mask) = lifecycle.create_study("Named", OWNER), small_scan(1)
    add_regions(study, [(RoiKey(FIRST, reader="Bob"), volume, mask)])
    for side, typed in ((3, "Ann"), (4, "ann"), (5, "~Ann")):
        accept(open_contours(study, FIRST, "", typed), side)
    case = cases.open_case(study, FIRST)
    assert {one.key.reader: one.mask.count for one in case.regions} == {"Bob": mask.count, "~Ann": 125}
    assert case.regions_of("")[""].key.reader == "Bob"
