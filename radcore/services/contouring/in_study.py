"""Contouring a study's lesions. Each accepted mask is a new version of its region."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from radcore.domain.contours import Contour, Contours
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.images import Mask
from radcore.domain.names import folded, listed
from radcore.domain.regions import MaskOrigin, RoiKey
from radcore.figures.display import Display
from radcore.imaging.carrying import resample_mask
from radcore.services.access import Role, Study
from radcore.services.contouring.draft import ContourDraft
from radcore.services.contouring.storing import contoured
from radcore.services.contouring.worklist import LesionToContour, lesions_to_contour
from radcore.services.extraction.in_study import extract_new_masks
from radcore.services.studies.case_changes import use_mask_version
from radcore.services.studies.cases import PatientRecord, load_voxels
from radcore.services.studies.lifecycle import checked_name
from radcore.workspace import patients, regions, undo
from radcore.workspace.database import Db
from radcore.workspace.regions import Region

# An exported table says by the order of the names alone whose masks models use.
_SORTS_LAST = "~"


class StudyContours(ContourDraft):
    """One reader's contours of one lesion. It follows the patient through a change of their id."""

    def __init__(self, study: Study, number: int, lesion: str, reader: str) -> None:
        self._study, self._number, self._lesion, self._reader = study, number, lesion, reader
        with study.reading(Role.EDIT) as db:
            self._seen = self._read(db)
        if not self._seen:
            raise _nothing_to_contour(lesion, reader)
        loaded = {series: load_voxels(study, region) for series, region in self._seen.items()}
        accepted = {
            series: Contour(loaded[series][1], region.version.origin)
            for series, region in self._seen.items()
            if region.version
        }
        super().__init__({series: one[0] for series, one in loaded.items()}, accepted, self._save, self._check)

    def keys(self, patient: str) -> list[RoiKey]:
        """The regions that the contours are stored as, under the patient's present id."""
        return [replace(region.key, patient=patient) for region in self._seen.values()]

    def is_outdated(self) -> bool:
        """Whether the lesion's scans or contours have changed by another way than this draft."""
        with self._changing, self._study.reading(Role.EDIT) as db:
            return _state(self._read(db)) != _state(self._seen)

    def reopened(self) -> tuple["StudyContours", list[Finding]]:
        """The lesion as it is now with this draft's unaccepted edits, and what befell those whose scan has changed."""
        fresh, findings = StudyContours(self._study, self._number, self._lesion, self._reader), []
        for series, seen in self._seen.items():
            if (mine := self.contours.get(series)) is self.accepted.get(series):
                continue
            if series in fresh._seen and fresh._seen[series].image == seen.image:
                fresh.keep({series: (self.mask(series), mine.origin if mine else MaskOrigin.DRAWN)})
            elif mine:
                findings.append(_carry_to_new_scan(mine.mask, fresh, series))
        return fresh, findings

    def _check(self) -> None:
        with self._study.reading(Role.EDIT) as db:
            patients.id_of(db, self._number)

    def _record(self, db: Db) -> PatientRecord:
        patient = patients.read_patient(db, patients.id_of(db, self._number))
        return PatientRecord(patient, tuple(regions.read_regions(db, patient.id)), {})

    def _read(self, db: Db) -> dict[str, Region]:
        return _regions_to_draw(self._record(db), self._lesion, self._reader)

    def _save(self, contours: Contours) -> None:
        changed = [series for series in self.scans if contours.get(series) is not self.accepted.get(series)]
        with self._study.reading(Role.EDIT) as db:
            patient = patients.id_of(db, self._number)
        detail = listed(filter(None, (self._lesion, *changed, self._reader)))
        with self._study.changing("accepted a contour", patient, detail) as db:
            record = self._record(db)
            now, firsts = _regions_to_draw(record, self._lesion, self._reader), record.scans_of(self._lesion)
            _check_unchanged({series: self._seen[series] for series in changed}, now)
            for key in (now[series].key for series in changed):
                on = now[key.series] if now[key.series].image != firsts[key.series].image else firsts[key.series]
                region = contoured(self._study.folder, key, on, dict(self.scans), contours)
                _put(db, record, region, self._study.user.label, contours.get(key.series))
            stored = self._read(db)
        self._seen |= {series: stored[series] for series in changed if series in stored}
        extract_new_masks(self._study, len(changed))


def open_contours(study: Study, patient: str, lesion: str, reader: str = "") -> StudyContours:
    """Without a ``reader``, the contours that models use. A named reader's draft holds nothing of any other's."""
    with study.reading(Role.EDIT) as db:
        number = patients.number_of(db, patient)
    return StudyContours(study, number, lesion, reader and reader_named(study, reader))


def awaiting_contours(study: Study, reader: str = "") -> list[LesionToContour]:
    """The included patients' lesions that lack a contour on some series."""
    return [lesion for lesion in lesions_to_contour(study, reader) if lesion.is_waiting]


