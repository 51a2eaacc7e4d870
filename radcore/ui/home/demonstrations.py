"""The demonstrations on offer, and the wait while one is made."""

import streamlit as st

from radcore.demo.catalogue import DEMONSTRATIONS
from radcore.domain.findings import Refusal
from radcore.services.access import Study, User
from radcore.services.demo.study import open_demonstration
from radcore.ui.address import set_address
from radcore.ui.drafts import discard_draft, open_draft
from radcore.ui.jobs import follow_latest
from radcore.ui.navigation import go_to


def demonstration_cards(user: User) -> None:
    for demonstration in DEMONSTRATIONS:
        name, draft = demonstration.name, open_draft(None, f"demonstration {demonstration.name}")
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                with st.container(gap="xxsmall"):
                    st.markdown(f"**{demonstration.title}**")
                    st.caption(demonstration.summary)
                if st.button("Open", key=f"once_open_{name}"):
                    draft.values["study"] = open_demonstration(name, user)
                    set_address(opening=name)
            if "study" in draft.values:
                _await_study(name, draft.values["study"])


def _await_study(name: str, study: Study) -> None:
    """Several can be made at once. The one that was asked for last opens when it is ready."""
    try:
        job = follow_latest(study, "demo")
    except Refusal:  # it has been deleted since
        discard_draft(None, f"demonstration {name}")
        return
    if job is None or not (job.active or job.resumable or job.problem):
        discard_draft(None, f"demonstration {name}")
        if st.query_params.get("opening") == name:
            go_to("review", study=study.id)
