"""Finding scans that are cropped or resampled copies of another patient's, by the voxels in and around their lesions.

A small sketch of each lesion proposes a few pairs, and a pair is a copy if its finest detail, the noise, is the same.
"""

import math
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import product

import numpy as np
from numpy.typing import NDArray

from radcore.domain.findings import Refusal
from radcore.domain.geometry import Box, box_between
from radcore.domain.images import LARGE_BOX_VOXELS, Mask, Volume
from radcore.imaging.orientation import canonical
from radcore.imaging.patches import main_part

Floats = NDArray[np.float64]
Lesion = tuple[Volume, Mask]

MARGIN_MM = 6.0  # of surroundings that a comparison uses

_SAMPLES = np.array([[-0.9], [-0.3], [0.3], [0.9]])  # along each axis, in standard deviations of the lesion's extent
_BLUR = 0.3  # likewise
_MIRRORED = (np.eye(len(_SAMPLES)) + np.eye(len(_SAMPLES))[::-1]) / 2
_SYMMETRIC = 0.8 * np.kron(_MIRRORED, np.kron(_MIRRORED, _MIRRORED))  # mostly left out, as all round lesions share it
_SKETCH_LENGTH = len(_SAMPLES) ** 3 + 6  # the pattern, the sizes and the centre
_FARTHEST, _UNRELATED = 1.0, 1.4  # between the sketches of a pair that is worth comparing, and of any two
_STANDS_OUT = 0.88  # a pair's distance over that of the crowd around it
_NEIGHBOURS, _CROWD = 4, 8
_SAME_PLACE_MM = 3.0
_TREES, _LEAF = 6, 256
_MISSES_IN_A_ROW, _LESIONS_A_MISS = 12, 100
_WINDOW = 20  # voxels along an axis that are compared
_FEWEST_VOXELS = 100
_SOME_DETAIL, _SAME_DETAIL = 0.15, 0.75  # correlations: worth a closer alignment, and a copy's
_SAME_LEVEL = 0.5  # of the intensities' standard deviation


