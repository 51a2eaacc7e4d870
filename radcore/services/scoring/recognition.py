"""Which of a case's patients a model has seen, by its own sketches and by the lists kept beside it."""

import numpy as np

from radcore.domain.arrays import Flags
from radcore.predict.assess import Recognition
from radcore.predict.predictor import InputValues
from radcore.predict.sketch import look_up
from radcore.schemas.model import Model
from radcore.services.scoring.case import Case
from radcore.services.scoring.training_list import listed_rows


def recognise_patients(model: Model, case: Case, values: InputValues) -> Recognition:
    """One recognised lesion gives away its patient, and so all their lesions."""
    count = sum(len(one.patients) + one.erased for one in case.training_lists)
    sizes = [cohort.patients for cohort in model.cohorts if cohort.with_outcomes]
    all_listed = all(sizes) and count >= sum(sizes)
    learnt_from, adapted_to, undecided, unknown = np.zeros((4, values.count), dtype=bool)
    for cohort in model.cohorts:
        found, absent = np.zeros((2, values.count), dtype=bool)
        for sketch in cohort.sketches:
            found, absent = np.logical_or((found, absent), look_up(sketch, values))
        (learnt_from if cohort.with_outcomes else adapted_to)[found] = True
        undecided |= ~(found | absent) & cohort.with_outcomes
        unknown |= ~(found | absent) & (not (all_listed and cohort.with_outcomes))
    for listed in case.training_lists:
        learnt_from |= listed_rows(model, listed, case.patients, values, undecided)

    def with_patient(rows: Flags) -> Flags:
        return np.isin(case.patients, case.patients[rows]) if rows.any() else rows

    return Recognition(with_patient(learnt_from), with_patient(adapted_to), unknown, all_listed)
