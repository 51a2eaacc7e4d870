"""The main job and deletion, with radcore as a Windows program.

Building Windows' Python takes minutes. ``RADCORE_TEST_WINE`` may name a folder in which to keep it for the next run.
Only radcore is installed there again, so empty it when the requirements change.
"""

import io
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.product.test_install import ROOT, wheel_in
from tests.support import command
from tests.support.browser import enter, free_port, go, open_page, press, serving, visit
from tests.support.needs import program, shared_script
from tests.support.studies import patient_id, small_study

pytestmark = pytest.mark.soak

README = (ROOT / "README.md").read_text("utf-8")
DRIVER = "python", "-m", "tests.support.windows_driver"


class Windows:
    def __init__(self, folder):
        self.start, self.drive = folder / "run", folder / "wine" / "drive_c"
        self.work = self.drive / "Müller's work"
        self.workspace = self.work / "workspace"
        self.environment = os.environ | {"RADCORE_WORKSPACE": r"C:\Müller's work\workspace"}

    def run(self, *arguments, succeeds=True, **variables):
        options = {"cwd": self.work, "env": self.environment | variables, "stdin": subprocess.DEVNULL}
        result = subprocess.run([self.start, *arguments], capture_output=True, timeout=900, **options)
        errors = result.stderr.decode(errors="replace")
        assert (result.returncode == 0) == succeeds and "Traceback" not in errors, errors
        return result.stdout.decode() if succeeds else errors


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    script = shared_script("windows_python.sh", "wine", "wineserver", "ld", "micromamba")
    wheel = wheel_in(tmp_path_factory.mktemp("wheel"))
    machine = Windows(folder := Path(os.environ.get("RADCORE_TEST_WINE") or tmp_path_factory.mktemp("windows")))
    if not machine.start.exists():
        subprocess.run(["bash", script, folder, wheel, "pytest"], check=True)
    shutil.rmtree(machine.work, ignore_errors=True)
    shutil.copytree(ROOT / "tests" / "support", machine.work / "tests" / "support")
    zipfile.ZipFile(wheel).extractall(machine.drive / "venv" / "Lib" / "site-packages")
    yield machine
    subprocess.run([machine.start, "--stop"])


@pytest.fixture(scope="module")
def printed(windows):
    """What each of the README's commands prints."""
    lines = re.search(r"```sh\n(.*?)```", README, re.DOTALL)[1].splitlines()
    return {line.split()[1]: windows.run(*shlex.split(line)) for line in lines}


def test_the_main_job_gives_what_it_gives_here(windows, printed, tmp_path):
    command.radcore("extract", "--manifest", windows.work / "demo/manifest.csv", "-o", tmp_path / "features.csv")
    here, there = (pd.read_csv(one / "features.csv").filter(regex="^original_") for one in (tmp_path, windows.work))
    assert here.shape[1] > 100
    np.testing.assert_allclose(there[here.columns], here, rtol=1e-9, atol=1e-12)
    assert json.loads((windows.work / "model/metrics.json").read_text("utf-8"))["auc"] > 0.6
    line = re.search(r"radcore (predict .*)", README)[1]
    outputs = printed["predict"], command.radcore(*shlex.split(line), cwd=windows.work, env=from_here()).stdout
    risks = [pd.read_csv(io.StringIO(text)).risk.item() for text in outputs]
    assert risks[0] == pytest.approx(risks[1], abs=1e-9)
    windows.run("radcore", "report", "model", "-o", "report.pdf")
    assert (windows.work / "report.pdf").read_bytes().startswith(b"%PDF")


def from_here():
    return os.environ | {"PYTHONPATH": str(ROOT)}


def test_redirected_output_has_every_letter(windows):
    table = pd.DataFrame({"y": [0, 1] * 6, "β − risk": [0.3, 0.6, 0.5] * 4})
    table.to_csv(windows.work / "risks.csv", index=False)
    assert "β − risk" in windows.run("radcore", "evaluate", "risks.csv", "--outcome", "y", "--risk", "β − risk")


@pytest.mark.parametrize(
    "scenario",
    [
        "deleting_what_a_session_holds",
        "deleting_what_another_program_holds",
        "a_file_open_in_excel",
        "an_upload_named_as_a_device",
        "a_killed_process",
    ],
)
def test_scenario(windows, printed, scenario):
    windows.run(*DRIVER, scenario)


@pytest.mark.parametrize("line", ["extract aux.nii mask.nii", "extract cohort.zip", "summarize risks.csv -o con.csv"])
def test_a_name_of_a_device_is_refused(windows, line):
    with zipfile.ZipFile(windows.work / "cohort.zip", "w") as archive:
        archive.writestr("P1/aux.nii", "voxels")
    assert "for a device. Give it another name." in windows.run("radcore", *line.split(), succeeds=False)


