"""A study's lesions with all that was found about each, and their pictures."""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.names import folded
from radcore.domain.regions import RoiKey
from radcore.figures.thumbnail import thumbnail
from radcore.services.access import Study
from radcore.services.quality.outliers import Spread, spreads_of
from radcore.services.studies.cases import load_voxels, with_findings
from radcore.workspace import overview, patients, regions
from radcore.workspace.info import read_info
from radcore.workspace.overview import Glance


@dataclass(frozen=True, eq=False)
class Survey:
    """``exclusions`` has every patient, with None for those who are included. ``spreads`` are of those alone.

    ``bare`` are the scans that have no contour.
    """

    exclusions: Mapping[str, str | None]
    glances: Mapping[RoiKey, Glance]
    spreads: Sequence[Spread]
    findings: Mapping[RoiKey, Sequence[Finding]]
    bare: Set[RoiKey]

    def doubts(self, key: RoiKey) -> list[Finding]:
        return [finding for finding in self.findings.get(key, ()) if finding.severity is not Severity.NOTE]

    def findings_of(self, patient: str) -> list[Finding]:
        return [finding for key, own in self.findings.items() if key.patient == patient for finding in own]

    def patient_typed(self, text: str) -> str:
        """The id as the study spells it, if the study has it."""
        wanted = folded(text.strip())
        return next((patient for patient in self.exclusions if folded(patient) == wanted), text.strip())

    def sheet(self, search: str, only_doubtful: bool) -> list[RoiKey]:
        wanted = search.strip().casefold()
        keys = list(heapq.merge(self.glances, sorted(self.bare)))
        keys = [key for key in keys if self.doubts(key)] if only_doubtful else keys
        return [key for key in keys if wanted in str(key).casefold()] if wanted else keys


def survey_study(study: Study) -> Survey:
    with study.reading() as db:
        exclusions = {patient.id: patient.exclusion for patient in patients.all_patients(db)}
        held = with_findings(db, overview.light_regions(db), regions.patients_sharing_scans(db))
        glances, modalities, bare = overview.glances(db), read_info(db).modalities, regions.bare_keys(db)
    findings = defaultdict(list, {region.key: list(region.findings) for region in held if region.findings})
    included = {key: glance for key, glance in glances.items() if exclusions[key.patient] is None}
    spreads = list(spreads_of(included, modalities))
    for spread in spreads:
        for key, finding in spread.findings():
            findings[key].append(finding)
    for patient in exclusions.keys() - {region.key.patient for region in held} if held else ():
        message, remedy = "They have clinical values, but no image or features.", "Upload them, or check the id."
        findings[RoiKey(patient)].append(Finding("no-image", Severity.WARNING, patient, message, remedy))
    return Survey(exclusions, glances, spreads, dict(sorted(findings.items())), bare)


def lesion_pictures(study: Study, keys: Sequence[RoiKey]) -> dict[RoiKey, bytes | Finding]:
    """A thumbnail with its contour for each key, or why there is none."""
    with study.reading() as db:
        held = {one.key: one for patient in {key.patient for key in keys} for one in regions.read_regions(db, patient)}
    pictures: dict[RoiKey, bytes | Finding] = {}
    for key in filter(held.__contains__, keys):
        try:
            pictures[key] = thumbnail(*load_voxels(study, held[key], briefly=True))
        except Refusal as refusal:
            pictures[key] = refusal.finding
    return pictures
