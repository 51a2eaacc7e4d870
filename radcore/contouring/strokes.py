"""Checks what the user drew, and finds the plane that it was drawn in."""

from typing import Any

import numpy as np

from radcore.contouring.frame import Floats, StrokeFrame
from radcore.domain.findings import Refusal
from radcore.domain.geometry import Geometry
from radcore.imaging.grids import extent_text

# One or two pairs of points, each (x, y, z) in LPS millimetres.
Strokes = Any

_LEAST_SLOPE = 0.25  # of the second stroke against the first one's slice, as a sine
_LPS_IN_MM = "Give its ends in millimetres, in the patient's LPS coordinates."


def frame_of(strokes: Strokes, geometry: Geometry, slice_axis: int | None = None) -> StrokeFrame:
    """The frame of strokes that fit the scan. ``slice_axis`` is the array axis across the first one's slice."""
    first, *others = ends = _as_points(strokes)
    subjects = ("The first stroke", "The second stroke") if others else ("The stroke",)
    for stroke, subject in zip(ends, subjects, strict=True):
        _check_on_scan(stroke, geometry, subject)
    second = others[0] if others else None
    axis = _likeliest_axis(first, second, geometry) if slice_axis is None else slice_axis
    if abs(_direction(first) @ geometry.axes[axis]) > 0.8:
        raise Refusal("bad-stroke", subjects[0], "It runs across the slices.", "Draw it within one slice.")
    frame = StrokeFrame.around(first, np.array(geometry.axes[axis]), second)
    if second is not None:
        _check_second(second, frame, geometry)
    return frame


def _as_points(strokes: Strokes) -> Floats:
    try:
        ends = np.array(strokes, dtype=float)
    except (TypeError, ValueError, OverflowError):
        ends = np.zeros(1)
    if ends.shape == (0,):
        raise Refusal("bad-stroke", "", "No stroke is given.", "Draw one along the lesion's long axis.")
    if ends.shape[1:] != (2, 3):
        remedy = "Give a list such as [((x, y, z), (x, y, z))]."
        raise Refusal("bad-stroke", "The strokes", "Each must be two points of three numbers.", remedy)
    if len(ends) > 2:
        remedy = "Draw one along the lesion's long axis, and at most one more across the slices."
        raise Refusal("bad-stroke", "The strokes", f"There are {len(ends)}.", remedy)
    if not np.isfinite(ends).all():
        raise Refusal("bad-stroke", "The strokes", "A coordinate is not a finite number.", _LPS_IN_MM)
    return ends


def _check_on_scan(stroke: Floats, geometry: Geometry, subject: str) -> None:
    """An end may overshoot the scan's edge a little, as it does when the lesion reaches that edge."""
    with np.errstate(all="ignore"):  # absurd coordinates overflow
        length = np.linalg.norm(stroke[1] - stroke[0])
        indices = geometry.indices([*stroke, stroke.mean(axis=0)])
        beyond = np.maximum(-0.5 - indices, indices + 0.5 - geometry.shape) * geometry.spacing
    if not (beyond[2].max() <= 0 and beyond.max() <= max(length / 5, *geometry.spacing) < np.inf):
        covered = extent_text(geometry, (0, 0, 0), geometry.shape)
        start, stop = (", ".join(f"{value:.6g}" for value in end) for end in stroke)
        message = f"It runs from ({start}) to ({stop}), outside the scan, which covers {covered}."
        raise Refusal("stroke-outside", subject, message, _LPS_IN_MM)
    if length < min(geometry.spacing) / 2:
        message = f"It is {length:.2g} mm long, less than half a voxel."
        raise Refusal("stroke-too-short", subject, message, "Draw it from one edge of the lesion to the other.")


def _likeliest_axis(first: Floats, second: Floats | None, geometry: Geometry) -> int:
    """The axis along which the stroke moves least.

    A stroke along a row lies in two planes. Then the one that the second stroke crosses counts, or else the one of the
    thicker slices, or else the one nearer to axial.
    """
    axes = np.array(geometry.axes)
    slopes = np.abs(axes @ _direction(first))
    crossed = np.zeros(3) if second is None else np.abs(axes @ _direction(second)).round(3)
    thickness = np.where(np.equal(geometry.shape, 1), np.inf, np.round(geometry.spacing, 3))
    level = np.flatnonzero(slopes <= slopes.min() + 0.005)
    return int(max(level, key=lambda axis: (crossed[axis], thickness[axis], *np.abs(axes[axis, ::-1]))))


def _check_second(second: Floats, frame: StrokeFrame, geometry: Geometry) -> None:
    remedy = "Draw it in another plane, through the same lesion, from its first slice to its last."
    if abs(_direction(second) @ frame.axes[0]) < _LEAST_SLOPE:
        raise Refusal("bad-stroke", "The second stroke", "It does not run across the first one's slice.", remedy)
    offsets = (second - frame.centre) @ frame.axes.T - (frame.level, 0, 0)
    height = np.ptp(offsets[:, 0])
    gap = max(offsets[:, 0].min(), -offsets[:, 0].max())
    aside = np.linalg.norm(offsets[:, 1:].mean(axis=0))
    if gap > max(height / 4, frame.voxel_size(geometry)[0]) or aside > max(frame.length, height / 2):
        message = f"It misses the first one by {max(gap, aside):.0f} mm."
        raise Refusal("bad-stroke", "The second stroke", message, remedy)


def _direction(stroke: Floats) -> Floats:
    return (stroke[1] - stroke[0]) / np.linalg.norm(stroke[1] - stroke[0])
