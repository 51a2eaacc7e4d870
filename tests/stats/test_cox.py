"""Cox regression and observed risks over time, against R's survival and riskRegression."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from radcore.domain.follow_up import FollowUp
from radcore.domain.hazards import cumulative_incidence, risks_by
from radcore.stats.bootstrap import Patients
from radcore.stats.cox import baseline_hazard, fit_cox, proportional_hazards
from radcore.stats.incidence import incidence, log_rank
from radcore.stats.sample_size import riley_for_times
from tests.support.oracles import expected, oracle_table

R, MORE, COHORT = expected("survival/expected"), expected("survival/expected_more"), oracle_table("survival/cohort")
X = np.column_stack([COHORT.age, COHORT.marker, COHORT.stage == "II", COHORT.stage == "III"]).astype(float)
TIMES, STATUS = COHORT.months.to_numpy(float), COHORT.status.to_numpy()
EVENTS = STATUS == 1


def close(found, wanted, tolerance=1e-8):
    assert_allclose(found, list(wanted.values()) if isinstance(wanted, dict) else wanted, rtol=0, atol=tolerance)


def test_the_fit_and_its_risks_are_those_of_coxph():
    fit, wanted = fit_cox(X, TIMES, EVENTS), R["cox"]
    close(fit.coefficients, wanted["coef"])
    close(fit.standard_errors, wanted["se"])
    close(fit.log_likelihood, wanted["loglik"])
    assert not fit.monotone
    scores = X @ fit.coefficients
    close(risks_by(baseline_hazard(scores, TIMES, EVENTS), scores[:5], wanted["times"]), wanted["risk_first_five"])


def test_proportional_hazards_are_tested_as_by_cox_zph():
    terms, overall = proportional_hazards(X, TIMES, EVENTS, [[0], [1], [2, 3]])
    close([*terms, overall], R["cox"]["proportional_hazards_p"])


def test_errors_are_clustered_by_patient():
    patients = Patients.named(np.arange(len(X)) // 3)
    close(fit_cox(X, TIMES, EVENTS).errors_by_patient(patients), MORE["robust_se"])


def test_a_ridge_may_differ_by_column_beside_an_offset():
    options = {"ridge": np.array([0, 20.0]), "offset": COHORT.p_b.to_numpy(), "start": np.array([0.1, -1])}
    close(fit_cox(X[:, :2], TIMES, EVENTS, **options).coefficients, MORE["ridge"])


def test_cause_specific_risks_are_those_of_csc():
    wanted, hazards, scores = R["cause_specific"], [], []
    for cause in (1, 2):
        fit = fit_cox(X, TIMES, np.equal(STATUS, cause), ties="breslow")
        close(fit.coefficients, wanted["coef"][f"Cause {cause}"], 1e-6)
        scores.append(X @ fit.coefficients)
        hazards.append(baseline_hazard(scores[-1], TIMES, np.equal(STATUS, cause), "breslow"))
    close(cumulative_incidence(hazards, scores, wanted["times"])[:5], wanted["risk_first_five"], 1e-6)
    extreme = [score + 8 for score in scores]
    either = cumulative_incidence(hazards, extreme, [60]) + cumulative_incidence(hazards[::-1], extreme[::-1], [60])
    close(either, 1)


def test_columns_that_cannot_be_estimated_get_nothing():
    fit = fit_cox(np.column_stack([X, np.ones(len(X)), 2 * X[:, 0]]), TIMES, EVENTS)
    close(fit.coefficients, [*R["cox"]["coef"].values(), 0, 0])
    at_risk = len(TIMES) - np.sort(TIMES).searchsorted(TIMES[EVENTS])
    close(fit_cox(X[:, :0], TIMES, EVENTS, ties="breslow").log_likelihood, -np.log(at_risk).sum())
    close(fit_cox(X, TIMES, np.zeros(len(X), bool)).coefficients, 0)


def test_a_group_without_events_makes_the_likelihood_monotone():
    x = np.column_stack([X, ~EVENTS & (X[:, 1] > 0)])
    assert fit_cox(x, TIMES, EVENTS).monotone
    assert not fit_cox(x, TIMES, EVENTS, ridge=0.1).monotone
    assert fit_cox(-np.arange(50.0)[:, None], np.arange(50.0), np.ones(50)).monotone


def test_kaplan_meier_has_the_band_and_numbers_of_survfit():
    cohort = oracle_table("cohort").query("nonseminoma == 0")
    curve = incidence(FollowUp(cohort.time.to_numpy(float), cohort.event.to_numpy()))
    wanted = expected()["km"]["nonseminoma_0"]["log-log"]
    found = [[1 - one.value, 1 - one.high, 1 - one.low] for one in map(curve.at, wanted["time"])]
    close(np.transpose(found), [wanted["surv"], wanted["lo"], wanted["hi"]], 1e-10)
    assert curve.numbers_at_risk(wanted["time"]).tolist() == wanted["n_risk"]


def test_aalen_johansen_is_that_of_survfit():
    curve = incidence(FollowUp(TIMES, STATUS))
    steps = curve.times.searchsorted([12, 36, 60], "right") - 1
    close([curve.risk[steps], curve.standard_error[steps]], MORE["aalen_johansen"], 1e-10)
    assert np.isnan(curve.at(TIMES.max() + 1).value)


@pytest.mark.parametrize("column", ["nonseminoma", "enhancement"])
def test_the_log_rank_test_is_that_of_survdiff(column):
    cohort = oracle_table("cohort")
    follow_up = FollowUp(cohort.time.to_numpy(float), cohort.event.to_numpy())
    close(log_rank(follow_up, cohort[column].factorize()[0]), expected()["logrank"][column], 1e-10)


def test_riley_gives_the_papers_example_of_recurrent_thrombosis():
    size = riley_for_times(30, rate=0.065, mean_follow_up=2.07, horizon=2, r2=0.051)
    assert (size.patients, size.criteria[1], size.events) == (5143, 1039, 692)
