"""A model scores only scans in its own unit, whichever way they arrive."""

from dataclasses import replace

import numpy as np
import pytest

from radcore import load_model
from radcore.domain.findings import Refusal
from radcore.domain.images import Acquisition
from radcore.domain.regions import RoiKey
from radcore.predict.model_file import read_model
from radcore.services.access import LOCAL_USER
from radcore.services.applying.in_study import plan_to_measure
from radcore.services.extraction.feature_table import export_features
from radcore.services.extraction.in_study import start_extraction
from radcore.services.jobs.queue import wait_for_job
from radcore.services.scoring.from_study import study_case
from radcore.services.scoring.inputs import model_inputs
from radcore.services.scoring.loaded import LoadedModel
from radcore.services.studies.clinical import measure_enhancement
from radcore.services.studies.cohort import study_cohort
from radcore.services.studies.lifecycle import create_study
from radcore.services.training.in_table import train
from radcore.workspace.info import change_info
from tests.support.imports import add_regions, import_features
from tests.support.studies import quick_recipe, small_scan
from tests.support.tables import centres_table

NODULES = "lidc-nodule-malignancy"


def scan_in(unit, seed=0, modality="CT"):
    volume, mask = small_scan(seed)
    return replace(volume, acquisition=Acquisition(modality, unit)), mask


def table_in(units, modality="MR"):
    table = centres_table(30)
    return table.assign(diagnostics_unit=np.resize(units, len(table)), diagnostics_modality=modality)


def errors_in(study, model, patient=None):
    inputs = model_inputs(model, study_case(study, model, NODULES, {}, patient))
    return inputs, [finding.code for finding in inputs.findings if finding.code == "other-unit"]


@pytest.mark.parametrize(
    ("modalities", "scan", "said"),
    [
        ({"": "CT"}, scan_in("mg/mL"), "in mg/mL, and the model was made for HU"),
        ({}, scan_in("mg/mL"), "in mg/mL, and the model was made for HU"),
        ({"": "PT"}, scan_in("counts", modality=None), "in counts, and the model was made for SUV"),
    ],
)
def test_no_consent_scores_an_image_in_another_unit(modalities, scan, said):
    model = read_model(NODULES)
    model = model.model_copy(update={"origin": model.origin.model_copy(update={"modalities": modalities})})
    with pytest.raises(Refusal, match=said):
        LoadedModel(model).predict(image=scan[0], mask=scan[1], fill_missing=True, allow_far_outside=True)


def test_in_a_study_and_in_its_exported_table_only_the_iodine_map_has_no_risk(tmp_path):
    study, model = create_study("Units", LOCAL_USER, synthetic=True), read_model(NODULES)
    units = {"A": "HU", "B": "mg/mL", "C": None}
    add_regions(study, [(RoiKey(name), *scan_in(unit, seed)) for seed, (name, unit) in enumerate(units.items())])
    wait_for_job(study, start_extraction(study, plan_to_measure(study, model, {})))
    inputs, _ = errors_in(study, model)
    assert inputs.failed.tolist() == [False, True, False]
    assert np.isnan(inputs.values.matrix(model.needed_features)).all(axis=1).tolist() == [False, True, False]
    assert [errors_in(study, model, name)[1] for name in units] == [[], ["other-unit"], []]

    plan = study_case(study, model, NODULES, {}).plan
    with study.writing() as db:
        change_info(db, plan=plan)
    export_features(study, tmp_path / "features.csv")
    scored = load_model(NODULES).predict(tmp_path / "features.csv", fill_missing=True, allow_far_outside=True)
    assert scored.risk.isna().tolist() == [False, True, False]
    assert "in mg/mL" in scored.error[1]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_model_records_its_unit_and_scores_no_other(tmp_path):
    train(table_in(["µm²/s", ""]), "relapse", clinical="age", recipe=quick_recipe(), jobs=1, output=tmp_path)
    model = load_model(tmp_path)
    assert model.model.origin.units == {"": "µm²/s"}
    scored = model.predict(table_in(["µm²/s", "mm²/s", ""]), allow_far_outside=True)
    assert scored.risk.isna().tolist() == [row % 3 == 1 for row in range(len(scored))]


@pytest.mark.parametrize(("units", "modality"), [(["µm²/s", "mm²/s"], "MR"), (["", "mg/mL"], "CT")])
def test_scans_in_several_units_are_neither_trained_on_nor_imported_as_features(units, modality):
    table = table_in(units, modality)
    with pytest.raises(Refusal, match=f"{units[1]} for {table.patient.iloc[1]}"):
        train(table, "relapse", recipe=quick_recipe(), jobs=1)
    with pytest.raises(Refusal, match="The unit differs"):
        import_features(create_study("Units", LOCAL_USER), table)


def test_a_study_of_a_table_keeps_its_unit():
    study = create_study("Units", LOCAL_USER)
    import_features(study, table_in(["mg/mL"], "CT"))
    assert study_cohort(study).rows.series_units() == {"": "mg/mL"}


def test_a_map_is_not_subtracted_from_a_scan():
    study = create_study("Units", LOCAL_USER)
    add_regions(study, [(RoiKey("A", "", "native"), *scan_in("HU")), (RoiKey("A", "", "iodine"), *scan_in("mg/mL", 1))])
    with pytest.raises(Refusal, match="cannot be subtracted"):
        measure_enhancement(study, "iodine", "native")
