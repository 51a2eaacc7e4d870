"""The compared models' validated figures, and what they say in words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import StrEnum

import numpy as np

from radcore.domain.names import counted
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.sample import Notes
from radcore.modelling.validation import Trial, fold_aucs, pooled_folds
from radcore.schemas.model import CLINICAL, COMBINED, RADIOMICS, SERIES, SIZE
from radcore.schemas.run import Compared, Difference, SampleSize
from radcore.stats.auc_intervals import Auc, compare_aucs, refitted_interval, validated_auc, variance_inflation
from radcore.stats.estimates import SIGNIFICANCE, Estimate, p_phrase
from radcore.stats.sample_size import ANTICIPATED_AUC, riley

_MOST_MISSED = 0.05
# A regression on a few variables cannot memorise, and in a small cohort the patients left out underrate it.
_MOST_MISSED_BY = {CLINICAL: 0.15, SIZE: 0.15}

USEFUL_GAIN = 0.05  # of AUC: an interval that holds both this and 0 leaves the question open
_QUESTIONS = {(COMBINED, CLINICAL): "the clinical variables", (RADIOMICS, SIZE): "lesion size"}
_PAIRS = (COMBINED, CLINICAL), (RADIOMICS, SIZE), (COMBINED, RADIOMICS), (RADIOMICS, CLINICAL), (COMBINED, SIZE)
# Where one model holds the other, the instability of the part that they share cancels.
_ADDED = {(COMBINED, CLINICAL): (RADIOMICS,), (COMBINED, RADIOMICS): (CLINICAL,)}


def compare(
    cohort: TrainingCohort, trials: Sequence[Trial], apparent: Mapping[str, float], optimism: Mapping[str, float]
) -> tuple[dict[str, Compared], tuple[Difference, ...]]:
    """Each compared model's AUCs with their intervals, and the tests between the models.

    A model's validated AUC is the mean of its trials', or its ``apparent`` one less any ``optimism`` given.
    """
    labels, patients = cohort.unit_labels, cohort.dataset.patients[cohort.first_rows]
    tested = cohort.patients_by_class(cohort.first_rows[np.concatenate([trial.units for trial in trials])])
    rarest, one_test_set = int(tested[tested > 0].min()), len(trials) == 1
    compared, areas = {}, {}
    for role, seen in apparent.items():
        folds = [trial.fold(role) for trial in trials]
        whole = pooled_folds(folds)
        area, pooled = validated_auc(labels, patients, folds), validated_auc(labels, patients, [whole])
        if optimism:
            area = replace(area, value=min(max(seen - optimism[role], 0.0), 1.0))
        areas[role], plain = area, one_test_set and 0 < area.value < 1
        compared[role] = Compared(
            auc=area.value,
            auc_ci=_interval(area.estimate if plain else refitted_interval(area, rarest), least=0),
            auc_pooled=pooled.value,
            auc_pooled_ci=_interval(pooled.estimate, least=0),
            auc_apparent=seen,
            optimism=optimism.get(role),
            fold_aucs=tuple(fold_aucs(labels, folds).tolist()),
            probabilities=whole.probabilities,
        )
    pairs = [*_PAIRS, *((RADIOMICS, role) for role in areas if role.startswith(SERIES))]
    return compared, tuple(_difference(*pair, areas, one_test_set) for pair in pairs if areas.keys() >= set(pair))


def _interval(estimate: Estimate, least: float) -> tuple[float, float]:
    """An estimate's limits within their possible range, or that whole range where too few patients give none."""
    return (least, 1.0) if math.isnan(estimate.low) else (max(estimate.low, least), min(estimate.high, 1.0))


def _difference(role: str, baseline: str, areas: Mapping[str, Auc], one_test_set: bool) -> Difference:
    unshared = _ADDED.get((role, baseline), (role, baseline))
    inflation = 1.0 if one_test_set else max(variance_inflation(areas[part]) for part in unshared)
    test = compare_aucs(areas[role], areas[baseline], inflation)
    gap, p = test.difference, 1.0 if math.isnan(test.p) else test.p
    return Difference(role=role, baseline=baseline, difference=gap.value, ci=_interval(gap, least=-1), p=p)


