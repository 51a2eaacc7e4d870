"""What an import's values do to the classes of the study's outcome."""

from collections.abc import Iterator, Mapping

from radcore.domain.findings import Finding, Severity
from radcore.domain.names import listed
from radcore.domain.regions import Place, RoiKey
from radcore.workspace.clinical import Clinical
from radcore.workspace.info import StudyInfo

NEW_OUTCOME_VALUE = "new-outcome-value"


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
