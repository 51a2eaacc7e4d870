"""What the assistant practises on: real lesions, real ones bent out of shape, and synthetic ones on real tissue."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial.transform import Rotation
from torch.nn import functional

from models.sources.contour_assistant.lesions import Lesion, Outline
from radcore.domain.geometry import Geometry, as_index, as_vector

Random = np.random.Generator

SHAPE = (60, 44, 44)  # of a scene that is made here
DIAMETER = 21  # of its lesion, roughly, in voxels
POINTS = np.indices(SHAPE, np.float32) - (np.array(SHAPE, np.float32)[:, None, None, None] - 1) / 2


@dataclass(frozen=True, eq=False)
class Scene:
    layers: torch.Tensor  # the image, and the share of readers who outlined each voxel
    spacing: np.ndarray
    outlines: dict[int, list[Outline]]  # by the axis across whose slices the strokes are drawn
    kind: str

    @classmethod
    def of(cls, image: np.ndarray, masks: list[np.ndarray], spacing: np.ndarray, kind: str) -> Self:
        outlines = {
            axis: [Outline(np.moveaxis(mask, axis, 0), spacing[axes_from(axis)]) for mask in masks] for axis in range(3)
        }
        layers = np.stack([image, np.mean(masks, axis=0, dtype=np.float32)], dtype=np.float32)
        return cls(torch.from_numpy(layers), spacing, outlines, kind)

    @property
    def geometry(self) -> Geometry:
        return Geometry(as_index(self.layers.shape[1:]), as_vector(self.spacing))


def axes_from(first: int) -> list[int]:
    return [first, *(axis for axis in range(3) if axis != first)]


def sampled(layers: torch.Tensor, indices: np.ndarray, beyond: str = "border") -> np.ndarray:
    scale = 2 / np.maximum(np.array(layers.shape[1:], np.float32) - 1, 1)
    grid = np.stack([indices[axis] * scale[axis] - 1 for axis in (2, 1, 0)], axis=-1, dtype=np.float32)
    found = functional.grid_sample(layers[None], torch.from_numpy(grid)[None], padding_mode=beyond, align_corners=True)
    return found[0].numpy()


def smooth_noise(rng: Random, knots: int, shape: tuple[int, ...] = SHAPE) -> np.ndarray:
    """A random field with an SD near 1, and about ``knots`` independent values along its last axis."""
    field = rng.standard_normal([max(2, round(knots * side / shape[-1])) for side in shape], np.float32)
    for side in shape:
        distance = np.linspace(0, len(field) - 1, side)[:, None] - np.arange(len(field))
        weights = np.exp(-1.2 * distance**2, dtype=np.float32)
        field = np.tensordot(field, weights / np.linalg.norm(weights, axis=1, keepdims=True), (0, 1))
    return field


def real_scene(lesion: Lesion) -> Scene:
    """Smoothed as the assistant's averaging over each cell would smooth it."""
    spacing = np.array(lesion.image.geometry.spacing)
    voxels_in_cell = 0.05 * lesion.outline(0).lengths.max() / spacing
    image = lesion.image.voxels.astype(np.float32)
    image = ndimage.gaussian_filter(image, np.sqrt(np.maximum(voxels_in_cell**2 - 1, 0) / 12))
    return Scene.of(image, lesion.masks, spacing, lesion.kind)


def mirrored_beyond_crop(nodule: Lesion, rng: Random) -> Lesion:
    """Continues a crop with its own slices in reverse, drifting sideways, with nearby tissue in the nodule's place.

    Noise and vessels thus run on past the crop's end, and no seam tells the network where the nodule stops.
    """
    image = nodule.image.voxels.astype(np.float32)
    holes = ndimage.binary_dilation(np.any(nodule.masks, axis=0), np.ones((3, 5, 5), bool))
    pixels, last = np.indices(image.shape[1:]), np.array(image.shape[1:])[:, None, None] - 1
    for plane, hole in zip(image, holes, strict=True):
        if hole.any():
            nearest = ndimage.distance_transform_edt(hole, return_distances=False, return_indices=True)
            opposite = np.clip(2 * nearest - pixels, 0, last)
            plane[:] = plane[*np.where(hole[*opposite], nearest, opposite)]
    step = nodule.image.geometry.spacing[0]
    count = int(1.9 * nodule.outline(0).lengths.max() / step) + 1
    order = np.pad(np.arange(len(image)), count, mode="reflect")
    ends = []
    for indices in (order[:count][::-1], order[-count:]):
        drift = np.rint(np.cumsum(rng.normal(0, 0.5 * step, (count, 2)), axis=0)).astype(int)[..., None, None]
        ends.append([image[at][*np.clip(pixels + by, 0, last)] for at, by in zip(indices, drift, strict=True)])
    return nodule.extended(np.array(ends[0][::-1]), np.array(ends[1]))


