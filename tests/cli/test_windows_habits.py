"""Code pages, files that are open elsewhere, names of devices and a missing runtime, as they are on Windows."""

import ctypes
import io
import os
import sys
import zipfile
from pathlib import Path

import pytest

import radcore
from radcore.domain import disks
from radcore.domain.findings import Refusal
from radcore.imaging.files import unpack
from radcore.imaging.sources import list_series
from radcore.services.ingest.staging import write_uploaded
from radcore.tables import outputs
from radcore.tables.read import read_table
from radcore.tables.write import write_table
from tests.support import command
from tests.support.studies import clinical_table
from tests.support.windows import hold_open

NAMES = "predictions.csv", "model.json", "folds.csv"


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(outputs, "_PAUSES", (0,))


def write_run(folder, text):
    with outputs.replacing_together(folder, NAMES) as drafts:
        for draft in drafts:
            draft.write_text(text)


def texts_in(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def test_redirected_text_is_utf_8_whatever_the_code_page(tmp_path):
    clinical_table(12).rename(columns={"age": "β − age"}).to_csv(table := tmp_path / "table.csv", index=False)
    options = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}}
    arguments = "evaluate", table, "--outcome", "relapse", "--risk"
    assert "β − x" in command.radcore(*arguments, "β − x", succeeds=False, **options).stderr
    clinical_table(12).assign(**{"β − risk": [0.3, 0.6, 0.5] * 4}).to_csv(table, index=False)
    assert "β − risk" in command.radcore(*arguments, "β − risk", **options).stdout


def test_an_open_file_is_refused_before_the_work(tmp_path, monkeypatch):
    write_run(tmp_path, "old")
    hold_open(monkeypatch, tmp_path / "folds.csv")
    for check in (lambda: outputs.check_output(tmp_path / "folds.csv"), lambda: outputs.check_folder(tmp_path, NAMES)):
        with pytest.raises(Refusal, match=r"folds\.csv: It is open in another program.*Close it"):
            check()


def test_a_result_is_kept_beside_a_file_that_was_opened_during_the_work(tmp_path, monkeypatch):
    (path := tmp_path / "risks.csv").write_text("old")
    hold_open(monkeypatch, path)
    for name, risk in (("risks-new.csv", 1), ("risks-new-2.csv", 2)):
        with pytest.raises(Refusal, match=f"The finished result is in .*{name}"):
            write_table(["risk"], [[risk]], path)
    assert texts_in(tmp_path) == {"risks.csv": "old", "risks-new.csv": "risk\n1\n", "risks-new-2.csv": "risk\n2\n"}


def test_a_run_is_kept_whole_and_never_mixed_with_the_last(tmp_path, monkeypatch):
    write_run(tmp_path, "old")
    hold_open(monkeypatch, tmp_path / "folds.csv")
    with pytest.raises(Refusal, match=r"folds\.csv: It is open.*result is in .*new\."):
        write_run(tmp_path, "new")
    assert [texts_in(tmp_path), texts_in(tmp_path / "new")] == [dict.fromkeys(NAMES, text) for text in ("old", "new")]
    assert len(list(tmp_path.iterdir())) == len(NAMES) + 1


def test_a_run_is_kept_whole_if_a_file_is_opened_while_it_moves_in(tmp_path, monkeypatch):
    write_run(tmp_path, "old")
    hold_open(monkeypatch, tmp_path / "folds.csv")
    monkeypatch.setattr(outputs, "_is_held", lambda target: False)
    with pytest.raises(Refusal, match="result is in"):
        write_run(tmp_path, "new")
    assert texts_in(tmp_path / "new") == dict.fromkeys(NAMES, "new")


@pytest.mark.parametrize("name", ["aux.nii", "CON/image.nii", "P1/com1.nii.gz", "ct 10:30.nii", "what?.nii", "P1./a"])
def test_a_name_that_windows_cannot_have_is_refused_wherever_it_comes_from(tmp_path, monkeypatch, name):
    with zipfile.ZipFile(archive := tmp_path / "cohort.zip", "w") as file:
        file.writestr(name, "voxels")
    unpack(archive, tmp_path / "elsewhere")
    monkeypatch.setattr(disks, "ON_WINDOWS", True)
    monkeypatch.chdir(tmp_path)
    for attempt in (
        lambda: unpack(archive, tmp_path / "unpacked"),
        lambda: write_uploaded(tmp_path, [(name, io.BytesIO())]),
        lambda: list_series(name),
        lambda: read_table(name),
        lambda: outputs.check_output(Path(name)),
        lambda: outputs.check_folder(Path(name), NAMES),
    ):
        with pytest.raises(Refusal, match=r"Windows cannot have a file or folder named .*Give it another name"):
            attempt()


def test_ordinary_names_pass_on_windows(monkeypatch):
    monkeypatch.setattr(disks, "ON_WINDOWS", True)
    for name in (r"C:\a\..\auxiliary.nii", r"\\server\share\com10.nii", "./contour.nii", "my.con", "é 中.nii"):
        assert disks.check_file_name(name) is None


def test_a_missing_runtime_is_named(monkeypatch):
    def load(name):
        raise FileNotFoundError(name)

    monkeypatch.setattr(ctypes, "WinDLL", load, raising=False)
    with (
        pytest.raises(Refusal, match=r"lacks the Microsoft Visual C\+\+ runtime.*vc_redist"),
        monkeypatch.context() as on,
    ):
        on.setattr(sys, "platform", "win32")
        radcore.extract("image.nii", "mask.nii")
