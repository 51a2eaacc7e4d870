"""Reading a whole cohort's names alike, so that each file gets its patient."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import takewhile

from radcore.imaging.layout.inventory import Inventory, Item
from radcore.imaging.layout.names import NNUNET_IMAGES, Conventions, Name, read_name
from radcore.imaging.layout.words import Kind, Word, words_in, written

_MOST_LESIONS_ON_AVERAGE = 6


def name_items(inventory: Inventory, root_name: str) -> dict[Item, Name]:
    conventions = Conventions(inventory.patient_ids, _role_folders(inventory))
    names = _read_alike(inventory, root_name, conventions)
    files = {image: names[image] for image in inventory.images if not image.identity}
    if _numbers_count_patients(list(files.values())):
        folders = {part for image, name in files.items() for part in image.parts[:-1] if part == written(name.patient)}
        conventions = replace(
            conventions, containers={*conventions.containers, *folders}, numbered_lesions=bool(folders)
        )
        names = _read_alike(inventory, root_name, conventions)
    if len({written(name.prefix) for name in names.values()}) == 1:  # every file has it, so MR_017 is the id
        names = {item: replace(name, patient=name.prefix + name.patient) for item, name in names.items()}
    dicom = {image: _with_description(names[image], image) for image in inventory.images if image.identity}
    return names | dicom | _told_apart_by_dicom(dicom)


def patient_labels(images: list[Name]) -> dict[Name, str]:
    """An id that several folders use, as centres that each count from 1 do, is qualified by its folder."""
    groups, spelling = defaultdict(set), dict[tuple[str, ...], str]()
    for name in images:
        groups[name.patient_key].add(name.group)
        spelling.setdefault(name.patient_key, written(name.patient))
    return {
        name: "/".join((*(name.group if len(groups[name.patient_key]) > 1 else ()), spelling[name.patient_key]))
        for name in images
    }


def _read_alike(inventory: Inventory, root_name: str, conventions: Conventions) -> dict[Item, Name]:
    paths = {item: (root_name, *item.parts) for item in (*inventory.images, *inventory.masks)}
    # Folders that every file shares say nothing, unless the cohort is one patient and they are all that does.
    levels = zip(*(path if item.identity else path[:-1] for item, path in paths.items()), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1 and not NNUNET_IMAGES.fullmatch(level[0]), levels)))
    shared = min([shared, *(path.index(part) for path in paths.values() for part in path if part in conventions.ids)])
    for skipped in range(shared, -1, -1):
        names = {item: read_name(path[skipped:], conventions) for item, path in paths.items()}
        if 2 * sum(bool(names[image].patient) for image in inventory.images) > len(inventory.images):
            break
    return names


def _role_folders(inventory: Inventory) -> set[str]:
    """Folders such as images_1mm, which hold all the images and no mask, or the reverse."""
    if not (inventory.images and inventory.masks):
        return set()
    images, masks = ([set(item.parts[:-1]) for item in items] for items in (inventory.images, inventory.masks))
    return set.intersection(*images).difference(*masks) | set.intersection(*masks).difference(*images)


def _numbers_count_patients(images: list[Name]) -> bool:
    """Whether the last numbers of 2021_14 or tumour_14 are too many, or too alone, to be one patient's lesions."""
    numbered = [name for name in images if name.rest and name.rest[0].is_numbered]
    lesions = Counter(patient for patient, _ in {(name.patient_key, name.rest[0].key) for name in numbered})
    if len(lesions) == 1 and len(numbered) == len(images) and lesions.total() > 1:
        first = numbered[0]
        if first.rest[0].kind is not Kind.LESION or not any(word.is_numbered for word in first.patient):
            return True
    return lesions.total() > _MOST_LESIONS_ON_AVERAGE * len(lesions)


def _with_description(name: Name, image: Item) -> Name:
    """The numbers in a DICOM series' folders are the scanner's, not lesions."""
    described = tuple(word for word in words_in(image.description) if word.kind is Kind.SERIES)
    described = described or tuple(words_in(image.modality))
    series = (*name.series, *described) if image.series else name.series or described
    return replace(name, series=series, rest=tuple(word for word in name.rest if word.kind is Kind.LESION))


def _told_apart_by_dicom(images: dict[Item, Name]) -> dict[Item, Name]:
    """Patients whom no folder tells apart get a pseudonym, as their DICOM id may be a hospital number."""
    people: dict[object, dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for image, name in images.items():
        if image.identity:
            people[name.group, name.patient_key][image.identity.patient].append(image)
    renamed: dict[Item, Name] = {}
    for sharing in (sharing for sharing in people.values() if len(sharing) > 1):
        for own in sharing.values():
            first = min((uid for image in own if image.identity for uid in image.identity.series), default=own[0].shown)
            pseudonym = Word(Kind.OTHER, f"dicom-{hashlib.sha256(first.encode()).hexdigest()[:8]}")
            renamed |= {image: replace(images[image], patient=(pseudonym,)) for image in own}
    return renamed
