"""Reading paired files as regions. Each scan is read once, however many masks it has."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial

from radcore.domain.findings import Refusal
from radcore.domain.shortages import DISK_FULL
from radcore.imaging.labels import check_is_scan
from radcore.imaging.load import ReadSegments, check_placement, choose_segment, marked_segments, read_box
from radcore.imaging.pairs import Pair, scan_of, siblings_of
from radcore.imaging.placement import part_holding, place_segment
from radcore.imaging.scans import Identity, Scan, Series
from radcore.imaging.sources import list_series
from radcore.services.pools.workers import unexpected
from radcore.workspace import regions, voxels
from radcore.workspace.failures import explained
from radcore.workspace.folder import StudyFolder
from radcore.workspace.regions import Region
from radcore.workspace.voxels import StoredImage


@dataclass(frozen=True)
class RegionSource:
    """A pair of files, or a pair's mask on a ``scan`` of the study. ``others`` are the study's scans, by series, that
    such a mask may be carried from."""

    pair: Pair
    scan: StoredImage | None = None
    others: tuple[tuple[str, StoredImage], ...] = ()
    on_bare: bool = False  # whether that scan has no contour yet


def by_scan(sources: Iterable[RegionSource]) -> list[list[int]]:
    """The positions of the sources that share each scan."""
    groups = defaultdict(list)
    for at, source in enumerate(sources):
        groups[source.pair.image, source.pair.series, source.pair.pixel_size, source.scan].append(at)
    return list(groups.values())


def read_regions(
    folder: StudyFolder,
    root: str,
    stores: bool,
    sources: Sequence[RegionSource],
    given: Scan | None = None,
    read: ReadSegments = marked_segments,
) -> list[Region]:
    """The regions of one scan, each a failure if need be. Their voxels are written to the study only if it ``stores``.

    Messages name the files from ``root``. A scan that is in no file is ``given``, and ``read`` then gives its masks.
    """
    try:
        with explained(folder.path):
            found = _regions(folder, stores, sources, given, read)
    except Exception as error:
        found = [failed(source.pair, error) for source in sources]
    prefix = root + os.sep
    return [replace(region, findings=tuple(one.reworded(prefix, "") for one in region.findings)) for region in found]


def _regions(
    folder: StudyFolder, stores: bool, sources: Sequence[RegionSource], given: Scan | None, read: ReadSegments
) -> list[Region]:
    held, target, found = sources[0].scan, folder if stores else None, []
    opened = partial(_identified if sources[0].on_bare else stored_scan, folder)
    whole = opened(held) if held else given or scan_of(sources[0].pair)
    parts = whole.parts or (whole,)
    volumes = [voxels.read_image(folder, held) if held else read_box(part, part.geometry.box) for part in parts]
    image_of = cache(lambda at: held or voxels.put_image(target, volumes[at], parts[at].slicing))
    segments = lru_cache(maxsize=1)(read)
    for source in sources:
        if not (pair := source.pair).mask:
            try:
                check_is_scan(whole)
            except Refusal as refusal:
                found.append(failed(pair, refusal))
            else:
                longest = max(range(len(parts)), key=lambda at: parts[at].geometry.shape[0])
                found.append(regions.imaged(pair.key, image_of(longest), None, parts[longest].findings))
            continue
        others = [Series(name, partial(opened, other)) for name, other in source.others]
        try:
            segment = choose_segment(pair.mask, pair.label, segments)
            scan = part_holding(segment, pair.mask, whole, others or siblings_of(pair))
            placed = place_segment(segment, pair.mask, scan, others or siblings_of(pair))
            volume = volumes[at := parts.index(scan)]
            findings = check_placement(placed, segment, pair.mask, scan, volume)
        except Exception as error:
            found.append(failed(pair, error))
            continue
        if placed.is_shared:  # a path would keep the patient's id through a change of it
            findings = [replace(finding, subject=pair.key.series) for finding in findings]
        stored = voxels.put_mask(target, placed.mask, volume)
        found.append(regions.imaged(pair.key, image_of(at), stored, (*scan.findings, *findings)))
    return found


def stored_scan(folder: StudyFolder, image: StoredImage) -> Scan:
    scan = list_series(voxels.read_image(folder, image))[0].open()
    return replace(scan, subject="the study's scan", slicing=image.slicing)


def _identified(folder: StudyFolder, image: StoredImage) -> Scan:
    """With its UIDs: a bare scan has no mask to compare with, so only they can tell that a DICOM mask is another's."""
    scan, known = stored_scan(folder, image), voxels.read_references(folder, image)
    if not (known and known.series and known.orientation):
        return scan
    return replace(scan, identity=Identity(frozenset({known.frame_of_reference} - {""}), frozenset({known.series})))


def failed(pair: Pair, error: Exception) -> Region:
    """A full disk is no fault of the case, so it stops the import."""
    if not isinstance(error, Refusal):
        return Region(pair.key, findings=(unexpected(str(pair.key), error),))
    if error.finding.code == DISK_FULL:
        raise error
    return Region(pair.key, findings=(error.finding,))
