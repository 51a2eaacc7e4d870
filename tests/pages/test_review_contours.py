"""Contouring in the case review. The tests stand in for the editor, which hands the page's draft what was drawn."""

import random
import zipfile
from dataclasses import replace

import pandas as pd
import pytest

from radcore.contouring.assistant import outline
from radcore.contouring.editing import grown
from radcore.demo.chest import NODULE_CENTRE, NODULE_RADII
from radcore.domain.contours import how_made
from radcore.domain.findings import Refusal
from radcore.domain.regions import MaskOrigin, MaskVersion, RoiKey
from radcore.predict.assess import Consent
from radcore.predict.wording import percent
from radcore.report.case_sheet import Occasion
from radcore.services.access import Role, User
from radcore.services.contouring.in_study import open_contours
from radcore.services.models.library import store_model, stored_model
from radcore.services.pools.workers import Workers
from radcore.services.review.edits import with_edits
from radcore.services.review.open_case import open_patient
from radcore.services.review.saving import add_to_study
from radcore.services.review.sheet import case_pdf
from radcore.services.studies.cases import load_voxels, mask_versions, open_case
from radcore.services.studies.lifecycle import create_study, set_member
from radcore.services.training.in_study import train_study
from tests.support.imports import add_regions, import_clinical
from tests.support.journeys.drawing import draft_on
from tests.support.journeys.review import give_series, shown_risk
from tests.support.needs import shared_data
from tests.support.pdf import pdf_text
from tests.support.review_cases import exported_lesion, format_1_two_phases
from tests.support.studies import patient_id, quick_recipe, small_scan, small_study, write_cohort

PATIENT, DRAWN, ASSISTED = patient_id(3), MaskOrigin.DRAWN, MaskOrigin.ASSISTED


@pytest.fixture(autouse=True)
def no_worker(monkeypatch):
    monkeypatch.setattr("radcore.services.jobs.queue.wake_worker", lambda folder: None)


@pytest.fixture
def study():
    study = small_study(24)
    with Workers(1, None) as workers:
        train_study(study, workers, recipe=quick_recipe())
    return study


def mask_of(study, series=""):
    return load_voxels(study, open_case(study, PATIENT).regions_of("")[series])[1]


def trimmed(mask):
    """Without its first slice."""
    return replace(mask, voxels=mask.voxels[1:], corner=(mask.corner[0] + 1, *mask.corner[1:]))


def draw(page, mask, origin=DRAWN, series="", accept=False):
    draft_on(page).keep({series: (mask, origin)}, accept)
    return page.run()


def clinic_with(model, user=None):
    clinic = create_study("Clinic", *filter(None, [user]))
    store_model(clinic, model)
    return clinic


def test_a_bare_scan_is_scored_once_accepted_and_only_what_is_accepted_leaves_the_page(study, open_app, tmp_path):
    risk, mask = shown_risk(open_app("review", patient=PATIENT)), mask_of(study)
    clinic, image = clinic_with(stored_model(study, 1)), exported_lesion(study, PATIENT, tmp_path)[""][0]
    page = give_series(open_app("review", study=clinic.id), image, None, "CT").enter("Age", "61")
    page = draw(page, mask, ASSISTED).reloaded()
    assert shown_risk(page) is None and "once you accept a contour" in page.text
    assert not (page.widgets("Case PDF") or page.widgets("Add") or page.widgets("NIfTI"))
    assert draft_on(page).mask("").count == mask.count

    assert shown_risk(draw(page, mask, ASSISTED, accept=True)) == pytest.approx(risk, abs=1e-9)
    assert "outlined by the assistant; accepted by local user" in " ".join(pdf_text(page.download("Case PDF")).split())
    assert shown_risk(draw(page, trimmed(mask))) != pytest.approx(risk, abs=1e-9)
    assert f"not accepted. The accepted contour gives {percent(risk)}" in page.text
    assert not any(map(page.widgets, ("Case PDF", "SVG", "Add", "NIfTI")))
    assert shown_risk(page.press("Discard the changes")) == pytest.approx(risk, abs=1e-9)

    page.widget("Patient's id").set_value("New-1")
    page.press("Add")
    [version] = mask_versions(clinic, "New-1")
    assert (version.version.origin, version.version.author) == (ASSISTED, "local user")
    assert version.content == open_case(study, PATIENT).regions[0].content


