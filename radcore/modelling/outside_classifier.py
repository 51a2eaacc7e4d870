"""A scikit-learn classifier on a run's own folds, with the inputs that the recipe chose in each."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier

from radcore.domain.arrays import Floats
from radcore.domain.dataset import Dataset
from radcore.domain.findings import Refusal
from radcore.domain.progress import Progress
from radcore.modelling.checks import check_cohort
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.comparison import compare
from radcore.modelling.predictors import Learner
from radcore.modelling.sample import Notes, relative_to_first_class
from radcore.modelling.schemes import plan_validation
from radcore.modelling.validation import Experiment, Stream, apparent_from, apparent_on
from radcore.predict.lesions import combine_lesions, deciding_lesions
from radcore.predict.predictor import design, prepared_features, to_probabilities
from radcore.schemas.fitted import Predictor
from radcore.schemas.model import CLASSIFIER
from radcore.schemas.run import TrainingRun

_CALIBRATION_FOLDS = 5
_LEAST_PROBABILITY = 1e-12  # lesions are combined by their log-odds


def beside_classifier(run: TrainingRun, dataset: Dataset, classifier: Any, progress: Progress) -> TrainingRun:
    """The run with only its saved model and the classifier among the compared, and the test between the two."""
    if not (hasattr(classifier, "__sklearn_tags__") and not isinstance(classifier, type) and is_classifier(classifier)):
        message = "It is not a scikit-learn classifier."
        raise Refusal("not-a-classifier", type(classifier).__name__, message, "Give one, such as SVC().")
    if run.timed:
        raise Refusal("classes-needed", "The classifier", "It needs classes, and this outcome is a time to an event.")
    cohort, main = check_cohort(run.recipe, dataset, Notes()), run.model.main
    plan = plan_validation(run.recipe.validation, cohort, np.random.default_rng((run.seed, Stream.SPLITS)), Notes())
    if plan.bootstraps:
        message = "It was validated by optimism, so it has no folds."
        raise Refusal("no-folds", "The run", message, "Train it with another scheme.")
    experiment, trials = Experiment(run.recipe, cohort, (main,), run.seed), []
    training = cohort.take(plan.splits[0].train) if plan.tested_apart else cohort
    whole = _Fit.of(classifier, Learner(run.recipe, training, (run.seed,)), training, main)
    for number, split in enumerate(plan.splits):
        progress(number, len(plan.splits), "Validating the classifier")
        fit = whole
        if not plan.tested_apart:
            fit = _Fit.of(classifier, experiment.learner(split, number), cohort.take(split.train), main)
        trial = experiment.judge(fit.learner, {main: fit.predictor}, split.test)
        given = trial.probabilities | {CLASSIFIER: fit.probabilities(cohort.take(split.test))}
        trials.append(trial.model_copy(update={"probabilities": given}))
    apparent = {
        main: apparent_on(whole.learner.completed(training), whole.predictor),
        CLASSIFIER: apparent_from(training, whole.probabilities(training)),
    }
    compared, differences = compare(cohort, plan, trials, apparent, {})
    return run.model_copy(update={"compared": compared, "differences": differences})


@dataclass(frozen=True, eq=False)
class _Fit:
    learner: Learner
    predictor: Predictor
    classifier: Any = None

    @classmethod
    def of(cls, classifier: Any, learner: Learner, training: TrainingCohort, role: str) -> "_Fit":
        fit = cls(learner, learner.fit(role).predictor)
        x, own = fit.inputs(training), clone(classifier)
        if not x.shape[1]:  # the recipe found nothing in these patients
            own = DummyClassifier()
        elif not hasattr(own, "predict_proba"):
            folds = training.folds(_CALIBRATION_FOLDS, np.random.default_rng(0))
            own = CalibratedClassifierCV(own, cv=folds)
        return replace(fit, classifier=own.fit(x, training.labels))

    def inputs(self, cohort: TrainingCohort) -> Floats:
        """The Rad-score's features as it reads them, and then the regression's clinical terms."""
        cases, signature = self.learner.completed(cohort).cases, self.predictor.signature
        features = [prepared_features(signature.preparation, cases)] if signature else []
        return np.column_stack([*features, design(self.predictor.regression.terms, cases)])

    def probabilities(self, cohort: TrainingCohort) -> Floats:
        """For each unit, by the run's rule for lesions."""
        given = np.zeros((len(cohort.labels), cohort.classes))
        given[:, self.classifier.classes_] = self.classifier.predict_proba(self.inputs(cohort))
        odds = relative_to_first_class(np.log(np.maximum(given, _LEAST_PROBABILITY)), axis=1)
        deciding = deciding_lesions(cohort.lesions, odds, cohort.cases, cohort.units)
        return to_probabilities(combine_lesions(odds, deciding, cohort.units))
