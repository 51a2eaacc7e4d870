"""``radcore predict`` and ``load_model``, on a model whose risk can be worked out by hand."""

import io
import math

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from sklearn.metrics import roc_auc_score

import radcore
from radcore.domain.concepts import CONCEPTS
from radcore.domain.dataset import Outcome
from radcore.domain.findings import Refusal
from radcore.predict.model_file import model_to_json
from radcore.schemas.fitted import LinearScorer, Term
from radcore.schemas.plan import Enhancement
from radcore.schemas.recipe import load_recipe
from radcore.schemas.settings_files import load_settings
from radcore.services.scoring.loaded import LoadedModel
from radcore.tables.provenance import enhancement_cells
from tests.support import command
from tests.support.models import binary_model, measured_with, number_input, signature_of
from tests.support.needs import shared_data
from tests.support.review_cases import exported_lesion, exported_model, format_1_two_phases

VOLUME, MEAN = "original_shape_VoxelVolume", "original_firstorder_Mean"
SETTINGS = load_settings("pyradiomics")
MEASURED = measured_with(SETTINGS)


def by_hand(age=40, afp=10, volume=432, mean=50):
    return 1 / (1 + math.exp(3 - 0.02 * age - 0.5 * math.log(afp) - 0.001 * volume - 0.01 * mean))


def saved(folder, measured=MEASURED, series="", **fields):
    features = [series + VOLUME, series + MEAN]
    inputs = [number_input(CONCEPTS["age"].variable(), [20, 60]), number_input(CONCEPTS["afp"].variable(), [1, 900])]
    inputs += [number_input(features[0], [100, 2000], "feature"), number_input(features[1], [0, 100], "feature")]
    terms = [(Term(input="age", fill=35), 0.02), (Term(input="afp", transform="log", floor=0.5), 0.5)]
    signature = signature_of(features, LinearScorer(intercepts=[0], weights=[[0.001, 0.01]]))
    (folder / "model.json").write_text(model_to_json(binary_model(inputs, -3, terms, signature, **measured, **fields)))
    return folder / "model.json"


@pytest.fixture
def pair(tmp_path):
    """A cube of 216 voxels of 2 mm³, whose mean is 50."""
    inside = np.pad(np.ones((6, 6, 6), np.uint8), 3)
    values = np.where(np.indices(inside.shape).sum(axis=0) % 2, 20, 80).astype(np.int16)
    for name, voxels in (("image", values), ("mask", inside)):
        image = sitk.GetImageFromArray(voxels)
        image.SetSpacing((1, 1, 2))
        sitk.WriteImage(image, tmp_path / f"{name}.nii.gz")
    return {"image": tmp_path / "image.nii.gz", "mask": tmp_path / "mask.nii.gz"}


def table(**columns):
    base = {"patient": ["007", "7", "8"], "age": 40, "afp": 10, VOLUME: 432, MEAN: 50}
    return pd.DataFrame(base | {"settings_fingerprint": SETTINGS.fingerprint, "diagnostics_modality": "CT"} | columns)


def test_an_image_and_typed_values_give_the_risk(tmp_path, pair):
    files = "--image", pair["image"], "--mask", pair["mask"]
    result = command.radcore("predict", saved(tmp_path), *files, "--set", "Age=40", "--set", "AFP=10 kU/L")
    (row,) = pd.read_csv(io.StringIO(result.stdout)).to_dict("records")
    assert row["risk"] == pytest.approx(by_hand(afp=12.1), abs=1e-12)
    assert (row["risk_of"], row["made_for"]) == ("relapse", "made-up patients")
    assert "synthetic" in row["demonstration"]
    assert "modality is not declared" in result.stderr


def test_series_are_given_by_name(tmp_path, pair):
    model = saved(tmp_path, measured_with(SETTINGS, {"late": "CT"}), "late__")
    files = "--image", f"Late={pair['image']}", "--mask", pair["mask"], "--modality", "ct"
    result = command.radcore("predict", model, *files, "--set", "age=40", "--set", "afp=10")
    assert pd.read_csv(io.StringIO(result.stdout)).risk[0] == pytest.approx(by_hand())
    with pytest.raises(radcore.Refusal, match="needs the series late"):
        radcore.load_model(model).predict(image={"early": pair["image"]}, mask=pair["mask"])


def test_a_row_without_a_risk_keeps_its_place_and_says_why(tmp_path):
    table(age=[30, None, 120]).to_csv(tmp_path / "cases.csv", index=False)
    arguments = "predict", saved(tmp_path), "--table", tmp_path / "cases.csv", "-o", tmp_path / "risks.csv"
    assert "--fill-missing" in command.radcore(*arguments, succeeds=False).stderr
    rows = pd.read_csv(tmp_path / "risks.csv", dtype={"patient": str})
    assert list(rows.patient) == ["007", "7", "8"]
    assert list(rows.risk) == pytest.approx([by_hand(age=30), np.nan, np.nan], nan_ok=True)
    assert "needs: Age" in rows.error[1] and "far outside" in rows.error[2]

    command.radcore(*arguments, "--fill-missing", "--allow-far-outside")
    rows = pd.read_csv(tmp_path / "risks.csv")
    assert list(rows.risk) == pytest.approx([by_hand(age=age) for age in (30, 35, 120)])
    assert "typical value" in rows.warning[1] and "far outside" in rows.warning[2]


