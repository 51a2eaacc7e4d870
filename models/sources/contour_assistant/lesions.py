"""The public lesions that the assistant learns from and is tested on, and the strokes that a reader would draw."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import ndimage

from radcore.domain.geometry import as_index, as_vector
from radcore.domain.images import Volume
from radcore.imaging.load import load_image

# Which patients, by their numbers. Designs are compared on the validation patients, who are training patients too.
NODULE_PATIENTS: dict[str, Callable[[int], bool]] = {
    "test": lambda number: number % 5 == 0,
    "training": lambda number: number % 5 != 0,
    "validation": lambda number: number % 5 == 1,
    "development": lambda number: number % 5 > 1,
}
SARCOMA_PATIENTS: dict[str, Callable[[int], bool]] = {
    "test": lambda number: number % 3 == 0,
    "training": lambda number: number % 3 != 0,
    "validation": lambda number: number % 6 == 1,
    "development": lambda number: number % 3 != 0 and number % 6 != 1,
}


@dataclass(frozen=True, eq=False)
class Outline:
    """One reader's mask of the whole grid, whose first axis is taken to run across the slices."""

    voxels: np.ndarray
    spacing: np.ndarray

    @cached_property
    def slices(self) -> np.ndarray:
        return np.flatnonzero(self.voxels.any(axis=(1, 2)))

    @cached_property
    def diameters(self) -> np.ndarray:
        """The two ends of each slice's longest diameter, from edge to edge, in millimetres along the grid's axes."""
        found = []
        for index in self.slices:
            rows = np.flatnonzero(self.voxels[index].any(axis=1))
            lines = self.voxels[index, rows]
            columns = np.r_[lines.argmax(axis=1), lines.shape[1] - 1 - lines[:, ::-1].argmax(axis=1)]
            rim = np.tile(rows, 2) * self.spacing[1] + 1j * columns * self.spacing[2]
            first, last = rim[list(divmod(np.abs(rim[:, None] - rim).argmax(), len(rim)))]
            beyond = ((last - first) / abs(last - first) if last != first else 1j) * self.spacing[1] / 2
            found.append([(index * self.spacing[0], end.real, end.imag) for end in (first - beyond, last + beyond)])
        return np.array(found)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.linalg.norm(self.diameters[:, 1] - self.diameters[:, 0], axis=1)

    def strokes(self, rng: np.random.Generator, jitter: float = 0.05, shortest: float = 0.9) -> np.ndarray:
        """The ends of two strokes, as indices. Each end slips by ``jitter`` of its stroke's length, as an SD.

        The first is the diameter of any slice that comes near the longest. The second passes through the middle of
        the first, so it tells only the lowest and the highest slice.
        """
        candidates = np.flatnonzero(self.lengths >= shortest * self.lengths.max())
        chosen = candidates[rng.integers(len(candidates))]
        first = self.diameters[chosen].copy()
        first[:, 1:] += rng.normal(0, max(jitter * self.lengths[chosen], self.spacing[1] / 2), (2, 2))
        second = np.tile(first.mean(axis=0), (2, 1))
        second[:, 0] = (self.slices[[0, -1]] + np.array([-0.5, 0.5])) * self.spacing[0]
        second[:, 0] += rng.normal(0, max(jitter * np.ptp(second[:, 0]), self.spacing[0] / 4), 2)
        return np.array([first, second]) / self.spacing


@dataclass(frozen=True, eq=False)
class Lesion:
    name: str
    kind: str
    image: Volume
    masks: list[np.ndarray]  # one for each reader
    invented: int = 0  # slices at each end

    def outline(self, reader: int) -> Outline:
        return Outline(self.masks[reader], np.array(self.image.geometry.spacing))

    def extended(self, below: np.ndarray, above: np.ndarray) -> "Lesion":
        """With as many invented slices below as above, in which no reader drew."""
        grid, count = self.image.geometry, len(below)
        voxels = np.concatenate([below, self.image.voxels, above], dtype=np.float32)
        grid = replace(grid, shape=as_index(voxels.shape), origin=as_vector(grid.positions([-count, 0, 0])))
        masks = [np.pad(mask, [(count, count), (0, 0), (0, 0)]) for mask in self.masks]
        return replace(self, image=Volume(voxels, grid), masks=masks, invented=count)


def read_lesion(name: str, kind: str, image: Path, mask: Path) -> Lesion:
    """The largest connected part of all that the mask marks."""
    parts, _ = ndimage.label(load_image(mask)[0].voxels > 0, np.ones((3, 3, 3)))
    return Lesion(name, kind, load_image(image)[0], [parts == np.bincount(parts[parts > 0]).argmax()])


def sarcomas(data: Path, patients: str) -> Iterator[Lesion]:
    for image in sorted((data / "sarcoma_wide").glob("STS_*_image.nii.gz")):
        name = image.name.removesuffix("_image.nii.gz")
        _, number, modality, *_ = name.split("_")
        if SARCOMA_PATIENTS[patients](int(number)):
            yield read_lesion(name, modality, image, image.with_name(f"{name}_mask.nii.gz"))


def nodules(data: Path, patients: str, least_readers: int = 1) -> Iterator[Lesion]:
    """As they were cropped: the slices end where the nodule does, or nearly."""
    folder = data / "lidc_nodules"
    for row in csv.DictReader((folder / "labels.csv").read_text(encoding="utf-8").splitlines()):
        name, readers = row["lesion_id"], int(row["reader_masks"])
        if readers >= least_readers and NODULE_PATIENTS[patients](int(row["patient_id"][-4:])):
            paths = sorted((folder / "reader_masks").glob(f"{name}_reader*.nii.gz"))
            masks = [load_image(path)[0].voxels > 0 for path in paths]
            yield Lesion(name, "nodule", load_image(folder / row["image"])[0], masks)
