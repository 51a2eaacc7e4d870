import json

import numpy as np
import pandas as pd
import pytest

import radcore
from radcore.domain.findings import Refusal
from tests.support import command
from tests.support.oracles import ORACLES, expected, oracle_table

RISKS = ["p_a", "p_b"]


@pytest.fixture
def cohort():
    return oracle_table("cohort")[["y", *RISKS]]


def test_the_command_prints_what_r_computes(tmp_path):
    options = "--outcome", "y", "--risk", "p_a", "--risk", "p_b"
    printed = json.loads(command.radcore("evaluate", ORACLES / "cohort.csv", *options, "--json").stdout)
    assert printed == radcore.evaluate(oracle_table("cohort"), "y", RISKS)
    roc, curves = expected()["roc"], expected("expected_dcurves")
    assert printed["delong_p"] == pytest.approx(roc["paired_delong"]["p"], abs=1e-10)
    for risk in RISKS:
        found, calibration = printed["models"][risk], expected()["calibration"][risk]
        assert [found["auc"], *found["auc_ci"]] == pytest.approx([roc[risk]["auc"], *roc[risk]["ci95"]], abs=1e-10)
        ours = found["brier"], found["calibration_slope"], found["calibration_in_the_large"]
        assert ours == pytest.approx(
            (calibration["val_prob"]["Brier"], calibration["slope"], calibration["citl"]), abs=1e-8
        )
        benefit = [found["net_benefit"][f"{threshold:.2f}"] for threshold in curves["thresholds"]]
        assert benefit == pytest.approx(curves[risk]["net_benefit"], abs=1e-12)
        assert list(found["net_benefit"]) == [f"0.{step:02}" for step in range(1, 100)]

    text = command.radcore("evaluate", ORACLES / "cohort.csv", *options, "--report", tmp_path / "risks.pdf").stdout
    assert "0.837 (0.771 to 0.903)" in text and "Supplied predictions" in text
    assert (tmp_path / "risks.pdf").read_bytes().startswith(b"%PDF")


def test_one_risk_has_no_comparison(cohort):
    assert "delong_p" not in radcore.evaluate(cohort, "y", "p_a")


def test_percentages_are_read_where_they_say_so(cohort):
    cohort["p_a"] = cohort.p_a.round(2)
    cohort["risk (%)"], cohort["typed"] = (100 * cohort.p_a).round(), [f"{risk:.0%}" for risk in cohort.p_a]
    with_unit, typed, plain = radcore.evaluate(cohort, "y", ["risk (%)", "typed", "p_a"])["models"].values()
    assert with_unit == typed == plain


@pytest.mark.parametrize("scale", [100, -1])
def test_scores_are_refused_with_their_row(cohort, scale):
    with pytest.raises(Refusal, match=r"row \d+: .* is not a risk"):
        radcore.evaluate(cohort.assign(p_a=cohort.p_a * scale), "y", "p_a")


def test_an_incomplete_row_leaves_every_model(cohort):
    gappy = cohort.astype(float)
    gappy.loc[0, "p_b"] = gappy.loc[1, "y"] = np.nan
    with pytest.warns(UserWarning, match="2 rows"):
        assert radcore.evaluate(gappy, "y", RISKS)["models"] == radcore.evaluate(cohort[2:], "y", RISKS)["models"]


def test_words_need_their_event_named(cohort):
    worded = cohort.assign(y=np.where(cohort.y, "relapse", "well"))
    with pytest.raises(Refusal, match="as the event"):
        radcore.evaluate(worded, "y", "p_a")
    named = radcore.evaluate(worded, "y", "p_a", positive="relapse")
    assert named["models"] == radcore.evaluate(cohort, "y", "p_a")["models"]


def test_copies_of_a_patient_do_not_narrow_the_interval(cohort):
    copies = pd.concat([cohort.assign(who=cohort.index)] * 4)
    once, four_times = radcore.evaluate(cohort, "y", "p_a"), radcore.evaluate(copies, "y", "p_a", patient="who")
    assert four_times["interval_method"] == "bootstrap of patients"
    assert four_times["models"]["p_a"]["auc_ci"] == pytest.approx(once["models"]["p_a"]["auc_ci"], abs=0.012)


@pytest.mark.parametrize("risks", [[0.3] * 4, [0.1, 0.2, 0.8, 0.9], [0, 1, 1, 1]])
def test_an_undefined_slope_is_null_with_its_reason(risks):
    with pytest.warns(UserWarning):
        found = radcore.evaluate(pd.DataFrame({"y": [0, 0, 1, 1], "p": risks}), "y", "p")
    assert json.loads(json.dumps(found, allow_nan=False))["models"]["p"]["calibration_slope"] is None


def test_the_command_judges_a_time_to_an_event(tmp_path):
    options = ["--outcome", "status", "--time", "months", "--horizon", "36", "--competing", "2", "--risk", "p_a"]
    table, report = ORACLES / "survival" / "cohort.csv", tmp_path / "risks.html"
    printed = json.loads(command.radcore("evaluate", table, *options, "--json", "--report", report).stdout)
    assert printed == radcore.evaluate(table, "status", "p_a", time="months", horizon=36, competing=2)
    text = report.read_text(encoding="utf-8")
    assert "status = 1 by 36 months" in text and "Scaled Brier" in text and "Hosmer" not in text


@pytest.mark.parametrize(("options", "remedy"), [({"time": "months"}, "--horizon"), ({"horizon": 36}, "--time")])
def test_a_time_and_a_horizon_need_each_other(options, remedy):
    with pytest.raises(Refusal, match=remedy):
        radcore.evaluate(oracle_table("survival/cohort"), "relapse", "p_a", **options)
