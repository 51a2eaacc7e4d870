"""Splines, interactions, logarithms and the coding of levels, against rms and against known truths."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from radcore.domain.findings import Refusal
from radcore.domain.levels import levels_of, ordered_levels
from radcore.domain.variables import Variable
from radcore.modelling.splines import harrell_knots
from radcore.predict.explain import shapley
from radcore.predict.nomogram import read_off
from radcore.predict.nomogram_layout import lay_out
from radcore.predict.predictor import InputValues, dataset_values, spline_basis
from radcore.predict.score import score
from radcore.predict.trust import FAR_OUTSIDE, unusual_cases
from radcore.report.formula import written_out
from radcore.schemas.recipe import load_recipe
from radcore.schemas.steps import ClinicalTerms, Merge
from radcore.services.training.in_table import train_dataset
from radcore.tables.dataset import build_dataset
from tests.support.oracles import expected, oracle_table
from tests.support.planted import fit, quick

RMS = expected("expected_terms")


def dataset_of(table, clinical=None):
    names = clinical or [name for name in table if name != "y"]
    return build_dataset(table[["y", *names]].assign(patient=range(len(table))), "y", clinical=names)[0]


def simulated(log_odds, count=600, seed=0):
    """Synthetic patients, whose true log-odds are a function of their table."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "weight": random.normal(70, 10, count),
            "crp": random.lognormal(1, 1, count),
            "smoker": random.choice(["no", "yes"], count, p=[0.4, 0.6]),
            "stage": random.choice(["I", "II", "III", "IV"], count, p=[0.2, 0.5, 0.2, 0.1]),
        }
    )
    return table.assign(y=(random.random(count) < expit(log_odds(table))).astype(int))


def log_odds_of(model, **values):
    count = max(map(np.size, values.values()))
    cases = InputValues(count, {name: np.broadcast_to(np.array(one, float), count) for name, one in values.items()})
    return logit(score(model, cases, fill_missing=True).risks)


@pytest.fixture(scope="module")
def as_in_rms():
    dataset = dataset_of(oracle_table("cohort"), ["bmi", "nonseminoma", "enhancement", "age", "radscore"])
    recipe = quick("logistic", folds=2, refits=0).with_terms("bmi", "bmi:nonseminoma, age*radscore")
    return train_dataset(dataset, recipe, jobs=1), dataset_values(dataset)


@pytest.mark.parametrize("count", range(3, 8))
def test_knots_and_basis_equal_rms(count):
    volume = oracle_table("cohort").volume.to_numpy()
    samples = {"all": volume, "first60": volume[:60], "floored": np.maximum(volume, np.quantile(volume, 0.2))}
    for name, values in samples.items():
        assert_allclose(harrell_knots(values, count), RMS["knots"][name][str(count)], rtol=1e-12, err_msg=name)
    assert_allclose(spline_basis(volume[:8], harrell_knots(volume, 5)), RMS["basis"], atol=1e-12)


def test_risks_and_the_written_formula_equal_rms(as_in_rms):
    run, cases = as_in_rms
    assert_allclose(score(run.model, cases).risks[:20], RMS["risks"], atol=1e-8)
    ours = sorted(float(weights[0]) for weights in written_out(run.model).values())
    assert_allclose(ours, sorted(RMS["coefficients"].values()), atol=1e-6)


def test_odds_ratios_and_joint_tests_equal_rms(as_in_rms):
    run, _ = as_in_rms
    (ratio,) = (one for one in run.odds_ratios if "quartiles" in one.term and one.term.endswith("is 1"))
    value, error = RMS["bmi_quartiles_in_nonseminoma"]
    assert_allclose(np.log([ratio.odds_ratio, *ratio.ci]), value + error * np.array([0, -1.959964, 1.959964]), 1e-5)
    theirs = np.column_stack([RMS["tests"]["chi_square"], RMS["tests"]["df"]])[[0, 2, 3, 5, 6, 8, 10, 13]]
    assert_allclose([(test.chi_square, test.degrees_of_freedom) for test in run.term_tests], theirs, rtol=1e-5)


def test_shapley_values_of_a_product_are_the_mean_over_both_orders(as_in_rms):
    run, cases = as_in_rms
    model, names = run.model, [entry.name for entry in run.model.inputs_of()]
    explained = shapley(model, cases, cases)
    assert_allclose(explained.values[..., 1].sum(axis=1) + explained.base[1], logit(score(model, cases).risks))

    def mean_with(*known):
        return log_odds_of(model, **cases.values | {name: cases.values[name][0] for name in known}).mean()

    gains = mean_with("age") - mean_with(), mean_with("age", "radscore") - mean_with("radscore")
    assert explained.values[0, names.index("age"), 1] == pytest.approx(np.mean(gains))


def test_the_nomogram_gives_the_models_risk_on_lines_that_never_turn_back(as_in_rms):
    run, cases = as_in_rms
    nomogram, rows = lay_out(run.model), range(0, cases.count, 6)
    totals = [sum(read_off(run.model, nomogram, cases.take(np.arange(cases.count) == row)).points) for row in rows]
    assert_allclose(list(map(nomogram.risk, totals)), score(run.model, cases).risks[rows], atol=1e-12)
    bmi = next(axis for axis in nomogram.axes if axis.variable.name == "bmi")
    assert {line.given["nonseminoma"] for line in bmi.lines} == {0, 1}
    assert len(bmi.lines) > 2
    for line in bmi.lines:
        points = bmi.curve(np.linspace(*line.span, 99), line.given)
        assert np.abs(np.diff(points)).sum() == pytest.approx(np.ptp(points), abs=0.1)
        assert [tick.at * 100 for tick in line.ticks] == pytest.approx(
            [bmi.points(float(tick.label), line.given) for tick in line.ticks]
        )
    assert max(axis.ends[1] for axis in nomogram.axes) == pytest.approx(100)


