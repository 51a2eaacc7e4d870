"""Images that are already in memory: SimpleITK's, nibabel's and radcore's own."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radcore.domain.findings import Refusal
from radcore.domain.images import Acquisition, Mask, Volume
from radcore.imaging import grids, limits
from radcore.imaging.formats import nifti
from radcore.imaging.formats.stored import not_grey, rescaled
from radcore.imaging.scans import Block, Scan, Series, Wanted


def read(image: Any, subject: str) -> list[Series]:
    if isinstance(image, Volume | Mask):
        return _series(image, [image.voxels], _own(image, subject))
    if hasattr(image, "GetDirection"):
        return _from_simpleitk(image, subject)
    if hasattr(image, "dataobj"):
        return _from_nibabel(image, subject)
    message = f"A {type(image).__name__} has no voxel size or position."
    raise Refusal("unknown-format", subject, message, "Give a path, a SimpleITK image or a nibabel image.")


def _own(image: Volume | Mask, subject: str) -> partial[Scan]:
    scan = partial(Scan, subject, image.geometry.cropped(image.box))
    return partial(scan, acquisition=image.acquisition) if isinstance(image, Volume) else scan


def _from_simpleitk(image: Any, subject: str) -> list[Series]:
    import SimpleITK as sitk

    if image.GetNumberOfComponentsPerPixel() > 1:
        raise not_grey(subject, "colours, vectors or layers")
    if "label" in image.GetPixelIDTypeAsString():
        image = sitk.LabelMapToLabel(image)
    geometry, acquisition = grids.of_itk(subject, image), Acquisition(is_2d=image.GetDimension() == 2)
    volumes = sitk.GetArrayViewFromImage(image).reshape(-1, *geometry.shape)
    return _series(image, list(volumes), partial(Scan, subject, geometry, acquisition=acquisition))


def _from_nibabel(image: Any, subject: str) -> list[Series]:
    import nibabel as nib

    columns, rows, depth, volumes, *components = [*map(int, image.shape), 1, 1, 1]
    limits.check_size(subject, (depth, rows, columns), volumes)
    try:
        voxels = np.asanyarray(image.dataobj)
    except (OSError, EOFError) as error:
        raise Refusal("damaged-file", subject, f"Its file cannot be read: {error}", "Export it again.") from None
    if np.prod(components) > 1:
        raise not_grey(subject, "vectors or colours")
    # A new image takes the affine into its header, which may be of another format or out of date.
    kind = nib.Nifti2Image if isinstance(image, nib.Nifti2Image) else nib.Nifti1Image
    header = kind(voxels, image.affine, image.header).header
    scan = nifti.placed(subject, nifti.parse(subject, header.binaryblock))
    return _series(image, list(voxels.reshape(columns, rows, depth, volumes).T), scan)


def _series(owner: object, volumes: list[NDArray[Any]], scan: Callable[..., Scan]) -> list[Series]:
    found = []
    for number, voxels in enumerate(volumes, 1):
        one = scan(blocks=partial(_blocks, owner, voxels))
        if voxels.dtype.kind not in "biuf":
            raise not_grey(one.subject, "colours or complex numbers")
        found.append(Series(f"volume {number}", one.itself, (str(number),)))
    return found


def _blocks(owner: object, voxels: NDArray[Any], wanted: Wanted) -> Iterator[Block]:
    """``owner`` is held because SimpleITK's views do not keep their image alive."""
    yield 0, rescaled(voxels, 1, 0)
