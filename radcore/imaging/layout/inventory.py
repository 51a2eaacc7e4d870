"""The images and masks in a folder, from headers and names."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.progress import Progress
from radcore.imaging.choices import choose, named_apart
from radcore.imaging.files import File, members_of
from radcore.imaging.formats.nifti import header_file
from radcore.imaging.labels import is_label_map
from radcore.imaging.layout.names import role_of
from radcore.imaging.layout.words import Kind
from radcore.imaging.scans import Identity, Scan, Series
from radcore.imaging.sources import is_dicom, start_of, stored_series

_VOLUME_ENDING = re.compile(r"(?:\.seg)?\.(?:(?:nii|hdr)(?:\.gz)?|nrrd|nhdr|mha|mhd)$", re.IGNORECASE)
_PICTURE_ENDING = re.compile(r"\.(?:png|jpe?g|tiff?)$", re.IGNORECASE)
_COMPANION_ENDING = re.compile(
    r"(?:\.(?:z?raw(?:\.gz)?|md|txt|json|resume|xml|pdf|bv[ae][lc])|licen[cs]e|readme)$", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Item:
    """An image or a mask. ``parts`` are its folders and stem, and ``series`` chooses it within ``source``."""

    source: tuple[str, ...]
    parts: tuple[str, ...]
    shown: str
    series: str | None = None
    description: str = ""
    identity: Identity | None = None  # only DICOM has one
    modality: str = ""
    fault: Finding | None = None  # why a DICOM series cannot be read, by its headers
    depth: int = 0  # the slices of a DICOM series, and 1 for a picture
    is_derived: bool = False
    is_auxiliary: bool = False

    def open(self) -> Scan:
        return choose(stored_series(self.source), self.series, self.shown, "series").open()


@dataclass
class Inventory:
    images: list[Item] = field(default_factory=list)
    masks: list[Item] = field(default_factory=list)
    left_over: list[Finding] = field(default_factory=list)

    @property
    def patient_ids(self) -> set[str]:
        """The folders that are named by their DICOM files' patient id."""
        digests = {item.identity.patient for item in self.images if item.identity}
        parts = {part for item in self.images if item.identity for part in item.parts}
        return {part for part in parts if hashlib.sha256(part.encode(errors="replace")).hexdigest() in digests}


def take_inventory(root: Path, files: Sequence[Path], progress: Progress) -> Inventory:
    """``files`` lie below ``root``, folder by folder."""
    inventory, pictures, done = Inventory(), list[tuple[Path, tuple[str, ...]]](), 0
    holding_folders = {above for folder in {file.parent for file in files} for above in folder.parents}
    for folder, own in groupby(files, lambda file: file.parent):
        parts, others = folder.relative_to(root).parts, list[Path]()
        for file in own:
            progress(done := done + 1, len(files), "Looking through the files")
            if _VOLUME_ENDING.search(file.name):
                _add_file(inventory, file, parts, _VOLUME_ENDING.sub("", file.name))
            elif _PICTURE_ENDING.search(file.name):
                pictures.append((file, parts))
            elif file.suffix.lower() == ".zip":
                _add_archive(inventory, file, parts)
            elif not _COMPANION_ENDING.search(file.name) and header_file(file) == file:
                others.append(file)
        _add_dicom(inventory, others, None if folder in holding_folders else folder, parts)
    _add_pictures(inventory, pictures)
    return inventory


def left_over(shown: str, code: str, message: str, remedy: str = "") -> Finding:
    return Finding(code, Severity.WARNING, shown, message, remedy)


def refused(shown: str, refusal: Refusal) -> Finding:
    return left_over(shown, refusal.finding.code, refusal.finding.message, refusal.finding.remedy)


def _add_pictures(inventory: Inventory, pictures: list[tuple[Path, tuple[str, ...]]]) -> None:
    are_previews = bool(pictures) and any(map(_has_slices, inventory.images))
    for file, folders in pictures:
        if are_previews:
            message, remedy = (
                "Beside 3D scans, a picture is taken for a preview.",
                "If it is not, list it in a manifest.",
            )
            inventory.left_over.append(left_over("/".join((*folders, file.name)), "preview", message, remedy))
        else:
            _add_file(inventory, file, folders, file.stem, depth=1)


