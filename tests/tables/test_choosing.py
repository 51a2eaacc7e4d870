"""Which columns become features, which rows become patients, and what the event is called."""

import numpy as np
import pandas as pd
import pytest

import radcore
from radcore.domain.columns import named_as_features
from radcore.domain.dataset import Outcome
from radcore.domain.findings import Refusal
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.sample import Notes
from radcore.modelling.schemes import plan_validation
from radcore.schemas.recipe import load_recipe
from radcore.schemas.steps import Harmonise, Transform
from radcore.services.applying.in_table import table_cohort
from radcore.services.reports.results import table_results
from radcore.services.studies.cohort import study_cohort, study_dataset
from radcore.services.summary.accrual import accrual_of
from radcore.tables.dataset import build_dataset
from tests.support.tables import study_of_centres

MEAN = "original_firstorder_Mean"
QUICK = {"folds": 2, "repeats": 1, "refits": 0, "jobs": 1}


def synthetic(count=120):
    random, number = np.random.default_rng(4), np.arange(count)
    relapse = number % 2
    return pd.DataFrame(
        {
            "patient": [f"P{k:03d}" for k in number],
            "age": random.integers(40, 80, count),
            "sex": np.where(number % 4 < 2, "Male", "Female"),
            "stage": np.array(["I", "II", "III"])[number % 3],
            "relapse": relapse,
            "dead": relapse * (random.random(count) < 0.6),
            "OS_months": np.where(relapse, random.uniform(2, 30, count), random.uniform(20, 80, count)).round(1),
            "creatinine": random.integers(50, 120, count),
        }
    )


def with_feature(count=120):
    return synthetic(count).assign(**{MEAN: np.random.default_rng(1).normal(size=count)})


def test_beside_clinical_variables_follow_up_and_other_numbers_are_named_and_not_used():
    trained = radcore.train(synthetic(), "relapse", clinical="age", **QUICK)
    assert list(trained.run.compared) == ["clinical"] and trained.auc < 0.7
    said = {finding.code: finding.message for finding in trained.run.findings}
    assert "dead, OS_months" in said["follow-up-columns"] and "creatinine" in said["unused-columns"]


@pytest.mark.parametrize(
    ("options", "features"),
    [
        ({}, ("age", "creatinine", MEAN)),
        ({"clinical": "age"}, (MEAN,)),
        ({"clinical": "age", "features": "*"}, ("creatinine", MEAN)),
    ],
)
def test_follow_up_is_never_a_feature(options, features):
    assert build_dataset(with_feature(), "relapse", **options)[0].feature_names == features


def test_follow_up_is_known_in_its_usual_spellings():
    names = "OS.time", "days_to_death", "LOS", "stay_days", "months_followed", "age_at_death", "mortality_90day"
    table = with_feature().assign(**dict.fromkeys(names, np.arange(120) % 17))
    assert build_dataset(table, "relapse")[0].feature_names == ("age", "creatinine", MEAN)


def test_follow_up_is_refused_as_a_pattern_and_stays_out_of_a_study():
    with pytest.raises(Refusal, match="only follow-up"):
        build_dataset(synthetic(), "relapse", features="OS_*")
    dataset = study_dataset(study_of_centres(with_feature(), "relapse"))
    assert dataset.feature_names == (MEAN,)
    assert {variable.name for variable in dataset.variables} == {"age", "sex"}


@pytest.mark.parametrize(
    "names",
    [
        ["GLCM_Contrast(IBSI:ACUI)", "MORPHOLOGICAL_Volume(IBSI:RNU0)"],
        ["CONVENTIONAL_SUVmax", "HISTO_Skewness", "GLZLM_SZE", "SHAPE_Volume(mL)", "NGLDM_Busyness"],
        ["stat_mean", "morph_volume", "cm_contrast_d1_3d_avg_fbn_n32"],
        [
            "Original_firstOrderS_mean",
            "shapeS_majorAxis",
            "Original_glcmFeatS_AvgS_energy",
            "szmFeatS_sae",
            "ivhFeaturesS_Ix10",
        ],
        ["S(1,0)AngScMom", "S(2,-2)SumEntrp", "Horzl_RLNonUni", "GrMean", "WavEnLL_s-1", "Teta1", "Perc.10%", "Mean"],
        ["ADCm-3-glcm(contrast,1,mean)", "T2-15-zernike(22)", "T2W-all-stats(stddev)", "T2_Mean"],
    ],
)
def test_other_tools_features_are_known_by_name_among_clinical_columns(names):
    clinical = ["mean_arterial_pressure", "radiographic_size", "histology", "rhabdoid_features", "contrast_used", "psa"]
    assert named_as_features([*clinical, *names]) == names


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("SEX=m", "sex == 'Male'"),
        (["stage=i", "stage=III"], "stage != 'II'"),
        ("stage = I, II", "stage != 'III'"),
        (["stage!=I", "age>=60", "age<70"], "stage != 'I' and 60 <= age < 70"),
        ({"stage": ["I", "II"], "sex": "female"}, "stage != 'III' and sex == 'Female'"),
        ("AFP>10", "`AFP (kU/L)` > 10"),
        ("scan date>=2020-03-01", "`scan date` >= '2020-03-01'"),
    ],
)
def test_conditions_choose_the_rows_that_pandas_does(where, query):
    dates = pd.date_range("2020-01-01", periods=120).strftime("%Y-%m-%d")
    table = synthetic().assign(**{"AFP (kU/L)": np.arange(120) / 4, "scan date": dates})
    dataset, _ = build_dataset(table, "relapse", clinical="age", where=where)
    assert dataset.patients.tolist() == table.query(query).patient.tolist()


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("stage=IV", "The values are I, II, III"),
        ("stage>I", "cannot compare"),
        ("age>old", "not a number"),
        ("age>200", "impossible"),
        ("age>90", "no row where age > 90"),
        ("stage", "does not compare"),
        ("stge=I", 'Did you mean "stage"'),
    ],
)
def test_a_condition_that_cannot_hold_is_refused(where, words):
    with pytest.raises(Refusal) as refused:
        build_dataset(synthetic(), "relapse", clinical="age", where=where)
    assert words in str(refused.value.finding)


