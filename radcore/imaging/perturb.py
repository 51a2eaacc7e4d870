"""Contours that another reader might have drawn around the same lesion."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from radcore.domain.geometry import Vector, as_index
from radcore.domain.images import Mask
from radcore.imaging.orientation import Turn, canonical

_RADIUS_SHARE = 0.04  # readers disagree more on a larger lesion
_PIXEL_SHARE = 0.4  # and on a coarser image
_MOST_DEVIATION_MM = 3.0
_BIAS_SHARE = 0.6  # of the deviation, for a reader who draws generously or tightly all round
_GRADED_BIAS_SHARE = 0.9
_FURTHEST = 3  # deviations
_KNOTS = 7  # independent errors along each axis


def redrawings(mask: Mask, count: int, seed: int = 0, graded: bool = False) -> list[Mask]:
    """Simulated contours. Each moves the outline by a smooth random amount, and keeps at least half the lesion.

    ``graded`` ones run from the tightest reader to the most generous, so their spread owes little to the seed.
    """
    upright = canonical(mask)
    grid, deviation = upright.geometry, _deviation(upright)
    # A lesion drawn on one slice is redrawn on that slice.
    grown = grid.grown(upright.box, _FURTHEST * deviation)
    first, second, third = (
        own if own.stop - own.start == 1 else wide for own, wide in zip(upright.box, grown, strict=True)
    )
    depth = _depth(upright.within((first, second, third)), grid.spacing) / deviation
    bases, corner = [_smooth_basis(size) for size in depth.shape], as_index([first.start, second.start, third.start])
    back, least = Turn.towards(grid, mask.geometry.axes), min(max(2, mask.count // 2), mask.count)
    random, share, drawn = np.random.default_rng(seed), _GRADED_BIAS_SHARE if graded else _BIAS_SHARE, []
    for number in range(count):
        field = _smooth_field(bases, random)
        bias = NormalDist().inv_cdf((number + 0.5) / count) if graded else random.standard_normal()
        moved = depth + (field * math.sqrt(1 - share**2) + share * bias).clip(-_FURTHEST, _FURTHEST)
        if np.count_nonzero(inside := moved > 0) < least:
            inside = moved >= np.partition(moved, -least, axis=None)[-least]
        drawn.append(replace(back(Mask.trimmed(inside, grid, corner, mask.name)), geometry=mask.geometry))
    return drawn


def _deviation(mask: Mask) -> float:
    """The standard deviation of the outline's position, in millimetres."""
    radius = (3 * mask.count * mask.geometry.voxel_volume / (4 * math.pi)) ** (1 / 3)
    return min(_RADIUS_SHARE * radius + _PIXEL_SHARE * min(mask.geometry.spacing), _MOST_DEVIATION_MM)


def _depth(inside: NDArray[np.bool_], spacing: Vector) -> NDArray[np.float32]:
    """Millimetres inside the outline, which runs between voxels; negative outside it."""
    half, border = min(spacing) / 2, [(int(size > 1),) * 2 for size in inside.shape]
    unpadded = tuple(slice(before, before + size) for (before, _), size in zip(border, inside.shape, strict=True))
    inward = ndimage.distance_transform_edt(np.pad(inside, border), sampling=spacing)[unpadded]
    outward = ndimage.distance_transform_edt(~inside, sampling=spacing)
    return np.where(inside, inward - half, half - outward).astype(np.float32)


def _smooth_basis(size: int) -> NDArray[np.float32]:
    """Weights that blend the knots along an axis, and keep the variance at 1."""
    weights = np.exp(-0.5 * (np.linspace(0, _KNOTS - 1, size)[:, None] - np.arange(_KNOTS)) ** 2)
    return (weights / np.linalg.norm(weights, axis=1, keepdims=True)).astype(np.float32)


def _smooth_field(bases: list[NDArray[np.float32]], random: np.random.Generator) -> NDArray[np.float32]:
    field = random.standard_normal((_KNOTS,) * 3, np.float32)
    for basis in bases:
        field = np.tensordot(field, basis, (0, 1))
    return field
