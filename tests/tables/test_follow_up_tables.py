"""A time to an event reads the same in each form that a table gives it."""

import numpy as np
import pandas as pd
import pytest

from radcore.domain.findings import Refusal
from radcore.tables.follow_up import read_timed_outcome, time_request
from radcore.tables.read import read_table
from tests.support.oracles import oracle_table

COHORT = oracle_table("survival/cohort")
DAYS, EVENT, STATUS = 30 * COHORT.months, COHORT.relapse == 1, COHORT.status
START = pd.Timestamp("2015-01-20") + pd.to_timedelta(COHORT.index * 3, "D")
LAST = DAYS + 45 * (STATUS > 0)
SERIALS = (START - pd.Timestamp("1899-12-30")).days + DAYS


def dates(days, shown=True):
    return (START + pd.to_timedelta(days, "D")).dt.strftime("%d/%m/%Y").where(shown & (days == days), "")


def read(columns, outcome, time, positive=None, **options):
    return read_timed_outcome(read_table(pd.DataFrame(columns)), outcome, time_request(time, **options), positive)


DATED = {
    "Date of surgery": START.strftime("%Y-%m-%d"),
    "Relapse date": dates(DAYS, EVENT),
    "Date of death": dates(LAST.where(EVENT, DAYS), STATUS > 0),
    "Last seen": dates(LAST),
}
SITES = {
    "Outcome": np.where(EVENT, np.where(COHORT.age > 50, "Mets - lungs", "Recurrence"), "--"),
    "Time to outcome (days)": DAYS.astype(str).where(EVENT, "--"),
    "Last follow-up (days)": LAST.where(EVENT, DAYS),
}
FORMS = {
    "numbers": ({"event": COHORT.relapse, "days": DAYS}, "event", "days"),
    "words": ({"vital": np.where(EVENT, "Dead", "Alive"), "days": DAYS}, "vital", "days"),
    "registry": ({"OS": np.where(EVENT, "1:DECEASED", "0:LIVING"), "days": DAYS}, "OS", "days"),
    "status and date": (DATED | {"event": EVENT, "Last seen": dates(DAYS)}, "event", "Last seen"),
    "dates": (DATED | {"Last seen": dates(LAST.where(EVENT, DAYS))}, "Relapse date", "Last seen"),
    "a spreadsheet's day numbers": (DATED | {"Last seen": SERIALS}, "Relapse date", "Last seen"),
    "kinds of event": (SITES, "Outcome", "Time to outcome (days)"),
    "two times": (SITES, "Time to outcome (days)", "Last follow-up (days)"),
    "a status and two times": (SITES | {"event": EVENT}, "event", "Time to outcome (days)"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_follow_up(form):
    found = read(*FORMS[form])
    assert found.follow_up.times.tolist() == DAYS.tolist()
    assert found.follow_up.status.tolist() == found.labels.tolist() == COHORT.relapse.tolist()
    assert (found.outcome.timing.unit, found.outcome.timing.horizons) == ("days", (1096,))


def test_a_competing_event_is_a_value_or_a_column_of_dates():
    by_value = read({"status": STATUS, "days": DAYS}, "status", "days", competing=2)
    by_date = read(DATED, "Relapse date", "Last seen", competing="Date of death", unit="weeks")
    assert by_value.follow_up.status.tolist() == by_date.follow_up.status.tolist() == STATUS.tolist()
    assert by_date.follow_up.times == pytest.approx(DAYS / 7)
    assert set(by_date.columns) == set(DATED)


def test_an_event_without_its_time_has_no_outcome():
    row = int(EVENT.idxmax())
    gappy = SITES | {"event": EVENT, "Time to outcome (days)": DAYS.where(EVENT & (COHORT.index != row))}
    assert np.flatnonzero(read(gappy, "event", "Time to outcome (days)").labels < 0).tolist() == [row]


@pytest.mark.parametrize("column", [{"status": STATUS}, {"status": EVENT + 1}, {"censored": COHORT.relapse}])
def test_an_event_that_could_be_another_value_is_asked_for(column):
    with pytest.raises(Refusal, match="Which value is the event"):
        read(column | {"days": DAYS}, *column, "days")


def test_codes_beside_empty_rows_are_not_all_taken_for_events():
    known = COHORT.index > 60
    columns = {"status": (EVENT + 1).where(known), "PFS days": DAYS.where(known), "Follow-up days": LAST}
    with pytest.raises(Refusal, match="Which value is the event"):
        read(columns, "status", "PFS days")


@pytest.mark.parametrize(
    ("columns", "outcome", "time", "message"),
    [
        ({"event": EVENT, "days": DAYS.where(DAYS.index != 3, -4)}, "event", "days", "row 4: -4 is not a time"),
        (
            DATED | {"Last seen": dates(LAST.where(DAYS.index != 0, -1))},
            "Relapse date",
            "Last seen",
            "row 1: .* before",
        ),
        (DATED | {"Last seen": dates(DAYS - 1)}, "Relapse date", "Last seen", "row 2: .* after the last visit"),
        (SITES | {"Last follow-up (days)": DAYS - 1}, "Outcome", "Time to outcome (days)", "row 2: 540 is after"),
        (DATED | {"End": SERIALS}, "Relapse date", "End", "no known unit"),
        ({"event": EVENT, "days": SERIALS}, "event", "days", "row 1: .* over a century"),
        (DATED | {"Diagnosis date": DATED["Date of surgery"]}, "Relapse date", "Last seen", "From which date"),
    ],
)
def test_an_impossible_time_is_refused_by_row(columns, outcome, time, message):
    with pytest.raises(Refusal, match=message):
        read(columns, outcome, time)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizons": [360, DAYS.max()]}, f"up to {sorted(DAYS)[-5]} days"),
        ({"horizons": 5}, "Nobody had the event"),
        ({"horizons": float("nan")}, "above 0"),
        ({"unit": "months"}, "name says days"),
        ({"unit": "furlongs"}, "no unit of time"),
        ({"competing": 2}, "not among"),
    ],
)
def test_options_that_the_follow_up_contradicts_are_refused(options, message):
    with pytest.raises(Refusal, match=message):
        read(*FORMS["numbers"], **options)


def test_an_event_is_named_without_its_columns_date_and_a_code_with_its_column():
    dated = read(DATED, "Relapse date", "Last seen", competing="Date of death").outcome
    coded = read({"status": STATUS, "days": DAYS}, "status", "days", competing=2).outcome
    assert (dated.event, dated.competing_event) == ("Relapse", "death")
    assert (coded.event, coded.competing_event) == ("status = 1", "status = 2")


def test_months_typed_for_dates_that_count_in_days_are_pointed_out():
    def told(**options):
        return " ".join(map(str, read(DATED, "Relapse date", "Last seen", horizons=36, **options).findings))

    early = (EVENT & (DAYS <= 36)).sum()
    assert "counted in days" in told() and f"Only {early} of the {EVENT.sum()} events" in told()
    assert "Only" not in told(unit="months") and "days" not in told(unit="months")


def test_a_cohort_in_which_everybody_is_censored_is_told_so():
    with pytest.raises(Refusal, match="Nobody had the event: the column holds only 0"):
        read({"event": 0 * STATUS, "days": DAYS}, "event", "days")
