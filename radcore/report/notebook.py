"""Results in a notebook: their Plotly figures, and their summary as HTML."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from radcore.domain.findings import Refusal
from radcore.domain.levels import level_key
from radcore.domain.names import listed

# A command that only predicts loads this module, and must not pay for the charts.
if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from radcore.figures.chart import Chart
    from radcore.figures.focus import Focus
    from radcore.report.document import Block, Document
    from radcore.stats.evaluation import Evaluation


class Shown(ABC):
    """A result that prints as one line, and that a notebook shows as a short document."""

    @abstractmethod
    def _in_brief(self) -> str: ...

    @abstractmethod
    def _summary(self) -> "Document": ...

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._in_brief()}>"

    def _repr_html_(self) -> str:
        from radcore.report.html import to_fragment

        return to_fragment(self._summary())


class Judged(Shown):
    """A result whose risks were set against outcomes."""

    @abstractmethod
    def _horizons(self) -> Sequence[float]: ...

    @abstractmethod
    def _judged_at(self, horizon: float | None) -> "tuple[dict[str, Evaluation], float | None]":
        """Each model's evaluation, the main one first, and the threshold that holds there."""

    def plot_roc(self, event: str | None = None, horizon: float | None = None) -> "Figure":
        """The ROC curves, as a Plotly figure.

        Args:
            event: Of three or more classes, the one to set against the rest.
            horizon: For a time to an event, one of its horizons. By default, the first.
        """
        from radcore.figures.performance import roc_chart

        return plotted(roc_chart(self._focus(event, horizon)[0]))

    def plot_calibration(self, event: str | None = None, horizon: float | None = None) -> "Figure":
        """The calibration curves, as a Plotly figure.

        Args:
            event: As in ``plot_roc``.
            horizon: As in ``plot_roc``.
        """
        from radcore.figures.performance import calibration_chart

        return plotted(calibration_chart(self._focus(event, horizon)[0]))

    def plot_decision_curve(self, event: str | None = None, horizon: float | None = None) -> "Figure":
        """The net benefit at each threshold, as a Plotly figure.

        Args:
            event: As in ``plot_roc``.
            horizon: As in ``plot_roc``.
        """
        from radcore.figures.performance import decision_chart

        return plotted(decision_chart(*self._focus(event, horizon)))

    def _focus(self, event: str | None, horizon: float | None) -> "tuple[Focus, float | None]":
        from radcore.figures.focus import Focus

        if horizon is not None and horizon not in (horizons := self._horizons()):
            message = f"The risks were judged at {listed(f'{one:g}' for one in horizons) or 'no horizon'}."
            raise Refusal("unknown-horizon", f"The horizon {horizon}", message, "Name one of them, or none.")
        evaluations, threshold = self._judged_at(horizon)
        if not evaluations:
            raise Refusal("no-outcome", "", "No outcome was given, so there are no curves.", "Give the outcome.")
        focuses = {one.predictions.outcome.classes[one.label]: one for one in Focus.on_each_class(evaluations)}
        chosen = [one for name, one in focuses.items() if event is None or level_key(name) == level_key(str(event))]
        if len(chosen) != 1:
            raise Refusal("unknown-event", "The event", f"It can be {listed(focuses)}.", "Name one with event=.")
        return chosen[0], threshold


def plotted(chart: "Chart") -> "Figure":
    from radcore.figures.on_screen import to_titled_plotly

    return to_titled_plotly(chart)


def figures_of(document: "Document") -> "dict[str, Figure]":
    """Every chart by its title. A title that repeats is numbered from its second use."""
    figures: dict[str, Figure] = {}
    for chart in _charts(document.blocks):
        names = (f"{chart.title} ({number})" if number > 1 else chart.title for number in range(1, len(figures) + 2))
        figures[next(name for name in names if name not in figures)] = plotted(chart)
    return figures


def _charts(blocks: "Sequence[Block]") -> "Iterator[Chart]":
    from radcore.figures.chart import Chart
    from radcore.report.document import Columns

    for block in blocks:
        if isinstance(block, Chart):
            yield block
        elif isinstance(block, Columns):
            yield from _charts([one for stack in block.stacks for one in stack])


def in_brief(text: str, synthetic: bool) -> str:
    return f"{text}; synthetic data" if synthetic else text
