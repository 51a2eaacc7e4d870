import sys
from pathlib import Path

from radcore.imaging.load import load_region
from tests.support.browser import free_port, press, serving, settle, visit
from tests.support.needs import dicom_errors
from tests.support.scans.dicom import ct_series
from tests.support.scans.pair import Case


def test_each_series_downloads_in_the_formats_that_its_scan_allows(tmp_path):
    case = Case(tmp_path)
    case.complete()
    folder = case.save_series(ct_series(case))
    port, app, files = free_port(), Path(__file__).with_name("masks_app.py"), []
    options = [f"--server.port={port}", "--server.address=127.0.0.1", "--server.headless=true"]
    options += ["--browser.gatherUsageStats=false", "--", tmp_path]
    with serving([sys.executable, "-m", "streamlit", "run", app, *options], port) as server, visit(server.url) as page:
        press(page, "Download mask")
        for button in page.get_by_test_id("stPopoverBody").get_by_role("button").all():
            with page.expect_download() as waiting:
                button.click()
            settle(page)
            files.append(tmp_path / waiting.value.suggested_filename)
            waiting.value.save_as(files[-1])
    assert [file.name.removeprefix("P0017_node_") for file in files] == [
        *(f"arterial_mask.{kind}" for kind in ("nii.gz", "seg.nrrd", "dcm")),
        *(f"T2_late_mask.{kind}" for kind in ("nii.gz", "seg.nrrd")),
    ]
    assert dicom_errors(files[2]) == []
    for file in files:
        volume, mask, _ = load_region(folder, file)
        assert (mask.within(volume.box) == case.mask).all()
        assert b"P0017" not in file.read_bytes()