def reader_named(study: Study, typed: str) -> str:
    """The name as the study spells it. A new reader's sorts after those of the readers whose masks models use."""
    with study.reading(Role.EDIT) as db:
        keys = list(regions.region_contents(db))
    name, known = checked_name(typed, "The reader's name"), {folded(key.reader): key.reader for key in keys}
    firsts = {(key.place, key.series): key.reader for key in reversed(keys)}
    new = name if name > max(firsts.values(), default="") else _SORTS_LAST + name
    return known.get(folded(name)) or known.get(folded(_SORTS_LAST + name), new)


def whereabouts(study: Study, case: PatientRecord, lesion: str) -> str:
    """Tells a further reader which lesion is meant, and nothing of its size or shape."""
    study.require(Role.EDIT)
    for series, region in case.regions_of(lesion).items():
        shown = Display.upright(*load_voxels(study, region))
        (height, _, across), shape = shown.centre, shown.mask.geometry.shape
        if min(shape) > 1:
            share = across / shape[2]
            side = "" if 0.4 < share < 0.6 else f", towards the patient's {'right' if share < 0.5 else 'left'}"
            return f"The lesion lies near axial slice {height + 1}{f' of {series}' * bool(series)}{side}."
    return ""


def restore_version(study: Study, case: PatientRecord, key: RoiKey, version: int) -> None:
    """Makes another version of a mask the one in use, and has it measured if it never was."""
    use_mask_version(study, case, key, version)
    extract_new_masks(study, 1)


def add_lesion(study: Study, case: PatientRecord, beside: str, name: str) -> str:
    """Puts the scans of the lesion ``beside`` under a new one, bare. Returns its name as it is stored."""
    name = checked_name(name, "The lesion's name")
    with study.changing("added a lesion", case.patient.id, name) as db:
        patients.claim_version(db, case.patient)
        if folded(name) in map(folded, case.lesions):
            raise Refusal("lesion-exists", name, "The patient has a lesion of this name.", "Give another.")
        if not (scans := case.scans_of(beside)):
            raise _nothing_to_contour(beside, "")
        for series, scan in scans.items():
            bare = contoured(study.folder, RoiKey(case.patient.id, name, series), scan, {}, {})
            regions.put_region(db, bare, study.user.label, MaskOrigin.IMPORTED)
            undo.note_contour(db, bare.key)
    return name


def _carry_to_new_scan(mask: Mask, draft: ContourDraft, series: str) -> Finding:
    subject = series or "The scan"
    if series in draft.scans:
        with suppress(Refusal):
            draft.keep({series: (resample_mask(mask, draft.scans[series].geometry, "", ""), MaskOrigin.CARRIED)})
            message = "It was replaced while you drew, so your contour was carried to the new one by position."
            return Finding("scan-replaced", Severity.WARNING, subject, message, "Check each slice before you accept.")
    message = "It was removed, or replaced by one that does not hold your contour, so your changes to it are gone."
    return Finding("scan-replaced", Severity.WARNING, subject, message)


def _regions_to_draw(record: PatientRecord, lesion: str, reader: str) -> dict[str, Region]:
    """By series. A further reader repeats the contours that there are, each on a bare scan until they have drawn."""
    firsts = record.scans_of(lesion)
    if not reader:
        return firsts
    own = {region.key: region for region in record.regions if region.image}
    return {
        series: own.get(key := replace(first.key, reader=reader)) or Region(key, image=first.image)
        for series, first in firsts.items()
        if first.mask
    }


def _put(db: Db, record: PatientRecord, region: Region, author: str, contour: Contour | None) -> None:
    """Refuses what would make another reader's contour the one that models use."""
    key, first = region.key, record.scans_of(region.key.lesion)[region.key.series].key
    if key < first:
        message = f"Models use the contour of the reader whose name sorts first, which is now {first.reader}."
        raise Refusal("reader-first", key.reader, message, f"Contour under a name that sorts after {first.reader}.")
    others = [one.key.reader for one in record.regions if one.mask and replace(one.key, reader=key.reader) == key]
    if region.is_bare and key == first and (repeats := [name for name in others if name != key.reader]):
        message = f"Its contour cannot be cleared, as it was repeated by {listed(repeats)}."
        raise Refusal("contour-repeated", key.series, message, "Draw it again, or first remove their region.")
    regions.put_region(db, region, author, contour.origin if contour else MaskOrigin.DRAWN)
    if region.is_bare and key != first:
        regions.remove_bare_scan(db, key)
    undo.note_contour(db, key)


def _state(held: Mapping[str, Region]) -> dict[str, tuple[str, str | None]]:
    return {series: (region.key.reader, region.identity) for series, region in held.items()}


def _check_unchanged(seen: Mapping[str, Region], now: Mapping[str, Region]) -> None:
    for series, _ in sorted(_state(seen).items() - _state(now).items()):
        version = now[series].version if series in now else None
        message = f"Someone changed it after you opened it{f': it is now {version}' if version else ''}."
        raise Refusal("edit-conflict", series or "The contour", message, "Your drawing is kept, but not in the study.")


def _nothing_to_contour(lesion: str, reader: str) -> Refusal:
    if reader:
        message = "It has no first contour for another reader to repeat."
        return Refusal("no-contour", lesion or "The lesion", message, "Have the first reader contour it.")
    return Refusal("no-image", lesion or "The lesion", "The study holds no image of it.", "Upload its scan.")
