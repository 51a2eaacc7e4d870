"""The grouping and the filters, which hold for every view and outlast a visit to a case."""

import numpy as np
import streamlit as st

from radcore.domain.names import counted
from radcore.services.access import Study
from radcore.services.summary.selection import NOT_KNOWN, Facets, Filters, Summary
from radcore.ui.drafts import Draft, discard_draft, in_popover, open_draft
from radcore.ui.fields import ask_number
from radcore.ui.page_labels import mark_filtered
from radcore.ui.text import plain, width_for


def choose_grouping(facets: Facets, draft: Draft) -> str | None:
    tie = draft.bind_choice("grouping", facets.comparable, next(iter(facets.comparable), None))
    return st.selectbox("Group by", facets.comparable, width=width_for(facets.comparable, 190), **tie)


def choose_filters(study: Study, facets: Facets) -> Filters:
    levels, ranges, draft = {}, {}, open_draft(study, "filters")
    with st.popover("Filters", icon=":material/filter_list:"), st.container(width=380):
        titles = [*facets.groupings, *facets.numbers]
        for title in st.multiselect(
            "Filter patients by", titles, **in_popover(draft.bind_choices("by", titles), "default")
        ):
            if title in facets.groupings:
                levels[title] = _choose_levels(facets, title, draft)
            else:
                ranges[title] = _choose_range(facets, title, draft)
        tie = in_popover(draft.bind("name", ""))
        features = st.text_input("Features whose name has", placeholder="glcm, or wavelet*", **tie)
        st.button("Clear the filters", on_click=discard_draft, args=(study, "filters"))
    return Filters(
        {title: kept for title, kept in levels.items() if kept},
        {title: ends for title, ends in ranges.items() if np.isfinite(ends).any()},
        features.strip(),
    )


def describe_selection(summary: Summary, filters: Filters) -> None:
    rows = summary.rows
    patients = len(set(rows.patients.tolist()))
    sizes = [counted(patients, "patient"), *([counted(len(rows), "lesion")] if len(rows) > patients else [])]
    text = ", ".join([*sizes, counted(len(rows.feature_names), "feature")])
    if conditions := str(filters):
        mark_filtered(f"{conditions} ({text})")
        text += f" :blue-badge[Filtered] {plain(conditions)}"
    st.caption(text, width="stretch")


def _choose_levels(facets: Facets, title: str, draft: Draft) -> tuple[str, ...]:
    grouping = facets.groupings[title]
    options = [*grouping.outcome.shown_classes, *([NOT_KNOWN] if (grouping.labels < 0).any() else [])]
    tie = in_popover(draft.bind_choices(("levels", title), options), "default")
    return tuple(st.multiselect(plain(title), options, placeholder="All", **tie))


def _choose_range(facets: Facets, title: str, draft: Draft) -> tuple[float, float]:
    def bound(label: str, extreme: float, unbounded: float) -> float:
        typed = ask_number(label, draft, (label, title), placeholder=f"{extreme:.4g}")
        return unbounded if typed is None else typed

    values = facets.numbers[title]
    with st.container(gap="xxsmall"):
        st.markdown(f":small[**{plain(title)}**]")
        with st.container(horizontal=True):
            return bound("From", np.nanmin(values), -np.inf), bound("To", np.nanmax(values), np.inf)