def test_a_run_that_gives_no_risk_leaves_an_earlier_output_alone(tmp_path):
    table(age=None).to_csv(tmp_path / "cases.csv", index=False)
    (output := tmp_path / "risks.csv").write_text("earlier")
    command.radcore("predict", saved(tmp_path), "--table", tmp_path / "cases.csv", "-o", output, succeeds=False)
    assert output.read_text() == "earlier"


def test_a_patients_lesions_share_one_risk_and_a_failed_one_withholds_it(tmp_path):
    model = radcore.load_model(saved(tmp_path, outcome=Outcome("relapse", ("no", "yes"), per_patient=True)))
    columns = {"patient": list("aabb"), "lesion": list("1212"), MEAN: [20, 60, None, 50]}
    cases = table(**columns, error=["", "", "The mask is empty.", ""]).set_axis([9, 8, 7, 6])
    rows = model.predict(cases)
    assert list(rows.risk) == pytest.approx([by_hand(mean=40)] * 2 + [np.nan] * 2, nan_ok=True)
    assert rows.error[7] == "The mask is empty." and "another of their lesions" in rows.error[6]


@pytest.mark.parametrize(
    ("columns", "values", "reason"),
    [
        ({"settings_fingerprint": "s0123"}, {}, "made with settings s0123"),
        ({"diagnostics_modality": "MR"}, {}, "This scan is MR"),
        ({}, {"agee": 3}, "no such variable"),
        ({}, {"afp": "1.200"}, "could mean"),
    ],
)
def test_what_the_model_must_not_score_is_refused(tmp_path, columns, values, reason):
    with pytest.raises(radcore.Refusal, match=reason):
        radcore.load_model(saved(tmp_path)).predict(table(**columns), values=values)


def test_a_model_of_unknown_settings_scores_images_once_they_are_attached(tmp_path, pair):
    path, values = saved(tmp_path, measured={}), {"age": 40, "afp": 10}
    with pytest.raises(radcore.Refusal, match="cannot score images"):
        radcore.load_model(path).predict(**pair, values=values)
    assert radcore.load_model(path, "pyradiomics").predict(**pair, values=values).risk[0] == pytest.approx(by_hand())
    with pytest.raises(radcore.Refusal, match="carries its own"):
        radcore.load_model(saved(tmp_path), "default")


@pytest.mark.parametrize(("suffix", "start"), [("pdf", b"%PDF"), ("svg", b"<?xml"), ("html", b"<!doctype")])
def test_the_nomogram_is_written_by_its_files_ending(tmp_path, suffix, start):
    command.radcore("nomogram", saved(tmp_path), "--range", "age=15:65", "-o", output := tmp_path / f"n.{suffix}")
    assert output.read_bytes().startswith(start)
    assert suffix == "pdf" or b"ynthetic" in output.read_bytes()


def test_no_real_patient_of_an_external_validation_is_withheld():
    folder = shared_data("testis_steyerberg")
    recipe = load_recipe("logistic").validated_by(repeats=1, refits=2)
    variables = "ter_pos,preafp,prehcg,sqpost,reduc10"
    trained = radcore.train(pd.read_csv(folder / "development_n544.csv"), "tum_res", clinical=variables, recipe=recipe)
    for model in (LoadedModel(trained.model), radcore.load_model("steyerberg-residual-mass")):
        rows = model.predict(pd.read_csv(folder / "validation_n273.csv"))
        assert roc_auc_score(rows.tum_res, rows.risk) == pytest.approx(0.785, abs=5e-4)


def test_a_tables_enhancement_of_the_opposite_sign_is_refused_beside_images_too(tmp_path):
    study, risks = format_1_two_phases()
    model, files = radcore.load_model(exported_model(study, tmp_path)), exported_lesion(study, "Patient-003", tmp_path)
    scans = {kind: {series: pair[at] for series, pair in files.items()} for at, kind in enumerate(("image", "mask"))}
    order = enhancement_cells(Enhancement(phase="native", reference="nephrographic"))
    table = pd.DataFrame([{"patient": "A", "age": 61, "enhancement": 5.0, **order}])
    with pytest.raises(Refusal, match="the model learnt it as nephrographic less native"):
        model.predict(table, **scans, modality="CT")
    typed = model.predict(table, **scans, modality="CT", values={"enhancement": 64.25})
    assert typed["risk"][0] == pytest.approx(risks["Patient-003"], abs=1e-4)


def test_a_column_that_a_set_value_overrides_is_not_written_beside_the_risk(tmp_path):
    scored = radcore.load_model(saved(tmp_path)).predict(table(age=[30, 31, 32]), values={"age": 40})
    assert list(scored.risk) == pytest.approx([by_hand(age=40)] * 3)
    assert "age" not in scored and "patient" in scored
