"""A list of accession numbers, imported under pseudonyms."""

import csv
import io
import threading
import zipfile

import numpy as np
import psutil
import pytest
from pydicom import dcmread

from radcore.services.access import Role, User
from radcore.services.ingest.undoing import last_import, undo_import
from radcore.services.jobs import worker
from radcore.services.jobs.queue import get_job, resume_job, wait_for_job
from radcore.services.pacs import cohort, joining
from radcore.services.pacs.cohort import SeriesRule
from radcore.services.pacs.importing import start_pacs_import
from radcore.services.studies.archive import export_study, import_study
from radcore.services.studies.case_changes import delete_patient, rename_patient
from radcore.services.studies.cases import list_keys, list_patients, list_regions, load_voxels, open_case
from radcore.services.studies.lifecycle import create_study, open_study, set_member
from tests.support.pacs import IDENTIFYING, PASSWORD, audit_entries, breaking, is_transfer, refusal_of, traces_in
from tests.support.scans.dicom import save_seg
from tests.support.scans.pair import second_region

CT = SeriesRule("CT")


@pytest.fixture
def study():
    return create_study("Cohort")


@pytest.fixture
def run(monkeypatch):
    """``run(study, job)`` works in this process, which spares each test a worker's start."""
    monkeypatch.setattr("radcore.services.jobs.queue.wake_worker", lambda folder: None)

    def run(study, job):
        worker.work_through(study.folder)
        return get_job(study, job)

    return run


def planned(study, made, rule=CT):
    found = cohort.look_up(study, [getattr(one, "accession", one) for one in made])
    return cohort.plan_cohort(study, found, rule, cohort.held_scans(study))


def started(study, made, rule=CT):
    return start_pacs_import(study, planned(study, made, rule), rule)


def fetches(relay, made):
    return sum(is_transfer(request) and request.path.endswith(made.series) for request in relay.seen)


def test_a_list_is_imported_under_pseudonyms_and_undone_as_one(examine, study, run, private_workspace, tmp_path):
    made = [examine(has=("SEG", "localiser", "phase")), examine(has=("RTSTRUCT",)), examine(has=("localiser",))]
    rows = planned(study, made)
    assert [row.note for row in rows] == [
        "axial (24 images), with Lesion 1.",
        "axial (24 images), with GTV.",
        "axial (24 images), without a contour.",
    ]
    job = start_pacs_import(study, rows, CT)
    assert start_pacs_import(study, rows, CT) == job
    secrets = [*IDENTIFYING, PASSWORD, *(text for one in made for text in (one.patient, one.accession))]
    assert not traces_in(private_workspace, *secrets)
    assert run(study, job).result == {"added": 3}
    for row, one in zip(rows, made, strict=True):
        volume, mask = load_voxels(study, *open_case(study, row.patient).regions)
        assert np.array_equal(volume.voxels, one.case.image)
        assert np.array_equal(mask.within(volume.box), one.case.mask * bool(row.lesions))
    export_study(study, tmp_path / "study.zip")
    zipfile.ZipFile(tmp_path / "study.zip").extractall(private_workspace / "exported")
    assert not traces_in(private_workspace, *secrets)
    assert [one["examinations"] for one in audit_entries(private_workspace)[1:]] == [[one.study] for one in made]
    assert [row.note for row in planned(study, made)] == ["In the study already."] * 3
    assert {row.patient for row in planned(create_study("Other"), made)}.isdisjoint(row.patient for row in rows)
    assert last_import(study).summary == "3 patients added."
    undo_import(study, last_import(study))
    assert not list_patients(study) and not list(study.folder.blobs.iterdir())


def test_what_is_in_doubt_is_left_out_with_its_reason(examine, study):
    first, phases = examine(), examine(has=("phase",))
    again, _, _ = examine(first.patient), examine(accession="SHARED"), examine(accession="SHARED")
    rows = planned(study, [first, again, phases, "SHARED", "ABSENT"])
    reasons = [f"patient of {first.accession} again", "several series fit", "several patients", "does not have it"]
    assert all(reason in row.note and not row.scan for reason, row in zip(reasons, rows[1:], strict=True))
    assert planned(study, [phases], SeriesRule("CT", "DELAY"))[0].note.startswith("delayed")
    assert "no series fits" in planned(study, [phases], SeriesRule("MR"))[0].note
    assert refusal_of(start_pacs_import, study, rows[1:], CT).code == "pacs-list"
    assert cohort.accessions_in("A1\r\n A2, A1;\n") == ["A1", "A2"]
    assert refusal_of(cohort.accessions_in, "A1\nA*").subject == "Number 2 of the list"
    assert refusal_of(cohort.accessions_in, "\n".join(map(str, range(5001)))).code == "pacs-list"


