"""Runs under Windows' Python, for ``tests/product/test_under_wine.py``. Each function is one scenario."""

import io
import os
import subprocess
import sys
import sysconfig
from contextlib import ExitStack
from pathlib import Path

import pytest

from radcore.domain.findings import Refusal
from radcore.services.ingest.staging import stage_upload
from radcore.services.studies import cases, lifecycle
from radcore.services.studies.case_changes import delete_patient
from radcore.services.training import in_table
from radcore.workspace.folder import workspace_root
from tests.support.studies import bytes_on_disk, patient_id, small_scan, small_study

WAITING = """
import sys
from radcore.domain.temporary import TemporaryFolder
with TemporaryFolder() as folder:
    print(folder, flush=True)
    sys.stdin.read()
"""


def files_in_workspace():
    return [path.name for path in workspace_root().rglob("*") if path.is_file()]


def deleting_what_a_session_holds():
    study = small_study(3)
    kept = [cases.load_voxels(study, region) for region in cases.list_regions(study)]
    delete_patient(study, patient_id(0))
    assert kept[0][0].voxels.tobytes() not in bytes_on_disk(study)
    lifecycle.delete_study(study)
    assert files_in_workspace() == ["deleted-studies.jsonl"]
    assert (kept[1][0].voxels == small_scan(1)[0].voxels).all()


def deleting_what_another_program_holds():
    study = small_study(3)
    first, second, _ = (study.folder.blobs / region.image.blob for region in cases.list_regions(study))
    with first.open("rb"), pytest.raises(Refusal, match=f"not complete.*{first.name}"):
        delete_patient(study, patient_id(0))
    assert lifecycle.unfinished_deletion(lifecycle.open_study(study.id)) == [] and not first.exists()
    # Windows cannot move the folder, and Wine cannot empty it.
    with second.open("rb"), pytest.raises(Refusal, match=r"Nothing was deleted|not complete"):
        lifecycle.delete_study(study)
    if lifecycle.list_studies():
        lifecycle.delete_study(study)
    lifecycle.tidy_workspace()
    assert files_in_workspace() == ["deleted-studies.jsonl"]


def a_file_open_in_excel():
    options = {"outcome": "relapse", "join": "demo/clinical.csv", "output": "model", "refits": 2, "repeats": 1}
    with Path("model/folds.csv").open("rb"), pytest.raises(Refusal, match=r"open in another program.*Close it"):
        in_table.train("features.csv", **options)
    before = Path("model/model.json").read_bytes()
    with ExitStack() as excel, pytest.raises(Refusal, match="The finished result is in"):

        def opening(*_):
            excel.enter_context(Path("model/folds.csv").open("rb"))

        in_table.train("features.csv", **options, jobs=1, progress=opening)
    assert Path("model/model.json").read_bytes() == before != Path("model/new/model.json").read_bytes()


def an_upload_named_as_a_device():
    with pytest.raises(Refusal, match='keeps "aux" for a device'):
        stage_upload(study := lifecycle.create_study("Names"), [("P1/aux.nii", io.BytesIO(b"voxels"))])
    lifecycle.delete_study(study)


def a_killed_process():
    with subprocess.Popen([sys._base_executable, "-c", WAITING], stdin=-1, stdout=-1, env=_with_packages()) as process:
        scan = Path(process.stdout.readline().decode().strip(), "scan")
        scan.touch()
        subprocess.run(["radcore", "--help"], check=True, capture_output=True)
        assert scan.exists()
        process.kill()
    subprocess.run(["radcore", "--help"], check=True, capture_output=True)
    assert not scan.parent.parent.exists()


def _with_packages():
    return os.environ | {"PYTHONPATH": sysconfig.get_path("purelib")}


def serving(port):
    """Runs the dashboard until a line arrives, and then kills the command as Task Manager does."""
    command = ["radcore", "app", "--port", port]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, env=environment) as process:
        sys.stdin.readline()
        process.kill()
    sys.stdin.readline()  # the server must end by the kill, not with this process


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
