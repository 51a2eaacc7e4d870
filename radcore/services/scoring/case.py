"""A case, whatever its source, and its measurement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from radcore.domain.arrays import Texts
from radcore.domain.columns import in_series
from radcore.domain.findings import Finding
from radcore.domain.image_units import ImageUnits
from radcore.domain.images import Mask, Volume
from radcore.domain.names import name_key
from radcore.domain.regions import FeatureResult, MaskVersion, Place, RoiKey
from radcore.schemas.model import Model
from radcore.schemas.plan import Enhancement, MeasurementPlan, of_series
from radcore.services.extraction.runner import Loaded, RegionTask, measure_regions
from radcore.services.scoring.training_list import TrainingList
from radcore.tables.table import Table

NO_CONTOUR = "no-contour"

Phases = Mapping[str, tuple[Volume, Mask]]  # one lesion on each of its series, by name
Entries = Mapping[tuple[str, str | None], str]  # text by a model's input and a lesion, or None for every lesion
Measured = WeakKeyDictionary[Mask, dict[tuple[Volume, str], FeatureResult]]  # by scan and method, while a mask lasts


@dataclass(frozen=True, eq=False)
class Case:
    """A batch of lesions, one a row. One patient is a batch of their own lesions.

    ``table`` holds clinical values as they were recorded, and the features that ``plan`` has measured. ``context``
    holds scanners and centres. ``typed`` is what someone has entered over these.

    ``series`` names those that the lesions have, and ``chosen`` which of them the user takes for each of a model's.
    ``means`` has the mean intensities of each lesion whose images the source has; ``images`` those that are loaded,
    and ``bare`` the scans on which a lesion has no contour. ``made`` says how each mask came about.
    ``undefined`` says, by column, why a feature has no value. ``training_lists`` name the model's training patients.
    Where ``table`` ``is_file`` of the user's, a cell that cannot be read is refused by its row, for them to mend.
    """

    table: Table
    patients: Texts
    lesions: Texts
    context: Mapping[str, Texts] = field(default_factory=dict)
    typed: Entries = field(default_factory=dict)
    series: tuple[str, ...] = ()
    chosen: Mapping[str, str] = field(default_factory=dict)
    modalities: Mapping[str, str] = field(default_factory=dict)
    units: ImageUnits = field(default_factory=dict)
    plan: MeasurementPlan = field(default_factory=MeasurementPlan)
    means: Mapping[Place, Mapping[str, float]] = field(default_factory=dict)
    images: Mapping[Place, Phases] = field(default_factory=dict)
    bare: Mapping[Place, Mapping[str, Volume]] = field(default_factory=dict)
    made: Mapping[RoiKey, MaskVersion] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    image_findings: Mapping[RoiKey, Sequence[Finding]] = field(default_factory=dict)  # of each scan with its mask
    lesion_findings: Mapping[Place, Sequence[Finding]] = field(default_factory=dict)
    undefined: Mapping[Place, Mapping[str, str]] = field(default_factory=dict)
    training_lists: tuple[TrainingList, ...] = ()
    synthetic: bool = False
    is_file: bool = False

    @property
    def places(self) -> list[Place]:
        return list(zip(self.patients.tolist(), self.lesions.tolist(), strict=True))

    def take(self, rows: Sequence[int]) -> Self:
        context = {name: texts[rows] for name, texts in self.context.items()}
        return replace(
            self, table=self.table.take(rows), patients=self.patients[rows], lesions=self.lesions[rows], context=context
        )


def blank_case(lesions: Sequence[str] = ("",)) -> Case:
    """A new patient, of whom nothing is known yet."""
    return Case(Table("The case", {}, range(len(lesions))), np.full(len(lesions), ""), np.array(lesions, np.str_))


def with_images(case: Case, images: Mapping[Place, Phases], findings: Sequence[Finding] = ()) -> Case:
    """``findings`` are those of reading the images."""
    scans = {series: volume.acquisition for phases in images.values() for series, (volume, _) in phases.items()}
    means = {
        place: {series: volume.mean_within(mask) for series, (volume, mask) in phases.items()}
        for place, phases in images.items()
    }
    scanner = next(filter(None, (scans[series].full_scanner_name for series in sorted(scans))), "")
    return replace(
        case,
        context={"scanner": np.full(len(case.patients), scanner), **case.context},
        series=tuple(scans),
        modalities={series: scan.modality for series, scan in scans.items() if scan.modality},
        units={
            RoiKey(*place, series): volume.acquisition.unit or ""
            for place, phases in images.items()
            for series, (volume, _) in phases.items()
        },
        means=means,
        images=images,
        findings=(*case.findings, *findings),
    )


def measure(case: Case, plan: MeasurementPlan, known: Measured | None = None) -> Case:
    """The case with the features of its loaded images, on the series that ``plan`` covers.

    What is ``known`` is not measured again, and what is measured is added to it.
    """
    results = {
        RoiKey(*place, series): _features(plan, RoiKey(*place, series), *pair, Measured() if known is None else known)
        for place, phases in case.images.items()
        for series, pair in phases.items()
        if plan.settings_for(series)
    }
    row_of, columns = {place: row for row, place in enumerate(case.places)}, dict[str, np.ndarray]()
    findings, undefined = dict(case.lesion_findings), dict[Place, dict[str, str]]()
    for key, result in results.items():
        place, series = key.place, key.series
        for name, value in result.values.items():
            columns.setdefault(in_series(series, name), np.full(len(row_of), np.nan))[row_of[place]] = value
        findings[place] = (*findings.get(place, ()), *result.findings)
        undefined.setdefault(place, {}).update({in_series(series, name): why for name, why in result.missing.items()})
    table = replace(case.table, columns={**case.table.columns, **columns})
    return replace(case, table=table, plan=plan, lesion_findings=findings, undefined=undefined)


def match_series(model: Model, held: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """For each series that the model knows, the one of ``held`` that the user chose or that has its name.

    Where the model has one series and the case has one, and either is unnamed, they are the same, unless the user
    chose another.
    """
    own, known = model.feature_series, model.known_series
    matched = {series: name for series in known for name in held if name_key(series) == name_key(name)}
    if len(own) == len(held) == 1 and "" in (*own, *held) and own[0] not in chosen:
        matched[own[0]] = held[0]
    return matched | {series: name for series, name in chosen.items() if series in known and name in held}


def plan_for(model: Model, held: Sequence[str], chosen: Mapping[str, str]) -> MeasurementPlan:
    """The model's plan for the series that are ``held``, under their own names."""
    matched, order = match_series(model, held, chosen), model.plan.enhancement
    series = {
        matched[one]: found for one in model.feature_series if one in matched and (found := model.plan.for_series(one))
    }
    phases = [of_series(matched, name) or "" for name in order.operands] if order else []
    enhancement = Enhancement(phase=phases[0], reference=phases[1]) if len(set(phases) - {""}) == 2 else None
    return model.plan.changed(series=series, enhancement=enhancement)


def _features(plan: MeasurementPlan, key: RoiKey, volume: Volume, mask: Mask, known: Measured) -> FeatureResult:
    own, how = known.setdefault(mask, {}), (volume, plan.method(key.series))
    if how not in own:
        task = RegionTask(key, partial(_as_loaded, volume, mask), key.series and f"Series {key.series}")
        [(_, own[how])] = measure_regions(plan, [task])
    return own[how]


def _as_loaded(volume: Volume, mask: Mask, _: object) -> Loaded:
    return volume, mask, []
