"""``radcore predict`` and its Python call under a Cox model."""

import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import radcore
from radcore.cli.main import commands
from radcore.domain.findings import Refusal
from radcore.predict.over_time import offered_horizons
from radcore.schemas.recipe import load_recipe

RANDOM = np.random.default_rng(5)
TREATED = np.arange(120) % 2
ENDS = RANDOM.exponential(np.column_stack([np.full(120, 90), np.where(TREATED, 60, 25), np.full(120, 80)]))
TABLE = pd.DataFrame({"patient": [f"P{n}" for n in range(120)], "treated": TREATED, "months": 2 + ENDS.min(axis=1)})
TABLE["relapse"] = ENDS.argmin(axis=1)


@pytest.fixture(scope="module", params=["alone", "competing"])
def run(request, tmp_path_factory):
    folder, competing = tmp_path_factory.mktemp("cox"), 2 if request.param == "competing" else None
    table = TABLE if competing else TABLE.assign(relapse=TABLE.relapse % 2)
    recipe = load_recipe("cox").validated_by(folds=3, repeats=1, refits=40)
    timed = {"time": "months", "horizons": [24, 12], "competing": competing, "threshold": "30%", "on_findings": list}
    radcore.train(table, "relapse", clinical=["treated"], recipe=recipe, jobs=1, output=folder / "run", **timed)
    return folder / "run"


def predict(*arguments):
    return CliRunner().invoke(commands, ["predict", *map(str, arguments)])


def by_hand(model, treated, horizon):
    """The product-limit sum over the stored baselines, one step at a time."""
    predictor = model.predictor
    causes = [(one.regression, one.baseline) for one in filter(None, (predictor, predictor.competing))]
    ratios = [np.exp(one.intercepts[0] + one.weights[0, 0] * treated) for one, _ in causes]
    if not predictor.competing:
        return 1 - np.exp(-ratios[0] * predictor.baseline.values[predictor.baseline.times <= horizon][-1])
    steps = [
        (time, cause, hazard)
        for cause, (_, baseline) in enumerate(causes)
        for time, hazard in zip(baseline.times, np.diff(baseline.values, prepend=0), strict=True)
    ]
    free, risk = 1.0, 0.0
    for _, cause, hazard in sorted(step for step in steps if step[0] <= horizon):
        risk += free * ratios[0] * hazard * (cause == 0)
        free *= 1 - ratios[cause] * hazard
    return risk


@pytest.mark.parametrize("horizon", [None, 12, 30.5])
def test_the_risk_is_by_the_horizon_asked_for_and_the_threshold_by_the_first_alone(run, horizon, tmp_path):
    (table := tmp_path / "new.csv").write_text("patient,treated\nA,0\nB,1\nC,\n")
    result = predict(run, "--table", table, *(["--horizon", horizon] if horizon else []))
    printed, loaded, by = pd.read_csv(io.StringIO(result.stdout)), radcore.load_model(run), horizon or 24
    assert printed.risk[:2].tolist() == pytest.approx([by_hand(loaded.model, treated, by) for treated in (0, 1)])
    np.testing.assert_allclose(loaded.predict(table, horizon=horizon).risk, printed.risk)
    assert (printed.risk_low < printed.risk)[:2].all() and (printed.risk < printed.risk_high)[:2].all()
    assert set(zip(printed.horizon, printed.horizon_unit, strict=True)) == {(by, "months")}
    assert printed.risk_group.fillna("").tolist() == ["High risk", "Low risk", ""]
    assert f"Risk of relapse by {by} months." in result.stderr
    assert ("at_or_above_threshold" in printed) == (horizon is None)


def test_the_curve_and_the_reasons_belong_to_the_horizon(run):
    loaded = radcore.load_model(run)
    shown, _ = loaded.assess(values={"treated": 1}, horizon=18)
    curve, timing = shown.curve, loaded.model.outcome.timing
    assert curve.at_horizon(curve.risks) == pytest.approx(shown.risk.value)
    assert (curve.at_horizon(curve.low), curve.at_horizon(curve.high)) == pytest.approx(shown.risk.interval)
    assert curve.times[-1] == timing.longest == np.floor(TABLE.months.nlargest(5).min())
    assert curve.risks[-1] == pytest.approx(by_hand(loaded.model, 1, timing.longest))
    assert curve.at_horizon(curve.risks) < curve.at_horizon(curve.cohort) < by_hand(loaded.model, 0, 18)
    assert shown.explanation.base_risk == pytest.approx(by_hand(loaded.model, 0, 18))
    assert offered_horizons(loaded.model) == [
        time for time in (3, 6, 12, 18, 24, 36, 48, 60, 84) if time <= timing.longest
    ]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (["730"], "as far as its patients were followed"),
        (["0"], "gives risks up to"),
        (["nan"], "gives risks up to"),
        (["12", "--horizon", "24"], "given twice"),
    ],
)
def test_a_horizon_that_cannot_be_used_is_refused(run, given, words):
    result = predict(run, "--set", "treated=1", "--horizon", *given)
    assert isinstance(result.exception, Refusal) and words in str(result.exception) and not result.stdout


def test_python_takes_one_number_and_is_warned_of_a_horizon_in_another_unit(run):
    loaded = radcore.load_model(run)
    for horizon in [12, 24], "2 years", True:
        with pytest.raises(Refusal, match="not one number"):
            loaded.predict(values={"treated": 1}, horizon=horizon)
    with pytest.warns(UserWarning, match="A horizon is in months"):
        assert loaded.predict(values={"treated": 1}, horizon=np.int64(2)).risk[0] == 0


def test_a_model_of_classes_has_no_horizon():
    with pytest.raises(Refusal, match="with no time to it"):
        radcore.load_model("steyerberg-residual-mass").predict(horizon=12)


def test_the_stability_range_between_horizons_is_that_of_a_model_trained_for_them():
    """Refits keep two hundred steps of their baselines, and here there are about 900 events."""
    random, times = np.random.default_rng(0), [91, 365, 730, 3652]
    age = random.integers(25, 85, 1500)
    ends = random.exponential(np.column_stack([np.full(1500, 6000), 3000 * np.exp((55 - age) / 30)]))
    table = pd.DataFrame({"age": age, "days": np.ceil(ends.min(axis=1)), "relapse": ends.argmin(axis=1)})
    recipe = load_recipe("cox").validated_by(folds=2, repeats=1, refits=40)
    between, exact = (
        radcore.train(table, "relapse", time="days", horizons=horizons, clinical=["age"], recipe=recipe, jobs=1)
        for horizons in ([1825], [1825, *times])
    )
    for time in times:
        found, expected = (one.assess(values={"age": 50}, horizon=time)[0].risk.interval for one in (between, exact))
        assert found == pytest.approx(expected, abs=0.1 * np.ptp(expected))
