from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from radcore.domain.accrual import Absence
from radcore.domain.findings import ChoiceNeeded, Refusal
from radcore.domain.regions import RoiKey
from radcore.services.ingest.plan import apply_import, plan_import, run_import
from radcore.services.ingest.sources import ImportSources
from radcore.services.ingest.undoing import last_import, undo_import
from radcore.services.studies import case_changes, cases
from radcore.services.studies.clinical import choose_outcome, choose_variables, measure_enhancement
from radcore.services.studies.cohort import study_cohort, study_dataset
from radcore.services.studies.lifecycle import create_study
from radcore.tables.dataset import build_dataset
from radcore.tables.proposals import Proposal
from radcore.tables.roles import ColumnRole
from tests.support.imports import add_regions, as_proposed, import_clinical, import_features
from tests.support.studies import clinical_table, patient_id, small_scan, small_study


def column(study, name):
    rows = study_cohort(study).rows
    values = rows.clinical[:, [variable.name for variable in rows.variables].index(name)]
    return {str(RoiKey(*key)): value for *key, value in zip(rows.patients, rows.lesions, values, strict=True)}


def feature_table(patients=12):
    values = np.random.default_rng(0).normal(size=(patients, 3))
    return clinical_table(patients).join(pd.DataFrame(values, columns=["first", "second", "third"]))


def study_of(*keys):
    study = create_study("Lesions")
    add_regions(study, [(key, *small_scan(seed)) for seed, key in enumerate(keys)])
    return study


def test_a_feature_table_gives_the_dataset_that_the_command_line_builds():
    study, table = create_study("Table"), feature_table()
    import_features(study, table)
    import_features(study, table)
    ours, (theirs, _) = study_dataset(study), build_dataset(table, "relapse", clinical="age", features="*")
    assert (ours.feature_names, ours.variables, ours.outcome) == (
        theirs.feature_names,
        theirs.variables,
        theirs.outcome,
    )
    for part in ("patients", "features", "clinical", "labels"):
        assert np.array_equal(getattr(ours, part), getattr(theirs, part))


def test_features_from_a_table_and_from_images_never_mix():
    with pytest.raises(Refusal, match="has images"):
        import_features(small_study(2), feature_table())
    study = create_study("Table")
    import_features(study, feature_table())
    with pytest.raises(Refusal, match="came from a table"):
        add_regions(study, [(RoiKey("A"), *small_scan(0))])


def test_clinical_values_alone_make_a_dataset():
    study = create_study("Clinical")
    import_clinical(study, clinical_table(6))
    dataset = study_dataset(study)
    assert dataset.features.shape == (6, 0) and dataset.labels.tolist() == [0, 1] * 3


def test_a_later_table_converts_units_and_erases_nothing():
    study = small_study(3)
    import_clinical(study, pd.DataFrame({"patient": [patient_id(0), patient_id(1)], "Weight (kg)": [80, 70]}))
    later = pd.DataFrame({"ID": [patient_id(0).lower(), patient_id(1), "Stranger"], "Weight (lb)": [200, None, 150]})
    findings = import_clinical(study, later)
    assert column(study, "Weight")[patient_id(0)] == pytest.approx(90.718, abs=1e-3)
    assert column(study, "Weight")[patient_id(1)] == 70
    said = " ".join(finding.message for finding in findings)
    assert "Stranger" in said


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ({"patient": [patient_id(0), patient_id(1)], "age": [55, 480]}, "impossible"),
        ({"patient": [patient_id(0), patient_id(0)], "age": [55, 56]}, "earlier row"),
        ({"weight": [70, 80], "age": [55, 56]}, "No column of patient ids"),
    ],
)
def test_a_refused_table_changes_nothing(table, reason):
    study = small_study(2)
    before = study.revision, column(study, "age")
    with pytest.raises(Refusal, match=reason):
        import_clinical(study, pd.DataFrame(table))
    assert (study.revision, column(study, "age")) == before


def test_a_lesion_without_a_row_has_its_patients_age_but_not_another_lesions_outcome():
    study = study_of(RoiKey("A", "A_node_1"), RoiKey("A", "A_node_2"), RoiKey("B_CT"))
    import_clinical(study, pd.DataFrame({"patient": ["A", "B"], "lesion": [2, 1], "age": [50, 60], "relapse": [1, 0]}))
    assert column(study, "age") == {"A / A_node_1": 50, "A / A_node_2": 50, "B_CT": 60}
    assert study_cohort(study).rows.labels.tolist() == [-1, 1, 0]


def test_the_latest_value_shows_whether_it_is_the_patients_or_the_lesions():
    study = study_of(RoiKey("A", "1"), RoiKey("A", "2"))
    import_clinical(study, pd.DataFrame({"patient": ["A", "A"], "lesion": [1, 2], "depth": [10.5, 20.5]}))
    import_clinical(study, pd.DataFrame({"patient": ["A"], "depth": [30.5]}))
    assert column(study, "depth") == {"A / 1": 30.5, "A / 2": 30.5}
    case_changes.correct_values(study, cases.open_case(study, "A"), "1", {"depth": ""})
    np.testing.assert_equal(column(study, "depth"), {"A / 1": np.nan, "A / 2": 30.5})


