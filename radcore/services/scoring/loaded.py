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
from radcore.schemas.model import Model
from radcore.schemas.plan import enhancement_between
from radcore.schemas.settings_files import SettingsSource, load_by_series
from radcore.services.scoring.case import blank_case
from radcore.services.scoring.inputs import cohort_inputs, model_inputs
from radcore.services.scoring.sources import files_case, table_case
from radcore.services.scoring.training_list import TrainingList, lists_beside
from radcore.tables.read import Joined, TableSource, joined_sources, read_joined

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class LoadedModel:
    """A model, ready to predict. ``model`` holds its card, its inputs and its validated performance."""

    model: Model
    training_lists: tuple[TrainingList, ...] = field(default=(), kw_only=True, repr=False)

    def predict(self, table: "TableSource | None" = None, **options: Any) -> "pd.DataFrame":
        """A row for each lesion, as ``radcore predict`` writes it. A withheld risk is NaN, and ``error`` says why.

        The options are those of ``assess``.
        """
        import pandas as pd

        assessment, columns = self.assess(table, **options)
        frame = pd.DataFrame(columns)
        if isinstance(table, pd.DataFrame) and len(table) == len(frame):
            frame.index = table.index
            for name in frame.columns.intersection(table.columns).difference(list(risk_columns(assessment))):
                frame[name] = table[name].to_numpy()  # with their own types, not as text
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
        join: Joined = None,
        patient: str | None = None,
        horizon: float | None = None,
        fill_missing: bool = False,
        allow_far_outside: bool = False,
    ) -> tuple[Assessment, dict[str, Sequence[Any]]]:
        """The assessment, and its table by column. ``values`` hold for every row, over the table and the images.

        For a model of several series, ``image`` and what follows it are mappings by series. One mask serves them all.
        A Cox model gives the risk by ``horizon``, in the unit of its follow-up, or else by its first.
        """
        if isinstance(horizon, bool) or not isinstance(horizon, Real | None):
            raise Refusal(
                "not-a-horizon", "Horizon", f"{horizon!r} is not one number.", "Ask for one time in each call."
            )
        model = self.model.at(horizon)
        typed, findings = typed_entries(model, values or {})
        if table is None and joined_sources(join):
            raise Refusal("nothing-to-join", "", "There is no table to join it to.", "Give it as the table itself.")
        case = blank_case() if table is None else table_case(read_joined(table, join, patient), patient)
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


def load_model(
    source: str | Path,
    settings: SettingsSource | Mapping[str, SettingsSource] = None,
    enhancement: str | Sequence[str] | None = None,
) -> LoadedModel:
    """From a model.json, its folder or a shipped model's name.

    ``settings`` and ``enhancement`` are for a model that records none. Enhancement "A,B" is B less A.
    """
    stated = load_by_series(settings) if settings else {}
    model = read_model(source).with_stated(stated, enhancement_between(enhancement))
    return LoadedModel(model, training_lists=lists_beside(model, source))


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