def test_the_card_says_who_was_chosen_but_names_no_patient_and_validation_chooses_alike():
    table, where = synthetic(), ["stage=I,III", "patient!=P000"]
    trained = radcore.train(table, "stage", positive="III", clinical="age", where=where, **QUICK)
    assert trained.model.outcome.classes == ("I", "III")
    assert (
        trained.model.card.condition == "It holds only where stage is I or III and patient is not among those listed."
    )
    case, _ = table_cohort(trained.model, table, "stage", where=where)
    assert case.patients.tolist() == trained.dataset.patients.tolist()


def test_the_flow_counts_everyone_who_is_left_out():
    table = with_feature()
    table.loc[[0, 1, 4], MEAN] = np.nan
    table.loc[5, "relapse"] = np.nan
    features, clinical = table[["patient", MEAN]].drop([8, 9]), table.drop(columns=MEAN)
    with pytest.warns(UserWarning) as warned:
        trained = radcore.train(features, "relapse", join=clinical, clinical="age", where="sex=male", **QUICK)
    assert any("3 rows with no features" in str(one.message) for one in warned)
    stages = table_results(trained.run, trained.dataset).accrual.stages
    assert [stage.remaining.patients for stage in stages] == [120, 60, 55, 54]
    cohort = study_cohort(study_of_centres(table, "relapse"))
    assert [stage.remaining.patients for stage in accrual_of(cohort).stages] == [120, 117, 116]


def test_a_random_split_is_stratified_by_patient_and_follows_the_seed():
    table = pd.concat([with_feature(100).assign(lesion=name, relapse=[1, 0, 0, 0, 0] * 20) for name in "ab"])
    cohort = TrainingCohort.of(build_dataset(table, "relapse", clinical="age")[0])
    validation = load_recipe().validated_by(test_share=0.25).validation
    first, again, other = (
        plan_validation(validation, cohort, np.random.default_rng(seed), Notes()).splits[0] for seed in (1, 1, 2)
    )
    assert cohort.patients_by_class(first.test).tolist() == [20, 5]
    assert set(cohort.patients[first.train]).isdisjoint(cohort.patients[first.test])
    assert first.test.tolist() == again.test.tolist() != other.test.tolist()


@pytest.mark.parametrize(
    ("outcome", "event"),
    [
        (Outcome("tumor_necrosis", ("0", "1")), "tumor necrosis"),
        (Outcome("response", ("1", "0")), "no response"),
        (Outcome("Target", ("1", "0")), "Target = 0"),
        (Outcome("grade", ("not 3", "3")), "grade = 3"),
        (Outcome("HER2", ("negative", "positive")), "HER2 = positive"),
        (Outcome("histology", ("benign", "seminoma")), "seminoma"),
        (Outcome("surv2yr", ("1", "0"), event_name="death within two years"), "death within two years"),
    ],
)
def test_the_event_reads_well_after_risk_of(outcome, event):
    assert outcome.event == event


@pytest.mark.parametrize(
    ("step", "options", "code"),
    [
        (Harmonise(by="scanner"), {}, "no-batches"),
        (Harmonise(by="centre", reference="C"), {}, "unknown-reference"),
        (Harmonise(by="centre", reference="A"), {"test_centres": ["A"]}, "no-batches"),
        (Harmonise(by="centre", preserve=("bmi",)), {}, "unknown-variable"),
        (Transform(log=("psa",)), {}, "unknown-variable"),
        (Transform(), {"test_centres": ["C"]}, "unknown-centre"),
        (Transform(), {"test_from": "2020-01-01"}, "cannot-split"),
        (Transform(), {"test_share": 0.99}, "cannot-split"),
    ],
)
def test_a_recipe_that_cannot_run_is_refused_before_any_work(step, options, code):
    recipe, progress = load_recipe(), []
    recipe = recipe.model_copy(update={"steps": (step, *recipe.classifiers)})
    table = with_feature().assign(centre=["A"] * 60 + ["B"] * 60)
    with pytest.raises(Refusal) as refused:
        radcore.train(
            table, "relapse", clinical="age", recipe=recipe, progress=lambda *a: progress.append(a), **options
        )
    assert (refused.value.finding.code, progress) == (code, [])


@pytest.mark.parametrize("options", [{"scheme": "centre"}, {"test_centres": ["A"]}])
def test_one_centre_is_named_as_why_none_can_be_left_out(options):
    with pytest.raises(Refusal, match="All patients are from one centre, A,"):
        radcore.train(with_feature().assign(centre="A"), "relapse", clinical="age", **options)
