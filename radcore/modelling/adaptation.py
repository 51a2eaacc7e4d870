"""New versions of a model for a new centre: recalibrated on its outcomes, or adapted to its features without them.

A new version drops the validated figures of the old, which no longer describe it, and records the centre's cohort.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from radcore.domain.arrays import Floats, Indices
from radcore.domain.columns import measures_size
from radcore.domain.dataset import Dataset
from radcore.domain.findings import Refusal
from radcore.domain.names import counted
from radcore.modelling.case_mix import case_mix_differences
from radcore.modelling.checks import LEAST_IN_CLASS
from radcore.modelling.cohort import classes_by_patient, group_indices
from radcore.modelling.describe import ONE_COHORT, distribution_of
from radcore.modelling.sketching import sketches_of
from radcore.modelling.updating import combat_to, for_one_batch, recalibrated, recalibration
from radcore.predict.lesions import unit_log_odds
from radcore.predict.model_file import with_self_check
from radcore.predict.predictor import InputValues, dataset_values
from radcore.predict.score import adapted, score
from radcore.schemas.fitted import Predictor
from radcore.schemas.model import QUANTILE_STEPS, Distribution, Model, SeenCohort

LEAST_TO_ADAPT = 10
_DIFFERENCES_NAMED = 3
_ONE_CENTRE = "This version was changed for one centre, and has not been tried at another."
_SAME_CASE_MIX = "Its adaptation assumes that the centre's lesions are like the training cohort's, but for the scanner."


def recalibrate(model: Model, cohort: Dataset, *, slope: bool = True) -> Model:
    """A new version of the model with a refitted intercept and, if ``slope``, a refitted slope.

    Rows that the model cannot score are left out, and so is a companion that cannot score all the others.
    """
    cases, labels, patients = dataset_values(cohort), cohort.labels, cohort.patients
    scored = np.isfinite(score(model, cases, patients=patients, interval=False).risks)
    owners, classes = group_indices(patients[scored]), len(model.outcome.classes)
    counts = classes_by_patient(labels[scored], owners, classes).sum(axis=0)
    if counts.min() < LEAST_IN_CLASS:
        rarest = f"The class '{model.outcome.classes[counts.argmin()]}' has {counted(int(counts.min()), 'patient')}"
        message = f"{rarest} that the model can score, and it needs {LEAST_IN_CLASS}."
        raise Refusal("too-few-patients", "Recalibration", message, "Add patients with outcomes.")
    units = owners if model.outcome.per_patient else np.arange(len(owners))
    first = np.unique(units, return_index=True)[1]
    truth, seen, random = labels[scored][first], adapted(model, cases.take(scored)), np.random.default_rng(0)

    def line(predictor: Predictor, rows: Indices) -> tuple[Any, Any]:
        return recalibration(unit_log_odds(predictor, seen, units)[rows], truth[rows], slope)

    def redrawn() -> Indices:
        """A bootstrap of the new patients, so that the intervals count the recalibration's own uncertainty."""
        times = np.bincount(random.integers(owners.max() + 1, size=owners.max() + 1), minlength=owners.max() + 1)
        rows = everyone.repeat(times[owners[first]])
        return rows if np.bincount(truth[rows], minlength=classes).all() else redrawn()

    everyone = np.arange(len(truth))
    intercepts, slopes = line(model.predictor, everyone)
    if slopes.trace() <= 0:
        message = "Higher risks do not go with the outcome in these patients, so a new slope would reverse the model."
        raise Refusal("no-discrimination", "Recalibration", message, "Change the intercept alone, or train anew.")
    predictors = {
        role: recalibrated(predictor, *line(predictor, everyone))
        for role, predictor in model.predictors.items()
        if np.isfinite(cases.matrix(predictor.inputs)[scored]).all()
    }
    refits = tuple(recalibrated(refit, *line(refit, redrawn())) for refit in model.refits)
    figures = f" (intercept {intercepts[0]:+.2f}, slope {slopes[0, 0]:.2f})" if classes == 2 else ""
    change = f"Recalibrated on {counted(int(owners.max()) + 1, 'patient')}{figures}."
    return _next_version(
        model, change, cohort.take(scored), tuple(counts.tolist()), predictors=predictors, refits=refits
    )