def stretched(scene: Scene, rng: Random) -> Scene:
    """The same voxels at another spacing: a new shape that keeps the scan's own noise and slices."""
    return replace(scene, spacing=scene.spacing * np.exp(rng.normal(0, (0.12, 0.07, 0.07))))


def bent(scene: Scene, rng: Random, upright: bool) -> np.ndarray:
    """The scene's layers, turned, stretched and warped, with the lesion in the middle."""
    outline = scene.outlines[0][0]
    length, height = outline.lengths.max(), len(outline.slices) * scene.spacing[0]
    centre = outline.diameters[outline.lengths.argmax()].mean(axis=0)
    centre[0] = outline.slices.mean() * scene.spacing[0]
    stretch = np.exp(rng.normal(0, (0.2, 0.12, 0.12)))
    if upright:
        turn = Rotation.from_rotvec(rng.normal(0, 0.12, 3)) * Rotation.from_rotvec([rng.uniform(0, 2 * np.pi), 0, 0])
        stretch[0] *= max(1, height / length / 2)
    else:
        turn = Rotation.random(rng=rng)
        stretch[0] *= (height / length) ** rng.uniform(0.5, 1)
    matrix = (stretch * length / DIAMETER / scene.spacing)[:, None] * turn.as_matrix()
    points = POINTS + rng.uniform(0.3, 1.3) * np.array([smooth_noise(rng, 5) for _ in range(3)])
    indices = np.tensordot(matrix.astype(np.float32), points, 1)
    return sampled(scene.layers, indices + (centre / scene.spacing).astype(np.float32)[:, None, None, None])


def bent_scene(scenes: list[Scene], rng: Random) -> Scene:
    """A real lesion in a new shape, at times with another contrast against its surroundings."""
    scene = scenes[rng.integers(len(scenes))]
    image, share = bent(scene, rng, upright=rng.random() < 0.7)
    if rng.random() < 0.3:
        image += share * image[share > 0.5].std() * (rng.normal(0, 1) + rng.uniform(0, 0.7) * smooth_noise(rng, 10))
    return _scanned(image, share, rng, scene.kind, thick=0.15)


