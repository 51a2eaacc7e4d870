"""A workspace on a network disk is not written to, and its studies can be moved."""

import io
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest
from typer.testing import CliRunner

from radcore.cli.main import commands
from radcore.domain.disks import is_on_network
from radcore.domain.findings import Refusal
from radcore.services.studies import cases, lifecycle
from radcore.services.studies.archive import import_study
from radcore.workspace.folder import temporary_folder
from tests.support.studies import patient_id, small_scan, small_study


@pytest.fixture
def mount(monkeypatch):
    def mounted(*mounts):
        table = [SimpleNamespace(mountpoint=str(place), fstype=kind) for place, kind in (("/", "ext4"), *mounts)]
        monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)
        is_on_network.cache_clear()

    yield mounted
    is_on_network.cache_clear()


def state_of(folder):
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in (folder, *folder.rglob("*"))}


def test_the_nearest_mount_decides_and_links_are_followed(tmp_path, mount):
    home = tmp_path / "home"
    (tmp_path / "link").symlink_to(home / "ann")
    mount((home, "autofs"), (home, "nfs4"), (home / "local", "xfs"), (tmp_path / "share", "cifs"))
    expected = {"home/ann": True, "link/new": True, "share": True, "home/local/a": False, "homework": False}
    assert {name: is_on_network(tmp_path / name) for name in expected} == expected


def test_a_share_that_is_still_to_be_automounted_counts(tmp_path, mount, monkeypatch):
    mount((tmp_path, "autofs"))
    monkeypatch.setattr("os.access", lambda path, _: path.startswith(f"{tmp_path}/") and mount((tmp_path, "nfs")))
    assert is_on_network(tmp_path)


def test_nothing_is_written_and_a_study_moves_with_what_only_its_log_holds(tmp_path, mount, monkeypatch):
    study, share = small_study(3), tmp_path / "share"
    with closing(sqlite3.connect(study.folder.database)) as reader:  # as if the server had been killed
        reader.execute("SELECT 1 FROM study").fetchall()
        lifecycle.describe_study(study, "Renamed last", "")
        shutil.copytree(study.folder.path, share / study.id)
    assert b"Renamed last" not in (share / study.id / "study.sqlite").read_bytes()
    mount((share, "nfs"))
    before, run = state_of(share), CliRunner().invoke
    with monkeypatch.context() as there:
        there.setenv("RADCORE_WORKSPACE", str(share))
        for attempt in (
            lambda: lifecycle.create_study("New"),
            lambda: lifecycle.open_study(study.id),
            lambda: import_study(io.BytesIO(), "study.zip"),
            lifecycle.list_studies,
            temporary_folder,
        ):
            with pytest.raises(Refusal, match=r"network disk.*--workspace.*radcore study export"):
                attempt()
        lifecycle.tidy_workspace()
        assert f"{study.id},Renamed last,3" in run(commands, ["study", "list"]).stdout
        assert run(commands, ["study", "export", study.id, "-o", str(tmp_path / "study.zip")]).exit_code == 0
    assert state_of(share) == before

    moved = import_study(io.BytesIO((tmp_path / "study.zip").read_bytes()), "study.zip")
    (region,) = cases.open_case(moved, patient_id(2)).regions
    assert (cases.load_voxels(moved, region)[0].voxels == small_scan(2)[0].voxels).all()
    assert moved.name == "Renamed last"
    assert "exported the study" in [entry.action for entry in lifecycle.audit_trail(moved)]


def test_the_dashboard_says_how_to_move(open_app, private_workspace, mount):
    mount((private_workspace, "smb3"))
    assert all("radcore study export" in open_app(page).text for page in ("home", "cases"))
    assert not open_app("home").widgets("Start the study")
    assert not private_workspace.exists()


@pytest.mark.parametrize("system", ["nfs4", "overlay", "9p", "fuseblk", "fuse.gocryptfs"])
def test_the_launch_says_how_to_move_only_on_a_network_disk(private_workspace, mount, monkeypatch, system):
    mount((private_workspace, system))
    monkeypatch.setattr("runpy.run_module", lambda *_, **__: None)
    monkeypatch.setattr("sys.argv", [])
    launched = CliRunner().invoke(commands, ["app"])
    assert (launched.exit_code, "radcore study export" in launched.stderr) == (0, system == "nfs4")


def test_a_workspace_that_cannot_be_made_is_named(tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    monkeypatch.setenv("RADCORE_WORKSPACE", str(tmp_path / "home" / "radcore"))
    with pytest.raises(Refusal, match=r"The workspace cannot be written.*--workspace"):
        lifecycle.create_study("New")
