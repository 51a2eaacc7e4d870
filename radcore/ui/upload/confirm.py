"""An import from top to bottom: the button that does it, its plan, and then the choices that the plan comes from."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from radcore.domain.findings import Refusal, Severity
from radcore.domain.names import counted, listed
from radcore.imaging.pairs import Pair
from radcore.services.access import Study
from radcore.services.ingest.plan import ImportPlan, apply_import
from radcore.services.ingest.sources import ConfirmedTable
from radcore.services.upload.proposed import ProposedImport
from radcore.ui.choices import Unanswered
from radcore.ui.problems import refusals_shown
from radcore.ui.text import plain
from radcore.ui.upload.draft import close_draft, upload_draft
from radcore.ui.upload.images import confirm_images
from radcore.ui.upload.plan import confirm_plan
from radcore.ui.upload.table import confirm_tables

_SHOWN = "import plan shown"


def confirm_import(study: Study, proposed: ProposedImport) -> None:
    bar, review, needs = st.container(border=True, key="import_bar"), st.container(), list[str]()
    pairs, modalities, tables, plan = list[Pair](), dict[str, str](), list[ConfirmedTable](), None
    with _noting(needs, proposed):
        pairs, modalities = confirm_images(study, proposed)
    with _noting(needs, proposed):
        tables = confirm_tables(study, proposed)
    if not (needs or pairs or tables):
        needs.append("There is nothing to import yet: no scan, and no table.")
    if not needs:
        with review, _noting(needs, proposed):
            plan = confirm_plan(study, proposed, proposed.sources(pairs, modalities, tables))
    with bar:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                _summary(study, plan) if plan else "  \n".join(f":orange[:material/info:] {need}" for need in needs)
            )
            st.space("stretch")
            st.button("Start again", type="tertiary", on_click=close_draft, args=(study,))
            key = upload_draft(study).button_key("import")
            pressed = st.button("Import", type="primary", disabled=plan is None, width=130, key=key)
        if pressed and plan and plan != st.session_state.get(_SHOWN):
            st.warning("Nothing was imported, because the plan has changed. Read it, and press Import again.")
        elif pressed and plan:
            with refusals_shown():
                _import(study, plan)
    st.session_state[_SHOWN] = plan


@contextmanager
def _noting(needs: list[str], proposed: ProposedImport) -> Iterator[None]:
    """Lets the rest of the page go on, and has the bar say what is needed."""
    try:
        yield
    except Unanswered as question:
        needs.append(str(question))
    except Refusal as refusal:
        needs.append(plain(proposed.worded(refusal.finding)))


def _summary(study: Study, plan: ImportPlan) -> str:
    pairs, tables, offered = plan.sources.pairs, plan.sources.tables, []
    if pairs:
        lesions = {pair.key.place for pair in pairs}
        masks = sum(bool(pair.mask) for pair in pairs)
        counts = {"patient": len(dict(lesions)), "lesion": len(lesions), "mask": masks, "bare scan": len(pairs) - masks}
        offered.append(", ".join(counted(count, noun) for noun, count in counts.items() if count))
    if tables:
        offered.append(listed((f"{one.table.name}: {counted(len(one.table), 'row')}" for one in tables), 3))
    queries = sum(one.severity is not Severity.NOTE for one in plan.findings)
    doubts = f" :orange[{counted(queries, 'warning')} below.]" if queries else ""
    if tables and not (study.info.target or any(one.gives_outcome for one in tables)):
        doubts += " :orange[No outcome is chosen.]"
    effect = f"On import: {plan.summary}"
    if plan.changes_nothing:
        is_held = (plan.unchanged or tables) and not (plan.replacements or plan.sources.declined)
        effect = "The study has all of this already." if is_held else "Nothing would change."
    return f"**{effect}**{doubts}  \n:gray[From {plain('; '.join(offered))}.]"


def _import(study: Study, plan: ImportPlan) -> None:
    with st.spinner("Importing"):
        job = apply_import(study, plan)
    close_draft(study, keep_files=job is not None)
    if plan.changes_nothing:
        st.toast("Nothing changed.")
    st.rerun()
