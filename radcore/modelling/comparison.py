"""The compared models' validated figures, and what they say in words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from statistics import fmean

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.follow_up import FollowUp
from radcore.domain.predictions import PredictionKind
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.outcomes import KnownOutcomes
from radcore.modelling.sample import Notes
from radcore.modelling.schemes import ValidationPlan
from radcore.modelling.validation import Apparent, Trial, pooled_folds
from radcore.schemas.model import CLASSIFIER, CLINICAL, COMBINED, RADIOMICS, SERIES, SIZE
from radcore.schemas.run import Compared, Difference, HeldOut, TrainingRun, ValidatedRoc
from radcore.stats.auc_intervals import (
    Auc,
    Fold,
    compare_aucs,
    mean_auc,
    refitted_interval,
)
from radcore.stats.concordance import uno_c
from radcore.stats.estimates import SIGNIFICANCE, Estimate, p_phrase
from radcore.stats.roc import evaluated_classes

_MOST_MISSED = 0.05
# A regression on a few variables cannot memorise, and in a small cohort the patients left out underrate it.
_MOST_MISSED_BY = {CLINICAL: 0.15, SIZE: 0.15}

USEFUL_GAIN = 0.05  # of AUC: an interval that holds both this and 0 leaves the question open
_WIDE = 0.2  # of an AUC's interval
_QUESTIONS = {(COMBINED, CLINICAL): "the clinical variables", (RADIOMICS, SIZE): "lesion size"}
_PAIRS = (COMBINED, CLINICAL), (RADIOMICS, SIZE), (COMBINED, RADIOMICS), (RADIOMICS, CLINICAL), (COMBINED, SIZE)


def compare(
    cohort: TrainingCohort,
    plan: ValidationPlan,
    trials: Sequence[Trial],
    apparent: Mapping[str, Apparent],
    optimism: Mapping[str, Apparent],
    horizon: int = 0,
) -> tuple[dict[str, Compared], tuple[Difference, ...]]:
    """Each compared model's figures with their intervals and its ROC curves, and the tests between the models.

    A model's validated figures are the mean of its trials', or its ``apparent`` ones less any ``optimism`` given.
    For a time to an event, ``horizon`` is an index of its horizons; the C-index and the tests are the same at each.
    """
    timing, repeats = cohort.dataset.outcome.timing, _repeats(plan.numbers)
    known = KnownOutcomes.of(cohort, timing.horizons[horizon] if timing else None)
    tested = cohort.patients_by_class(cohort.first_rows[np.concatenate([trial.units for trial in trials])])
    rarest = int(tested[1] if timing else tested[tested > 0].min())
    curves = slice(horizon, horizon + 1) if timing else slice(None)

    def interval(area: Auc) -> tuple[float, float]:
        plain = plan.tested_apart and 0 < area.value < 1
        return _interval(area.estimate if plain else refitted_interval(area, rarest), least=0)

    compared, areas = {}, {}
    for role, seen in apparent.items():
        folds, corrected = [trial.fold(role, horizon) for trial in trials], seen - optimism[role] if optimism else None
        whole, by_class, rocs = pooled_folds(folds), [], {}
        for place, label in enumerate(evaluated_classes(cohort.classes)):
            if math.isnan((area := known.auc(folds, label, repeats)).value):
                continue
            curve = _corrected(corrected.rocs[curves][place]) if corrected else _mean_roc(known, folds, label)
            by_class.append(area := replace(area, value=_area_of(curve)) if corrected else area)
            rocs[label] = ValidatedRoc(auc=area.value, auc_ci=interval(area), sensitivity=curve.round(9))
        areas[role], pooled, ranked = mean_auc(by_class), known.mean_auc([whole]), [one.fold(role) for one in trials]
        compared[role] = Compared(
            auc=areas[role].value,
            auc_ci=interval(areas[role]),
            auc_pooled=pooled.value,
            auc_pooled_ci=_interval(pooled.estimate, least=0),
            auc_apparent=_area_of(seen.rocs[curves]),
            optimism=_area_of(optimism[role].rocs[curves]) if optimism else None,
            fold_aucs=tuple(known.by_fold(ranked).tolist()),
            probabilities=whole.probabilities,
            rocs=rocs,
            held_out=_held_out(folds, plan.numbers),
        )
        if known.follow_up is not None:
            index = known.concordance(ranked, repeats)
            areas[role] = index = replace(index, value=min(max(corrected.concordance, 0), 1)) if corrected else index
            indices = {"c_index": index.value, "c_index_ci": interval(index), "c_index_apparent": seen.concordance}
            indices["c_uno"] = _mean_uno_c(known.follow_up, folds, known.horizon)
            compared[role] = compared[role].model_copy(update=indices)
    pairs = [*_PAIRS, *((RADIOMICS, role) for role in areas if role.startswith(SERIES))]
    pairs += [(CLASSIFIER, role) for role in areas if role != CLASSIFIER]
    differences = (_difference(*pair, areas, plan.tested_apart) for pair in pairs if areas.keys() >= set(pair))
    return compared, tuple(differences)


def _mean_uno_c(follow_up: FollowUp, folds: Sequence[Fold], horizon: float) -> float | None:
    found = np.array([uno_c(follow_up.take(fold.rows), fold.probabilities[:, 1], horizon) for fold in folds])
    return float(found[np.isfinite(found)].mean()) if np.isfinite(found).any() else None


def _repeats(numbers: Sequence[tuple[int, int]]) -> list[int]:
    """Each fold's repeat. Bootstrap samples test different patients, so they are no repeats of one another."""
    return [repeat for repeat, _ in numbers] if any(fold > 1 for _, fold in numbers) else []


