"""How well the contour assistant outlines lesions, and what its masks do to the shipped nodule model's risk.

python -m benchmarks.contours [dice] [risk] [speed]

Strokes are simulated from a reader's mask, with each end off by 5% of the stroke's length. Each of a nodule's four
radiologists gives a stroke, and its mask is scored against the other three, as is that radiologist's own.
"""

import argparse
import tracemalloc
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

import radcore
from benchmarks.timing import best_times, print_table
from models.sources.contour_assistant.lesions import Lesion, nodules, read_lesion, sarcomas
from radcore.contouring.assistant import outline
from radcore.contouring.network import WEIGHTS
from radcore.contouring.strokes import frame_of
from radcore.domain.geometry import Geometry
from radcore.domain.images import Mask, Volume
from tests.support.needs import SHARED_DATA

NEVER_TRAINED_ON = {
    "kidney 1": ("renal_three_phase/KiTS-00000/arterial.nii.gz", "renal_three_phase/KiTS-00000/arterial_mask.nii.gz"),
    "kidney 2": ("renal_three_phase/KiTS-00001/arterial.nii.gz", "renal_three_phase/KiTS-00001/arterial_mask.nii.gz"),
    "brain 1": ("pyradiomics_cases/brain1_image.nrrd", "pyradiomics_cases/brain1_label.nrrd"),
    "brain 2": ("pyradiomics_cases/brain2_image.nrrd", "pyradiomics_cases/brain2_label.nrrd"),
    "glioblastoma": ("formats_tcia/gbm_T2.nii.gz", "formats_tcia/gbm_T2_multilabel_mask.nii.gz"),
    "breast": ("pyradiomics_cases/breast1_image.nrrd", "pyradiomics_cases/breast1_label.nrrd"),
}
DRAWS_OF_FEW = 10  # strokes on each of those, as so few lesions would leave the mean to chance
METHODS = ("One stroke", "Two strokes", "Ellipsoid, one", "Ellipsoid, two")


def never_trained_on() -> Iterator[Lesion]:
    for name, (image, mask) in NEVER_TRAINED_ON.items():
        yield read_lesion(name, name, SHARED_DATA / image, SHARED_DATA / mask)


def padded(nodule: Lesion) -> Lesion:
    """Gives a mask room to be wrong beyond the crop: its end slices go on, with noise and without the nodule.

    Training continues the crops in another way, so the network cannot have learnt this seam.
    """
    image = np.clip(nodule.image.voxels, -1024, 1500)
    count = int(nodule.outline(0).lengths.max() / nodule.image.geometry.spacing[0]) + 2
    marked, rng, ends = np.any(nodule.masks, axis=0), np.random.default_rng(0), []
    for plane, last_two in ((image[0], marked[:2]), (image[-1], marked[-2:])):
        hole = ndimage.binary_dilation(last_two.any(axis=0), iterations=2)
        nearest = ndimage.distance_transform_edt(hole, return_distances=False, return_indices=True)
        noise = ndimage.gaussian_filter(rng.normal(0, 50, (count, *hole.shape)), 0.7, axes=(1, 2))
        ends.append(plane[*nearest] + noise)
    return nodule.extended(*ends)


def drawn(lesion: Lesion, draws: int = 1) -> Iterator[tuple[int, np.ndarray]]:
    """Each reader in turn, and two strokes on that reader's mask."""
    rng = np.random.default_rng(zlib.crc32(lesion.name.encode()))
    for reader in range(len(lesion.masks)):
        traced = lesion.outline(reader)
        for _ in range(draws):
            yield reader, lesion.image.geometry.positions(traced.strokes(rng))


def ellipsoid(grid: Geometry, strokes: np.ndarray) -> np.ndarray:
    """What the strokes give without the image. Lesions are a little narrower than they are long."""
    frame = frame_of(strokes, grid, 0)
    radii = 0.97 / 2 * np.array([frame.height or 0.85 * frame.length, 0.8 * frame.length, frame.length])
    offsets = (grid.positions(np.moveaxis(np.indices(grid.shape), 0, -1)) - frame.centre) @ frame.axes.T
    return np.square(offsets / radii).sum(axis=-1) < 1


def dice(first: np.ndarray, second: np.ndarray) -> float:
    return 2 * np.count_nonzero(first & second) / (np.count_nonzero(first) + np.count_nonzero(second))


def scores(lesion: Lesion, draws: int = 1, weights: Path = WEIGHTS) -> np.ndarray:
    """A row for each draw: the Dice of each method, and then of the reader, where there are others."""
    rows, grid = [], lesion.image.geometry
    for reader, strokes in drawn(lesion, draws):
        masks = [outline(lesion.image, strokes[:count], weights=weights).within(grid.box) for count in (1, 2)]
        masks += [*(ellipsoid(grid, strokes[:count]) for count in (1, 2)), lesion.masks[reader]]
        others = [mask for number, mask in enumerate(lesion.masks) if number != reader] or lesion.masks
        rows.append([np.mean([dice(mask, other) for other in others]) for mask in masks])
    return np.array(rows)


