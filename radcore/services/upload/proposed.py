"""The files of one import as radcore would pair them, with the user's corrections."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.names import folded
from radcore.domain.progress import Progress, no_progress
from radcore.domain.regions import RoiKey
from radcore.imaging.layout.names import Conventions, label_of, read_name
from radcore.imaging.layout.words import Kind, written
from radcore.imaging.pairs import ImageChoice, Pair, Pairing, with_siblings
from radcore.imaging.sources import is_dicom, start_of, subject_of
from radcore.services.access import Role, Study
from radcore.services.ingest.comparison import Readings
from radcore.services.ingest.sources import ConfirmedTable, ImportSources
from radcore.services.ingest.staging import check_source, is_upload
from radcore.services.studies.lifecycle import checked_name
from radcore.services.upload.columns import proposed_tables
from radcore.services.upload.manifest import Manifest
from radcore.services.upload.pairing import manifests_among, propose_pairing
from radcore.tables.join import match_ids
from radcore.tables.provenance import is_synthetic
from radcore.workspace import audit, regions
from radcore.workspace.folder import new_token

_MASK_ENDING = re.compile(r"(?:\.[a-z]+\d?)+$", re.IGNORECASE)
_BY_CHOICE = "It is not chosen on this page."

Row = dict[str, Any]


@dataclass(eq=False)
class ProposedImport:
    """``folder`` is a staged upload or a server folder, and names are shown from ``root``, which is in it.

    ``corrections`` has the cells that the user changed. They go by a pair's files, so that they stay with it when more
    files are added. ``by_hand`` has the pairs that the user made.
    """

    folder: Path
    root: Path
    pairing: Pairing
    corrections: dict[Hashable, Row] = field(default_factory=dict)
    by_hand: list[Pair] = field(default_factory=list)
    id: str = field(default_factory=new_token)
    readings: Readings = field(default_factory=dict)

    def sources(
        self, pairs: Sequence[Pair], modalities: Mapping[str, str], tables: Sequence[ConfirmedTable]
    ) -> ImportSources:
        """What the user has confirmed of the files, with the reason for each that is not among it."""
        used, left_out = {pair.mask or pair.image for pair in pairs}, self.left_over()
        unused = (pair for pair in self.all_pairs().values() if (pair.mask or pair.image) not in used)
        files = dict.fromkeys(self.shown(pair.mask) if pair.mask else self._image_name(pair) for pair in unused)
        left_out += [Finding("left-out", Severity.NOTE, file, _BY_CHOICE) for file in files]
        names, (_, reasons) = {one.table.name for one in tables}, self.tables
        manifests = {manifest.table.name for manifest in self.manifests}
        left_out += [
            Finding("left-out", Severity.NOTE, self.shown(path), reasons.get(path, _BY_CHOICE))
            for path in self.pairing.tables
            if self.shown(path) not in names and not (pairs and Path(path).name in manifests)
        ]
        synthetic = bool(pairs) and any(is_synthetic(manifest.table) for manifest in self.manifests)
        return ImportSources(
            self.folder,
            with_siblings(pairs),
            (),
            modalities,
            tables,
            synthetic=synthetic,
            left_out=left_out,
            token=self.id,
        )

    @cached_property
    def tables(self) -> tuple[list[str], dict[str, str]]:
        """The tables to import, and why not the others."""
        return proposed_tables(self.pairing.tables, bool(self.all_pairs()))

    def shown(self, path: str) -> str:
        return path.removeprefix(str(self.root)).lstrip("/\\").replace("\\", "/") or "."

    def worded(self, finding: Finding) -> Finding:
        """The finding, with files named as the user knows them."""
        message = finding.message.replace(str(self.root / "_")[:-1], "")
        return replace(finding, subject=self.shown(finding.subject), message=message)

    def all_pairs(self) -> dict[Hashable, Pair]:
        """The pairs before correction, each under its files, and a count for a manifest that repeats them."""
        own = {(pair.image, pair.series, mask) for pair in self.by_hand for mask in (pair.mask, "")}
        found = [
            one for one in (*self.pairing.pairs, *self.pairing.bare) if (one.image, one.series, one.mask) not in own
        ]
        pairs, seen = dict[Hashable, Pair](), Counter[Hashable]()
        for pair in (*found, *self.by_hand):
            seen[files := (pair.image, pair.series, pair.mask, pair.label)] += 1
            pairs[files, seen[files]] = pair
        return pairs

    def rows(self) -> dict[Hashable, Row]:
        return {
            identity: self._row(pair) | self.corrections.get(identity, {})
            for identity, pair in self.all_pairs().items()
        }

    def correct(self, identity: Hashable, cells: Row) -> None:
        self.corrections.setdefault(identity, {}).update(cells)

    def pairs(self) -> list[Pair]:
        """The pairs as corrected, without those that were unticked. A mask is still carried from one of those."""
        pairs, ticked = [], []
        for identity, pair in self.all_pairs().items():
            if cells := self.corrections.get(identity, {}):
                row = self._row(pair) | cells
                *key, label = ((row[name] or "").strip() for name in ("Patient", "Lesion", "Series", "Reader", "Label"))
                pair = replace(pair, key=RoiKey(*key), label=label or None)
            pairs.append(replace(pair, siblings=()) if pair.siblings else pair)
            ticked.append(cells.get("Import", True))
        return [pair for pair, kept in zip(with_siblings(pairs), ticked, strict=True) if kept]

    @cached_property
    def manifests(self) -> list[Manifest]:
        return list(manifests_among(map(Path, self.pairing.tables), self.root))

    @cached_property
    def listed_modalities(self) -> dict[tuple[str, ...], str]:
        """By image, the cells of the manifests' modality column."""
        return {
            pair.image: text
            for manifest in self.manifests
            if (column := manifest.table.find("modality"))
            for pair, text in zip(manifest.pairs, manifest.table.text(column), strict=True)
        }

    def left_over(self) -> list[Finding]:
        """The files that are in no pair, and why."""
        used = {file for pair in (*self.by_hand, *self.pairing.bare) for file in (pair.mask, (pair.image, pair.series))}
        files = {**self.pairing.images, **self.pairing.masks}
        return [self.worded(one) for one in self.pairing.left_over if files.get(one.subject) not in used]

    def images(self) -> dict[str, ImageChoice]:
        """What can be paired by hand as an image. A left-over mask may be an image with a misleading name."""
        left = {one.subject for one in self.left_over()}
        masks = {name: ((path,), None) for name, path in self.pairing.masks.items() if name in left}
        return {**self.pairing.images, **masks}

    def add_pair(self, key: RoiKey, image: str, mask: str) -> None:
        """Pairs two files by their names. Without a patient's id, the ids are those that the mask has already.

        Without a ``mask``, the image is added as a bare scan.
        """
        if image == mask:
            raise Refusal("not-an-image", image, "It is given as both image and mask.", "Choose two files.")
        (source, series), path, held = self.images()[image], mask and self.pairing.masks[mask], self.pairs()
        if path and not key.patient and (known := next((pair.key for pair in held if pair.mask == path), None)):
            key = replace(known, series=key.series)
        key = replace(key, patient=checked_name(key.patient, "The patient's id"))
        if any(pair.key == key and (pair.mask or (pair.image, pair.series) != (source, series)) for pair in held):
            remedy = "Give this one its own series, lesion or reader."
            raise Refusal("repeated-ids", str(key), "Another pair has these same ids.", remedy)
        self.by_hand.append(Pair(key, source, path, series))

    def other_series(self) -> dict[str, list[Pair]]:
        """The left-over scans of each series on which nobody has a mask, under its first spelling."""
        taken, names, found = (
            {(one.image, one.series) for one in self.by_hand},
            dict[str, str](),
            dict[str, list[Pair]](),
        )
        for pair in self.pairing.other_series:
            name = names.setdefault(folded(pair.key.series), pair.key.series)
            if (pair.image, pair.series) not in taken:
                found.setdefault(name, []).append(replace(pair, key=replace(pair.key, series=name)))
        return found

    def add_series(self, name: str) -> None:
        """Adds all the scans of one of the ``other_series``, bare."""
        self.by_hand += self.other_series().get(name, [])

    def _row(self, pair: Pair) -> Row:
        ids = {name.capitalize(): text for name, text in vars(pair.key).items()}
        files = {"Image": self._image_name(pair), "Mask": pair.mask and self.shown(pair.mask), "Note": self._note(pair)}
        return {"Import": True, **ids, "Label": pair.label or "", **files}

    def _image_name(self, pair: Pair) -> str:
        image = self.shown(subject_of(pair.image, "image")) if pair.image else "The study's scan"
        image = "DICOM slices" if image == "." else image
        return f"{image} ({pair.series})" if pair.series and pair.series != pair.key.series else image

    def _note(self, pair: Pair) -> str:
        if not pair.mask:
            return "Needs a contour"
        if pair in self.by_hand:
            return "Paired by hand"
        if (origin := self.pairing.carried.get((pair.image, pair.series))) is not None:
            return f"Mask carried from {origin or 'the other series'}"
        return f"Mask serves {len(pair.siblings) + 1} series" if pair.siblings else ""


