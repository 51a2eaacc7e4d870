"""Risks from a model file, for ``radcore predict`` and ``radcore.load_model``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from radcore.domain.columns import ERROR, is_diagnostic, is_radiomic
from radcore.domain.findings import Refusal, raise_first_error, warn_of
from radcore.domain.names import name_key
from radcore.imaging.load import Choice, RegionFiles
from radcore.imaging.pixel_size import read_pixel_size
from radcore.predict.assess import Assessment, Consent, assess
from radcore.predict.columns import risk_columns
from radcore.predict.entries import Entry, typed_entries
from radcore.predict.model_file import read_model
from radcore.report.notebook import Shown, in_brief, plotted
from radcore.schemas.model import Model
from radcore.schemas.plan import enhancement_between
from radcore.schemas.settings_files import SettingsBySeries, load_by_series
from radcore.services.scoring.case import Case, blank_case
from radcore.services.scoring.from_files import files_case
from radcore.services.scoring.inputs import cohort_inputs, model_inputs
from radcore.services.scoring.training_list import TrainingList, lists_beside

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

    from radcore.report.document import Document
    from radcore.tables.read import Joined, TableSource


@dataclass(frozen=True, eq=False, repr=False)
class LoadedModel(Shown):
    """A model, ready to predict. ``model`` holds its card, its inputs and its validated performance."""

    model: Model
    training_lists: tuple[TrainingList, ...] = field(default=(), kw_only=True)

    def predict(self, table: "TableSource | None" = None, **options: Any) -> "pd.DataFrame":
        """A row for each lesion, as ``radcore predict`` writes it. A withheld risk is NaN, and ``error`` says why.

        Args:
            table: A DataFrame or a file with the model's inputs. Without it, one case is scored.
            options: Those of ``assess``, such as ``image``, ``mask`` and ``values``.
        """
        import pandas as pd

        from radcore.tables.frames import with_types_of

        assessment, columns = self.assess(table, **options)
        frame = pd.DataFrame(columns)
        if isinstance(table, pd.DataFrame):
            frame = with_types_of(table, frame, risk_columns(assessment))
        warn_of(assessment.inputs.findings)
        return frame

    def assess(
        self,
        table: "TableSource | None" = None,
        *,
        image: Any = None,
        mask: Any = None,
        values: Mapping[str, Entry] | None = None,
        series: Choice | Mapping[str, str] = None,
        label: Choice | Mapping[str, str] = None,
        modality: str | Mapping[str, str] | None = None,
        pixel_size: Any = None,
        join: "Joined" = None,
        patient: str | None = None,
        horizon: float | None = None,
        fill_missing: bool = False,
        allow_far_outside: bool = False,
    ) -> tuple[Assessment, dict[str, Sequence[Any]]]:
        """The assessment with its reasons and warnings, and the columns of ``predict``'s table.

        Args:
            table: A DataFrame or a file with the model's inputs.
            image: As in ``extract``. For a model of several series, this and the next five are dicts by series.
            mask: As in ``extract``. One mask serves every series.
            series: The series, in an image that holds several.
            label: The region, in a mask that holds several.
            modality: Such as "CT", for an image whose file does not say.
            pixel_size: In mm, for a 2D image whose file gives none.
            values: Clinical values by name, such as ``{"age": 44}``. They hold for every row, over the table's.
            join: Tables to join by patient.
            patient: The column of patients' ids.
            horizon: For a Cox model, the time by which the risk is given. By default, its first.
            fill_missing: Let the training cohort's typical values stand in for gaps.
            allow_far_outside: Also give risks far outside the training data.
        """
        if isinstance(horizon, bool) or not isinstance(horizon, Real | None):
            raise Refusal(
                "not-a-horizon", "Horizon", f"{horizon!r} is not one number.", "Ask for one time in each call."
            )
        model = self.model.at(horizon)
        typed, findings = typed_entries(model, values or {})
        case = blank_case() if table is None and join is None else _table_case(table, join, patient)
        case = replace(case, typed={(name, None): text for name, text in typed.items()})
        if table is not None:  # a lone image has no id to look up
            case = replace(case, training_lists=self.training_lists)
        recorded = case.table
        if image is not None or mask is not None:
            files = _by_series(
                image=image, mask=mask, series=series, label=label, modality=modality, pixel_size=pixel_size
            )
            modalities = {name: own.pop("modality") for name, own in files.items()}
            for own in files.values():
                own["pixel_size"] = read_pixel_size(own["pixel_size"])
            case = files_case(model, case, {name: RegionFiles(**own) for name, own in files.items()}, modalities)
        case = replace(case, findings=(*case.findings, *findings))
        inputs = model_inputs(model, case) if table is None else cohort_inputs(model, case)
        assessment = assess(model, inputs, Consent(fill_missing, allow_far_outside))
        raise_first_error(assessment.inputs.findings)
        results = risk_columns(assessment)
        # A column that a typed value overrides would stand beside a risk that did not come from it.
        omitted = {
            recorded.find(entry.name) for entry in model.inputs if entry.kind == "feature" or entry.name in typed
        }
        carried = {
            f"input_{name}" if name in results else name: recorded.text(name)
            for name in recorded.header
            if not (name in omitted or is_radiomic(name) or is_diagnostic(name) or name_key(name) == ERROR)
        }
        return assessment, carried | results

    def plot_nomogram(
        self, ranges: Mapping[str, tuple[float, float]] | None = None, horizons: Sequence[float] = ()
    ) -> "Figure":
        """The nomogram, as a Plotly figure.

        Args:
            ranges: The ends of axes by name, such as ``{"age": (15, 65)}``. By default they cover the training cohort.
            horizons: For a Cox model, the times that get a risk axis. By default, its own.
        """
        from radcore.features.catalogue import with_plain_names
        from radcore.figures.nomogram import nomogram_chart
        from radcore.predict.nomogram_layout import lay_out

        return plotted(nomogram_chart(lay_out(with_plain_names(self.model), ranges, horizons)))

    def _in_brief(self) -> str:
        return in_brief(f"risk of {self.model.card.event}, in {self.model.card.made_for}", self.model.synthetic)

    def _summary(self) -> "Document":
        from radcore.report.cards import card_blocks
        from radcore.report.document import Document

        return Document(self.model.card.title, card_blocks(self.model), synthetic=self.model.synthetic)


def load_model(
    source: str | Path,
    settings: SettingsBySeries = None,
    enhancement: str | Sequence[str] | None = None,
) -> LoadedModel:
    """Opens a model, as a ``LoadedModel``.

    Args:
        source: A model.json, its folder, or a shipped model's name.
        settings: Those that its features were extracted with, for a model that records none.
        enhancement: Its two series, as "A,B" for B less A, for a model that records none.
    """
    stated = load_by_series(settings) if settings else {}
    model = read_model(source).with_stated(stated, enhancement_between(enhancement))
    return LoadedModel(model, training_lists=lists_beside(model, source))


def _table_case(table: "TableSource | None", join: "Joined", patient: str | None) -> Case:
    from radcore.services.scoring.from_table import table_case
    from radcore.tables.read import joined_sources, read_joined

    if table is None and joined_sources(join):
        raise Refusal("nothing-to-join", "", "There is no table to join it to.", "Give it as the table itself.")
    return blank_case() if table is None else table_case(read_joined(table, join, patient), patient)


def _by_series(**arguments: Any) -> dict[str, dict[str, Any]]:
    """Each series' own arguments. One that is not a mapping, or is under no name, holds for every series."""
    given = {name: value if isinstance(value, Mapping) else {"": value} for name, value in arguments.items()}
    names = list(dict.fromkeys(series for values in given.values() for series in values if series)) or [""]
    files = {series: {name: own.get(series, own.get("")) for name, own in given.items()} for series in names}
    for series, own in files.items():
        if lacking := next((name for name in ("image", "mask") if own[name] is None), None):
            subject = series and f"Series {series}"
            raise Refusal("missing-argument", subject, f"There is no {lacking}.", "Give an image and its mask.")
    return files
