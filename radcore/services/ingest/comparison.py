"""What each offered scan and mask is to the study: new, there already, or in the place of another."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.names import folded, listed
from radcore.domain.progress import Progress
from radcore.domain.regions import MaskOrigin, Place, RoiKey
from radcore.imaging.layout.matching import are_phases
from radcore.imaging.pairs import Pair
from radcore.imaging.placement import OTHER_FRAME, UNKNOWN_ORIGIN
from radcore.imaging.sources import subject_of
from radcore.services.ingest.bare_scans import filled_by, have_one_scan
from radcore.services.ingest.reading import RegionSource, by_scan, read_regions
from radcore.services.ingest.regions import SAME_SCAN, of_modality
from radcore.services.ingest.sources import Answer, ImportSources
from radcore.services.studies.lifecycle import checked_name
from radcore.workspace.folder import StudyFolder
from radcore.workspace.regions import Region

_REDRAWN = re.compile(
    r"(?:(?:^|[\W_]+)(?:(?:v|ver|version|rev)[\W_]?\d+|new|corr(?:ected)?|final|edit(?:ed)?|fixed|redrawn|updated))+$",
    re.IGNORECASE,
)
_SAME_LESION_OVERLAP = 0.4  # the share of their two bounding boxes that two drawings of one lesion have in common

Readings = dict[RegionSource, Region]  # the files that have been read, so that no plan reads one again


@dataclass(frozen=True)
class RegionStep:
    """Stores a region under ``key``, in the place of the one whose identity is ``over``.

    ``region`` is what the plan saw, if it has read the files. A step without a ``source`` has its voxels staged.
    """

    key: RoiKey
    source: RegionSource | None
    region: Region | None
    over: str | None = None

    @property
    def is_bare(self) -> bool:
        return not self.source.pair.mask if self.source else bool(self.region and self.region.is_bare)


@dataclass(frozen=True)
class Replacement:
    """A scan or mask that is ``offered`` under one key and would take the place of the one ``held`` under another.

    The volumes are the masks', in mL, and 0 for a bare scan. Without an ``answer``, the import waits.
    """

    offered: RoiKey
    held: RoiKey
    file: str
    is_scan: bool
    volumes: tuple[float, float]
    answer: Answer | None

    @property
    def answers(self) -> tuple[Answer, ...]:
        """A bare scan never displaces a contour."""
        held, offered = self.volumes
        return tuple(one for one in Answer if one is not Answer.REPLACE or offered or not held)


@dataclass
class RegionPlan:
    steps: list[RegionStep] = field(default_factory=list)
    replacements: list[Replacement] = field(default_factory=list)
    unchanged: int = 0
    left_out: list[Finding] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def checked_pairs(pairs: Sequence[Pair]) -> tuple[Pair, ...]:
    """The pairs with their patients' ids tidied. Refuses a missing id, and two pairs with the same ids."""
    if nameless := [pair.mask or pair.image[0] for pair in pairs if not pair.key.patient.strip()]:
        raise Refusal("no-patient-id", nameless[0], "Its name does not say whose it is.", "Give the patient's id.")
    ids = {patient: checked_name(patient, "A patient's id") for patient in {pair.key.patient for pair in pairs}}
    named = tuple(
        pair if (patient := ids[pair.key.patient]) == pair.key.patient else _under(pair, patient=patient)
        for pair in pairs
    )
    if repeated := [key for key, count in Counter(pair.key for pair in named).items() if count > 1]:
        remedy = "Give each its own lesion, series or reader."
        raise Refusal("repeated-ids", listed(repeated), "Several pairs have these same ids.", remedy)
    return named


