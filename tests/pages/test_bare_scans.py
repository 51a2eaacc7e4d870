"""What the pages say of patients whose scans have no contour yet."""

import pytest

from radcore.domain.board import AgendaItem
from radcore.domain.images import Mask
from radcore.domain.regions import RoiKey
from radcore.services.extraction.in_study import extract_missing
from radcore.services.models.library import model_of, store_model
from radcore.services.pools.workers import Workers
from radcore.services.studies.lifecycle import create_study
from tests.support.imports import add_regions, import_clinical
from tests.support.meetings import meeting_of
from tests.support.studies import clinical_table, patient_id, small_scan

PATIENTS = 14


@pytest.mark.parametrize("contoured", [0, 12])
def test_pages_say_who_has_no_contour(open_app, contoured):
    study, scans = create_study("Bare", synthetic=True), map(small_scan, range(PATIENTS))
    add_regions(
        study,
        (
            (RoiKey(patient_id(number)), volume, mask if number < contoured else Mask.empty(volume.geometry))
            for number, (volume, mask) in enumerate(scans)
        ),
    )
    import_clinical(study, clinical_table(PATIENTS))
    extract_missing(study, Workers(1))
    nodules = store_model(study, model_of(study, "lidc-nodule-malignancy"))
    meeting_of(study, AgendaItem(patient_id(13), "", "Operate?"), model=nodules)
    text = {name: open_app(name, study=study.id).text for name in ("upload", "summary", "train")}
    assert f"draw the contours of {PATIENTS - contoured} lesions" in text["upload"]
    assert f"{PATIENTS} patients" in text["summary"]
    assert ("(no contour yet)" in text["train"]) == bool(contoured) != ("clinical variables alone" in text["train"])
    slide = open_app("board", study=study.id).press("Present").text
    assert "No risk is given The scan: It has no contour yet." in slide
