"""What an import's values do to the levels of the study's categories, and so to the classes of its outcome."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from radcore.domain.findings import Finding, Severity
from radcore.domain.names import listed
from radcore.domain.regions import Place, RoiKey
from radcore.services.studies.clinical import set_outcome, set_variables
from radcore.workspace.clinical import Clinical
from radcore.workspace.database import Db
from radcore.workspace.info import StudyInfo, read_info

NEW_OUTCOME_VALUE = "new-outcome-value"


def drop_unused_levels(db: Db, before: StudyInfo, was: Mapping[Place, Clinical], now: Mapping[Place, Clinical]) -> None:
    """A mistyped level goes with the last value that the import corrects, and a declined value brings none."""
    info, earlier = read_info(db), {one.name: one.levels for one in before.all_variables if one.levels}
    outcome = info.outcome
    event = outcome.classes[1] if outcome and len(outcome.classes) == 2 else None
    for variable in (one for one in info.all_variables if one.name in earlier):
        had, has = ({record.values.get(variable.name) for record in own.values()} for own in (was, now))
        is_outcome = outcome is not None and outcome.name == variable.name
        kept = {*has, *(set(earlier[variable.name]) - had), *([event] if is_outcome else [])}
        levels = tuple(level for level in variable.levels if level in kept)
        if 2 <= len(levels) < len(variable.levels):
            shorter = replace(variable, levels=levels)
            set_variables(db, [*read_info(db).all_variables, shorter], [one.name for one in info.variables])
            if is_outcome:
                set_outcome(db, shorter, event)


def new_outcome_values(before: StudyInfo, after: StudyInfo, now: Mapping[Place, Clinical]) -> Iterator[Finding]:
    """Where one class is the event, a value that the outcome never had would pass for the lack of it."""
    target = after.target
    if not (target and target.positive and before.target and target.outcome == before.target.outcome):
        return
    earlier = [level for one in before.variables_in([target.outcome]) for level in one.levels]
    for name, level in ((one.name, level) for one in after.variables_in([target.outcome]) for level in one.levels):
        if level not in (*earlier, target.positive, target.time and target.time.competing):
            whose = listed(RoiKey(*place) for place, record in now.items() if record.values.get(name) == level)
            message = f'"{level}" ({whose}) is a new value, and counts as not "{target.positive}".'
            remedy = "If it is mistyped or not yet known, correct or empty it in the table."
            yield Finding(NEW_OUTCOME_VALUE, Severity.WARNING, name, message, remedy)
