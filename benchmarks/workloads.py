"""The lesions and settings on which feature extraction is timed."""

import csv
import math
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from radcore.domain.geometry import Geometry, as_index
from radcore.domain.images import Mask, Volume
from radcore.imaging.itk import as_itk_image
from radcore.imaging.load import load_region

SIZES = {"S": 1_000, "M": 50_000, "L": 1_000_000}
SCAN = Geometry((150, 512, 512), (2.5, 0.75, 0.75))
MARGIN_MM = 15
SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

_PARAMETERS = {
    "A": ("plain.yaml", "imageType:\n  Original: {}\nsetting:\n  binWidth: 25\n"),
    "B": (
        "filtered.yaml",
        "imageType:\n  Original: {}\n  Wavelet: {}\n  LoG: {sigma: [1.0, 2.0, 3.0]}\n"
        "setting:\n  binWidth: 25\n  resampledPixelSpacing: [1, 1, 1]\n",
    ),
    "C": (
        "ibsi.toml",
        '[measurement]\nfeatures = ["ibsi"]\nnaming = "ibsi"\nconventions = "ibsi"\nbinning = { width = 25 }\n',
    ),
}


def parameter_file(workload: str, folder: Path) -> str:
    """A is pyradiomics' 107 features, B adds 11 filtered images at 1 mm, and C is all of IBSI's features in 3D."""
    name, text = _PARAMETERS[workload]
    (folder / name).write_text(text, encoding="utf-8")
    return str(folder / name)


def as_images(volume: Volume, mask: Mask) -> tuple[sitk.Image, sitk.Image]:
    """The scan and its label map, as a user holds them."""
    labels = mask.within(volume.box).view(np.uint8)
    return as_itk_image(volume.voxels, volume.geometry), as_itk_image(labels, volume.geometry)


def synthetic_lesion(voxels: int, whole_scan: bool = False) -> tuple[Volume, Mask]:
    """A lobulated, patchy lesion of that many voxels in noisy soft tissue: with a margin, or in a whole CT scan."""
    radius = (voxels * SCAN.voxel_volume * 3 / (4 * math.pi)) ** (1 / 3)
    grid = SCAN
    if not whole_scan:
        grid = Geometry(as_index(2 * (1.25 * radius + MARGIN_MM) / np.array(SCAN.spacing)), SCAN.spacing)
    sides = zip(grid.shape, grid.spacing, strict=True)
    z, y, x = np.ix_(*(((np.arange(count) - count / 2 + 0.3) * step).astype(np.float32) for count, step in sides))
    distance = np.sqrt(z * z + y * y + x * x)
    reach = distance / (1 + 0.2 * np.sin(5 * x / distance + 1) * np.cos(4 * y / distance) * np.cos(3 * z / distance))
    inside = reach <= np.partition(reach.ravel(), voxels - 1)[voxels - 1]
    patches = 30 * np.sin(x / 4) * np.sin(y / 5 + 1) * np.cos(z / 6)
    noise = 20 * np.random.default_rng(0).standard_normal(grid.shape, np.float32)
    image = np.rint(30 + noise + inside * (40 + patches)).astype(np.int16)
    return Volume(image, grid), Mask.trimmed(inside, grid)


def real_lesion(size: str, data: Path) -> tuple[Volume, Mask]:
    """The public lesion nearest that size: a lung nodule on CT for S, and otherwise a sarcoma on MRI."""
    table = data / ("lidc_nodules/labels.csv" if size == "S" else "sts_sarcoma/manifest.csv")
    with table.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row.get("modality", "MR").startswith("MR")]
    row = min(rows, key=lambda row: abs(int(row["roi_voxels"]) - SIZES[size]))
    volume, mask, _ = load_region(table.parent / row["image"], table.parent / row["mask"])
    return volume, mask
