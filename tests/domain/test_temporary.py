"""Patients' data in a temporary folder does not outlast its process, however that ends."""

import fcntl
import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from radcore.domain import temporary
from radcore.domain.temporary import TemporaryFolder, remove_abandoned
from radcore.services.studies.lifecycle import create_study, open_study, tidy_workspace
from tests.support.command import radcore
from tests.support.studies import bytes_on_disk, write_cohort

ROOT = Path(__file__).parents[2]
WRITING = """
import select, sys
from pathlib import Path
from radcore.domain.temporary import TemporaryFolder
from radcore.tables.outputs import replacing, replacing_together
out = Path(sys.argv[1])
with (
    TemporaryFolder() as folder,
    TemporaryFolder(Path(folder)) as inner,
    replacing(out / "risks.csv") as file,
    replacing_together(out, ["a.csv"]) as (draft,),
):
    for path in (Path(inner, "scan"), draft):
        path.write_text("Patient-1")
    file.write(b"Patient-1")
    print(flush=True)
    while not select.select([sys.stdin], [], [], 0.05)[0]:  # Python may miss a signal as it starts to wait
        pass
"""


@pytest.fixture
def system(tmp_path, monkeypatch):
    (folder := tmp_path / "system").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def writer(system, out):
    command = [sys.executable, "-c", WRITING, out]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT) as process:
        assert process.stdout.readline()
        yield process


def held(*folders):
    return sorted(path for folder in folders for path in folder.rglob("*"))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_removes_folders_and_partial_outputs_and_still_ends_the_process(writer, system, out, ending):
    assert all(not stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (*system.iterdir(), *out.iterdir()))
    writer.send_signal(ending)
    assert (writer.wait(), held(system, out)) == (-ending, [])


def test_the_next_command_removes_what_a_kill_left_but_not_what_is_in_use(writer, system, out):
    before = held(system, out)
    radcore("--help")
    assert held(system, out) == before != []
    writer.kill()
    writer.wait()
    radcore("--help")
    assert held(system, out) == []


def test_a_partial_output_is_found_in_its_place_once_a_restart_has_emptied_the_systems_folder(writer, system, out):
    writer.kill()
    writer.wait()
    shutil.rmtree(system)
    system.mkdir()
    TemporaryFolder(out).cleanup()
    assert held(out) == []


def test_another_machines_folder_on_a_share_is_left_alone(writer, out, monkeypatch):
    writer.kill()
    writer.wait()
    before = held(out)
    monkeypatch.setattr(temporary, "_own_prefix", lambda: ".radcore-00000000")
    monkeypatch.setattr(temporary, "is_on_network", lambda path: True)
    remove_abandoned(out)
    assert held(out) == before != []


def test_nothing_is_removed_that_radcore_did_not_make(system, out):
    (out / "files").mkdir()
    (system / ".radcore-backup" / "files").mkdir(parents=True)
    (notes := system / f".radcore-{1:018}").mkdir()
    (notes / "notes.txt").touch()
    (system / f".radcore-{2:018}").symlink_to(out)
    (system / f".radcore-{3:018}.path").write_text(str(out))
    before = held(system, out)
    remove_abandoned()
    assert held(system, out) == before


def test_a_workspaces_scratch_folder_keeps_its_owners_files(private_workspace):
    for name in ("thesis", "tmp", "tmpk3_x9q2a", "3f9c2a7d41be"):  # an earlier release left the last two
        (path := private_workspace / "scratch" / name).mkdir(parents=True)
        os.utime(path, (0, 0))
    tidy_workspace()
    assert [path.name for path in held(path.parent)] == ["thesis", "tmp"]


def test_a_file_server_leaves_a_folder_that_its_client_has_locked(writer, system, out):
    writer.kill()
    writer.wait()
    lock = next(out.glob("*/lock"))
    with lock.open("w") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)  # what NFS and Samba make of a client's lock
        radcore("--help")
        assert lock.with_name("files").exists()
    radcore("--help")
    assert held(system, out) == []


@pytest.mark.parametrize("after_restart", [False, True])
def test_a_half_written_blob_goes_with_the_next_run(system, after_restart):
    study = create_study("Killed")
    script = """
import os, sys
from radcore.workspace import blobs, folder
os.fsync = lambda _: os.kill(os.getpid(), 9)
blobs.put_blob(folder.find_folder(sys.argv[1]), b"voxels")
"""
    subprocess.run([sys.executable, "-c", script, study.id], cwd=ROOT, check=False)
    assert b"voxels" in bytes_on_disk(study)
    if after_restart:
        shutil.rmtree(system)
        open_study(study.id)
    else:
        radcore("--help")
    assert held(study.folder.staging, study.folder.blobs) == []


def test_a_folder_is_never_taken_for_abandoned_while_it_is_being_made(system):
    done = threading.Event()

    def tidy():
        while not done.is_set():
            remove_abandoned()

    with ThreadPoolExecutor() as pool:
        tidying = pool.submit(tidy)
        try:
            for _ in range(150):
                with TemporaryFolder() as folder:
                    Path(folder, "scan").write_text("kept")
                    assert Path(folder, "scan").read_text() == "kept"
        finally:
            done.set()
        tidying.result()
    remove_abandoned()
    assert held(system) == []


def test_a_program_keeps_its_own_handler_and_a_forked_child_leaves_the_folder(system):
    script = """
import os, signal
from radcore.domain.temporary import TemporaryFolder
signal.signal(signal.SIGHUP, print)
with TemporaryFolder() as folder:
    if not os.fork():
        signal.raise_signal(signal.SIGTERM)
    os.wait()
    assert os.path.isdir(folder) and signal.getsignal(signal.SIGHUP) is print
assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_a_terminated_extraction_leaves_nothing_of_its_zip(tmp_path, system):
    archive = shutil.make_archive(tmp_path / "cohort", "zip", write_cohort(tmp_path / "cohort", 6))
    with subprocess.Popen([sys.executable, "-m", "radcore", "extract", archive], stdout=subprocess.DEVNULL) as process:
        while not any(names for _, _, names in os.walk(system) if "image.nii.gz" in names):
            assert process.poll() is None
            time.sleep(0.01)
        process.terminate()
    assert (process.returncode, held(system)) == (-signal.SIGTERM, [])


def test_the_product_makes_temporary_folders_in_no_other_way():
    users = {path.name for path in ROOT.glob("radcore/**/*.py") if "TemporaryDirectory" in path.read_text("utf-8")}
    assert users == {"temporary.py"}
