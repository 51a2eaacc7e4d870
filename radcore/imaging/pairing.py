"""Proposes, from a folder as it is, which mask goes with which image, and whose they are."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.images import modality_in
from radcore.domain.names import counted, folded, listed
from radcore.domain.progress import Progress, no_progress
from radcore.domain.regions import RoiKey
from radcore.imaging.layout.inventory import Inventory, Item, left_over, refused, take_inventory
from radcore.imaging.layout.matching import Matcher, can_carry, is_same_examination, mostly_overlap
from radcore.imaging.layout.names import Name, label_of
from radcore.imaging.layout.patients import name_items, patient_labels
from radcore.imaging.layout.unmasked import one_of_each, unfit_to_contour, without_mask
from radcore.imaging.layout.words import Kind
from radcore.imaging.pairs import Pair, Pairing, with_siblings

_CORRECT = "If that is wrong, correct the pairing or give a manifest."
_IMAGES_TRIED_FOR_OVERLAP = 3


@dataclass(frozen=True)
class _Match:
    key: RoiKey
    image: Item
    mask: Item
    origin: Item | None = None  # the image that the mask was drawn on, if it is another


def pair_files(root: Path, files: Sequence[Path], progress: Progress = no_progress) -> Pairing:
    """Pairs the images and masks among ``files``, which lie below ``root`` as ``files_in`` lists them."""
    inventory = take_inventory(root, files, progress)
    names = name_items(inventory, root.name)
    matcher, patients = Matcher(inventory.images, names), patient_labels([names[image] for image in inventory.images])
    matches, left = [], inventory.left_over
    for done, mask in enumerate(inventory.masks):
        progress(done, len(inventory.masks), "Pairing")
        try:
            for image in matcher.images_for(mask):
                key = _key(patients[names[image]] or root.name, names[image], names[mask], mask)
                matches.append(_Match(key, image, mask))
        except Refusal as refusal:
            left.append(refused(mask.shown, refusal))
    matched, findings = {match.image for match in matches}, list[Finding]()
    bare = [image for image in inventory.images if image not in matched]
    matches = list(_without_clashes(matches, names, left, findings))
    carried = list(_carried(matches, bare, names))
    served = {match.image for match in carried}
    as_named, matches = matches + carried, _with_series_settled(matches + carried, findings)
    renamed = {folded(old.key.series): new.key.series for old, new in zip(as_named, matches, strict=True)}
    matches.sort(key=lambda match: match.key)
    unserved = {image: patients[names[image]] or root.name for image in bare if image not in served}
    beside_volumes = any(image.depth != 1 for image in inventory.images)
    scans, others = _to_contour(unserved, beside_volumes, names, matches, renamed, left, findings)
    series = {match.image: match.key.series for match in matches}
    findings += [image.fault for image in series if image.fault]
    pairs = [Pair(match.key, match.image.source, match.mask.source[0], match.image.series) for match in matches]
    return Pairing(
        tuple(with_siblings(pairs)),
        tuple(left),
        (*_explained(matches, root.name), *_carrying_explained(matches), *findings, *_overlapping(matches)),
        images={image.shown: (image.source, image.series) for image in inventory.images},
        masks={mask.shown: mask.source[0] for mask in inventory.masks},
        carried={(one.image.source, one.image.series): series[one.origin] for one in matches if one.origin},
        lone_masks=() if inventory.images else _lone_masks(inventory.masks, root.name),
        bare=_bare_pairs(scans),
        other_series=_bare_pairs(others),
    )


def _bare_pairs(keys: Mapping[Item, RoiKey]) -> tuple[Pair, ...]:
    return tuple(sorted((Pair(key, one.source, "", one.series) for one, key in keys.items()), key=lambda one: one.key))


def _to_contour(
    owners: Mapping[Item, str],
    beside_volumes: bool,
    names: Mapping[Item, Name],
    matches: list[_Match],
    renamed: Mapping[str, str],
    left: list[Finding],
    findings: list[Finding],
) -> tuple[dict[Item, RoiKey], dict[Item, RoiKey]]:
    """The keys of the images that are worth a contour, and of those left over as nobody has a mask on their series.

    ``renamed`` has the settled names of the masks' series.
    """
    reasons = {image: unfit_to_contour(image, beside_volumes) for image in owners}
    keys = {image: _bare_key(patient, names[image], image) for image, patient in owners.items() if not reasons[image]}
    wanted = _beside_masks(keys, matches, renamed) if matches else keys
    unwanted = {image: key for image, key in keys.items() if image not in wanted}
    reasons |= {image: without_mask(image, "the masks are on other series") for image in unwanted}
    others, _ = one_of_each({image: key for image, key in unwanted.items() if folded(key.series) not in {"", *renamed}})
    keys, passed_over = one_of_each(wanted)
    if any(image.identity for image in keys) and passed_over:
        message = "Where a patient has several scans of one kind, the original with most slices was taken."
        findings.append(Finding("several-scans", Severity.WARNING, "", message, "The others are left over."))
    left += [*filter(None, reasons.values()), *passed_over, *map(without_mask, keys)]
    if not matches:
        settled = _with_series_settled([_Match(keys[one], one, one) for one in keys], findings)
        keys = {one.image: one.key for one in settled}
    return keys, others


def _bare_key(patient: str, name: Name, image: Item) -> RoiKey:
    """As if a mask were named like the image. Of its other words, only a lesion's or a lone number name a lesion."""
    lesion = tuple(
        word for word in name.rest if word.kind is Kind.LESION or (word.text.isdigit() and not name.rest[1:])
    )
    key = _key(patient, name, Name(rest=lesion), image)
    return replace(key, series=image.description) if image.depth == 1 else key  # a mammogram's views are its series


