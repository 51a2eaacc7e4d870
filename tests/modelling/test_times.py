"""Training on a time to an event, against R and by its invariances."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import radcore
from radcore.domain.findings import Refusal
from radcore.domain.follow_up import FollowUp
from radcore.domain.variables import Variable
from radcore.modelling.comparison import compare_runs
from radcore.predict.model_file import model_from_json, model_to_json
from radcore.predict.predictor import dataset_values
from radcore.predict.score import score
from radcore.schemas.run import TrainingRun
from radcore.services.models.nomogram import write_nomogram
from radcore.services.training.in_table import train_dataset
from radcore.stats.concordance import harrell_c
from tests.support.oracles import ORACLES, expected
from tests.support.planted import cohort, followed, quick


def plain_cox(outcome, **options):
    table, options = (
        ORACLES / "survival" / "cohort.csv",
        {"repeats": 1, "refits": 0, "jobs": 1, "on_findings": list} | options,
    )
    return radcore.train(
        table, outcome, time="months", horizons=36, clinical="age,marker,stage", recipe="cox", **options
    )


def first_five(trained, times):
    cases = dataset_values(trained.dataset.take(np.arange(5)))
    return np.column_stack([score(trained.model.at(time), cases).risks for time in times])


def train(dataset, name="standard", **validation):
    return train_dataset(dataset, quick(name, **validation), jobs=1)


def test_the_plain_cox_model_is_rs():
    trained, truth = plain_cox("relapse"), expected("survival/expected")["cox"]
    ratios, tests = trained.metrics["hazard_ratios"], trained.metrics["proportional_hazards"]
    assert [one["coefficient"] for one in ratios] == pytest.approx([*truth["coef"].values()], abs=1e-8)
    errors = [np.log(one["ci"][1] / one["hazard_ratio"]) / 1.959963984540054 for one in ratios]
    assert errors == pytest.approx([*truth["se"].values()], abs=1e-8)
    assert [*tests["by_variable"].values(), tests["p"]] == pytest.approx([*truth["proportional_hazards_p"].values()])
    assert first_five(trained, truth["times"]) == pytest.approx(np.array(truth["risk_first_five"]), abs=1e-8)


def test_a_competing_event_gives_riskregressions_cumulative_incidence():
    trained, truth = plain_cox("status", competing=2), expected("survival/expected")["cause_specific"]
    assert first_five(trained, truth["times"]) == pytest.approx(np.array(truth["risk_first_five"]), abs=1e-6)
    assert set(trained.predictions["status"]) == {"0", "1", "2"}


def test_writing_a_model_with_a_competing_event_warns_of_what_its_files_hold(tmp_path):
    for outcome, competing in (("relapse", None), ("status", 2)):
        told = []
        plain_cox(outcome, competing=competing, output=tmp_path, on_findings=told.extend)
        told += write_nomogram(tmp_path, tmp_path / "calculator.html", {})
        assert sum("share it only as you would" in str(finding) for finding in told) == 2 * bool(competing)


def test_the_c_index_is_the_mean_of_the_folds_in_the_files(tmp_path):
    plain_cox("relapse", repeats=2, output=tmp_path)
    folds = pd.read_csv(tmp_path / "folds.csv").groupby(["repeat", "fold"])
    each = [harrell_c(FollowUp(one.months.to_numpy(), one.relapse.to_numpy()), one.risk.to_numpy()) for _, one in folds]
    assert json.loads((tmp_path / "metrics.json").read_text())["c_index"] == pytest.approx(np.mean(each))


@pytest.mark.parametrize("scheme", ["cross-validation", "split", "temporal", "centre", "optimism"])
@pytest.mark.parametrize("competing", [0, 1 / 90])
def test_every_scheme_finds_a_planted_signal(scheme, competing):
    dataset = followed(cohort((80, 80), features=12), effect=1.3, competing=competing)
    run = train(dataset, scheme=scheme, folds=3)
    assert 0.68 < run.concordance < 0.88
    assert "original_glcm_F0" in run.model.predictor.features
    assert run.verdict.startswith("Radiomics adds to the clinical variables: C-index")
    assert (run.at(12).predictions().risks < run.predictions().risks).all()
    assert run.at(12).concordance == run.concordance
    follow_up, high = run.follow_up, run.timed.groups == 1
    assert follow_up.until(12).events[high].mean() > 2 * follow_up.until(12).events[~high].mean()
    assert TrainingRun.model_validate_json(run.model_dump_json()) == run


def test_the_auc_over_time_passes_through_the_validated_one():
    run = train(followed(cohort((60, 60), features=12), effect=1), folds=3)
    curves = run.timed.over_time
    for horizon in (12, 24):
        assert curves.auc["combined"][curves.times.index(horizon)] == pytest.approx(run.at(horizon).auc)
    assert np.mean(curves.brier["combined"]) < np.mean(curves.brier_without_model)
    assert compare_runs(run, run).difference == 0


def test_a_cohort_in_which_nobody_is_censored_trains_with_every_fold():
    run = train(followed(cohort((40, 40), features=12), effect=1, censoring=0), permutations=19)
    assert "5-fold" in run.scheme
    assert (run.permutation.statistic, run.permutation.p) == ("C-index", 0.05)
    assert run.permutation.shuffled.mean() == pytest.approx(0.5, abs=0.04)


def test_no_risk_is_given_past_the_follow_up_and_a_threshold_keeps_to_its_horizon():
    dataset = followed(cohort((40, 40), features=12), effect=1)
    model = train(dataset, folds=2).model.with_threshold(0.3, "given at training")
    longest = np.sort(dataset.follow_up.times)[-5]
    assert (model.at(24).threshold, model.at(longest).threshold) == (0.3, None)
    assert model.at(12).risk_of == "relapse by 12 months"
    with pytest.raises(Refusal, match=f"up to {longest:g} months"):
        model.at(longest + 1)


def test_an_edited_baseline_fails_the_self_check():
    stored = json.loads(model_to_json(train(followed(cohort(features=12), effect=1), folds=2).model))
    model_from_json(json.dumps(stored), "whole")
    stored["predictors"]["combined"]["baseline"]["values"][-1] += 0.1
    with pytest.raises(Refusal, match="self-check"):
        model_from_json(json.dumps(stored), "edited")


def test_the_time_in_another_unit_is_refused_as_a_predictor():
    dataset = followed(cohort(features=12))
    clinical, variables = np.column_stack([dataset.follow_up.times * 30]), (Variable("x", "x"),)
    with pytest.raises(Refusal, match="in disguise"):
        train(replace(dataset, clinical=clinical, variables=variables))


@pytest.mark.parametrize(("name", "timed"), [("logistic", True), ("testis-nodes-ct", True), ("cox", False)])
def test_a_recipe_for_the_other_kind_of_outcome_is_refused(name, timed):
    with pytest.raises(Refusal, match="time"):
        train(followed(cohort()) if timed else cohort(), name)


@pytest.mark.parametrize("name", ["auto", "renal-ct-nomogram"])
def test_other_recipes_find_a_planted_hazard(name):
    run = train(followed(cohort((70, 70), features=12), effect=1.3), name, folds=3, refits=0)
    assert 0.68 < run.concordance < 0.88
    assert "original_glcm_F0" in run.model.predictor.features
