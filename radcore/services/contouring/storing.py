"""An accepted contour as a study's region, with what is to be said about it."""

from collections.abc import Iterator, Mapping

from radcore.domain.contours import Contours
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.images import Mask, Volume
from radcore.domain.regions import MaskOrigin, RoiKey
from radcore.imaging.carrying import carried_note
from radcore.imaging.load import check_region
from radcore.imaging.misregistration import OFF_LESION, SourceScan, check_shared
from radcore.imaging.scans import Scan
from radcore.imaging.slicing import check_clear_of_changes
from radcore.services.ingest.bare_scans import NOT_REPLACED
from radcore.services.ingest.reading import stored_scan
from radcore.workspace import regions, voxels
from radcore.workspace.folder import StudyFolder
from radcore.workspace.regions import Region

OTHER_LESION = "other-lesion"
# Any other finding is about the scan, and so holds for each mask on it.
ABOUT_THE_MASK = frozenset(
    {
        *(OFF_LESION, NOT_REPLACED, OTHER_LESION, "carried-mask", "coarse-grid", "other-frame", "unknown-origin"),
        *("resampled-mask", "shifted-grid", "fractional-mask", "lossy-mask", "referenced-series"),
        *("filled-slices", "other-slices", "skipped-slices"),
    }
)


def contoured(folder: StudyFolder, key: RoiKey, on: Region, scans: dict[str, Volume], contours: Contours) -> Region:
    """The region that ``contours`` make of the scan of ``on``, which is bare if they have none on its series."""
    assert on.image
    findings = [finding for finding in on.findings if finding.code not in ABOUT_THE_MASK]
    if key.series not in contours:
        return regions.imaged(key, on.image, None, tuple(findings))
    volume, mask = scans[key.series], contours[key.series].mask
    check_contour(key.series, volume, mask, stored_scan(folder, on.image))
    findings += findings_if_carried(key.series, scans, contours)
    if on.mask and on.key.reader != key.reader:
        findings += _against_first(mask, voxels.read_both(folder, on.image, on.mask)[1], key)
    return regions.imaged(key, on.image, voxels.put_mask(folder, mask, volume), tuple(findings))


def check_contour(series: str, volume: Volume, mask: Mask, scan: Scan) -> None:
    """Refuses a contour that cannot be measured."""
    subject = series or "The contour"
    if mask.count < 2:
        raise Refusal("tiny-mask", subject, "It covers one voxel, so it has no shape or texture.", "Draw it larger.")
    check_region(volume, mask, subject)
    check_clear_of_changes(mask, subject, scan)


def findings_if_carried(series: str, scans: Mapping[str, Volume], contours: Contours) -> list[Finding]:
    """It may have been moved since, so it is judged where it lies, and not by how the two series align."""
    if contours[series].origin is not MaskOrigin.CARRIED:
        return []
    sources = [
        SourceScan(name, scans[name], one.mask) for name, one in contours.items() if one.origin != MaskOrigin.CARRIED
    ]
    note = carried_note(series, sources[0].name if len(sources) == 1 else None)
    return [note, *check_shared(scans[series], contours[series].mask, series, sources)]


def _against_first(mask: Mask, first: Mask, key: RoiKey) -> Iterator[Finding]:
    if not (mask.within(first.box) & first.voxels).any():
        message = "This contour does not touch the first reader's, so it may be of another lesion."
        remedy = "Draw it again, or remove the region: it would spoil the readers' agreement."
        yield Finding(OTHER_LESION, Severity.WARNING, f"{key.series} {key.reader}".strip(), message, remedy)