def _beside_masks(keys: Mapping[Item, RoiKey], matches: list[_Match], renamed: Mapping[str, str]) -> dict[Item, RoiKey]:
    """The scans of the series that have masks elsewhere in the cohort, and all those of a patient who has none such."""
    held, found = defaultdict[tuple[str, str], set[str]](set), {}
    for match in matches:
        held[match.key.patient, match.key.series].add(match.key.lesion)
    for image, key in keys.items():
        if (series := renamed.get(folded(key.series))) is not None:
            lesions = held.get((key.patient, series), set())
            if not lesions or (key.lesion and key.lesion not in lesions):
                found[image] = replace(key, series=series)
    served = {one.key.patient for one in matches} | {key.patient for key in found.values()}
    others = {image: key for image, key in keys.items() if key.patient not in served}
    counts, kinds = Counter(key.place for key in others.values()), {modality_in(one.image.modality) for one in matches}
    kinds |= set(map(modality_in, renamed))
    for image, key in others.items():
        is_alike = len({*kinds, _modality(image, key)} - {None}) < 2 and not any(renamed.values())
        found[image] = replace(key, series="") if is_alike and counts[key.place] == 1 else key
    return found


def _modality(image: Item, key: RoiKey) -> str | None:
    return modality_in(image.modality) or modality_in(key.series)


def _lone_masks(masks: list[Item], root_name: str) -> tuple[Pair, ...]:
    """Masks without images, with the ids that their names give. Those that would share one are told apart by path."""
    names = name_items(Inventory(images=masks), root_name)
    patients = patient_labels(list(names.values()))
    keys = {
        mask: RoiKey(patients[name] or root_name, label_of(name.rest), label_of(name.series), name.reader)
        for mask, name in names.items()
    }
    counts = Counter(keys.values())
    pairs = (
        Pair(replace(key, lesion=mask.shown) if counts[key] > 1 else key, ("",), mask.source[0])
        for mask, key in keys.items()
    )
    return tuple(sorted(pairs, key=lambda pair: pair.key))


def _carried(matches: list[_Match], bare: list[Item], names: Mapping[Item, Name]) -> Iterator[_Match]:
    """An image without a mask takes those of one other series of its examination, if its own name sets it apart."""
    by_patient, proposed = defaultdict(list), list[_Match]()
    for match in matches if bare else ():
        by_patient[names[match.image].group, names[match.image].patient_key].append(match)
    for image in bare:
        own = sorted(by_patient[names[image].group, names[image].patient_key], key=lambda match: match.key)
        origin = next((one.image for one in own if is_same_examination(one.image, image, names)), None)
        for match in (one for one in own if one.image is origin):
            series = _key(match.key.patient, names[image], names[match.mask], match.mask).series
            if all(folded(series) != folded(one.key.series) for one in own) and can_carry(
                match.mask, match.image, image
            ):
                proposed.append(_Match(replace(match.key, series=series), image, match.mask, origin))
    counts = Counter(match.key for match in proposed)
    return (match for match in proposed if counts[match.key] == 1)


def _carrying_explained(matches: list[_Match]) -> list[Finding]:
    if not (images := dict.fromkeys(match.image.shown for match in matches if match.origin)):
        return []
    message = (
        f"No mask was found for {counted(len(images), 'scan')}, so each takes the mask of the patient's other series, "
        f"by position: {listed(images)}."
    )
    remedy = "Leave out any that is not of the same examination."
    return [Finding("masks-carried", Severity.WARNING, "", message, remedy)]


def _key(patient: str, image: Name, mask: Name, item: Item) -> RoiKey:
    """Words that only describe the image name its series; the mask's other words name the lesion."""
    in_mask = {word.key for word in mask.rest}
    described = [
        word for word in image.rest if not (word.key in in_mask and (word.is_numbered or word.kind is Kind.LESION))
    ]
    lesion = [word for word in mask.rest if word.key not in {word.key for word in described}]
    if item.identity:  # the other words in a DICOM file's path are the exporting program's
        lesion = [word for word in lesion if word.kind is Kind.LESION]
    return RoiKey(patient, label_of(lesion), label_of([*image.series, *described]), mask.reader)


