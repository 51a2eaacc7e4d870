"""A model on a new cohort, through the services and the command."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from radcore.domain.findings import Refusal
from radcore.domain.predictions import PredictionKind
from radcore.modelling.cohort import patient_folds
from radcore.predict.assess import Consent
from radcore.predict.model_file import model_from_json, read_model
from radcore.report.cards import card_blocks
from radcore.report.external import AS_IT_IS
from radcore.schemas.settings_files import load_settings
from radcore.services.access import Role, Study, User
from radcore.services.applying import in_study, in_table
from radcore.services.applying.cohort import risk_table
from radcore.services.applying.observed import observed_classes
from radcore.services.applying.validation import Change, validate
from radcore.services.extraction.in_study import start_extraction
from radcore.services.jobs.queue import wait_for_job
from radcore.services.models import library
from radcore.services.models.formula import formula_model
from radcore.services.scoring.from_study import study_case
from radcore.services.studies.cohort import study_dataset
from radcore.services.studies.lifecycle import set_member
from radcore.services.training.in_table import train, train_dataset
from tests.support.command import radcore
from tests.support.needs import shared_data
from tests.support.pdf import pdf_text
from tests.support.studies import judged_by, quick_recipe, small_study
from tests.support.tables import centres_table, study_of_centres


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """On centres A and B, saved as the command saves it."""
    folder, table = tmp_path_factory.mktemp("run"), centres_table().query("centre != 'C'")
    train(table, "relapse", clinical="age", recipe=quick_recipe(), jobs=1, output=folder)
    return folder


@pytest.fixture
def held_out():
    """A study whose first model never saw centre C."""
    study = study_of_centres(centres_table(), "relapse")
    recipe = quick_recipe().validated_by(test_centres=["C"])
    number = library.store_run(study, train_dataset(study_dataset(study), recipe, jobs=1))
    return study, number, library.stored_model(study, number)


def stored(study, number, change=Change.NONE):
    return in_study.open_validation(
        study, *in_study.validate_in_study(study, number, *judged_by(study, number), change)
    )


def on_table(run, table, change=Change.NONE, **options):
    model = read_model(run)
    return validate("", model, *in_table.table_cohort(model, table, "relapse"), change, **options)


def risks_in(study, model):
    case = study_case(study, model, "", {})
    return risk_table(model, case, observed_classes(model.outcome, case, None), Consent(far_outside=True))[0]["risk"]


def messages(validation):
    return {finding.code: finding.message for finding in validation.findings}


def test_training_patients_get_a_risk_but_are_never_external(held_out):
    study, number, model = held_out
    risks = pd.DataFrame(risk_table(model, *judged_by(study, number), Consent(False, True))[0])
    assert risks.groupby("centre").in_training.unique().map(list).to_dict() == {"A": ["yes"], "B": ["yes"], "C": ["no"]}
    found, new = stored(study, number), risks.query("centre == 'C'")
    assert found.cohort == "80 patients of C"
    assert found.versions[AS_IT_IS].auc.value == pytest.approx(roc_auc_score(new.outcome == "1", new.risk))
    assert "160 patients" in messages(found)["training-patients"]
    assert library.keep_model(study, model_from_json(library.export_model(study, number), "file")) == number


def test_adaptation_undoes_a_scanner_without_seeing_outcomes(run):
    table = centres_table(900, seed=1).query("centre == 'C'")
    found, version = on_table(run, table, Change.ADAPT)
    assert all(drift.shift > 2 for drift in found.drift if drift.label != "Age (years)")
    before, after = (found.versions[name].event.calibration.brier for name in (AS_IT_IS, "Adapted"))
    assert after < 0.2 < before
    _, blind = on_table(run, table.assign(relapse=table.relapse.to_numpy()[::-1]), Change.ADAPT)
    assert blind.model.model_dump(exclude={"performance"}) == version.model.model_dump(exclude={"performance"})


def test_one_wild_value_does_not_steer_an_adaptation(run):
    table = centres_table(300, seed=1).query("centre == 'C'")
    wild = table.assign(original_glcm_Texture1=np.r_[1e6, table.original_glcm_Texture1[1:]])
    versions = (on_table(run, one, Change.ADAPT)[1].model for one in (table, wild))
    clean, spoilt = ([entry.scale for entry in version.inputs] for version in versions)
    assert spoilt == pytest.approx(clean, rel=0.05)


def test_a_recalibration_is_cross_validated_and_its_patients_stop_being_external(held_out, tmp_path):
    study, number, _ = held_out
    found = stored(study, number, Change.RECALIBRATE)
    assert (found.predictions["combined"].kind, found.revised.kind) == ("external", "out-of-fold")
    line = found.versions["Recalibrated"].event.calibration.line
    assert abs(line.in_the_large.value) < 0.2
    assert 0.5 < line.slope.value < 0.99  # an apparent slope would be 1
    with pytest.raises(Refusal, match="none of them is external"):
        stored(study, library.list_models(study)[0].id)
    in_study.export_validation(study, found, tmp_path / "report.pdf")
    assert "cross-validated" in pdf_text((tmp_path / "report.pdf").read_bytes())


@pytest.mark.parametrize(("change", "name"), [(Change.RECALIBRATE, "Recalibrated"), (Change.ADAPT, "Adapted")])
def test_a_new_version_keeps_its_own_figures_when_its_parent_is_deleted(held_out, change, name):
    study, number, _ = held_out
    revised = stored(study, number, change).revised
    library.delete_model(study, number)
    (entry,) = library.list_models(study)
    version = model_from_json(library.export_model(study, entry.id), "file")
    figures, auc = version.performance[version.main], roc_auc_score(revised.labels, revised.risks)
    assert (figures.kind, figures.auc, entry.auc) == ("out-of-fold", pytest.approx(auc), pytest.approx(auc))
    card = str(card_blocks(version))
    assert f"{auc:.3f}" in card and "cross-validation of the" in card and "not been validated" not in card
    (own,) = library.list_validations(study, entry.id)
    kept = in_study.open_validation(study, entry.id, own.id)
    assert kept.versions[AS_IT_IS].auc.value == pytest.approx(auc) and name in messages(kept)["cross-validated"]
    assert set(risk_table(version, *judged_by(study, entry.id), Consent())[0]["in_training"]) == {"yes"}


def test_an_adapted_patients_risk_owes_nothing_to_their_own_features(run):
    table = centres_table(120, seed=1).query("centre == 'C'").reset_index(drop=True)
    model, (found, _) = read_model(run), on_table(run, table, Change.ADAPT)
    others = table.drop(patient_folds(np.zeros(40, int), np.arange(40), 10, np.random.default_rng(0))[0].test)
    without = on_table(run, others, Change.ADAPT)[1].model
    case, labels = in_table.table_cohort(model, table.drop(others.index), "relapse")
    risks = risk_table(without, case, labels, Consent(far_outside=True))[0]["risk"]
    assert found.revised.risks[~table.index.isin(others.index)] == pytest.approx(risks)


def test_an_adapted_version_can_be_recalibrated_on_its_cohort_which_is_not_external_to_it(run):
    table = centres_table(240, seed=1).query("centre == 'C'")
    adapted = on_table(run, table, Change.ADAPT)[1].model
    found, version = validate("", adapted, *in_table.table_cohort(adapted, table, "relapse"), Change.RECALIBRATE)
    assert (found.predictions["combined"].kind, version.model.version) == ("apparent", 3)
    more = pd.concat([table, centres_table(150, seed=2).query("centre == 'C'")])
    found, _ = validate("", adapted, *in_table.table_cohort(adapted, more, "relapse"))
    assert (found.predictions["combined"].kind, found.cohort) == ("external", "50 patients of C")


def test_adaptation_stops_where_the_patients_differ_and_says_how(run):
    table = centres_table(900, seed=1).query("centre == 'C'")
    with pytest.raises(Refusal, match=r"case mix differs.*Age has a median of 68 years here"):
        on_table(run, table.assign(age=table.age - table.age.median() + 68), Change.ADAPT)
    with pytest.raises(Refusal, match=r"case mix differs.*relapse is 1 in 8\d% here"):
        on_table(run, pd.concat([table.query("relapse == 1"), table.query("relapse == 0")[:30]]), Change.ADAPT)


def test_a_missing_value_is_filled_only_on_request_and_said(run):
    table = centres_table(90, seed=3)
    table.loc[:9, "age"] = np.nan
    left_out, filled = (on_table(run, table, fill_missing=fill)[0] for fill in (False, True))
    assert (left_out.versions[AS_IT_IS].patients, filled.versions[AS_IT_IS].patients) == (80, 90)
    assert "10 patients" in messages(left_out)["missing-value"]
    assert "Age" in messages(filled)["filled-value"]
    with pytest.raises(Refusal, match="age"):
        on_table(run, table.drop(columns="age"), fill_missing=True)


def test_an_event_in_other_words_is_asked_for(run):
    model, table = read_model(run), centres_table(30, seed=3)
    worded = table.assign(relapse=table.relapse.map({0: "cured", 1: "back"}))
    with pytest.raises(Refusal, match="Which value"):
        in_table.table_cohort(model, worded, "relapse")
    assert in_table.table_cohort(model, worded, "relapse", ["Back"])[1].labels.tolist() == table.relapse.tolist()


def test_a_class_that_the_model_was_not_made_for_is_no_outcome(run):
    table = centres_table(6, seed=3).assign(relapse=["no", "yes", "died"] * 2)
    assert in_table.table_cohort(read_model(run), table, "relapse")[1].labels.tolist() == [0, 1, -1] * 2


def test_a_formula_reads_a_study_in_its_own_units_and_levels():
    table = centres_table(30).assign(sex=["F", "M"] * 15)
    terms = [
        {"name": "age", "unit": "years", "coefficient": 0.1, "range": (20, 100)},
        {"name": "sex", "levels": {"male": 0, "female": 1}},
    ]
    model = formula_model({"title": "T", "event": "relapse", "population": "all", "intercept": -6, "terms": terms})
    study = study_of_centres(table, "relapse")
    expected = 1 / (1 + np.exp(6 - 0.1 * table.age - (table.sex == "F")))
    assert risks_in(study, model) == pytest.approx(expected.tolist())


def test_images_are_measured_with_the_models_settings_and_another_modality_is_refused():
    study, model = small_study(4), read_model("lidc-nodule-malignancy")
    on_mri = model.model_copy(update={"origin": model.origin.model_copy(update={"modalities": {"": "MR"}})})
    with pytest.raises(Refusal, match="made for MR"):
        in_study.plan_to_measure(study, on_mri, {})
    wait_for_job(study, start_extraction(study, in_study.plan_to_measure(study, model, {})))
    assert (in_study.plan_to_measure(study, model, {}), study.info.plan.series) == (None, {})
    assert np.isfinite(risks_in(study, model)).tolist() == [True] * 4


def test_a_table_of_other_settings_is_refused_and_settings_must_make_the_features(held_out):
    study, number, _ = held_out
    with pytest.raises(Refusal, match="do not make"):
        library.state_measurement(study, number, load_settings())
    other = study_of_centres(centres_table(30).assign(settings_fingerprint="s0123456789abcdef"), "relapse")
    with pytest.raises(Refusal, match="not comparable"):
        risks_in(other, read_model("lidc-nodule-malignancy"))


def test_a_reader_sees_risks_and_stores_nothing(held_out):
    study, number, _ = held_out
    set_member(study, "reader@example.org", Role.READ)
    reader = Study(study.folder, User("reader@example.org"))
    cohort = judged_by(reader, number)
    with pytest.raises(Refusal, match="needs the right to edit"):
        in_study.validate_in_study(reader, number, *cohort, Change.ADAPT)
    assert (len(library.list_models(study)), library.list_validations(study, number)) == (1, [])


def test_the_command_leaves_out_training_patients_and_writes_a_new_version(run, tmp_path):
    centres_table().to_csv(tmp_path / "all.csv", index=False)
    result = radcore("validate", run, tmp_path / "all.csv", "--outcome", "relapse", "--adapt", "-o", tmp_path / "out")
    assert "Left out 160 patients" in result.stderr
    metrics = json.loads((tmp_path / "out" / "validation.json").read_text())
    assert (metrics["as_it_is"]["kind"], metrics["as_it_is"]["patients"]) == ("external", 80)
    assert metrics["new_version"]["brier"] < metrics["as_it_is"]["brier"]
    assert read_model(tmp_path / "out" / "new-version.json").version == 2
    assert len(pd.read_csv(tmp_path / "out" / "risks.csv")) == 240


def test_the_published_formula_gives_its_published_c_on_its_validation_table():
    (table,) = shared_data("testis_steyerberg").glob("*valid*.csv")
    model = read_model("steyerberg-residual-mass")
    found, _ = validate("", model, *in_table.table_cohort(model, table, "tum_res", ["1"]))
    assert found.versions[AS_IT_IS].auc.value == pytest.approx(0.785, abs=5e-4)
    assert found.predictions[model.main].kind is PredictionKind.UNVERIFIED
