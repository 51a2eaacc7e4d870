"""Judging risks that were made elsewhere."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from radcore.domain.findings import Finding, Refusal, warn_of
from radcore.domain.target import TimeRequest
from radcore.domain.threshold import read_threshold
from radcore.stats.auc_intervals import AucComparison, compare_aucs
from radcore.stats.confusion import confusion_at
from radcore.stats.estimates import Estimate
from radcore.stats.evaluation import Evaluation, evaluate_predictions
from radcore.tables.follow_up import time_request
from radcore.tables.read import TableSource, read_table
from radcore.tables.risks import read_risks


def evaluate(
    table: TableSource,
    outcome: str,
    risk: str | Sequence[str],
    *,
    patient: str | None = None,
    positive: str | int | None = None,
    threshold: str | float | None = None,
    time: str | None = None,
    horizon: float | None = None,
    time_unit: str | None = None,
    competing: str | int | None = None,
    start: str | None = None,
    last_seen: str | None = None,
    ignore_censoring: bool = False,
) -> dict[str, Any]:
    """Judges risks that were made elsewhere, and gives what ``radcore evaluate --json`` prints, as a dict.

    A statistic that is undefined is None.

    Args:
        table: A DataFrame or a file.
        outcome: The column of what happened, or of the status.
        risk: The column of risks. Of two, the first is tested against the second.
        patient: The column of patients' ids.
        positive: The value that is the event.
        threshold: A risk from which to judge acting, such as "20%".
        time: The column of follow-up, as times or dates, which makes the outcome a time to an event.
        horizon: The time by which the risks are given, in the unit of ``time``.
        time_unit: That of ``time``, if its name does not say: days, weeks, months or years.
        competing: The status that rules the event out.
        start: The date from which dates of follow-up count.
        last_seen: The last visit, where only events have a time.
        ignore_censoring: Judge a status as classes, though some follow-up ended early.
    """
    risks = [risk] if isinstance(risk, str) else list(risk)
    event, timed = (
        None if positive is None else str(positive),
        time_request(time, time_unit, horizon, competing, start, last_seen),
    )
    act_from = threshold_for(threshold, timed)
    evaluations, findings = evaluate_table(table, outcome, risks, patient, event, timed, ignore_censoring)
    warn_of(findings)
    return as_json(evaluations, act_from)


def threshold_for(typed: str | float | None, timed: TimeRequest | None) -> float | None:
    if (threshold := read_threshold(typed)) and timed:
        message = "A confusion matrix needs every outcome, and follow-up may end before the horizon."
        raise Refusal("bad-threshold", "The threshold", message, "Leave it out, and read the net benefit.")
    return threshold


def evaluate_table(
    table: TableSource,
    outcome: str,
    risks: Sequence[str],
    patient: str | None = None,
    positive: str | None = None,
    timed: TimeRequest | None = None,
    ignore_censoring: bool = False,
) -> tuple[dict[str, Evaluation], list[Finding]]:
    predictions, findings = read_risks(read_table(table), outcome, risks, patient, positive, timed, ignore_censoring)
    evaluations = {name: evaluate_predictions(one) for name, one in predictions.items()}
    findings += [replace(finding, subject=name) for name, one in evaluations.items() for finding in one.findings]
    return evaluations, findings


def as_json(evaluations: Mapping[str, Evaluation], threshold: float | None = None) -> dict[str, Any]:
    first, *others = evaluations.values()
    result: dict[str, Any] = {"models": {name: _statistics(one) for name, one in evaluations.items()}}
    if threshold:
        for name, one in evaluations.items():
            result["models"][name]["at_threshold"] = _at_threshold(one, threshold)
    if len(others) == 1:
        result |= _difference("auc", compare_aucs(first.auc, others[0].auc))
        if first.c_index and others[0].c_index:
            result |= _difference("c_index", compare_aucs(first.c_index, others[0].c_index))
        else:
            result["delong_p"] = result["auc_difference_p"]
    if first.c_index:
        result |= {"horizon": first.predictions.horizon, "observed": first.event.calibration.observed}
    counts = {"rows": first.rows, "patients": first.patients, "events": first.event.events}
    return result | counts | {"event": first.event.name, "interval_method": first.auc.method.value}


def _statistics(evaluation: Evaluation) -> dict[str, Any]:
    calibration, benefit = evaluation.event.calibration, evaluation.event.decisions.net_benefit
    concordance = {}
    if c_index := evaluation.c_index:
        concordance = _estimate("c_index", c_index.estimate)
        concordance |= {"c_index_se": _number(c_index.standard_error), "c_uno": _number(evaluation.c_uno)}
    return {
        **concordance,
        **_estimate("auc", evaluation.auc.estimate),
        "auc_se": _number(evaluation.auc.standard_error),
        "brier": calibration.brier,
        "scaled_brier": _number(calibration.scaled_brier),
        "observed_over_expected": _number(calibration.observed_to_expected),
        **_estimate("calibration_slope", calibration.line.slope),
        **_estimate("calibration_in_the_large", calibration.line.in_the_large),
        "net_benefit": {f"{at:.2f}": value for at, value in zip(benefit.x, benefit.y.tolist(), strict=True)},
    }


def _at_threshold(evaluation: Evaluation, threshold: float) -> dict[str, float | None]:
    metrics = asdict(confusion_at(evaluation.predictions, threshold).by_class[-1])
    return {name: _number(share["value"]) for name, share in metrics.items() if name != "name"}


def _difference(name: str, comparison: AucComparison) -> dict[str, Any]:
    return {f"{name}_difference_p": _number(comparison.p), **_estimate(f"{name}_difference", comparison.difference)}


def _estimate(name: str, estimate: Estimate) -> dict[str, Any]:
    return {name: _number(estimate.value), f"{name}_ci": [_number(estimate.low), _number(estimate.high)]}


def _number(value: float) -> float | None:
    return value if math.isfinite(value) else None
