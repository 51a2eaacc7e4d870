"""Choosing a feature under Why, in Case review and on a slide."""

import base64
from datetime import date
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from radcore.domain.board import AgendaItem, Basis
from radcore.domain.columns import split_series
from radcore.domain.findings import Refusal
from radcore.services.board.meetings import create_meeting
from radcore.services.review.feature_map import lesion_map
from radcore.services.review.models import open_model
from radcore.services.review.open_case import open_patient
from radcore.services.studies.cases import list_patients
from tests.support.browser import PROJECTOR, choose, dashboard, go, open_tab, press, settle, visit
from tests.support.journeys.board import assert_fits, move
from tests.support.meetings import AGES, board_study
from tests.support.nodules import nodule_study
from tests.support.review_cases import format_1_two_phases

LIDC = "lidc-nodule-malignancy"
LIST = "Map on the scan"
NOT_A_RISK = "It shows where the feature is high. It is not a local risk."


def test_a_feature_has_a_map_and_a_shape_says_why_it_has_none(open_app):
    nodule_study()
    page = open_app("review", patient="P0", model=LIDC, tab="Why")
    assert NOT_A_RISK in page.enter(LIST, "original_firstorder_Minimum").text
    text = page.enter(LIST, "original_shape_Elongation").text
    assert "outline as a whole, so it has no map" in text
    assert NOT_A_RISK not in text


def test_a_clinical_variable_says_that_it_has_no_map(open_app):
    board_study()
    page = open_app("review", patient=next(iter(AGES)), tab="Why")
    assert "It is a clinical variable, so it has no map" in page.enter(LIST, "age").text


def test_the_map_is_on_the_models_grid_and_needs_images():
    study = nodule_study()
    case = open_patient(study, "P0", open_model(study, LIDC), LIDC, {})
    assert lesion_map(case, "original_firstorder_Minimum").values.geometry.spacing == (1, 1, 1)
    case.case.images.clear()
    with pytest.raises(Refusal, match="comes from a table"):
        lesion_map(case, "original_firstorder_Minimum")


def test_a_map_that_exhausts_memory_says_so(open_app, monkeypatch):
    def exhaust(*_):
        raise MemoryError

    nodule_study()
    page = open_app("review", patient="P0", model=LIDC, tab="Why")
    monkeypatch.setattr("radcore.features.maps.mapping.feature_maps", exhaust)
    assert "not enough memory" in page.enter(LIST, "original_firstorder_Minimum").text


def test_each_phase_is_mapped_on_its_own_series_and_enhancement_has_no_map():
    study, _ = format_1_two_phases()
    model = open_model(study, 1)
    case = open_patient(study, list_patients(study)[0].id, model, 1, {})
    local = [one.name for one in model.inputs if "firstorder" in one.name]
    found = [lesion_map(case, name).series for name in local]
    assert found == [split_series(name)[0] for name in local]
    assert len(set(found)) == 2
    with pytest.raises(Refusal, match="mean in two series"):
        lesion_map(case, model.enhancement_variable.name)


def coloured(page):
    """Which pixels of the large view are not grey."""
    url = page.locator(".pane.large canvas").evaluate(
        "canvas => new Promise(done => requestAnimationFrame(() => setTimeout(() => done(canvas.toDataURL()))))"
    )
    picture = Image.open(BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGB")
    return np.ptp(np.array(picture, int), axis=2) > 12


def extent(pixels):
    places = np.argwhere(pixels)
    return [*places.min(axis=0), *places.max(axis=0)]


def test_the_map_fills_the_contour_and_leaves_with_its_case(private_workspace):
    study = nodule_study()
    create_meeting(study, "Board", date.today(), [AgendaItem("P0"), AgendaItem("P1")], Basis(LIDC, 0.5))
    address = f"/review?patient=P0&model={LIDC}&tab=Why"
    with dashboard(private_workspace) as server, visit(server.url + address, PROJECTOR) as page:
        legend = page.get_by_role("group", name="Feature map")
        page.get_by_role("button", name="Contour", exact=True).click()
        assert not coloured(page).any()
        choose(page, LIST, "Minimum (intensity)")
        expect(legend).to_contain_text(NOT_A_RISK)
        expect(legend).to_be_in_viewport()
        filled = coloured(page)
        outline = page.locator(".viewer").evaluate(
            """root => {
              const pane = root.getRootNode().viewer.panes[0];
              const area = pane.placed(pane.section(pane.cursor[0]).area);
              const { width, height } = pane.canvas;
              const inside = (x, y) => pane.context.isPointInPath(area, x + 0.5, y + 0.5);
              const row = (y) => Array.from({ length: width }, (_, x) => +inside(x, y)).join("");
              return Array.from({ length: height }, (_, y) => row(y));
            }"""
        )
        inside = np.array([list(row) for row in outline]) == "1"
        assert extent(filled) == pytest.approx(extent(inside), abs=1)
        assert (filled != inside).sum() < 0.02 * inside.sum()
        legend.get_by_label("Opacity").fill("0")
        assert not coloured(page).any()
        open_tab(page, "About the model")
        expect(legend).to_have_count(0)

        go(page, f"{server.url}/board")
        press(page, "Present")
        page.locator(".board-why [data-maps*=firstorder], .board-why [data-maps*=_gl]").first.click()
        settle(page)
        choose(page, LIST, "Minimum (intensity)")
        expect(legend).to_contain_text("Minimum (intensity)")
        assert_fits(page)
        move(page, "ArrowRight", "2 / 2")
        expect(legend).to_have_count(0)
