"""Charts about one case: why its risk is what it is, and where it lies on the model's validated curves."""

from collections.abc import Sequence

import numpy as np

from radcore.domain.threshold import threshold_text
from radcore.figures.chart import Axis, Bars, Chart, Line, Mark, Points, Rule, Symbol, Whiskers, rows_height
from radcore.figures.palette import Colour
from radcore.predict.assess import Assessment
from radcore.predict.wording import natural_frequency, percent
from radcore.schemas.model import Curves, Model

MOST_CONTRIBUTIONS = 10
_UNIT_SQUARE = (0.0, 1.0)


def waterfall(review: Assessment, rows: int = MOST_CONTRIBUTIONS) -> Chart:
    """From the reference's log-odds to this case's, the largest step first. The review must have a risk."""
    shown, rest = review.explanation.contributions[:rows], review.explanation.contributions[rows:]
    names = [contribution.label for contribution in shown] + ([f"{len(rest)} more"] if rest else [])
    steps = np.array([one.log_odds for one in shown] + ([sum(one.log_odds for one in rest)] if rest else []))
    outcome = review.model.outcome
    path = (0 if outcome.timing else review.explanation.base) + np.cumsum([0, *steps])
    is_binary, room = len(review.classes) == 2, 0.3 * (np.ptp(path) or 1)
    marks: list[Mark] = [
        Whiskers(path[1:-1], np.arange(len(steps) - 1) + 0.35, np.arange(len(steps) - 1) + 0.65, colour=Colour.GREY)
    ]
    for name, colour, chosen in (("Raises", Colour.VERMILION, steps > 0), ("Lowers", Colour.BLUE, steps < 0)):
        if chosen.any():
            labels = [f"{step:+.2f}".replace("-", "−") for step in steps[chosen]]
            bars = np.flatnonzero(chosen), steps[chosen]
            marks.append(Bars(*bars, True, base=path[:-1][chosen], labels=labels, name=f"{name} it", colour=colour))

    def end(name: str, risk: float, at: float, row: float, symbol: Symbol) -> Points:
        text = f"{name}: {percent(risk)}{outcome.by_when}" if is_binary else name
        return Points([at], [row], 10, symbol, name=text, colour=Colour.GREY)

    assert review.risk
    reference = review.explanation.reference
    marks.append(end(reference.name, review.explanation.base_risk, path[0], -0.45, "circle"))
    marks.append(end("This case", review.risk.value, path[-1], len(steps) - 0.55, "diamond"))
    scale = f"Log hazard ratio of {review.card.event}" if outcome.timing else f"Log-odds of {review.event}"
    return Chart(
        "What moves the risk",
        Axis(scale, (path.min() - room, path.max() + room)),
        Axis(limits=(len(names) - 0.2, -0.8), categories=names),
        marks,
        caption=f"Shapley values. {reference.statement}",
        synthetic=bool(review.stamp),
        height=rows_height(len(names)) + 40,
    )


def curves_for(model: Model, focus: int) -> Curves | None:
    """The main predictor's validated curves for one class. A published formula has none, nor has another horizon."""
    performance = model.performance.get(model.main)
    if performance is None or not performance.curves or performance.horizon != model.outcome.horizon:
        return None
    return performance.curves[focus if len(performance.curves) > 1 else 0]


def calibration_chart(model: Model, curves: Curves, risk: float, noun: str) -> Chart:
    marks: list[Mark] = [Line(_UNIT_SQUARE, _UNIT_SQUARE, "dot", 1.2, name="Perfect", colour=Colour.GREY)]
    caption = "In validation, no case had a risk like this one."
    marks += [
        Line(curves.predicted, curves.observed, name="In validation"),
        Rule("x", risk, "This case", "solid", colour=Colour.VERMILION),
    ]
    if len(curves.predicted) and curves.predicted[0] - 0.005 <= risk <= curves.predicted[-1] + 0.005:
        observed = float(np.clip(np.interp(risk, curves.predicted, curves.observed), 0, 1))
        marks.append(Points([risk], [observed], 11, "diamond", colour=Colour.VERMILION))
        caption = f"In validation, at a predicted {percent(risk)}, it happened in {natural_frequency(observed, noun)}."
    axes = (Axis(title, _UNIT_SQUARE, percent=True) for title in ("Predicted risk", "Observed share"))
    return _validated(model, "Calibration", *axes, marks=marks, caption=caption)


def decision_chart(model: Model, curves: Curves, risk: float, threshold: float | None) -> Chart:
    top = 1.15 * max(curves.treat_all.max(), curves.net_benefit.max(), 0.01)
    marks: list[Mark] = [
        Line(curves.thresholds, curves.treat_all, "dash", 1.4, name="Act on all", colour=Colour.GREY),
        Line(_UNIT_SQUARE, (0, 0), "dot", 1.4, name="Act on none", colour=Colour.GREY),
        Line(curves.thresholds, curves.net_benefit, name="Follow the model"),
        Rule("x", risk, "This case", "solid", colour=Colour.VERMILION),
    ]
    caption = "No threshold has been chosen. The model helps at those where it lies above both grey lines."
    if threshold:
        read = curves.net_benefit, curves.treat_all, curves.sensitivity, curves.specificity
        benefit, of_all, sensitivity, specificity = (float(np.interp(threshold, curves.thresholds, y)) for y in read)
        at, verdict = threshold_text(threshold), "better" if benefit > max(of_all, 0) else "no better"
        marks.append(Points([threshold], [max(benefit, -top / 5)], 11, name=f"Threshold, {at}", colour=Colour.GREEN))
        caption = (
            f"At {at}, sensitivity was {'about ' * (threshold not in curves.thresholds)}{sensitivity:.0%} and "
            f"specificity {specificity:.0%}; the model did {verdict} than acting on all or on none."
        )
    x = Axis("Threshold of risk", _UNIT_SQUARE, percent=True)
    y = Axis("Net benefit (true positives a case)", (-top / 4, top))
    return _validated(model, "Decision curve", x, y, marks=marks, caption=caption)


def _validated(model: Model, title: str, x: Axis, y: Axis, *, marks: Sequence[Mark], caption: str) -> Chart:
    kind = model.performance[model.main].kind
    return Chart(title, x, y, marks, caption=caption, kind=kind, synthetic=model.synthetic, height=340)
