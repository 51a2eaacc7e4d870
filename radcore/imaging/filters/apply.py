"""One entry for every filter: which voxels it reads, and the images that it makes."""

import math
from collections.abc import Iterator

import numpy as np

from radcore.domain.geometry import Box, Geometry, box_between, corner_of
from radcore.domain.images import Volume
from radcore.imaging.filters import laplacian, laws, rescaling, separable
from radcore.imaging.filters.binary_patterns import binary_pattern
from radcore.imaging.taps import Array
from radcore.schemas import filters as specs
from radcore.schemas.filters import Filter


def voxels_read(spec: Filter, geometry: Geometry, box: Box) -> Box:
    """The part of the grid that decides the response in ``box``."""
    flat, periodic = getattr(spec, "slice_axis", None), getattr(spec, "boundary", None) == "periodic"

    def side(axis: int) -> slice:
        reach, size = 0 if axis == flat else _reach(spec, geometry, axis), geometry.shape[axis]
        start, stop = box[axis].start - reach, box[axis].stop + reach
        wraps = periodic and (start < 0 or stop > size)
        return slice(0, size) if wraps else slice(max(start, 0), min(stop, size))

    return side(0), side(1), side(2)


def why_undefined(spec: Filter, geometry: Geometry) -> str | None:
    if isinstance(spec, specs.LaplacianOfGaussian) and laplacian.too_thin(spec, geometry.shape, geometry.spacing):
        return f"the image is too thin for pyradiomics' filter of {spec.sigma_mm:g} mm"
    return None


def filtered(spec: Filter, volume: Volume, box: Box) -> Iterator[tuple[str, Array]]:
    """Each of the filter's images over ``box``, with its name."""
    if spec.kind == "original":
        yield spec.names[0], volume.within(box)
        return
    read, spacing = voxels_read(spec, volume.geometry, box), volume.geometry.spacing
    voxels, corner = volume.within(read), corner_of(read)
    sides = list(zip(box, corner, strict=True))
    keep = box_between([side.start - at for side, at in sides], [side.stop - at for side, at in sides])
    if isinstance(spec, specs.Wavelet):
        from radcore.imaging.filters.wavelets import sub_bands

        yield from sub_bands(spec, voxels, keep)
        return
    if isinstance(spec, specs.Pointwise):
        yield spec.names[0], rescaling.rescaled(spec.kind, voxels, keep)
        return
    if isinstance(spec, specs.LaplacianOfGaussian):
        yield spec.names[0], laplacian.laplacian(spec, voxels, spacing, keep)
        return
    voxels = voxels.astype(np.float64, order="C", copy=False)
    match spec:
        case specs.Gradient():
            image = rescaling.gradient(voxels, spacing if spec.use_spacing else (1.0, 1.0, 1.0), keep)
        case specs.Mean():
            image = laws.mean(spec, voxels, keep)
        case specs.Laws():
            image = laws.laws(spec, voxels, keep)
        case specs.BinaryPattern2D():
            image = binary_pattern(spec, voxels, keep, corner)
        case specs.Gabor():
            from radcore.imaging.filters.gabor import gabor

            image = gabor(spec, voxels, spacing, keep)
    yield spec.names[0], image


def _reach(spec: Filter, geometry: Geometry, axis: int) -> int:
    match spec:
        case specs.Pointwise():
            return 0 if spec.kind == "original" else geometry.shape[axis]
        case specs.Gradient():
            return 1
        case specs.Mean():
            return spec.size // 2
        case specs.Laws():
            return laws.KERNEL_REACH + (spec.energy_distance or 0)
        case specs.LaplacianOfGaussian():
            return laplacian.reach(spec, geometry.spacing[axis])
        case specs.BinaryPattern2D():
            return math.ceil(spec.radius)
        case specs.Gabor():
            from radcore.imaging.filters import gabor

            return gabor.reach(spec, geometry.spacing[axis])
        case specs.Wavelet():
            from radcore.imaging.filters import wavelets

            return separable.reach(wavelets.chains(spec)["L"])
