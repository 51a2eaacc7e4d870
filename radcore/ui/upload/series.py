"""Each series of an import: a picture of it, its modality, and which of the study's series it is."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import streamlit as st

from radcore.domain.findings import Finding, Refusal
from radcore.domain.images import MODALITIES
from radcore.domain.names import counted
from radcore.domain.regions import RoiKey
from radcore.imaging.pairs import Pair
from radcore.services.access import Study
from radcore.services.upload.proposed import ProposedImport
from radcore.services.upload.series import preview_series
from radcore.ui.cache import session_cached
from radcore.ui.choices import Unanswered
from radcore.ui.drafts import Draft
from radcore.ui.files import png_url
from radcore.ui.text import plain
from radcore.ui.upload.draft import upload_draft

_LEAVE_OUT = "Leave out"
_MOST_SERIES = 24


def confirm_series(study: Study, proposed: ProposedImport, pairs: Sequence[Pair]) -> tuple[list[Pair], dict[str, str]]:
    """The pairs to import, and the modality of each of their series."""
    by_series = defaultdict(list)
    for pair in pairs:
        by_series[pair.key.series].append(pair)
    if len(by_series) > _MOST_SERIES:
        raise Unanswered(f"There are {len(by_series):,} names of series. Give each kind of scan one name in the table.")
    with st.container(horizontal=True, gap="medium"):
        answers = {series: _ask(study, proposed, series, own) for series, own in by_series.items()}
    kept, modalities = list[Pair](), dict[str, str]()
    for series, (name, modality, problem) in answers.items():
        if modality == _LEAVE_OUT:
            continue
        if modality is None and problem:
            raise Refusal.of(problem)
        if name is None:
            raise Unanswered("Say which of the study's series these scans are, or type a new name.")
        if modality is None:
            raise Unanswered("Choose the modality, which the files do not say.")
        own = by_series[series]
        kept += own if name == series else [replace(pair, key=replace(pair.key, series=name)) for pair in own]
        modalities[name] = modality
    return kept, modalities


def _ask(
    study: Study, proposed: ProposedImport, series: str, pairs: Sequence[Pair]
) -> tuple[str | None, str | None, Finding | None]:
    """The series' name in the study, its modality, and why it could not be shown."""
    draft = upload_draft(study)
    inputs, options, held = (
        (proposed.id, replace(pairs[0], key=RoiKey(""))),
        [*MODALITIES, _LEAVE_OUT],
        study.info.modalities,
    )
    preview = session_cached(
        f"preview of {series}", inputs, lambda: preview_series(pairs, proposed.listed_modalities, held.get(series))
    )
    with st.container(horizontal=True, wrap=False, width=345):
        if preview.picture:
            st.image(png_url(preview.picture), width=110, alt="A slice of this series, with any contour")
        with st.container(gap="xxsmall"):
            modality = st.selectbox(
                plain(f"Modality of {series}" if series else "Modality"),
                options,
                index=None,
                format_func=lambda option: "PT (PET)" if option == "PT" else option,
                placeholder="Choose",
                **draft.bind(("modality", series), preview.modality),
            )
            counts = Counter("mask" if pair.mask else "bare scan" for pair in pairs)
            st.caption(f"{preview.evidence}. {', '.join(counted(count, noun) for noun, count in counts.items())}.")
            if preview.is_off_lesion:
                st.caption(":orange[The mask shown may not sit on the lesion.]")
            return _name_in_study(draft, series, modality, held) if held else series, modality, preview.problem


def _name_in_study(draft: Draft, series: str, modality: str | None, held: Mapping[str, str]) -> str | None:
    """One kind of scan under two names would give two sets of features, and two kinds under one would mix them."""
    names = {name or "The one it has": name for name in held}
    is_known = series in held and modality in (held[series], None, _LEAVE_OUT)
    if series and series not in held:
        names["A new series"] = series
    label = plain(f"{series} in the study" if series else "Series in the study")
    bound = draft.bind(
        ("name in the study", series, tuple(names), is_known), series or "The one it has" if is_known else None
    )
    chosen = st.selectbox(label, names, None, placeholder="Choose, or type a name", accept_new_options=True, **bound)
    name = names.get(chosen, chosen.strip() or None) if chosen else None
    if name is not None and modality in MODALITIES and held.get(name, modality) != modality:
        st.caption(f":orange[The study's scans of this series would become {modality} too.]")
    return name