def region_sources(pair: Pair, held: Sequence[Region]) -> list[RegionSource]:
    """A mask without an image is tried on the scans that its patient has, ``held``.

    One that names a series goes on that. It is carried to those whose masks were, and to the bare scans that would
    have taken it had they come together.
    """
    if pair.image:
        return [RegionSource(pair)]
    if not pair.key.series and pair.key.lesion and any(_is_of_series(one, pair.key.lesion) for one in held):
        pair = _under(pair, lesion="", series=pair.key.lesion)  # kep_mask, beside a series kep
    if pair.key.lesion and any(one.is_bare and one.key.lesion == pair.key.lesion for one in held):
        held = [one for one in held if one.key.lesion == pair.key.lesion]
    scans = {(one.key.series, one.image): one for one in held if one.image}
    named = [one for one in scans.values() if pair.key.series and _is_of_series(one, pair.key.series)]
    sources = []
    for region in scans.values():
        others = [(series, image) for series, image in scans if image and series != region.key.series]
        is_carried = region.version and region.version.origin is MaskOrigin.CARRIED
        if region.is_bare and region not in named:
            others = [(series, image) for series, image in others if are_phases(series, region.key.series)]
            is_carried = bool(others)
        if is_carried or not named or region in named:
            own = _under(pair, series=region.key.series)
            sources.append(RegionSource(own, region.image, tuple(others) if is_carried else (), region.is_bare))
    return sources


def _is_of_series(region: Region, name: str) -> bool:
    return folded(region.key.series) == folded(name)


def read_ahead(
    folder: StudyFolder,
    root: str,
    sources: Sequence[RegionSource],
    readings: Readings,
    progress: Progress,
    seconds: float = np.inf,
) -> None:
    """Adds to ``readings`` as many of the sources as the time allows. Nothing is written to the study."""
    unread, start = [source for source in sources if not is_read(source, readings)], time.monotonic()
    for done, group in enumerate(groups := by_scan(unread)):
        if time.monotonic() - start >= seconds:
            return
        progress(done, len(groups), "Comparing the scans with the study")
        own = [unread[at] for at in group]
        readings.update(zip(map(_unnamed, own), read_regions(folder, root, False, own), strict=True))


def is_read(source: RegionSource, readings: Readings) -> bool:
    return _unnamed(source) in readings


def redrawn_among(keys: Collection[RoiKey]) -> set[str]:
    """The patients with a mask whose name, such as mask_v2, says that it may be a later drawing of another."""
    return {key.patient for key in keys if _REDRAWN.search(key.lesion)}


def compare_regions(
    sources: ImportSources,
    offered: Sequence[tuple[Pair, Sequence[RegionSource]]],
    patients: Mapping[str, str],
    held: Mapping[str, Sequence[Region]],
    earlier: Collection[tuple[str, str | None]],
    readings: Readings,
) -> RegionPlan:
    """``patients`` has the study's id for each of the sources'. ``earlier`` has the patient and content of each mask
    version that is no longer in use."""
    plan, steps = RegionPlan(), [RegionStep(region.key, None, region) for region in sources.regions]
    named = {replace(pair.key, series=folded(pair.key.series)) for pair, _ in offered if pair.mask}
    for pair, own in offered:
        read = [RegionStep(source.pair.key, source, readings.get(_unnamed(source))) for source in own]
        read = [step for step in read if not _is_unwanted(step, pair, named)]
        if pair.image or (read := [step for step in read if step.region and step.region.content]):
            steps += read
        else:
            plan.left_out.append(_fits_no_scan(sources, pair, [readings[_unnamed(source)] for source in own]))
    current = defaultdict[str, dict[RoiKey, Region]](dict)
    for patient, own_regions in held.items():
        current[patient] = {one.key: one for one in own_regions}
    modalities, places = dict(sources.modalities), {(patients[one.key.patient], one.key.lesion) for one in steps}
    contents = {(patients[step.key.patient], step.region.content) for step in steps if step.region}
    for step in sorted(steps, key=lambda step: (step.is_bare, _drawing_order(step.key))):
        key = replace(step.key, patient=patients[step.key.patient])
        step = replace(step, region=step.region and of_modality(replace(step.region, key=key), modalities))
        known, region = current[key.patient], step.region
        if region is None or (region.failed and key not in known):
            plan.steps.append(replace(step, key=key))
        elif region.failed:
            cause = region.findings[-1]
            plan.left_out.append(replace(cause, message=f"{cause.message} The study keeps what it has for {key}."))
        elif any(_has_already(one, region, places) for one in known.values()):
            plan.unchanged += 1
        elif (rival := _rival(key, region, known, bool(step.source and step.source.scan))) is None:
            plan.steps.append(replace(step, key=key))
            _enter(known, region)
        elif (key.patient, region.content) in earlier and (key.patient, rival.content) in contents:
            plan.unchanged += 1  # the folder holds an earlier version beside the one in use
        else:
            _offer(plan, sources, replace(step, key=key), rival, known)
    return plan


