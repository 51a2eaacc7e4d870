"""The tables and figures of evaluated predictions, which a page and a report both show."""

from collections.abc import Mapping

import numpy as np

from radcore.domain.predictions import PredictionKind
from radcore.domain.threshold import threshold_text
from radcore.figures import performance as charts
from radcore.figures.focus import Focus, ModelCurve
from radcore.figures.numbers import UNDEFINED, as_percent, decimal, with_interval
from radcore.report.document import Block, Columns, Heading, Paragraph, TextTable
from radcore.stats.auc_intervals import compare_aucs
from radcore.stats.confusion import ClassMetrics, Confusion, confusion_at, confusion_of_likeliest
from radcore.stats.decision import THRESHOLDS
from radcore.stats.evaluation import Evaluation
from radcore.stats.table_one import p_text

_METRICS = ["Sensitivity (recall)", "Specificity", "PPV (precision)", "NPV", "F1"]
_NO_THRESHOLD = "No threshold has been chosen, so there is no sensitivity, specificity or confusion matrix."
_PREDICTIVE_VALUES = "Brackets hold 95% intervals. PPV and NPV are the positive and negative predictive values."


def performance_blocks(evaluations: Mapping[str, Evaluation], threshold: float | None = None) -> list[Block]:
    """Every table and figure of the models' performance, for print. The first model is the main one."""
    focuses = Focus.on_each_class(evaluations)
    blocks = limit_blocks(focuses[0])
    for focus in focuses:
        blocks += [Heading(focus.event[0].upper() + focus.event[1:], 2)] if len(focuses) > 1 else []
        blocks += curve_blocks(focus) + decision_blocks(focus, threshold)
    return blocks + likeliest_blocks(focuses[0])


def summary_tables(evaluations: Mapping[str, Evaluation], threshold: float | None = None) -> list[TextTable]:
    """The main numbers of a binary outcome, where there is no room for figures."""
    (focus,) = Focus.on_each_class(evaluations)
    tenths = np.arange(9, 90, 10)
    curves = {judged.name: judged.result.decisions.net_benefit.y for judged in focus.models()}
    curves["Treat all"] = focus.lead.result.decisions.treat_all
    header = ["Threshold", *(f"{risk:.0%}" for risk in THRESHOLDS[tenths])]
    rows = [[name, *(decimal(value, 3) for value in curve[tenths])] for name, curve in curves.items()]
    benefit = TextTable(f"Net benefit: {focus.event}", header, rows, stamp=focus.stamp)
    acting = [_threshold_table(focus, _confusions(focus, threshold), threshold)] if threshold else []
    return [*concordance_tables(focus), discrimination_table(focus), calibration_table(focus), benefit, *acting]


def limit_blocks(focus: Focus) -> list[Block]:
    """Notes on why a statistic is missing or could mislead."""
    found = [(name, finding) for name, evaluation in focus.evaluations.items() for finding in evaluation.findings]
    return [Paragraph(f"{name}: {finding}", "note") for name, finding in found]


def curve_blocks(focus: Focus) -> list[Block]:
    curves = Columns([[charts.roc_chart(focus)], [charts.calibration_chart(focus)]])
    return [curves, *concordance_tables(focus), discrimination_table(focus), calibration_table(focus)]


def decision_blocks(focus: Focus, threshold: float | None) -> list[Block]:
    """The decision curves, and what acting at the threshold does if there is one."""
    if threshold is None:
        curves = Columns([[charts.decision_chart(focus, None)], [charts.avoided_chart(focus, None)]])
        unchosen = [Paragraph(_NO_THRESHOLD, "note")] * (len(focus.predictions.outcome.classes) == 2)
        return [*unchosen, curves, charts.risks_chart(focus, None)]
    confusions = _confusions(focus, threshold)
    leading = next(one for one, judged in zip(confusions, focus.models(), strict=True) if judged.leads)
    return [
        Paragraph(_threshold_sentence(focus, leading, threshold), "callout"),
        Columns([[charts.decision_chart(focus, threshold)], [charts.confusion_chart(focus, leading)]]),
        _threshold_table(focus, confusions, threshold),
        Columns([[charts.avoided_chart(focus, threshold)], [charts.risks_chart(focus, threshold)]]),
    ]


def _confusions(focus: Focus, threshold: float) -> list[Confusion]:
    return [confusion_at(judged.predictions, threshold, focus.label) for judged in focus.models()]


def likeliest_blocks(focus: Focus) -> list[Block]:
    """The accuracy when each row is assigned to its most probable class, as most papers report it.

    Of two classes that would be a threshold of 50% that nobody chose, so there is nothing to show.
    """
    if len(focus.predictions.outcome.classes) == 2:
        return []
    confusions = {name: confusion_of_likeliest(one.predictions) for name, one in focus.evaluations.items()}
    rows = [
        [name, one.name, *_metrics(one), as_percent(confusion.accuracy), as_percent(confusion.balanced_accuracy)]
        for name, confusion in confusions.items()
        for one in confusion.by_class
    ]
    header = ["Model", "Class", *_METRICS, "Accuracy", "Balanced accuracy"]
    table = TextTable("Calling the likeliest class", header, rows, caption=_PREDICTIVE_VALUES, stamp=focus.stamp)
    return [charts.confusion_chart(focus, confusions[focus.model]), table]


