"""From tables to a dataset: ids, joins, features and outcomes."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from radcore.domain.findings import Refusal
from radcore.domain.target import TimeRequest
from radcore.tables.dataset import build_dataset
from radcore.tables.join import join_tables
from radcore.tables.proposals import propose_columns
from radcore.tables.read import read_table
from tests.support.needs import shared_data

EXPORT = b"""patient,diagnostics_Mask-original_VoxelNum,slice,original_shape_VoxelVolume,original_glcm_Id
007,100,4,10.5,0.25
7,200,5,20.5,0.5
P3,300,6,30.5,0.75
P4,400,7,40.5,0.125
"""
CLINICAL = b"Patient ID;Age;Relapse\n7;45;no\n007;31;yes\nP3;28;\nP9;60;no\n"


def messages(findings, code):
    return " ".join(finding.message for finding in findings if finding.code == code)


def test_an_export_joins_a_clinical_table_and_every_loose_id_is_listed():
    dataset, findings = build_dataset(EXPORT, "relapse", clinical="age", join=CLINICAL)
    assert dataset.feature_names == ("original_shape_VoxelVolume", "original_glcm_Id")
    assert dataset.patients.tolist() == ["007", "7"]
    assert (dataset.clinical[:, 0].tolist(), dataset.labels.tolist()) == ([31, 45], [1, 0])
    assert "P4" in messages(findings, "unmatched-ids") and "P9" in messages(findings, "unmatched-ids")
    assert "P3" in messages(findings, "no-outcome")


def test_an_id_repeated_in_a_clinical_table_is_listed():
    same = join_tables(read_table(EXPORT), read_table(CLINICAL + b"7;45;no\n"))
    assert messages(same.findings, "repeated-ids").endswith(": 7.")
    with pytest.raises(Refusal, match=r"7 \(rows 2 and 6\)"):
        join_tables(read_table(EXPORT), read_table(CLINICAL + b"7;46;no\n"))


def test_a_repeated_row_id_is_not_taken_for_two_patients():
    table = b"id,size,y\na,1.5,0\na,2.5,0\nb,3.5,1\n"
    with pytest.raises(Refusal, match="as the patient column"):
        build_dataset(table, "y")
    assert build_dataset(table, "y", patient="id")[0].outcome.per_patient


def test_ids_counters_and_dates_are_never_features():
    frame = pd.DataFrame({"MRN": range(900, 912), "k": range(12), "surgery_date": 45000 + np.arange(12) ** 2})
    dataset, _ = build_dataset(frame.assign(texture=np.linspace(0, 1, 12), y=[0, 1] * 6), "y")
    assert dataset.feature_names == ("texture",)


def test_the_event_is_asked_for_where_it_is_not_one_or_yes():
    table = b"size,kind\n1.5,benign\n2.5,Malignant\n3.5,malignant\n"
    with pytest.raises(Refusal, match="as the event"):
        build_dataset(table, "kind")
    assert build_dataset(table, "kind", positive="BENIGN")[0].labels.tolist() == [1, 0, 0]


def test_series_stand_side_by_side_and_readers_are_repeats():
    table = b"""patient,series,reader,y,diagnostics_x,original_firstorder_Mean
a,T2,,1,0,2\na,T1,,1,0,1\na,T1,second,1,0,1.5\nb,T1,,0,0,3\n"""
    dataset, findings = build_dataset(table, "y")
    assert dataset.feature_names == ("T1__original_firstorder_Mean", "T2__original_firstorder_Mean")
    np.testing.assert_array_equal(dataset.features, [[1, 2], [3, np.nan]])
    np.testing.assert_array_equal(dataset.repeats["second"], [[1.5, np.nan], [np.nan, np.nan]])
    assert "b / T2" in messages(findings, "missing-series")


def test_rows_of_different_settings_are_refused():
    with pytest.raises(Refusal, match="different settings"):
        build_dataset(b"y,settings_fingerprint,original_glcm_Id\n0,aa,0.5\n1,bb,0.7\n", "y")


def test_the_sarcoma_workbook_loads_unedited():
    path = shared_data("sts_sarcoma") / "INFOclinical_STS.xlsx"
    dataset, _ = build_dataset(path, "LungMets", clinical="age,sex,Status (NED, AWD, D)")
    assert (len(dataset), dataset.labels.sum()) == (51, 19)
    assert dataset.clinical[:, 0].tolist() == pd.read_excel(path, engine="openpyxl").Age[:51].tolist()
    assert dataset.variables[2].levels == ("AWD", "D", "NED")
    assert "age" in [variable.concept for variable in propose_columns(read_table(path)).variables]


def test_the_lung1_tables_load_and_join_unedited():
    folder = shared_data("lung1_survival")
    export, clinical = folder / "extracted_features_full.xlsx", folder / "Lung1_clinical_v3.csv"
    load = partial(build_dataset, export, "deadstatus.event", clinical="age,gender", join=clinical)
    with pytest.raises(Refusal, match="4 of the 16 patients without the event"):
        load()
    dataset, _ = load(time=TimeRequest("Survival.time"))
    theirs = pd.read_csv(clinical, index_col="PatientID").loc[dataset.patients]
    np.testing.assert_array_equal(dataset.labels, theirs["deadstatus.event"])
    np.testing.assert_array_equal(dataset.follow_up.times, theirs["Survival.time"])
    np.testing.assert_array_equal(dataset.clinical[:, 0], theirs.age)
    features = pd.read_excel(export, engine="calamine").filter(regex="^(original|wavelet|log)")
    assert dataset.feature_names == tuple(features.columns)
    np.testing.assert_array_equal(dataset.features, features)
