"""Cases from a study."""

from collections import defaultdict
from collections.abc import Mapping

from radcore.domain.columns import in_series
from radcore.domain.findings import Finding, Severity
from radcore.domain.regions import Place
from radcore.schemas.model import Model
from radcore.schemas.plan import MeasurementPlan
from radcore.services.access import Study
from radcore.services.extraction.in_study import usable_plan
from radcore.services.scoring.case import NO_CONTOUR, Case, match_series, plan_for
from radcore.services.scoring.training_list import TrainingList
from radcore.services.studies.cases import with_findings
from radcore.services.studies.cohort import read_cohort
from radcore.tables.table import Cells, Table
from radcore.workspace import features, models, overview, regions
from radcore.workspace.info import read_info

_NOTES_WORTH_SAYING = ("carried-mask",)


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
