"""Reading a series and its contours from the archive. Their files stay in memory, so no name reaches the disk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.progress import Progress, no_progress
from radcore.imaging.files import MemoryFile
from radcore.imaging.sources import list_segments
from radcore.pacs.archive import Archive
from radcore.pacs.connection import PACS
from radcore.pacs.records import PacsSeries

MOST_SERIES_BYTES = 2**32


@dataclass(frozen=True, eq=False)
class ContourFile:
    """A SEG or an RTSTRUCT of the series ``own``, with the names of its regions and the series that it refers to."""

    file: MemoryFile
    own: PacsSeries
    regions: tuple[str, ...]
    drawn_on: frozenset[str]

    def may_lie_on(self, series: PacsSeries, held: Sequence[PacsSeries]) -> bool:
        """One that names none of the examination's series is judged when it is placed."""
        return series.uid in self.drawn_on or self.drawn_on.isdisjoint(one.uid for one in held)


def series_files(archive: Archive, series: PacsSeries, progress: Progress = no_progress) -> Iterator[MemoryFile]:
    size = 0
    for count, content in enumerate(archive.instances(series), 1):
        if (size := size + len(content)) > MOST_SERIES_BYTES:
            message = f"The series is larger than {MOST_SERIES_BYTES / 2**30:g} GiB."
            raise Refusal("too-many-voxels", PACS, message, "Fetch it with radcore pacs get.")
        progress(count, max(series.count or 0, count), "Fetching images")
        yield MemoryFile(f"{series.title}, file {count}", content)


def contour_files(archive: Archive, held: Sequence[PacsSeries]) -> tuple[list[ContourFile], list[Finding]]:
    """Those among the series ``held``, in a fixed order, and why any could not be read."""
    found, findings = list[ContourFile](), list[Finding]()
    for series in (one for one in held if one.is_contour):
        try:
            for content in sorted(file.content for file in series_files(archive, series)):
                segments = list_segments([file := MemoryFile(series.title, content)])
                drawn_on = frozenset(uid for one in segments for uid in one.identity.series)
                found += [ContourFile(file, series, tuple(one.name for one in segments), drawn_on)] if segments else []
        except Refusal as refusal:
            subject = f"The contour {series.title}"
            findings.append(replace(refusal.finding, severity=Severity.WARNING, subject=subject))
    return found, findings