def test_one_row_is_never_given_to_two_patients():
    study = study_of(RoiKey("A_left"), RoiKey("A_right"), RoiKey("B"))
    findings = import_clinical(study, pd.DataFrame({"patient": ["A", "B"], "age": [50, 60]}))
    assert np.isnan(column(study, "age")["A_left"])
    assert any("A_left, A_right" in finding.message for finding in findings)


def test_the_outcome_can_be_changed_and_never_predicts_itself():
    study = create_study("Outcomes")
    import_features(study, feature_table().assign(histotype=["a", "b", "c"] * 4, side=["left", "right"] * 6))
    choose_outcome(study, "histotype", "c")
    dataset = study_dataset(study)
    assert dataset.outcome.classes == ("not c", "c") and dataset.labels.tolist() == [0, 0, 1] * 4
    assert [variable.name for variable in dataset.variables] == ["age"]
    with pytest.raises(Refusal, match="cannot predict itself"):
        choose_variables(study, ["age", "histotype"])
    with pytest.raises(ChoiceNeeded):
        choose_outcome(study, "side")


def test_a_column_first_taken_as_a_feature_is_none_once_it_is_the_outcome():
    study, table = create_study("Table"), feature_table().rename(columns={"relapse": "grew"})
    import_features(study, table)
    import_clinical(study, table, Proposal({ColumnRole.PATIENT: "patient", ColumnRole.OUTCOME: "grew"}, (), ()))
    assert study_dataset(study).feature_names == ("first", "second", "third")


def test_everyone_left_out_has_a_reason():
    study = create_study("Flow")
    import_features(study, feature_table(4).assign(relapse=[0, 1, None, 1]))
    import_clinical(study, clinical_table(5).iloc[[0, 1, 4]])
    case_changes.exclude_patient(study, cases.open_case(study, patient_id(3)), "Motion")
    assert {(gone.patient, gone.absence, gone.reason) for gone in study_cohort(study).left_out} == {
        (patient_id(2), Absence.NO_OUTCOME, ""),
        (patient_id(3), Absence.EXCLUDED, "Motion"),
        (patient_id(4), Absence.NO_IMAGE, ""),
    }
    assert study_dataset(study).patients.tolist() == [patient_id(0), patient_id(1)]


def test_enhancement_is_measured_from_two_phases_unless_it_was_given():
    study = study_of(*(RoiKey(patient, series=series) for patient in "AB" for series in ("early", "late")))
    measure_enhancement(study, "early", "late")
    case_changes.correct_values(study, cases.open_case(study, "B"), "", {"enhancement": "42"})
    early, late = (volume.within(mask.box)[mask.voxels].mean() for volume, mask in map(small_scan, (0, 1)))
    assert column(study, "enhancement") == {"A": pytest.approx(early - late), "B": 42}
    assert cases.open_case(study, "A").clinical_of("").values["enhancement"] == pytest.approx(early - late)
    with pytest.raises(Refusal, match="early, late"):
        measure_enhancement(study, "early", "venous")


def test_a_count_first_seen_as_0_and_1_is_a_number_whichever_table_comes_first():
    table = clinical_table(30).assign(nodes=[0, 1, 1, *range(2, 29)])
    whole, in_parts = create_study("Whole"), create_study("In parts")
    import_clinical(whole, table)
    import_clinical(in_parts, table[:3])
    first = study_dataset(in_parts)
    plan = plan_import(in_parts, ImportSources(tables=[as_proposed(in_parts, table[1:])]))
    assert not plan.values and "Nodes had only 0 and 1, and is now a number." in plan.settings
    apply_import(in_parts, plan)
    for study in whole, in_parts:
        rows = study_cohort(study).rows
        nodes = study.info.variable("nodes")
        assert not nodes.levels and rows.clinical[:, rows.variables.index(nodes)].tolist() == table.nodes.tolist()
    undo_import(in_parts, last_import(in_parts))
    assert in_parts.info.variable("nodes").levels == ("0", "1")
    assert np.array_equal(study_dataset(in_parts).clinical, first.clinical)


@pytest.mark.parametrize("order", ["together", "clinical first", "features again"])
def test_rows_of_features_that_start_with_one_patients_id_are_that_patients_lesions(order):
    study = create_study("Shared ids")
    features = pd.DataFrame({"patient": ["A_ct1", "A_ct2", "B_ct1"], "original_shape_Sphericity": [0.1, 0.2, 0.3]})
    clinical = pd.DataFrame({"patient": ["A", "B"], "relapse": [1, 0]})
    tables = [as_proposed(study, clinical), replace(as_proposed(study, features), as_features=True)]
    for own in {"together": [tables], "clinical first": [tables[:1], tables[1:]]}.get(order, [tables, tables[1:]]):
        run_import(study, ImportSources(tables=own))
    dataset = study_dataset(study)
    assert (dataset.patients.tolist(), dataset.labels.tolist()) == (["A", "A", "B_ct1"], [1, 1, 0])
    assert dataset.features.ravel().tolist() == [0.1, 0.2, 0.3]
