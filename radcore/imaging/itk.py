"""Arrays as SimpleITK images."""

from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from radcore.domain.geometry import Geometry


def as_itk_image(voxels: NDArray[Any], geometry: Geometry) -> sitk.Image:
    """``voxels`` start at the first corner of ``geometry``."""
    image = sitk.GetImageFromArray(voxels.astype(voxels.dtype.newbyteorder("="), copy=False))
    image.SetSpacing(geometry.spacing[::-1])
    image.SetOrigin(geometry.origin)
    image.SetDirection(np.transpose(geometry.axes[::-1]).ravel().tolist())
    return image


def resampled_by_itk(
    voxels: NDArray[Any], geometry: Geometry, old: Geometry, new: Geometry, first: NDArray[Any], interpolator: str
) -> NDArray[Any]:
    """The ``new`` grid starts at the fractional index ``first`` of the ``old`` one, placed with ITK's own rounding."""
    image, resampler = as_itk_image(voxels, geometry), sitk.ResampleImageFilter()
    frame = as_itk_image(np.zeros((1, 1, 1), np.uint8), old)
    resampler.SetNumberOfThreads(1)
    resampler.SetNumberOfWorkUnits(1)
    resampler.SetSize(new.shape[::-1])
    resampler.SetOutputSpacing(new.spacing[::-1])
    resampler.SetOutputOrigin(frame.TransformContinuousIndexToPhysicalPoint(first[::-1].tolist()))
    resampler.SetOutputDirection(frame.GetDirection())
    resampler.SetInterpolator(getattr(sitk, interpolator))
    return sitk.GetArrayFromImage(resampler.Execute(image))
