"""``radcore pacs``, as a user runs it, and the sending of files behind it."""

import csv
import io
import os
import re
from dataclasses import replace
from pathlib import Path

import pytest
from pydicom import dcmread, uid

from radcore.domain.contours import Contour
from radcore.domain.regions import MaskOrigin
from radcore.imaging.load import load_region
from radcore.imaging.mask_files import mask_bytes
from radcore.services.pacs.delivery import DeliveryState
from radcore.services.pacs.files import save_originals, send_files
from radcore.services.pacs.use import Pacs
from tests.support.browser import free_port, serving
from tests.support.command import radcore
from tests.support.needs import dicom_errors, program
from tests.support.pacs import IDENTIFYING, NAME, Reply, audit_entries, encoded, examination, refusal_of, refusing


def written(datasets, folder):
    folder.mkdir(exist_ok=True)
    for at, dataset in enumerate(datasets):
        (folder / f"{at:02}.dcm").write_bytes(encoded(dataset))
    return sorted(folder.iterdir())


def sent(*paths):
    return [one.state for one in send_files(Pacs(), paths)]


def test_send_find_and_get(examine, archive, tmp_path, private_workspace):
    made, url = examine(stored=False), ("--url", archive.url)
    made.slices[0].compress(uid.RLELossless, generate_instance_uid=False)
    files = written(made.datasets, tmp_path / "files")
    assert "25 sent" in radcore("pacs", "send", *url, *files).stderr
    assert sent(tmp_path / "files") == [DeliveryState.THERE] * 25
    assert archive.count("Instance", PatientID=made.patient) == 25
    found = radcore("pacs", "find", *url, "--patient", made.patient)
    rows = [(one["study_uid"], one["series_uid"], one["modality"]) for one in csv.DictReader(io.StringIO(found.stdout))]
    assert sorted(rows) == sorted({(made.study, one.SeriesInstanceUID, one.Modality) for one in made.datasets})
    assert not [text for text in IDENTIFYING if text in found.stdout + found.stderr]
    radcore("pacs", "get", *url, "--study", made.study, "--series", made.series, "-o", tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == [made.series]
    assert save_originals(Pacs(), made.study, (), tmp_path / "out") == 25  # again, over the first
    fetched = sorted(path.read_bytes() for path in (tmp_path / "out").glob("*/*"))
    assert fetched == sorted(archive.files(PatientID=made.patient)) == sorted(path.read_bytes() for path in files)
    actions = [one["action"].split()[0] for one in audit_entries(private_workspace)]
    assert actions == ["sent", "sent", "searched", "fetched", "fetched"]


def test_the_command_s_refusals(examine, relay, tmp_path):
    made, url = examine(stored=False, has=("RTSTRUCT",)), ("--url", relay.url)
    wrong = os.environ | {"RADCORE_PACS_PASSWORD": "wrong-secret"}
    failed = radcore("pacs", "find", *url, "--accession", "1", succeeds=False, env=wrong)
    assert "sign-in" in failed.stderr and "wrong-secret" not in failed.stderr and not failed.stdout
    assert "twice" in radcore("pacs", "find", *url, "--patient", "1", "--patient", "2", succeeds=False).stderr
    relay.fault = refusing(uid.RTStructureSetStorage)
    files = written([*made.others, *made.slices[:2]], tmp_path / "files")
    said = radcore("pacs", "send", *url, *files, succeeds=False).stderr
    assert f"{files[0]}: refused by the PACS, as it does not take this kind of object" in said
    assert "1 refused by the PACS, 2 sent" in said


@pytest.mark.parametrize("status", [200, 202, 400])
def test_a_refusal_is_seen_under_any_status_and_a_second_try_sends_only_the_rest(examine, relay, tmp_path, status):
    made = examine(stored=False)
    files = written([made.slices[0], *made.others], tmp_path / "files")
    relay.fault = refusing(uid.SegmentationStorage, status)
    assert sent(*files) == [DeliveryState.SENT, DeliveryState.REFUSED]
    relay.mend()
    assert sent(*files) == [DeliveryState.THERE, DeliveryState.SENT]


def test_an_upload_counts_as_sent_only_if_the_archive_has_it(examine, relay, tmp_path):
    [file] = written(examine(stored=False).slices[:1], tmp_path / "files")
    relay.fault = lambda request, forward: Reply(200, b"OK") if request.body else forward(request)
    assert sent(file) == [DeliveryState.REFUSED]
    relay.fault = lambda request, forward: replace(forward(request), body=b"") if request.body else forward(request)
    assert sent(file) == [DeliveryState.SENT]


def test_one_bad_file_stops_all_before_any_is_sent(examine, relay, tmp_path):
    made, other = examine(stored=False), examine()
    other.slices[0].PatientID = "SOMEONE-ELSE"
    made.slices[1].PatientID = ""
    good, nameless, misfiled = written([*made.slices[:2], other.slices[0]], tmp_path / "files")
    (cut := tmp_path / "cut.dcm").write_bytes(good.read_bytes()[:-100])
    (text := tmp_path / "notes.txt").write_text("Notes")
    (empty := tmp_path / "empty").mkdir()
    expected = {cut: "damaged-file", text: "not-dicom", tmp_path / "absent": "missing-file"}
    for bad, code in (expected | {nameless: "pacs-no-patient", misfiled: "pacs-other-patient"}).items():
        assert refusal_of(sent, good, bad).code == code
    assert refusal_of(sent, empty).code == "missing-file"
    assert not [request for request in relay.seen if request.method == "POST"]


def test_a_seg_that_names_nobody_joins_its_scan_s_patient(examine, archive, tmp_path):
    made = examine()
    volume, mask, _ = load_region(made.case.save_series(made.slices), made.case.mask_path)
    (file := tmp_path / "mask.dcm").write_bytes(
        mask_bytes(Contour(mask, MaskOrigin.DRAWN), file.name, "Läsion", volume.references)
    )
    assert sent(file) == [DeliveryState.SENT]
    [content] = archive.files(SOPInstanceUID=dcmread(file).SOPInstanceUID)
    file.write_bytes(content)
    stored = dcmread(file)
    assert (stored.PatientID, stored.PatientName, stored.SegmentSequence[0].SegmentLabel) == (
        made.patient,
        NAME,
        "Läsion",
    )
    assert archive.count("Study", StudyInstanceUID=made.study) == 1 and dicom_errors(file) == []


@pytest.mark.parametrize(("study", "code"), [("../../system", "not-a-uid"), ("1.2.3", "pacs-not-found")])
def test_get_refuses_what_is_not_there(archive, tmp_path, study, code):
    assert refusal_of(save_originals, Pacs(), study, (), tmp_path / "out").code == code
    assert refusal_of(save_originals, Pacs(), "1.2.3", [study], tmp_path / "out").code == code
    assert not (tmp_path / "out").exists()


def test_the_manual_s_orthanc_takes_a_scan_and_finds_it(tmp_path, monkeypatch):
    manual, port = (Path(__file__).parents[2] / "docs" / "pacs.md").read_text("utf-8"), free_port()
    manual = manual.replace("8043", str(port))
    (tmp_path / "orthanc.json").write_text(re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1])
    for name, text in re.findall(r"(RADCORE_PACS_\w+)=(\S+)", manual):
        monkeypatch.setenv(name, text)
    made = examination(tmp_path, "MRN", "ACC")
    written(made.slices[:2], tmp_path / "my-scan")
    with serving([program("Orthanc", "/usr/sbin/Orthanc"), "orthanc.json"], port, cwd=tmp_path):
        assert sent(tmp_path / "my-scan") == [DeliveryState.SENT] * 2
        assert made.series in radcore("pacs", "find", "--patient", "MRN").stdout
