"""Columns of follow-up are known by the names that registries, trials and public cohorts give them."""

import pytest

from radcore.domain import follow_up as names

TIMES = {
    "days": "days_to_death|days_to_last_follow_up|follow-up (days)|days|vital_days_after_surgery|OSdays|PFS (d)"
    "|Time – diagnosis to outcome (days)|Time – diagnosis to last follow-up (days)",
    "weeks": "Weeks to progression",
    "months": "OS_months|DFS_MONTHS|months|Overall survival (mo)|FU months|timeToRelapseMonths|Time (months)",
    "years": "years5|RFS_yrs|Recurrence-free survival [years]",
    "": "Survival.time|PFS|DFS|OS.time|time|futime|Follow-up|time_to_event|Overall survival|Length FU",
}
STATUSES = (
    "deadstatus.event|vital_status|Status (NED, AWD, D)|Outcome (recurrence, mets)|event|event5|first_event|PFS"
    "|OS_STATUS|dfs_event|relapse|Local recurrence|censored|Dead (Y/N)|status at last follow-up"
    "|5-year survival|death_2y"
)
PREDICTORS = (
    "age|Age (years)|age_at_nephrectomy|pack_years|days_to_birth|ER status|performance_status|smoking_status|grade"
    "|Time – diagnosis to MRI scan (days)|Time – MRI scan to PET scan (days)|last_preop_egfr.days_before_nephrectomy"
    "|original_glcm_Idm|os__original_firstorder_Mean|Symptom duration (months)|months since last relapse|Year"
    "|comorbidities.congestive_heart_failure|comorbidities.metastatic_solid_tumor|PSA doubling time (months)"
    "|Time to peak|Echo time|vital capacity|Clinical.M.Stage|scan_date|Date of surgery|survivin|5-FU|dead space (mL)"
)


@pytest.mark.parametrize("unit", TIMES)
def test_a_time_is_known_with_its_unit(unit):
    columns = TIMES[unit].split("|")
    assert [name for name in columns if not (names.is_time_column(name) and names.is_follow_up(name))] == []
    assert {name: names.unit_of_time(name) for name in columns} == dict.fromkeys(columns, unit)


def test_a_status_is_known_and_is_no_time():
    columns = STATUSES.split("|")
    assert [name for name in columns if not (names.is_status_column(name) and names.is_follow_up(name))] == []
    assert [name for name in columns if names.is_time_column(name)] == ["PFS"]
    assert not any(map(names.is_status_column, TIMES["days"].split("|")))


def test_dates_are_told_apart():
    kinds = {
        names.is_start_date: ["Date of surgery", "diagnosis_date", "StartDate"],
        names.is_event_date: ["Date of death", "relapse_date"],
        names.is_last_seen_date: ["Date of last follow-up", "last_seen", "Last contact date", "Date last known alive"],
    }
    dates = [name for group in kinds.values() for name in group]
    for is_named, group in kinds.items():
        assert list(filter(is_named, dates)) == group


def test_a_stay_in_hospital_is_follow_up_but_no_endpoint():
    for name in ("hospitalization", "Length of stay (days)", "hospital_stay", "readmission"):
        assert names.is_follow_up(name)
        assert not names.is_time_column(name)


def test_what_is_known_at_the_scan_is_not_follow_up():
    assert list(filter(names.is_follow_up, PREDICTORS.split("|"))) == []


def test_a_column_of_dates_or_times_names_its_event():
    columns = "relapse_date|Date of relapse|days_to_relapse|Time to relapse (months)|relapse_days|relapse"
    assert {names.event_of(column) for column in columns.split("|")} == {"relapse"}
    for whole in ("months", "Status (NED, AWD, D)", "Lost to follow-up", "relapse_5_years", "PFS"):
        assert names.event_of(whole) == whole
