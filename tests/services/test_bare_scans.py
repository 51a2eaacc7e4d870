"""A study holds a scan without a contour, and is the same whether the mask came with it or later."""

import numpy as np
import pytest

from radcore.domain.accrual import Absence
from radcore.domain.findings import Severity
from radcore.domain.images import Mask
from radcore.domain.regions import RoiKey
from radcore.services.contouring.in_study import add_lesion
from radcore.services.extraction.feature_table import feature_table
from radcore.services.extraction.in_study import ExtractionStatus, extract_missing
from radcore.services.ingest.undoing import last_import, undo_import
from radcore.services.models.library import model_of, training_run
from radcore.services.pools.workers import Workers
from radcore.services.review.open_case import open_patient
from radcore.services.scoring.inputs import model_inputs
from radcore.services.studies import case_changes, cases
from radcore.services.studies.archive import export_study, import_study
from radcore.services.studies.cohort import study_cohort, study_dataset
from radcore.services.summary.accrual import accrual_of
from radcore.services.training.in_study import train_study
from tests.support.imports import add_regions, import_clinical
from tests.support.studies import bare_study, clinical_table, patient_id, quick_recipe, small_scan, small_study

BARE = patient_id(6)


def bare(key, seed):
    volume, _ = small_scan(seed)
    return key, volume, Mask.empty(volume.geometry)


def blobs(study):
    return {path.name for path in study.folder.blobs.iterdir()}


@pytest.fixture
def study():
    """Six patients with masks, and a seventh without."""
    made = small_study()
    add_regions(made, [bare(RoiKey(BARE), 6)])
    return made


def test_a_bare_scan_opens_with_an_empty_mask_also_from_an_archive(study, tmp_path):
    export_study(study, tmp_path / "study.zip")
    with (tmp_path / "study.zip").open("rb") as file:
        copy = import_study(file, "study.zip")
    for one in (study, copy):
        record = cases.open_case(one, BARE)
        (region,) = record.scans_of("").values()
        volume, mask = cases.load_voxels(one, region)
        assert (region.is_bare, record.regions_of(""), mask.count) == (True, {}, 0)
        np.testing.assert_array_equal(volume.voxels, small_scan(6)[0].voxels)


def test_it_is_left_out_of_extraction_and_training_and_counted_in_the_flow_chart(study):
    import_clinical(study, clinical_table(7))
    assert extract_missing(study, Workers(1)) == ExtractionStatus(6, 0, 0)
    assert feature_table(study).errors == {RoiKey(BARE): "It has no contour yet."}
    cohort = study_cohort(study)
    assert [(one.patient, one.absence) for one in cohort.left_out] == [(BARE, Absence.NO_CONTOUR)]
    assert len(study_dataset(study).labels) == 6
    first, last = accrual_of(cohort).stages
    assert (first.remaining, last.remaining, last.reasons) == ((7, 7), (6, 6), (("No contour yet", (1, 1)),))


def test_a_study_of_bare_scans_trains_the_model_that_its_table_alone_would():
    runs = []
    for study in (bare_study(20), bare_study(0)):
        import_clinical(study, clinical_table(24))
        runs.append(training_run(study, train_study(study, Workers(1), recipe=quick_recipe())))
    assert len(runs[0].patients) == 24 and runs[0].model.predictors == runs[1].model.predictors


def test_a_mask_fills_it_and_undo_makes_it_bare_again(study):
    before = cases.list_regions(study), blobs(study)
    assert add_regions(study, [bare(RoiKey(BARE), 6)]).unchanged == 1
    assert add_regions(study, [(RoiKey(BARE, "left"), *small_scan(6))]).added == 1
    assert [(one.key.lesion, one.is_bare) for one in cases.open_case(study, BARE).regions] == [("left", False)]
    assert add_regions(study, [bare(RoiKey(BARE), 6)]).unchanged == 1
    undo_import(study, last_import(study))
    assert (cases.list_regions(study), blobs(study)) == before


def test_a_mask_of_one_lesion_leaves_another_on_its_scan_bare(study):
    add_lesion(study, cases.open_case(study, BARE), "", "second")
    add_regions(study, [(RoiKey(BARE, "second"), *small_scan(6))])
    found = [(one.key.lesion, one.is_bare) for one in cases.open_case(study, BARE).regions]
    assert found == [("", True), ("second", False)]


def test_a_bare_lesion_beside_a_contoured_one_gets_no_risk(study):
    add_lesion(study, cases.open_case(study, patient_id(0)), "", "second")
    model = model_of(study, key := "lidc-nodule-malignancy")
    inputs = model_inputs(model, open_patient(study, patient_id(0), model, key, {}).case)
    errors = {
        str(inputs.lesions[row]): [one.code for one in found if one.severity is Severity.ERROR]
        for row, found in inputs.row_findings.items()
    }
    assert (errors.get("", []), errors["second"]) == ([], ["no-contour"])


@pytest.mark.parametrize("remove", ["undo", "delete"])
def test_no_voxel_of_it_outlasts_its_patient(study, remove):
    blob = cases.open_case(study, BARE).regions[0].image.blob
    case_changes.delete_patient(study, patient_id(0))
    assert blob in blobs(study)
    undo_import(study, last_import(study)) if remove == "undo" else case_changes.delete_patient(study, BARE)
    assert blob not in blobs(study)
