"""Deleting a patient, with a choice of what else goes."""

from collections.abc import Sequence

import streamlit as st

from radcore.domain.findings import Refusal
from radcore.domain.names import counted, listed
from radcore.services.access import Study
from radcore.services.studies import case_changes
from radcore.services.studies.case_changes import Remnant
from radcore.services.studies.cases import PatientRecord
from radcore.services.studies.lifecycle import DELETION_UNFINISHED, unfinished_deletion
from radcore.ui.cache import cached_in
from radcore.ui.cases.changes import address_case, current_record, saving
from radcore.ui.drafts import Draft, erase_drafts, in_popover, open_draft
from radcore.ui.text import plain

_MOST_WITHOUT_SCROLLING = 4


def offer_deletion(study: Study, case: PatientRecord) -> None:
    patient, draft = case.patient.id, open_draft(study, "Delete", case.patient.number)
    remnants = cached_in(draft.values, "remnants", study.revision, lambda: case_changes.remnants_of(study, patient))

    def delete() -> None:
        if not set(case_changes.remnants_of(study, current_record(study, case).patient.id)) <= set(remnants):
            message = "Someone has just written more about them, so nothing was deleted."
            raise Refusal("edit-conflict", patient, message, "Look again at what would stay.")
        chosen = [one for one in remnants if _is_ticked(one, draft)]
        try:
            case_changes.delete_patient(study, patient, chosen)
        except Refusal as refusal:
            if refusal.finding.code != DELETION_UNFINISHED:  # which the page shows until it is finished
                raise
        erase_drafts(study, case.patient.number)

    def leave(_: None) -> None:
        address_case(None)
        if not unfinished_deletion(study):
            st.toast("Deleted.")

    with st.popover("Delete", key=draft.key("popover")), st.container(width=560, gap="xsmall"):
        st.markdown(
            f"This erases the images, values and predictions of **{plain(patient)}** for good, and any upload that is "
            "not imported yet."
        )
        if models := case_changes.models_trained_on(study, patient):
            titles = listed((f'"{model.title}"' for model in models), len(models))
            st.warning(plain(f"These models were trained on them, and stay until you delete them: {titles}."))
        else:
            st.caption("No model was trained on them.")
        _ask_about(remnants, draft)
        st.button("Delete for good", type="primary", **saving(study, case, "Delete", delete, leave, done=""))


def _is_ticked(remnant: Remnant, draft: Draft) -> bool:
    return remnant.is_erasable and draft.values.get(remnant, remnant.is_certain)


def _ask_about(remnants: Sequence[Remnant], draft: Draft) -> None:
    if not remnants:
        st.caption("No other text in the study holds their id.")
        return
    st.markdown(
        f"The study has {counted(len(remnants), 'other text')} about them. A ticked decision on them loses its text, "
        "and any other ticked text their id. The rest stays."
    )
    with st.container(height=190 if len(remnants) > _MOST_WITHOUT_SCROLLING else "content", border=True, gap="xsmall"):
        for one in remnants:
            tie = in_popover(draft.bind(one, _is_ticked(one, draft)))
            st.checkbox(plain(f"{one.place}: “{one.text}”"), disabled=not one.is_erasable, **tie)
    if not all(one.is_certain for one in remnants):
        st.caption("Their id is so short that it may mean something else here.")
