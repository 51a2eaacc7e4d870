"""Cases from a table, from image files and from a study."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from radcore.domain.columns import in_series
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.images import Volume, modality_named
from radcore.domain.regions import Place
from radcore.features.version import as_installed
from radcore.imaging.load import RegionFiles, load_lesion
from radcore.predict.trust import check_enhancement
from radcore.schemas.model import Model
from radcore.schemas.plan import MeasurementPlan
from radcore.services.access import Study
from radcore.services.extraction.in_study import usable_plan
from radcore.services.scoring.case import NO_CONTOUR, Case, match_series, measure, plan_for, with_images
from radcore.services.scoring.training_list import TrainingList
from radcore.services.studies.cases import with_findings
from radcore.services.studies.cohort import read_cohort
from radcore.tables.dataset import read_context
from radcore.tables.lesions import gather_lesions
from radcore.tables.roles import ColumnRole, find_role
from radcore.tables.table import Cells, Table
from radcore.workspace import features, models, overview, regions
from radcore.workspace.info import read_info

_NOTES_WORTH_SAYING = ("carried-mask",)


def table_case(table: Table, patient: str | None = None, agreeing: Collection[str] = ()) -> Case:
    """``agreeing`` names the columns that must be the same in all the rows of a lesion."""
    lesions = gather_lesions(table, patient, agreeing, keep_failed=True)
    rows, origin, failures = lesions.table, lesions.provenance, defaultdict[Place, list[Finding]](list)
    for key, reason in lesions.failed.items():
        failures[key.place].append(Finding("extraction-failed", Severity.ERROR, "", reason))
    return Case(
        rows,
        np.array(lesions.patients, np.str_),
        np.array(lesions.lesions, np.str_),
        context={
            role.value: np.array(read_context(rows, role, column), np.str_)
            for role in (ColumnRole.CENTRE, ColumnRole.SCANNER)
            if (column := find_role(rows, role))
        },
        series=tuple(lesions.series),
        modalities=origin.modalities,
        units=origin.units,
        plan=MeasurementPlan.model_validate_json(origin.plan),
        findings=lesions.findings,
        lesion_findings=failures,
        synthetic=origin.synthetic,
        is_file=True,
    )


def files_case(
    model: Model, case: Case, files: Mapping[str, RegionFiles], modalities: Mapping[str, str | None]
) -> Case:
    """``case``, which is of one lesion, measured on these files by series."""
    from radcore.features.plan import margin_needed

    if len(case.patients) != 1:
        message = f"It has {len(case.patients)} rows, and the images are of one lesion."
        raise Refusal("too-many-rows", case.table.name, message, "Give that patient's row alone, or type the values.")
    plan = as_installed(plan_for(model, list(files), {}))
    margins = [margin_needed(one) for one in plan.settings.values()]
    labelled = {
        name: replace(own, label=settings.label) if own.label is None and (settings := plan.settings_for(name)) else own
        for name, own in files.items()
    }
    margin = None if None in margins else max(filter(None, margins), default=0)
    loaded = load_lesion(labelled, margin, any(one.correct_mask for one in plan.settings.values()))
    phases = {name: (declared(volume, modalities.get(name)), mask) for name, (volume, mask, _) in loaded.items()}
    findings = [finding for *_, found in loaded.values() for finding in found]
    # The table's enhancement comes before the images', and its plan is about to give way to the model's.
    if (variable := model.enhancement_variable) and (variable.name, None) not in case.typed:
        findings += check_enhancement(model, case.plan)
    return measure(with_images(case, {case.places[0]: phases}, findings), plan)


def declared(volume: Volume, modality: str | None) -> Volume:
    """The scan with the modality that the user gives it, which may not contradict its own header."""
    if modality is None:
        return volume
    key, own = modality_named(modality), volume.acquisition.modality
    if key is None:
        raise Refusal("unknown-modality", modality, "There is no such modality.", "Give CT, MR or PT.")
    if own and own != key:
        raise Refusal("other-modality", "Modality", f"The scan's header says {own}, not {key}.", "Check the scan.")
    return replace(volume, acquisition=replace(volume.acquisition, modality=key))


def is_worth_saying(finding: Finding) -> bool:
    """Whether a finding about a study's region belongs beside a risk."""
    return finding.severity != Severity.NOTE or finding.code in _NOTES_WORTH_SAYING


def study_series(study: Study, patient: str | None = None) -> list[str]:
    with study.reading() as db:
        return sorted({key.series for key, content in regions.region_contents(db, patient).items() if content})


def study_plan(study: Study, model: Model, chosen: Mapping[str, str], patient: str | None = None) -> MeasurementPlan:
    """How the study's lesions are measured for a model. The study's own order of phases never stands in."""
    info = study.info
    if info.from_table:
        return info.plan
    return plan_for(model, study_series(study, patient), chosen)


def study_case(
    study: Study, model: Model, key: int | str, chosen: Mapping[str, str], patient: str | None = None
) -> Case:
    """Every included patient, as far as they are measured for the model; or one ``patient``, measured now.

    ``key`` is the model's id in the study, or a shipped model's name.
    """
    plan = study_plan(study, model, chosen, patient)
    plan = plan if study.info.from_table else usable_plan(study, plan, patient)
    with study.reading() as db:
        info, cohort = read_info(db), read_cohort(db, plan.changed(enhancement=None), patient)
        held = with_findings(db, overview.light_regions(db, patient), {}, plan)
        undefined = features.undefined_features(db, plan.method, {region.key: region.content for region in held})
        means, units = regions.mean_intensities(db, patient), overview.image_units(db, patient)
        bare = regions.bare_keys(db, patient)
    findings, reasons = defaultdict[Place, list[Finding]](list), defaultdict[Place, dict[str, str]](dict)
    series_held = tuple(sorted({region.key.series for region in held if region.content}))
    read = set(match_series(model, series_held, chosen).values())
    # Regions are in order, so the first of a lesion and series is the one that models use.
    for region in {(one.key.place, one.key.series): one for one in reversed(held)}.values():
        place, series = region.key.place, region.key.series
        findings[place][:0] = filter(is_worth_saying, region.findings) if series in read or not read else ()
        reasons[place] |= {in_series(series, name): why for name, why in undefined.get(region.key, {}).items()}
    for one in sorted(one for one in bare if one.series in read or not read):
        subject = f"Series {one.series}" if one.series else "The scan"
        remedy = "Outline the lesion first."
        findings[one.place].append(Finding(NO_CONTOUR, Severity.ERROR, subject, "It has no contour yet.", remedy))
    rows = cohort.rows
    columns: dict[str, Cells] = dict(zip(rows.feature_names, rows.features.T, strict=True))
    columns |= cohort.clinical_columns()
    return Case(
        Table("The study", columns, range(len(rows))),
        rows.patients,
        rows.lesions,
        context=rows.context,
        series=series_held,
        chosen=chosen,
        modalities=info.modalities,
        units=units,
        plan=plan,
        means=means,
        lesion_findings=findings,
        undefined=reasons,
        training_lists=(study_training_list(study, key),),
        synthetic=info.synthetic,
    )


def study_training_list(study: Study, key: int | str) -> TrainingList:
    """The study's patients that a model learnt from. A shipped model has none."""
    if not isinstance(key, int):
        return TrainingList(patients=())
    with study.reading() as db:
        return TrainingList(
            patients=models.training_patients(db, key), erased=models.read_entry(db, key).erased_patients
        )