def test_a_scan_of_another_modality_is_promised_no_risk(open_app, tmp_path):
    page = give_series(
        open_app("review"), write_cohort(tmp_path / "files", 1) / patient_id(0) / "image.nii.gz", None, "MR"
    )
    assert "made for CT, so it gives no risk" in page.text and "once you accept" not in page.text
    assert draft_on(page)


def test_a_pdf_asked_for_as_an_edit_arrives_is_not_made(study, open_app):
    page = open_app("review", patient=PATIENT).enter("Edit the contour", True)
    draft_on(page).keep({"": (trimmed(mask_of(study)), DRAWN)})
    assert "Nothing was downloaded" in page.press("Case PDF").text


def test_the_services_refuse_edits_that_nobody_has_accepted(study):
    case, draft = open_patient(study, PATIENT, stored_model(study, 1), 1, {}), open_contours(study, PATIENT, "")
    draft.keep({"": (trimmed(draft.mask("")), DRAWN)})
    edited = with_edits(case, draft.scans, draft.contours)
    with pytest.raises(Refusal, match="not accepted"):
        case_pdf(study, edited, edited.assess(Consent()), None, Occasion("A case"))
    with pytest.raises(Refusal, match="not accepted"):
        add_to_study(study, edited, "New-1")


def test_a_mask_from_a_file_is_corrected_and_its_drawing_does_not_pass_to_the_next_scan(study, open_app, tmp_path):
    page = give_series(open_app("review", case="new"), *exported_lesion(study, PATIENT, tmp_path)[""], "CT")
    risk = shown_risk(page.enter("Age", "61"))
    assert draft_on(page) is None and "Contour imported." in page.text
    edited = shown_risk(draw(page.enter("Edit the contour", True), trimmed(mask_of(study))))
    assert edited != risk
    assert shown_risk(page.enter("Modality", "MR").enter("Modality", "CT").reloaded()) == edited
    page = page.reloaded()
    page.run(page.widgets("Remove")[0].click())
    give_series(page, exported_lesion(study, patient_id(4), tmp_path)[""][0], None, "CT")
    assert not draft_on(page).contours and shown_risk(page) is None


def test_the_risk_of_an_edit_is_the_one_that_the_study_gives_once_it_is_accepted(study, open_app):
    clinic = clinic_with(stored_model(study, 1))
    add_regions(clinic, [(RoiKey("Ann", name), *small_scan(seed)) for seed, name in enumerate(("left", "right"))])
    import_clinical(clinic, pd.DataFrame({"patient": ["Ann"], "age": [50]}))
    page = open_app("review", study=clinic.id)
    before, mask = shown_risk(page), draft_on(page.enter("Edit the contour", True)).mask("")
    edited, lesion = shown_risk(draw(page, trimmed(mask))), page.address["lesion"]
    assert edited != before == shown_risk(open_app("review", study=clinic.id))
    assert f"Changes to {lesion} are not accepted" in page.enter("Lesion", ({"left", "right"} - {lesion}).pop()).text
    assert shown_risk(draw(page.enter("Lesion", lesion), trimmed(mask), accept=True)) == pytest.approx(
        edited, abs=1e-12
    )
    assert "not accepted" not in page.text and len(mask_versions(clinic, "Ann")) == 3


def test_a_colleagues_contour_is_not_drawn_over_unseen(study, open_app):
    mask, page = mask_of(study), open_app("review", patient=PATIENT).enter("Edit the contour", True)
    edited = shown_risk(draw(page, trimmed(mask)))
    open_contours(study, PATIENT, "").keep({"": (grown(mask), DRAWN)}, accept=True)
    with pytest.raises(Refusal, match="Someone changed it"):
        draft_on(page).keep({}, accept=True)
    assert shown_risk(page.run()) == edited and "has changed since you began" in page.text
    assert draft_on(page.press("Discard mine")).mask("").count == grown(mask).count


@pytest.mark.parametrize("origin", MaskOrigin)
def test_every_origin_has_its_words(origin):
    said = how_made([("", MaskVersion(1, origin, "Ann"))])
    assert said.startswith("Contour ") and ("Ann" in said) == (origin != MaskOrigin.IMPORTED)


