"""Which of a folder's scans without a mask are worth a contour. Each that is not gets its reason."""

import re
from collections import defaultdict
from collections.abc import Mapping

from radcore.domain.findings import Finding, Refusal
from radcore.domain.names import folded
from radcore.domain.regions import RoiKey
from radcore.imaging.labels import check_is_scan
from radcore.imaging.layout.inventory import Item, left_over, refused
from radcore.imaging.layout.names import role_of
from radcore.imaging.sources import stored_series

NO_MASK = "no-mask"

_BY_PRODUCT = re.compile(
    r"(?<![a-z])(?:locali[sz]er|scout|topogram|scanogram|surview|mip|dose[ _-]?(?:report|info|record)"
    r"|screen[ _-]?(?:save|shot)|(?:pre)?monitoring|smart[ _-]?prep)s?(?![a-z])",
    re.IGNORECASE,
)


def without_mask(image: Item, why: str = "") -> Finding:
    remedy = "Add its mask, or pair it with one by hand or in a manifest."
    if why:
        remedy = "To contour it all the same, add it by hand or list it in a manifest."
    return left_over(image.shown, NO_MASK, f"This scan has no mask{why and f', and {why}'}.", remedy)


def unfit_to_contour(image: Item, beside_volumes: bool) -> Finding | None:
    if image.fault:
        return image.fault
    is_flat, name = image.depth == 1, image.description if image.identity else image.parts[-1]
    if image.is_auxiliary or (is_flat and beside_volumes) or _BY_PRODUCT.search(name):
        return without_mask(image, "looks like a localiser, a report or a screenshot")
    if is_flat and not image.identity:
        return without_mask(image, "is a picture")
    if not image.identity and role_of(image.parts[-2:]):  # any other was told by its values already
        try:
            check_is_scan(stored_series(image.source)[0].open())
        except Refusal as refusal:
            return refused(image.shown, refusal)
    return None


def one_of_each(keys: Mapping[Item, RoiKey]) -> tuple[dict[Item, RoiKey], list[Finding]]:
    """Of several scans under one key, the original DICOM series with most slices. Others are not chosen between."""
    rivals, chosen, left = defaultdict(list), {}, list[Finding]()
    for image, key in keys.items():
        rivals[key.place, folded(key.series)].append(image)
    for own in rivals.values():
        if own[1:] and not all(image.identity for image in own):
            left += [without_mask(image, "its name does not tell it from another") for image in own]
            continue
        best = max(own, key=lambda image: (not image.is_derived, image.depth))
        chosen[best] = keys[best]
        left += [without_mask(image, f"{best.shown} was taken in its place") for image in own if image is not best]
    return chosen, left