def propose_import(
    study: Study, folder: Path, progress: Progress = no_progress, earlier: ProposedImport | None = None
) -> ProposedImport:
    """``folder`` is from ``stage_upload`` or ``server_folder``. What the user did to an ``earlier`` proposal stays."""
    study.require(Role.EDIT)
    root, is_staged = folder.resolve(), is_upload(study, folder)
    if is_staged and len(entries := list(root.iterdir())) == 1 and entries[0].is_dir():
        root = entries[0]
    pairing = propose_pairing(root, progress)
    if not is_staged:  # a manifest can name a file behind a linked folder, which the walk of the folder passes over
        check_source(study, folder, (path for pair in pairing.pairs for path in (pair.image[0], pair.mask) if path))
    elif root.name == folder.name:  # that name is radcore's own, and so no patient's id
        pairs, bare, others = (
            tuple(
                replace(one, key=replace(one.key, patient="")) if one.key.patient == root.name else one for one in own
            )
            for own in (pairing.pairs, pairing.bare, pairing.other_series)
        )
        findings = (replace(one, subject="") if one.subject == root.name else one for one in pairing.findings)
        pairing = replace(pairing, pairs=pairs, bare=bare, other_series=others, findings=tuple(findings))
    pairing = _with_lone_masks(study, pairing, folder.resolve() if is_staged else root.parent)
    return ProposedImport(folder, root, pairing, *((earlier.corrections, earlier.by_hand) if earlier else ()))


