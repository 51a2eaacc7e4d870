"""Tables as spreadsheets, archives and other programs write them. All are synthetic."""

import io
import re
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from radcore.domain.concepts import CONCEPTS
from radcore.domain.variables import Variable
from radcore.services.scoring.loaded import load_model
from radcore.services.upload.manifest import read_manifest
from radcore.tables.clinical import describe_column, read_variable
from radcore.tables.dataset import build_dataset
from radcore.tables.numeric import read_numbers
from radcore.tables.patients import read_patients
from radcore.tables.read import read_table
from radcore.tables.risks import read_risks
from tests.tables.test_reading import refusal, workbook

REDUCTION = Variable("reduction", "Reduction", "%")


def csv_of(*rows):
    return pd.DataFrame(rows).to_csv(header=False, index=False).encode()


def column_of(name, cells):
    return read_table(csv_of(["patient", name], *([f"P{row}", cell] for row, cell in enumerate(cells))))


def formatted(rows, formats):
    """A workbook whose data follow a sheet of notes and a title. ``formats`` are by column."""
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Synthetic"])
    sheet = book.create_sheet("Data & more")
    for row in (["Cohort"], *rows):
        sheet.append(row)
    for column, code in formats.items():
        for cell in sheet[column]:
            cell.number_format = code
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("code", ["0%", "0.00%", "0.0 %", "#,##0.0%;[Red]-#,##0.0%", '0%" less"'])
def test_a_per_cent_cell_is_what_was_typed(code):
    stored = [0.6, 0.07, 1, -1.5, 0.01234, 0, None]
    table = read_table(formatted([["id", "reduction"], *(["P", value] for value in stored)], {"B": code}))
    assert describe_column(table, "reduction").unit == "%"
    for values in (read_variable(table, REDUCTION)[0], read_numbers(table, "reduction")):
        np.testing.assert_array_equal(values, [60, 7, 100, -150, 1.234, 0, np.nan])


@pytest.mark.parametrize("code", ['0"%"', r"0\%", "0_%", "0.00"])
def test_a_per_cent_sign_that_is_only_shown_scales_nothing(code):
    table = read_table(formatted([["id", "reduction"], ["A", 60], ["B", 7]], {"B": code}))
    assert read_variable(table, REDUCTION)[0].tolist() == [60, 7]


