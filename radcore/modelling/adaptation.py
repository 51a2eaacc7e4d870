"""New versions of a model for a new centre: recalibrated on its outcomes, or adapted to its features without them.

A new version drops the validated figures of the old, which no longer describe it, and records the centre's cohort.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from radcore.domain.arrays import Floats, Indices
from radcore.domain.columns import measures_size
from radcore.domain.dataset import Dataset
from radcore.domain.findings import Refusal
from radcore.domain.horizons import longest_horizon
from radcore.domain.names import counted
from radcore.modelling.baselines import MOST_REFIT_STEPS, with_thinned_baselines
from radcore.modelling.case_mix import case_mix_differences
from radcore.modelling.checks import LEAST_IN_CLASS
from radcore.modelling.cohort import TrainingCohort, classes_by_patient
from radcore.modelling.describe import ONE_COHORT, distribution_of, with_follow_up
from radcore.modelling.sketching import sketches_of
from radcore.modelling.updating import Recalibrated, Recalibrator, combat_to, for_one_batch, on_clock_of
from radcore.predict.model_file import with_self_check
from radcore.predict.predictor import InputValues, dataset_values
from radcore.predict.score import adapted, score
from radcore.schemas.fitted import Predictor
from radcore.schemas.model import QUANTILE_STEPS, Distribution, Model, SeenCohort

LEAST_TO_ADAPT = 10
_DIFFERENCES_NAMED = 3
_ONE_CENTRE = "This version was changed for one centre, and has not been tried at another."
_SAME_CASE_MIX = "Its adaptation assumes that the centre's lesions are like the training cohort's, but for the scanner."


def recalibrate(model: Model, dataset: Dataset, *, slope: bool = True) -> Model:
    """A new version of the model with a refitted intercept or baseline hazard and, if ``slope``, a refitted slope.

    Rows that the model cannot score are left out, and so is a companion that cannot score all the others.
    """
    scored = np.isfinite(score(model, dataset_values(dataset), patients=dataset.patients, interval=False).risks)
    outcome = replace(dataset.outcome, per_patient=model.outcome.per_patient)
    cohort = TrainingCohort.of(replace(dataset.take(scored), outcome=outcome))
    counts = classes_by_patient(cohort.labels, cohort.patients, len(model.outcome.classes)).sum(axis=0)
    needed = np.arange(bool(outcome.timing), len(counts))  # nobody need be censored
    if counts[label := needed[counts[needed].argmin()]] < LEAST_IN_CLASS:
        which = "The event" if outcome.timing else f"The class '{model.outcome.classes[label]}'"
        message = f"{which} has {counted(int(counts[label]), 'patient')} that the model can score, and it needs "
        raise Refusal("too-few-patients", "Recalibration", f"{message}{LEAST_IN_CLASS}.", "Add patients with outcomes.")
    owners, random = cohort.patients[cohort.first_rows], np.random.default_rng(0)
    everyone, patients = np.arange(len(owners)), int(owners.max()) + 1

    def fit(predictor: Predictor, units: Indices) -> Recalibrated:
        return Recalibrator.of(model, predictor, cohort).fit(units, slope)

    def redrawn() -> Indices:
        """A bootstrap of the new patients, so that the intervals count the recalibration's own uncertainty."""
        units = everyone.repeat(np.bincount(random.integers(patients, size=patients), minlength=patients)[owners])
        return units if np.isin(needed, cohort.unit_labels[units]).all() else redrawn()

    _, intercepts, slopes = fit(model.predictor, everyone)
    if slopes.trace() <= 0:
        message = "Higher risks do not go with the outcome in these patients, so a new slope would reverse the model."
        remedy = f"Change the {'baseline' if outcome.timing else 'intercept'} alone, or train anew."
        raise Refusal("no-discrimination", "Recalibration", message, remedy)
    predictors = {
        role: fit(predictor, everyone).predictor
        for role, predictor in model.predictors.items()
        if np.isfinite(cohort.cases.matrix(predictor.inputs)).all()
    }
    refits = tuple(fit(refit, redrawn()).predictor for refit in model.refits)
    level = "a new baseline hazard" if outcome.timing else f"intercept {intercepts[0]:+.2f}"
    figures = f" ({level}, slope {slopes[0, 0]:.2f})" if len(counts) == 2 else ""
    version = _with_new_follow_up(model.model_copy(update={"predictors": predictors, "refits": refits}), cohort)
    change = f"Recalibrated on {counted(patients, 'patient')}{figures}."
    return _next_version(version, change, cohort.dataset, tuple(counts.tolist()))


def _with_new_follow_up(model: Model, cohort: TrainingCohort) -> Model:
    """Its risks now reach no further than either cohort was followed. The cohort's horizons come first."""
    theirs, own, follow_up = model.outcome.timing, cohort.dataset.outcome.timing, on_clock_of(model, cohort)
    if theirs is None or own is None or follow_up is None:
        return model
    owners, judged = cohort.patients[cohort.first_rows], [theirs.time_from(own, one) for one in own.horizons]
    reached = (one for one in theirs.horizons if one <= longest_horizon(follow_up, owners))
    horizons, model = tuple(dict.fromkeys([*judged, *reached])), model.at(judged[0])
    timing = replace(theirs, horizons=horizons, competing=theirs.competing or own.competing * follow_up.has_competing)
    refits = tuple(with_thinned_baselines(refit, MOST_REFIT_STEPS, horizons) for refit in model.refits)
    model = model.model_copy(update={"outcome": replace(model.outcome, timing=timing), "refits": refits})
    model = with_follow_up(model, follow_up, owners, theirs.longest or max(horizons))
    if theirs.longest:
        return model
    return model.model_copy(update={"outcome": replace(model.outcome, timing=timing)})  # a formula's horizons alone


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


def _next_version(model: Model, change: str, cohort: Dataset, class_counts: tuple[int, ...], *limits: str) -> Model:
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
    return with_self_check(model.model_copy(update={**update, "performance": {}}))
