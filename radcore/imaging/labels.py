"""The regions of a label map."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radcore.domain.findings import Finding, Refusal
from radcore.domain.geometry import Index, as_index, corner_of
from radcore.domain.images import Mask, bounding_box
from radcore.imaging import limits
from radcore.imaging.alignment import aligned, laid_over
from radcore.imaging.scans import Block, Scan, Segment, Series, Wanted, every_slice

_DRIFT = 1e-3  # how far resampling or scaling may have moved a label from a whole number

Piece = tuple[Index, NDArray[Any], set[int]]  # where its first voxel lies, its labels, and those that occur


def segments_in(layers: Sequence[Series]) -> list[Segment]:
    """Each label of each layer that marks at least one voxel."""
    regions = []
    for layer in layers:
        scan = layer.open()
        pieces, values = _labelled(scan)
        for value in values:
            plain = f"{layer.name}, label {value}" if len(layers) > 1 else str(value)
            name = layer.segments.get(value, plain)
            detail = plain if len(layers) > 1 else f"label {value}"
            place = partial(_place, scan, pieces, value, len(values) == 1, name)
            regions.append(
                Segment(
                    name,
                    place,
                    partial(_own_grid, scan),
                    (plain, str(value), *(layer.aliases[1:] if len(layers) > 1 else ())),
                    detail if name != plain else "",
                )
            )
    return regions


def is_label_map(scan: Scan) -> bool:
    """Whether its values are a few whole numbers. An image gives itself away within its first slices."""
    values = set[float]()
    for _, block in scan.blocks(every_slice):
        if block.max() or block.min():
            values.update(np.unique(block[block != 0]).tolist())
            if len(values) > limits.USUAL_MOST_LABELS or not all(
                value > 0 and abs(value % 1 - 0.5) > 0.5 - _DRIFT for value in values
            ):
                return _binarised(scan) is not None
    return True


def check_is_scan(scan: Scan) -> None:
    """For an image that comes without a mask, so that nothing else would show it to be one."""
    if is_label_map(scan):
        message = "Its values are a few whole numbers, so it is a mask and not a scan."
        raise Refusal("not-an-image", scan.subject, message, "Give it as the mask of its scan.")


def _labelled(scan: Scan) -> tuple[list[Piece], list[int]]:
    """As ``_occupied``, but a file of two values that are no labels has the one label 1."""
    try:
        pieces, values = _occupied(scan)
    except Refusal as refusal:
        if refusal.finding.code != "not-a-mask" or (binary := _binarised(scan)) is None:
            raise
        return _occupied(binary)
    return _occupied(binary) if not values and (binary := _binarised(scan)) else (pieces, values)


def _binarised(scan: Scan) -> Scan | None:
    """The mask as 0 and 1, if it has two values and it is plain which is the region.

    That is so for 0 beside a scaled 1 (such as 1/255) or a signed 255 (-1), and for 1 on a negative background.
    """
    values = set[float]()
    for _, block in scan.blocks(every_slice):
        values.update(np.unique(block[~np.isnan(block)]).tolist())
        if len(values) > 2:
            return None
    if len(values) < 2 or not np.isfinite(list(values)).all():
        return None
    low, high = sorted(values)
    if not (low == 0 or (low < 0 and high == 1) or (low, high) == (-1, 0)):
        return None
    region = high or low

    def blocks(wanted: Wanted) -> Iterator[Block]:
        return ((start, (block == region).view(np.uint8)) for start, block in scan.blocks(wanted))

    return replace(scan, blocks=blocks)


def _occupied(scan: Scan) -> tuple[list[Piece], list[int]]:
    """The parts of the label map that are not background, and the labels in them."""
    pieces, values = [], set[int]()
    for start, block in scan.blocks(every_slice):
        if piece := _piece(scan.subject, block, (start, 0, 0)):
            values |= piece[2]
            _check_labels(scan.subject, values)
            pieces.append(piece)
    return pieces, sorted(map(int, values))


def _piece(subject: str, block: NDArray[Any], corner: Index) -> Piece | None:
    if block.dtype.kind == "f":
        if (box := bounding_box(np.abs(block) > _DRIFT)) is None:  # NaN is background
            return None
        labels = _whole_numbers(subject, np.where(np.abs(block[box]) > _DRIFT, block[box], 0))
    elif (box := bounding_box(block)) is None:
        return None
    else:
        labels = block[box].copy()
    highest = labels.item(labels.argmax())
    is_alone = np.count_nonzero(labels == highest) == np.count_nonzero(labels) and highest > 0
    own = {highest} if is_alone else set(np.unique(labels[labels != 0]).tolist())
    return as_index(map(add, corner, corner_of(box))), labels, own


def _whole_numbers(subject: str, labels: NDArray[Any]) -> NDArray[Any]:
    rounded = np.rint(labels)
    if not np.isfinite(labels).all() or np.abs(labels - rounded).max() > _DRIFT:
        message = (
            f"It holds fractions (from {labels.min():.3g} to {labels.max():.3g}), as a probability map, a smoothed "
            "mask or an image does; a mask holds whole numbers."
        )
        raise Refusal("not-a-mask", subject, message, "Threshold it, or check that image and mask are not swapped.")
    return rounded


def _check_labels(subject: str, values: set[int]) -> None:
    if len(values) > limits.MAX_LABELS or min(values) < 0:
        message = (
            f"It looks like an image, not a mask: its values run from {min(values):g} to {max(values):g}, "
            f"where a mask has 0 for the background and at most {limits.MAX_LABELS} positive labels."
        )
        raise Refusal("not-a-mask", subject, message, "Check that image and mask are not swapped.")


def _own_grid(source: Scan, scan: Scan) -> Scan:
    return source


def _place(
    source: Scan, pieces: list[Piece], value: int, is_alone: bool, name: str, scan: Scan
) -> tuple[Mask, list[Finding]]:
    cut = Mask if is_alone else Mask.trimmed  # the pieces are already trimmed to all the labels together
    drawn = joined([cut(labels == value, source.geometry, at, name) for at, labels, own in pieces if value in own])
    if source.lacks_pixel_size or scan.lacks_pixel_size or (scan.acquisition.is_2d and scan.identity.series):
        return laid_over(drawn, source, scan), list(source.findings)
    mask, findings = aligned(drawn, source.subject, scan, source.other_form)
    return mask, [*source.findings, *findings]


def joined(parts: Sequence[Mask]) -> Mask:
    """The union of masks on one grid."""
    if len(parts) == 1:
        return parts[0]
    start = np.min([part.corner for part in parts], axis=0)
    stop = np.max([np.add(part.corner, part.voxels.shape) for part in parts], axis=0)
    voxels = np.zeros(stop - start, bool)
    for part in parts:
        depth, row, column = part.corner - start
        voxels[depth:, row:, column:][tuple(map(slice, part.voxels.shape))] |= part.voxels
    return Mask(voxels, parts[0].geometry, as_index(start), parts[0].name)
