"""Evaluates one set of predictions: discrimination, calibration and net benefit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from radcore.domain.arrays import Flags, Floats
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.predictions import Predictions
from radcore.schemas.run import Compared
from radcore.stats.auc_intervals import Auc, Fold, class_auc, mean_auc
from radcore.stats.bootstrap import Patients
from radcore.stats.calibration import Calibration, assess_calibration
from radcore.stats.decision import DecisionCurve, decision_curve
from radcore.stats.estimates import Estimate
from radcore.stats.roc import RocCurve, corners_of, evaluated_classes, roc_curve


@dataclass(frozen=True, eq=False)
class ClassEvaluation:
    """The evaluation of the class with index ``label`` against the rest.

    ``auc`` is that of the pooled rows. In a training run ``validated`` is reported in its place, with its own ``roc``.
    """

    label: int
    name: str
    events: int
    auc: Auc
    roc: RocCurve
    calibration: Calibration
    decisions: DecisionCurve
    validated: Estimate | None = None

    @property
    def reported_auc(self) -> Estimate:
        return self.validated or self.auc.estimate


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The evaluation of one set of predictions.

    ``classes`` holds the event alone where there are two, and otherwise each class that occurs.

    ``auc`` is their mean, over the pooled rows.
    """

    predictions: Predictions
    patients: int
    auc: Auc
    classes: tuple[ClassEvaluation, ...]
    findings: tuple[Finding, ...]
    validation: Compared | None = None

    @property
    def rows(self) -> int:
        return len(self.predictions.labels)

    @property
    def event(self) -> ClassEvaluation:
        return self.classes[-1]


def evaluate_predictions(predictions: Predictions, validation: Compared | None = None) -> Evaluation:
    """``validation`` is what a training run found of these predictions' model."""
    _check(predictions)
    labels, names, patients = predictions.labels, predictions.outcome.classes, Patients.named(predictions.patients)
    everything = [Fold(np.arange(len(labels)), predictions.probabilities)]
    classes, findings = [], []
    for label in evaluated_classes(len(names)):
        events, risks = labels == label, predictions.probabilities[:, label]
        subject = names[label] if len(names) > 2 else ""
        if not events.any():
            findings.append(Finding("class-absent", Severity.WARNING, subject, "No row has this outcome."))
            continue
        area, curve = class_auc(labels, patients, everything, label), roc_curve(events, risks)
        calibration, decisions = assess_calibration(events, risks, patients), decision_curve(events, risks, patients)
        one = ClassEvaluation(label, names[label], int(events.sum()), area, curve, calibration, decisions)
        classes.append(_as_validated(one, validation, len(names)) if validation else one)
        findings += [
            Finding(code, Severity.WARNING, subject, text) for code, text in _caveats(classes[-1], events, risks)
        ]
    overall = mean_auc([judged.auc for judged in classes])
    return Evaluation(predictions, patients.count, overall, tuple(classes), tuple(findings), validation)


def _as_validated(judged: ClassEvaluation, validation: Compared, classes: int) -> ClassEvaluation:
    if roc := validation.rocs.get(judged.label):
        false_rate, sensitivity = corners_of(roc.sensitivity)
        curve = replace(judged.roc, false_positive_rate=false_rate, sensitivity=sensitivity)
        return replace(judged, roc=curve, validated=Estimate(roc.auc, *roc.auc_ci))
    return replace(
        judged, validated=Estimate(validation.auc, *validation.auc_ci) if classes == 2 else Estimate(math.nan)
    )


def _check(predictions: Predictions) -> None:
    outcome, present = predictions.outcome, np.unique(predictions.labels)
    if len(present) < 2:
        found = f"Every row has the outcome '{outcome.classes[present[0]]}'." if len(present) else "There are no rows."
        raise Refusal(
            "one-outcome", outcome.name, found, "Risks can be judged only on rows with and without the event."
        )
    if not ((predictions.probabilities >= 0) & (predictions.probabilities <= 1)).all():
        raise Refusal(
            "not-a-risk", outcome.name, "Some risks are missing or lie outside 0 to 1.", "Give probabilities."
        )


def _caveats(judged: ClassEvaluation, events: Flags, risks: Floats) -> Iterator[tuple[str, str]]:
    """The code and text of each reason why a statistic is undefined or could mislead."""
    certain = (risks == 0) | (risks == 1)
    if certain.any():
        wrong = np.count_nonzero(certain & (risks != events))
        yield (
            "certain-risks",
            f"{certain.sum()} of {len(risks)} risks are exactly 0 or 1, and {wrong} of those proved wrong. They have "
            "no log odds, so the calibration slope and intercepts leave them out; everything else counts them.",
        )
    if risks.min() == risks.max():
        yield "constant-risk", "Every row has the same risk, so the AUC is 0.5 and there is no calibration slope."
    elif judged.auc.value in (0, 1):
        no_width = "" if judged.validated else ", and the AUC's interval has no width: it understates the uncertainty"
        yield "separation", f"The risks separate the outcomes completely, so there is no calibration slope{no_width}."
    elif math.isnan(judged.calibration.line.slope.value):
        yield "separation", "The risks with and without the event overlap too little to give a calibration slope."
    if judged.events == 1 or judged.events == len(events) - 1:
        yield "single-row", "One of the outcomes has a single row, too few for an interval to mean anything."