def sketch_of(volume: Volume, mask: Mask) -> str:
    """The lesion's coarse pattern of light and dark, its extent and its centre, which depend little on the grid.

    It reads only the mask's box. It is empty for a lesion without a pattern.
    """
    volume, mask = canonical(volume), canonical(main_part(mask))
    plane = mask.voxels.sum(axis=0)
    profiles = mask.voxels.sum(axis=(1, 2)), plane.sum(axis=1), plane.sum(axis=0)
    weights, sizes, centre = [], [], []
    for profile, step in zip(profiles, mask.geometry.spacing, strict=True):
        at = np.arange(len(profile), dtype=float)
        centre.append(at @ profile / mask.count)
        at -= centre[-1]
        spread = math.sqrt((at * at) @ profile / mask.count + 1 / 12)  # a voxel has a width of its own
        bells = np.exp((at - _SAMPLES * spread) ** 2 * (-0.5 / ((_BLUR * spread) ** 2 + 1 / 12)))
        weights.append(bells / bells.sum(axis=1, keepdims=True))
        sizes.append(math.log(spread * step))
    voxels = volume.within(mask.box)
    slabs = np.array_split(voxels, 1 + voxels.size // LARGE_BOX_VOXELS)  # each becomes floats in its turn
    planes = [weights[1] @ ((np.nan_to_num(slab) if slab.dtype.kind == "f" else slab) @ weights[2].T) for slab in slabs]
    pattern = (weights[0] @ np.concatenate(planes).reshape(len(voxels), -1)).ravel()
    level = pattern.sum() / len(pattern)
    pattern -= level
    pattern -= _SYMMETRIC @ pattern
    if not (contrast := math.sqrt(pattern @ pattern)) > 1e-9 * abs(level):
        return ""
    position = mask.geometry.positions(np.add(centre, mask.corner)).clip(-6e4, 6e4)
    return b64encode(np.concatenate([pattern / contrast, sizes, position]).astype("<f2").tobytes()).decode()


def find_copies(
    sketches: Sequence[str], owners: Sequence[str], read: Callable[[int], Lesion], new: Collection[int] | None = None
) -> list[tuple[int, int]]:
    """The pairs of lesions, by their places, that are on one scan although their owners differ.

    ``read`` gives a lesion with ``MARGIN_MM`` around it. With ``new``, only pairs that include one of those are sought.
    """
    by_sketch = defaultdict(list)
    for place, sketch in enumerate(sketches):
        if sketch:
            by_sketch[sketch].append(place)
    groups, found, misses = list(by_sketch.values()), [], 0
    points = np.frombuffer(b"".join(map(b64decode, by_sketch)), "<f2").reshape(-1, _SKETCH_LENGTH).astype(np.float32)
    alike = [(at, at) for at, group in enumerate(groups) if group[1:]]
    for first, second in (*alike, *_near_pairs(points[:, :-3], points[:, -3:])):
        pairs = [(groups[first][0], other) for other in groups[second]]
        pairs += [(other, groups[second][0]) for other in groups[first][1:] if first != second]
        pairs = [(a, b) for a, b in pairs if owners[a] != owners[b] and (new is None or a in new or b in new)]
        if not pairs:
            continue
        misses += 1
        with suppress(Refusal):  # a faulty file is refused in its own row
            if is_same_scan(read(pairs[0][0]), read(pairs[0][1])):
                found += pairs
                misses = 0
        # The likeliest come first, so a run of misses ends the copies. Without an end, look-alikes would all be read.
        if misses > _MISSES_IN_A_ROW + len(groups) / _LESIONS_A_MISS:
            break
    return found


def is_same_scan(first: Lesion, second: Lesion) -> bool:
    """Whether one's voxels follow from the other's, as their headers place them or with their centres joined."""
    first, second = ((volume, main_part(mask)) for volume, mask in (first, second))
    apart = _centre(first[1]) - _centre(second[1])
    shifts = [apart, np.zeros(3)] if 0 < np.linalg.norm(apart) < 2 * MARGIN_MM else [apart]
    return any(
        _shared_detail(source[0], target, sign * shift) >= _SAME_DETAIL
        for shift in shifts
        for source, target, sign in ((first, second, 1), (second, first, -1))
    )


def _near_pairs(points: NDArray[np.float32], centres: NDArray[np.float32]) -> list[tuple[int, int]]:
    """Each point with its nearest few, found in near linear time by random splits.

    Those pairs come first that are close for the crowd around them, or that lie at one place in the scanner.
    """
    rng, ranks = np.random.default_rng(0), dict[tuple[int, int], float]()

    def leaves(places: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
        if len(places) <= _LEAF:
            yield places
            return
        one, other = points[rng.choice(places, 2, replace=False)]
        for half in np.array_split(places[np.argsort(points[places] @ (one - other))], 2):
            yield from leaves(half)

    for _ in range(_TREES if len(points) > _LEAF else int(len(points) > 1)):
        for places in leaves(np.arange(len(points))):
            own = points[places]
            lengths = (own * own).sum(axis=1)
            squares = lengths + lengths[:, np.newaxis] - 2 * own @ own.T
            np.fill_diagonal(squares, np.inf)
            rows = np.flatnonzero(squares.min(axis=1) < _FARTHEST**2)
            nearest = np.argsort(squares[rows])[:, : _CROWD + 1]
            distances = np.sqrt(np.take_along_axis(squares[rows], nearest, axis=1).clip(1e-12, _UNRELATED**2))
            apart = np.linalg.norm(centres[places[nearest]] - centres[places[rows], np.newaxis], axis=-1)
            ratio = distances / distances[:, -1:]
            rank, is_near = (
                ratio * np.where(apart < _SAME_PLACE_MM, 0.5, 1),
                (distances < _FARTHEST) & (ratio < _STANDS_OUT),
            )
            for row, column in np.argwhere(is_near[:, :_NEIGHBOURS]).tolist():
                a, b = sorted((int(places[rows[row]]), int(places[nearest[row, column]])))
                ranks[a, b] = min(float(rank[row, column]), ranks.get((a, b), 1))
    return sorted(ranks, key=ranks.__getitem__)


def _centre(mask: Mask) -> Floats:
    return mask.geometry.positions(np.mean(np.nonzero(mask.voxels), axis=1) + mask.corner)


def _shared_detail(source: Volume, target: Lesion, shift: Floats) -> float:
    """The correlation of the target's finest detail with that of the source, taken at its voxels plus ``shift``."""
    box = _window(*target)
    own = target[0].within(box).astype(float)
    positions = target[0].geometry.positions(np.moveaxis(np.mgrid[box], 0, -1))
    axes = [axis for axis in range(3) if own.shape[axis] > 2]
    slopes = np.stack([np.gradient(own, axis=axis) for axis in axes], axis=-1) if axes else np.zeros((*own.shape, 0))
    for attempt in range(3):  # a resampled mask's centre is off by a part of a voxel, which Gauss-Newton steps take out
        theirs = _sampled(source, positions + shift)
        shared = np.isfinite(theirs - own + slopes.sum(axis=-1))
        if not axes or (agreement := _detail_correlation(own, theirs, axes)) < _SOME_DETAIL:
            return 0.0
        if agreement >= _SAME_DETAIL or attempt == 2:
            break
        step = np.linalg.lstsq(slopes[shared], (own - theirs)[shared])[0]
        shift = shift + target[0].geometry.affine[:3, axes] @ step
    return agreement if np.abs(own - theirs)[shared].mean() <= _SAME_LEVEL * own[shared].std() else 0.0


def _detail_correlation(own: Floats, theirs: Floats, axes: Sequence[int]) -> float:
    details = np.stack([_detail(voxels, axes) for voxels in (own, theirs)])
    details = details[:, np.isfinite(details).all(axis=0)]
    if details.shape[1] < _FEWEST_VOXELS:
        return 0.0
    usual = np.median(np.abs(details), axis=1, keepdims=True)
    if usual.min() <= 1e-9 * np.abs(details).max():  # drawn without noise
        return 0.0
    # Clipped, or the edge of any round lesion would outweigh the noise.
    first, second = np.clip(details, -usual, usual)
    return float(first @ second / math.sqrt((first @ first) * (second @ second)))


def _window(volume: Volume, mask: Mask) -> Box:
    """The middle of the lesion and its surroundings, as far as they were read."""
    sides = list(zip(mask.geometry.grown(mask.box, MARGIN_MM), volume.box, mask.box, strict=True))
    start = [max(near.start, held.start, (own.start + own.stop - _WINDOW) // 2) for near, held, own in sides]
    stop = [min(near.stop, held.stop, (own.start + own.stop + _WINDOW) // 2) for near, held, own in sides]
    return box_between(start, stop)


def _sampled(volume: Volume, positions: Floats) -> Floats:
    """Linear interpolation; NaN beyond the voxels that were read."""
    at, last = volume.geometry.indices(positions) - volume.corner, np.subtract(volume.voxels.shape, 1)
    inside = ((at > -0.1) & (at < last + 0.1)).all(axis=-1)
    at = np.clip(at, 0, last)
    low = at.astype(np.intp)
    ends = [
        ((low[..., k], 1 - (at - low)[..., k]), (np.minimum(low[..., k] + 1, last[k]), (at - low)[..., k]))
        for k in range(3)
    ]
    total = sum(volume.voxels[z, y, x] * (a * b * c) for (z, a), (y, b), (x, c) in product(*ends))
    return np.where(inside, total, np.nan)


def _detail(voxels: Floats, axes: Sequence[int]) -> Floats:
    """The Laplacian, at the voxels that have all their neighbours."""
    inner = tuple(slice(1, -1) if axis in axes else slice(None) for axis in range(3))
    curved = (np.roll(voxels, 1, axis) + np.roll(voxels, -1, axis) - 2 * voxels for axis in axes)
    return np.asarray(sum(curved))[inner].ravel()
