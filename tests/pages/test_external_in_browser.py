"""A Cox model that is made on one public cohort and validated on another, in a real browser."""

import subprocess

from playwright.sync_api import expect

from tests.support.browser import choose, downloaded, open_page, open_tab, settle, tick
from tests.support.journeys.cohort import confirm, drop, start_study
from tests.support.journeys.models import apply_model, train, validate_model
from tests.support.needs import program, shared_data


def type_horizons(page, *horizons):
    for horizon in horizons:
        page.get_by_test_id("stMultiSelect").filter(has_text="Risk by").locator("input").fill(horizon)
        page.keyboard.press("Enter")
        settle(page)
    page.keyboard.press("Escape")


def test_a_model_of_rotterdam_gives_mclernons_figures_on_gbsg(page, url, tmp_path):
    folder = shared_data("breast_survival")
    start_study(page, url, "Rotterdam")
    drop(page, folder / "rotterdam_n2982.csv")
    confirm(page, {"Outcome": "event5", "Follow-up": "years5"})
    open_page(page, "Train")
    variables = page.get_by_test_id("stMultiSelect").filter(has_text="Clinical variables")
    variables.get_by_role("button", name="Clear all").click()
    settle(page)
    type_horizons(page, "4.99")
    train(page, variables=["size", "nodes", "grade"], recipe="cox", quick=True)
    open_page(page, "Models")
    (model := tmp_path / "model.json").write_bytes(downloaded(page, "Export the model"))

    start_study(page, url, "GBSG")
    drop(page, folder / "gbsg_n686.csv")
    confirm(page, {"Outcome": "event5", "Follow-up": "years5"})
    open_page(page, "Models")
    open_tab(page, "Add a model")
    page.locator("input[type=file]").first.set_input_files(model)
    settle(page)
    apply_model(page)
    tick(page, "I know that the model learnt from none")
    validate_model(page, "Recalibrate it too")
    figures = "external", "0.652", "0.686 (0.631 to 0.741)", "0.2245; 0.1016", "1.044"
    for figure in figures:
        expect(page.get_by_role("table").filter(has_text="Observed over expected")).to_contain_text(figure)
    choose(page, "Show", "Decisions")
    page.get_by_role("slider").focus()
    for _ in range(23):
        page.keyboard.press("ArrowRight")
    expect(page.get_by_text("At a threshold of 23%")).to_be_visible()
    expect(page.get_by_role("table").filter(has_text="Net benefit")).to_contain_text("0.362")
    choose(page, "Show", "AUC and Brier score over time")
    expect(page.get_by_text("AUC over time")).to_be_visible()
    choose(page, "Show", "Risk groups")
    expect(page.get_by_text("Log-rank p < 0.001")).to_be_visible()
    (report := tmp_path / "validation.pdf").write_bytes(downloaded(page, "Report (PDF)"))
    text = subprocess.run([program("pdftotext"), "-layout", report, "-"], capture_output=True, text=True).stdout
    for figure in (*figures, "0.383", "0.66", "1.06", "0.37"):
        assert figure in text
