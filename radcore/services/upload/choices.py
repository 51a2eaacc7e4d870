"""Images with several series and masks with several labels: one question for all the pairs that it can settle."""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, takewhile
from typing import Literal

from radcore.domain.findings import Refusal
from radcore.domain.progress import Progress, no_progress
from radcore.imaging.load import read_box
from radcore.imaging.pairs import Pair, scan_of, siblings_of
from radcore.imaging.sources import list_segments, list_series
from radcore.services.access import Study
from radcore.services.upload.candidates import Candidate, region_candidates, series_candidates
from radcore.workspace import overview

Kind = Literal["series", "label"]
KINDS: tuple[Kind, ...] = ("series", "label")

_STAGE = "Looking for several series or labels"
_SAMPLE = 30
_MOMENT_SECONDS = 1.0
_MOST_EXAMPLES = 6
_MOST_OPTIONS = 60


@dataclass(frozen=True, eq=False)
class Question:
    """Which series or labels to import. ``options`` has the names for each pair that needs a choice."""

    kind: Kind
    options: dict[Pair, tuple[str, ...]]

    def candidates(self) -> list[Candidate]:
        """The names to choose among, the commonest first, each pictured in a pair that has it."""
        counts, pictured = Counter(name for names in self.options.values() for name in names), dict[str, Candidate]()
        examples = 0
        for pair, names in self.options.items():
            if examples < _MOST_EXAMPLES and not pictured.keys() >= set(names):
                pictured = {candidate.name: candidate for candidate in self._candidates_in(pair)} | pictured
                examples += 1
        candidates = []
        for name, count in counts.most_common(_MOST_OPTIONS):
            example = pictured.get(name, Candidate(name, ""))
            candidates.append(
                Candidate(name, f"In {count:,} of {len(self.options):,}. {example.detail}", example.picture)
            )
        return candidates

    def answered(self, pairs: Sequence[Pair], names: Collection[str]) -> list[Pair]:
        """A pair that has none of ``names`` stays as it is. One that has several becomes a pair for each."""
        # Names that no file has together are spellings of one series, and must not make two of it.
        apart = any(len({*names} & {*own}) > 1 for own in self.options.values())
        return [one for pair in pairs for one in self._split(pair, names, apart) or [pair]]

    def without(self, names: Collection[str]) -> "Question":
        """The question for the pairs that have none of ``names``."""
        return Question(self.kind, {pair: own for pair, own in self.options.items() if set(own).isdisjoint(names)})

    def _split(self, pair: Pair, names: Collection[str], apart: bool) -> list[Pair]:
        own, key = [name for name in self.options.get(pair, ()) if name in names], pair.key
        if self.kind == "label":
            keys = [replace(key, lesion=f"{key.lesion} {name}".strip()) if own[1:] else key for name in own]
            return [replace(pair, key=one, label=name) for one, name in zip(keys, own, strict=True)]
        keys = [replace(key, series=f"{key.series} {name}".strip()) if apart else key for name in own]
        return [replace(pair, key=one, series=name) for one, name in zip(keys, own, strict=True)]

    def _candidates_in(self, pair: Pair) -> Iterator[Candidate]:
        try:
            if self.kind == "series":
                yield from series_candidates(pair.image)
            else:
                scan = scan_of(pair)
                yield from region_candidates(
                    pair.mask, pair.mask, scan, read_box(scan, scan.geometry.box), siblings_of(pair)
                )
        except Refusal:
            return  # its names are still offered, and the import says what is wrong with it


@dataclass
class FileContents:
    """The names of the series and labels in each file that has been read so far."""

    _names: dict[Kind, dict[object, tuple[str, ...]]] = field(default_factory=lambda: {kind: {} for kind in KINDS})

    def question(self, kind: Kind, pairs: Sequence[Pair], progress: Progress = no_progress) -> Question:
        """Every file is read only if one of those read so far needs a choice. The import refuses any that is missed."""
        options = {}
        if any(names[1:] for names in self._names[kind].values()):
            for done, pair in enumerate(pairs):
                progress(done, len(pairs), _STAGE)
                if (names := self.names_in(kind, pair))[1:]:
                    options[pair] = names
        return Question(kind, options)

    def names_in(self, kind: Kind, pair: Pair) -> tuple[str, ...]:
        """The names of the pair's series or labels, or none if it has chosen one."""
        source, known = pair.image if kind == "series" else pair.mask, self._names[kind]
        if getattr(pair, kind) is not None or not source:
            return ()
        if source not in known:
            try:
                found = list_series(source) if kind == "series" else list_segments(source)
                known[source] = tuple(one.name for one in found)
            except Refusal:
                known[source] = ()  # the import says what is wrong with it
        return known[source]


def inspect_pairs(study: Study, pairs: Sequence[Pair], progress: Progress = no_progress) -> FileContents:
    """Reads a sample, the patients for whom an earlier import lacked a choice, and as many more as a moment allows."""
    codes = {f"choose-{kind}" for kind in KINDS}
    with study.reading() as db:
        held = overview.light_regions(db)
    suspects = {region.key.patient for region in held if any(one.code in codes for one in region.findings)}
    sample = [*pairs[:: max(1, len(pairs) // _SAMPLE)], *(pair for pair in pairs if pair.key.patient in suspects)]
    contents, deadline = FileContents(), time.monotonic() + _MOMENT_SECONDS
    for done, pair in enumerate(chain(sample, takewhile(lambda _: time.monotonic() < deadline, pairs))):
        progress(min(done, len(sample)), len(sample), _STAGE)
        for kind in KINDS:
            contents.names_in(kind, pair)
    return contents
