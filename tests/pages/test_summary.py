"""The summary page."""

import re

from playwright.sync_api import expect

from radcore.services.models.library import store_run
from radcore.services.studies.case_changes import delete_patient
from radcore.services.studies.clinical import choose_outcome
from radcore.services.studies.cohort import study_dataset
from radcore.services.training.in_table import train_dataset
from radcore.tables.read import read_table
from tests.support.browser import go, open_page, open_view
from tests.support.planted import quick
from tests.support.tables import cohort_table, followed_study, followed_table, study_of

TITLES = {
    "Accrual": "Left out",
    "Missing values": "Cases that lack a value",
    "Box plots": "of 60 features differ",
    "Heatmap": "Clustered heatmap",
    "Reliability": "Agreement across readers",
    "Marker": "Correlation with CK7",
    "PCA": "Principal components by Scanner",
    "Table 1": "Table 1, by subtype",
}


def test_filters_hold_for_every_view_and_export_until_they_are_cleared(open_app):
    table = cohort_table()
    study, older = study_of(table), set(table.patient[table.age >= 50])
    page = open_app("summary").enter("Filter patients by", ["Age (years)"]).enter("From", 50.0)
    for view, title in TITLES.items():
        assert title in page.enter("View", view).text
    page = page.open("cases").open("summary").reloaded()
    assert "Age (years) ≥ 50" in page.text
    assert read_table(page.download("Excel")).text("All")[0] == str(len(older))
    assert b"Synthetic data" in page.enter("View", "PCA").download("SVG")

    other = study_of(table, "Another")
    assert "Filtered" not in page.open("summary", study=other.id).text
    assert "Filtered" in page.open("summary", study=study.id).text
    assert "Filtered" not in page.press("Clear the filters").text


def test_a_point_or_a_row_opens_the_case_that_it_showed_and_back_returns(page, url):
    table = cohort_table()
    study, incomplete = study_of(table), sorted(set(table.patient[table.afp.isna()]))
    go(page, f"{url}/study")
    open_page(page, "Summary")
    page.go_back()
    expect(page.get_by_role("heading", name="Study settings")).to_be_visible()

    open_page(page, "Summary")
    open_view(page, "PCA")
    point = page.locator(".scatterlayer .point").first
    point.hover(force=True)
    point.click(force=True)
    page.wait_for_url(re.compile(r"cases.*patient=P\d+"))
    expect(page.get_by_role("button", name="Save the values")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("Principal components by Scanner")).to_be_visible()

    open_view(page, "Missing values")
    delete_patient(study, incomplete[0])
    page.get_by_test_id("stDataFrame").last.click(position={"x": 80, "y": 87})
    page.wait_for_url(re.compile(f"patient={incomplete[1]}"))


def test_a_time_to_an_event_has_curves_that_follow_the_grouping_and_the_filters(open_app):
    table = followed_table()
    study, older = followed_study(table), table[table.age >= 60]
    page = open_app("summary").enter("View", "Time to event")
    assert "Kaplan-Meier: relapse" in page.text and "by Stage" not in page.text
    page.enter("Group by", "Stage").enter("Filter patients by", ["Age (years)"]).enter("From", 60.0)
    events = (older.status == "relapse").groupby(older.stage).sum()
    assert read_table(page.download("CSV")).text("Events") == list(map(str, events))
    assert b"Log-rank p" in page.download("SVG")
    assert "Log-rank" in page.enter("View", "Table 1").text

    # Where the study's outcome is a class, a model's time to an event still has its curves.
    target = study.info.target
    run = train_dataset(study_dataset(study, ["age"]), quick("cox"), jobs=1)
    store_run(study, run.model_copy(update={"target": target}))
    choose_outcome(study, "status", "relapse")
    page = page.reloaded().enter("View", "Time to event").enter("Group by", "status")
    assert "Kaplan-Meier: relapse" in page.text and "by status" not in page.text
