"""A preview of each series of an import, with its likely modality."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from radcore.domain.findings import Finding, Refusal
from radcore.domain.geometry import corner_of
from radcore.domain.images import Volume, modality_in
from radcore.figures.thumbnail import section_thumbnail, thumbnail
from radcore.imaging.misregistration import OFF_LESION
from radcore.imaging.pairs import Pair, load_pair, needs_pixel_size, scan_of
from radcore.imaging.patches import main_part
from radcore.imaging.pixel_size import PixelSize
from radcore.imaging.sources import list_series
from radcore.services.upload.candidates import middle_slice

_MARGIN_MM = 40
_PAIRS_TRIED = 3
_AIR_HU = (-1100, -850)
_TISSUE_EDGES_HU = (-125, -75, -60, -10, 15, 65)  # fat, the gap above it, and soft tissue, each as wide


@dataclass(frozen=True)
class SeriesPreview:
    """A lesion's picture and the series' likely modality. ``evidence`` says where that comes from."""

    picture: bytes | None
    modality: str | None
    evidence: str
    is_off_lesion: bool
    problem: Finding | None  # why there is no picture


def preview_series(pairs: Sequence[Pair], listed: Mapping[tuple[str, ...], str], held: str | None) -> SeriesPreview:
    """A picture of one series' ``pairs``, and its likely modality. ``held`` is the one that the study has for it."""
    volume, picture, is_off_lesion, problem = _pictured(pairs)
    clues = {
        "From the DICOM header": volume.acquisition.modality if volume else _header_modality(pairs[0]),
        "From the manifest": modality_in(listed.get(pairs[0].image, "")),
        "As in the study": held,
        "From its name": modality_in(pairs[0].key.series),
        "Its values look like HU": "CT" if volume and _looks_like_ct(volume) else None,
    }
    evidence = next((evidence for evidence, modality in clues.items() if modality), "The files do not say")
    return SeriesPreview(picture, clues.get(evidence), evidence, is_off_lesion, problem)


def lacking_pixel_size(pairs: Sequence[Pair]) -> set[tuple[str, ...]]:
    """The 2D images whose files and manifest give no pixel size. All are opened only if one of a sample is such."""
    images = list({pair.image: pair for pair in pairs if pair.image and not pair.pixel_size}.values())
    sample = {Path(pair.image[0]).suffix.lower(): pair for pair in reversed(images)}
    if not any(map(needs_pixel_size, list(sample.values())[:_PAIRS_TRIED])):
        return set()
    return {pair.image for pair in images if needs_pixel_size(pair)}


def with_pixel_size(pair: Pair, images: Collection[tuple[str, ...]], size: PixelSize) -> Pair:
    """The pair, with this size for each of ``images`` that it names."""
    siblings = tuple(replace(one, pixel_size=size) if one.image in images else one for one in pair.siblings)
    return replace(pair, siblings=siblings, pixel_size=size if pair.image in images else pair.pixel_size)


def _pictured(pairs: Sequence[Pair]) -> tuple[Volume | None, bytes | None, bool, Finding | None]:
    """The first of a few pairs that can be read, or else what is wrong with the first."""
    problems = []
    for pair in sorted(pairs, key=lambda pair: not pair.mask)[:_PAIRS_TRIED]:
        try:
            if not pair.mask:
                return (section := middle_slice(scan_of(pair))), section_thumbnail(section), False, None
            volume, mask, findings = load_pair(pair, _MARGIN_MM)
        except Refusal as refusal:
            problems.append(refusal.finding)
        else:
            mask = main_part(mask)  # the scan between a lesion and its specks was not read
            box = mask.geometry.grown(mask.box, _MARGIN_MM)
            volume = replace(volume, voxels=volume.within(box), corner=corner_of(box))
            return volume, thumbnail(volume, mask), any(one.code == OFF_LESION for one in findings), None
    return None, None, False, problems[0]


def _header_modality(pair: Pair) -> str | None:
    """Of a series that cannot be read as a whole, too."""
    with suppress(Refusal):
        return modality_in(" ".join(series.modality for series in list_series(pair.image, pair.pixel_size)))
    return None


def _looks_like_ct(volume: Volume) -> bool:
    """Whether it holds air, or else fat and soft tissue with few values between them."""
    fat, _, gap, _, soft = np.histogram(volume.voxels, _TISSUE_EDGES_HU)[0]
    return bool(_AIR_HU[0] <= volume.voxels.min() <= _AIR_HU[1] or min(fat, soft) > 2 * gap)
