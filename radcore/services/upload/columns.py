"""The tables of an import, and their columns as the user confirms them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from radcore.domain.columns import is_diagnostic, is_radiomic, named_as_features
from radcore.domain.concepts import CONCEPTS, Concept, recognise
from radcore.domain.findings import ChoiceNeeded, Finding, Refusal, Severity
from radcore.domain.levels import plain_event
from radcore.domain.names import listed, name_key, split_brackets
from radcore.domain.numerals import is_missing
from radcore.domain.variables import Variable
from radcore.services.ingest.sources import ConfirmedTable
from radcore.services.upload.manifest import lists_files
from radcore.tables.clinical import columns_for, describe_column
from radcore.tables.features import extracted_columns
from radcore.tables.outcomes import read_groups
from radcore.tables.proposals import Proposal, describe_columns, propose_columns
from radcore.tables.read import read_table
from radcore.tables.roles import ColumnRole
from radcore.tables.table import Table
from radcore.tables.time_columns import time_columns
from radcore.workspace.info import ColumnUse, StudyInfo

ASKED_CONCEPTS = tuple(concept for concept in CONCEPTS.values() if concept.key not in ("height", "weight"))
FROM_HEIGHT_AND_WEIGHT = "Height and weight"

_MOST_RANKED = 12
_LESION = "Lesion id"

Pick = tuple[str, str]  # a column and its unit


@dataclass(frozen=True, eq=False)
class ProposedTable:
    table: Table

    @cached_property
    def proposal(self) -> Proposal:
        return propose_columns(self.table)

    @cached_property
    def holds_features(self) -> bool:
        header = self.table.header
        return bool(extracted_columns(self.table)) or len(named_as_features(header)) > len(header) / 2

    @cached_property
    def columns(self) -> list[str]:
        """The columns that are not features or diagnostics, and so can be given a role."""
        return [column for column in self.table.header if not (is_radiomic(column) or is_diagnostic(column))]

    @cached_property
    def described(self) -> dict[str, Variable]:
        return describe_columns(self.table)

    def roles(self, info: StudyInfo) -> dict[ColumnRole, str]:
        """As the study remembers them, or else as their names suggest. Its outcome is never proposed anew."""
        known = self._remembered(info)
        roles = {role: column for role, column in self.proposal.roles.items() if column not in known}
        roles |= {role: column for role in ColumnRole for column, one in known.items() if one.use == role.value}
        if info.target:  # the columns of a time to an event are stored like any others
            roles.pop(ColumnRole.OUTCOME, None)
        if info.outcome and (own := [one for one in self.columns if self._is_named(one, info.outcome.name)]):
            roles = {role: column for role, column in roles.items() if column != own[0]} | {ColumnRole.OUTCOME: own[0]}
        return roles

    @cached_property
    def times(self) -> list[str]:
        return time_columns(self.table, self.columns)

    def pick(self, info: StudyInfo, concept: Concept) -> Pick | None:
        """The concept's column and unit, as the study remembers them or else as the headers suggest."""
        known = self._remembered(info)
        if own := [(column, one.unit) for column, one in known.items() if one.use == concept.key]:
            is_empty = own[0][0] in self.table.columns and all(map(is_missing, self.table.text(own[0][0])))
            return None if is_empty else own[0]
        variable = next((one for one in self.proposal.variables if one.concept == concept.key), None)
        column = next((column for column, one in self.described.items() if one == variable), FROM_HEIGHT_AND_WEIGHT)
        return None if variable is None or column in known else (column, next(iter(self.units(concept, column)), ""))

    def _remembered(self, info: StudyInfo) -> dict[str, ColumnUse]:
        columns = (*self.columns, *([FROM_HEIGHT_AND_WEIGHT] if self.gives_bmi else []))
        return {column: info.columns[name_key(column)] for column in columns if name_key(column) in info.columns}

    def _is_named(self, column: str, name: str) -> bool:
        return name_key(name) in (name_key(column), column in self.described and name_key(self.described[column].name))

    def units(self, concept: Concept, column: str) -> list[str]:
        """One spelling of each unit that the column could be in, its header's first. A category has none."""
        named, unit = recognise(column)
        variable = self.described.get(column)
        if column == FROM_HEIGHT_AND_WEIGHT or not concept.unit or (variable and variable.levels):
            return []
        spellings = {factor: name for name, factor in reversed([*concept.factors.items()])}
        own = [spellings.get(concept.factor(unit) or 0, unit)] if unit and (named or concept.factor(unit)) else []
        return list(filter(None, dict.fromkeys([*own, concept.unit, *spellings.values()])))

    def classes(self, info: StudyInfo, outcome: str) -> tuple[tuple[str, ...], str | None]:
        """An outcome's values and its event: those of the study's outcome, or else the one that plainly is it."""
        if info.outcome and self._is_named(outcome, info.outcome.name):
            held = info.outcome.classes
            return info.variable(info.outcome.name).levels, held[1] if len(held) == 2 else None
        classes, _ = read_groups(self.table, outcome)
        return classes, plain_event(classes)

    def confirmed(
        self, info: StudyInfo, roles: Mapping[ColumnRole, str], picks: Mapping[str, Pick], added: Collection[str]
    ) -> ConfirmedTable:
        """``picks`` are by concept. A column that its header misdescribes is renamed, as readers go by headers."""
        guessed = [
            *self.roles(info).values(),
            *(one[0] for concept in ASKED_CONCEPTS if (one := self.pick(info, concept))),
        ]
        uses = dict.fromkeys(map(name_key, guessed), ColumnUse(""))
        uses |= {name_key(column): ColumnUse(role.value) for role, column in roles.items()}
        uses |= {name_key(column): ColumnUse(key, unit) for key, (column, unit) in picks.items()}
        used = [*roles.values(), *(column for column, _ in picks.values())]
        if twice := {column for column in used if used.count(column) > 1}:
            raise Refusal("column-twice", listed(sorted(twice)), "It is chosen for two things.", "Clear one of them.")
        table, variables = self.table, []
        if (lesion := roles.get(ColumnRole.LESION)) and lesion != self.proposal.roles.get(ColumnRole.LESION):
            table, roles = _renamed(table, lesion, _LESION), {**roles, ColumnRole.LESION: _LESION}
        for key, (column, unit) in picks.items():
            concept = CONCEPTS[key]
            if column == FROM_HEIGHT_AND_WEIGHT:
                variables.append(concept.variable())
                continue
            if recognise(column)[0] is not concept or unit in self.units(concept, column)[1:]:
                name = f"{concept.label} ({unit})" if unit else concept.label
                table, column = _renamed(table, column, name), name
            variables.append(describe_column(table, column))
        names = {name_key(variable.name) for variable in variables}
        rest = {
            column: variable
            for column, variable in self.described.items()
            if column not in used and column in table.columns and name_key(variable.name) not in names
        }
        # A variable that the user has since taken out of the models stays out.
        spare = {name_key(variable.name) for variable in info.others}
        unused = [
            variable
            for variable, (column, _) in zip(variables, picks.values(), strict=True)
            if name_key(variable.name) in spare
            and info.columns.get(name_key(column), uses[name_key(column)]) == uses[name_key(column)]
        ]
        variables = [variable for variable in variables if variable not in unused]
        variables += [variable for column, variable in rest.items() if column in added]
        others = tuple(variable for column, variable in rest.items() if column not in added)
        if lost := [one for one in self.table.header if one not in table.columns and one not in used]:
            message = f"Left out: {listed(lost)}. Another column was chosen for what its name says."
            table = replace(
                table, findings=(*table.findings, Finding("columns-left-out", Severity.NOTE, table.name, message))
            )
        return ConfirmedTable(table, Proposal(roles, tuple(variables), (*unused, *others)), uses=uses)

    @cached_property
    def gives_bmi(self) -> bool:
        return all(columns_for(self.table, CONCEPTS[key].variable()) for key in ("height", "weight"))


