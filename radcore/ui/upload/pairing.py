"""The proposed pairing, to correct, and what it leaves over."""

from collections import defaultdict
from collections.abc import Hashable
from functools import partial

import pandas as pd
import streamlit as st

from radcore.domain.findings import Severity
from radcore.domain.names import counted
from radcore.domain.regions import RoiKey
from radcore.services.upload.proposed import ProposedImport, Row
from radcore.ui.drafts import Draft, bound
from radcore.ui.problems import refusals_shown, show_findings, show_note
from radcore.ui.text import plain

_SHOWN, _TYPED = "pairing rows shown", "corrections typed"
_MOST_ID_FIELDS = 8
_HINTS = {
    "Lesion": "Tells apart the lesions of one patient.",
    "Series": "Tells apart the phases or sequences of one lesion.",
    "Reader": "Empty for the mask that models use. Other readers' masks measure how reliable each feature is.",
    "Label": "The region to take from a mask that holds several.",
}


def show_pairing(proposed: ProposedImport) -> None:
    key = f"pairing {proposed.id} {len(proposed.by_hand)} {st.session_state.get(_TYPED, 0)}"
    # The editor lays its own changes over these rows, so they are made anew only when it has none.
    if not st.session_state.get(key, {}).get("edited_rows"):
        st.session_state[_SHOWN] = proposed.rows()
    identities, table = list(st.session_state[_SHOWN]), pd.DataFrame(list(st.session_state[_SHOWN].values()))

    def keep_edits() -> None:
        for at, cells in st.session_state[key]["edited_rows"].items():
            proposed.correct(identities[at], cells)

    st.data_editor(
        table if table["Note"].any() else table.drop(columns="Note"),
        key=key,
        on_change=keep_edits,
        disabled=["Image", "Mask", "Note"],
        column_config={name: st.column_config.TextColumn(help=hint) for name, hint in _HINTS.items()},
        hide_index=True,
        height=min(35 * len(table) + 38, 248),
        placeholder="",
    )
    findings = proposed.pairing.findings
    notes = [one.message for one in findings if one.severity is Severity.NOTE]
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.caption(plain(" ".join([*notes, "Type in a cell to correct it, or untick a row to leave it out."])))
        with (form := st.popover("Correct a row", key="correct a row", on_change="rerun")):
            if form.open:
                _correct_row(proposed, proposed.rows())
    show_findings(one for one in findings if one.severity is not Severity.NOTE)


def _correct_row(proposed: ProposedImport, rows: dict[Hashable, Row]) -> None:
    """The editor's cells cannot be reached without a mouse."""
    titles = {
        f"{at}. {row['Image']}, {row['Mask'] or 'no mask'}": identity
        for at, (identity, row) in enumerate(rows.items(), 1)
    }
    identity = titles[st.selectbox("Row", titles, width=420)]
    row = rows[identity]
    with st.form(f"row {hash((identity, *row.values()))}", border=False):
        cells: Row = {name: st.text_input(name, row[name], autocomplete="off") for name in ("Patient", *_HINTS)}
        cells["Import"] = st.checkbox("Import this row", row["Import"])
        if st.form_submit_button("Correct it"):
            proposed.correct(identity, {name: cell for name, cell in cells.items() if cell != row[name]})
            st.session_state[_TYPED] = st.session_state.get(_TYPED, 0) + 1
            st.rerun()


def ask_missing_ids(draft: Draft, proposed: ProposedImport) -> bool:
    """A field for each mask or bare scan whose name gives no patient. Says whether one is still empty."""
    rows, nameless = proposed.rows(), defaultdict(list)
    for identity, pair in proposed.all_pairs().items():
        if not pair.key.patient and rows[identity]["Import"]:
            nameless[rows[identity]["Mask"] or rows[identity]["Image"]].append(identity)

    def keep(identities: list[Hashable], typed: str) -> None:
        for identity in identities:
            proposed.correct(identity, {"Patient": typed})

    with st.container(horizontal=True):
        for file, identities in list(nameless.items())[:_MOST_ID_FIELDS]:
            tie = bound(draft.key(("id", file)), rows[identities[0]]["Patient"] or "", partial(keep, identities))
            st.text_input(plain(f"Patient's id for {file}"), autocomplete="off", width=300, **tie)
    return any(not (row["Patient"] or "").strip() for row in rows.values() if row["Import"])


def show_left_over(proposed: ProposedImport) -> None:
    if not (left_over := proposed.left_over()):
        return
    title = f"{counted(len(left_over), 'file')} left over"
    section = st.expander(
        title, not proposed.all_pairs(), key="left over", icon=":material/link_off:", on_change="rerun"
    )
    if not section.open:
        return
    with section:
        rows = [{"File": one.subject, "Why": one.message, "Remedy": one.remedy} for one in left_over]
        st.dataframe(rows, hide_index=True)
        _offer_other_series(proposed)
        if proposed.images():
            _pair_by_hand(proposed, {one.subject for one in left_over})


def _offer_other_series(proposed: ProposedImport) -> None:
    titles = {f"{name} ({counted(len(own), 'scan')})": name for name, own in proposed.other_series().items()}
    if titles:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            title = st.selectbox("A series without masks", titles, width=420)
            st.button("Add it, to be contoured", on_click=proposed.add_series, args=(titles[title],))


def _pair_by_hand(proposed: ProposedImport, left_over: set[str]) -> None:
    masks, images = (
        sorted(names, key=lambda name: name not in left_over) for names in (proposed.pairing.masks, proposed.images())
    )
    with st.form("pair by hand", border=False, clear_on_submit=True):
        st.caption(
            "An image without a mask is imported to be contoured. A mask that is paired already can serve another "
            "series of the same patient: name only the series, and the mask is carried to it."
        )
        with st.container(horizontal=True):
            mask = st.selectbox("Mask to pair", masks, 0 if left_over & {*masks} else None, placeholder="No mask")
            image = st.selectbox("Its image", images, index=None)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            ids = [st.text_input(f"Its {part}", autocomplete="off").strip() for part in vars(RoiKey(""))]
            submitted = st.form_submit_button("Pair them")
        if submitted and image:
            with refusals_shown():
                proposed.add_pair(RoiKey(*ids), image, mask or "")
                st.rerun()
        elif submitted:
            show_note("Choose an image.")
