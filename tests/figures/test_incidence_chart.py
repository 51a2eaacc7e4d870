"""Kaplan-Meier and cumulative incidence charts, against Freireich's leukaemia trial as the textbooks give it."""

import re

import numpy as np
import pytest

from radcore.domain.dataset import Outcome
from radcore.domain.follow_up import FollowUp, Timing
from radcore.domain.predictions import PredictionKind
from radcore.figures.chart import Axis, Chart, Label, Line
from radcore.figures.in_print import to_svg
from radcore.figures.incidence import incidence_chart, time_ticks
from radcore.figures.on_screen import to_plotly
from radcore.report.incidence import risk_group_blocks
from radcore.stats.incidence import first_events, median_follow_up

TREATED = [6, 6, 6, -6, 7, -9, 10, -10, -11, 13, 16, -17, -19, -20, 22, 23, -25, -32, -32, -34, -35]
PLACEBO = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]
SIGNED, ARMS = np.array(TREATED + PLACEBO), np.repeat([0, 1], 21)
TRIAL = FollowUp(np.abs(SIGNED).astype(float), (SIGNED > 0).astype(np.intp))
RELAPSE = Outcome("relapse", ("0", "1"), True, Timing("weeks", "weeks", (10,), "death"))


def curves(chart):
    return [mark for mark in chart.marks if isinstance(mark, Line)]


def risk_groups(follow_up=TRIAL, groups=ARMS, patients=None):
    patients = np.arange(len(groups)) if patients is None else patients
    return risk_group_blocks(follow_up, groups, patients, RELAPSE, PredictionKind.EXTERNAL)


def test_the_steps_the_numbers_at_risk_and_the_test_are_the_trials():
    chart = incidence_chart(TRIAL, RELAPSE, ARMS, ["6-MP", "<b>Placebo"])
    treated, _ = curves(chart)
    assert treated.x[::2].tolist() == [0, 6, 7, 10, 13, 16, 22, 23]
    assert treated.y[::2] == pytest.approx([1, 0.857, 0.807, 0.753, 0.690, 0.627, 0.538, 0.448], abs=5e-4)
    assert treated.x[-1] == 35
    for row, times in zip(chart.table.rows, (TREATED, PLACEBO), strict=True):
        assert row.cells == [str((np.abs(times) >= tick).sum()) for tick in chart.x.ticks]
    assert [mark.text for mark in chart.marks if isinstance(mark, Label)] == ["Log-rank p < 0.001"]
    figure = to_plotly(chart)
    assert [list(trace.text) for trace in figure.data if trace.yaxis == "y2"] == [r.cells for r in chart.table.rows]
    assert figure.layout.yaxis2.ticktext[1].startswith("&lt;b&gt;Placebo")
    assert b"Number at risk" in to_svg(chart)


def test_a_competing_event_gives_the_cumulative_incidence_and_says_what_is_tested():
    follow_up = FollowUp(np.arange(1.0, 9), np.array([2, 1, 2, 1, 1, 2, 1, 1]))
    chart = incidence_chart(follow_up, RELAPSE, np.arange(8) // 4, ["a", "b"])
    assert [line.y[-1] for line in curves(chart)] == pytest.approx([2 / 4, 3 / 4])
    assert chart.title.startswith("Cumulative incidence")
    assert "cause-specific hazard" in chart.caption


def test_a_large_cohort_makes_a_small_chart_that_keeps_to_the_curve():
    times = np.random.default_rng(0).exponential(30, (2, 100_000))
    chart = incidence_chart(FollowUp(times.min(axis=0), times.argmin(axis=0)), RELAPSE)
    (line,) = curves(chart)
    assert sum(len(mark.x) for mark in chart.marks) < 2500
    assert np.abs(line.y - np.exp(-line.x / 30))[line.x < 60].max() < 0.02


@pytest.mark.parametrize("unit", ["days", "months", "years", ""])
@pytest.mark.parametrize("longest", [0.3, 1, 7, 59, 231, 7043, 1e6])
def test_ticks_are_few_and_within_the_follow_up(longest, unit):
    ticks = time_ticks(longest, unit)
    assert 3 <= len(ticks) <= 8
    assert ticks[-1] <= longest


def test_risk_groups_have_the_trials_medians_and_hazard_ratio():
    _, table = risk_groups()
    assert table.rows[0][:5] == ["Low risk", "21", "9", "23 weeks", "25% (11–50)"]
    assert (table.rows[1][3], table.rows[1][-1]) == ("8 weeks", "4.82 (2.15 to 10.81)")


def test_repeated_lesions_change_neither_the_curves_nor_the_hazard_ratio():
    twice = np.tile(np.arange(42), 2)
    assert risk_groups(TRIAL.take(twice), np.r_[ARMS, 0 * ARMS], twice)[1].rows == risk_groups()[1].rows


def test_a_group_without_events_or_without_patients_has_no_hazard_ratio():
    assert risk_groups(FollowUp(TRIAL.times, TRIAL.status * ARMS))[1].rows[1][-1] == "n/a"
    assert "nothing to compare" in risk_groups(groups=0 * ARMS)[1].caption


def test_a_patient_is_followed_to_their_first_event_or_their_last_visit():
    found = first_events(FollowUp(np.array([5.0, 9, 7, 3, 8]), np.array([0, 1, 1, 0, 0])), np.array([0, 0, 0, 1, 1]))
    assert (found.times.tolist(), found.status.tolist()) == ([7, 8], [1, 0])


def test_early_deaths_do_not_shorten_the_median_follow_up():
    assert median_follow_up(FollowUp(np.array([1.0, 2, 3, 4, 10, 20, 30]), np.array([1, 1, 1, 1, 0, 0, 0]))) == 20


@pytest.mark.parametrize("top", [0.02, 0.145, 0.2, 1])
def test_a_printed_axis_of_small_risks_has_labels_that_rise_evenly(top):
    drawn = to_svg(Chart("Risk", Axis("Time", (0, 1)), Axis("Risk", (0, top), percent=True), [])).decode()
    labels = [float(text) for text in re.findall(r"([\d.]+)%\s*(?:</text>|-->)", drawn)]
    assert len(labels) > 3 and np.diff(labels) == pytest.approx(labels[1])
