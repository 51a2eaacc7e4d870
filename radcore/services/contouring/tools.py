"""The editor's tools that work on a whole mask. Points are fractional indices of the upright scan."""

from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from radcore.contouring import editing
from radcore.contouring.assistant import outline
from radcore.domain.findings import Refusal, Severity
from radcore.domain.geometry import Index, Vector
from radcore.domain.images import Mask, Volume
from radcore.imaging.carrying import carry_mask
from radcore.imaging.orientation import canonical

_LARGEST_RADIUS_MM = 250
_WHOLE_MASK = {"grow": editing.grown, "shrink": editing.shrunk, "smooth": editing.smoothed}


class _Tool(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Stroke(_Tool):
    """``axis`` is the one across the slice of the first stroke."""

    name: Literal["stroke"]
    strokes: list[tuple[Vector, Vector]]
    axis: Literal[0, 1, 2]


class Threshold(_Tool):
    """With no limit and no ``per_cent``, the limit is found from the sphere's centre and rim."""

    name: Literal["threshold"]
    centre: Vector
    radius: Annotated[float, Field(gt=0)]
    low: float | None = None
    high: float | None = None
    per_cent: float | None = None


class Reshape(_Tool):
    name: Literal["grow", "shrink", "smooth"]


class Fill(_Tool):
    name: Literal["fill"]
    axis: Literal[0, 1, 2]


class Move(_Tool):
    name: Literal["move"]
    voxels: Index


class Carry(_Tool):
    name: Literal["carry"]
    to: str


Tool = Annotated[Stroke | Threshold | Reshape | Fill | Move | Carry, Field(discriminator="name")]


class Edited(NamedTuple):
    mask: Mask
    note: str = ""


def use_tool(tool: Tool, scans: Mapping[str, Volume], series: str, mask: Mask) -> Edited:
    """``mask`` is on the upright scan of ``series``, and so is the result, unless it is carried to another."""
    volume = canonical(scans[series])
    match tool:
        case Stroke():
            return Edited(outline(volume, volume.geometry.positions(tool.strokes), tool.axis))
        case Threshold():
            return _thresholded(tool, volume, mask)
        case _ if not mask.count:
            raise Refusal("no-contour", "", "There is no contour here yet.", "Draw one first.")
        case Reshape():
            return Edited(_WHOLE_MASK[tool.name](mask))
        case Fill():
            return Edited(editing.filled_between(mask, tool.axis))
        case Move():
            return Edited(editing.shifted(mask, tool.voxels))
        case Carry():
            carried, findings = carry_mask(mask, volume, canonical(scans[tool.to]), tool.to, series)
            warnings = (f"{one.subject}: {one.message}" for one in findings if one.severity != Severity.NOTE)
            return Edited(carried, " ".join(warnings))


def _thresholded(tool: Threshold, volume: Volume, mask: Mask) -> Edited:
    sphere = editing.Sphere(volume, tool.centre, min(tool.radius, _LARGEST_RADIUS_MM))
    limits = {name: limit for name, limit in (("low", tool.low), ("high", tool.high)) if limit is not None}
    if tool.per_cent is not None:
        values = sphere.above_per_cent(tool.per_cent)
    else:
        values = editing.ValueRange(**limits) if limits else sphere.like_its_centre()
    sides = [f"{word} {limit:.4g}" for word, limit in zip(("from", "up to"), values, strict=True) if np.isfinite(limit)]
    note = f"Took the values {' '.join([*sides, volume.acquisition.unit or '']).strip()} inside the sphere."
    return Edited(sphere.thresholded(mask, values), note)
