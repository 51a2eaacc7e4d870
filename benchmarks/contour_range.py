"""How often the contour range of one radiologist's mask holds the risk from another's, on LIDC's nodules.

python -m benchmarks.contour_range [MODEL ...]

The range's width was tuned on patients whose numbers do not divide by 5. This measures it on those that do.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from benchmarks.timing import print_table
from radcore.imaging.load import load_region
from radcore.predict.assess import Consent
from radcore.predict.model_file import read_model
from radcore.schemas.model import Model
from radcore.services.review.contour import ContourRange, contour_range, redrawn_features
from radcore.services.review.open_case import open_new
from radcore.services.scoring.case import blank_case, with_images
from radcore.services.scoring.from_files import declared
from tests.support.needs import SHARED_DATA

FOLDER = SHARED_DATA / "lidc_nodules"


def readings(model: Model) -> Iterator[list[tuple[float, ContourRange]]]:
    """For each test nodule, each radiologist's risk and its range."""
    masks = defaultdict(list)
    for path in sorted((FOLDER / "reader_masks").glob("LIDC-IDRI-???[05]_*.nii.gz")):
        masks[path.name.partition("_reader")[0]].append(path)
    for nodule, paths in masks.items():
        found = []
        for path in paths:
            volume, mask, _ = load_region(FOLDER / "image" / f"{nodule}.nii.gz", path)
            images = with_images(blank_case(), {("", ""): {"": (declared(volume, "CT"), mask)}})
            case = open_new(None, images, model, "")
            shown = case.assess(Consent(far_outside=True))
            if shown.risk and (span := contour_range(shown, redrawn_features(case), None)):
                found.append((shown.risk.value, span))
        yield found


def coverage(model: Model) -> tuple[int, float, float]:
    """The ordered pairs of radiologists, the share in which one's range holds the other's risk, and its mean width."""
    pairs = [pair for nodule in readings(model) for pair in permutations(nodule, 2)]
    held = [span.low <= risk <= span.high for (_, span), (risk, _) in pairs]
    return len(pairs), float(np.mean(held)), float(np.mean([span.high - span.low for (_, span), _ in pairs]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["lidc-nodule-malignancy"])
    found = ((name, *coverage(read_model(name))) for name in parser.parse_args().models)
    rows = ([name, str(pairs), f"{held:.1%}", f"{100 * width:.0f}"] for name, pairs, held, width in found)
    print_table(["Model", "Pairs of readers", "Held", "Mean width (points)"], rows)


if __name__ == "__main__":
    main()
