"""The study's patients who are most like a case."""

from dataclasses import dataclass

import numpy as np

from radcore.domain.findings import Severity
from radcore.figures.thumbnail import thumbnail
from radcore.predict.assess import Assessment
from radcore.predict.similar import most_similar
from radcore.predict.wording import amount
from radcore.services.access import Study
from radcore.services.review.open_case import OpenCase
from radcore.services.review.outcomes import outcomes_of
from radcore.services.scoring.from_study import study_case
from radcore.services.scoring.inputs import model_inputs
from radcore.services.studies.cases import load_voxels, open_case


@dataclass(frozen=True)
class SimilarPatient:
    """``outcome`` is what happened to them. ``facts`` are the model's clinical variables in words."""

    patient: str
    lesion: str
    outcome: str
    facts: tuple[str, ...]
    thumbnail: bytes | None


def similar_patients(
    study: Study, case: OpenCase, assessment: Assessment, count: int = 5, key: int | str = ""
) -> list[SimilarPatient]:
    """Among those already measured as the model needs, the nearest first. ``key`` is the model's in the study."""
    model, cohort = case.model, study_case(study, case.model, "", case.case.chosen)
    others = model_inputs(model, cohort.take(np.flatnonzero(cohort.patients != case.patient).tolist()))
    if not len(others.patients) or any(finding.severity is Severity.ERROR for finding in others.findings):
        return []
    found, rows = [], most_similar(model, assessment.deciding_values, others.values, others.patients, count)
    places = [(str(others.patients[row]), str(others.lesions[row])) for row in rows]
    outcomes = outcomes_of(study, assessment.model, key, places)
    for row, (patient, lesion), outcome in zip(rows, places, outcomes, strict=True):
        record = open_case(study, patient)
        facts = (
            f"{one.label} {amount(one, others.values.values[one.name][row], others.values.limit(one.name, row))}"
            for one in model.needed_variables
        )
        imaged = (region for region in record.regions_of(lesion).values() if region.image)
        picture = next((thumbnail(*load_voxels(study, region, briefly=True), 240) for region in imaged), None)
        found.append(SimilarPatient(patient, lesion, outcome, tuple(facts), picture))
    return found
