"""Which of a study's lesions are contoured, and which still wait."""

from collections import defaultdict
from dataclasses import dataclass

from radcore.domain.regions import Place
from radcore.services.access import Study
from radcore.workspace import patients, regions


@dataclass(frozen=True)
class LesionToContour:
    """Of its ``series``, those ``missing`` have no contour by the reader. ``number`` is the patient's."""

    patient: str
    lesion: str
    series: tuple[str, ...]
    missing: tuple[str, ...]
    number: int
    is_excluded: bool

    @property
    def place(self) -> Place:
        return self.patient, self.lesion

    @property
    def is_waiting(self) -> bool:
        return bool(self.missing) and not self.is_excluded


def lesions_to_contour(study: Study, reader: str = "") -> list[LesionToContour]:
    """Every lesion that has a scan, in the order of the ids. A named reader has those with a first contour."""
    with study.reading() as db:
        masked, by_id = regions.scans_masked(db), {one.id: one for one in patients.all_patients(db)}
    found = defaultdict[Place, dict[str, dict[str, bool]]](dict)
    for key, has_mask in masked.items():
        found[key.place].setdefault(key.series, {})[key.reader] = has_mask
    lesions = []
    for place, by_series in found.items():
        done = {series: readers[min(readers)] for series, readers in by_series.items()}
        if reader:
            done = {series: by_series[series].get(reader, False) for series in done if done[series]}
        if done:
            missing = tuple(series for series in done if not done[series])
            owner = by_id[place[0]]
            lesions.append(LesionToContour(*place, tuple(done), missing, owner.number, owner.exclusion is not None))
    return lesions


def list_readers(study: Study) -> list[str]:
    """The names under which contours are stored."""
    with study.reading() as db:
        return sorted({key.reader for key in regions.scans_masked(db)} - {""})
