"""``radcore train`` and ``radcore.train``, on made-up and on public tables."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import radcore as api
from radcore.services.scoring.from_study import study_case
from radcore.services.scoring.inputs import model_inputs
from radcore.services.studies.lifecycle import create_study
from tests.support.command import radcore
from tests.support.imports import import_clinical
from tests.support.needs import shared_data
from tests.support.planted import cohort

STEYERBERG = ["ter_pos", "preafp", "prehcg", "sqpost", "reduc10"]


def table(**shape):
    dataset = cohort(signal=2, **shape)
    frame = pd.DataFrame(dataset.features, columns=dataset.feature_names)
    return frame.assign(who=dataset.patients, age=dataset.clinical[:, 0], relapse=dataset.labels)


@pytest.mark.filterwarnings("ignore:Settings")
def test_the_command_and_python_give_the_same_files(tmp_path):
    frame, folder = table(lesions=2), tmp_path / "new" / "run"
    frame.to_csv(tmp_path / "table.csv", index=False)
    options = "--outcome relapse --patient who --clinical age --seed 3 --repeats 2 --refits 4 -j 2"
    result = radcore("train", tmp_path / "table.csv", *options.split(), "-o", folder)
    assert "original_glcm_F0" in result.stderr and "Radiomics adds to" in result.stdout
    written = {"model.json", "predictions.csv", "folds.csv", "report.html", "metrics.json", "training-patients.json"}
    assert {path.name for path in folder.iterdir()} == {*written, "report.json"}
    metrics, rows = json.loads((folder / "metrics.json").read_text()), pd.read_csv(folder / "predictions.csv")
    assert metrics["auc"] == pytest.approx(np.mean(metrics["models"]["combined"]["fold_aucs"]))
    assert metrics["auc_pooled"] == pytest.approx(roc_auc_score(rows.relapse, rows.risk))

    trained = api.train(frame, "relapse", patient="who", clinical=["age"], seed=3, repeats=2, refits=4, jobs=1)
    assert trained.auc == pytest.approx(metrics["auc"])
    assert np.allclose(trained.predictions.risk, rows.risk)
    assert np.allclose(trained.predict(frame).risk, api.load_model(folder).predict(frame).risk, equal_nan=True)

    (tmp_path / "table.csv").unlink()
    radcore("report", folder, "-o", tmp_path / "again.html")
    assert (tmp_path / "again.html").read_bytes() == (folder / "report.html").read_bytes()
    assert ".docx" in radcore("report", folder, "-o", tmp_path / "paper.doc", succeeds=False).stderr


def test_repeated_ids_stop_training_and_keep_the_earlier_run(tmp_path):
    table(lesions=2).rename(columns={"who": "ID"}).to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "model.json").write_text("earlier")
    result = radcore("train", tmp_path / "table.csv", "--outcome", "relapse", "-o", tmp_path, succeeds=False)
    assert "--patient" in result.stderr and (tmp_path / "model.json").read_text() == "earlier"


def test_the_logistic_recipe_gives_steyerbergs_model():
    folder = shared_data("testis_steyerberg")
    development, validation = (pd.read_csv(folder / name) for name in ("development_n544.csv", "validation_n273.csv"))
    trained = api.train(development, "tum_res", clinical=STEYERBERG, recipe="logistic", refits=5, jobs=1)
    regression = trained.model.predictor.regression
    published = [-0.3016, 0.9955, 0.8592, 0.5541, 0.0737, -0.2644]
    assert np.round([*regression.intercepts, *regression.weights[0]], 4).tolist() == published
    assert round(trained.metrics["models"]["clinical"]["auc_apparent"], 3) == 0.818
    for model in (trained, api.load_model("steyerberg-residual-mass")):
        assert round(roc_auc_score(validation.tum_res, model.predict(validation).risk), 3) == 0.785


@pytest.mark.parametrize("mass", [{"residual_size": "25 mm", "reduction": "60%"}, {"sqpost": 5, "reduc10": 6}])
def test_steyerbergs_model_reads_clinical_units_and_the_papers_coding(mass):
    model, history = api.load_model("steyerberg-residual-mass"), {"ter_pos": "yes", "preafp": "no", "prehcg": "no"}
    risk = 1 / (1 + np.exp(0.3016 - 0.9955 - 0.0737 * 5 + 0.2644 * 6))
    assert model.predict(values=history | mass).risk[0] == pytest.approx(risk)
    assert model.predict(pd.DataFrame([history | mass])).risk[0] == pytest.approx(risk)


def test_a_study_that_holds_the_papers_coding_serves_steyerbergs_model():
    model, study = api.load_model("steyerberg-residual-mass").model, create_study("Coded")
    import_clinical(study, pd.DataFrame({"patient": list("ABC"), "SqPost": [5.0, np.nan, 2.0]}))
    sizes = model_inputs(model, study_case(study, model, "", {})).values.values["residual_size"]
    assert np.array_equal(sizes, [25, np.nan, 4], equal_nan=True)


@pytest.mark.parametrize("nodules", [250, pytest.param(994, marks=pytest.mark.soak)])
def test_lung_nodules_from_their_images(nodules, tmp_path):
    folder = shared_data("lidc_nodules")
    labels = pd.read_csv(folder / "labels.csv").head(nodules)
    labels = labels.assign(**{column: [folder / path for path in labels[column]] for column in ("image", "mask")})
    labels.to_csv(tmp_path / "manifest.csv", index=False)
    radcore("extract", "--manifest", tmp_path / "manifest.csv", "-o", tmp_path / "features.csv")
    trained = api.train(tmp_path / "features.csv", "malignant", patient="patient_id", refits=0, jobs=1)
    assert trained.auc >= (0.92 if nodules == 994 else 0.88)