class Answer(StrEnum):
    """What the paired test says of radiomics beside a baseline."""

    ADDS = "Radiomics adds to {}"
    WORSE = "Radiomics adds nothing to {}, and does worse"
    TOO_FEW = "There are too few patients to tell whether radiomics adds to {}"
    NO_EVIDENCE = "There is no evidence that radiomics adds to {}"


def answer(gap: Difference, compared: Mapping[str, Compared]) -> Answer:
    if gap.p < SIGNIFICANCE and gap.difference < 0:
        return Answer.WORSE
    if gap.p < SIGNIFICANCE and compared[gap.role].auc_ci[0] > 0.5:  # to beat what is below chance shows nothing
        return Answer.ADDS
    return Answer.TOO_FEW if gap.ci[1] >= USEFUL_GAIN else Answer.NO_EVIDENCE


def verdict(compared: Mapping[str, Compared], differences: Sequence[Difference]) -> str:
    """Says whether radiomics adds to the clinical variables and to lesion size."""
    if RADIOMICS not in compared:
        return "No radiomic features were used, so this run cannot say whether radiomics adds anything."
    sentences = [
        f"{answer(gap, compared).format(_QUESTIONS[gap.role, gap.baseline])}: AUC {compared[gap.role].auc:.3f} "
        f"against {compared[gap.baseline].auc:.3f} ({gap_in_words(gap)})."
        for gap in differences
        if (gap.role, gap.baseline) in _QUESTIONS
    ]
    if sentences:
        return " ".join(sentences)
    radiomics = compared[RADIOMICS]
    low, high = radiomics.auc_ci
    if low > 0.5:
        claim = "Radiomics does better than chance"
    elif high >= 0.5 + USEFUL_GAIN:
        claim = "There are too few patients to tell whether radiomics beats chance"
    else:
        claim = "There is no evidence that radiomics beats chance"
    figures = f"AUC {radiomics.auc:.3f}, 95% CI {low:.3f} to {high:.3f}"
    return f"{claim} ({figures}). There is no clinical variable or lesion size to compare it with."


def gap_in_words(gap: Difference) -> str:
    difference, low, high = (f"{round(value, 3) + 0.0:+.3f}" for value in (gap.difference, *gap.ci))
    return f"difference {difference}, 95% CI {low} to {high}, {p_phrase(gap.p)}"


def sample_size(cohort: TrainingCohort, parameters: int) -> SampleSize:
    """Riley's sample size for the class that needs most patients against the rest."""
    patients, parameters = int(cohort.patients.max()) + 1, max(parameters, 1)
    shares = np.bincount(cohort.unit_labels) / len(cohort.unit_labels)
    needed = max(riley(parameters, share).patients for share in shares.tolist())
    caution = " Expect its risks to be unstable until it is validated on more." if patients < needed else ""
    sentence = (
        f"By Riley's criteria, a model of {counted(parameters, 'parameter')} with an AUC of "
        f"{ANTICIPATED_AUC} needs at least {needed:,} patients; this one was trained on {patients:,}.{caution}"
    )
    return SampleSize(needed=needed, patients=patients, parameters=parameters, sentence=sentence)


def trusted_optimism(
    cohort: TrainingCohort, trials: Sequence[Trial], apparent: Mapping[str, float], notes: Notes
) -> dict[str, float]:
    """Each model's bootstrap optimism, or nothing if a corrected AUC is well above that of the patients left out.

    Two thirds of the cohort are in each sample, so a model that memorises them keeps an AUC near 0.9 on noise.
    """
    optimism = {role: float(np.mean([trial.optimism[role] for trial in trials])) for role in apparent}
    left_out = {role: fold_aucs(cohort.unit_labels, [trial.fold(role) for trial in trials]).mean() for role in apparent}
    missed = {role: apparent[role] - optimism[role] - left_out[role] for role in apparent}
    if all(gap <= _MOST_MISSED_BY.get(role, _MOST_MISSED) for role, gap in missed.items()):
        return optimism
    message = "Bootstrap optimism corrects too little here, so it is the AUC of the patients left out of each sample."
    notes.warn("optimism-missed", "Validated AUC", message, "That errs on the low side; cross-validation errs less.")
    return {}
