"""Importing a list of accession numbers from the PACS, and joining its table to the pseudonyms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import streamlit as st

from radcore.domain.names import counted, listed
from radcore.services.access import Study
from radcore.services.pacs import cohort, joining
from radcore.services.pacs.importing import start_pacs_import
from radcore.tables.read import TABLE_SUFFIXES
from radcore.tables.table import Table
from radcore.ui.cache import session_cached
from radcore.ui.drafts import Draft, open_draft
from radcore.ui.files import download
from radcore.ui.problems import refusals_shown
from radcore.ui.text import plain
from radcore.ui.upload.draft import open_upload
from radcore.ui.waiting import progress_shown

_LIST = "list for the PACS"


@dataclass(frozen=True, eq=False)
class _LookedUp:
    """It holds names, so it stays in this browser session and out of the drafts."""

    found: Sequence[cohort.ListedAccession]
    table: Table | None


def offer_pacs_import(study: Study) -> None:
    with (
        st.expander("Or import a list of accession numbers from the PACS", _LIST in st.session_state),
        refusals_shown(),
    ):
        _ask_list(study)
        if looked_up := st.session_state.get(_LIST):
            held = session_cached("scans held", study.revision, lambda: cohort.held_scans(study))
            if any(map(held.patient_of, looked_up.found)):
                _offer_join(study, looked_up)
            _offer_import(study, looked_up, held)


def _ask_list(study: Study) -> None:
    with st.form("accession numbers", border=False):
        left, right = st.columns(2)
        typed = left.text_area("Accession numbers, one a line", height=100)
        hint = "Its other columns can then be joined to the patients, who are imported under pseudonyms."
        kinds = sorted({suffix.rpartition(".")[2] for suffix in TABLE_SUFFIXES})
        file = right.file_uploader('Or your clinical table, with a column "accession"', kinds, help=hint)
        if not st.form_submit_button("Look them up", icon=":material/search:"):
            return
    st.session_state.pop(_LIST, None)
    table, accessions = joining.read_list(file.name, file.getvalue()) if file else (None, [])
    if typed.strip() or not file:
        accessions = cohort.checked_accessions([*accessions, *cohort.accessions_in(typed)])
    with progress_shown() as progress:
        st.session_state[_LIST] = _LookedUp(cohort.look_up(study, accessions, progress), table)


def _ask_rule(draft: Draft, found: Sequence[cohort.ListedAccession]) -> cohort.SeriesRule:
    """The draft keeps it while the job takes the page, or the list would come back planned by another rule."""
    modalities = cohort.modalities_among(found)
    with st.container(horizontal=True):
        bound = draft.bind_choice("modality", modalities, next(iter(modalities), None))
        modality = st.selectbox("Modality to import", modalities, width=150, **bound)
        hint = "Of the series that fit, the one with a contour is taken, or else the one with most images."
        text = st.text_input("Series description contains", help=hint, width=240, **draft.bind("containing", ""))
        hint = "Needed only for a second series of the same patients, such as another phase."
        name = st.text_input("Series name in the study", max_chars=40, help=hint, width=220, **draft.bind("name", ""))
        hint = "Where one series holds several phases. Left empty, each becomes a series of the study."
        phase = st.number_input("Phase", 1, 999, None, help=hint, placeholder="All", width=140, **draft.bind("phase"))
    rule = cohort.SeriesRule(modality or "", text, " ".join(name.split()), phase=phase)
    if not (regions := cohort.regions_to_choose(found, rule)):
        return rule
    label, bound = "Some scans have several regions. Which are lesions?", draft.bind_choices("lesions", regions)
    titles = {name: f"{name} ({counted(count, 'scan')})" for name, count in regions.most_common()}
    return replace(rule, lesions=st.multiselect(label, titles, format_func=titles.__getitem__, **bound))


def _offer_import(study: Study, looked_up: _LookedUp, held: cohort.HeldScans) -> None:
    found, rule = looked_up.found, _ask_rule(open_draft(study, _LIST), looked_up.found)
    rows = session_cached("cohort plan", (looked_up, rule, held), lambda: cohort.plan_cohort(study, found, rule, held))
    cells = [{"Accession": row.accession, "Pseudonym": row.patient, "On import": row.note} for row in rows]
    st.dataframe(cells, hide_index=True)
    wanted, absent = sum(row.scan is not None for row in rows), sum(not row.patient for row in rows)
    with st.container(horizontal=True, vertical_alignment="center"):
        label = f"Import {counted(wanted, 'examination')}"
        if wanted and st.button(label, type="primary", key=f"once_pacs_import_{id(rows)}"):
            start_pacs_import(study, rows, rule)
            st.rerun()
        if absent:
            st.markdown(f":orange[{absent:,} of {len(rows):,} left out.]")


def _offer_join(study: Study, looked_up: _LookedUp) -> None:
    found, table = looked_up.found, looked_up.table
    columns = joining.clinical_columns(table, found) if table else []
    with st.container(horizontal=True, vertical_alignment="center"):
        if table and columns and st.button("Join the table to these patients", type="primary", key="once_pacs_join"):
            open_upload(study, joining.stage_clinical_table(study, table, found), None)
        download("Download the key", joining.KEY_FILE, partial(joining.pseudonym_table, study, found))
    text = "The key gives each accession number's pseudonym. The study does not keep it, so keep it apart and safe."
    if table and columns:
        dropped = [column for column in table.header if column not in columns]
        text += f" The join leaves out the columns that identify a patient: {listed(dropped)}."
    st.caption(plain(text))
