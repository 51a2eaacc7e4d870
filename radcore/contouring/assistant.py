"""From one or two strokes across a lesion to its mask. Time and memory depend on the lesion, and not on the scan."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from radcore.contouring.frame import CELLS, Floats, StrokeFrame
from radcore.contouring.network import WEIGHTS, cell_logits, grey_channels, place_channels
from radcore.contouring.strokes import Strokes, frame_of
from radcore.domain.findings import Refusal
from radcore.domain.geometry import Box, Geometry, as_index, box_between
from radcore.domain.images import Mask, Volume
from radcore.imaging.scans import corners

_MOST_TAPS = 3  # samples in a cell along each axis, which average out the noise of a fine scan
_MOST_KNOTS = 72  # along each axis of the mask; in a larger lesion, the voxels between them are interpolated
_SLIP = 0.1  # how far a lesion may reach beyond an end of the second stroke, as a share of that stroke
_OUTSIDE = -4.0  # the logit of what is certainly not the lesion


def outline(image: Volume, strokes: Strokes, slice_axis: int | None = None, weights: Path = WEIGHTS) -> Mask:
    """The lesion's mask on the image's grid, cropped to the lesion. It is never empty.

    ``strokes`` holds one or two pairs of points in LPS millimetres: the long axis on one slice, and then the lesion's
    extent across the slices. ``slice_axis`` is the array axis across that slice; it is inferred if not given.
    ``image`` need hold only the voxels of ``box_needed``.
    """
    held = image.geometry.cropped(image.box)
    frame = frame_of(strokes, held, slice_axis)
    grey = grey_channels(_cell_means(image.voxels, held, frame), frame)
    logits = cell_logits(grey, place_channels(frame, frame.voxel_size(held)), weights)
    voxels, box = _on_grid(_under_stroke(logits, frame), frame, held)
    return Mask.trimmed(voxels, image.geometry, as_index(np.add(image.corner, [side.start for side in box])))


def box_needed(geometry: Geometry, strokes: Strokes, slice_axis: int | None = None) -> Box:
    """The part of a scan that ``outline`` looks at. Refuses strokes as it does."""
    return _box_of(frame_of(strokes, geometry, slice_axis), geometry, (slice(0, CELLS),) * 3)


def _box_of(frame: StrokeFrame, geometry: Geometry, cells: tuple[slice, ...]) -> Box:
    """The voxels around those cells and their neighbours."""
    ends = corners([side.start - 1 for side in cells], [side.stop + 1 for side in cells])
    indices = geometry.indices(frame.offsets(ends) @ frame.axes + frame.centre)
    start = np.clip(np.floor(indices.min(axis=0)), 0, np.subtract(geometry.shape, 1))
    return box_between(start, np.clip(np.ceil(indices.max(axis=0)) + 1, start + 1, geometry.shape))


def _cell_means(voxels: NDArray, geometry: Geometry, frame: StrokeFrame) -> Floats:
    """Beyond its edge, the scan is taken to go on unchanged. A cell with no value takes the lowest one."""
    widths = 2.4 * frame.offsets([CELLS / 2] * 3)
    taps = np.clip(np.rint(widths / frame.voxel_size(geometry)), 1, _MOST_TAPS).astype(int)
    box = _box_of(frame, geometry, (slice(0, CELLS),) * 3)
    indices = frame.voxel_indices(geometry.cropped(box), taps)
    part = voxels[box].astype(np.float32) if voxels.dtype == np.float16 else voxels[box]  # SciPy has no half precision
    samples = ndimage.map_coordinates(part, indices, float, order=1, mode="nearest")
    samples[~np.isfinite(samples)] = np.nan
    means = samples.reshape(CELLS, taps[0], CELLS, taps[1], CELLS, taps[2]).mean(axis=(1, 3, 5))
    if np.isnan(means[frame.stroke_cells]).all():
        message = "The image has no value under it: its pixels there are NaN, infinite or in colour."
        raise Refusal("no-value", "The stroke", message, "Draw it on the lesion, in an image of grey levels.")
    return np.nan_to_num(means, nan=np.nanmin(means))


def _under_stroke(logits: Floats, frame: StrokeFrame) -> Floats:
    """Keeps what touches the first stroke, between the second one's ends. Some of the first is always inside."""
    if frame.height:
        heights = np.abs(frame.offsets(np.arange(CELLS)[:, None])[:, :1, None]) / frame.height
        logits = np.minimum(logits, 40 * (0.5 + _SLIP - heights))
    logits = logits + max(0.0, 0.5 - float(np.quantile(logits[frame.stroke_cells], 0.75)))
    parts, _ = ndimage.label(logits > 0)
    touched = parts[frame.stroke_cells]
    return np.where((parts == 0) | np.isin(parts, touched), logits, _OUTSIDE)


def _on_grid(logits: Floats, frame: StrokeFrame, geometry: Geometry) -> tuple[NDArray[np.bool_], Box]:
    box = _box_of(frame, geometry, ndimage.find_objects((logits > 0).astype(np.uint8))[0])
    part = geometry.cropped(box)
    knots = [np.linspace(0, size - 1, min(size, _MOST_KNOTS)) for size in part.shape]
    offsets = (part.positions(np.stack(np.meshgrid(*knots, indexing="ij"), axis=-1)) - frame.centre) @ frame.axes.T
    cells = np.moveaxis(frame.cells(offsets), -1, 0)
    values = ndimage.map_coordinates(logits, cells, order=1, mode="grid-constant", cval=_OUTSIDE)
    slices, rows, columns = map(_interpolation, knots)
    voxels = np.empty(part.shape, bool)
    for plane, shares in zip(voxels, slices, strict=True):
        near = np.flatnonzero(shares)
        plane[:] = rows @ np.tensordot(shares[near], values[near], 1) @ columns.T > 0
    if not voxels.any():  # the lesion is smaller than a voxel
        middle = part.indices(frame.centre + frame.level * frame.axes[0])
        voxels[as_index(np.clip(np.rint(middle), 0, np.subtract(part.shape, 1)))] = True
    return voxels, box


def _interpolation(knots: Floats) -> Floats:
    """Each knot's share in each voxel from the first knot to the last."""
    step = knots[1] if len(knots) > 1 else 1
    return np.maximum(1 - np.abs(np.arange(knots[-1] + 1)[:, None] - knots) / step, 0).astype(np.float32)
