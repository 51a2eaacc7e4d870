"""Finding the images that a mask was drawn on: by its DICOM references, then by names, then by its grid."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from radcore.domain.findings import Refusal
from radcore.domain.names import listed
from radcore.imaging.layout.inventory import Item
from radcore.imaging.layout.names import Name
from radcore.imaging.layout.words import Kind, Word, words_in, written
from radcore.imaging.load import choose_segment, marked_segments
from radcore.imaging.placement import part_holding, place_segment
from radcore.imaging.scans import Series
from radcore.imaging.sources import list_segments

_OF_MR = re.compile(r"mri?|t[12].*|flair|stir|adc|dwi|dce")
_OF_CT_OR_PET = re.compile(r"ct|[cn]ect|pe?t|suv")
_MAY_BE_A_VISIT = re.compile(r"pre|post|series\d+")  # as well before and after treatment as contrast


class Matcher:
    def __init__(self, images: Sequence[Item], names: Mapping[Item, Name]) -> None:
        self._names = names
        self._groups = {names[image].group for image in images}
        self._index: dict[object, list[Item]] = defaultdict(list)
        self._in_folder: dict[tuple[str, ...], list[Item]] = defaultdict(list)
        for image in images:
            self._in_folder[image.parts[:-1]].append(image)
            uids = image.identity.series | image.identity.frames if image.identity else ()
            for key in (names[image].patient_key, *uids):
                self._index[key].append(image)

    def images_for(self, mask: Item) -> list[Item]:
        """One image, or the several series that the mask fits. Refuses a mask that has none."""
        candidates = self._referenced(mask) or self._named_alike(self._names[mask])
        if not candidates and (beside := self._only_neighbour(mask)):
            return _fitting(mask, beside)
        if not candidates:
            remedy = "Add its image, name the two alike, or list them in a manifest."
            raise Refusal("no-image", mask.shown, "No image goes with this mask.", remedy)
        return candidates if len(candidates) == 1 else _fitting(mask, candidates)

    def _referenced(self, mask: Item) -> list[Item]:
        for uids in (mask.identity.series, mask.identity.frames) if mask.identity else ():
            found = [image for uid in sorted(uids) for image in self._index.get(uid, ())]
            # A series that was copied to two patients goes with the mask beside it.
            own = [image for image in found if self._names[image].patient_key == self._names[mask].patient_key]
            if found:
                return own or found
        return []

    def _only_neighbour(self, mask: Item) -> list[Item]:
        """Programs number their exports as they please, so the one image in a patient's folder needs no like name."""
        beside = self._in_folder.get(mask.parts[:-1], [])
        name = self._names[mask]
        is_own = len(beside) == 1 and self._names[beside[0]].patient_key == name.patient_key
        return beside if is_own and not name.series and written(name.patient) in mask.parts[:-1] else []

    def _named_alike(self, mask: Name) -> list[Item]:
        images = {image: self._names[image] for image in self._index.get(mask.patient_key, ())}
        if mask.group in self._groups:
            images = {image: name for image, name in images.items() if name.group == mask.group}
        if mask.series:
            images = _nearest(images, {image: name.series for image, name in images.items()}, mask.series, strict=True)
        return list(_nearest(images, {image: name.rest for image, name in images.items()}, mask.rest, strict=False))


def _nearest(
    images: Mapping[Item, Name], words: Mapping[Item, Iterable[Word]], of_mask: Iterable[Word], strict: bool
) -> dict[Item, Name]:
    """The images that share most words with the mask and, of those, the ones that add none if there are any.

    An image is out where each has a word that the other lacks: any if ``strict``, or else a number or a side.
    """
    wanted, ranks = _keys(of_mask), {}
    for image, own in words.items():
        held = _keys(own)
        extra, lacking = (
            [one[key] for key in one.keys() - other.keys()] for one, other in ((held, wanted), (wanted, held))
        )
        if not all(any(strict or word.tells_lesions_apart for word in side) for side in (extra, lacking)):
            ranks[image] = len(held.keys() & wanted.keys()), not extra
    best = max(ranks.values(), default=None)
    return {image: images[image] for image, rank in ranks.items() if rank == best}


def _keys(words: Iterable[Word]) -> dict[str, Word]:
    return {word.key: word for word in words}


def mostly_overlap(image: Item, first: Item, second: Item) -> bool:
    """Whether two masks outline the same thing: a Dice coefficient above one half."""
    try:
        scan = image.open()
        one, other = (
            place_segment(choose_segment(mask.source, None), mask.shown, scan).mask for mask in (first, second)
        )
    except Refusal:
        return False
    return 4 * int((one.voxels & other.within(one.box)).sum()) > one.count + other.count


def is_same_examination(first: Item, second: Item, names: Mapping[Item, Name]) -> bool:
    """Whether two images of a patient are series of one examination: by DICOM's frame of reference, or else by name.

    Names must differ in a word for a phase or sequence and in no other, so a follow-up or another site does not pass.
    """
    one, other = names[first], names[second]
    if not other.series or _keys(one.rest).keys() != _keys(other.rest).keys():
        return False
    if first.identity and second.identity:
        return bool(first.identity.frames & second.identity.frames)
    return _differ_in_phase(one.series, other.series)


def are_phases(first: str, second: str) -> bool:
    """As ``is_same_examination``, for two series of which only the names are known."""
    one, other = (list(words_in(name)) for name in (first, second))
    rests = ({word.key for word in words if word.kind is not Kind.SERIES} for words in (one, other))
    return (
        next(rests) == next(rests) and any(word.kind is Kind.SERIES for word in other) and _differ_in_phase(one, other)
    )


def _differ_in_phase(one: Iterable[Word], other: Iterable[Word]) -> bool:
    differing = _keys(one).keys() ^ _keys(other).keys()
    mixes_scanners = all(any(map(kind.fullmatch, differing)) for kind in (_OF_MR, _OF_CT_OR_PET))
    return not mixes_scanners and not any(map(_MAY_BE_A_VISIT.fullmatch, differing))


def can_carry(mask: Item, source: Item, onto: Item) -> bool:
    """Whether a mask that was drawn on ``source`` lies within ``onto``."""
    try:
        segment, origin = marked_segments(mask.source)[0], Series("", source.open)
        scan = part_holding(segment, mask.shown, onto.open(), [origin])
        placed = place_segment(segment, mask.shown, scan, [origin])
    except Refusal:
        return False
    return bool(placed.origins)


def _fitting(mask: Item, images: Sequence[Item]) -> list[Item]:
    """The images that the mask fits voxel for voxel, or else those that its frame of reference carries it to."""
    segments, fitting, carried, reasons = list_segments(mask.source), list[Item](), list[Item](), []
    for image in images:
        try:
            scan = image.open()
            is_carried = any(
                place_segment(segment, mask.shown, part_holding(segment, mask.shown, scan)).is_carried
                for segment in segments[:1]
            )
            (carried if is_carried else fitting).append(image)
        except Refusal as refusal:
            reasons.append(refusal.finding)
    if not (fitting or carried):
        message = f"It fits none of {listed(image.shown for image in images)}. {reasons[0].message}"
        raise Refusal("no-image", mask.shown, message, reasons[0].remedy)
    return fitting or carried
