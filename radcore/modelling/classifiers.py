"""The steps that turn selected features into a Rad-score."""

from collections.abc import Sequence

import numpy as np

from radcore.domain.arrays import Floats
from radcore.modelling.cohort import Split
from radcore.modelling.lasso import tuned_lasso
from radcore.modelling.outcomes import fold_concordance
from radcore.modelling.regression import regress
from radcore.modelling.sample import FittedClassifier, Sample, indicators, relative_to_first_class
from radcore.modelling.signed_sum import signed_sum
from radcore.modelling.svm import tuned_svm
from radcore.modelling.trees import extra_trees
from radcore.predict.predictor import apply_scorers, to_probabilities
from radcore.schemas.fitted import LinearScorer
from radcore.schemas.steps import (
    Blend,
    Classifier,
    Discriminant,
    Lasso,
    Logistic,
    SignedSum,
    Svm,
    Trees,
    Weights,
    runs_for,
)
from radcore.stats.auc_intervals import Fold
from radcore.stats.cox import RiskSets

_TEMPERING = 0.25  # of log-likelihoods: the full ones would hand a small cohort to whichever learner was lucky


def classify(steps: Sequence[Classifier], blend: Blend | None, sample: Sample) -> list[FittedClassifier]:
    """Fits the classifiers whose mean is the Rad-score: all of them, or the best in cross-validation."""
    timed = sample.follow_up is not None
    learned = [learn(step, sample) for step in steps if runs_for(step, timed)]
    if blend is None or len(learned) == 1:
        return learned
    if blend.method == "average":
        return _weighed(learned, sample) if blend.by_evidence and timed else learned
    folds = sample.folds(blend.folds)

    def merit(candidate: FittedClassifier) -> float:
        tested = (Fold(split.test, held_out_risks([candidate.settled], None, sample, split)) for split in folds)
        return np.nansum([fold_concordance(sample.labels, sample.follow_up, fold) for fold in tested])

    best = max(learned, key=merit)
    sample.notes.tuning.append(f"The best classifier in cross-validation was: {best.settled.model_config['title']}.")
    return [best]


def _weighed(learned: list[FittedClassifier], sample: Sample) -> list[FittedClassifier]:
    """The linear learners, scaled so that they divide their part of the mean by their held-out partial likelihoods."""
    assert sample.follow_up is not None
    sets = RiskSets(sample.follow_up.times, sample.follow_up.events, "breslow")
    judged = {
        place: (scorer, step, held_out)
        for place, (scorer, step, held_out) in enumerate(learned)
        if scorer.kind == "linear" and held_out is not None
    }
    evidence = _TEMPERING * np.array([sets.weigh(held_out[sets.order, 0])[2] for _, _, held_out in judged.values()])
    factors = len(judged) * np.exp(evidence - np.logaddexp.reduce(evidence))
    weighed, shares = list(learned), np.ones(len(learned))
    for (place, (scorer, step, held_out)), factor in zip(judged.items(), factors, strict=True):
        scaled = LinearScorer(intercepts=factor * scorer.intercepts, weights=factor * scorer.weights)
        weighed[place], shares[place] = FittedClassifier(scaled, step, factor * held_out), factor
    titles = (f"{found.settled.model_config['title']}".lower() for found in learned)
    parts = (f"{title} {share / len(learned):.0%}" for title, share in zip(titles, shares, strict=True))
    sample.notes.tuning.append(f"The learners' weights were: {', '.join(parts)}.")
    return weighed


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
        case SignedSum():
            return signed_sum(step, sample)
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
