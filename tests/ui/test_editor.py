import json
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import free_port, go, serving, settle, visit
from tests.support.journeys.drawing import drag, draw, idle, pane, pixel, status, use
from tests.support.sided import STRAIGHT

BALL_MM3 = 4 / 3 * np.pi * 12**3


@pytest.fixture(scope="module")
def server():
    port, app = free_port(), Path(__file__).with_name("editor_app.py")
    options = [f"--server.port={port}", "--server.address=127.0.0.1", "--server.headless=true"]
    options += ["--browser.gatherUsageStats=false", "--server.fileWatcherType=none"]
    with serving([sys.executable, "-m", "streamlit", "run", app, *options], port, cwd=app.parents[2]) as server:
        yield server


@pytest.fixture(scope="module")
def page(server):
    with visit(f"{server.url}/?scans=0") as page:
        yield page


@pytest.fixture
def show(page, server):
    def show(name):
        go(page, f"{server.url}/?scans={name}")
        page.locator(".editor[data-loaded]").wait_for()
        idle(page)

    return show


def said(page):
    idle(page)
    return json.loads(page.get_by_test_id("stText").text_content())


def positions(page, series=""):
    return np.array(said(page)["contours"][series]["positions"])


def square(left, top, side):
    return (left, top), (left + side, top), (left + side, top + side), (left, top + side)


def scroll(pane, slices):
    for _ in range(abs(slices)):
        pane.press("ArrowUp" if slices > 0 else "ArrowDown")


@pytest.mark.parametrize(
    "orientation",
    [n if n in (0, 21, 46) else pytest.param(n, marks=pytest.mark.soak) for n in range(len(STRAIGHT))],
)
def test_the_mask_lies_where_it_was_drawn_in_each_plane(page, show, orientation):
    show(orientation)
    # The screen's right and down, as axes of LPS with their signs.
    for plane, right, down, sign in (("Axial", 0, 1, 1), ("Coronal", 0, 2, -1), ("Sagittal", 1, 2, -1)):
        use(page, plane)
        draw(page, "Outline", pane(page, plane), *square(8.4, -31.4, 14.8))
        use(page, "Accept")
        found = positions(page)
        for along, (low, high) in ((found[:, right], (8.4, 23.2)), (sign * found[:, down], (-31.4, -16.6))):
            step = np.diff(np.unique(along)).min()
            assert low < along.min() < low + step and high - step < along.max() < high
        assert not np.delete(found, [right, down], axis=1).any()
        use(page, "Clear")


def test_on_an_oblique_scan_the_voxel_under_the_pen_is_the_one_stored(page, show):
    show("oblique")
    use(page, "Brush")
    page.get_by_label("Size (mm)").fill("1")
    session, shown = page.context.new_cdp_session(page), []
    for plane, place in (("Axial", (10, -24)), ("Coronal", (-30, 16)), ("Sagittal", (20, 30))):
        x, y = pixel(pane(page, plane), place)
        for kind, buttons in (("mouseMoved", 0), ("mousePressed", 1), ("mouseReleased", 0)):
            event = {"type": kind, "x": x, "y": y, "pointerType": "pen", "buttons": buttons, "clickCount": 1}
            session.send("Input.dispatchMouseEvent", event | {"button": "none" if kind == "mouseMoved" else "left"})
        idle(page)
        shown.append(int(pane(page, plane).locator(".value").text_content()))
    use(page, "Accept")
    assert sorted(said(page)["contours"][""]["values"]) == sorted(shown) and len(set(shown)) == 3


def test_a_contour_is_built_corrected_undone_and_survives_a_reload(page, show):
    with page.expect_response("**/open") as opening:
        show("CT")
    assert opening.value.headers["content-encoding"] == "identity"  # gzip would delay the first picture
    axial = pane(page)
    expect(page.get_by_role("button", name="Accept")).to_be_disabled()
    use(page, "Outline")
    for corner in (*square(-5.5, -5.5, 11), (-5.5, -5.5)):
        page.mouse.click(*pixel(axial, corner))
    scroll(axial, 4)
    drag(axial, *square(-5.5, -5.5, 11))
    use(page, "Fill between")
    page.reload()
    page.locator(".editor[data-loaded]").wait_for()
    assert said(page)["stored"] == 0 and len(positions(page)) == 5 * 11 * 11

    page.get_by_role("button", name="Accept").dblclick()
    assert (said(page)["stored"], said(page)["edited"]) == (1, False)
    for key in "gg":
        axial.press(key)
    assert np.ptp(positions(page), axis=0).tolist() == [14, 14, 8] and said(page)["edited"]
    for _ in range(2):
        axial.press("Control+z")
    assert not said(page)["edited"]
    expect(page.get_by_role("button", name="Accepted")).to_be_disabled()
    use(page, "Redo")
    use(page, "Shrink")
    assert len(positions(page)) == 5 * 11 * 11

    draw(page, "Brush", axial, (-30, 20), (30, 20))
    assert len(positions(page)) - 5 * 11 * 11 == pytest.approx(6 * 60 + np.pi * 9, rel=0.15)
    axial.press("]")
    draw(page, "Eraser", axial, (-30, 20), (30, 20))
    assert len(positions(page)) == 5 * 11 * 11
    draw(page, "Ruler", axial, (0, 0), (18, 24))
    assert axial.evaluate("pane => parseFloat(pane.getRootNode().viewer.ruler.label)") == pytest.approx(30, abs=0.3)
    use(page, "Fill between")
    expect(status(page)).to_contain_text("No slice between the drawn ones is empty")


