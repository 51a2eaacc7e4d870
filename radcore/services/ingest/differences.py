"""What differs between a study before and after an import, for undo and in the user's words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from radcore.domain.dataset import Outcome
from radcore.domain.names import listed
from radcore.domain.regions import Place, RoiKey
from radcore.workspace.clinical import Cell, Clinical, of_lesion
from radcore.workspace.info import StudyInfo
from radcore.workspace.undo import CellChange


@dataclass(frozen=True)
class ValueChange:
    """One value of a patient or lesion, as text with its unit. None is a missing value."""

    key: RoiKey
    label: str
    before: str | None
    after: str | None


def cell_changes(before: Mapping[Place, Clinical], after: Mapping[Place, Clinical]) -> dict[str, list[CellChange]]:
    """By patient."""
    changes = defaultdict(list)
    for place in sorted(before.keys() | after.keys()):
        old, new = before.get(place, Clinical()), after.get(place, Clinical())
        for is_context, first, second in ((False, old.values, new.values), (True, old.context, new.context)):
            for name in dict.fromkeys([*first, *second]) if first != second else ():
                if first.get(name) != second.get(name):
                    changes[place[0]].append(CellChange(place[1], name, is_context, first.get(name), second.get(name)))
    return dict(changes)


def value_changes(
    info: StudyInfo, before: Mapping[Place, Clinical], changes: Mapping[str, Sequence[CellChange]]
) -> Iterator[ValueChange]:
    """A lesion that had no value of its own had its patient's."""
    variables = {variable.name: variable for variable in info.all_variables}
    for patient, own in changes.items():
        for change in own:
            held = of_lesion(before, patient, change.lesion)
            old = (held.context if change.is_context else held.values).get(change.name)
            variable = None if change.is_context else variables.get(change.name)
            label = variable.label if variable else change.name[:1].upper() + change.name[1:]
            unit = variable.unit if variable else ""
            if old != change.after and not (isinstance(old, str) and old == _text(change.after, "")):
                yield ValueChange(RoiKey(patient, change.lesion), label, _text(old, unit), _text(change.after, unit))


def setting_changes(before: StudyInfo, after: StudyInfo) -> Iterator[str]:
    if after.outcome and before.outcome and _outcome(after.outcome) == _outcome(before.outcome):
        if (old := before.outcome.classes[0]) != (other := after.outcome.classes[0]):
            yield f'The class without the event changes from "{old}" to "{other}".'
    elif after.outcome:
        old = _outcome(before.outcome) if before.outcome else before.timed.in_words if before.timed else ""
        was = f"changes from {old} to" if old else "is"
        yield f"The outcome {was} {_outcome(after.outcome)}."
    if after.timed and after.timed != before.timed:
        yield f"The outcome {'changes to' if before.target else 'is'} {after.timed.in_words}."
    used, held = ({one.name for one in own} for own in (before.variables, before.all_variables))
    if new := [one.label for one in after.variables if one.name not in used]:
        yield f"Variables for the models: {listed(new, 30)}."
    outcome = after.target.columns if after.target else ()
    kept = [one.label for one in after.others if one.name not in held and one not in after.variables_in(outcome)]
    if kept := [*kept, *(name for name in after.texts if name not in (*before.texts, *outcome))]:
        yield f"Also kept: {listed(kept, 30)}."
    levels = {one.name: one.levels for one in before.all_variables}
    for variable in (one for one in after.all_variables if one.name in levels):
        if gained := [level for level in variable.levels if level not in levels[variable.name]]:
            yield f"{variable.label} is a category in the study, and gains {listed(gained)}."
        elif levels[variable.name] and not variable.levels:
            yield f"{variable.label} had only 0 and 1, and is now a number."
    for series, modality in after.modalities.items():
        if before.modalities.get(series, modality) != modality:
            yield f"The modality of {series or 'the scans'} changes from {before.modalities[series]} to {modality}."
    if after.synthetic and not before.synthetic:
        yield "The study is marked as synthetic."


def _outcome(outcome: Outcome) -> str:
    return (
        f"{outcome.name} = {outcome.classes[1]}"
        if len(outcome.classes) == 2
        else f"{outcome.name} ({listed(outcome.classes)})"
    )


def _text(cell: Cell | None, unit: str) -> str | None:
    return cell if cell is None or isinstance(cell, str) else f"{cell:.10g} {unit}".strip()
