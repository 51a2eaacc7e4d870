"""A small 3D U-Net and its inputs. Arrays are (batch, layer, row, column, channel)."""

from collections.abc import Callable
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radcore.contouring.frame import CELLS, Floats, StrokeFrame
from radcore.domain.resources import MODELS_FOLDER

WEIGHTS = MODELS_FOLDER / "assistant" / "weights.npz"
LINEAR_LAYERS = ("up8", "up16", "logits")  # the others end in a rectifier

_FLIPS = [axes for count in range(4) for axes in combinations(range(3), count)]
_INSIDE = np.s_[:, 12:20, 10:22]  # the rows and columns that a lesion nearly always fills


def u_net(grey: Any, place: Any, layer: Callable[[str, Any], Any]) -> Any:
    """The logit of each cell. It takes numpy's arrays or torch's, so training runs this very function."""
    fine = layer("mix16", layer("grey", _folded(grey)) + layer("place", place))
    fine = fine + layer("encode16", fine)
    middle = layer("down8", _folded(fine))
    middle = middle + layer("encode8b", layer("encode8a", middle))
    coarse = layer("down4", _folded(middle))
    coarse = coarse + layer("encode4b", layer("encode4a", coarse))
    coarse = coarse + layer("whole", coarse.mean((1, 2, 3))[:, None, None, None])
    coarse = coarse + layer("decode4", coarse)
    middle = middle + _unfolded(layer("up8", coarse))
    middle = middle + layer("decode8b", layer("decode8a", middle))
    fine = fine + _unfolded(layer("up16", middle))
    fine = fine + layer("decode16", fine)
    return _unfolded(layer("logits", layer("head", fine)))[..., 0]


def grey_channels(box: Floats, frame: StrokeFrame) -> Floats:
    """Each cell's difference from the level under the stroke, in three windows that need no unit."""
    layers = frame.stroke_cells[0]
    difference = box - np.median(box[frame.stroke_cells])
    around = np.abs(difference[layers.start - 1 : layers.stop + 1])
    wide = np.sqrt(np.mean(np.square(around))) or 1.0
    usual = max(np.median(around), wide / 30)
    narrow = max(np.median(around[_INSIDE]), wide / 100)
    windows = np.array([2 * wide, 1.5 * usual, 4 * narrow], np.float32)
    return np.moveaxis(1.5 * np.tanh(difference.astype(np.float32) / windows[:, None, None, None]), 0, -1)


def place_channels(frame: StrokeFrame, voxel_size: Floats) -> Floats:
    """Where each block of eight cells lies against the strokes, and how coarse the scan is for this lesion."""
    offsets = frame.offsets(np.arange(0.5, CELLS, 2)[:, None])
    z, y, x = np.ix_(*np.abs(offsets / (frame.height or frame.length, frame.length, frame.length)).T * 2)
    from_stroke = np.abs(offsets[:, 0, None, None] - frame.level) / frame.length
    coarseness = np.log(np.clip(voxel_size / frame.length, 0.04, 1) / 0.1)
    channels = (
        np.tanh(z) * 2 - 1,
        y - 1,
        x - 1,
        np.tanh(2 * (1 - np.sqrt(x**2 + y**2 + z**2))),
        2 * np.exp(-6 * from_stroke),
        1.0 if frame.height else -1.0,
        np.clip(np.log(frame.height / frame.length), -1.5, 1.5) if frame.height else 0.0,
        coarseness[0],
        coarseness[1:].mean(),
    )
    return np.stack(np.broadcast_arrays(*channels), axis=-1, dtype=np.float32)


def cell_logits(grey: Floats, place: Floats, weights: Path = WEIGHTS) -> Floats:
    """The mean over all eight mirror images, so neither the stroke's direction nor the grid's matters."""
    layer = partial(_layer, _read_weights(weights))
    views = (np.flip(u_net(np.flip(grey, axes)[None], np.flip(place, axes)[None], layer)[0], axes) for axes in _FLIPS)
    return np.mean(list(views), axis=0)


@cache
def _read_weights(path: Path) -> dict[str, Floats]:
    with np.load(path, allow_pickle=False) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def _layer(weights: dict[str, Floats], name: str, values: Floats) -> Floats:
    """A convolution over one cell or over 3 × 3 × 3, as the size of its matrix says."""
    matrix, shape = weights[name], values.shape[:-1]
    if len(matrix) > values.shape[-1]:
        padded = np.pad(values, [(0, 0), (1, 1), (1, 1), (1, 1), (0, 0)])
        values = np.moveaxis(sliding_window_view(padded, (3, 3, 3), axis=(1, 2, 3)), 4, -1)
    result = (values.reshape(-1, len(matrix)) @ matrix + weights[f"{name}_bias"]).reshape(*shape, -1)
    return result if name in LINEAR_LAYERS else np.maximum(result, 0)


def _folded(values: Any) -> Any:
    """Halves the resolution and loses nothing: each block of eight cells becomes channels of one."""
    batch, half = len(values), values.shape[1] // 2
    blocks = values.reshape(batch, half, 2, half, 2, half, 2, -1).swapaxes(2, 3).swapaxes(3, 5)
    return blocks.reshape(batch, half, half, half, -1)


def _unfolded(values: Any) -> Any:
    batch, half = values.shape[:2]
    blocks = values.reshape(batch, half, half, half, 2, 2, 2, -1).swapaxes(3, 5).swapaxes(2, 3)
    return blocks.reshape(batch, 2 * half, 2 * half, 2 * half, -1)
