"""A study's patients and their regions, to look at."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.images import Mask, Volume
from radcore.domain.regions import Place, RoiKey
from radcore.schemas.plan import MeasurementPlan
from radcore.services.access import Study
from radcore.workspace import clinical, features, patients, regions, voxels
from radcore.workspace.clinical import Clinical
from radcore.workspace.database import Db
from radcore.workspace.info import read_info
from radcore.workspace.patients import Patient
from radcore.workspace.regions import Region


@dataclass(frozen=True)
class PatientRecord:
    """One patient's record. Give it back with a change, so that another's change since is not overwritten."""

    patient: Patient
    regions: tuple[Region, ...]
    clinical: Mapping[Place, Clinical]

    @property
    def lesions(self) -> tuple[str, ...]:
        named = {region.key.lesion for region in self.regions} or {lesion for _, lesion in self.clinical if lesion}
        return tuple(sorted(named)) or ("",)

    def clinical_of(self, lesion: str) -> Clinical:
        return clinical.of_lesion(self.clinical, self.patient.id, lesion)

    def regions_of(self, lesion: str) -> dict[str, Region]:
        """By series, the lesion's imported regions that models use."""
        return self._first_of_each_series(lesion, (one for one in self.regions if one.content))

    def scans_of(self, lesion: str) -> dict[str, Region]:
        """By series, the lesion's regions that have an image, with a mask or bare."""
        return self._first_of_each_series(lesion, (one for one in self.regions if one.image))

    @staticmethod
    def _first_of_each_series(lesion: str, among: Iterable[Region]) -> dict[str, Region]:
        found: dict[str, Region] = {}
        for region in among:  # in order, so where every mask names its reader the first reader's is taken
            if region.key.lesion == lesion:
                found.setdefault(region.key.series, region)
        return found


def list_patients(study: Study) -> list[Patient]:
    with study.reading() as db:
        return patients.all_patients(db)


def list_keys(study: Study) -> list[RoiKey]:
    """The regions that were imported, for a picker."""
    with study.reading() as db:
        return [key for key, content in regions.region_contents(db).items() if content]


def list_regions(study: Study) -> list[Region]:
    """Every region, failed ones too, with the findings of its import and of its extraction."""
    with study.reading() as db:
        return with_findings(db, regions.read_regions(db), regions.patients_sharing_scans(db))


def open_case(study: Study, patient: str) -> PatientRecord:
    with study.reading() as db:
        record = patients.read_patient(db, patient)
        found = with_findings(db, regions.read_regions(db, patient), regions.patients_sharing_scans(db, patient))
        return PatientRecord(record, tuple(found), clinical.read_completed(db, patient))


def mask_versions(study: Study, patient: str) -> list[Region]:
    """Every version of the patient's masks, in use or not."""
    with study.reading() as db:
        return regions.read_versions(db, patient)


def record_opening(study: Study, patient: str) -> None:
    """Enters in the audit trail that a page shows this patient's case. Reading a record enters nothing."""
    study.record_visit("opened a case", patient)


def load_voxels(study: Study, region: Region, *, briefly: bool = False) -> tuple[Volume, Mask]:
    """The whole scan and the mask, at once. A bare scan comes with an empty mask.

    A scan that is wanted ``briefly``, as for a thumbnail, is quicker to open on Windows, and must not be kept.
    """
    modality = study.info.modalities.get(region.key.series)
    if region.image is None:
        raise Refusal("no-image", str(region.key), "The study holds no image of it.", "Upload its image and mask.")
    if region.mask:
        volume, mask = voxels.read_both(study.folder, region.image, region.mask, region.key.lesion)
    else:
        volume, mask = voxels.read_image(study.folder, region.image), Mask.empty(region.image.geometry)
    acquisition = replace(volume.acquisition, modality=volume.acquisition.modality or modality)
    return replace(volume if briefly else voxels.to_keep(volume, region.image), acquisition=acquisition), mask


def with_findings(
    db: Db, found: list[Region], twins: Mapping[str, str], plan: MeasurementPlan | None = None
) -> list[Region]:
    """Adds those of extraction, by the study's plan or another, and of a scan that is also the ``twins``' patient's."""
    extraction = features.read_findings(
        db, (plan or read_info(db).plan).method, {one.key: one.content for one in found}
    )
    result = []
    for region in found:
        subject = str(region.key)
        more = [replace(finding, subject=subject) for finding in extraction.get(region.key, ())]
        if twin := twins.get(region.key.patient):
            message = f"A scan of this patient is also stored under {twin}."
            remedy = "Delete or exclude the copy: one person under two ids makes a validation look too good."
            more.append(Finding("same-scan", Severity.WARNING, subject, message, remedy))
        result.append(replace(region, findings=(*region.findings, *more)) if more else region)
    return result