def _is_unwanted(step: RegionStep, pair: Pair, named: Collection[RoiKey]) -> bool:
    """A bare scan takes no mask that was drawn in another examination, nor another series' if its own has come."""
    if not (step.region and step.source and step.source.on_bare):
        return False
    own = replace(step.key, series=folded(step.key.series))
    has_own = own in named and own.series != folded(pair.key.series)
    return has_own or any(finding.code in (UNKNOWN_ORIGIN, OTHER_FRAME) for finding in step.region.findings)


def foreseen_copies(
    steps: Sequence[RegionStep], held: Mapping[str, Sequence[Region]], excluded: Mapping[str, str]
) -> list[Finding]:
    """Whom the scans that have been read will have excluded as an exact copy, and who may be included again."""
    replaced, found = {step.key for step in steps if step.over}, dict[str, Finding]()
    kept = (one for patient, own in held.items() if patient not in excluded for one in own if one.key not in replaced)
    owners = {one.image.signature: one.key.patient for one in kept if one.image}
    for patient, step in ((step.key.patient, step) for step in steps):
        if not (step.region and step.region.image):
            continue
        if patient not in excluded and (owner := owners.setdefault(step.region.image.signature, patient)) != patient:
            message = f"Their scan is also {owner}'s, so this import excludes them as a copy."
            found[patient] = Finding("same-scan", Severity.WARNING, patient, message, "Check the folders.")
        elif step.over and excluded.get(patient) == SAME_SCAN:
            message = "They were excluded as a copy, and are included again if this scan is their own."
            found[patient] = Finding("same-scan", Severity.WARNING, patient, message)
    return list(found.values())


def _offer(
    plan: RegionPlan, sources: ImportSources, step: RegionStep, rival: Region, known: dict[RoiKey, Region]
) -> None:
    assert step.region
    new, key, answer = step.region, step.key, sources.answers.get(step.key)
    volumes = _millilitres(rival), _millilitres(new)
    is_scan, file, label = not _on_one_scan(rival, new), "", None
    if step.source:
        pair = step.source.pair
        label, file = pair.label, _shown(sources, subject_of(pair.image, "image") if is_scan else pair.mask)
    asked = Replacement(key, rival.key, f"{file} ({label})" if label and not is_scan else file, is_scan, volumes, None)
    answer = answer if answer is None or answer in asked.answers else Answer.KEEP
    plan.replacements.append(replace(asked, answer=answer))
    if answer is Answer.REPLACE:
        key = key if rival.is_bare and not new.is_bare else rival.key
        plan.steps.append(replace(step, key=key, over=rival.identity))
        del known[rival.key]
    elif answer is Answer.ADD_LESION:
        names = (key.lesion, label or "", *(str(number) for number in range(2, len(known) + 3)))
        key = next(free for name in names if name and (free := replace(key, lesion=name)) not in known)
        plan.steps.append(replace(step, key=key))
    else:
        message = f"The study keeps what it has for {rival.key}."
        plan.left_out += [Finding("left-out", Severity.NOTE, file, message)] if answer else []
        return
    _enter(known, replace(new, key=key))


def holds_the_same(first: Region, second: Region) -> bool:
    return first.content == second.content and (first.content is not None or _on_one_scan(first, second))