def test_a_contour_begun_on_the_contours_page_is_finished_in_the_review(study, open_app):
    page = draw(open_app("contours", patient=PATIENT), mask := trimmed(mask_of(study)))
    assert draft_on(page.open("review", patient=PATIENT)).mask("").count == mask.count and "not accepted" in page.text


def test_a_studys_bare_scan_opens_in_the_editor_but_not_for_a_reader(study, open_app, signed_in):
    risk, (volume, mask) = shown_risk(open_app("review", patient=PATIENT)), small_scan(3)
    clinic = clinic_with(stored_model(study, 1), User("owner@example.org"))
    add_regions(clinic, [(RoiKey("Bare"), volume, mask.empty(mask.geometry))])
    import_clinical(clinic, pd.DataFrame({"patient": ["Bare"], "age": [61]}))
    set_member(clinic, "bob@example.org", Role.READ)
    signed_in("bob@example.org")
    page = open_app("review", study=clinic.id)
    assert draft_on(page) is None and "There is no contour yet" in page.text
    signed_in("owner@example.org")
    assert shown_risk(page := draw(open_app("review", study=clinic.id), mask)) is None
    assert shown_risk(draw(page, mask, accept=True)) == pytest.approx(risk, abs=1e-9)
    assert draft_on(page) and "drawn by hand; accepted by owner@example.org" in page.text


def test_each_phase_has_its_own_contour_and_a_phase_that_comes_later_loses_none(open_app, tmp_path):
    study, risks = format_1_two_phases()
    files, page = exported_lesion(study, PATIENT, tmp_path), open_app("review", case="new", model=1)
    for series, (image, _) in files.items():
        give_series(page, image, None, "CT", series)
    first, second = files
    draw(page, mask_of(study, first), series=first, accept=True)
    page.run(page.widgets("Remove")[1].click())
    give_series(page, files[second][0], None, "CT", second).enter("Age", "61")
    assert shown_risk(page) is None and list(draft_on(page).accepted) == [first]
    draw(page, mask_of(study, second), MaskOrigin.CARRIED, second, accept=True)
    assert shown_risk(page) == pytest.approx(risks[PATIENT], abs=1e-9)
    assert f"drawn by hand ({first}); carried from another series ({second})" in page.text


def test_a_dropped_folder_of_two_series_whose_files_share_names_serves_both_phases(open_app):
    format_1_two_phases()
    files = []
    for name in ("sarcoma_T2_dicom_rtstruct.zip", "prostate_T2_dicom.zip"):
        with zipfile.ZipFile(shared_data("formats_tcia") / name) as archive:
            slices = (one for one in archive.namelist() if one.endswith(".dcm"))
            files += [(f"IM{at}", archive.read(one), "application/dicom") for at, one in enumerate(slices)]
    random.Random(0).shuffle(files)
    page = open_app("review", case="new").enter("Image, ", files).press("It is among the files of")
    for at in range(2):
        page.run(page.widgets("The image holds 2 series")[at].select_index(at))
    assert sorted(len(scan.voxels) for scan in draft_on(page).scans.values()) == [40, 60]


def test_trying_the_sample_loses_no_case_and_it_joins_no_study(study, open_app, tmp_path):
    clinic = clinic_with(stored_model(study, 1))
    page = give_series(open_app("review", study=clinic.id), *exported_lesion(study, PATIENT, tmp_path)[""], "CT")
    risk = shown_risk(page.enter("Age", "61"))
    page.open("review", case="sample")
    (x, y, z), scan = NODULE_CENTRE, draft_on(page).scans[""]
    for reach in (0.7, 1, 1.5):  # a beginner's stroke is short or long
        ends = [(x + side * reach * NODULE_RADII[0], y, z) for side in (-1, 1)]
        assert shown_risk(draw(page, outline(scan, [ends]), ASSISTED, accept=True)) and not page.app.warning
    assert page.text.count("synthetic") == 1 and not page.widgets("Add")
    assert "no real patient" in pdf_text(page.download("Case PDF"))
    assert shown_risk(page.open("review", case="new")) == risk
