"""Checks on the geometry that a header claims, and its description in messages."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.geometry import Geometry, Index, Vector, as_index, as_vector
from radcore.imaging.scans import corners, size_text

_MAX_SKEW = 0.01  # the cosine between two axes: about half a degree
_MAX_TILT_DEGREES = 45
_SPACING_RANGE_MM = (1e-4, 1e3)
_LETTERS = ("RL", "AP", "IS")

RAS_TO_LPS = np.array([-1.0, -1.0, 1.0])


def grid(subject: str, shape: Index, steps: Iterable[Iterable[float]], origin: Iterable[float]) -> Geometry:
    """The geometry whose rows of ``steps`` lead to the next slice, row and column, in LPS millimetres."""
    # Plain floats: on a small lesion, numpy's overhead here would cost as much as reading the voxels.
    rows, (x, y, z) = list(map(as_vector, steps)), as_vector(origin)
    spacing = [math.hypot(*row) for row in rows]
    if not all(_SPACING_RANGE_MM[0] <= step <= _SPACING_RANGE_MM[1] for step in spacing):
        size = " × ".join(f"{step:g}" for step in reversed(spacing))
        message = f"Its header gives a voxel size of {size} mm, so no size or volume can be measured."
        raise Refusal("no-spacing", subject, message, "Export it again from the original scan.")
    if not math.isfinite(x + y + z):
        raise Refusal("no-position", subject, "Its position is not a number.", "Export it again from the scan.")
    first, second, third = ((a / step, b / step, c / step) for (a, b, c), step in zip(rows, spacing, strict=True))
    return Geometry(shape, (spacing[0], spacing[1], spacing[2]), (x, y, z), (first, second, third))


def of_itk(subject: str, image: Any, unit_mm: float = 1.0) -> Geometry:
    """The grid of a SimpleITK image, or of a reader that has read a header."""
    size, spacing, direction = image.GetSize(), image.GetSpacing(), image.GetDirection()
    rank, steps = len(size), [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
    for axis, side in enumerate(spacing[:3]):
        steps[axis][:rank] = [cosine * side * unit_mm for cosine in direction[axis::rank][:3]]
    origin = [position * unit_mm for position in (*image.GetOrigin(), 0.0, 0.0)[:3]]
    return checked_shear(subject, grid(subject, as_index((*size, 1, 1)[2::-1]), steps[::-1], origin))


def is_sheared(geometry: Geometry) -> bool:
    return _skew(geometry) > _MAX_SKEW


def skew_degrees(geometry: Geometry) -> float:
    return math.degrees(math.asin(min(_skew(geometry), 1.0)))


def checked_shear(subject: str, geometry: Geometry) -> Geometry:
    """Refuses any shear but a tilted gantry's, which moves whole slices and can be undone."""
    if is_sheared(geometry) and (
        abs(np.dot(*geometry.axes[1:])) > _MAX_SKEW or skew_degrees(geometry) > _MAX_TILT_DEGREES
    ):
        message = f"Its grid is sheared by {skew_degrees(geometry):.1f}°, which would distort every feature."
        raise Refusal("sheared-grid", subject, message, "Resample the image and its mask to a right-angled grid.")
    return geometry


def no_position(subject: str) -> Finding:
    message = "Its header gives a voxel size but no position or orientation; it is taken to be axial."
    return Finding("no-position", Severity.WARNING, subject, message, "Check the overlay.")


def extent_text(geometry: Geometry, start: Index, shape: tuple[int, ...]) -> str:
    return span_text(geometry.positions(corners(start, np.add(start, shape))))


def span_text(points: NDArray[np.float64]) -> str:
    spans = zip("xyz", points.min(axis=0), points.max(axis=0), strict=True)
    return ", ".join(f"{axis} = {low:.1f} to {high:.1f}" for axis, low, high in spans) + " mm"


def geometry_text(geometry: Geometry) -> str:
    letters = "".join(_letter(axis) for axis in reversed(geometry.axes))
    tilt = math.degrees(math.acos(min(1.0, *(max(map(abs, axis)) for axis in geometry.axes))))
    oblique = f" turned {tilt:.1f}°" if tilt >= 0.05 else ""
    return f"{size_text(geometry)}, {letters}{oblique}, over {extent_text(geometry, (0, 0, 0), geometry.shape)}"


def _letter(axis: Vector) -> str:
    nearest = int(np.argmax(np.abs(axis)))
    return _LETTERS[nearest][axis[nearest] > 0]


def _skew(geometry: Geometry) -> float:
    (a, b, c), (d, e, f), (g, h, i) = geometry.axes
    return max(abs(a * d + b * e + c * f), abs(a * g + b * h + c * i), abs(d * g + e * h + f * i))
