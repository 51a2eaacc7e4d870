"""Every page opens on a study whose scans have no contour yet."""

import pytest

from radcore.domain.board import AgendaItem
from radcore.domain.images import Mask
from radcore.domain.regions import RoiKey
from radcore.services.extraction.in_study import extract_missing
from radcore.services.pools.workers import Workers
from radcore.services.studies.lifecycle import create_study
from tests.support.imports import add_regions, import_clinical
from tests.support.meetings import meeting_of, store_formula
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
    store_formula(study, "By age", -8)
    meeting_of(study, AgendaItem(patient_id(13), "", "Operate?"))
    for name in ("home", "upload", "cases", "features", "summary", "train", "models", "study", "review", "board"):
        page = open_app(name, study=study.id)
        print("=====", name, page.text[:1100])
    print("=== slide", page.press("Present").text[:1200])
    print("=== review", open_app("review", study=study.id, patient=patient_id(13)).text[:1000])
