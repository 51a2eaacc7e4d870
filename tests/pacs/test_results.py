"""Opening a series as a case, and sending its results back."""

import gc
import logging
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import highdicom as hd
import numpy as np
import pytest
from pydicom import dcmread, uid

from radcore.contouring.editing import grown
from radcore.domain.contours import Contour
from radcore.domain.findings import Finding, Severity
from radcore.domain.regions import MaskOrigin
from radcore.imaging.files import MemoryFile, files_in
from radcore.imaging.load import load_region
from radcore.imaging.sources import list_series
from radcore.predict.assess import Consent
from radcore.predict.wording import percent
from radcore.services.access import Role, User
from radcore.services.pacs.delivery import DeliveryState
from radcore.services.pacs.files import send_files
from radcore.services.pacs.opening import open_series
from radcore.services.pacs.search import find_examinations, view_examination
from radcore.services.pacs.sending import ResultKind, can_be_sent, send_results
from radcore.services.pacs.use import Pacs
from radcore.services.review.models import open_model
from radcore.services.review.new_case import ChosenSeries, NewCase
from radcore.services.review.open_case import open_new, open_patient
from radcore.services.review.saving import add_to_study
from radcore.services.review.upload import SAMPLE_MODEL
from radcore.services.studies.case_changes import exclude_patient, rename_patient
from radcore.services.studies.cases import open_case
from radcore.services.studies.lifecycle import audit_trail, create_study, open_study, set_member
from tests.support.needs import dicom_errors, shared_data
from tests.support.pacs import (
    BIRTH_DATE,
    IDENTIFYING,
    NAME,
    PASSWORD,
    audit_entries,
    breaking,
    refusal_of,
    refusing,
    traces_in,
)
from tests.support.pdf import pdf_text
from tests.support.scans.dicom import save_seg
from tests.support.scans.pair import SPACING, second_region

SENT, THERE, REFUSED, HELD_BACK = DeliveryState
WITHOUT_SHEET = [ResultKind.CONTOUR, ResultKind.REPORT]


def opened(made, pacs=None):
    pacs = pacs or Pacs()
    [found] = find_examinations(pacs, accession=made.accession)
    [offer] = (one for one in view_examination(pacs, found).offers if one.series.uid == made.series)
    return open_series(pacs, found, offer)


def case_of(*made, edit=None):
    """The first examination's scan is the model's."""
    chosen = {}
    for name, series in zip(("", "other"), map(opened, made), strict=False):
        chosen[name] = ChosenSeries(series.scans["axial"], "CT", tuple(series.regions["axial"]))
    new = NewCase(chosen)
    accepted = new.accepted()
    if edit:
        accepted = {"": {"": Contour(edit(accepted[""][""].mask), MaskOrigin.DRAWN)}}
    return open_new(None, new.case(accepted, "local user"), open_model(None, SAMPLE_MODEL), SAMPLE_MODEL)


def send(case, kinds=WITHOUT_SHEET, pacs=None, consent=None):
    shown = case.assess(consent or Consent(far_outside=True))
    return [one.state for one in send_results(pacs or Pacs(), case, shown, None, kinds)]


def words_of(report):
    return "\n".join(str(one.value) for one in report.iterall() if one.keyword in ("TextValue", "CodeMeaning"))


def ours(archive, made, modality):
    return [
        one for one in archive.datasets(StudyInstanceUID=made.study, Modality=modality) if one.Manufacturer == "radcore"
    ]


def test_an_examination_shows_each_scan_with_its_picture_and_its_own_contours(examine):
    made = examine(has=("SEG", "RTSTRUCT", "localiser", "phase"))
    view = view_examination(Pacs(), *find_examinations(Pacs(), made.patient))
    tiles = {one.tile.name: one.tile for one in view.offers}
    details = {"axial": "CT, 24 images, 2 contours", "delayed": "CT, 24 images", "localizer": "CT, 1 image"}
    assert {name: tile.detail for name, tile in tiles.items()} == details
    assert all(tile.picture.startswith(b"\x89PNG") for tile in tiles.values())