def _has_slices(image: Item) -> bool:
    try:
        return image.open().geometry.shape[0] > 1
    except Refusal:
        return False


def _add_file(inventory: Inventory, file: Path, folders: tuple[str, ...], stem: str, depth: int = 0) -> None:
    item = Item((str(file),), (*folders, stem), "/".join((*folders, file.name)), depth=depth)
    role = Kind.MASK if ".seg." in file.name.lower() else role_of(item.parts[-2:])
    try:
        is_mask = role is Kind.MASK if role else is_label_map(stored_series(file)[0].open())
    except Refusal as refusal:
        inventory.left_over.append(refused(item.shown, refusal))
    else:
        (inventory.masks if is_mask else inventory.images).append(item)


def _add_archive(inventory: Inventory, file: Path, folders: tuple[str, ...]) -> None:
    shown = "/".join((*folders, file.name))
    try:
        members = [member for member in members_of(file) if is_dicom(start_of(member))]
        if not members:
            raise Refusal("nested-archive", shown, "This archive holds no DICOM files.", "Unpack it.")
        for is_mask, item in _dicom_items(members, file, (*folders, file.stem), shown):
            (inventory.masks if is_mask else inventory.images).append(item)
    except Refusal as refusal:
        inventory.left_over.append(refused(shown, refusal))


def _add_dicom(inventory: Inventory, files: list[Path], whole: Path | None, folders: tuple[str, ...]) -> None:
    shown = "/".join(folders) or "."
    try:
        known = {file: is_dicom(start_of(file)) for file in files}
        for file in (file for file in files if not known[file]):
            message = "It is not NIfTI, NRRD, MetaImage, DICOM, PNG, JPEG, TIFF or a table."
            inventory.left_over.append(left_over("/".join((*folders, file.name)), "unknown-format", message))
        if dicom := [file for file in files if known[file]]:
            for is_mask, item in _dicom_items(dicom, whole, folders, shown):
                (inventory.masks if is_mask else inventory.images).append(item)
    except Refusal as refusal:
        inventory.left_over.append(refused(refusal.finding.subject, refusal))


def _fault(series: Series, shown: str) -> Finding | None:
    try:
        series.open()
    except Refusal as refusal:
        return refused(shown, refusal)
    return None


def _dicom_items(
    files: Sequence[File], whole: Path | None, parts: tuple[str, ...], shown: str
) -> Iterator[tuple[bool, Item]]:
    """Whether each is a mask, and the item. ``whole`` is a folder or archive that holds no DICOM but ``files``."""
    from radcore.imaging.dicom.instances import read_instance
    from radcore.imaging.dicom.masks import masks_among, segments_among
    from radcore.imaging.dicom.series import series_among

    instances = [read_instance(file, start_of(file)) for file in files]
    masks = masks_among(instances)
    if whole and whole.is_file():  # an archive's masks are offered together, as its regions
        if regions := segments_among(masks):
            yield True, Item((str(whole),), parts, shown, identity=regions[0].identity)
    else:
        for mask in masks:
            identity = next((region.identity for region in segments_among([mask])), Identity())
            own = (*parts, mask.file.name.removesuffix(".dcm"))
            yield True, Item((str(mask.file),), own, "/".join((*parts, mask.file.name)), identity=identity)
    source = (str(whole),) if whole else tuple(map(str, files))
    offered = named_apart(series_among(instances, shown))
    for series in offered:
        choice, own = series.name if offered[1:] else None, parts
        if len(series.files) == 1 and not (whole and whole.is_file()):
            own = (*parts, series.files[0].name.removesuffix(".dcm"))
        name = f"{shown} ({choice})" if choice else shown
        is_mask = role_of(own[-1:]) is Kind.MASK and not (choice or masks) and is_label_map(series.open())
        header = series.name, series.identity, series.modality, _fault(series, name)
        yield is_mask, Item(source, own, name, choice, *header, series.depth, series.is_derived, series.is_auxiliary)