def _area_of(curves: Floats) -> float:
    return round(float(curves.mean()), 12)  # so that a perfect curve has exactly 1


def _mean_roc(known: KnownOutcomes, folds: Sequence[Fold], label: int) -> Floats:
    return np.mean([curve for fold in folds if (curve := known.roc(fold, label)) is not None], axis=0)


def _corrected(curve: Floats) -> Floats:
    """The nearest curve that only rises, lies within 0 to 1, and has the same area if that is possible."""
    from scipy.optimize import brentq, isotonic_regression

    rising, area = isotonic_regression(curve).x, min(max(curve.mean(), 0), 1)
    return (rising + brentq(lambda shift: (rising + shift).clip(0, 1).mean() - area, -2, 2, xtol=1e-14)).clip(0, 1)


def _held_out(folds: Sequence[Fold], numbers: Sequence[tuple[int, int]]) -> HeldOut:
    rows = np.unique(np.concatenate([fold.rows for fold in folds]), return_inverse=True)[1]
    order = np.argsort(rows, kind="stable")
    repeats, within = np.repeat(numbers, [len(fold.rows) for fold in folds], axis=0)[order].T
    probabilities = np.concatenate([fold.probabilities for fold in folds])[order]
    return HeldOut(rows=rows[order], repeats=repeats, folds=within, probabilities=probabilities)


def rows_of(run: TrainingRun) -> dict[tuple[str, str], tuple[int, float]]:
    """The outcome of each row that a run was judged on, by patient and lesion: its class, or its status and time."""
    labels, times = (run.timed.status, run.timed.times) if run.timed else (run.labels, np.zeros(len(run.labels)))
    outcomes = zip(labels.tolist(), times.tolist(), strict=True)
    return dict(zip(zip(run.patients, run.lesions, strict=True), outcomes, strict=True))


def compare_runs(first: TrainingRun, second: TrainingRun) -> Difference | None:
    """The test between the saved models of two runs with one outcome. None if either did not record its folds.

    Rows are paired by patient and lesion. One that only a single run was judged on adds to that run's variance alone.
    """
    outcomes = dict(sorted((rows_of(first) | rows_of(second)).items()))
    place = {row: number for number, row in enumerate(outcomes)}
    labels, times = map(np.array, zip(*outcomes.values(), strict=True))
    patients, classes = np.array([patient for patient, _ in outcomes]), len(first.model.outcome.classes)
    known = KnownOutcomes(labels, patients, classes, FollowUp(times, labels) if first.timed else None)
    areas = {}
    for name, run in (("first", first), ("second", second)):
        if (held := run.held_out) is None:
            return None
        rows = np.array([place[row] for row in zip(run.patients, run.lesions, strict=True)])[held.rows]
        numbers = sorted(set(zip(held.repeats.tolist(), held.folds.tolist(), strict=True)))
        splits = ((held.repeats == repeat) & (held.folds == fold) for repeat, fold in numbers)
        folds = [Fold(rows[split], held.probabilities[split]) for split in splits]
        areas[name] = replace(known.concordance(folds, _repeats(numbers)), value=run.concordance)
    return _difference("first", "second", areas, first.kind is second.kind is PredictionKind.HELD_OUT)


def _interval(estimate: Estimate, least: float) -> tuple[float, float]:
    """An estimate's limits within their possible range, or that whole range where too few patients give none."""
    return (least, 1.0) if math.isnan(estimate.low) else (max(estimate.low, least), min(estimate.high, 1.0))


