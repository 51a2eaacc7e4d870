"""The measures of risks for a time to an event, against R, their definitions and the jackknife."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import radcore
from radcore.domain.dataset import Outcome
from radcore.domain.follow_up import FollowUp, Timing
from radcore.domain.hazards import risks_by
from radcore.domain.predictions import PredictionKind, Predictions
from radcore.stats.auc_intervals import Fold, compare_aucs
from radcore.stats.bootstrap import Patients
from radcore.stats.concordance import harrell_c, uno_c, validated_c_index, validated_timed_auc
from radcore.stats.confusion import confusion_at
from radcore.stats.cox import baseline_hazard, fit_cox
from radcore.stats.evaluation import evaluate_predictions
from radcore.stats.incidence import Censoring
from tests.support.needs import shared_data
from tests.support.oracles import expected, oracle_table

R, MORE, COHORT = expected("survival/expected"), expected("survival/expected_more"), oracle_table("survival/cohort")
EVERYONE = np.arange(len(COHORT))


def predictions(status="relapse", risk="p_a", rows=EVERYONE, patients=None):
    table = COHORT.iloc[rows]
    follow_up, risks = FollowUp(table.months.to_numpy(float), table[status].to_numpy()), table[risk].to_numpy()
    names = (rows if patients is None else patients).astype(str)
    outcome = Outcome(status, ("no", "yes"), timing=Timing("months", "months", (36,)))
    columns = names, names, follow_up.events.astype(int), np.column_stack([1 - risks, risks])
    return Predictions(PredictionKind.SUPPLIED, outcome, *columns, follow_up=follow_up, horizon=36)


@pytest.mark.parametrize(
    ("key", "status", "competing"), [("evaluate", "relapse", None), ("evaluate_competing", "status", 2)]
)
def test_evaluate_gives_what_r_does(key, status, competing):
    found = radcore.evaluate(COHORT, status, ["p_a", "p_b"], time="months", horizon=36, competing=competing)
    assert found["observed"] == pytest.approx(R[key]["observed"], abs=1e-10)
    assert found["auc_difference_p"] == pytest.approx(R[key]["auc_difference_p"], rel=0.02)
    tolerances = {"auc": 1e-8, "brier": 1e-8, "scaled_brier": 1e-8, "c_uno": 2e-3, "calibration_slope": 1e-7}
    for risk, statistics in R[key]["models"].items():
        for name, wanted in statistics.items():
            ours = found["models"][risk][name]
            ours = {threshold: ours[threshold] for threshold in wanted} if name == "net_benefit" else ours
            tolerance = {"rel": 0.02} if name == "auc_se" else {"abs": tolerances.get(name, 1e-10)}
            assert ours == pytest.approx(wanted, **tolerance), name


def test_the_c_index_is_paired_and_clustered_as_by_concordance():
    first, second = (evaluate_predictions(predictions(risk=risk)).c_index for risk in ("p_a", "p_b"))
    gap = compare_aucs(first, second).difference
    assert (gap.high - gap.value) / 1.959963984540054 == pytest.approx(MORE["c_index_difference_se"], abs=1e-10)
    clustered = evaluate_predictions(predictions(patients=EVERYONE // 3)).c_index
    assert clustered.standard_error == pytest.approx(MORE["c_index_se_by_patient"], abs=1e-10)


def test_the_calibration_line_and_curve_are_those_of_coxph():
    found = evaluate_predictions(predictions()).event.calibration
    assert found.line.intercept.value == pytest.approx(MORE["line"]["intercept"], abs=1e-8)
    assert found.line.slope.high - found.line.slope.value == pytest.approx(1.959964 * MORE["line"]["slope_se"])
    assert_allclose(found.curve.y[[0, -1]], MORE["curve_ends"], atol=1e-8)
    competing = evaluate_predictions(predictions("status")).event.calibration
    assert competing.line.slope.value == pytest.approx(MORE["fine_gray_slope"], abs=1e-7)


def test_with_a_competing_event_c_counts_the_pairs_of_wolbers():
    judged = predictions("status")
    times, status, risks = judged.follow_up.times, judged.follow_up.status, judged.risks.round(1)
    later = (times > times[:, None]) | ((times == times[:, None]) & (status != 1))
    pairs = (status == 1)[:, None] & (later | (status == 2))
    right = (risks < risks[:, None]) + (risks == risks[:, None]) / 2
    assert harrell_c(judged.follow_up, risks) == pytest.approx(right[pairs].mean())
    followed = Censoring(judged.follow_up).before(times)
    weights = pairs * (times <= 36)[:, None] / followed[:, None] / np.maximum(followed[:, None], followed)
    assert uno_c(judged.follow_up, risks, 36) == pytest.approx(np.average(right, weights=weights))


def test_folds_are_averaged_and_one_without_events_is_left_out():
    judged, patients = predictions(), Patients.named(EVERYONE)
    parts = [EVERYONE[:100], EVERYONE[100:]]
    folds = [Fold(rows, judged.probabilities[rows]) for rows in [*parts, np.flatnonzero(judged.labels == 0)[:5]]]
    mean = np.mean([harrell_c(judged.follow_up.take(rows), judged.risks[rows]) for rows in parts])
    assert validated_c_index(judged.follow_up, patients, folds).value == pytest.approx(mean)
    assert np.mean(validated_c_index(judged.follow_up, patients, folds, [0, 1, 1]).by_repeat) == pytest.approx(mean)
    once, twice = (validated_timed_auc(judged.follow_up, 36, patients, folds * repeats) for repeats in (1, 2))
    assert (twice.value, twice.standard_error) == pytest.approx((once.value, once.standard_error))
    assert once.standard_error == pytest.approx(R["evaluate"]["models"]["p_a"]["auc_se"], rel=0.1)


def estimates(evaluation):
    """Rows of a value and the upper limit of its interval."""
    event = evaluation.event
    curves = event.decisions.net_benefit, event.decisions.avoided
    line = event.calibration.line
    plain = [[one.value, one.high] for one in (event.auc.estimate, line.slope, line.intercept, line.in_the_large)]
    return np.array([*plain, *([curve.y[29], curve.high[29]] for curve in curves)])


def test_copies_of_a_patient_do_not_narrow_any_interval():
    once, copied = (estimates(evaluate_predictions(predictions("status", rows=np.tile(EVERYONE, n)))) for n in (1, 3))
    assert_allclose(np.diff(copied), np.diff(once), rtol=0.02)


@pytest.mark.slow
def test_the_intervals_are_as_wide_as_the_jackknifes():
    left_out = [
        estimates(evaluate_predictions(predictions("status", rows=np.delete(EVERYONE, row)))) for row in EVERYONE
    ]
    errors = np.std(left_out, axis=0)[:, 0] * np.sqrt(len(EVERYONE) - 1)
    assert_allclose(np.diff(estimates(evaluate_predictions(predictions("status"))))[:, 0] / 1.96, errors, rtol=0.06)


def test_the_confusion_matrix_agrees_with_the_decision_curve():
    judged = predictions("status")
    confusion, curves = confusion_at(judged, 0.3), evaluate_predictions(judged).event.decisions
    assert confusion.benefit == pytest.approx((curves.net_benefit.y[29], curves.avoided.y[29]))
    assert confusion.counts[1].sum() == pytest.approx(len(COHORT) * R["evaluate_competing"]["observed"])


def test_without_censoring_the_measures_are_those_of_classes():
    table = COHORT.assign(event=1, early=(COHORT.months <= 36).astype(int))
    timed = radcore.evaluate(table, "event", "p_a", time="months", horizon=36)["models"]["p_a"]
    plain = radcore.evaluate(table, "early", "p_a")["models"]["p_a"]
    for name in ("auc", "brier", "scaled_brier", "observed_over_expected", "net_benefit"):
        assert timed[name] == pytest.approx(plain[name])


def test_follow_up_that_stops_at_the_horizon_is_judged_as_just_before_it():
    table = COHORT.assign(months=COHORT.months.clip(upper=36.5), relapse=COHORT.relapse * (COHORT.months <= 36))
    found = radcore.evaluate(table, "relapse", "p_a", time="months", horizon=36.5)["models"]["p_a"]
    assert found["brier"] == pytest.approx(R["evaluate"]["models"]["p_a"]["brier"])


def test_rotterdam_validated_on_gbsg_gives_the_figures_of_mclernon():
    folder = shared_data("breast_survival")
    rotterdam, gbsg = (pd.read_csv(folder / name) for name in ("rotterdam_n2982.csv", "gbsg_n686.csv"))
    terms = [("size", "21 to 50 mm"), ("size", "over 50 mm"), ("nodes", "1 to 3"), ("nodes", "over 3"), ("grade", "3")]
    x, new = (np.column_stack([one[name] == level for name, level in terms]) * 1.0 for one in (rotterdam, gbsg))
    follow_up = rotterdam.years5.to_numpy(), rotterdam.event5.to_numpy()
    coefficients = fit_cox(x, *follow_up).coefficients
    assert_allclose(coefficients, [0.38342, 0.66355, 0.35998, 1.06278, 0.37477], atol=5e-6)
    gbsg["risk"] = risks_by(baseline_hazard(x @ coefficients, *follow_up), new @ coefficients, [5])[:, 0]
    before, at = (
        radcore.evaluate(gbsg, "event5", "risk", time="years5", horizon=h)["models"]["risk"] for h in (4.99, 5)
    )
    assert_allclose([before["auc"], before["brier"], before["scaled_brier"]], [0.6856, 0.2245, 0.1016], atol=5e-5)
    ours = at["c_index"], at["observed_over_expected"], at["net_benefit"]["0.23"]
    assert_allclose(ours, [0.6517, 1.0444, 0.3615], atol=5e-5)
    assert_allclose(before["auc_ci"], [0.631, 0.741], atol=5e-4)


def test_a_sensitivity_of_all_has_wilsons_interval_on_the_estimated_events():
    found, events = confusion_at(predictions(), 1e-6).by_class[0], len(COHORT) * R["evaluate"]["observed"]
    assert (found.sensitivity.low, found.sensitivity.high) == pytest.approx((events / (events + 1.959964**2), 1))
    assert found.specificity.value == 0 < found.specificity.high
