"""The synthetic cohorts: as large as the studies', marked as synthetic, and the same as files and as a study."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import radcore as api
from radcore.services.models.library import list_models, training_run
from radcore.services.studies.cohort import study_dataset
from tests.support.command import radcore


@pytest.mark.parametrize(
    ("name", "patients", "lesions"),
    [
        ("testis-nodes-ct", 91, {"no": 243, "yes": 30}),
        ("testis-mri", 42, {"seminoma": 23, "non-seminoma": 9, "non-germ-cell": 12}),
        ("renal-ct", 180, {"chromophobe": 75, "oncocytoma": 41, "clear cell": 64}),
    ],
)
@pytest.mark.slow
def test_a_demonstration_has_its_papers_size_and_classes_that_overlap(demo_study, name, patients, lesions):
    study = demo_study(name)
    dataset = study_dataset(study)
    assert len(set(dataset.patients)) == patients
    assert Counter(dataset.outcome.classes[label] for label in dataset.labels) == lesions
    runs = [training_run(study, model.id) for model in list_models(study)]
    assert [run.model.outcome.horizon for run in runs] == [None, None, *[24] * (name == "testis-nodes-ct")]
    assert all(run.model.synthetic and 0.6 < run.auc < 0.99 for run in runs)


@pytest.mark.slow
def test_the_files_hold_the_studys_cohort_and_mark_its_models(demo_study, tmp_path):
    folder, features = tmp_path / "demo", tmp_path / "features.csv"
    radcore("demo", "testis-mri", "-o", folder)
    radcore("extract", "--manifest", folder / "manifest.csv", "--settings", "testis-mri", "-o", features)
    dataset = study_dataset(demo_study("testis-mri"))
    table = pd.read_csv(features).sort_values(["patient", "lesion"])
    volume = "original_shape_MeshVolume"
    # NIfTI holds the spacing in single precision.
    np.testing.assert_allclose(table[volume], dataset.features[:, dataset.feature_names.index(volume)], rtol=1e-5)

    trained = api.train(features, "histology", join=folder / "clinical.csv", repeats=1, refits=0, jobs=1)
    trained.save(tmp_path / "model")
    assert trained.model.synthetic
    assert "synthetic" in json.dumps(trained.metrics).lower()


def test_a_folder_that_holds_other_files_is_left_alone(tmp_path):
    (tmp_path / "clinical.csv").write_text("patient\n1\n")
    assert "holds other files" in radcore("demo", "testis-mri", "-o", tmp_path, succeeds=False).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["clinical.csv"]