def test_one_stroke_outlines_the_ball_and_a_second_refines_it(page, show):
    show("CT")
    drag(pane(page), (-12, 0), (12, 0))
    idle(page)
    use(page, "Accept")
    first = said(page)["contours"][""]
    assert first["origin"] == "assisted" and len(first["values"]) == pytest.approx(BALL_MM3, rel=0.25)
    assert np.mean(first["values"]) > 850
    drag(pane(page, "Coronal"), (0, -12), (0, 12))
    idle(page)
    assert pane(page).evaluate("pane => pane.getRootNode().viewer.active.strokes.length") == 2
    assert len(positions(page)) == pytest.approx(BALL_MM3, rel=0.25)
    use(page, "Grow")
    assert said(page)["contours"][""]["origin"] == "assisted and corrected"


def test_keys_alone_draw_and_accept(page, show):
    show("CT")
    for key in ("d", " ", *"llllkkkkjjjj", " "):
        pane(page).press(key)
    idle(page)
    pane(page).press("a")
    found = positions(page)
    assert found.min(axis=0).tolist() == [0, 0, 0] and 3 <= found[:, :2].max() <= 4


@pytest.mark.parametrize("modality", ["CT", "PT"])
def test_a_threshold_inside_a_sphere_finds_the_ball(page, show, modality):
    show(modality)
    draw(page, "Threshold", pane(page), (1, 1), (19, 1))
    expect(status(page)).to_contain_text("from 400" if modality == "PT" else "from 550")
    use(page, "Accept")
    assert set(said(page)["contours"][""]["values"]) == {1000}
    assert len(positions(page)) == pytest.approx(BALL_MM3, rel=0.02)
    field = page.get_by_label("% of the maximum" if modality == "PT" else "From", exact=True)
    field.fill("5")
    field.press("Enter")
    assert len(positions(page)) == pytest.approx(BALL_MM3 * 1.5**3, rel=0.05)


def test_a_mask_is_carried_to_another_phase_and_nudged_there(page, show):
    show("phases")
    draw(page, "Threshold", pane(page), (0, 0), (18, 0))
    page.get_by_label("Carry to").select_option("late")
    use(page, "Coronal")
    draw(page, "Move", pane(page, "Coronal", 1), (0, 0), (0, -4))
    use(page, "Accept")
    early, late = (said(page)["contours"][series] for series in ("early", "late"))
    assert (early["origin"], late["origin"]) == ("drawn", "carried")
    assert set(early["values"]) == set(late["values"]) == {1000}
    pane(page, "Coronal", 1).press("Alt+ArrowRight")
    assert positions(page, "late")[:, 0].mean() > 0.9 and positions(page, "early")[:, 0].mean() == pytest.approx(0)

    pane(page, "Coronal").focus()
    use(page, "Clear")
    use(page, "Accept")
    expect(status(page)).to_have_text("Not accepted. The study has changed.")
    assert said(page)["stored"] == 1


def test_drawing_anywhere_goes_on_while_the_server_stands_still(page, show, server):
    show("large")
    axial = pane(page)
    draw(page, "Outline", axial, *square(-4.4, -4.4, 8.8))
    server.process.send_signal(signal.SIGSTOP)
    try:
        axial.press("g")
        for key in ("b", *["PageUp"] * 5):
            axial.press(key)
        drag(axial, (40, 40), (60, 40))
        expect(axial.locator(".value")).to_have_text("110 HU")
        expect(axial).to_have_attribute("aria-busy", "false")
    finally:
        server.process.send_signal(signal.SIGCONT)
    idle(page)
    use(page, "Accept")
    settle(page)
    values = said(page)["contours"][""]["values"]
    assert set(values) == {60, 110} and values.count(60) == 11 * 11 + 4 * 11
