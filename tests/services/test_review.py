import io
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.contour_range import coverage
from radcore.domain.concepts import CONCEPTS
from radcore.domain.findings import Refusal
from radcore.domain.images import Acquisition
from radcore.imaging.perturb import redrawings
from radcore.predict.assess import Consent
from radcore.predict.model_file import read_model
from radcore.predict.wording import logistic, logit
from radcore.schemas.fitted import LinearScorer, Term
from radcore.schemas.plan import MeasurementPlan, SeriesPlan
from radcore.schemas.settings_files import load_settings
from radcore.services.access import LOCAL_USER
from radcore.services.review import upload
from radcore.services.review.contour import REDRAWINGS, contour_range, redrawn_features
from radcore.services.review.open_case import open_new, open_patient
from radcore.services.review.saving import save_changes
from radcore.services.review.similar import similar_patients
from radcore.services.scoring.case import blank_case, with_images
from radcore.services.studies.cases import open_case
from radcore.services.studies.lifecycle import create_study
from tests.support.imports import import_features
from tests.support.models import binary_model, measured_with, number_input, signature_of
from tests.support.needs import shared_data
from tests.support.studies import patient_id, small_scan, small_study, write_cohort

VOLUME = "original_shape_VoxelVolume"
SETTINGS = load_settings("pyradiomics")
AGE = replace(CONCEPTS["age"].variable("months old"), unit="months")
MODEL = binary_model(
    [number_input(AGE, [300, 1000]), number_input(VOLUME, [20, 900], "feature")],
    -2.0,
    [(Term(input=AGE.name), 0.001)],
    signature_of([VOLUME], LinearScorer(intercepts=[0], weights=[[0.01]])),
    **measured_with(SETTINGS),
)


def by_hand(months, voxels):
    return 1 / (1 + math.exp(2 - 0.001 * months - 0.01 * voxels))


def opened(study, number, model=MODEL):
    return open_patient(study, patient_id(number), model, "made elsewhere", {})


def uploaded(volume, mask):
    case = with_images(blank_case(), {("", ""): {"": (volume, mask)}})
    return open_new(None, case, MODEL, "made elsewhere").with_typed({(AGE.name, None): "500"})


def test_a_record_is_read_in_the_models_unit_and_measured_with_its_settings():
    review = opened(small_study(2), 1).assess(Consent())
    assert review.risk.value == pytest.approx(by_hand(47 * 12, small_scan(1)[1].count))
    assert logistic(
        review.explanation.base + sum(one.log_odds for one in review.explanation.contributions)
    ) == pytest.approx(review.risk.value)


def test_the_contour_range_is_centred_on_the_risk_and_follows_the_redrawn_masks():
    volume, mask = small_scan(1, side=16)
    case = uploaded(volume, mask)
    shown = case.assess(Consent())
    risk = shown.risk
    found = contour_range(shown, redrawn_features(case), threshold=risk.value)
    redrawn = np.array([logit(by_hand(500, drawn.count)) for drawn in redrawings(mask, REDRAWINGS, graded=True)])
    reach = 2.35 * np.sqrt(np.mean((redrawn - logit(risk.value)) ** 2))
    assert [logit(found.low), logit(found.high)] == pytest.approx(logit(risk.value) + np.array([-reach, reach]))
    assert found.matters and "could change the decision" in found.sentence
    assert not contour_range(shown, redrawn_features(case), threshold=found.low / 2).matters


def test_a_withheld_review_gives_nothing_away():
    volume, mask = small_scan(1)
    case = uploaded(replace(volume, acquisition=Acquisition("MR")), mask)
    review = case.assess(Consent(fill_missing=True, far_outside=True))
    assert (review.risk, review.points, review.companions, review.explanation.contributions) == (None, None, {}, ())
    assert [finding.code for finding in review.findings] == ["other-modality"]


def test_a_study_of_features_made_with_other_settings_gets_no_risk():
    study = create_study("From a table", LOCAL_USER)
    columns = {"patient": [patient_id(0), patient_id(1)], "age": [40, 50], "relapse": [0, 1], VOLUME: [90.5, 200.5]}
    import_features(study, pd.DataFrame(columns | {"settings_fingerprint": "s0123"}))
    assert [found.code for found in opened(study, 0).assess(Consent()).findings] == ["other-settings"]
    same = MODEL.model_copy(update={"plan": MeasurementPlan(series={"": SeriesPlan(fingerprint="s0123")})})
    assert opened(study, 0, same).assess(Consent()).risk.value == pytest.approx(by_hand(480, 90.5))


def test_similar_patients_are_the_nearest_in_log_odds_and_never_the_patient():
    study = small_study(6)
    for number in range(6):
        opened(study, number)
    places = np.array([(0.012 * (40 + number * 7 % 31), 0.01 * small_scan(number)[1].count) for number in range(6)])
    nearest = np.argsort(np.linalg.norm(places - places[2], axis=1))[1:4]
    found = similar_patients(study, case := opened(study, 2), case.assess(Consent()), 3)
    assert [other.patient for other in found] == list(map(patient_id, nearest))
    assert all(other.thumbnail.startswith(b"\x89PNG") and other.outcome.startswith("relapse: ") for other in found)


def test_typed_values_reach_the_record_only_when_saved():
    study = small_study(2)
    model = binary_model([number_input(CONCEPTS["age"].variable(), [20, 80])], 0, [(Term(input="age"), 0.01)])
    case = opened(study, 0, model).with_typed({("age", None): "66"})
    assert case.assess(Consent()).risk.value == pytest.approx(logistic(0.66))
    assert open_case(study, patient_id(0)).clinical_of("").values["age"] == 40
    save_changes(study, case, case.record)
    assert open_case(study, patient_id(0)).clinical_of("").values["age"] == 66


def test_several_mask_files_are_offered_and_a_bad_upload_is_named_as_the_user_named_it(tmp_path):
    write_cohort(tmp_path, 2)
    first, second = (tmp_path / patient_id(number) for number in range(2))

    def files(**paths):
        return [(f"{name}.nii.gz", io.BytesIO(path.read_bytes())) for name, path in paths.items()]

    image = files(scan=first / "image.nii.gz")
    scan = upload.read_scan(image, upload.offered_series(image)[0].name)
    offers = upload.offered_regions(files(left=first / "mask.nii.gz", right=second / "mask.nii.gz"), scan)
    assert [offer.mask.count for offer in offers] == [small_scan(number)[1].count for number in range(2)]
    assert "left" in offers[0].name and all(offer.picture for offer in offers)
    with pytest.raises(Refusal) as refused:
        upload.offered_series([("notes.txt", io.BytesIO(b"no scan"))])
    assert refused.value.finding.subject == "notes.txt"


@pytest.mark.slow
def test_the_contour_range_holds_about_nine_in_ten_of_other_radiologists_risks():
    shared_data("lidc_nodules")
    pairs, held, _ = coverage(read_model("lidc-nodule-malignancy"))
    assert pairs > 2000 and 0.85 < held < 0.96
