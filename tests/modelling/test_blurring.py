"""A model file's curves over time hold no patient's own time or hazard ratio, and still give the risks."""

from dataclasses import replace

import numpy as np
import pytest

from radcore.domain.follow_up import DAYS_IN, FollowUp, Timing
from radcore.domain.hazards import cumulative_incidence
from radcore.modelling.baselines import MOST_REFIT_STEPS, thinned
from radcore.modelling.blurring import retimed, with_blurred_baselines, with_reach
from radcore.schemas.fitted import Predictor, Regression, Steps
from radcore.services.training.in_table import train_dataset
from radcore.stats.cox import baseline_hazard
from tests.support.planted import cohort, followed, quick


def fitted(seed, unit="months", causes=1):
    """The linear predictors in order of time, each cause's exact baseline, and the timing."""
    random = np.random.default_rng(seed)
    linear, year = random.normal(0, 0.7, 80), DAYS_IN["years"] / DAYS_IN.get(unit, 1)
    times, status = random.exponential(3 * year * np.exp(-linear)), random.integers(causes, size=80)
    curves = [baseline_hazard(linear, times, status == cause, "breslow") for cause in range(causes)]
    steps = [Steps(times=curve.times, values=curve.cumulative) for curve in curves]
    return linear[times.argsort()], steps, Timing("time", unit, (1.23 * year,), longest=np.sort(times)[-5])


def blurred(steps, timing):
    regression = Regression(intercepts=[0], weights=[[]], score_weights=[[]])
    return with_blurred_baselines(Predictor(regression=regression, baseline=steps), timing).baseline


@pytest.mark.parametrize("seed", range(5))
def test_the_steps_no_longer_give_patients_linear_predictors(seed):
    linear, (exact,), timing = fitted(seed)

    def share_recovered(steps):
        ratios = -np.diff(1 / np.diff(steps.values, prepend=0))
        return np.isclose(ratios, np.exp(linear[: len(ratios)]), rtol=0.02).mean()

    assert share_recovered(exact) == 1
    assert share_recovered(blurred(exact, timing)) < 0.1


@pytest.mark.parametrize("unit", [*DAYS_IN, ""])
def test_the_hazard_is_exact_at_the_horizon_and_at_each_year(unit):
    _, (exact,), timing = fitted(1, unit)
    kept, years = blurred(exact, timing), np.arange(1, 6) * DAYS_IN["years"] / DAYS_IN.get(unit, 1)
    years = np.floor(years) if unit else years.round(-2)
    assert kept.hazard.at(timing.horizons) == exact.hazard.at(timing.horizons)
    assert kept.hazard.at(years) == pytest.approx(exact.hazard.at(years), abs=0 if unit else 0.005)
    assert set(kept.times) & set(exact.times) == {timing.longest} == {kept.times[-1]}


def test_two_causes_keep_their_order_and_so_their_cumulative_incidence():
    linear, exact, timing = fitted(2, causes=2)
    before, after = (
        cumulative_incidence([one.hazard for one in curves], [linear, -linear], np.arange(1, 40))
        for curves in (exact, retimed(timing, *exact))
    )
    assert after == pytest.approx(before, abs=1e-14)


@pytest.mark.parametrize("competing", [0, 1 / 90])
def test_a_trained_model_holds_no_patients_time(competing):
    dataset = followed(cohort((40, 40), features=12), effect=1, competing=competing)
    times = dataset.follow_up.times - np.random.default_rng(0).uniform(0, 0.9, len(dataset))
    dataset = replace(dataset, follow_up=FollowUp(times, dataset.follow_up.status))
    model = train_dataset(dataset, quick("standard", folds=2, refits=2), jobs=1).model
    text = model.model_dump_json()
    assert len(model.refits) == 2
    assert not [time for time in times.tolist() if repr(time) in text]
    assert model.outcome.timing.longest == np.floor(np.sort(times)[-5])
    assert model.holds_patient_rows == bool(competing)


def test_the_reach_stays_where_many_were_censored_and_never_falls_below_a_horizon():
    timing = Timing("days", "days", (730.0,))
    assert with_reach(timing, 1825, np.array([1825.0, 1825.0])).longest == 1825
    assert with_reach(timing, 1825, np.array([1825.0, 1900.0])).longest == 1795
    assert with_reach(replace(timing, horizons=(1800.0,)), 1825, np.array([1825.0])).longest == 1800


def test_a_thinned_baseline_keeps_within_its_standard_error_where_few_are_at_risk():
    ends = np.random.default_rng(0).exponential([6000, 3000], size=(1500, 2))
    exact = baseline_hazard(np.zeros(1500), ends.min(axis=1), ends.argmin(axis=1) == 1, "breslow")
    kept = thinned(Steps(times=exact.times, values=exact.cumulative), MOST_REFIT_STEPS, ())
    errors = np.sqrt(np.square(np.diff(exact.cumulative, prepend=0)).cumsum())
    assert len(kept.times) <= MOST_REFIT_STEPS
    assert (np.abs(kept.hazard.at(exact.times) - exact.cumulative) < errors).all()