@pytest.mark.parametrize("kind", ["SEG", "RTSTRUCT"])
def test_a_series_opens_with_its_contour_and_keeps_no_file(examine, kind):
    made = examine(has=(kind,))
    series = opened(made)
    volume, [region] = series.scans["axial"].volume, series.regions["axial"]
    assert np.array_equal(volume.voxels, made.case.image)
    assert np.array_equal(region.mask.within(volume.box), made.case.mask)
    gc.collect()
    assert not [one for one in gc.get_objects() if type(one) is MemoryFile and made.patient.encode() in one.content]


def test_a_series_that_is_broken_off_or_lacks_a_slice_does_not_open(examine, archive, relay):
    made = examine(has=())
    relay.fault = breaking(made.series)
    assert refusal_of(opened, made).code == "pacs-broken"
    relay.mend()
    archive.delete(SOPInstanceUID=made.slices[11].SOPInstanceUID)
    assert "missing" in str(refusal_of(opened, made))


def test_results_join_the_patient_marked_as_research_and_say_what_the_screen_does(
    examine, archive, tmp_path, private_workspace, caplog, recwarn
):
    made = examine()
    caplog.set_level(logging.INFO)
    case = case_of(made)
    assert send(case, list(ResultKind)) == [SENT] * 3
    assert not [text for text in IDENTIFYING if text in caplog.text + str([one.message for one in recwarn])]
    assert not traces_in(private_workspace, *IDENTIFYING, made.patient, PASSWORD)
    assert audit_entries(private_workspace)[-1]["detail"] == "3 sent"
    assert archive.count("Patient", PatientID=made.patient) == archive.count("Study", StudyInstanceUID=made.study) == 1
    [seg], [report], [sheet] = (ours(archive, made, modality) for modality in ("SEG", "SR", "DOC"))
    for one in (seg, report, sheet):
        identity = one.PatientID, one.PatientName, one.PatientBirthDate, one.AccessionNumber, one.StudyDate
        assert identity == (made.patient, NAME, BIRTH_DATE, made.accession, "20200101")
        assert one.ContentQualification == "RESEARCH" and "for research only" in one.SeriesDescription
        one.save_as(file := tmp_path / "object.dcm")
        assert dicom_errors(file) == []
    sources = [one.SOPInstanceUID for one in made.slices]
    frames = hd.seg.Segmentation.from_dataset(seg).get_pixels_by_source_instance(
        sources, assert_missing_frames_are_empty=True
    )
    assert np.array_equal(frames[..., 0], made.case.mask)
    content, risk = hd.sr.Comprehensive3DSR.from_dataset(report).content, case.assess(Consent(far_outside=True)).risk
    assert report.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    [lesion] = content.get_volumetric_roi_measurement_groups()
    assert lesion.referenced_segment.referenced_sop_instance_uid == seg.SOPInstanceUID
    values = {one.name.meaning: (one.value, one.unit.value) for one in lesion.get_measurements()}
    assert values["Volume"] == (pytest.approx(made.case.mask.sum() * np.prod(SPACING) / 1000), "mL")
    assert values["Mean intensity"] == (pytest.approx(made.case.image[made.case.mask > 0].mean()), "[hnsf'U]")
    assert values["Longest diameter in a slice (shape)"][1] == "mm"
    assert len(values) == 2 + len(case.model.needed_features)
    assert all(column in words_of(report) for column in case.model.needed_features)
    [group] = content.get_image_measurement_groups()
    assert [one.value / 100 for one in group.get_measurements()] == pytest.approx([risk.value, *risk.interval])
    text = pdf_text(sheet.EncapsulatedDocument)
    assert percent(risk.value) in text and "For research" in text and made.patient in text


