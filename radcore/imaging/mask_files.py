"""A mask on its whole grid, as other programs take it."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import SimpleITK as sitk

from radcore.domain.findings import Refusal
from radcore.domain.images import Mask
from radcore.imaging.itk import as_itk_image

_EXTENSIONS = (".nii", ".nii.gz", ".nrrd")


def mask_image(mask: Mask) -> sitk.Image:
    return as_itk_image(mask.within(mask.geometry.box).view(np.uint8), mask.geometry)


def mask_extension(name: str) -> str:
    """Refuses a file's name unless it names a format that masks are written in."""
    for extension in _EXTENSIONS:
        if name.lower().endswith(extension):
            return extension
    remedy = f"End its name with one of {', '.join(_EXTENSIONS)}."
    raise Refusal("unknown-format", name, "A mask cannot be written in this format.", remedy)


def mask_bytes(mask: Mask, name: str) -> bytes:
    """The contents of a file called ``name``."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch) / f"mask{mask_extension(name)}"
        sitk.WriteImage(mask_image(mask), path, useCompression=True)
        return path.read_bytes()
