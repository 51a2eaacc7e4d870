"""Says where a run is not what its recipe would lead a reader to expect."""

from collections.abc import Mapping
from dataclasses import replace

from radcore.domain.dataset import Dataset
from radcore.domain.findings import Finding
from radcore.domain.names import listed
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.predictors import FittedPredictor
from radcore.modelling.sample import Notes
from radcore.modelling.schemes import ValidationPlan
from radcore.schemas.model import CLINICAL, COMBINED, RADIOMICS, SIZE
from radcore.schemas.recipe import Recipe
from radcore.schemas.steps import Harmonise, Weights
from radcore.stats.confounding import confounded_sites


def note_departures(recipe: Recipe, fitted: Mapping[str, FittedPredictor], notes: Notes) -> None:
    role, main = next(iter(fitted.items()))
    if recipe.find(Weights) and RADIOMICS in fitted and fitted[RADIOMICS].regressed is None:
        message = "It is lower, not higher, with the event in these patients. It is judged as published, not reversed."
        remedy = "Do not use its risks. Check which class is the event, and the extraction settings."
        notes.warn("score-reversed", "The given Rad-score", message, remedy)
    elif role in (COMBINED, RADIOMICS) and not main.predictor.signature:
        left = "the clinical model" if main.predictor.regression.terms else "the same risk for everyone"
        reason = "The selection kept no feature that helps in patients it had not seen"
        if fitted[RADIOMICS].predictor.signature:
            reason = "The Rad-score did not help beside the clinical variables"
        notes.warn("no-features-kept", "Radiomics", f"{reason}, which leaves {left}.")
    if RADIOMICS in fitted and SIZE not in fitted:
        notes.tell("no-size", "Size only", "No column measures the lesion's size, so there is no such model.")
    if RADIOMICS in fitted and CLINICAL not in fitted:
        notes.tell("no-clinical", "Clinical", "No clinical variables are named, so there is no such model.")
    if RADIOMICS not in fitted and recipe.validation.audit:
        notes.warn("no-audit", "Leakage audit", "It audits the selection of radiomic features, and this run has none.")
    if main.regressed and role != RADIOMICS:
        asked, solution = recipe.last_penalty, main.regressed[1]
        if solution.ridge and asked != "ridge":
            notes.warn("too-many-terms", "Regression", "It has too many terms for so few rows, so a ridge is used.")
        elif solution.covariance is not None and asked != "prior":
            reason = "has no maximum here" if asked == "none" else f"is not fitted with the penalty '{asked}'"
            notes.warn("prior-instead", "Regression", f"Cox's likelihood {reason}, so the default prior is used.")
        elif solution.firth and asked == "none":
            notes.warn("separation", "Regression", "The variables separate the classes, so Firth's penalty is used.")


def confounding_findings(recipe: Recipe, dataset: Dataset, has_features: bool) -> list[Finding]:
    """A warning for each site that goes with the outcome, and that the model could learn."""
    reads_features = has_features and bool(recipe.classifiers or not dataset.variables)
    return [
        replace(one.finding, remedy=one.advice(reads_features, one.site == recipe.validation.scheme))
        for one in confounded_sites(dataset, reads_features)
    ]


def note_unseen_batches(recipe: Recipe, cohort: TrainingCohort, plan: ValidationPlan, notes: Notes) -> None:
    step = recipe.find(Harmonise) if recipe.classifiers and cohort.dataset.feature_names else None
    if step is None or (batches := cohort.dataset.context.get(step.by)) is None:
        return
    if unseen := {name for train, test in plan.splits for name in set(batches[test]) - set(batches[train]) if name}:
        message = f"ComBat has no correction for a {step.by} that it was not trained on, so the validation scored "
        notes.warn("unseen-batch", "Harmonise", f"{message}these uncorrected: {listed(sorted(unseen))}.")