def _renamed(table: Table, column: str, name: str) -> Table:
    """The column comes first, where it is found before any other, and one that had its new name goes."""
    taken = name_key(split_brackets(name)[0])
    rest = {one: table.columns[one] for one, key in table.bare_keys.items() if one != column and key != taken}
    return replace(table, columns={name: table.columns[column]} | rest)


def open_table(path: str, name: str | None = None, sheet: str | None = None) -> ProposedTable:
    return ProposedTable(read_table(path, name, sheet=sheet))


def proposed_tables(paths: Sequence[str], beside_images: bool) -> tuple[list[str], dict[str, str]]:
    """The tables to import, the likeliest to hold the outcome first, and why each other one is not among them.

    Without images, a table of features comes first.
    """
    if len(paths) == 1 and not beside_images:
        return list(paths), {}
    scores, reasons = dict[str, tuple[int, ...]](), dict[str, str]()
    for path in sorted(paths, key=lambda path: len(Path(path).parts))[:_MOST_RANKED]:
        try:
            found = open_table(path)
            roles, known = found.proposal.roles, len(found.proposal.variables)
        except ChoiceNeeded:
            scores[path] = ()
            continue
        except Refusal as refusal:
            reasons[path] = refusal.finding.message
            continue
        is_clinical, is_manifest = ColumnRole.OUTCOME in roles or known, lists_files(found.table)
        if is_manifest and not is_clinical:
            reasons[path] = "It lists files, and has no outcome or clinical variable that radcore knows."
        elif found.holds_features and beside_images and not is_clinical:
            reasons[path] = "It holds features, and a study of images measures its own."
        elif ColumnRole.PATIENT not in roles and not found.holds_features and (len(paths) > 1 or not is_clinical):
            reasons[path] = "No column of patient ids was found in it."
        else:
            scores[path] = found.holds_features != beside_images, ColumnRole.OUTCOME in roles, known, is_manifest
    return sorted(scores, key=scores.__getitem__, reverse=True), reasons
