"""The steps that turn selected features into a Rad-score."""

from collections.abc import Sequence

import numpy as np

from radcore.domain.arrays import Floats
from radcore.modelling.cohort import Split
from radcore.modelling.lasso import tuned_lasso
from radcore.modelling.outcomes import fold_concordance
from radcore.modelling.regression import regress
from radcore.modelling.sample import FittedClassifier, Sample, indicators, relative_to_first_class
from radcore.modelling.svm import tuned_svm
from radcore.modelling.trees import extra_trees
from radcore.predict.predictor import apply_scorers, to_probabilities
from radcore.schemas.fitted import LinearScorer
from radcore.schemas.steps import Blend, Classifier, Discriminant, Lasso, Logistic, Svm, Trees, Weights
from radcore.stats.auc_intervals import Fold


def classify(steps: Sequence[Classifier], blend: Blend | None, sample: Sample) -> list[FittedClassifier]:
    """Fits the classifiers whose mean is the Rad-score: all of them, or the best in cross-validation."""
    learned = [learn(step, sample) for step in steps]
    if blend is None or blend.method == "average" or len(learned) == 1:
        return learned
    folds = sample.folds(blend.folds)

    def merit(candidate: FittedClassifier) -> float:
        tested = (Fold(split.test, held_out_risks([candidate.settled], None, sample, split)) for split in folds)
        return np.nansum([fold_concordance(sample.labels, sample.follow_up, fold) for fold in tested])

    best = max(learned, key=merit)
    sample.notes.tuning.append(f"The best classifier in cross-validation was: {best.settled.model_config['title']}.")
    return [best]


def held_out_risks(steps: Sequence[Classifier], blend: Blend | None, sample: Sample, split: Split) -> Floats:
    """For a time to an event, these only put the rows in order."""
    scorers = [found.scorer for found in classify(steps, blend, sample.training(split))]
    return to_probabilities(apply_scorers(scorers, sample.x[split.test]))


def learn(step: Classifier, sample: Sample) -> FittedClassifier:
    match step:
        case Lasso():
            scorer, held_out = tuned_lasso(step, sample)
            return FittedClassifier(scorer, step, held_out)
        case Logistic():
            fit = regress(sample, step.penalty)
            if fit.ridge:
                sample.notes.tuning.append(f"The Rad-score's ridge penalty is {fit.ridge:.3g}.")
            return FittedClassifier(LinearScorer(intercepts=fit.intercepts, weights=fit.weights), step, fit.held_out)
        case Discriminant():
            return FittedClassifier(_discriminant(sample), step)
        case Svm():
            return tuned_svm(step, sample)
        case Trees():
            return extra_trees(step, sample)
        case Weights():
            given = _given(step, sample)
            return FittedClassifier(given, step, apply_scorers([given], sample.x))


def _discriminant(sample: Sample) -> LinearScorer:
    members = indicators(sample.labels, sample.classes)
    counts = members.sum(axis=0)
    means = members.T @ sample.x / counts[:, None]
    whiten = np.linalg.pinv((sample.x - means[sample.labels]) / np.sqrt(max(len(members) - len(counts), 1)), rtol=1e-6)
    weights = means @ whiten @ whiten.T
    intercepts = np.log(counts) - (weights * means).sum(axis=1) / 2
    return LinearScorer(intercepts=relative_to_first_class(intercepts), weights=relative_to_first_class(weights))


def _given(step: Weights, sample: Sample) -> LinearScorer:
    weights = np.zeros((1, len(sample.names)))
    for columns, weight in zip(sample.matching(tuple(step.weights)), step.weights.values(), strict=True):
        weights[0, columns] += weight / max(len(columns), 1)
    return LinearScorer(intercepts=np.array([step.intercept]), weights=weights)