def dice_rows(patients: str, weights: Path) -> Iterator[list[str]]:
    def rows(title: str, lesions: Iterator[Lesion], draws: int = 1) -> Iterator[list[str]]:
        by_kind = defaultdict(list)
        for lesion in lesions:
            by_kind[lesion.kind].append(scores(lesion, draws, weights))
        groups = {title: [one for kind in by_kind.values() for one in kind], **(by_kind if len(by_kind) > 1 else {})}
        for name, group in groups.items():
            table = np.concatenate(group)
            cells = [f"{column.mean():.3f} ({np.mean(column < 0.5):.1%})" for column in table.T]
            yield [name, str(len(group)), *cells[:-1], cells[-1] if table[:, -1].min() < 1 else ""]

    yield from rows("Nodules", map(padded, nodules(SHARED_DATA, patients, least_readers=4)))
    yield from rows("Sarcomas", sarcomas(SHARED_DATA, patients))
    if patients == "test":
        yield from rows("Never trained on", never_trained_on(), DRAWS_OF_FEW)


def risk_rows(patients: str, weights: Path) -> Iterator[list[str]]:
    """Each mask's risk less that from each of the other three readers, in points. Masks are cut to the real slices."""
    model, differences = radcore.load_model("lidc-nodule-malignancy"), []
    assess = partial(model.assess, modality="CT", fill_missing=True, allow_far_outside=True)

    def risk(nodule: Lesion, mask: np.ndarray) -> float:
        return 100 * assess(image=nodule.image, mask=Mask.trimmed(mask, nodule.image.geometry))[1]["risk"][0]

    for nodule in nodules(SHARED_DATA, patients, least_readers=4):
        whole, grid = padded(nodule), nodule.image.geometry
        real = (slice(whole.invented, whole.invented + grid.shape[0]), *grid.box[1:])
        by_hand, rows = [risk(nodule, mask) for mask in nodule.masks], []
        for reader, strokes in drawn(whole):
            masks = [outline(whole.image, strokes[:count], weights=weights).within(real) for count in (1, 2)]
            risks = [*(risk(nodule, mask) for mask in masks), by_hand[reader]]
            rows.append(np.subtract.outer(risks, np.delete(by_hand, reader)))
        differences.append(np.hstack(rows))
    by_method = np.swapaxes(differences, 0, 1)
    for name, found in zip((*METHODS[:2], "The radiologist"), by_method, strict=True):
        sizes = np.abs(found).mean(), np.quantile(np.abs(found), 0.95)
        excess = (np.abs(found) - np.abs(by_method[-1])).mean(axis=1)
        margin = 1.96 * excess.std(ddof=1) / np.sqrt(len(excess))
        compared = [f"{excess.mean():+.2f} ± {margin:.2f}", f"{found.mean():+.1f}"] if excess.any() else ["", ""]
        yield [name, str(len(found)), *(f"{size:.2f}" for size in sizes), *compared]


def speed_rows() -> Iterator[list[str]]:
    """On a 512 × 512 × 300 CT in memory."""
    grid = Geometry((300, 512, 512), (1.0, 0.7, 0.7))
    noise = np.random.default_rng(0).integers(-20, 20, grid.shape, np.int16)
    centre = grid.positions(np.divide(grid.shape, 2))
    for diameter in (10, 40, 150):
        z, y, x = (np.square((np.ogrid[:n] - n / 2) * step) for n, step in zip(grid.shape, grid.spacing, strict=True))
        ball = y[:, None] + x < (diameter**2 / 4 - z)[:, None, None]
        image = Volume(noise + np.int16(60) * ball, grid)
        call = partial(outline, image, [centre + np.outer([-0.5, 0.5], [0.8, 0.6, 0]) * diameter])
        seconds = best_times({"": call})[""]
        tracemalloc.start()
        call()
        yield [f"{diameter} mm", f"{seconds:.2f}", f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f}"]
        tracemalloc.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["dice", "risk", "speed"])
    parser.add_argument("--patients", choices=["test", "validation"], default="test")
    parser.add_argument("--weights", type=Path, default=WEIGHTS)
    given = parser.parse_args()
    if "dice" in given.parts:
        header = ["Mean Dice (share under 0.5)", "Lesions", *METHODS, "The radiologist"]
        print_table(header, dice_rows(given.patients, given.weights))
    if "risk" in given.parts:
        header = ["Risk against the other readers'", "Nodules", "Mean difference", "95th percentile"]
        print_table([*header, "Excess (95% CI)", "Bias"], risk_rows(given.patients, given.weights))
    if "speed" in given.parts:
        print_table(["Lesion", "Seconds", "Peak memory (MB)"], speed_rows())


if __name__ == "__main__":
    main()