def _with_lone_masks(study: Study, pairing: Pairing, top: Path) -> Pairing:
    """A mask that comes without its image is paired with the study's scan. Its path from ``top`` says whose it is."""
    lone = [one for one in pairing.left_over if one.code == "no-image" and one.subject in pairing.masks]
    with study.reading() as db:
        ids = {key.patient for key in regions.region_contents(db)} if lone and regions.has_images(db) else set()
        ids |= {former for former, present in audit.former_ids(db) if present in ids}
    paired, pairs, left_over = (
        {folded(pair.key.patient) for pair in pairing.pairs},
        list(pairing.pairs),
        [*pairing.left_over],
    )
    for finding in lone if ids else ():
        path = Path(pairing.masks[finding.subject])
        key = _key_of_mask(path, top, ids)
        if folded(key.patient) not in paired and (key.patient or not pairing.images):
            pairs.append(Pair(key, (), str(path)))
            left_over.remove(finding)
    return replace(pairing, pairs=tuple(pairs), left_over=tuple(left_over))


def _key_of_mask(path: Path, top: Path, ids: Collection[str]) -> RoiKey:
    """The patient is one of ``ids``, or blank."""
    parts = (*path.relative_to(top).parts[:-1], _MASK_ENDING.sub("", path.name))
    name = read_name(parts, Conventions(ids))
    by_centre = (f"{folder}/{written(name.patient)}" for folder in parts[:-1])
    matches = match_ids(texts := (written(name.patient), *reversed(parts)), ids)
    patient = next(chain((text for text in by_centre if text in ids), filter(None, map(matches.get, texts))), "")
    if not patient and written((alone := read_name(parts[-1:], Conventions(ids))).patient) in ids:
        name, patient = alone, written(alone.patient)
    is_exported = path.is_file() and is_dicom(start_of(path))  # the other words are then the exporting program's
    lesion = [word for word in name.rest if word.kind is Kind.LESION or not is_exported]
    return RoiKey(patient, label_of(lesion), label_of(name.series), name.reader)
