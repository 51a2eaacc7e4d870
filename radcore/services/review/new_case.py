"""A case that no study holds: its scans, and each lesion's contours as they came or were drawn."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from radcore.domain.contours import Contour, Contours
from radcore.domain.findings import Finding, Refusal
from radcore.domain.names import listed
from radcore.domain.regions import MaskOrigin, MaskVersion, RoiKey
from radcore.imaging.carrying import carry_mask
from radcore.services.contouring.draft import ContourDraft
from radcore.services.contouring.storing import check_contour, findings_if_carried
from radcore.services.review.upload import UploadedScan
from radcore.services.scoring.case import Case, blank_case, with_images
from radcore.services.scoring.from_files import declared
from radcore.services.upload.candidates import Candidate


@dataclass(frozen=True)
class ChosenSeries:
    """One series of a new case. It has its own ``regions``, or takes those of the series ``mask_from``, or is bare."""

    uploaded: UploadedScan
    modality: str
    regions: tuple[Candidate, ...] = ()
    mask_from: str | None = None


class NewCase:
    """``drafts`` has each lesion's contours. Those that came in files start as accepted.

    What was drawn in the ``earlier`` case stays, on each scan that is the same and came with the same mask.
    """

    def __init__(self, chosen: Mapping[str, ChosenSeries], earlier: "NewCase | None" = None) -> None:
        self.chosen = chosen
        self.scans = {series: declared(one.uploaded.volume, one.modality) for series, one in chosen.items()}
        self._findings: dict[Contour, list[Finding]] = dict(earlier._findings) if earlier else {}
        self._drawn: dict[tuple[object, ...], tuple[Contour | None, Contour | None]] = (
            earlier._work() if earlier else {}
        )
        self._sources = _lesions(chosen)
        self.drafts = {lesion: self._draft(regions) for lesion, regions in self._sources.items()}

    def accepted(self) -> dict[str, Contours]:
        return {lesion: draft.accepted for lesion, draft in self.drafts.items()}

    def edited(self) -> list[str]:
        return [lesion for lesion, draft in self.drafts.items() if draft.is_edited]

    def case(self, accepted: Mapping[str, Contours], author: str) -> Case:
        """With these contours, by lesion. It is not yet measured."""
        images, bare, made, by_region, by_lesion = {}, {}, {}, {}, {}
        for lesion, contours in accepted.items():
            place, said = ("", lesion), list[Finding]()
            for series, chosen in self.chosen.items():
                key, found = RoiKey(*place, series), list[Finding]()
                if contour := contours.get(series):
                    made[key] = MaskVersion(1, contour.origin, author)
                    given = self._findings.get(contour)
                    found = findings_if_carried(series, self.scans, contours) if given is None else given
                    said += found
                by_region[key] = [*chosen.uploaded.scan.findings, *found]
            by_lesion[place] = said
            bare[place] = {series: scan for series, scan in self.scans.items() if series not in contours}
            if contours:
                images[place] = {series: (self.scans[series], one.mask) for series, one in contours.items()}
        synthetic = any(one.uploaded.synthetic for one in self.chosen.values())
        of_scans = [finding for one in self.chosen.values() for finding in one.uploaded.scan.findings]
        case = replace(with_images(blank_case(list(accepted)), images, of_scans), synthetic=synthetic)
        return replace(case, bare=bare, made=made, image_findings=by_region, lesion_findings=by_lesion)

    def _draft(self, regions: Mapping[str, Candidate]) -> ContourDraft:
        accepted, edited = {}, {}
        for series in self.scans:
            if (source := self._source(series, regions)) in self._drawn:
                accepted[series], edited[series] = self._drawn[source]
            elif series in regions:
                accepted[series] = edited[series] = self._given(series, regions[series])
        draft = ContourDraft(self.scans, {name: one for name, one in accepted.items() if one}, self._check)
        draft.contours = {name: one for name, one in edited.items() if one}
        return draft

    def _given(self, series: str, region: Candidate) -> Contour:
        assert region.mask, "a candidate with a problem cannot be chosen"
        contour, found = Contour(region.mask, MaskOrigin.IMPORTED), list(region.findings)
        if origin := self.chosen[series].mask_from:
            mask, found = carry_mask(
                region.mask, self.scans[origin], self.scans[series], f"The mask on {series}", origin
            )
            contour = Contour(mask, MaskOrigin.CARRIED)
        self._findings[contour] = found
        return contour

    def _check(self, contours: Contours) -> None:
        for series, contour in contours.items():
            if contour not in self._findings:
                check_contour(series, self.scans[series], contour.mask, self.chosen[series].uploaded.scan)

    def _source(self, series: str, regions: Mapping[str, Candidate]) -> tuple[object, ...]:
        """What a contour belongs to. On a bare scan, its lesion is told by another series' mask."""
        return (
            self.chosen[series].uploaded,
            series in regions,
            regions.get(series) or next(iter(regions.values()), None),
        )

    def _work(self) -> dict[tuple[object, ...], tuple[Contour | None, Contour | None]]:
        return self._drawn | {
            self._source(series, self._sources[lesion]): (draft.accepted.get(series), draft.contours.get(series))
            for lesion, draft in self.drafts.items()
            for series in self.scans
        }


def _lesions(chosen: Mapping[str, ChosenSeries]) -> dict[str, dict[str, Candidate]]:
    """One label on each series makes one lesion. Several are matched between the series by their names."""
    names = {series: [region.name for region in one.regions] for series, one in chosen.items() if one.regions}
    first = next(iter(names.values()), [""])
    if any(len(own) != len(first) or (first[1:] and set(own) != set(first)) for own in names.values()):
        message = "; ".join(f"{series} has {listed(own)}" for series, own in names.items()) + "."
        raise Refusal("other-labels", "Lesions", message, "Choose one label on each series, or the same labels on all.")
    lesions = {name: dict[str, Candidate]() for name in (first if first[1:] else [""])}
    for series, one in chosen.items():
        for region in chosen[one.mask_from or series].regions:
            lesions[region.name if first[1:] else ""][series] = region
    return lesions
