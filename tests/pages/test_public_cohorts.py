"""Public cohorts through the browser, from their folders as they are."""

import shutil

import pytest
from playwright.sync_api import expect

from radcore.services.studies.cases import list_keys
from radcore.services.studies.cohort import study_cohort, study_dataset
from radcore.tables.dataset import build_dataset
from radcore.tables.read import read_table
from tests.support.browser import downloaded, open_page
from tests.support.journeys.cohort import confirm, drop, extract, name_server_folder, start_study, study_shown, upload
from tests.support.needs import shared_data


def test_the_sarcomas_need_one_click_and_give_both_series_features(page, url):
    folder = shared_data("sts_sarcoma")
    start_study(page, url)
    drop(page, folder)
    expect(page.get_by_text("INFOclinical_STS.xlsx: 51 rows")).to_be_visible()
    confirm(page)
    extract(page)
    dataset = study_dataset(study_shown(page))
    assert dataset.provenance.modalities == {"MR_T1": "MR", "PET": "PT"}
    assert (dataset.features.shape, dataset.labels.sum()) == ((51, 214), 19)
    assert [variable.concept for variable in dataset.variables] == ["age", "sex"]
    exported, _ = build_dataset(read_table(downloaded(page, "CSV")), "LungMets")
    assert exported.feature_names == dataset.feature_names
    assert exported.provenance.modalities == dataset.provenance.modalities


def test_the_centres_of_the_lung_cancers_are_said_to_be_confounded(page, url):
    folder = shared_data("nsclc_multicentre")
    start_study(page, url)
    upload(page, folder, {"Outcome": "surv2yr"})
    dataset = study_dataset(study_shown(page))
    assert (len(dataset), dataset.labels.sum()) == (973, 523)  # three of the 976 rows have no features
    assert not [name for name in dataset.feature_names if name.startswith(("logit", "general"))]
    open_page(page, "Cases and quality")
    expect(page.get_by_text("The centre is confounded with the outcome")).to_be_visible()


@pytest.mark.parametrize("way", ["folder", *(pytest.param(way, marks=pytest.mark.soak) for way in ("zip", "server"))])
def test_the_lung_nodules_come_with_their_readers_masks(page, url, tmp_path, way):
    folder = shared_data("lidc_nodules")
    start_study(page, url)
    if way == "server":
        name_server_folder(page, shutil.copytree(folder, tmp_path / "nodules"))
    elif way == "zip":
        shutil.make_archive(tmp_path / "nodules", "zip", folder.parent, folder.name)
        drop(page, tmp_path / "nodules.zip")
    else:
        drop(page, folder)
    expect(page.get_by_text("551 patients, 994 lesions")).to_be_visible()
    confirm(page)
    study = study_shown(page)
    rows = study_cohort(study).rows
    assert (len(rows), rows.outcome.name, rows.labels.min()) == (994, "malignant", 0)
    assert {key.reader for key in list_keys(study)} == {"", "reader1", "reader2", "reader3", "reader4"}