def _has_already(held: Region, offered: Region, places: Collection[Place]) -> bool:
    """A bare scan is a further lesion on a scan only if it has a name, and the import's ``places`` have both."""
    if offered.is_bare:
        is_further = offered.key.lesion not in ("", held.key.lesion) and held.key.place in places
        return have_one_scan(held, offered) and not is_further
    return held.content == offered.content and held.key.reader == offered.key.reader


def _enter(known: dict[RoiKey, Region], region: Region) -> None:
    for one in filled_by(region, known.values()):
        del known[one.key]
    known[region.key] = region


def _rival(key: RoiKey, region: Region, known: Mapping[RoiKey, Region], is_lone_mask: bool) -> Region | None:
    """The region that this one would replace: that of its key, or another drawing of its lesion on its scan.

    A bare scan without a lesion's name is the rival of any other scan of its series.
    """
    if any(one.key.lesion == key.lesion or key not in known for one in filled_by(region, known.values())):
        return None
    others = [one for one in known.values() if one.key.series == key.series and not is_lone_mask]
    if key not in known and not any(_on_one_scan(one, region) for one in others):
        for one in others:
            if (one.is_bare and not one.key.lesion) or (region.is_bare and not key.lesion):
                return one
    if key in known and not (is_lone_mask and not _on_one_scan(known[key], region)):
        return known[key]
    beside = [
        one
        for one in known.values()
        if (one.key.series, one.key.reader) == (key.series, key.reader) and one.mask and _on_one_scan(one, region)
    ]
    stem = folded(_REDRAWN.sub("", key.lesion))
    if named := [one for one in beside if folded(_REDRAWN.sub("", one.key.lesion)) == stem]:
        return named[0]
    stored = [one for one in beside if one.version]  # two masks of one drop are told apart by their names
    nearest = max(stored, key=lambda one: _overlap(one, region), default=None)
    if nearest and (_overlap(nearest, region) > _SAME_LESION_OVERLAP or (is_lone_mask and not stem)):
        return nearest
    return known.get(key)


def _drawing_order(key: RoiKey) -> tuple[int, ...]:
    """First drawings keep their order, and come before v2, which comes before v10."""
    mark = _REDRAWN.search(key.lesion)
    return (1, *map(int, re.findall(r"\d+", mark[0]))) if mark else (0,)


def _on_one_scan(first: Region, second: Region) -> bool:
    return bool(first.image and second.image) and all(
        getattr(first.image, part) == getattr(second.image, part) for part in ("blob", "dtype", "geometry")
    )


def _overlap(first: Region, second: Region) -> float:
    assert first.mask and second.mask
    starts = np.array([first.mask.corner, second.mask.corner])
    sizes = np.array([first.mask.shape, second.mask.shape])
    shared = np.maximum((starts + sizes).min(axis=0) - starts.max(axis=0), 0).prod()
    return float(2 * shared / sizes.prod(axis=1).sum())


def _millilitres(region: Region) -> float:
    return region.mask.count * region.image.geometry.voxel_volume / 1000 if region.mask and region.image else 0.0


def _fits_no_scan(sources: ImportSources, pair: Pair, tried: Sequence[Region]) -> Finding:
    causes = (one.findings[-1].message for one in tried if one.failed)
    cause = next(causes, "") if tried else f"The study has no scan of {pair.key.patient}."
    message = f"It comes without an image, and fits none in the study. {cause}".strip()
    return Finding("no-image", Severity.WARNING, _shown(sources, pair.mask), message, "Drop its image too.")


def _shown(sources: ImportSources, path: str) -> str:
    return path.removeprefix(str(sources.folder)).lstrip("/\\")


def _under(pair: Pair, **ids: str) -> Pair:
    return replace(pair, key=replace(pair.key, **ids))


def _unnamed(source: RegionSource) -> RegionSource:
    """A corrected id does not change what the files hold."""
    return replace(source, pair=replace(source.pair, key=RoiKey("", series=source.pair.key.series)))
