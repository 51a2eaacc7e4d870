"""Learning under a rule for lesions, where the outcome is the patient's."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.columns import measures_size, size_column
from radcore.domain.findings import Refusal
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.regression import Solution
from radcore.modelling.sample import Notes, Sample, relative_to_first_class
from radcore.predict.lesions import combine_lesions, deciding_lesions, rule_in_words
from radcore.schemas.fitted import LesionRule, LesionRuleName

_PICKING_ROUNDS = 3
_MOST_ROUNDS = 5


def lesion_rule(asked: LesionRuleName | None, cohort: TrainingCohort, notes: Notes) -> LesionRule:
    """The rule asked for, or else the highest lesion.

    More than two classes have no order that is known, so there the default is the largest, or without a size the mean.
    """
    outcome = cohort.dataset.outcome
    if not outcome.per_patient:
        if asked:
            message = f"Each lesion has its own outcome and risk here, so lesions = '{asked}' does not apply."
            notes.tell("lesions-not-combined", "Lesions", message)
        return LesionRule()
    size = _lesion_size(cohort)
    name = asked or ("highest" if cohort.classes == 2 else "largest" if size else "mean")
    if name == "largest" and not size:
        message = "The largest lesion is found by a volume or a diameter, and no feature or variable gives each one's."
        remedy = "Include one, such as original_shape_MeshVolume or diameter_mm, or choose highest or mean."
        raise Refusal("no-size", "Lesions", message, remedy)
    rule = LesionRule(name=name, size=size if name == "largest" else None)
    notes.tell("lesions-combined", "Lesions", rule_in_words(rule, outcome.classes))
    return rule


def _lesion_size(cohort: TrainingCohort) -> str | None:
    """A size that most lesions have, and that is the lesion's own rather than the patient's."""
    dataset, several = cohort.dataset, len(cohort.first_rows) < len(cohort.units)

    def is_own(sizes: Floats) -> bool:
        differs = np.abs(sizes - sizes[cohort.first_rows[cohort.units]]) > 0
        return bool(np.isfinite(sizes).mean() > 0.5 and (differs.any() or not several))

    numbers = *dataset.feature_names, *(variable.name for variable in dataset.variables if not variable.levels)
    return size_column(tuple(name for name in numbers if measures_size(name) and is_own(cohort.cases.values[name])))


def unit_rows(x: Floats, cohort: TrainingCohort, odds: Floats | None = None) -> Floats:
    """A row of ``x`` for each unit, by the cohort's rule. Without ``odds``, all of a unit's lesions are highest."""
    odds = np.zeros((len(x), 1)) if odds is None else odds
    return combine_lesions(x, deciding_lesions(cohort.lesions, odds, cohort.cases, cohort.units), cohort.units)


def with_telling_lesions(sample: Sample, cohort: TrainingCohort) -> Sample:
    """The sample, set to learn a Rad-score from the lesion that stands for each patient.

    An ill patient's benign lesions carry the patient's label, and would blur the score. Before there is a score, the
    highest lesion is found by the differences between the classes' means, cubed so that the strongest features lead.
    """
    if cohort.lesions.name == "mean" or len(cohort.first_rows) == len(cohort.units):
        return sample
    classes, telling = sample.members(), np.ones(len(sample.x), dtype=bool)
    for _ in range(_PICKING_ROUNDS):
        members = classes * telling[:, None]
        differences = relative_to_first_class(members.T @ sample.x / members.sum(axis=0)[:, None])
        telling = deciding_lesions(cohort.lesions, sample.x @ differences.T**3, cohort.cases, cohort.units)
    return replace(sample, learnt_from=telling)


def regress_on_units(
    columns: Floats, scores: Floats | None, cohort: TrainingCohort, fit: Callable[[Floats], tuple[Sample, Solution]]
) -> tuple[Sample, Solution]:
    """``fit`` on the clinical ``columns`` and Rad-``scores`` of the lesions that the fitted model will itself pick.

    Which lesion is highest depends on the weights, so fitting and picking take turns until they agree.
    """
    x = columns if scores is None else np.column_stack([columns, scores])
    rows = unit_rows(x, cohort, scores)
    for _ in range(_MOST_ROUNDS):
        regressed = _, solution = fit(rows)
        if scores is not None and solution.weights[:, columns.shape[1] :].trace() <= 0:
            break  # the Rad-score misleads, and picking the lowest lesions instead would give noise a second chance
        fitted_on, rows = rows, unit_rows(x, cohort, solution.intercepts + x @ solution.weights.T)
        if np.allclose(rows, fitted_on, rtol=1e-9, atol=0):
            break
    return regressed