def adapt_to_centre(model: Model, cohort: Dataset) -> Model:
    """A new version of the model that moves a centre's features to the training cohort's by ComBat.

    No outcome steers it, and it leaves sizes as they were measured. It refuses patients of another case mix.
    """
    cases = dataset_values(cohort)
    if not _scanner_features(model, cases).keys() & set(model.predictor.features):
        message = "The model reads no feature that a scanner would change."
        raise Refusal("nothing-to-adapt", "Adaptation", message, "Recalibrate it instead.")
    if (rows := _measured_rows(model, cases)) < LEAST_TO_ADAPT:
        message = f"The cohort has {counted(rows, 'lesion')} with the model's features, and it needs {LEAST_TO_ADAPT}."
        raise Refusal("too-few-patients", "Adaptation", message, "Add lesions from the centre; they need no outcome.")
    if differences := case_mix_differences(model, cohort):
        message = (
            f"The case mix differs from the training cohort's: {'; '.join(differences[:_DIFFERENCES_NAMED])}. "
            "ComBat would take real differences between the patients for the scanner's, and remove them."
        )
        remedy = "Recalibrate the model instead, or adapt it on patients who are like those it was trained on."
        raise Refusal("other-case-mix", "Adaptation", message, remedy)
    change = f"Adapted by ComBat to {counted(rows, 'lesion')} of a new centre, without their outcomes."
    return _next_version(moved_to(model, cases), change, cohort, (), _SAME_CASE_MIX)


def moved_to(model: Model, cases: InputValues) -> Model:
    """The arithmetic of an adaptation, without its checks and records."""
    known, rows = _scanner_features(model, cases), max(_measured_rows(model, cases), 2)
    values = cases.matrix(list(known))
    reference = _without_tails([spread.quantiles for spread in known.values()], rows)
    own = [distribution_of(column[np.isfinite(column)]).quantiles for column in values.T]
    scales, shifts = combat_to(_without_tails(own, rows), reference.mean(axis=0), reference.std(axis=0, ddof=1))
    moves = {name: {"scale": a, "shift": b} for name, a, b in zip(known, scales.tolist(), shifts.tolist(), strict=True)}
    inputs = tuple(entry.model_copy(update=moves.get(entry.name)) for entry in model.inputs)
    seen = adapted(model.model_copy(update={"inputs": inputs}), cases)
    predictors = {role: for_one_batch(predictor, seen) for role, predictor in model.predictors.items()}
    refits = tuple(for_one_batch(refit, seen) for refit in model.refits)
    return model.model_copy(update={"inputs": inputs, "predictors": predictors, "refits": refits})


def _scanner_features(model: Model, cases: InputValues) -> dict[str, Distribution]:
    return {
        entry.name: entry.distribution
        for entry in model.inputs
        if entry.kind == "feature" and entry.distribution and not measures_size(entry.name)
        if np.isfinite(cases.matrix([entry.name])).any()
    }


def _measured_rows(model: Model, cases: InputValues) -> int:
    return int(np.isfinite(cases.matrix(model.predictor.features)).all(axis=1).sum())


def _without_tails(quantiles: Sequence[Floats], rows: int) -> Floats:
    """A column for each distribution, cut at its 5th and 95th centiles.

    ComBat pools the features' variances, so one wild value in one feature would otherwise flatten them all.
    """
    places = np.clip(np.linspace(0, QUANTILE_STEPS, rows), 1, QUANTILE_STEPS - 1)
    return np.column_stack([np.interp(places, np.arange(QUANTILE_STEPS + 1), column) for column in quantiles])


def _next_version(
    model: Model, change: str, cohort: Dataset, class_counts: tuple[int, ...], *limits: str, **parts: Any
) -> Model:
    kept = (limit for limit in model.card.limits if limit != ONE_COHORT)  # which was said of the first version
    card = model.card.model_copy(update={"limits": tuple(dict.fromkeys((*kept, _ONE_CENTRE, *limits)))})
    origin = model.origin.model_copy(update={"data": "synthetic"}) if cohort.provenance.synthetic else model.origin
    seen = SeenCohort(
        patients=len(np.unique(cohort.patients)),
        with_outcomes=bool(class_counts),
        class_counts=class_counts,
        sketches=sketches_of(dataset_values(cohort), cohort.feature_names, model.predictor.inputs),
    )
    update = {"card": card, "origin": origin, "changes": (*model.changes, change), "cohorts": (*model.cohorts, seen)}
    return with_self_check(model.model_copy(update={**update, "performance": {}, **parts}))