def _without_clashes(
    matches: list[_Match], names: Mapping[Item, Name], left: list[Finding], findings: list[Finding]
) -> Iterator[_Match]:
    """Matches that would share a key are named by what differs in their paths, or else left over."""
    by_key, guessed = defaultdict(list), list[str]()
    for match in matches:
        by_key[match.key].append(match)
    for key, rivals in by_key.items():
        rivals = [match for match in rivals if names[match.mask].series] or rivals  # a series' own mask comes first
        if len(rivals) == 1:
            yield rivals[0]
            continue
        lesions = _differences({match.mask: match.mask.parts for match in rivals})
        series = _differences({match.image: (*match.image.parts, match.image.series or "") for match in rivals})
        keys = [
            replace(
                key,
                lesion=f"{key.lesion} {lesions[one.mask]}".strip(),
                series=f"{key.series} {series[one.image]}".strip(),
            )
            for one in rivals
        ]
        shown = list(dict.fromkeys(item.shown for match in rivals for item in (match.image, match.mask)))
        if len(set(keys)) == len(keys):
            guessed += [mask.shown for mask, difference in lesions.items() if difference]
            yield from (replace(match, key=new) for match, new in zip(rivals, keys, strict=True))
        else:
            message = f"Nothing says which of these belong together: {listed(shown)}."
            left += [left_over(one, "ambiguous", message, "Remove the copies, or give a manifest.") for one in shown]
    if guessed:
        message = f"These masks could be lesions, readers or copies, and each was taken as a lesion: {listed(guessed)}."
        findings.append(Finding("several-masks", Severity.WARNING, "", message, _CORRECT))


def _differences(paths: Mapping[Item, tuple[str, ...]]) -> dict[Item, str]:
    counts = Counter(part for parts in paths.values() for part in set(parts))
    return {item: " ".join(part for part in parts if counts[part] < len(paths)) for item, parts in paths.items()}


def only_series_names(modalities: Sequence[str | None]) -> list[str]:
    """For lesions with one image each: no name, or its modality's where some have a CT and others an MR."""
    are_mixed = len(set(filter(None, modalities))) > 1
    return [modality if are_mixed and modality else "" for modality in modalities]


def _with_series_settled(matches: list[_Match], findings: list[Finding]) -> list[_Match]:
    """One spelling for each series. Where no lesion has two, the only series has no name."""
    spelling: dict[str, str] = {}
    named = [
        replace(one, key=replace(one.key, series=spelling.setdefault(folded(one.key.series), one.key.series)))
        for one in matches
    ]
    unnamed = [replace(one, key=replace(one.key, series="")) for one in matches]
    if len({one.key for one in unnamed}) < len(matches):
        return named
    names = only_series_names([_modality(one.image, one.key) for one in matches])
    if any(names):
        return [replace(one, key=replace(one.key, series=name)) for one, name in zip(matches, names, strict=True)]
    if len(kinds := list(filter(None, spelling.values()))) > 1:
        message = f"Each lesion has one image, and these were taken as the same kind of scan: {listed(kinds)}."
        findings.append(Finding("mixed-series", Severity.WARNING, "", message, _CORRECT))
    return unnamed


def _overlapping(matches: list[_Match]) -> list[Finding]:
    """Warns of two lesions that mostly overlap: mask_AB and mask_CD may be two readers' masks."""
    masks = defaultdict(list)
    for match in (match for match in matches if not match.origin):
        masks[match.image, match.key.reader].append(match.mask)
    several = [(image, own[0], own[1]) for (image, _), own in masks.items() if len(own) > 1]
    for image, first, second in several[:_IMAGES_TRIED_FOR_OVERLAP]:
        if mostly_overlap(image, first, second):
            message = f"It was taken as another lesion than {second.shown}, but the two mostly overlap."
            remedy = "If they are two readers' masks, put reader1 and reader2 in their names, or give a manifest."
            return [Finding("overlapping-masks", Severity.WARNING, first.shown, message, remedy)]
    return []


def _explained(matches: list[_Match], subject: str) -> list[Finding]:
    """Shows how the names were read, on the pair that says most."""
    if not matches:
        return []
    example = max(matches, key=lambda match: (not match.origin, sum(map(bool, vars(match.key).values()))))
    parts = ", ".join(f'{role} "{value}"' for role, value in vars(example.key).items() if value)
    message = f"Files were paired by name: {example.image.shown} with {example.mask.shown} is {parts}."
    return [Finding("paired-by-name", Severity.NOTE, subject, message, _CORRECT)]
