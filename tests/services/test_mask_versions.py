"""Each mask says where it came from, and what was measured or decided on it says which version that was."""

import io
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from radcore.domain.board import AgendaItem, Verdict
from radcore.domain.findings import Refusal
from radcore.domain.images import Mask
from radcore.domain.regions import MaskOrigin, MaskVersion, RoiKey
from radcore.predict.assess import Consent
from radcore.services.board import meetings
from radcore.services.board.facts import risk_shown
from radcore.services.extraction.feature_table import export_features
from radcore.services.ingest.undoing import last_import, undo_import
from radcore.services.models.library import stored_model
from radcore.services.review import upload
from radcore.services.review.new_case import ChosenSeries, NewCase
from radcore.services.review.open_case import OpenCase, open_patient
from radcore.services.review.saving import add_to_study
from radcore.services.studies import case_changes, cases
from radcore.services.studies.archive import export_study, import_study
from radcore.services.studies.lifecycle import create_study
from tests.support.imports import add_regions, import_clinical
from tests.support.scans.phases import write_phases
from tests.support.studies import patient_id, small_scan, small_study

FIRST = patient_id(0)


@pytest.fixture
def released():
    with (Path(__file__).parents[1] / "fixtures" / "format-1" / "study.zip").open("rb") as file:
        return import_study(file, "study.zip")


def redraw(study, side):
    volume, _ = cases.load_voxels(study, cases.list_regions(study)[0])
    add_regions(study, [(RoiKey(FIRST), volume, Mask(np.ones((side + 4,) * 3, bool), volume.geometry, (2, 2, 2)))])


def numbers(study):
    return [one.version.number for one in cases.mask_versions(study, FIRST)]


def test_features_and_a_decision_name_the_version_and_undo_never_gives_its_number_again(released, tmp_path):
    assert cases.open_case(released, FIRST).regions[0].version == MaskVersion(1, MaskOrigin.IMPORTED)
    redraw(released, 1)
    review = open_patient(released, FIRST, stored_model(released, 1), 1, {}).assess(Consent())
    meeting = meetings.create_meeting(released, "Board", date(2027, 2, 1), [AgendaItem(FIRST)])
    meetings.record_decision(released, Verdict(meeting.agenda[0].id, "", "Observe", shown=risk_shown(review, 0.5)))
    (named,) = max(meetings.list_decisions(released), key=lambda made: made.id).shown.masks
    assert named.startswith("version 2, imported, by local user on ")
    export_features(released, tmp_path / "features.csv")
    assert pd.read_csv(tmp_path / "features.csv")["diagnostics_mask_version"][:2].tolist() == [2, 1]
    undo_import(released, last_import(released))
    assert cases.open_case(released, FIRST).regions[0].version.number == 1
    redraw(released, 3)
    assert numbers(released) == [1, 2, 3]


def test_versions_are_exported_and_go_with_their_patient(tmp_path):
    study = small_study(2)
    redraw(study, 3)
    blobs = {one.mask.blob for one in cases.mask_versions(study, FIRST)}
    export_study(study, tmp_path / "study.zip")
    copy = import_study(io.BytesIO((tmp_path / "study.zip").read_bytes()), "study.zip")
    assert (cases.mask_versions(copy, FIRST), last_import(copy)) == (cases.mask_versions(study, FIRST), None)
    case_changes.delete_patient(study, FIRST)
    assert len(blobs) == 2 and blobs.isdisjoint(path.name for path in study.folder.blobs.iterdir())
    undo_import(study, last_import(study))
    assert [one.id for one in cases.list_patients(study)] == [patient_id(1)]


def test_an_import_is_not_undone_under_a_board_or_after_another():
    study = small_study(2)
    earlier = last_import(study)
    import_clinical(study, pd.DataFrame({"patient": ["Late-1"], "age": [50]}))
    with pytest.raises(Refusal, match="Only the last import"):
        undo_import(study, earlier)
    meetings.create_meeting(study, "Board", date(2027, 2, 1), [AgendaItem("Late-1")])
    with pytest.raises(Refusal, match="has since used patients whom it added: Late-1"):
        undo_import(study, last_import(study))


def test_a_case_added_from_a_review_keeps_that_its_mask_was_carried(released, tmp_path):
    def dropped(name):
        return [(f"{name}.nii.gz", io.BytesIO((folder / f"{name}.nii.gz").read_bytes()))]

    folder, study = write_phases(tmp_path / "P1"), create_study("Clinic")
    arterial, late = (upload.read_scan(dropped(name), None) for name in ("arterial", "late"))
    drawn = tuple(upload.offered_regions(dropped("arterial_mask"), arterial))
    chosen = {
        "arterial": ChosenSeries(arterial, "CT", drawn),
        "late": ChosenSeries(late, "CT", (), "arterial"),
    }
    given = NewCase(chosen)
    add_to_study(
        study, OpenCase(stored_model(released, 1), ("Model", 1), given.case(given.accepted(), ""), ""), "New-1"
    )
    own, carried = cases.open_case(study, "New-1").regions
    assert (own.version.origin, carried.version.origin) == (MaskOrigin.IMPORTED, MaskOrigin.CARRIED)
    assert "carried-mask" in [one.code for one in carried.findings]


@pytest.mark.parametrize("images_first", [True, False])
@pytest.mark.parametrize("lesion", ["", "node_2", "tumour"])
def test_the_order_of_images_and_table_makes_no_difference(images_first, lesion):
    study, table = create_study("Order"), pd.DataFrame({"patient": ["A", "B"], "lesion": [2, 2], "relapse": [0, 1]})
    steps = [
        lambda: add_regions(study, [(RoiKey(one, lesion), *small_scan(at)) for at, one in enumerate(("A_CT", "B_CT"))]),
        lambda: import_clinical(study, table),
    ]
    for step in steps if images_first else steps[::-1]:
        step()
    found = {one.id: cases.open_case(study, one.id).clinical_of(lesion).values for one in cases.list_patients(study)}
    assert found == {"A_CT": {"relapse": "0"}, "B_CT": {"relapse": "1"}}
    undo_import(study, last_import(study))
    assert [one.id for one in cases.list_patients(study)] == (["A_CT", "B_CT"] if images_first else ["A", "B"])
