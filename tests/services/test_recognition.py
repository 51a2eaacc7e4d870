"""A model knows its training patients again, or says that it cannot."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from radcore.domain.findings import Refusal
from radcore.modelling.sketching import sketches_of
from radcore.predict.assess import Consent
from radcore.predict.model_file import model_to_json, read_model
from radcore.predict.predictor import InputValues
from radcore.predict.sketch import look_up
from radcore.services.applying import in_study, in_table
from radcore.services.applying.validation import Change, validate
from radcore.services.models import library
from radcore.services.review.open_case import open_patient
from radcore.services.scoring.loaded import LoadedModel, load_model
from radcore.services.scoring.training_list import lists_beside
from radcore.services.studies.cohort import study_dataset
from radcore.services.training.in_table import train, train_dataset
from tests.support.command import radcore
from tests.support.needs import shared_data
from tests.support.studies import judged_by, quick_recipe
from tests.support.tables import centres_table, study_of_centres

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TEXTURES = [f"original_glcm_Texture{number}" for number in range(8)]
TABLE = centres_table().assign(weight=np.random.default_rng(1).normal(75, 12, 240).round(1))
CLINICAL = TABLE.drop(columns=TEXTURES)


def trained(table, folder=None):
    recipe = quick_recipe().validated_by(test_centres=["C"])
    return train(table, "relapse", clinical=["age", "weight"], recipe=recipe, jobs=1, output=folder)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folders = {kind: tmp_path_factory.mktemp(kind) for kind in ("radiomic", "clinical")}
    for folder, table in zip(folders.values(), (TABLE, CLINICAL), strict=True):
        trained(table, folder)
    return folders


def judged(source, table, folder=True, change=Change.NONE, **options):
    """The kind of the predictions, and how many patients they are of."""
    model = read_model(source)
    case, labels = in_table.table_cohort(model, table, "relapse")
    case = replace(case, training_lists=lists_beside(model, source)) if folder else case
    predictions = validate("", model, case, labels, change, **options)[0].predictions[model.main]
    return predictions.kind, len(predictions.patients)


def renamed(table):
    return table.assign(patient=[f"X{number}" for number in range(len(table))])


@pytest.mark.parametrize(
    "changed",
    [
        lambda table: table.round(6),
        lambda table: table.assign(**{name: table[name].map("{:.6g}".format) for name in TEXTURES}),
        lambda table: table.astype(dict.fromkeys(TEXTURES, np.float32)),
        lambda table: table.iloc[::-1, ::-1],
        lambda table: table.iloc[np.r_[0, 2:240:3]],
    ],
)
def test_the_file_alone_knows_its_lesions_under_other_ids(runs, changed):
    assert judged(runs["radiomic"], renamed(changed(TABLE)), folder=False) == ("external", 80)


def test_the_columns_that_the_risk_reads_are_enough(runs):
    unread = set(TEXTURES) - set(read_model(runs["radiomic"]).needed_features)
    assert unread and judged(runs["radiomic"], TABLE.drop(columns=unread), folder=False) == ("external", 80)


def test_features_that_lost_their_digits_are_not_taken_for_new_patients(runs):
    assert judged(runs["radiomic"], TABLE.round(3), folder=False) == ("unverified", 240)
    assert judged(runs["radiomic"], TABLE.round(3)) == ("external", 80)


def test_the_folder_knows_a_patient_who_was_contoured_again(runs):
    again = TABLE.copy()
    again[TEXTURES] += np.random.default_rng(0).normal(0, 0.2, (240, 8))
    assert judged(runs["radiomic"], again) == ("external", 80)


@pytest.mark.parametrize("kind", ["radiomic", "clinical"])
def test_equal_ids_of_other_people_are_external(runs, kind):
    weights = np.random.default_rng(2).normal(75, 12, 240).round(1)
    others = centres_table(seed=2).assign(patient=TABLE.patient, relapse=TABLE.relapse, weight=weights)
    assert judged(runs[kind], others) == ("external", 240)


def test_a_clinical_model_needs_its_folder_or_the_users_word(runs):
    run = runs["clinical"]
    assert judged(run, CLINICAL) == ("external", 80)
    assert judged(run, CLINICAL, folder=False) == ("unverified", 240)
    assert judged(run, CLINICAL.query("centre == 'C'"), folder=False, stated_new=True) == ("external", 80)
    kind, patients = judged(run, renamed(CLINICAL))
    values = CLINICAL.query("centre != 'C'")[["age", "weight"]].drop_duplicates()
    assert (kind, patients) == ("external", 240 - len(CLINICAL.merge(values)))


def test_the_list_of_another_model_is_not_used(runs, tmp_path):
    shutil.copy(runs["radiomic"] / "training-patients.json", tmp_path)
    shutil.copy(runs["clinical"] / "model.json", tmp_path)
    assert judged(tmp_path, CLINICAL) == ("unverified", 240)
    (tmp_path / "training-patients.json").write_text("{")
    with pytest.raises(Refusal, match="damaged"):
        load_model(tmp_path)


def test_the_sketches_owe_nothing_to_ids_or_clinical_values(runs):
    model = read_model(runs["radiomic"])
    assert "P0-" not in model_to_json(model) and set(model.sketched_features) <= set(TEXTURES)
    assert not read_model(runs["clinical"]).sketched_features


def test_values_that_could_be_guessed_are_never_sketched():
    random = np.random.default_rng(0)
    columns = {name: random.normal(50, 10, 300) for name in ("age", "weight", "bmi", "creatinine", "crp", "score")}
    columns |= {f"lab{number}": random.normal(50, 10, 300).round(1) for number in range(20)}
    columns |= {f"original_firstorder_Minimum{number}": random.normal(0, 20, 300).round() for number in range(20)}
    columns |= {f"original_shape_{name}": random.lognormal(5, 1, 300) for name in ("MeshVolume", "SurfaceArea")}
    copies = {f"original_glcm_Copy{number}": columns["score"] * number for number in range(1, 9)}
    assert sketches_of(InputValues(300, columns | copies), [*columns, *copies], ()) == ()


def test_a_large_cohort_has_a_small_sketch_and_hardly_a_false_match():
    rows = 100_000
    seen, new = (
        InputValues(rows, dict(zip(TEXTURES, np.random.default_rng(seed).normal(size=(8, rows)), strict=True)))
        for seed in (0, 1)
    )
    sketch, _ = sketches_of(seen, TEXTURES, TEXTURES)
    rounded = InputValues(rows, {name: column.round(6) for name, column in seen.values.items()})
    assert look_up(sketch, rounded)[0].all() and look_up(sketch, new)[1].sum() >= rows - 2
    assert len(sketch.model_dump_json()) < 9 * rows


def test_python_marks_training_patients_and_not_those_held_out(runs):
    expected = np.where(TABLE.centre == "C", "no", "yes").tolist()
    assert LoadedModel(read_model(runs["radiomic"])).predict(TABLE).in_training.tolist() == expected
    assert load_model(runs["clinical"]).predict(CLINICAL).in_training.tolist() == expected


def test_a_second_readers_contour_of_a_training_lesion_is_known():
    second = TABLE[:30].assign(reader="second", **{name: TABLE[name][:30] + 0.1 for name in TEXTURES})
    model = trained(pd.concat([TABLE.assign(reader="first"), second])).model
    risks = LoadedModel(model).assess(renamed(second.drop(columns="reader")))[1]
    assert risks["in_training"] == np.where(second.centre == "C", "no", "yes").tolist()


def test_the_shipped_nodule_model_knows_its_nodules_by_any_contour():
    folder, model = shared_data("lidc_nodules"), load_model("lidc-nodule-malignancy")
    nodule = pd.read_csv(folder / "labels.csv").query("reader_masks == 4").iloc[0]
    for mask in (folder / nodule["mask"], *(folder / "reader_masks").glob(f"{nodule.lesion_id}_reader*")):
        assert model.assess(image=folder / nodule.image, mask=mask)[0].in_training


def test_a_model_imported_into_its_own_cohort_knows_it(runs):
    study, model = study_of_centres(renamed(TABLE), "relapse"), read_model(runs["radiomic"])
    number = library.keep_model(study, model)
    found = in_study.open_validation(study, *in_study.validate_in_study(study, number, *judged_by(study, number)))
    assert (found.cohort, found.predictions[model.main].kind) == ("80 patients of C", "external")
    reviews = (open_patient(study, patient, model, number, {}).assess(Consent()) for patient in ("X0", "X2"))
    assert [review.in_training for review in reviews] == [True, False]


def test_a_study_knows_the_patients_of_its_own_clinical_model_and_not_of_an_imported_one(runs):
    study, recipe = study_of_centres(CLINICAL, "relapse"), quick_recipe().validated_by(test_centres=["C"])
    own = library.store_run(study, train_dataset(study_dataset(study, ["age"]), recipe, jobs=1))
    found = [
        in_study.open_validation(study, *in_study.validate_in_study(study, number, *judged_by(study, number)))
        for number in (own, library.keep_model(study, read_model(runs["clinical"])))
    ]
    assert [one.predictions["clinical"].kind for one in found] == ["external", "unverified"]


def test_a_recalibrations_patients_are_listed_beside_the_new_version(runs, tmp_path):
    CLINICAL.to_csv(tmp_path / "all.csv", index=False)
    radcore("validate", runs["clinical"], tmp_path / "all.csv", "--outcome", "relapse", "--recalibrate", "-o", tmp_path)
    with pytest.raises(Refusal, match="none of them is external"):
        judged(tmp_path / "new-version.json", CLINICAL)


def test_the_command_leaves_out_the_training_centre_of_a_table_of_two_features(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(123, 2)).round(6), columns=["original_glcm_Contrast", "original_glcm_Idm"])
    table["relapse"] = (random.random(123) < 1 / (1 + np.exp(-1.5 * table.original_glcm_Contrast))).astype(int)
    table.assign(patient=range(123), centre=["South"] * 86 + ["North"] * 37).to_csv(tmp_path / "table.csv", index=False)
    recipe = quick_recipe().validated_by(test_centres=["North"])
    model = train(tmp_path / "table.csv", "relapse", recipe=recipe, jobs=1).model
    (tmp_path / "alone.json").write_text(model_to_json(model))
    done = radcore("validate", tmp_path / "alone.json", tmp_path / "table.csv", "--outcome", "relapse", "-o", tmp_path)
    assert "37 patients" in done.stdout + done.stderr and "Left out 86 patients" in done.stderr
    assert json.loads((tmp_path / "validation.json").read_text())["as_it_is"]["kind"] == "external"
