"""Too little memory or disk ends in a message, and an output that cannot be written is refused before the work."""

import errno
import sys

import numpy as np
import pytest

import radcore
from radcore.cli.main import main
from radcore.domain.findings import Refusal
from radcore.domain.geometry import Geometry
from radcore.domain.images import Volume
from radcore.features import extraction
from radcore.imaging.intensities import bias_corrected
from radcore.imaging.load import RegionFiles
from radcore.services.applying import evaluate
from radcore.services.extraction import feature_maps
from radcore.tables import outputs
from radcore.tables.write import write_table
from tests.support import command
from tests.support.scans.pair import Case

FULL = OSError(errno.ENOSPC, "No space left on device")


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("ITK ERROR: Failed to allocate memory for image.")])
def test_a_region_that_exhausts_memory_is_named(tmp_path, monkeypatch, error):
    monkeypatch.setattr(extraction, "extract_features", raising(error))
    with pytest.raises(Refusal, match=r"mask\.nii\.gz: There is not enough memory.*cropped scan"):
        radcore.extract(*Case(tmp_path).complete())


def test_maps_that_exhaust_memory_name_the_mask(tmp_path, monkeypatch):
    monkeypatch.setattr(feature_maps, "feature_maps", raising(MemoryError()))
    files, request = Case(tmp_path).complete(), feature_maps.map_request(None, None, None)
    with pytest.raises(Refusal, match=r"mask\.nii\.gz: There is not enough memory"):
        radcore.maps(*files)
    with pytest.raises(Refusal, match=r"mask\.nii\.gz: There is not enough memory"):
        feature_maps.write_maps(RegionFiles(*files), request, tmp_path / "maps", 1, print)


def test_a_command_that_exhausts_memory_is_named(monkeypatch):
    monkeypatch.setattr(evaluate, "evaluate_table", raising(MemoryError()))
    monkeypatch.setattr("radcore.cli.main.defer_garbage_collection", lambda: None)
    monkeypatch.setattr(sys, "argv", ["radcore", "evaluate", "risks.csv", "--outcome", "event", "--risk", "risk"])
    with pytest.raises(SystemExit, match=r"Error: radcore evaluate risks\.csv: There is not enough memory"):
        main()


def test_a_full_disk_names_the_file_and_keeps_the_old_one(tmp_path):
    (path := tmp_path / "risks.csv").write_text("old")
    with pytest.raises(Refusal, match=r"risks\.csv: The disk is full.*Free some space"):
        write_table(["risk"], map(raising(FULL), [1]), path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_workbook_on_a_full_disk_is_refused_too(tmp_path, monkeypatch):
    monkeypatch.setattr("xlsxwriter.packager.Packager._write_theme_file", raising(FULL))
    with pytest.raises(Refusal, match=r"risks\.xlsx: The disk is full"):
        write_table(["risk"], [[0.5]], tmp_path / "risks.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_folder_that_cannot_be_written_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "TemporaryFolder", raising(PermissionError(errno.EACCES, "Permission denied")))
    with pytest.raises(Refusal, match=r"risks\.csv: It cannot be written: Permission denied"):
        outputs.check_output(tmp_path / "risks.csv")
    with pytest.raises(Refusal, match="run: It cannot be written"):
        outputs.check_folder(tmp_path / "run", [])


@pytest.mark.parametrize(
    "arguments",
    [
        "extract image.nii mask.nii -o",
        "predict model.json --table new.csv -o",
        "evaluate risks.csv --outcome event --risk risk --report",
        "summarize table.csv -o",
        "report run -o",
    ],
)
def test_the_output_is_checked_before_any_input_is_read(tmp_path, arguments):
    result = command.radcore(*arguments.split(), tmp_path / "nowhere" / "out.csv", succeeds=False)
    assert "Its folder does not exist" in result.stderr


@pytest.mark.parametrize("arguments", ["evaluate risks.csv --outcome event --risk risk", "summarize table.csv"])
def test_a_reports_format_is_checked_before_any_input_is_read(tmp_path, arguments):
    result = command.radcore(*arguments.split(), "--report", tmp_path / "report.doc", succeeds=False)
    assert "End the name with .html, .pdf, .docx or .zip" in result.stderr


def test_a_demonstration_is_refused_a_place_that_is_no_folder(tmp_path):
    (tmp_path / "file").touch()
    result = command.radcore("demo", "testis-mri", "-o", tmp_path / "file" / "demo", succeeds=False)
    assert "This is a file. Name a folder." in result.stderr


def test_n4_refuses_more_than_it_can_hold():
    grid = Geometry((1000, 512, 512), (1.0, 1.0, 1.0))
    with pytest.raises(Refusal, match=r"262,144,000 voxels; the limit is 134,217,728\. Crop"):
        bias_corrected(Volume(np.broadcast_to(np.int16(1), grid.shape), grid))
