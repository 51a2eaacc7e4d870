"""Youden's cut-off of a training run, with how it did on patients who had no part in choosing it."""

from dataclasses import replace

import numpy as np

from radcore.domain.predictions import PredictionKind
from radcore.figures.numbers import as_percent
from radcore.report.document import Block, TextTable
from radcore.report.results import Results
from radcore.stats.confusion import confusion_at


def cut_off_blocks(results: Results) -> list[Block]:
    run, outcome = results.run, results.run.model.outcome
    if (cut := run.cut_off) is None:
        return []
    calls = replace(run.predictions(), probabilities=np.column_stack([1.0 - cut.called, cut.called]))
    confusion = confusion_at(calls, 0.5)
    found, ((rejected, alarms), (missed, hits)) = confusion.by_class[-1], confusion.counts.round().astype(int).tolist()
    rows = [
        ["Cut-off of the final model", f"a risk{outcome.by_when} of {100 * cut.risk:.4g}% or more"],
        ["Sensitivity (95% CI)", as_percent(found.sensitivity)],
        ["Specificity (95% CI)", as_percent(found.specificity)],
        ["Positive predictive value (95% CI)", as_percent(found.positive_predictive_value)],
        ["Negative predictive value (95% CI)", as_percent(found.negative_predictive_value)],
        ["Accuracy (95% CI)", as_percent(confusion.accuracy)],
        ["True positives; false negatives", f"{hits:,}; {missed:,}"],
        ["True negatives; false positives", f"{rejected:,}; {alarms:,}"],
    ]
    judged = "The table is of the test set."
    if run.kind is not PredictionKind.HELD_OUT:
        judged = "In the table each patient is judged by the first fit that left them out, at that fit's own cut-off."
    caption = (
        "The cut-off gives the largest sum of sensitivity and specificity in the training patients, where they are "
        f"{cut.sensitivity:.0%} and {cut.specificity:.0%} and so flatter it. {judged}"
        f"{' The counts are estimates that allow for censoring.' * bool(run.timed)} The cut-off takes no account of "
        "the harm of either mistake, and radcore does not make it the model's threshold."
    )
    return [TextTable("Youden's cut-off", ["Measure", "Value"], rows, caption=caption, stamp=results.stamp)]