def test_per_cent_cells_need_not_state_their_places():
    file = io.BytesIO()
    source = zipfile.ZipFile(io.BytesIO(formatted([["id", "reduction"], ["A", 0.6], ["B", 0.07]], {"B": "0%"})))
    with zipfile.ZipFile(file, "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(rb' r="[A-Z]*\d+"', b"", source.read(name)))
    assert read_variable(read_table(file.getvalue()), REDUCTION)[0].tolist() == [60, 7]


def test_a_shipped_model_gives_per_cent_cells_the_risks_of_typed_numbers():
    header, model = ["patient", "ter_pos", "preafp", "prehcg", "residual_size", "reduction"], "steyerberg-residual-mass"
    typed = [[f"P{value}", "no", "no", "no", 15, value] for value in (60, 90, 75)]
    book = formatted([header, *([*row[:5], row[5] / 100] for row in typed)], {"F": "0%"})
    ours, theirs = (list(load_model(model).assess(table)[1]["risk"]) for table in (book, csv_of(header, *typed)))
    assert ours == theirs and all(0 < risk < 1 for risk in ours)


def test_risks_and_features_formatted_as_per_cent_keep_their_meaning():
    rows = [["id", "relapse", "risk", "original_glszm_ZonePercentage"], ["A", 0, 0.07, 0.25], ["B", 1, 0.6, 0.5]]
    table = read_table(formatted(rows, {"C": "0%", "D": "0%"}))
    assert read_risks(table, "relapse", ["risk"])[0]["risk"].risks.tolist() == [0.07, 0.6]
    assert read_numbers(table, rows[0][3]).tolist() == [0.25, 0.5]


def test_one_mass_that_more_than_doubled_does_not_let_fractions_pass_for_per_cent():
    def scored(title, *reductions):
        header = ["id", "ter_pos", "preafp", "prehcg", "residual_size", title]
        rows = ([f"P{at}", "no", "no", "no", 15, value] for at, value in enumerate(reductions))
        return load_model("steyerberg-residual-mass").assess(csv_of(header, *rows))[1]["error"]

    assert "0.43% or 43%" in refusal(scored, "reduction", 0.43, 0.59, -1.38).message
    assert not any(scored("reduction (%)", 0.43, 0.59, -1.38))
    assert not any(scored("reduction", 0.43, 0.59, 60))


def test_a_fraction_that_may_have_lost_its_format_is_not_guessed():
    mixed = refusal(read_variable, column_of("reduction", ["60%", "0.75", "20%"]), REDUCTION)
    assert "row 3" in mixed.subject and "0.75% or 75%" in mixed.message
    assert read_variable(column_of("reduction", ["60%", "75", "1", "20"]), REDUCTION)[0].tolist() == [60, 75, 1, 20]
    assert "0.6% or 60%" in refusal(read_variable, column_of("reduction", [0.6, 0.9]), REDUCTION).message
    assert read_variable(column_of("reduction (%)", [0.6, 0.9]), REDUCTION)[0].tolist() == [0.6, 0.9]
    assert read_variable(column_of("reduction", [0, 1]), REDUCTION)[0].tolist() == [0, 1]
    assert "60 or as 0.6" in refusal(read_variable, column_of("ki67", ["60%"]), Variable("ki67", "Ki-67")).remedy
    old = read_table(Path(__file__).parent / "data" / "synthetic_per_cent.xls")
    assert ".xlsx" in refusal(read_variable, old, REDUCTION).remedy
    assert read_variable(old, describe_column(old, "Ki-67 (%)"))[0].tolist() == [60, 90, 75]


@pytest.mark.parametrize("name", ["AFP_group", "AFP", "Size"])
@pytest.mark.parametrize(
    "groups",
    [
        ("<400", ">=400"),
        ("≤5 cm", ">5 cm"),
        ("<20", "20-400", ">400"),
        ("<10%", "10–50%", "≥50%"),
        ("<9", "9 to 19", "20-100", "100+"),
        ("1", "2", "3", ">3"),
    ],
)
def test_groups_are_a_category_in_their_own_order(name, groups):
    table = column_of(name, [*reversed(groups)] * 3)
    assert describe_column(table, name).levels == groups


def test_spellings_of_one_group_are_one_level():
    table = column_of("group", ["<400", "< 400", "≥400", ">=400", "≥ 400"])
    assert read_variable(table, describe_column(table, "group"))[0].tolist() == [0, 0, 1, 1, 1]


def test_limits_of_an_assay_stay_numbers_and_groups_never_stand_in_for_them():
    table = column_of("hCG", ["<0.5", "<1", "<2", "5", ">10000"])
    assert read_variable(table, describe_column(table, "hCG"))[0].tolist() == [0.25, 0.5, 1, 5, 20000]
    assert refusal(read_variable, column_of("AFP", ["<400", "≥400"]), CONCEPTS["afp"].variable()).code == (
        "groups-not-numbers"
    )


def lesions_of(patient, lesion, **details):
    """Twelve patients with three lesions each."""
    numbers = np.arange(36)
    ids = {patient: [f"P{number // 3}" for number in numbers], lesion: [f"R{number % 3}" for number in numbers]}
    return pd.DataFrame({**ids, **details, "outcome": numbers // 3 % 2})


def test_a_lifex_export_gives_its_patients_and_only_its_features():
    values = np.random.default_rng(0).normal(size=36)
    features = {"MORPHOLOGICAL_Volume(IBSI:RNU0)[mm3]": values + 9, "GLCM_Contrast(IBSI:ACUI)": values}
    others = {
        "INFO_PatientID": "ANON",
        "PARAMS_BinSize": values,
        "TimePosition": 0,
        "MORPHOLOGICAL_Centroid(IBSI:No)[vx]": "z616.4 y249.1 x159.0",
        "MORPHOLOGICAL_MaxIntensityCoor-RoiCentroidCoor-Dist(IBSI:No)[cm]": "private",
        "months": np.arange(36) % 7,
    }
    table = lesions_of("INFO_PatientName", "INFO_NameOfRoi", **features, **others)
    dataset, _ = build_dataset(table.to_csv(index=False).encode(), "outcome", ignore_censoring=True)
    assert dataset.feature_names == tuple(features)
    assert dataset.patients.tolist() == table["INFO_PatientName"].tolist()
    assert dataset.lesions.tolist() == table["INFO_NameOfRoi"].tolist()


@pytest.mark.parametrize(
    ("patient", "lesion", "detail"),
    [
        ("INFO_PatientID", "INFO_NameOfRoi", "PARAMS_NumberOfGreyLevels"),
        ("BAS_INFO_PatientName", "BAS_INFO_NameOfRoi", "BAS_PARAMS_BinSize"),
        ("sample_name", "image_mask_name", "image_voxel_size_x"),
        ("id_subject", "img_data_roi", "img_data_noise_level"),
        ("TCIA Patient ID", "ROI name", "diagnostics_Mask-original_VoxelNum"),
        ("USUBJID", "lesion", "general_info_VoxelNum"),
    ],
)
def test_other_programs_columns_name_the_patient(patient, lesion, detail):
    values = np.random.default_rng(0).normal(size=36)
    table = lesions_of(patient, lesion, **{detail: values, "stat_mean": values})
    dataset, _ = build_dataset(table, "outcome")
    assert (dataset.patients.tolist(), dataset.feature_names) == (table[patient].tolist(), ("stat_mean",))


def test_an_unknown_id_that_repeats_is_asked_about():
    table = lesions_of("Donor_ID", "side", Batch_ID="B1")
    assert '"Donor_ID"' in refusal(read_patients, read_table(table)).remedy
    assert read_patients(read_table(table[::3]))[0] == table["Donor_ID"][::3].tolist()


NAMES = ["Patient ID", "Age", "Maker", "Side", "AFP", "Relapse"]
PATIENTS = [[f"P{k}", 40 + k, (1, 2, 3, 9)[k % 4], "LR"[k % 2], 10, k % 2] for k in range(8)]
MAKERS = "1 = GE, 2 = Siemens, 3 = Philips, 9 = unknown"


@pytest.mark.parametrize("saved", [lambda *rows: workbook(Data=rows), csv_of])
@pytest.mark.parametrize(
    "rows",
    [
        [[None, None, MAKERS, "L = left, R = right", "kU/L", "0 = no, 1 = yes"]],
        [["Code", "years", "{1=GE,2=Siemens,3=Philips,9=NA}", "left or right", "kU/L, 999 = unknown", "0: no; 1: yes"]],
        [
            [None, "years", None, "L/R", "kU/L", None],
            [None, None, "GE=1, Siemens=2, Philips=3, unknown=9", *[None] * 3],
        ],
    ],
)
def test_rows_of_codes_and_units_explain_their_columns(saved, rows):
    dataset, findings = build_dataset(saved(NAMES, *rows, *PATIENTS), "Relapse", clinical="Age,Maker,Side,AFP")
    assert dataset.patients.tolist() == [row[0] for row in PATIENTS]
    assert [one.levels for one in dataset.variables] == [(), ("1", "2", "3"), ("L", "R"), ()]
    np.testing.assert_allclose(dataset.clinical[2:4], [[42, 2, 0, 12.1], [43, np.nan, 1, 12.1]])
    assert {"rows-left-out", "missing-codes"} <= {one.code for one in findings}


def test_a_first_patient_with_only_a_note_is_still_a_patient():
    table = read_table(csv_of(["patient", "age", "note"], ["A", "", "T = 2, N = 0"], ["B", 50, "well"], ["C", 60, ""]))
    assert table.text("patient") == ["A", "B", "C"]


@pytest.mark.parametrize("key", ["Patient ID", "TCIA_ID", "Who"])
@pytest.mark.parametrize("title", ["Glossary", "Sheet2"])
def test_a_glossary_is_passed_over_even_if_it_is_larger(key, title):
    names = [key, *NAMES[1:]]
    glossary = [["ID", "Variable", *"ABCDEFGH"], *([row, name, *["about it"] * 8] for row, name in enumerate(names))]
    table = read_table(workbook(**{title: glossary, "Data": [names, *PATIENTS]}))
    assert (table.header, len(table)) == (tuple(names), len(PATIENTS))


@pytest.mark.parametrize("saved", [lambda *rows: workbook(Data=rows), csv_of])
def test_a_failed_formula_is_missing_with_a_warning(saved):
    table = read_table(saved(["patient", "bmi"], ["A", 24], ["B", "#DIV/0!"], [None, "#DIV/0!"]))
    assert table.text("bmi") == ["24", ""]
    assert [one.message for one in table.findings] == [
        'Failed formulas count as missing: #DIV/0! in column "bmi", row 3.'
    ]


@pytest.mark.parametrize("typed", ["NFC", "NFD"])
@pytest.mark.parametrize("stored", ["NFC", "NFD"])
def test_accents_are_alike_however_they_are_composed(tmp_path, typed, stored):
    image = tmp_path / unicodedata.normalize(stored, "é.nii")
    image.write_bytes(b"scan")
    (tmp_path / "list.csv").write_bytes(unicodedata.normalize(typed, "patient,image,mask\nZoé,é.nii,m.nii\n").encode())
    manifest = read_manifest(tmp_path / "list.csv")
    assert (manifest.pairs[0].key.patient, manifest.pairs[0].image) == ("Zoé", (str(image),))
