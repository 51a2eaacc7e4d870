"""Storing an import's regions, and excluding a patient for as long as their scan is another's."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.regions import MaskOrigin, RoiKey
from radcore.imaging.copies import Lesion, find_copies, sketch_of
from radcore.imaging.misregistration import OFF_LESION
from radcore.services.access import Role, Study
from radcore.services.ingest.bare_scans import NOT_REPLACED, filled_by, settle_bare_scans, take_place
from radcore.workspace import audit, patients, regions, undo, voxels
from radcore.workspace.database import Db
from radcore.workspace.folder import StudyFolder
from radcore.workspace.info import change_info, read_info
from radcore.workspace.regions import Region

SAME_SCAN = "Same scan as another patient"


@dataclass(frozen=True)
class Ingested:
    """Counts of regions. ``flagged`` counts the stored ones whose mask may miss the lesion.

    ``copies`` counts the patients who were excluded because their scan is another's.
    """

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    failed: int = 0
    flagged: int = 0
    copies: int = 0

    @property
    def regions(self) -> int:
        return self.added + self.replaced + self.unchanged + self.failed

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in vars(self).items() if count) or "nothing"


def check_takes_images(study: Study) -> None:
    with study.reading(Role.EDIT) as db:
        if read_info(db).from_table:
            message = "Its features came from a table, and those of images could not be compared with them."
            raise Refusal("no-images", "The study", message, "Start another study for images.")


def store_regions(
    db: Db, folder: StudyFolder, author: str, offered: Sequence[tuple[Region, str | None]]
) -> Counter[str]:
    """Stores each region over the content that its plan expects, or keeps it as a failure.

    Returns the counts of ``Ingested``.
    """
    modalities, counts = dict(read_info(db).modalities), Counter[str]()
    added = undo.added_among(db, {region.key.patient for region, _ in offered})
    for region, over in offered:
        region = _checked(folder, region, modalities)
        scans = regions.bare_scans(db, region.key.patient) if region.image else []
        gone = [one for one in scans if one.identity == over and (one.key == region.key or not one.key.lesion)]
        gone += filled_by(region, regions.read_regions(db, region.key.patient)) if scans else []
        in_the_way = (one.identity for one in scans if one.key == region.key and one not in gone)
        before = regions.content_of(db, region.key) or next(in_the_way, None)
        if not region.failed and before not in (None, over):
            message = "Someone changed it after the import was planned."
            region = Region(region.key, findings=(Finding("changed", Severity.ERROR, str(region.key), message),))
        if region.key.patient not in added:
            undo.note_region(db, region.key)
        if region.failed:
            counts.update(_store_failure(db, author, region))
            continue
        replaces = before is not None or any(one.identity == over for one in gone)
        counts.update(_store_one(db, author, region, replaces, gone))
        if scans or region.is_bare:
            settle_bare_scans(db, region.key.patient)
    change_info(db, modalities=modalities)
    return counts


def _checked(folder: StudyFolder, region: Region, modalities: dict[str, str]) -> Region:
    if not region.image:
        return region
    try:
        voxels.check_intact(folder, region.image, *filter(None, [region.mask]))
    except Refusal as refusal:
        return Region(region.key, findings=(refusal.finding,))
    return of_modality(region, modalities)


def of_modality(region: Region, modalities: dict[str, str]) -> Region:
    """A failure if its header contradicts its series' modality. The first scan of a series that has none settles it."""
    own = region.image.acquisition.modality if region.image else None
    if not own or own == (expected := modalities.setdefault(region.key.series, own)):
        return region
    message = f"Its header says {own}, and its series is {expected}."
    remedy = "Correct the modality, or import it as a series of another name."
    return Region(region.key, findings=(Finding("other-modality", Severity.ERROR, str(region.key), message, remedy),))


def _store_one(db: Db, author: str, region: Region, replaces: bool, gone: Sequence[Region]) -> list[str]:
    """``gone`` are the bare scans whose place it takes."""
    patient, codes = region.key.patient, [finding.code for finding in region.findings]
    twin = regions.patients_sharing_scans(db, patient).get(patient) if replaces and region.image else None
    region = take_place(db, region, gone)
    of_file = MaskOrigin.CARRIED if "carried-mask" in codes else MaskOrigin.IMPORTED
    regions.put_region(db, region, author, region.version.origin if region.version else of_file)
    outcome = ["replaced" if replaces else "added", *(["flagged"] if OFF_LESION in codes else [])]
    if replaces:
        audit.record(db, author, "replaced a region", patient)
    if _exclude_if_copy(db, region.key):
        outcome.append("copies")
    for former_copy in (patient, twin) if twin else ():
        _include_if_no_copy(db, former_copy)
    return outcome


def exclude_altered_copies(db: Db, folder: StudyFolder, imported: Collection[RoiKey]) -> Counter[str]:
    """Excludes each patient whose ``imported`` scan is a cropped or resampled copy of another's.

    Returns the counts of ``Ingested``.
    """
    if not imported:
        return Counter()

    def stored(key: RoiKey) -> Lesion:
        region = next(one for one in regions.read_regions(db, key.patient) if one.key == key)
        assert region.image and region.mask
        return voxels.read_both(folder, region.image, region.mask)

    distinct: dict[tuple[str, str], RoiKey] = {}  # exact copies are known already
    for key, signature, sketch in regions.sketches(db):
        with suppress(Refusal):  # a missing file is reported where its region is used
            distinct.setdefault((signature, sketch_of(*stored(key)) if sketch is None else sketch), key)
    keys, counts = list(distinct.values()), Counter[str]()
    new = {at for at, key in enumerate(keys) if key in imported}
    found = find_copies(
        [sketch for _, sketch in distinct], [key.patient for key in keys], lambda at: stored(keys[at]), new
    )
    for both in found:
        original, copy = (keys[at] for at in sorted(both, key=lambda at: (at in new, at)))
        regions.record_same_scan(db, original, copy)
        counts["copies"] += _exclude_if_copy(db, copy)
    return counts


def _exclude_if_copy(db: Db, key: RoiKey) -> bool:
    """One person under two ids would be on both sides of a validation."""
    if regions.scan_is_anothers(db, key) and patients.read_patient(db, key.patient).exclusion is None:
        _set_exclusion(db, key.patient, SAME_SCAN)
        return True
    return False


def _include_if_no_copy(db: Db, patient: str) -> None:
    if patients.read_patient(db, patient).exclusion == SAME_SCAN and not any(
        regions.scan_is_anothers(db, one.key) for one in regions.read_regions(db, patient) if one.image
    ):
        _set_exclusion(db, patient, None)


def _set_exclusion(db: Db, patient: str, reason: str | None) -> None:
    undo.note_exclusion(db, patient, reason)
    patients.set_exclusion(db, patient, reason)


def _store_failure(db: Db, author: str, region: Region) -> list[str]:
    """A faulty file never displaces a sound region."""
    held = next((held for held in regions.read_regions(db, region.key.patient) if held.key == region.key), None)
    if held is None or held.failed:
        regions.put_region(db, region, author, MaskOrigin.IMPORTED)
        return ["failed"]
    cause = region.findings[-1]
    message = f"A later upload of it was refused, so the earlier one stays. {cause.message}"
    warning = Finding(NOT_REPLACED, Severity.WARNING, cause.subject, message, cause.remedy)
    regions.set_findings(db, held.key, (*(old for old in held.findings if old.code != warning.code), warning))
    return ["failed"]
