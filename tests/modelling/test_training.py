"""Schemes, small cohorts, and the reasons to stop."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radcore.domain.findings import Refusal
from radcore.domain.variables import Variable
from radcore.modelling.cohort import TrainingCohort, patient_folds
from radcore.predict.predictor import dataset_values
from radcore.predict.score import score
from radcore.schemas.recipe import Recipe, builtin_recipes, load_recipe, parse_toml
from radcore.schemas.run import TrainingRun
from radcore.services.jobs.journal import journal_at
from radcore.services.training.in_table import train_dataset
from tests.support.planted import cohort, fit, quick

HISTOLOGIES = "Epidermoid tumor", "Leydig cell", "Embryonal cell carcinoma", "Classic seminoma"


def train(dataset, name="standard", **validation):
    return train_dataset(dataset, quick(name, **validation), jobs=1)


def codes(run):
    return {finding.code for finding in run.findings}


def with_variable(dataset, values, levels=()):
    variables = (*dataset.variables, Variable("extra", "Extra", levels=levels))
    return replace(dataset, clinical=np.column_stack([dataset.clinical, values]), variables=variables)


@given(st.lists(st.tuples(st.integers(0, 15), st.integers(0, 2)), min_size=8, max_size=60), st.integers(2, 10))
def test_folds_and_shuffles_keep_patients_whole(rows, count):
    patients, labels = np.array([*rows, (20, 0), (21, 1), (22, 2)]).T
    for train_rows, test_rows in patient_folds(labels, patients, count, np.random.default_rng(0)):
        assert not set(patients[train_rows]) & set(patients[test_rows])
        assert set(labels[train_rows]) == {0, 1, 2}
    dataset = cohort((30, 30, 30), per_patient=False).take(np.arange(len(labels)))
    shuffled = TrainingCohort.of(replace(dataset, patients=patients, labels=labels)).shuffled(np.random.default_rng(0))

    def outcomes(of):
        return sorted(sorted(set(of[patients == patient])) for patient in set(patients))

    assert outcomes(shuffled.labels) == outcomes(labels)


def test_a_run_compares_four_models_and_survives_json():
    run = train(cohort(signal=2, lesions=2), repeats=2)
    assert list(run.compared) == ["combined", "radiomics", "clinical", "size"]
    assert run.auc == pytest.approx(np.mean(run.compared["combined"].fold_aucs))
    assert len(run.compared["combined"].fold_aucs) == 10
    assert len(set(run.patients)) == len(run.patients) == run.sample_size.patients == 70
    grades = ["Grade: low against high", "Grade: medium against high"]
    assert [ratio.term for ratio in run.odds_ratios] == ["Age (years)", *grades, "Rad-score"]
    assert [ratio.term for ratio in run.odds_ratios if ratio.p is None] == ["Rad-score"]
    assert run.selection_frequency["original_glcm_F0"] == 1
    assert TrainingRun.model_validate_json(run.model_dump_json()) == run


@pytest.mark.parametrize("name", ["standard", "renal-ct-subtype"])
def test_three_classes_of_lesions_in_two_series(name):
    run = train(cohort((25, 25, 25), lesions=2, signal=2.5, series=("a", "b"), per_patient=False), name, refits=1)
    assert run.auc > 0.85 and len(run.patients) == 2 * len(set(run.patients))
    assert np.allclose(run.predictions().probabilities.sum(axis=1), 1)
    assert ("series:a" in run.compared) == (name != "standard")
    assert all(ratio.ci[0] < ratio.odds_ratio < ratio.ci[1] for ratio in run.odds_ratios)


@pytest.mark.parametrize("name", ["standard", "auto", "testis-mri-seminoma", "testis-nodes-ct", "renal-ct-subtype"])
def test_five_patients_of_a_class_are_enough(name):
    run = train(cohort((6, 5), signal=1), name, folds=10, refits=2)
    assert "fewer-folds" in codes(run) and len(run.compared["size"].fold_aucs) == 5
    assert run.sample_size.needed > 11


def test_the_order_of_the_columns_changes_nothing():
    dataset = cohort(signal=1)
    turned = replace(dataset, features=dataset.features[:, ::-1], feature_names=dataset.feature_names[::-1])
    assert fit(load_recipe("auto"), turned).predictors == fit(load_recipe("auto"), dataset).predictors


def test_a_lasso_that_keeps_nothing_leaves_the_clinical_model():
    dataset = cohort()
    blind = replace(dataset, features=np.argsort(np.argsort(dataset.labels, kind="stable"))[:, None] % 5 + 1.0)
    run = train(replace(blind, feature_names=("original_glcm_F0",)))
    assert run.model.predictor == run.model.predictors["clinical"]
    assert "leaves the clinical model" in next(f.message for f in run.findings if f.code == "no-features-kept")


def test_one_wild_value_does_not_cost_the_rad_score():
    dataset, recipe = cohort((60, 60), signal=2), Recipe(steps=[{"step": "lasso"}, {"step": "combine"}])
    wild = dataset.features.copy()
    wild[:, 1] = wild[:, 0]
    wild[dataset.labels.argmin(), 0] = 1e4
    new = cohort((300, 300), signal=2, seed=1)
    new.features[:, 1] = new.features[:, 0]
    risks = score(fit(recipe, replace(dataset, features=wild)), dataset_values(new)).risks
    assert np.mean((risks - new.labels) ** 2) < 0.15


def test_four_patients_of_a_class_stop_training():
    with pytest.raises(Refusal, match="'yes' has 4 patients"):
        train(cohort((30, 4), lesions=3))


@pytest.mark.parametrize(
    ("disguise", "levels"),
    [
        (lambda y, noise: 1 - y, ("a", "b")),
        (lambda y, noise: y * 2 + (noise > 0), ("a", "b", "c", "d")),
        (lambda y, noise: np.where(y, 1, 2 * (noise > 0)), ("a", "b", "c")),
        (lambda y, noise: y + noise / 100, ()),
        (lambda y, noise: np.where(y, noise, np.nan), ()),
    ],
)
def test_the_outcome_in_disguise_stops_training(disguise, levels):
    dataset = cohort()
    with pytest.raises(Refusal, match=r"extra: .* in disguise"):
        train(with_variable(dataset, disguise(dataset.labels, dataset.features[:, 3]), levels))


def test_a_feature_that_truly_separates_only_warns():
    run = train(cohort(signal=12))
    assert run.auc == 1 and "separating-predictor" in codes(run)
    assert 0.85 < run.compared["combined"].auc_ci[0] < 0.99


def test_each_centre_in_turn_and_named_centres():
    dataset = cohort(signal=2)
    assert len(train(dataset, scheme="centre").compared["combined"].fold_aucs) == 3
    run = train(dataset, test_centres=["North"])
    assert run.kind == "held-out" and set(run.patients) == set(dataset.patients[dataset.context["centre"] == "north"])
    with pytest.raises(Refusal, match="No patient has a centre"):
        train(replace(dataset, context={}), scheme="centre")


def test_optimism_is_taken_from_the_apparent_auc():
    figures = train(cohort(), "logistic", scheme="optimism").compared["clinical"]
    assert 0.02 < figures.optimism < 0.15
    assert figures.auc == pytest.approx(figures.auc_apparent - figures.optimism)


def test_optimism_is_not_believed_of_a_model_that_memorises_its_patients():
    forest = Recipe(steps=[{"step": "trees", "count": 20}]).validated_by(scheme="optimism", refits=0)
    run = train_dataset(cohort(), forest, jobs=1)
    assert run.compared["radiomics"].auc_apparent > 0.95 and run.auc == pytest.approx(0.5, abs=0.12)
    assert "optimism-missed" in codes(run) and "left out" in run.model.performance["radiomics"].scheme


@pytest.mark.parametrize("rebalancing", [{"step": "undersample"}, {"step": "svm", "balanced": True, "costs": [1]}])
def test_rebalancing_leaves_new_patients_risks_calibrated(rebalancing):
    recipe = Recipe(steps=[rebalancing, *[{"step": "logistic"}] * (rebalancing["step"] != "svm")])
    model, new = fit(recipe, cohort((450, 50), features=4, signal=1)), cohort((1800, 200), features=4, signal=1, seed=1)
    assert score(model, dataset_values(new)).risks.mean() == pytest.approx(0.1, abs=0.03)


def test_combat_serves_a_new_patient_of_a_known_centre_and_refuses_another():
    def shifted(dataset):
        return replace(dataset, features=dataset.features + 5 * (dataset.context["centre"] == "west")[:, None])

    recipe = Recipe(steps=[{"step": "harmonise", "by": "centre"}, {"step": "lasso"}])
    model, new = fit(recipe, shifted(cohort((90, 90), signal=2))), shifted(cohort((150, 150), signal=2, seed=1))
    risks, west = score(model, dataset_values(new)).risks, new.context["centre"] == "west"
    assert risks[west].mean() == pytest.approx(new.labels[west].mean(), abs=0.1)
    assert score(model, dataset_values(new.take(np.array([2])))).risks[0] == pytest.approx(risks[2])
    with pytest.raises(Refusal, match="'east'"):
        score(model, dataset_values(replace(new, context={"centre": np.full(len(new), "east")})))


def test_a_run_says_that_combat_cannot_correct_a_centre_left_out():
    recipe = Recipe(steps=[{"step": "harmonise", "by": "centre"}, {"step": "lasso"}]).validated_by(repeats=1, refits=0)
    assert "unseen-batch" in codes(train_dataset(cohort(), recipe.validated_by(scheme="centre"), jobs=1))
    assert "unseen-batch" not in codes(train_dataset(cohort(), recipe, jobs=1))


def test_the_reliability_filter_drops_a_feature_that_a_reader_biases():
    dataset, recipe = cohort(signal=3), Recipe(steps=[{"step": "reliability"}, {"step": "lasso"}])
    biased = dataset.features + 3 * (np.arange(30) == 0)
    assert "original_glcm_F0" in fit(recipe, dataset).predictor.features
    assert "original_glcm_F0" not in fit(recipe, replace(dataset, repeats={"b": biased})).predictor.features


def test_screening_keeps_the_variable_that_matters():
    dataset = cohort((200, 200))
    informed = with_variable(dataset, dataset.labels + dataset.features[:, 0])
    recipe = Recipe(steps=[{"step": "screen", "stepwise_p": 0.01}, {"step": "combine"}])
    assert fit(recipe, informed).predictor.inputs == ("extra",)


@pytest.mark.parametrize(("name", "counts"), [("testis-mri-germ-cell", (12, 30)), ("testis-mri-seminoma", (10, 20))])
def test_the_mri_recipes_regroup_one_histology_column(name, counts):
    dataset = cohort((12, 10, 20), features=12)
    outcome = replace(dataset.outcome, classes=("Non germ cell", "Nonseminoma", "SEMINOMA"))
    assert train(replace(dataset, outcome=outcome), name, folds=2, refits=0).model.origin.class_counts == counts


@pytest.mark.parametrize(
    ("name", "classes", "counts"),
    [
        ("testis-mri-germ-cell", HISTOLOGIES, (11, 15)),
        ("testis-mri-seminoma", HISTOLOGIES, (7, 8)),
        ("renal-ct-nomogram", ("angiomyolipoma", "oncocytoma", "clear_cell_rcc", "Chromophobe"), (6, 15)),
    ],
)
def test_a_benign_lesion_that_a_recipe_does_not_name_is_never_the_event(name, classes, counts):
    dataset = cohort((5, 6, 7, 8))
    named = replace(dataset, outcome=replace(dataset.outcome, classes=classes))
    assert fit(load_recipe(name), named).origin.class_counts == counts


def test_a_run_resumes_from_its_journal_with_the_same_numbers(tmp_path):
    dataset, recipe, counts = cohort(signal=1), quick("standard", permutations=2), []

    def stop_midway(done, *_):
        if done == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), journal_at(tmp_path / "fits") as journal:
        train_dataset(dataset, recipe, jobs=1, progress=stop_midway, journal=journal)
    with journal_at(tmp_path / "fits") as journal:
        resumed = train_dataset(dataset, recipe, jobs=1, progress=lambda done, *_: counts.append(done), journal=journal)
        other = train_dataset(cohort(seed=1), recipe, jobs=1, journal=journal)
    assert counts[:2] == [0, 8]
    assert resumed == train_dataset(dataset, recipe, jobs=1)
    assert other == train_dataset(cohort(seed=1), recipe, jobs=1)


@pytest.mark.parametrize("name", builtin_recipes())
def test_a_recipe_prints_as_toml_that_reads_back(name):
    recipe = load_recipe(name)
    assert recipe.name == name and parse_toml(Recipe, recipe.to_toml().encode(), name) == recipe