def concordance_tables(focus: Focus) -> list[TextTable]:
    """Harrell's and Uno's C, where the outcome is a time to an event."""
    rows = [
        [judged.name, with_interval(one.c_index.estimate, 3), decimal(one.c_uno, 3)]
        for judged, one in zip(focus.models(), focus.evaluations.values(), strict=False)
        if one.c_index
    ]
    caption = (
        "The share of pairs in which the earlier event had the higher risk. Harrell's is over all the follow-up. "
        "Uno's is up to the horizon, and allows for censoring."
    )
    title, header = f"Concordance: {focus.event}", ["Model", "Harrell's C (95% CI)", "Uno's C"]
    return [TextTable(title, header, rows, caption=caption, stamp=focus.stamp)] if rows else []


def discrimination_table(focus: Focus) -> TextTable:
    """A training run's models are tested once, by its validation, so its table has no tests."""
    lead, title = focus.lead, f"Discrimination: {focus.event}"
    rows = [[one.name, with_interval(one.result.reported_auc, 3)] for one in focus.models()]
    measure = "The AUC is that at the horizon." if focus.predictions.horizon else "The AUC is the C-index."
    header, caption = ["Model", "AUC (95% CI)"], f"{measure} Intervals: {lead.result.auc.method}."
    if lead.result.validated:
        header[1], caption = "Validated AUC (95% CI)", ""
    elif lead.predictions.kind is PredictionKind.APPARENT:
        header[1], caption = "Apparent AUC (95% CI)", "These flatter the models, so none is tested against another."
    elif len(rows) > 1:
        header += [f"Difference from {lead.name} (95% CI)", "p"]
        rows = [[*row, *_against(lead, one)] for row, one in zip(rows, focus.models(), strict=True)]
        caption = f"{measure} Intervals and paired tests: {lead.result.auc.method}."
    if len(lead.predictions.outcome.classes) > 2:
        caption += " These are of one class. A model's AUC is the mean over the classes."
    return TextTable(title, header, rows, caption=caption.strip(), stamp=focus.stamp)


def _against(lead: ModelCurve, other: ModelCurve) -> list[str]:
    """The difference of two models' AUCs and its p-value, or blanks unless they share their rows."""
    first, second = lead.predictions, other.predictions
    same_rows = np.array_equal(first.patients, second.patients) and np.array_equal(first.labels, second.labels)
    if other.leads or not same_rows:
        return ["", ""]
    comparison = compare_aucs(other.result.auc, lead.result.auc)
    return [with_interval(comparison.difference, 3), p_text(comparison.p) or UNDEFINED]


def calibration_table(focus: Focus) -> TextTable:
    timed = focus.predictions.follow_up is not None

    def row(judged: ModelCurve) -> list[str]:
        found = judged.result.calibration
        fit = found.groups.hosmer_lemeshow_p(judged.predictions.kind is PredictionKind.APPARENT)
        line = with_interval(found.line.slope), with_interval(found.line.in_the_large)
        errors = decimal(found.observed_to_expected), decimal(found.brier, 3), decimal(found.mean_error, 3)
        return [judged.name, *line, *errors, decimal(found.scaled_brier, 3) if timed else p_text(fit) or UNDEFINED]

    caption = (
        "A slope under 1 means risks that are too extreme. The intercept is calibration-in-the-large: under 0, "
        "risks are too high. O/E is observed over expected events, and the mean error is the distance to the smooth "
        "curve."
    )
    if timed:
        caption += " The scaled Brier score is the gain over giving everybody the observed risk."
    elif focus.unit == "lesion":
        caption += " The Hosmer–Lemeshow test takes a patient's lesions as independent."
    last = "Scaled Brier" if timed else "Hosmer–Lemeshow p"
    return TextTable(
        f"Calibration statistics: {focus.event}",
        ["Model", "Slope (95% CI)", "Intercept (95% CI)", "O/E", "Brier", "Mean error", last],
        [row(judged) for judged in focus.models()],
        caption=caption,
        stamp=focus.stamp,
    )


def _threshold_sentence(focus: Focus, confusion: Confusion, threshold: float) -> str:
    (rejected, alarms), (missed, found) = confusion.counts.round().astype(int).tolist()
    return (
        f"Acting at a risk of {threshold_text(threshold)} or more, {focus.model} finds {found:,} of the "
        f"{found + missed:,} {focus.unit}s with the event, and raises a false alarm in {alarms:,} of the "
        f"{alarms + rejected:,} without it."
    ) + " These numbers are estimates that allow for censoring." * bool(focus.predictions.horizon)


def _threshold_table(focus: Focus, confusions: list[Confusion], threshold: float) -> TextTable:
    rows = [
        [
            judged.name,
            *_metrics(confusion.by_class[-1]),
            as_percent(confusion.accuracy),
            decimal(confusion.benefit[0], 3),
            decimal(100 * confusion.benefit[1], 1),
        ]
        for judged, confusion in zip(focus.models(), confusions, strict=True)
    ]
    return TextTable(
        f"At a threshold of {threshold_text(threshold)}: {focus.event}",
        ["Model", *_METRICS, "Accuracy", "Net benefit", "Avoided per 100"],
        rows,
        caption=f"A {focus.unit} is positive at or above the threshold. {_PREDICTIVE_VALUES}",
        stamp=focus.stamp,
    )


def _metrics(one: ClassMetrics) -> list[str]:
    shares = one.sensitivity, one.specificity, one.positive_predictive_value, one.negative_predictive_value, one.f1
    return [as_percent(share) for share in shares]