def test_a_contour_that_does_not_arrive_is_named_and_is_not_silently_lost(examine, relay, study, run):
    made = examine()
    job = started(study, [made])
    relay.fault = breaking(made.others[0].SeriesInstanceUID)
    assert "without a contour. The contour SEG series 2: The transfer broke off." in planned(study, [made])[0].note
    assert run(study, job).resumable and not list_patients(study)


def test_of_several_regions_only_those_chosen_are_lesions(examine, archive, study, run):
    made = examine(has=())
    save_seg(made.case, made.slices, made.case.mask, second_region())
    archive.add([dcmread(made.case.mask_path)])
    assert cohort.regions_to_choose(cohort.look_up(study, [made.accession]), CT) == {"Lesion 1": 1, "Lesion 2": 1}
    run(study, started(study, [made]))
    assert [one.is_bare for one in list_regions(study)] == [True]
    run(study, started(study, [made], SeriesRule("CT", lesions=["Lesion 1", "Lesion 2"])))
    counts = {one.key.lesion: one.mask.count for one in list_regions(study)}
    assert counts == {"Lesion 1": made.case.mask.sum(), "Lesion 2": second_region().sum()}


def test_a_second_series_joins_its_patient_even_under_a_corrected_id(examine, study, run):
    made = examine(has=("SEG", "phase"))
    run(study, started(study, [made]))
    rename_patient(study, open_case(study, list_patients(study)[0].id), "Trial-7")
    assert "another series name" in planned(study, [made], SeriesRule("CT", "delayed"))[0].note
    run(study, started(study, [made], SeriesRule("CT", "delayed", "late")))
    assert {(one.key.patient, one.key.series) for one in list_regions(study)} == {("Trial-7", ""), ("Trial-7", "late")}
    undo_import(study, last_import(study))
    assert [key.series for key in list_keys(study)] == [""]


def test_a_broken_transfer_stops_the_job_and_resuming_fetches_only_the_rest(examine, relay, study, run):
    made = [examine(), examine(), examine()]
    job = started(study, made)
    relay.fault = breaking(made[1].series)
    stopped = run(study, job)
    assert stopped.resumable and stopped.problem.code == "pacs-broken" and len(list_patients(study)) == 1
    relay.mend()
    resume_job(study, job)
    assert run(study, job).result == {"added": 3}
    assert [fetches(relay, one) for one in made] == [1, 2, 1]
    assert last_import(study).summary == "3 patients added."


def test_a_series_that_is_gone_faulty_or_fails_again_keeps_its_row_and_stops_no_other(
    examine, archive, relay, study, run
):
    made = [examine() for _ in range(4)]
    job = started(study, made)
    archive.delete(SeriesInstanceUID=made[0].series)
    archive.delete(SOPInstanceUID=made[1].slices[11].SOPInstanceUID)
    relay.fault = breaking(made[2].series)
    assert run(study, job).resumable
    resume_job(study, job)
    assert run(study, job).result == {"failed": 3, "added": 1}
    assert {"pacs-not-found", "pacs-broken"} < {one.findings[-1].code for one in list_regions(study) if one.failed}
    relay.mend()
    assert run(study, started(study, made[2:])).result == {"added": 1}
    assert len(list_patients(study)) == 4


@pytest.mark.parametrize("by_undo", [False, True])
def test_a_stopped_job_neither_names_nor_brings_back_an_erased_patient(examine, relay, study, run, by_undo):
    first = examine(has=())
    later = examine(first.patient, has=())
    run(study, started(study, [first]))
    job = started(study, [later], SeriesRule("CT", name="later"))
    relay.fault = breaking(later.series)
    assert run(study, job).resumable
    [patient] = list_patients(study)
    undo_import(study, last_import(study)) if by_undo else delete_patient(study, patient.id)
    assert not traces_in(study.folder.path, patient.id, first.study, later.study, later.series)
    assert refusal_of(resume_job, study, job).code == "no-such-job"


