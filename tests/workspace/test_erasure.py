"""What is deleted or abandoned leaves nothing in the workspace."""

import io
import math
import os
import stat
import tempfile
from dataclasses import replace
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from radcore.domain.board import AgendaItem, RiskShown, Verdict
from radcore.domain.findings import Refusal
from radcore.domain.regions import RoiKey
from radcore.services.applying.in_study import open_validation, validate_in_study
from radcore.services.applying.validation import Change
from radcore.services.board import meetings
from radcore.services.extraction.feature_table import feature_table
from radcore.services.extraction.in_study import extract_missing
from radcore.services.ingest.staging import stage_upload
from radcore.services.jobs.queue import wait_for_job
from radcore.services.pools.workers import Workers
from radcore.services.studies import case_changes, cases
from radcore.services.studies.archive import export_study, import_study
from radcore.services.studies.lifecycle import audit_trail, create_study, tidy_workspace
from radcore.services.training.in_study import train_study
from radcore.services.upload.proposed import propose_import
from radcore.workspace.folder import temporary_folder
from tests.support.imports import add_regions, import_clinical, start_ingest
from tests.support.scans.dicom import ct_series
from tests.support.scans.pair import DATE, Case
from tests.support.studies import clinical_table, judged_by, patient_id, quick_recipe, small_scan, small_study

DAY, FIRST, SECOND = date(2027, 1, 4), patient_id(0), patient_id(1)
MISTYPED, CORRECT = "Zx-4471", "Zx-4417"


def found_in(folder, traces):
    held = b"".join(bytes(path) + path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return [trace for trace in traces if (trace.encode() if isinstance(trace, str) else trace) in held]


def upload_dicom(study, folder):
    """Returns the patient's id and name in the files' headers, and the UIDs."""
    files = Case(folder / MISTYPED)
    files.save_series(slices := ct_series(files))
    files.complete()
    dropped = [(str(path.relative_to(folder)), io.BytesIO(path.read_bytes())) for path in folder.rglob("*.*")]
    draft = propose_import(study, stage_upload(study, dropped))
    pairs = [replace(pair, key=RoiKey(MISTYPED)) for pair in draft.pairs()]
    assert wait_for_job(study, start_ingest(study, draft.folder, pairs))["added"] == 1
    uids = [
        slices[0][f"{kind}UID"].value for kind in ("StudyInstance", "SeriesInstance", "FrameOfReference", "SOPInstance")
    ]
    return [slices[0].PatientID, str(slices[0].PatientName)], uids


def test_a_patient_is_erased_after_upload_validation_board_and_export(tmp_path, private_workspace, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    study = small_study(24)
    model = train_study(study, Workers(1), recipe=quick_recipe())
    names, uids = upload_dicom(study, tmp_path / "drop")
    assert not found_in(private_workspace, [*names, DATE])
    add_regions(study, ((RoiKey(patient_id(number)), *small_scan(number)) for number in range(24, 48)))
    import_clinical(study, clinical_table(48))
    import_clinical(study, pd.DataFrame({"patient": [MISTYPED], "age": [61.8125], "relapse": [1]}))
    extract_missing(study, Workers(1))
    _, validation = validate_in_study(study, model, *judged_by(study, model), Change.ADAPT)
    meeting = meetings.create_meeting(study, "Board", DAY, [AgendaItem(FIRST, "", f"As for {MISTYPED}?")])
    shown = RiskShown("Standard", 1, "relapse", 0.5, caveats=(f"Same scan as {MISTYPED}.",))
    meetings.record_decision(study, Verdict(meeting.agenda[0].id, "", "Observe", f"Brother of {MISTYPED}", shown))
    case_changes.rename_patient(study, cases.open_case(study, MISTYPED), CORRECT)
    export_study(study, tmp_path / "before.zip")
    (region,) = cases.open_case(study, CORRECT).regions
    risks = open_validation(study, model, validation).revised
    traces = [MISTYPED, CORRECT, "61.8125", *uids, region.image.blob, region.mask.blob, region.content]
    traces += [risks.probabilities[risks.patients == CORRECT].tobytes()]
    traces += [(table := feature_table(study)).values[table.keys.index(region.key)].tobytes()]
    assert found_in(private_workspace, traces) == traces

    case_changes.delete_patient(study, CORRECT)

    assert not found_in(private_workspace, traces) + found_in(temporary, traces)
    assert len(open_validation(study, model, validation).revised.patients) == len(risks.patients) - 1
    assert meetings.list_decisions(study)[0].shown.caveats == ("Same scan as [deleted patient].",)
    with pytest.raises(Refusal, match="Someone else changed"):
        meetings.change_item(study, meeting.agenda[0], replace(meeting.agenda[0], question=f"As for {MISTYPED}, or?"))
    assert {"imported images", "validated a model", "exported the study", "deleted a patient"} <= {
        entry.action for entry in audit_trail(study)
    }
    if os.name == "posix":
        assert not [path for path in private_workspace.rglob("*") if stat.S_IMODE(path.stat().st_mode) & 0o077]


def test_an_id_that_is_also_a_word_is_left_in_others_notes():
    study = small_study(2)
    case_changes.rename_patient(study, cases.open_case(study, FIRST), "A")
    meeting = meetings.create_meeting(study, "Board", DAY, [AgendaItem(SECOND)])
    meetings.record_decision(study, Verdict(meeting.agenda[0].id, "", "Take a biopsy"))
    case_changes.delete_patient(study, "A")
    assert meetings.list_decisions(study)[0].decision == "Take a biopsy"


def test_a_header_that_holds_no_number_stops_neither_export_nor_deletion(tmp_path):
    study, (volume, mask) = create_study("Odd header"), small_scan(0)
    add_regions(study, [(RoiKey(FIRST), replace(volume, acquisition=replace(volume.acquisition, kvp=math.nan)), mask)])
    export_study(study, tmp_path / "study.zip")
    copy = import_study(io.BytesIO((tmp_path / "study.zip").read_bytes()), "study.zip")
    assert math.isnan(cases.list_regions(copy)[0].image.acquisition.kvp)
    case_changes.delete_patient(study, FIRST)
    assert not list(study.folder.blobs.iterdir())


def test_abandoned_files_go_although_nobody_opens_their_study_again(private_workspace):
    study = create_study("Forgotten")
    old, recent = (stage_upload(study, [("scan.dcm", io.BytesIO(b"header"))]) for _ in range(2))
    (earlier := private_workspace / "scratch" / "tmp0earlier").mkdir()
    with temporary_folder() as download:
        for folder in (old, earlier, download, Path(download).parent):
            os.utime(folder, (0, 0))
        tidy_workspace()
        assert [Path(folder).exists() for folder in (old, earlier, download, recent)] == [False, False, True, True]