@pytest.mark.parametrize("workspace", [r"\\server\share\radcore", r"N:\radcore"])
def test_a_share_is_only_read_and_its_study_can_be_moved(windows, tmp_path, workspace):
    study, devices = small_study(2), windows.drive.parent / "dosdevices"
    shutil.copytree(study.folder.path, (share := tmp_path / "share") / "radcore" / study.id)
    (devices / "unc" / "server").mkdir(parents=True, exist_ok=True)
    for link in (devices / "unc" / "server" / "share", devices / "n:"):
        link.unlink(missing_ok=True)
        link.symlink_to(share)
    windows.run("reg", "add", r"HKLM\Software\Wine\Drives", "/v", "n:", "/d", "network", "/f")
    subprocess.run([windows.start, "--stop"])
    before = {path: path.stat().st_mtime_ns for path in share.rglob("*")}
    windows.run("radcore", "study", "export", study.id, "-o", "study.zip", RADCORE_WORKSPACE=workspace)
    arguments = "radcore", "study", "import", "study.zip"
    assert "network disk" in windows.run(*arguments, succeeds=False, RADCORE_WORKSPACE=workspace)
    assert {path: path.stat().st_mtime_ns for path in share.rglob("*")} == before
    windows.run(*arguments, RADCORE_WORKSPACE=r"C:\Müller's work\moved")


def test_a_missing_runtime_is_named(windows):
    key = r"HKCU\Software\Wine\DllOverrides"
    windows.run("reg", "add", key, "/v", "*msvcp140", "/d", "", "/f")
    try:
        assert "Visual C++ runtime" in windows.run("radcore", "extract", "image.nii", "mask.nii", succeeds=False)
    finally:
        windows.run("reg", "delete", key, "/v", "*msvcp140", "/f")


def test_the_dashboard_opens_by_its_token_deletes_a_scan_on_screen_and_ends_with_its_command(windows):
    shutil.rmtree(windows.workspace, ignore_errors=True)
    study, port = small_study(3), free_port()
    folder = shutil.copytree(study.folder.path, windows.workspace / study.id)
    options = {"cwd": windows.work, "env": windows.environment, "stdin": subprocess.PIPE}
    with serving([windows.start, *DRIVER, "serving", port], port, **options) as server:
        with pytest.raises(urllib.error.HTTPError, match=r"40[13]"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(server.url)
        with visit(server.url) as page:
            go(page, f"{server.url}/cases?patient={patient_id(0)}")
            page.locator("canvas").first.wait_for()
            page.get_by_role("button", name="Delete").click()
            press(page, "Delete for good")
            page.get_by_text("2 patients").wait_for()
            assert (len(list((folder / "blobs").iterdir())), (folder / "purge-due").exists()) == (4, False)
            go(page, f"{server.url}/cases?patient={patient_id(1)}")
            page.locator("canvas").first.wait_for()
            open_page(page, "Study settings")
            enter(page, "Type its name to confirm", "Small study")
            press(page, "Delete the study")
            expect(page.get_by_text("Type its name to confirm")).to_have_count(0)
            assert [path.name for path in windows.workspace.rglob("*") if path.is_file()] == ["deleted-studies.jsonl"]
        server.process.stdin.write(b"\n")
        server.process.stdin.flush()
        deadline = time.monotonic() + 10
        while is_listening(port):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        server.process.stdin.close()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_powershell_passes_on_the_readmes_commands_as_they_are_meant(tmp_path):
    """Each program is a script that prints its arguments."""
    shell = program("pwsh")
    (tools := tmp_path / ".venv" / "Scripts").mkdir(parents=True)
    for name in ("py", "pip", "radcore"):
        (tools / name).write_text(f"#!{sys.executable}\nimport json, sys\nprint(json.dumps(sys.argv[1:]))\n")
        (tools / name).chmod(0o700)
    install, job = (re.search(rf"```{kind}\n(.*?)```", README, re.DOTALL)[1] for kind in ("powershell", "sh"))
    assert "&&" not in install + job  # which Windows' own PowerShell 5.1 lacks
    (script := tmp_path / "readme.ps1").write_text(install + job)
    environment = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}", "POWERSHELL_TELEMETRY_OPTOUT": "1"}
    result = subprocess.run([shell, "-File", script], cwd=tmp_path, env=environment, capture_output=True, check=True)
    meant = [shlex.split(line)[1:] for line in (*install.split(";"), *job.splitlines())]
    assert list(map(json.loads, result.stdout.splitlines())) == meant
