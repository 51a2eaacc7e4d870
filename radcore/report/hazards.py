"""What only a run on a time to an event has: its follow-up, horizons, risk groups and proportional hazards."""

import math

import numpy as np

from radcore.domain.predictions import PredictionKind
from radcore.figures.chart import stamp
from radcore.figures.numbers import decimal, with_interval
from radcore.report.document import Block, Paragraph, TextTable
from radcore.report.incidence import risk_group_blocks
from radcore.schemas.model import role_title
from radcore.schemas.run import TrainingRun
from radcore.stats.estimates import SIGNIFICANCE, Estimate, p_phrase
from radcore.stats.table_one import p_text


def horizon_tables(run: TrainingRun) -> list[TextTable]:
    """The saved model's validated figures at each horizon."""
    if not (timing := run.model.outcome.timing):
        return []
    rows = []
    for horizon in sorted(timing.horizons):
        found = run.at(horizon).compared[run.model.main]
        uno = decimal(math.nan if found.c_uno is None else found.c_uno, 3)
        rows.append([timing.span(horizon), with_interval(Estimate(found.auc, *found.auc_ci), 3), uno])
    return [
        TextTable(
            f"At each horizon: {role_title(run.model.main)}",
            ["Horizon", "Validated AUC (95% CI)", "Uno's C"],
            rows,
            caption="The AUC is of the event by the horizon, and Uno's C of all up to it. Both allow for censoring.",
            stamp=stamp(run.kind, run.model.synthetic),
        )
    ]


def run_group_blocks(run: TrainingRun) -> list[Block]:
    """The risk groups of the patients who were held out."""
    if run.timed is None or run.follow_up is None:
        return []
    cut = "The cut is the median of the training patients, and these are the test patients."
    if run.kind is not PredictionKind.HELD_OUT:
        cut = "Each patient was grouped by a fit that had not seen them, at the median of its own training patients."
    model, patients = run.model, np.array(run.patients)
    return risk_group_blocks(run.follow_up, run.timed.groups, patients, model.outcome, run.kind, model.synthetic, cut)


def proportional_hazards_blocks(run: TrainingRun) -> list[Block]:
    if run.timed is None:
        return []
    if (tests := run.timed.proportional_hazards) is None:
        return [Paragraph("Proportional hazards were not tested: the model has no term, or too few events.", "note")]
    said = Paragraph(f"There is no evidence that the hazard ratios change with time ({p_phrase(tests.p)}).", "callout")
    if tests.p < SIGNIFICANCE:
        text = f"Some hazard ratios change with time ({p_phrase(tests.p)}). Read them as averages over the follow-up."
        said = Paragraph(text, "warning")
    table = TextTable(
        "Proportional hazards",
        ["Variable", "p"],
        [[name, p_text(p)] for name, p in (*tests.by_variable.items(), ("All together", tests.p))],
        caption="Grambsch and Therneau's test, on the final regression without its penalty. A small p says that a "
        "hazard ratio changes with time. In a large cohort a slight change is enough.",
        stamp=stamp(None, run.model.synthetic),
    )
    return [said, table]