def synthetic_scene(shapes: list[Scene], tissues: list[Scene], rng: Random) -> Scene:
    """A lesion of any contrast, plain or mottled, perhaps with a core, a rim or a halo, in or on an organ."""
    if rng.random() < 0.3:
        mask = bent(shapes[rng.integers(len(shapes))], rng, upright=False)[1] > 0.45
        depth = (ndimage.gaussian_filter(mask.astype(np.float32), 1.5) - 0.45) * 4
    else:
        depth = _blob(rng, DIAMETER / 2 * np.exp(rng.normal(-0.14, 0.21, 3)), np.zeros(3), rng.uniform(0.02, 0.22))
    image = _tissue(tissues, rng) * rng.uniform(0.2, 1.2)
    for _ in range(rng.integers(4)):  # organs, vessels and other lesions
        radii = DIAMETER * np.exp(rng.normal(-0.2, 0.6) + rng.normal(0, 0.5, 3))
        towards = rng.normal(size=3)
        centre = towards / np.linalg.norm(towards) * (np.median(radii) + DIAMETER * rng.uniform(-0.4, 0.7))
        organ = _blob(rng, radii, centre, rng.uniform(0.02, 0.15))
        image += _soft(organ, rng.uniform(0.3, 1)) * (rng.normal(0, 1.2) - image * rng.uniform(0.3, 1))
    share = _soft(depth, 0.4)
    around = np.median(image[(depth < 0) & (depth > -1.5)])
    contrast = rng.choice([-1, 1], p=[0.4, 0.6]) * np.exp(rng.uniform(np.log(0.15), np.log(3)))
    mottle = _tissue(tissues, rng) if rng.random() < 0.4 else smooth_noise(rng, rng.integers(6, 26))
    inside = around + contrast + mottle * (abs(contrast) + 0.3) * rng.uniform(0, 0.75) ** 2
    if rng.random() < 0.35:  # necrosis, which leaves a rim
        core = depth + smooth_noise(rng, rng.integers(6, 14)) * rng.uniform(0.2, 1.5)
        inside -= _soft(core - depth.max() * rng.uniform(0.15, 0.7), 0.6) * contrast * rng.uniform(-0.8, 1.6)
    if rng.random() < 0.15:  # a capsule
        inside += _soft(1 - depth, 0.5) * contrast * rng.normal(0, 0.8)
    if rng.random() < 0.2:  # oedema
        halo = depth + rng.uniform(0.5, 2) + 1.2 * smooth_noise(rng, 6)
        image += _soft(halo, 0.7) * (depth > depth.min() + 0.05) * contrast * rng.uniform(-0.5, 0.7)
    image += _soft(depth, rng.uniform(0.3, 1.2)) * (inside - image) * rng.uniform(0.75, 1)
    if rng.random() < 0.25:
        image = ndimage.gaussian_filter(image, rng.uniform(0.5, 1.2))
    noise = smooth_noise(rng, rng.integers(25, 60))
    image += noise * min(abs(contrast), 1) * rng.uniform(0.1, 0.85) ** 2
    return _scanned(image, share, rng, "synthetic", thick=0.5)


def _blob(rng: Random, radii: np.ndarray, centre: np.ndarray, roughness: float) -> np.ndarray:
    """Roughly how many voxels each point lies inside a lumpy ellipsoid."""
    matrix = (Rotation.random(rng=rng).as_matrix() / radii[:, None]).astype(np.float32)
    points = np.tensordot(matrix, POINTS - centre.astype(np.float32)[:, None, None, None], 1)
    lumps = smooth_noise(rng, rng.integers(5, 9)) + 0.35 * smooth_noise(rng, 15)
    return (1 - np.sqrt(np.square(points).sum(axis=0)) + roughness * lumps) * float(radii.min())


def _soft(depth: np.ndarray, width: float) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(depth / width)


def _tissue(scenes: list[Scene], rng: Random) -> np.ndarray:
    """Any part of a real scan, at any angle and scale, in units of its own spread."""
    scene = scenes[rng.integers(len(scenes))]
    matrix = Rotation.random(rng=rng).as_matrix() * rng.uniform(0.8, 3.5) / scene.spacing[:, None]
    centre = (rng.uniform(0.2, 0.8, 3) * scene.layers.shape[1:]).astype(np.float32)
    indices = np.tensordot(matrix.astype(np.float32), POINTS, 1) + centre[:, None, None, None]
    values = sampled(scene.layers[:1], indices, "reflection")[0]
    low, middle, high = np.percentile(values[::3, ::3, ::3], (20, 50, 80)).tolist()
    return np.clip((values - middle) / (max(high - low, 0.3 * float(values.std())) / 1.7 + 1e-6), -12, 12)


def _scanned(image: np.ndarray, share: np.ndarray, rng: Random, kind: str, thick: float) -> Scene:
    """On thick slices, with a chance of ``thick``. Those mostly lie in the stroke's plane."""
    spacing, layers = np.ones(3), torch.from_numpy(np.stack([image, share], dtype=np.float32))
    if rng.random() < thick:
        spacing[rng.choice(3, p=[0.86, 0.07, 0.07])] = rng.choice([2, 2, 3, 3, 4, 5, 7])
        layers = functional.avg_pool3d(layers, as_index(spacing))
    image, share = layers.numpy()
    parts, _ = ndimage.label(share > min(rng.uniform(0.35, 0.5), share.max() / 2))
    return Scene.of(image, [parts == np.bincount(parts[parts > 0]).argmax()], spacing, kind)