def _difference(role: str, baseline: str, areas: Mapping[str, Auc], one_test_set: bool) -> Difference:
    test = compare_aucs(areas[role], areas[baseline], refitted=not one_test_set)
    gap, p = test.difference, 1.0 if math.isnan(test.p) else test.p
    return Difference(role=role, baseline=baseline, difference=gap.value, ci=_interval(gap, least=-1), p=p)


class AddedValue(StrEnum):
    """What the paired test says of radiomics beside a baseline."""

    ADDS = "Radiomics adds to {}"
    WORSE = "Radiomics adds nothing to {}, and does worse"
    TOO_FEW = "There are too few patients to tell whether radiomics adds to {}"
    NO_EVIDENCE = "There is no evidence that radiomics adds to {}"


def answer(gap: Difference, compared: Mapping[str, Compared]) -> AddedValue:
    if gap.p < SIGNIFICANCE and gap.difference < 0:
        return AddedValue.WORSE
    low, high = compared[gap.role].concordance_ci
    if gap.p < SIGNIFICANCE and low > 0.5:  # to beat what is below chance shows nothing
        return AddedValue.ADDS
    # With few patients a recipe often keeps no feature, and then two models agree closely whatever the truth.
    return AddedValue.TOO_FEW if gap.ci[1] >= USEFUL_GAIN or high - low > _WIDE else AddedValue.NO_EVIDENCE


def verdict(compared: Mapping[str, Compared], differences: Sequence[Difference], measure: str) -> str:
    """Says whether radiomics adds to the clinical variables and to lesion size, by the ``measure`` so named."""
    if RADIOMICS not in compared:
        return "No radiomic features were used, so this run cannot say whether radiomics adds anything."
    sentences = [
        f"{answer(gap, compared).format(_QUESTIONS[gap.role, gap.baseline])}: {measure} "
        f"{compared[gap.role].concordance:.3f} against {compared[gap.baseline].concordance:.3f} ({gap_in_words(gap)})"
        f"{_why_unproven(gap, compared)}."
        for gap in differences
        if (gap.role, gap.baseline) in _QUESTIONS
    ]
    if sentences:
        return " ".join(sentences)
    radiomics = compared[RADIOMICS]
    low, high = radiomics.concordance_ci
    if low > 0.5:
        claim = "Radiomics does better than chance"
    elif high >= 0.5 + USEFUL_GAIN:
        claim = "There are too few patients to tell whether radiomics beats chance"
    else:
        claim = "There is no evidence that radiomics beats chance"
    figures = f"{measure} {radiomics.concordance:.3f}, 95% CI {low:.3f} to {high:.3f}"
    return f"{claim} ({figures}). There is no clinical variable or lesion size to compare it with."


def _why_unproven(gap: Difference, compared: Mapping[str, Compared]) -> str:
    is_unproven = gap.p < SIGNIFICANCE and answer(gap, compared) not in (AddedValue.ADDS, AddedValue.WORSE)
    return ", since the better model may itself be no better than chance" if is_unproven else ""


def gap_in_words(gap: Difference) -> str:
    difference, low, high = (f"{round(value, 3) + 0.0:+.3f}" for value in (gap.difference, *gap.ci))
    return f"difference {difference}, 95% CI {low} to {high}, {p_phrase(gap.p)}"


def trusted_optimism(
    cohort: TrainingCohort, trials: Sequence[Trial], apparent: Mapping[str, Apparent], notes: Notes
) -> dict[str, Apparent]:
    """Each model's bootstrap optimism, or nothing if a corrected AUC is well above that of the patients left out.

    Two thirds of the cohort are in each sample, so a model that memorises them keeps an AUC near 0.9 on noise.
    """
    known, measure, optimism, missed = KnownOutcomes.of(cohort), cohort.dataset.outcome.measure, {}, {}
    for role, seen in apparent.items():
        rocs = np.mean([trial.optimism[role].rocs for trial in trials], axis=0)
        optimism[role] = Apparent(rocs=rocs, concordance=fmean(trial.optimism[role].concordance for trial in trials))
        left_out = known.by_fold([trial.fold(role) for trial in trials]).mean()
        missed[role] = (seen - optimism[role]).concordance - left_out
    if all(gap <= _MOST_MISSED_BY.get(role, _MOST_MISSED) for role, gap in missed.items()):
        return optimism
    message = "Bootstrap optimism corrects too little here, so it is that of the patients left out of each sample."
    remedy = "That errs on the low side; cross-validation errs less."
    notes.warn("optimism-missed", f"Validated {measure}", message, remedy)
    return {}