def test_a_series_of_several_phases_gives_each_or_the_one_asked_for(examine, archive, study, run):
    made = examine(has=("SEG", "phase"), stored=False)
    for one in made.others[1:]:
        one.SeriesInstanceUID, one.SeriesDescription, one.AcquisitionNumber = made.series, "axial", 2
    archive.add(made.datasets)
    mean = made.case.image[made.case.mask > 0].mean()

    def imported(into, listed, rule):
        run(into, started(into, listed, rule))
        return {one.key.series: one.mask.mean for one in list_regions(into)}

    assert imported(study, [made], CT) == pytest.approx({"phase 1": mean, "phase 2": mean + 30})
    notes = [row.note for row in planned(study, [made, examine(made.patient, has=())])]
    assert "In the study already" in notes[0] and "another series name" in notes[1]
    assert imported(create_study("Late"), [made], SeriesRule("CT", phase=2)) == pytest.approx({"": mean + 30})
    other = create_study("Later")
    assert run(other, started(other, [made], SeriesRule("CT", phase=3))).result == {"failed": 1}


def test_the_right_is_checked_when_the_job_starts_and_as_it_runs(examine, study, run, monkeypatch):
    set_member(study, "ann@example.org", Role.EDIT)
    rows, hers = planned(study, [examine()]), open_study(study.id, User("ann@example.org"))
    assert (
        refusal_of(start_pacs_import, hers, rows, CT).code
        == refusal_of(cohort.look_up, hers, ["1"]).code
        == "not-allowed"
    )
    monkeypatch.setenv("RADCORE_PACS_USERS", "ann@example.org")
    job = start_pacs_import(hers, rows, CT)
    monkeypatch.delenv("RADCORE_PACS_USERS")
    assert run(study, job).problem.code == "not-allowed"


def test_a_killed_worker_leaves_no_name_and_another_goes_on(examine, relay, study, private_workspace):
    made, waiting = [examine(), examine()], threading.Event()
    rows = planned(study, made)

    def hold_the_second(request, forward):
        reply = forward(request)
        if is_transfer(request) and request.path.endswith(made[1].series) and not waiting.is_set():
            reply.cut_at, reply.stalls = len(reply.body) // 2, True
            waiting.set()
        return reply

    relay.fault = hold_the_second
    job = start_pacs_import(study, rows, CT)
    assert waiting.wait(90)
    [own] = (one for one in psutil.Process().children() if str(study.folder.path) in one.cmdline())
    own.kill()
    assert not traces_in(private_workspace, *IDENTIFYING)
    assert wait_for_job(study, job) == {"added": 2}
    assert [fetches(relay, one) for one in made] == [1, 2]


def test_a_table_is_joined_by_accession_without_what_identifies(examine, study, run, tmp_path):
    made = [examine(), examine()]
    lines = [
        f"{one.accession},{one.patient},Mrs U. Zzyzx,17/09/1931 00:00,x,x,x,1,{60 + at}" for at, one in enumerate(made)
    ]
    content = "\n".join(
        ["Accession No.,Folder,Who,When,Surname,Name,Insurer ID,lesion,age", *lines, "ABSENT,,,,,,,,70"]
    )
    table, accessions = joining.read_list("list.csv", content.encode())
    found = cohort.look_up(study, accessions)
    assert refusal_of(joining.stage_clinical_table, study, table, found).code == "pacs-list"
    run(study, start_pacs_import(study, rows := planned(study, accessions), CT))
    export_study(study, tmp_path / "study.zip")
    with (tmp_path / "study.zip").open("rb") as file:
        study = import_study(file, "study.zip")  # under another id, so no pseudonym could be made again
    key = list(csv.reader(io.StringIO(joining.pseudonym_table(study, found).decode("utf-8-sig"))))
    assert key[1:] == [[row.accession, row.patient] for row in rows]
    [staged] = joining.stage_clinical_table(study, table, found).iterdir()
    assert staged.read_text("utf-8-sig").split() == [
        "patient,lesion,age",
        f"{rows[0].patient},1,60",
        f"{rows[1].patient},1,61",
    ]
    assert planned(study, [examine(made[0].patient)], SeriesRule("CT", name="later"))[0].patient == rows[0].patient
    examine(accession=made[0].accession, has=())  # another patient's, so its row may be about either
    assert not cohort.held_scans(study).patient_of(*cohort.look_up(study, [made[0].accession]))
    assert refusal_of(joining.read_list, "list.csv", b"id,age\n1,2").code == "pacs-list"
