"""A box of voxels to paint made-up anatomy in. Positions are LPS millimetres from its centre."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from radcore.domain.geometry import Geometry, Index, Vector, as_vector, box_between
from radcore.domain.images import Acquisition, Mask, Volume

Shape = NDArray[np.bool_]
Field = NDArray[np.float32]

_BANK_SHAPE = (32, 256, 256)
_LOBES = 6


class Phantom:
    def __init__(self, shape: Index, spacing: Vector, rng: np.random.Generator) -> None:
        start = -(np.array(shape) - 1) / 2 * spacing
        self.geometry = Geometry(shape, spacing, as_vector(start[::-1]))
        self.rng = rng
        sides = (np.float32(at + step * np.arange(size)) for at, step, size in zip(start, spacing, shape, strict=True))
        self.z, self.y, self.x = np.ix_(*sides)

    def filled(self, value: float) -> Field:
        return np.full(self.geometry.shape, value, np.float32)

    def ellipsoid(self, centre: Iterable[float], radii: Iterable[float]) -> Shape:
        x, y, z = self._scaled(centre, radii)
        return x**2 + y**2 < 1 - z**2

    def tube(self, x: float, y: float, width: float, depth: float) -> Shape:
        """An elliptic column from head to foot, with these half-axes."""
        return self.ellipsoid((x, y, 0), (width, depth, np.inf))

    def lump(self, centre: Iterable[float], radii: Iterable[float], roughness: float) -> Shape:
        """An ellipsoid whose radius varies by about ``roughness`` of itself."""
        x, y, z = self._scaled(centre, radii)
        near = np.ix_(*(np.abs(side.ravel()) < 1.6 for side in (z, y, x)))
        x, y, z = x.ravel()[near[2]], y.ravel()[near[1]], z.ravel()[near[0]]
        waves = (2.2 * self.rng.normal(size=(_LOBES, 4))).tolist()
        bulge = sum(np.cos(a * x + b * y + c * z + phase) for a, b, c, phase in waves) / np.sqrt(_LOBES / 2)
        result = np.zeros(self.geometry.shape, bool)
        result[near] = np.sqrt(x**2 + y**2 + z**2) < 1 + roughness * np.clip(bulge, -2, 2)
        return result

    def texture(self, grain: float) -> Field:
        """A random field of unit variance, smooth over ``grain`` voxels in the plane."""
        start = self.rng.integers(np.subtract(_BANK_SHAPE, self.geometry.shape) + 1)
        return _noise_bank(grain)[box_between(start, start + self.geometry.shape)]

    def scan(self, tissue: Field, noise: float, acquisition: Acquisition) -> Volume:
        """What a scanner makes of the painted tissue: soft edges and noise."""
        tissue[:, 1:-1] = (tissue[:, :-2] + tissue[:, 2:]) / 4 + tissue[:, 1:-1] / 2
        tissue[..., 1:-1] = (tissue[..., :-2] + tissue[..., 2:]) / 4 + tissue[..., 1:-1] / 2
        voxels = tissue + np.float32(noise) * self.texture(0.6)
        if acquisition.modality == "MR":
            voxels = np.abs(voxels)
        return Volume(np.rint(voxels).astype(np.int16), self.geometry, acquisition)

    def mask(self, shape: Shape) -> Mask:
        return Mask.trimmed(shape, self.geometry)

    def _scaled(self, centre: Iterable[float], radii: Iterable[float]) -> list[Field]:
        sides = zip((self.x, self.y, self.z), as_vector(centre), as_vector(radii), strict=True)
        return [(side - at) / radius for side, at, radius in sides]


@cache
def _noise_bank(grain: float) -> Field:
    """Smoothing fresh noise for every scan would take longer than all the painting, so scans cut theirs from this."""
    noise = np.random.default_rng(round(grain * 10)).standard_normal(_BANK_SHAPE, np.float32)
    frequency = np.hypot(np.fft.fftfreq(_BANK_SHAPE[1])[:, None], np.fft.rfftfreq(_BANK_SHAPE[2]))
    smooth = np.fft.irfft2(np.fft.rfft2(noise) * np.exp(-2 * (np.pi * grain * frequency) ** 2).astype(np.float32))
    smooth += min(grain / 2, 1) * np.roll(smooth, 1, axis=0)
    return (smooth / smooth.std()).astype(np.float32)
