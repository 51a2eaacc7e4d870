"""The viewer, the contour editor and the drop zone in Firefox."""

import base64
import sys
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from radcore.demo.chest import NODULE_CENTRE
from radcore.services.studies.lifecycle import create_study
from tests.support.browser import dashboard, free_port, serving
from tests.support.firefox import ENTER, HOME, PAGE_UP, firefox
from tests.support.studies import write_cohort

pytestmark = pytest.mark.soak

AXIAL = """$(".pane[data-plane='Axial']")"""
ZONE = '$(".dropzone")'


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture
def tab(running):
    yield running
    assert not running.faults


def pixels(tab, plane):
    url = tab.value(f"""$(".pane[data-plane='{plane}'] canvas").toDataURL()""")
    return np.array(Image.open(BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGB"), int)


def contour_columns(picture):
    return np.argwhere(picture[..., 0] > picture[..., 2] + 35)[:, 1] - picture.shape[1] / 2


def reads(tab, part, text):
    tab.wait_for(f'{AXIAL}?.querySelector(".{part}").textContent === "{text}"')


def test_the_viewer_draws_unmirrored_and_follows_wheel_keys_and_mouse(tab):
    port, app = free_port(), Path(__file__).with_name("viewer_app.py")
    command = [sys.executable, "-m", "streamlit", "run", app, f"--server.port={port}", "--server.headless=true"]
    with serving(command, port, cwd=app.parents[2]) as server:
        tab.go(server.url)
        reads(tab, "left", "R")
        for plane in ("Axial", "Coronal"):
            columns = contour_columns(pixels(tab, plane))
            assert columns.max() > -1.4 * columns.min(), "the satellite is on the patient's left, the screen's right"
        columns = contour_columns(pixels(tab, "3D"))
        assert (columns < 0).sum() > 1.5 * (columns > 0).sum(), "the ball is on the patient's right"

        tab.value('($("input").focus(), $("input").select())')
        tab.type("large" + ENTER)
        reads(tab, "value", "1020 HU")
        tab.value(f"{AXIAL}.focus()")
        tab.type(PAGE_UP * 9)
        reads(tab, "value", "1110 HU")
        tab.type(HOME)
        tab.wheel(middle := tab.middle(AXIAL), 100)
        reads(tab, "place", "20 / 120")
        width = np.ptp(contour_columns(pixels(tab, "Axial")))
        tab.type("+")
        assert np.ptp(contour_columns(pixels(tab, "Axial"))) == pytest.approx(1.25 * width, abs=3)
        tab.type("ow")
        assert not len(contour_columns(before := pixels(tab, "Axial")))
        tab.drag(np.subtract(middle, (0, 100)), middle, np.add(middle, (0, 100)))
        assert pixels(tab, "Axial").mean() < before.mean() - 20
        tab.go("about:blank")


def test_a_dropped_folder_and_chosen_files_arrive_whole_and_a_stroke_gives_a_risk(tab, private_workspace, tmp_path):
    study, folder = create_study("Drops"), write_cohort(tmp_path / "Köhorte 1", 60)
    table = (folder / "clinical.csv").rename(tmp_path / "clinical.csv")
    (damaged := tmp_path / "damaged.zip").write_bytes(b"PK\x03\x04 cut short")

    def staged():
        files = filter(Path.is_file, study.folder.staging.rglob("*"))
        return {Path(*file.relative_to(study.folder.staging).parts[1:]): file.read_bytes() for file in files}

    with dashboard(private_workspace) as server:
        tab.go(f"{server.url}/upload?token={server.token}")
        tab.drop(ZONE, damaged)
        assert "damaged.zip" in tab.wait_for('$(".dropzone .refused")?.textContent')
        tab.drop(ZONE, folder)
        tab.wait_for('document.body.innerText.includes("60 masks")')
        tab.choose_files('$(".dropzone input[name=files]")', table)
        tab.wait_for('document.body.innerText.includes("clinical.csv")')
        sent = [table, *filter(Path.is_file, folder.rglob("*"))]
        assert staged() == {file.relative_to(tmp_path): file.read_bytes() for file in sent}

        tab.go(f"{server.url}/review?case=sample")
        tab.wait_for('!!$(".editor[data-loaded]")')
        field = tab.value(f"{AXIAL}.getRootNode().viewer.view.field")
        scale = tab.value(f"Math.min({AXIAL}.clientWidth, {AXIAL}.clientHeight)") / field
        centre = tab.middle(AXIAL) + scale * np.array(NODULE_CENTRE[:2])
        tab.drag(*(np.add(centre, (scale * across, 0)) for across in (-7.5, 0, 6.5)))
        tab.wait_for('$(".editor").ariaBusy === "false" && !$(".editor .accept").disabled')
        tab.drag(tab.middle('$(".editor .accept")'))
        assert 0 < float(tab.wait_for('$(".risk-card")?.dataset.risk')) < 1
        tab.go("about:blank")