def test_a_withheld_risk_is_not_sent(examine, archive, tmp_path):
    made = examine()
    case = case_of(made, edit=lambda mask: replace(mask, voxels=np.ones((24, 3, 48), bool), corner=(0, 0, 0)))  # air
    assert case.assess(Consent()).risk is None
    assert send(case, consent=Consent()) == [SENT, SENT]
    [report] = ours(archive, made, "SR")
    assert "No risk is given." in words_of(report) and "Risk of" not in words_of(report)
    report.save_as(file := tmp_path / "report.dcm")
    assert dicom_errors(file) == []


def test_sending_twice_or_at_once_makes_no_duplicate_and_a_changed_contour_is_new(examine, archive):
    made = examine()
    case = case_of(made)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(send, [case, case]))
    assert send(case) == [THERE, THERE]
    assert (len(ours(archive, made, "SEG")), len(ours(archive, made, "SR"))) == (1, 1)
    archive.delete(SOPInstanceUID=made.others[0].SOPInstanceUID)  # so the case opens with radcore's own contour
    assert send(case_of(made)) == [THERE, THERE]
    assert send(case_of(made, edit=grown)) == [SENT, SENT]
    assert (len(ours(archive, made, "SEG")), len(ours(archive, made, "SR"))) == (2, 2)


def test_the_identity_is_the_archive_s_at_the_time_of_sending(examine, archive):
    made = examine()
    case = case_of(made)
    archive.delete(StudyInstanceUID=made.study)
    assert refusal_of(send, case).code == "pacs-not-found"
    for one in made.slices:
        one.PatientID, one.PatientName = "MERGED-1", "Yamada^Tarou=山田^太郎"
    archive.add(made.slices)
    assert send(case) == [SENT, SENT]
    [report] = ours(archive, made, "SR")
    assert (report.PatientID, str(report.PatientName)) == ("MERGED-1", "Yamada^Tarou=山田^太郎")
    made.slices[0].PatientID = "MERGED-2"
    archive.add(made.slices[:1])
    assert refusal_of(send, case).code == "pacs-ambiguous"


def test_scans_of_two_patients_send_nothing(examine, archive):
    made, other = examine(), examine()
    assert refusal_of(send, case_of(made, other)).code == "pacs-two-patients"
    assert not ours(archive, made, "SEG")


def test_each_series_contour_joins_its_own_examination(examine, archive, tmp_path):
    made = examine()
    later = examine(made.patient)
    assert send(case_of(made, later)) == [SENT] * 3
    [report], [first], [second] = ours(archive, made, "SR"), ours(archive, made, "SEG"), ours(archive, later, "SEG")
    groups = hd.sr.Comprehensive3DSR.from_dataset(report).content.get_volumetric_roi_measurement_groups()
    referred = [one.referenced_segment.referenced_sop_instance_uid for one in groups]
    assert referred == [first.SOPInstanceUID, second.SOPInstanceUID]
    report.save_as(file := tmp_path / "report.dcm")
    assert dicom_errors(file) == []


def test_a_partly_refused_upload_says_what_arrived_and_is_finished_later(examine, relay):
    case = case_of(examine())
    relay.fault = refusing(uid.SegmentationStorage)
    assert send(case) == [REFUSED, HELD_BACK]
    relay.fault = refusing(uid.Comprehensive3DSRStorage, 202)
    assert send(case) == [SENT, REFUSED]
    relay.mend()
    assert send(case) == [THERE, SENT]


def test_a_stored_patient_is_sent_by_an_editor_alone(examine, monkeypatch):
    made, study = examine(), create_study("Clinic")
    new = case_of(made)
    patient = add_to_study(study, new, "PSEUDONYM-1")
    case = open_patient(study, patient, new.model, SAMPLE_MODEL, {})
    monkeypatch.setenv("RADCORE_PACS_USERS", "reader@example.org")
    for email, role in (("reader@example.org", Role.READ), ("editor@example.org", Role.EDIT)):
        set_member(study, email, role)
        pacs = Pacs(User(email), open_study(study.id, User(email)))
        assert not can_be_sent(pacs, case) and refusal_of(send, case, pacs=pacs).code == "not-allowed"
    pacs = Pacs(study.user, study)
    assert refusal_of(send, replace(case, accepted=case), pacs=pacs).code == "not-accepted"
    assert send(new, [ResultKind.CONTOUR]) == [SENT]
    assert send(case, list(ResultKind), pacs) == [THERE, SENT, SENT]
    last = audit_trail(study)[0]
    assert (last.action, last.patient) == ("sent results to the PACS", patient)


