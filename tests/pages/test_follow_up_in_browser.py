"""Public cohorts with follow-up, from their files as they are to a Cox model, in a real browser."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from radcore.services.models.library import list_models, training_run
from radcore.services.studies.cohort import study_dataset
from tests.support.browser import choose, choose_several, enter, open_page, open_tab, press
from tests.support.journeys.cohort import confirm, drop, extract, start_study, study_shown
from tests.support.journeys.models import train
from tests.support.journeys.review import card_risk, nomogram_risk
from tests.support.needs import shared_data


@pytest.mark.soak
def test_the_sarcomas_go_from_images_and_workbook_to_a_survival_nomogram(page, url):
    folder = shared_data("sts_sarcoma")
    start_study(page, url)
    drop(page, folder)
    expect(page.get_by_text("INFOclinical_STS.xlsx: 51 rows")).to_be_visible()
    press(page, "Remove clinical.csv")
    choose(page, "Outcome", "Status (NED, AWD, D)")
    confirm(page)
    extract(page)
    open_page(page, "Train")
    choose_several(page, "Risk by", ["730", "365"])
    enter(page, "Name of the event", "death")
    train(page, quick=True)
    study, theirs = study_shown(page), pd.read_csv(folder / "clinical.csv")
    dataset, run = study_dataset(study), training_run(study, list_models(study)[0].id)
    assert dataset.follow_up.times.tolist() == theirs["Time – diagnosis to last follow-up (days)"].tolist()
    assert dataset.follow_up.events.tolist() == (theirs["Status (NED, AWD, D)"] == "D").tolist()
    assert (run.model.risk_of, dataset.features.shape) == ("death by 730 days", (51, 214))
    open_page(page, "Case review")
    open_tab(page, "Nomogram")
    assert nomogram_risk(page) == pytest.approx(card_risk(page), abs=1e-9)
    for days in (365, 730):
        expect(page.locator(".nomogram")).to_contain_text(f"Risk by {days} days")


def test_the_lung_cancers_two_tables_are_asked_about_and_train(page, url):
    folder = shared_data("lung1_survival")
    start_study(page, url)
    drop(page, folder / "extracted_features_full.xlsx", folder / "Lung1_clinical_v3.csv")
    page.get_by_role("tab", name="Lung1_clinical_v3.csv").click()
    expect(page.get_by_text("Choose the unit of Survival.time.")).to_be_visible()
    confirm(page, {"Unit of time": "days"})
    open_page(page, "Train")
    expect(page.get_by_text("145 patients with 149 lesions: 129 had the event")).to_be_visible()
    page.get_by_test_id("stSelectbox").filter(has_text="Follow-up").get_by_role("button", name="Clear").click()
    expect(page.get_by_text("Is deadstatus.event a time to an event? 4 of the 16")).to_be_visible()
    press(page, "Use the follow-up")
    train(page, quick=True)
    expect(page.get_by_text("Validated C-index")).to_be_visible()
    study = study_shown(page)
    run = training_run(study, list_models(study)[0].id)
    open_page(page, "Results")
    expect(page.get_by_role("row", name="Combined").first).to_contain_text(f"{run.concordance:.3f}")
    open_tab(page, "Over time")
    for words in ("Log-rank p", "Number at risk", f"High risk ({run.follow_up.events[run.timed.groups == 1].sum()} "):
        expect(page.locator(".js-plotly-plot:visible").first).to_contain_text(words)
    open_tab(page, "Features")
    expect(heatmap := page.locator(".js-plotly-plot:visible").last).to_contain_text("Age")
    expect(heatmap).not_to_contain_text("Survival.time")
    dataset, theirs = study_dataset(study), pd.read_csv(folder / "Lung1_clinical_v3.csv", index_col=0)
    assert (
        dataset.follow_up.times.tolist()
        == theirs["Survival.time"][[patient[:9] for patient in dataset.patients]].tolist()
    )
    assert dataset.features.shape == (149, 1218)
