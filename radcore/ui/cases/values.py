"""A patient's clinical values, and the corrections to them that are not saved yet."""

from collections.abc import Mapping, Sequence
from functools import partial

import streamlit as st

from radcore.domain.findings import Finding, Refusal
from radcore.domain.names import listed
from radcore.domain.values import format_value
from radcore.domain.variables import Variable
from radcore.predict.wording import label_with_unit
from radcore.services.access import Role, Study
from radcore.services.studies.case_changes import correct_values
from radcore.services.studies.cases import PatientRecord
from radcore.services.studies.clinical import remove_level, unused_levels
from radcore.ui.cache import session_cached
from radcore.ui.cases.changes import current_record, report_findings, saving
from radcore.ui.drafts import Draft, bound, discard_draft, open_draft
from radcore.ui.text import plain

_MOST_OTHERS = 60


def show_values(study: Study, case: PatientRecord, lesion: str) -> None:
    """The draft holds, by variable, the text that the record had when typing began and the text that was typed."""
    info, may_edit = study.info, study.role >= Role.EDIT
    first = [*info.variables_in(info.target.columns if info.target else ()), *info.variables]
    rest = [variable for variable in info.others if variable not in first][:_MOST_OTHERS]
    if not (first or rest or info.texts):
        st.caption("The study has no clinical values yet.")
        return
    name, variables = f"values {lesion}", [*first, *rest]
    draft, recorded = open_draft(study, name, case.patient.number), _recorded(case, lesion, variables)
    with st.container(border=True, key="form_values"):
        _ask(first, recorded, draft, may_edit)
        if rest:
            with st.expander("Other variables", expanded=not first):
                _ask(rest, recorded, draft, may_edit)
        held = case.clinical_of(lesion).values
        if texts := [f"{name}: {held[name]}" for name in info.texts if name in held]:
            st.text("\n".join(texts))
        if context := case.clinical_of(lesion).context:
            st.caption(plain(" · ".join(f"{part.capitalize()}: {text}" for part, text in context.items())))
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            save = saving(study, case, name, partial(_save, study, case, lesion, variables, draft), report_findings)
            st.button("Save the values", disabled=not may_edit, **save)
            if unsaved := [variable.label for variable in variables if variable.name in draft.values]:
                st.button("Undo", on_click=discard_draft, args=(study, name, case.patient.number))
                st.caption(plain(f"Not saved: {listed(unsaved)}."))
    if may_edit:
        _offer_unused_levels(study, case)


def _offer_unused_levels(study: Study, case: PatientRecord) -> None:
    if unused := session_cached("unused levels", (study.id, study.revision), lambda: unused_levels(study)):
        with st.expander("Choices that no patient has"):
            st.caption("Remove one that was mistyped. Only an import can bring it back.")
            for variable, level in unused:
                removal = partial(remove_level, study, variable.name, level)
                remove = saving(study, case, f"level {variable.name, level}", removal, done="Removed.")
                st.button(plain(f"Remove “{variable.shown(level)}” from {variable.label}"), **remove)


def _recorded(case: PatientRecord, lesion: str, variables: Sequence[Variable]) -> dict[str, str]:
    record = case.clinical_of(lesion)
    return {one.name: record.limit(one) or format_value(one, record.number(one)) for one in variables}


def _ask(variables: Sequence[Variable], recorded: Mapping[str, str], draft: Draft, may_edit: bool) -> None:
    def keep(name: str, typed: str | None) -> None:
        before, _ = draft.values.pop(name, (recorded[name], ""))
        if (typed or "") != recorded[name]:
            draft.values[name] = before, typed or ""

    for start in range(0, len(variables), 2):
        for column, variable in zip(st.columns(2, vertical_alignment="bottom"), variables[start:], strict=False):
            label, name = plain(label_with_unit(variable)), variable.name
            _, text = draft.values.get(name, ("", recorded[name]))
            options = bound(draft.key(name), (text or None) if variable.levels else text, partial(keep, name))
            options |= {"placeholder": "Not known", "disabled": not may_edit}
            if variable.levels:
                column.selectbox(label, variable.levels, None, variable.shown, **options)
            else:
                column.text_input(label, autocomplete="off", **options)


def _save(study: Study, case: PatientRecord, lesion: str, variables: Sequence[Variable], draft: Draft) -> list[Finding]:
    """A draft may be older than the record. It conflicts only where someone has changed one of the same values."""
    case = current_record(study, case)
    recorded, changes, overtaken = _recorded(case, lesion, variables), {}, []
    for variable in variables:
        now = recorded[variable.name]
        before, typed = draft.values.get(variable.name, (now, now))
        if typed != now:
            changes[variable.name] = typed
            if before != now:
                overtaken.append(f"{variable.label} to {now or 'not known'}")
                draft.values[variable.name] = now, typed
    if overtaken:
        message = f"Someone else changed {listed(overtaken, len(overtaken))}, so your values were not saved."
        raise Refusal("edit-conflict", case.patient.id, message, "Save again to replace theirs, or undo yours.")
    return correct_values(study, case, lesion, changes) if changes else []
