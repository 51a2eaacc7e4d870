"""A study's clinical variables and its outcome."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from radcore.domain.concepts import CONCEPTS
from radcore.domain.dataset import Outcome
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.image_units import ImageUnits, series_units
from radcore.domain.images import MODALITIES
from radcore.domain.names import listed
from radcore.domain.regions import Place
from radcore.domain.target import Target, TimeRequest
from radcore.domain.variables import Variable
from radcore.schemas.base import parse
from radcore.schemas.plan import Enhancement
from radcore.services.access import Role, Study
from radcore.services.studies.cohort import for_target, read_cohort
from radcore.tables.outcomes import outcome_classes
from radcore.workspace import overview, patients, regions
from radcore.workspace.clinical import Clinical, read_clinical
from radcore.workspace.database import Db
from radcore.workspace.info import StudyInfo, change_info, read_info

_MAY_GROW = ("no-events", "horizon-unsupported", "horizon-too-early")


def choose_outcome(study: Study, name: str, positive: str | None = None, time: TimeRequest | None = None) -> None:
    """Makes one of the study's categories its outcome. ``positive`` sets one class against all the others.

    With ``time`` the outcome is a time to an event, which the study's values must bear out.
    """
    with study.changing("chose the outcome", detail=name) as db:
        info, target = read_info(db), Target(name, positive, time=time)
        if time:
            for_target(info, read_cohort(db, info.plan), target)
            set_timed_outcome(db, target)
        else:
            set_outcome(db, info.variable(name), positive)
        if info.target:  # a first outcome never was a predictor
            chosen = [*(variable.name for variable in info.variables), *info.set_aside]
            set_variables(db, info.all_variables, chosen)
            change_info(db, set_aside=tuple(one.name for one in read_info(db).others if one.name in chosen))


def choose_variables(study: Study, names: Collection[str]) -> None:
    """The clinical variables that models use unless told otherwise."""
    with study.changing("chose the clinical variables", detail=", ".join(names)) as db:
        info = read_info(db)
        chosen = info.predictors(names, info.target.columns if info.target else ())
        set_variables(db, info.all_variables, [variable.name for variable in chosen])


def measure_enhancement(study: Study, first: str, second: str) -> None:
    """Where no enhancement is given, it becomes the lesion's mean HU in series ``first`` less that in ``second``."""
    with study.changing("chose the phases of enhancement", detail=f"{first} less {second}") as db:
        info, series = read_info(db), sorted({key.series for key in regions.region_contents(db)})
        if first == second or info.from_table or not {first, second} <= set(series):
            message = (
                f"It needs two series of images, and the study has: {listed(filter(None, series)) or 'one or none'}."
            )
            raise Refusal("no-two-phases", "Enhancement", message, "Upload both phases, or give it in the table.")
        enhancement = parse(Enhancement, {"phase": first, "reference": second}, "Enhancement")
        enhancement.check_alike("modality", info.modalities)
        enhancement.check_alike("unit", series_units(_units_of(db, enhancement.operands), info.modalities))
        name = "enhancement" if all(held.name != "enhancement" for held in info.all_variables) else "enhancement_hu"
        variable = info.enhancement_variable or CONCEPTS["enhancement"].variable(name)
        per_lesion = tuple(sorted({*info.per_lesion, variable.name}))
        change_info(db, plan=info.plan.changed(enhancement=enhancement), per_lesion=per_lesion)
        set_variables(db, [*info.all_variables, variable], [used.name for used in (*info.variables, variable)])


def _units_of(db: Db, series: Collection[str]) -> ImageUnits:
    units, excluded = overview.image_units(db), patients.excluded(db)
    return {key: unit for key, unit in units.items() if key.series in series and key.patient not in excluded}


def correct_modality(study: Study, series: str, modality: str) -> None:
    with study.changing("corrected a modality", detail=f"{series} {modality}".strip()) as db:
        set_modality(db, series, modality)


def set_modality(db: Db, series: str, modality: str) -> None:
    """Refuses one that the headers of the series' scans contradict."""
    info, subject = read_info(db), series or "The study's series"
    if modality not in MODALITIES:
        raise Refusal("unknown-modality", modality, "It is no modality.", f"Use one of {listed(MODALITIES)}.")
    if info.modalities.get(series) == modality:
        return
    if stated := regions.header_modalities(db, series) - {modality}:
        message = f"The headers of its scans say {listed(sorted(stated))}, not {modality}."
        raise Refusal("other-modality", subject, message, "Import other scans as a series of another name.")
    change_info(db, modalities={**info.modalities, series: modality})


