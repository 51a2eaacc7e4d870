"""The clinical variables that the risk needs. Typing changes the risk shown; only a button changes the record."""

from dataclasses import dataclass

import streamlit as st

from radcore.domain.board import AgendaItem, Meeting
from radcore.domain.names import listed
from radcore.domain.variables import Variable
from radcore.predict.assess import Assessment
from radcore.predict.wording import label_with_unit
from radcore.schemas.plan import Enhancement
from radcore.services.access import Role, Study
from radcore.services.board.meetings import add_items
from radcore.services.models.library import state_measurement
from radcore.services.review.models import asked_variables
from radcore.services.review.open_case import OpenCase
from radcore.services.review.saving import (
    add_to_study,
    savable_changes,
    save_changes,
    takes_new_cases,
    unstorable_values,
)
from radcore.services.scoring.inputs import UNKNOWN_PHASES
from radcore.ui.address import set_address
from radcore.ui.drafts import Draft, bound
from radcore.ui.navigation import go_to
from radcore.ui.problems import refusals_shown
from radcore.ui.review.context import ReviewContext
from radcore.ui.review.new_case import FOR_MEETING, proposed_id, start_another
from radcore.ui.text import plain

_SEEN = "record when the typing began"


@dataclass(frozen=True)
class _Field:
    """The name of a typed value in a draft. It serves another model only if that asks for the very same thing."""

    name: str
    unit: str
    levels: tuple[str, ...]
    lesion: str | None

    @classmethod
    def of(cls, variable: Variable, lesion: str | None) -> "_Field":
        return cls(variable.name, variable.unit, variable.levels, lesion)


def typed_in(case: OpenCase, draft: Draft) -> OpenCase:
    """The case with what its draft holds for this model, in the fields that the form shows."""
    return case.with_typed(
        {
            (variable.name, lesion): draft.values[_Field.of(variable, lesion)]
            for variable in asked_variables(case.model)
            for lesion in (None, *case.lesions)
            if _Field.of(variable, lesion) in draft.values
            and (lesion is None) == (case.place(variable.name)[1] is None)
        }
    )


def ask_variables(context: ReviewContext, draft: Draft, most_across: int) -> None:
    variables = asked_variables(context.case.model)
    across = most_across if max((len(label_with_unit(variable)) for variable in variables), default=0) < 20 else 2
    for start in range(0, len(variables), across):
        for column, variable in zip(st.columns(across, vertical_alignment="bottom"), variables[start:], strict=False):
            with column:
                _ask(context.case, variable, draft)


def ask_phases(context: ReviewContext, shown: Assessment) -> None:
    """Asks once for the order of the phases, of a model that does not record it."""
    study, key, series = context.study, context.model_key, context.case.model.feature_series
    if not (study and isinstance(key, int) and any(one.code == UNKNOWN_PHASES for one in shown.findings)):
        return
    series = series if series[1:] else list(context.case.case.series)
    orders = [Enhancement(phase=first, reference=second) for first in series for second in series if first != second]
    locked, options = study.role < Role.EDIT, {str(order): order for order in orders}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox("In the model's training table, enhancement was", options, None, disabled=locked)
        if st.button("Record it", disabled=not chosen, help="It is saved as a new version of the model.") and chosen:
            set_address(model=str(state_measurement(study, key, enhancement=options[chosen])))
            st.rerun()


def offer_to_keep(context: ReviewContext, draft: Draft, is_accepted: bool) -> None:
    """Buttons that put a new case in the study, or what was typed in a patient's record."""
    study, case = context.study, context.case
    may_edit = study is not None and study.role >= Role.EDIT
    if case.record is None:
        if study and may_edit and is_accepted and case.phases() and takes_new_cases(study) and not case.case.synthetic:
            _offer_to_add(study, case, draft)
    elif study and case.changes:
        variables = {variable.name: variable for variable in asked_variables(case.model)}
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            labels = dict.fromkeys(variables[name].label for name, _ in case.changes)
            st.caption(plain(f"Not in the record: {listed(labels)}."))
            st.button("Undo", on_click=_forget, args=(draft, [key for key in draft.values if isinstance(key, _Field)]))
            if may_edit and (places := savable_changes(case)) and st.button("Save to the record"):
                with refusals_shown():
                    save_changes(study, case, draft.values.pop(_SEEN, case.record))
                    _forget(draft, [_Field.of(variables[name], lesion) for name, lesion in places])
                    st.rerun()


def _forget(draft: Draft, fields: list[_Field]) -> None:
    for name in (*fields, _SEEN):
        draft.values.pop(name, None)


def _ask(case: OpenCase, variable: Variable, draft: Draft) -> None:
    field, recorded = _Field.of(variable, case.place(variable.name)[1]), case.recorded(variable.name)

    def keep(text: str | None) -> None:
        if not case.changes:  # each run reads the record afresh, and what is typed would hide another's change to it
            draft.values[_SEEN] = case.record
        draft.values[field] = text or ""
        if draft.values[field].strip() == recorded:
            del draft.values[field]

    label, text = plain(label_with_unit(variable)), draft.values.get(field, recorded)
    if variable.levels:
        shown = text if text in variable.levels else None  # the risk is withheld, with the reason
        tie = bound(draft.key(field), shown, keep)
        st.selectbox(label, variable.levels, None, variable.shown, placeholder="Not known", **tie)
    else:
        st.text_input(label, placeholder="Not known", autocomplete="off", **bound(draft.key(field), text, keep))


def _offer_to_add(study: Study, case: OpenCase, draft: Draft) -> None:
    """The form is this case's own, so that an id typed for it never names a case that another tab put in its place."""
    label = "Add to the study and the agenda" if draft.values.get(FOR_MEETING) else "Add to the study"
    with st.popover(label, icon=":material/person_add:"), st.form(draft.key("add"), border=False):
        patient = st.text_input("Patient's id", proposed_id(draft), autocomplete="off")
        meeting: Meeting | None = draft.values.get(FOR_MEETING)
        purpose = (
            f"and it goes on the agenda of {meeting.title}" if meeting else "so that it can go on a board's agenda"
        )
        st.caption(plain(f"Its images and values are stored, {purpose}."))
        if lost := unstorable_values(study, case):
            st.warning(plain(f"Not stored, as the study's clinical table has no such column: {listed(lost)}."))
        if st.form_submit_button("Add", type="primary"):
            with refusals_shown():
                patient = add_to_study(study, case, patient)
                start_another(study)
                if meeting:
                    lesion = "" if case.model.outcome.per_patient else case.lesion
                    add_items(study, meeting.id, [AgendaItem(patient, lesion)])
                    go_to("board", meeting=str(meeting.id))
                go_to("review", patient=patient, model=st.query_params["model"])