def test_the_default_recovers_a_u_shape_and_an_interaction():
    def truth(table):
        return (
            ((table.weight - 70) / 10) ** 2 / 2 - 1 + np.where(table.smoker == "yes", 0.8, -0.8) * np.log(table.crp / 3)
        )

    recipe = load_recipe("standard").with_terms("weight", "crp:smoker")
    model = fit(recipe, dataset_of(simulated(truth, 1500)))
    thin, usual, heavy = log_odds_of(model, weight=[55, 70, 85])
    assert (thin + heavy) / 2 - usual == pytest.approx(1.125, abs=0.35)
    slopes = [np.diff(log_odds_of(model, crp=[1, np.e], smoker=smoker))[0] for smoker in (0, 1)]
    assert slopes == pytest.approx([-0.8, 0.8], abs=0.25)


@pytest.mark.parametrize(("recipe", "is_plain"), [("standard", False), ("auto", False), ("logistic", True)])
def test_only_the_default_recipes_log_order_and_choose_the_reference(recipe, is_plain):
    terms = fit(load_recipe(recipe), dataset_of(simulated(lambda table: 0 * table.crp))).predictor.regression.terms
    assert [term.input for term in terms if term.transform == "log"] == ([] if is_plain else ["crp"])
    levels = [(term.level, *term.other_levels) for term in terms if term.level is not None]
    assert levels == ([(1,), (1,), (2,), (3,)] if is_plain else [(0,), (0,), (2, 3), (3,)])


def test_a_stage_that_training_never_saw_is_flagged_and_follows_its_neighbour():
    dataset = dataset_of(simulated(lambda table: 2.0 * (table.stage == "III") - 1), ["stage"])
    model = fit(load_recipe("standard"), dataset.take(np.flatnonzero(dataset.clinical[:, 0] < 3)))
    assert np.ptp(log_odds_of(model, stage=[2, 3])) == 0
    (finding,) = unusual_cases(model, InputValues(1, {"stage": np.array([3.0])}))[0]
    assert finding.code == FAR_OUTSIDE
    assert 'only score it as "III"' in finding.remedy
    assert [tick.label for tick in lay_out(model).axes[0].lines[0].ticks if tick.label == "IV"] == []


def test_a_rare_level_is_flagged_until_it_is_merged():
    table = simulated(lambda table: 0 * table.crp, 120)
    table.loc[table.index[table.stage == "IV"][3:], "stage"] = "III"
    dataset, plain = dataset_of(table, ["stage"]), quick("logistic", folds=2, refits=0)
    (finding,) = (one for one in train_dataset(dataset, plain, jobs=1).findings if one.code == "rare-level")
    assert "IV (3 patients)" in finding.message
    step = ClinicalTerms(merge=(Merge(variable="Stage", levels=("iii", "IV")),))
    run = train_dataset(dataset, plain.model_copy(update={"steps": (step, plain.steps[-1])}), jobs=1)
    assert "rare-level" not in {one.code for one in run.findings}
    assert expit(log_odds_of(run.model, stage=[2, 3])) == pytest.approx(table.y[table.stage.isin(["III", "IV"])].mean())
    assert run.odds_ratios[-1].term.endswith("III or IV")


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        ({"splines": "stage"}, "It is a category"),
        ({"splines": "height"}, "the clinical variables are"),
        ({"interactions": "crp:crp"}, "with itself"),
        ({"interactions": "crp"}, "is not two variables"),
        ({"splines": "crp", "knots": 9}, "Knots must be at most 7"),
        ({"knots": 3}, "No variable has a spline"),
    ],
)
def test_terms_that_cannot_be_made_are_refused(asked, reason):
    with pytest.raises(Refusal, match=reason):
        fit(load_recipe("standard").with_terms(**asked), dataset_of(simulated(lambda table: 0 * table.crp, 60)))


@pytest.mark.parametrize(
    "order",
    [
        "I, IIA, IIB, III, IV",
        "Stage 0, Stage I, Stage II, Stage IV",
        "pTa, pTis, pT1a, pT1b, pT2, pT4",
        "1a, 1b, 2a, 3, 4",
        "G1, G2, G3",
        "very low, low, moderate, high, very high",
        "well differentiated, moderately differentiated, poorly differentiated, undifferentiated",
        "<5, 5-10, >10",
        "up to 20 mm, 21 to 50 mm, over 50 mm",
        "none, 1 to 3, over 3",
        "none, 1-3, 4+",
        "0, 1 or 2, 3 or more",
        "under 40, 40 to 59, at least 60",
        "2 cm or less, between 2 and 5 cm, more than 5 cm",
    ],
)
def test_stages_and_grades_stand_in_their_natural_order(order):
    levels = tuple(order.split(", "))
    assert levels_of(sorted(levels, reverse=True)) == levels
    assert ordered_levels(Variable("x", "x", levels=levels[::-1])) == list(range(len(levels)))[::-1]


def test_codes_and_names_have_no_order_and_tx_stands_outside_it():
    for levels in (("1", "2", "3"), ("A", "B", "C"), ("site 1", "site 2", "site 3"), ("low", "left", "high")):
        assert ordered_levels(Variable("centre", "Centre", levels=levels)) == []
    assert ordered_levels(Variable("isup_grade", "Grade", levels=("1", "2", "3"))) == [0, 1, 2]
    assert ordered_levels(Variable("t", "T", levels=("T1", "T2", "T3", "Tx"))) == [0, 1, 2]
