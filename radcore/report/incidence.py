"""Groups of patients followed over time: their curves, their observed risks and their hazard ratios."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Indices
from radcore.domain.dataset import Outcome
from radcore.domain.follow_up import COMPETING, FollowUp
from radcore.domain.predictions import PredictionKind
from radcore.figures.chart import stamp
from radcore.figures.incidence import incidence_chart
from radcore.figures.numbers import as_percent, with_interval
from radcore.figures.palette import Colour
from radcore.predict.risks import RISK_GROUPS
from radcore.report.document import Block, TextTable
from radcore.stats.bootstrap import Patients
from radcore.stats.cox import group_hazard_ratios
from radcore.stats.incidence import first_events, incidence


def risk_group_blocks(
    follow_up: FollowUp,
    groups: Indices,
    patients: NDArray[Any],
    outcome: Outcome,
    kind: PredictionKind,
    synthetic: bool = False,
    cut: str = "The cut is the median of the model's training patients.",
) -> list[Block]:
    """The curves and the hazard ratio of ``groups``, which index ``RISK_GROUPS``. ``cut`` says how they were made."""
    who = Patients.named(patients)
    highest = np.zeros(who.count, np.intp)
    np.maximum.at(highest, who.of_row, groups)
    follow_up = first_events(follow_up, who.of_row)
    if who.repeated:
        cut += " Each patient counts once, in the group of their riskiest lesion and until their first event."
    if np.ptp(highest) == 0:
        cut += f" Every patient is at {RISK_GROUPS[highest[0]].lower()}, so there is nothing to compare."
    look: dict[str, Any] = {"colours": (Colour.BLUE, Colour.VERMILION), "kind": kind, "synthetic": synthetic}
    return [
        incidence_chart(follow_up, outcome, highest, RISK_GROUPS, by="risk group", **look),
        group_table("Risk groups", follow_up, outcome, highest, RISK_GROUPS, stamp(kind, synthetic), cut),
    ]


def group_table(
    title: str, follow_up: FollowUp, outcome: Outcome, groups: Indices, names: Sequence[str], stamp: str, note: str = ""
) -> TextTable:
    """Each group's events, observed risks and hazard ratio against the first, from one row for each patient."""
    timing, present = outcome.timing, np.unique(groups)
    assert timing, "only a time to an event has hazards"
    ratios = ["1 (reference)", *map(with_interval, group_hazard_ratios(follow_up, groups))]
    rows = []
    for group, ratio in zip(present, ratios, strict=True):
        own = follow_up.take(groups == group)
        found = incidence(own)
        counts = [len(own), own.events.sum(), *[(own.status == COMPETING).sum()] * follow_up.has_competing]
        median = "not reached" if math.isnan(found.median) else timing.span(float(f"{found.median:.4g}"))
        risks = [as_percent(found.at(horizon)) for horizon in timing.horizons]
        rows.append([names[group], *(f"{n:,}" for n in counts), median, *risks, *[ratio] * (len(present) > 1)])
    ratio = "Cause-specific hazard ratio" if follow_up.has_competing else "Hazard ratio"
    header = ["Group", "Patients", "Events", *["Competing events"] * follow_up.has_competing, "Median time to event"]
    header += [f"Risk by {timing.span(horizon)}" for horizon in timing.horizons] + [ratio] * (len(present) > 1)
    caption = f"Risks are observed, and allow for censoring. Brackets hold 95% intervals. {note}"
    return TextTable(title, header, rows, caption=caption.strip(), stamp=stamp)