def test_no_name_that_the_study_has_for_a_patient_reaches_the_archive(examine, archive):
    made, study = examine(has=()), create_study("Clinic")
    save_seg(made.case, made.slices, made.case.mask, second_region())
    archive.add([dcmread(made.case.mask_path)])
    series, model = opened(made), open_model(None, SAMPLE_MODEL)
    doubt = Finding("doubt", Severity.WARNING, "FOLDER-1/mask.nii", "It differs from former-1_ct.nii.", "See PSEUDO-1.")
    regions = (replace(one, name=f"LESION-{at}", findings=(doubt,)) for at, one in enumerate(series.regions["axial"]))
    new = NewCase({"": ChosenSeries(series.scans["axial"], "CT", tuple(regions))})
    add_to_study(study, open_new(None, new.case(new.accepted(), ""), model, SAMPLE_MODEL), "FORMER-1")
    rename_patient(study, open_case(study, "FORMER-1"), "PSEUDO-1")
    exclude_patient(study, open_case(study, "PSEUDO-1"), "The twin of OTHER-1")
    per_patient = model.model_copy(update={"outcome": replace(model.outcome, per_patient=True)})
    case = open_patient(study, "PSEUDO-1", per_patient, SAMPLE_MODEL, {})
    assert send(case, list(ResultKind), Pacs(study.user, study)) == [SENT] * 4
    [report], [sheet] = ours(archive, made, "SR"), ours(archive, made, "DOC")
    for text in (words_of(report), pdf_text(sheet.EncapsulatedDocument)):
        assert "It differs from" in text and "Lesion 2" in text
        assert not re.findall(r"(?i)(?:folder|former|pseudo|lesion|other)-\d", text)


@pytest.mark.parametrize(
    "name", ["prostate_ADC_dicom_seg.zip", "sarcoma_T2_dicom_rtstruct.zip", "breast_DCE_multiphase_dicom_seg.zip"]
)
@pytest.mark.soak
def test_real_examinations_open_as_their_files_do_and_take_results(archive, tmp_path, name):
    zipfile.ZipFile(shared_data("formats_tcia") / name).extractall(folder := tmp_path / "files")
    files = [path for path in files_in(folder) if path.read_bytes()[128:132] == b"DICM"]
    assert {one.state for one in send_files(Pacs(), files)} == {SENT}
    [found] = find_examinations(Pacs(), dcmread(files[0]).PatientID)
    [offer] = view_examination(Pacs(), found).offers
    series = open_series(Pacs(), found, offer)
    assert offer.tile.picture and list(series.scans) == [one.name for one in list_series(files)]
    for phase, scan in series.scans.items():
        for region in series.regions[phase]:
            volume, mask, _ = load_region(files, files, series=phase, label=region.name)
            assert np.array_equal(scan.volume.voxels, volume.voxels)
            assert Contour(region.mask, MaskOrigin.IMPORTED).covers_the_same(mask)
    new = NewCase({"": ChosenSeries(scan, "MR", (region,))})
    case = open_new(None, new.case(new.accepted(), ""), open_model(None, SAMPLE_MODEL), SAMPLE_MODEL)
    assert send(case, list(ResultKind)) == [SENT] * 3
    for content in archive.files(StudyInstanceUID=found.uid, Manufacturer="radcore"):
        (file := tmp_path / "object.dcm").write_bytes(content)
        assert dicom_errors(file) == [] and dcmread(file).PatientID == found.patient_id
    assert file.exists() and archive.count("Study", StudyInstanceUID=found.uid) == 1