def set_variables(db: Db, variables: Sequence[Variable], used: Collection[str]) -> None:
    """Of two with one name the later counts. The outcome is never among those used."""
    info = replace(read_info(db), variables=(), others=tuple(variables))
    used = set(used) - {one.name for one in info.variables_in(info.target.columns if info.target else ())}
    latest = {variable.name: variable for variable in variables}.values()
    chosen = tuple(variable for variable in latest if variable.name in used)
    change_info(db, variables=chosen, others=tuple(variable for variable in latest if variable.name not in used))


def set_outcome(db: Db, variable: Variable, positive: str | None) -> None:
    info = read_info(db)
    change_info(db, outcome=Outcome(variable.name, outcome_classes(variable, positive)), timed=None)
    set_variables(db, info.all_variables, [used.name for used in info.variables])


def unused_levels(study: Study) -> list[tuple[Variable, str]]:
    """The levels that ``remove_level`` would take."""
    with study.reading(Role.EDIT) as db:
        return _removable_levels(read_info(db), read_clinical(db))


def remove_level(study: Study, name: str, level: str) -> None:
    """For a mistyped level. Only the user can tell it from a real one that no patient has just now."""
    with study.changing("removed a level", detail=name) as db:
        variable = (info := read_info(db)).variable(name)
        if (variable, level) in _removable_levels(info, read_clinical(db)):
            _drop_levels(db, variable, {level})
        elif level in variable.levels:
            message = f'"{level}" is in use, or is needed as the event or as one of two choices.'
            raise Refusal("level-in-use", variable.label, message, "Correct the patients who have it first.")


def _removable_levels(info: StudyInfo, records: Mapping[Place, Clinical]) -> list[tuple[Variable, str]]:
    """Those that no patient has. A category keeps two, and the outcome its event."""
    several = (variable for variable in info.all_variables if len(variable.levels) > 2)
    return [(variable, level) for variable in several for level in _spare_levels(info, variable, records)]


def drop_unused_levels(db: Db, before: StudyInfo, was: Mapping[Place, Clinical], now: Mapping[Place, Clinical]) -> None:
    """A mistyped level goes with the last value that an import corrects, and a declined value brings none."""
    info, earlier = read_info(db), {one.name: one.levels for one in before.all_variables if one.levels}
    for variable in (one for one in info.all_variables if one.name in earlier):
        never_held = set(earlier[variable.name]) - {record.values.get(variable.name) for record in was.values()}
        gone = set(_spare_levels(info, variable, now)) - never_held
        if gone and len(variable.levels) - len(gone) >= 2:
            _drop_levels(db, variable, gone)


def _spare_levels(info: StudyInfo, variable: Variable, records: Mapping[Place, Clinical]) -> list[str]:
    needed = {record.values.get(variable.name) for record in records.values()} | {_event_in(info, variable)}
    return [level for level in variable.levels if level not in needed]


def _event_in(info: StudyInfo, variable: Variable) -> str | None:
    return info.target.positive if info.target and info.target.outcome == variable.name else None


def _drop_levels(db: Db, variable: Variable, gone: Collection[str]) -> None:
    info = read_info(db)
    shorter = replace(variable, levels=tuple(one for one in variable.levels if one not in gone)).named(variable.names)
    set_variables(db, [*info.all_variables, shorter], [one.name for one in info.variables])
    if info.outcome and info.outcome.name == variable.name:
        set_outcome(db, shorter, _event_in(info, variable))


def follow_up_errors(db: Db) -> list[Finding]:
    """The values that the study's time to an event cannot have. Too few events or too little time may yet grow."""
    findings = read_cohort(db, info.plan).findings if (info := read_info(db)).timed else ()
    return [one for one in findings if one.severity is Severity.ERROR and one.code not in _MAY_GROW]


def set_timed_outcome(db: Db, target: Target) -> None:
    info = read_info(db)
    change_info(db, outcome=None, timed=target)
    set_variables(db, info.all_variables, [used.name for used in info.variables])
