"""A result such as ``<5`` is kept as it was given, and each model reads it by its own rule."""

import json

import numpy as np
import pandas as pd
import pytest

import radcore
from radcore.domain.board import AgendaItem
from radcore.domain.concepts import CONCEPTS
from radcore.domain.values import parse_value
from radcore.domain.variables import Variable
from radcore.predict.assess import Consent
from radcore.predict.model_file import model_from_json, model_to_json
from radcore.services.extraction.feature_table import export_features
from radcore.services.models.library import store_model
from radcore.services.review.open_case import open_patient
from radcore.services.scoring.loaded import LoadedModel
from radcore.services.studies.archive import export_study, import_study
from radcore.services.studies.case_changes import correct_values
from radcore.services.studies.cases import open_case
from radcore.services.studies.cohort import study_dataset
from tests.support.meetings import meeting_of
from tests.support.pdf import pdf_text
from tests.support.tables import study_of_centres

HCG, AFP, BMI = (CONCEPTS[key].variable() for key in ("bhcg", "afp", "bmi"))


@pytest.mark.parametrize(
    ("variable", "typed", "value", "kept"),
    [
        (HCG, "< 5", 1, "<5"),
        (HCG, "<0,5", 0.25, "<0.5"),
        (HCG, "<100", 50, "<100"),
        (HCG, ">10000", 20000, ">10000"),
        (AFP, "≤2 kU/L", 1.21, "≤2.42"),
        (BMI, "<18", 16, "<18"),
        (Variable("egfr", "eGFR"), ">=90", 99, ">=90"),
        (Variable("ki67", "Ki-67", "%"), ">95%", 97.5, ">95"),
        (Variable("density", "Density", "HU"), "<-10", -11, "<-10"),
    ],
)
def test_a_result_is_read_beyond_its_limit(variable, typed, value, kept):
    parsed = parse_value(variable, typed)
    assert (parsed.value, parsed.limit) == (pytest.approx(value), kept)
    assert parse_value(variable, kept).value == pytest.approx(value)


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    hcg = np.exp(random.normal(2.5, 1.5, 80)).round(1)
    relapse = (np.log(hcg) + random.normal(size=80) > 2.5).astype(int)
    cells = ["<5", *("<5" if value < 3 else str(value) for value in hcg[1:])]
    columns = {"patient": [f"P{k}" for k in range(80)], "bhcg": cells, "relapse": relapse}
    return pd.DataFrame(columns | {"original_firstorder_Mean": random.normal(size=80)})


@pytest.fixture(scope="module")
def trained(table):
    return radcore.train(table, "relapse", clinical="bhcg", recipe="logistic", folds=2, repeats=1, refits=0, jobs=1)


def as_format_1(model):
    content = json.loads(model_to_json(model))
    for entry in content["inputs"]:
        del entry["variable"]["limits"]
    return model_from_json(json.dumps(content | {"format": 1}), "")


@pytest.mark.parametrize(("convert", "same_as"), [(lambda model: model, "negative"), (as_format_1, "5")])
def test_every_source_follows_the_models_rule_and_shows_what_was_given(table, trained, convert, same_as):
    model = model_from_json(model_to_json(convert(trained.model)), "")
    loaded, study = LoadedModel(model), study_of_centres(table, "relapse")
    expected = loaded.assess(values={"bhcg": same_as})[0].risk.value
    assert abs(expected - loaded.assess(values={"bhcg": 2.5})[0].risk.value) > 1e-3
    case = open_patient(study, "P0", model, store_model(study, model), {})
    assert case.recorded("bhcg") == "<5"
    for found in (loaded.assess(values={"bhcg": "<5"})[0], loaded.assess(table[:1])[0], case.assess(Consent())):
        assert found.risk.value == pytest.approx(expected, abs=1e-12)
        assert dict(found.variables)["β-hCG"] == found.explanation.contributions[0].value == "<5 IU/L"


def test_a_result_is_printed_as_it_was_given_on_the_slide_the_sheet_and_the_minutes(table, trained, open_app):
    study = study_of_centres(table, "relapse")
    meeting_of(study, AgendaItem("P0"), model=store_model(study, trained.model))
    typed = open_app("review", patient="P1").enter("β-hCG", "<5")
    slide = open_app("board").press("Present")
    assert slide.text.count("β-hCG <5 IU/L") == 2, "among the values and among the reasons"
    sheet = slide.download("Case PDF")
    slide.press("Record a decision").enter("Decision", "Observe").press("Record")
    for paper in typed.download("Case PDF"), sheet, slide.press("Agenda").download("Minutes"):
        words = " ".join(pdf_text(paper).split())
        assert words.count("β-hCG <5 IU/L") == 2 and " 1 IU/L" not in words


def test_a_study_keeps_the_result_and_trains_on_what_the_command_does(table, trained, tmp_path):
    study = study_of_centres(table, "relapse")
    ours = study_dataset(study)
    assert dict(zip(ours.patients, ours.clinical[:, 0], strict=True)) == dict(
        zip(trained.dataset.patients, trained.dataset.clinical[:, 0], strict=True)
    )
    assert trained.dataset.clinical[0, 0] == 1
    correct_values(study, open_case(study, "P1"), "", {"bhcg": "> 2 kU/L"})
    assert open_case(study, "P1").clinical_of("").values["bhcg"] == ">2000"
    export_study(study, tmp_path / "study.zip")
    with (tmp_path / "study.zip").open("rb") as archive:
        export_features(import_study(archive, "study.zip"), tmp_path / "table.csv")
    assert pd.read_csv(tmp_path / "table.csv", index_col="patient")["bhcg (IU/L)"][["P0", "P1"]].tolist() == [
        "<5",
        ">2000",
    ]
