"""A study's and a new case's scans remember what a DICOM SEG refers to."""

import io
from dataclasses import replace

import pytest

from radcore.domain.contours import Contour
from radcore.domain.findings import Refusal
from radcore.domain.images import Mask
from radcore.domain.regions import MaskOrigin, RoiKey
from radcore.imaging.load import load_image
from radcore.imaging.mask_files import mask_bytes
from radcore.imaging.pairs import Pair
from radcore.services.contouring.in_study import open_contours
from radcore.services.review.upload import offered_series, read_scan
from radcore.services.studies.archive import export_study, import_study
from radcore.services.studies.lifecycle import create_study
from tests.support.imports import add_regions, ingest_now
from tests.support.scans.dicom import ct_series
from tests.support.scans.pair import Case
from tests.support.scans.segs import marked_values


@pytest.fixture
def case(tmp_path):
    case = Case(tmp_path / "files")
    case.save_series(ct_series(case))
    case.complete()
    return case


def check_seg(case, volume, contour):
    path = case.folder / "seg.dcm"
    path.write_bytes(mask_bytes(contour, path.name, references=volume.references))
    assert marked_values(path, case.image_path.iterdir()) == sorted(case.image[case.mask > 0] + 1024)


def archived(study, folder):
    export_study(study, folder / "study.zip")
    return import_study(io.BytesIO((folder / "study.zip").read_bytes()), "study.zip")


def test_a_scan_imported_from_dicom_gives_a_seg_also_after_an_archive(tmp_path, case, monkeypatch):
    monkeypatch.setenv("RADCORE_DATA_ROOTS", str(case.folder))
    study = create_study("SEG")
    ingest_now(study, case.folder, [Pair(RoiKey("P1"), (str(case.image_path),), str(case.mask_path))])
    for one in (study, archived(study, tmp_path)):
        draft = open_contours(one, "P1", "")
        check_seg(case, draft.scans[""], draft.contours[""])


def test_a_new_case_gives_a_seg_before_and_after_it_joins_a_study(case):
    files = [(path.name, io.BytesIO(path.read_bytes())) for path in case.image_path.iterdir()]
    volume = read_scan(files, offered_series(files)[0].name).volume
    contour = Contour(Mask.trimmed(case.mask > 0, volume.geometry), MaskOrigin.DRAWN)
    check_seg(case, volume, contour)
    add_regions(study := create_study("SEG"), [(RoiKey("P1"), volume, Mask.empty(volume.geometry))])
    check_seg(case, open_contours(study, "P1", "").scans[""], contour)


def test_an_archive_whose_references_do_not_fit_is_refused(tmp_path, case):
    volume = load_image(case.image_path)[0]
    volume = replace(volume, references=replace(volume.references, slices=volume.references.slices[1:]))
    add_regions(study := create_study("SEG"), [(RoiKey("P1"), volume, Mask.trimmed(case.mask > 0, volume.geometry))])
    with pytest.raises(Refusal, match="DICOM references do not fit"):
        archived(study, tmp_path)
