"""What a file's path says: whose it is, and which lesion, series and reader."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, pairwise, takewhile

from radcore.imaging.layout.words import Kind, Word, words_in, written

Words = tuple[Word, ...]

_ROLES = (Kind.IMAGE, Kind.MASK)
# Folders that are numbered, but not by patient: centres, batches, dates, and The Cancer Imaging Archive's series.
_NEVER_PATIENT = re.compile(
    r"(?:cent(?:re|er)|site|hospital|batch|fold|cohort|group|class|grade|scanner|dataset|task|part|ses|visit)[ _-]?\d.*"
    r"|\d{4}-\d\d-\d\d|\d\d-\d\d-\d{4}.*|\d+\.0{6}-.*",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?:19|20)\d\d")
NNUNET_IMAGES = re.compile(r"imagesT[rs]")
_LESION_NUMBER = re.compile(r"[1-9]\d?")


@dataclass(frozen=True)
class Name:
    """``group`` is the folders above the patient's, and ``rest`` the other words after the patient."""

    patient: Words = ()
    group: tuple[str, ...] = ()
    rest: Words = ()
    series: Words = ()
    reader: str = ""
    prefix: Words = ()  # a series' word just before the patient's number, which may be part of the id

    @property
    def patient_key(self) -> tuple[str, ...]:
        return tuple(word.key for word in self.patient)


@dataclass(frozen=True)
class Conventions:
    """How a cohort names its files, as far as all its names together show."""

    ids: Collection[str] = ()  # folders known to be patients'
    containers: Collection[str] = ()  # folders known not to be
    numbered_lesions: bool = True  # P017_2 is the second lesion of P017; or else a patient, as tumour_2 may be


def role_of(parts: Sequence[str]) -> Kind | None:
    """Image or mask, by the file's name or else the nearest folder that says."""
    for part in reversed(parts):
        if roles := {word.kind for word in words_in(part) if word.kind in _ROLES}:
            return roles.pop() if len(roles) == 1 else None
    return None


def read_name(parts: Sequence[str], conventions: Conventions) -> Name:
    """Reads a path, given as its folders and the file's stem."""
    if not parts:
        return Name()
    parsed = [list(words_in(part)) for part in parts]
    if len(parts) > 1 and NNUNET_IMAGES.fullmatch(parts[-2]) and re.search(r"\d_000\d$", parts[-1]):
        parsed[-1][-1] = replace(parsed[-1][-1], kind=Kind.SERIES)
    at = _patient_part(parts, parsed, conventions)
    if at is None and not conventions.numbered_lesions:
        parsed = [list(map(_as_id, own)) for own in parsed]
        at = _patient_part(parts, parsed, conventions)
    patient: Words = ()
    if at is not None and parts[at] in conventions.ids:
        patient, parsed[at] = tuple(replace(word, kind=Kind.OTHER) for word in parsed[at]), []
    elif at is not None:
        patient = _patient_in(parsed[at], at == len(parts) - 1, conventions.numbered_lesions)
    words = [word for part in parsed for word in part]
    after = (word for part in parsed[at or 0 :] for word in _without(part, patient))
    return Name(
        patient,
        tuple(part for part, own in zip(parts[: at or 0], parsed, strict=False) if _is_plain(own)),
        _distinct([word for word in after if word.kind in (Kind.OTHER, Kind.LESION)]),
        _distinct([word for word in words if word.kind is Kind.SERIES]),
        next((word.key for word in reversed(words) if word.kind is Kind.READER), ""),
        tuple(word for word, then in pairwise(parsed[at or 0]) if word.kind is Kind.SERIES and (then,) == patient),
    )


def _as_id(word: Word) -> Word:
    return replace(word, kind=Kind.OTHER) if word.kind is Kind.LESION and word.is_numbered else word


def _patient_part(parts: Sequence[str], parsed: list[list[Word]], conventions: Conventions) -> int | None:
    """The first part with a number in it, or else the last folder with a name of its own, or else the file."""
    runs = {
        at: run
        for at, own in enumerate(parsed)
        if (run := _first_run(own)) and not (parts[at] in conventions.containers or _NEVER_PATIENT.fullmatch(parts[at]))
    }
    known = [at for at, part in enumerate(parts) if part in conventions.ids]
    numbered = [at for at, run in runs.items() if any(word.is_numbered for word in run)]
    folders = [at for at in reversed(runs) if at < len(parts) - 1 and _is_plain(parsed[at])]
    last = len(parts) - 1
    if last in numbered and folders[:1] == [last - 1] and _is_counter(parsed[last]):
        numbered.remove(last)  # smith/mask_2 is Smith's second lesion
    numbered.sort(key=lambda at: bool(_YEAR.fullmatch(parts[at])))
    return next(iter([*known, *numbered, *folders, *(at for at in runs if at == last)]), None)


def _is_counter(words: list[Word]) -> bool:
    return len(words) == 2 and words[0].kind is Kind.MASK and len(words[1].text) == 1


def _first_run(words: list[Word]) -> list[Word]:
    rest = dropwhile(lambda word: word.kind is not Kind.OTHER, words)
    return list(takewhile(lambda word: word.kind is Kind.OTHER, rest))


def _patient_in(words: list[Word], is_file: bool, numbered_lesions: bool) -> Words:
    run = _first_run(words)
    while is_file and any(word.is_numbered for word in run[:-1]) and _is_description(run[-1]):
        run.pop()
    if numbered_lesions and run[1:] and _LESION_NUMBER.fullmatch(run[-1].text) and run[-2].text[-2:].isdigit():
        run.pop()
    return tuple(run)


def _is_description(word: Word) -> bool:
    return not word.is_numbered and not (word.gap == "-" and word.text.isupper())  # TCGA-02-AABB is one id


def _is_plain(words: list[Word]) -> bool:
    return bool(words) and all(word.kind is Kind.OTHER for word in words)


def _without(words: list[Word], patient: Words) -> list[Word]:
    keys, size = [word.key for word in patient], len(patient)
    for at in range(len(words) - size + 1):
        if [word.key for word in words[at : at + size]] == keys:
            return words[:at] + words[at + size :]
    return words


def _distinct(words: list[Word]) -> Words:
    return tuple({word.key: word for word in words}.values())


def label_of(words: Sequence[Word]) -> str:
    return written([replace(word, gap=word.gap or "_") for word in words])
