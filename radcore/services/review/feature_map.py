"""Where in the shown lesion one of a model's features is high, measured as the model measures it."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from radcore.demo.made_up import made_up_lesion
from radcore.domain.columns import split_series
from radcore.domain.findings import Finding, Refusal
from radcore.domain.images import Mask, Volume
from radcore.domain.shortages import refusing_shortage
from radcore.features.adapting import for_image
from radcore.features.maps.locality import reasons_for_no_map
from radcore.features.plan import plan_for
from radcore.figures.overlay import OUTSIDE
from radcore.schemas.model import Model
from radcore.schemas.settings import Settings
from radcore.schemas.voxel_setting import VoxelSetting
from radcore.services.pools.workers import core_count
from radcore.services.review.open_case import OpenCase
from radcore.services.scoring.case import match_series

_PAUSE_SECONDS = 1.0  # the page that asked is still on its way to the screen
_background = ThreadPoolExecutor(1, "radcore-maps")


@dataclass(frozen=True)
class LesionMap:
    """``values`` lie on the grid on which the case's ``series`` is measured, over the lesion or over its ring."""

    series: str
    values: Volume
    in_ring: bool


def lesion_map(case: OpenCase, name: str) -> LesionMap:
    """The map of the model's input ``name``. One that has none is refused, in a sentence that says why."""
    model = case.model
    entry = next(one for one in model.inputs if one.name == name)
    if entry.variable == model.enhancement_variable:
        raise _no_map(name, "It compares the whole lesion's mean in two series, so it has no map.")
    if entry.kind == "clinical":
        raise _no_map(name, "It is a clinical variable, so it has no map.")
    own, column = split_series(name)
    series = match_series(model, case.case.series, case.case.chosen).get(own)
    if series is None or series not in case.phases():
        raise _no_map(name, "Its value comes from a table. Without the lesion's images it has no map.")
    volume, mask = case.phases()[series]
    settings = model.plan.settings_for(own)
    if settings is None or column not in (plan := plan_for(for_image(settings, volume))).columns:
        raise _no_map(name, "The model does not record how to measure it on these images, so it has no map.")
    if reason := reasons_for_no_map(plan).get(column):
        raise _no_map(name, reason)
    values = _mapped(volume, mask, settings, [column])[column]
    if not np.isfinite(values.voxels).any():
        raise _no_map(name, "It is undefined in every small window of this lesion, so it has no map.")
    return LesionMap(series, values, any(item.in_ring and column in item.columns for item in plan.measurements))


def warm_maps(model: Model) -> None:
    """Loads the kernels of the model's maps in the background, so that the first that is chosen need not wait."""
    columns = [split_series(name) for name in model.needed_features]
    for series in model.needed_series:
        if settings := model.plan.settings_for(series):
            _warm_once(settings, frozenset(column for own, column in columns if own == series))


@lru_cache(maxsize=32)
def _warm_once(settings: Settings, columns: frozenset[str]) -> None:
    def warm() -> None:
        time.sleep(_PAUSE_SECONDS)
        plan = plan_for(settings)
        if local := columns.intersection(plan.columns).difference(reasons_for_no_map(plan)):
            with suppress(Refusal):  # the case's own map will say what is wrong
                _mapped(*made_up_lesion(), settings, sorted(local))

    _background.submit(warm)


def _mapped(volume: Volume, mask: Mask, settings: Settings, columns: list[str]) -> dict[str, Volume]:
    from radcore.features.maps.mapping import MapRequest, feature_maps

    def refuse(finding: Finding) -> None:
        raise Refusal.of(finding)

    request = MapRequest(settings, VoxelSetting(initValue=OUTSIDE), columns)
    with refusing_shortage("The map"):
        return dict(feature_maps(volume, mask, request, core_count(), refuse))


def _no_map(name: str, sentence: str) -> Refusal:
    return Refusal("no-map", name, sentence)
