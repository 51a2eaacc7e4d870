"""The images of an import: their pairing, and the choices that they need."""

import streamlit as st

from radcore.domain.names import counted, listed
from radcore.imaging.pairs import Pair
from radcore.imaging.pixel_size import read_pixel_size
from radcore.services.access import Study
from radcore.services.upload.choices import KINDS, Question, inspect_pairs
from radcore.services.upload.proposed import ProposedImport
from radcore.services.upload.series import lacking_pixel_size, with_pixel_size
from radcore.ui.cache import session_cached
from radcore.ui.candidates import tile
from radcore.ui.choices import Unanswered
from radcore.ui.drafts import Draft
from radcore.ui.text import plain
from radcore.ui.upload.draft import upload_draft
from radcore.ui.upload.pairing import ask_missing_ids, show_left_over, show_pairing
from radcore.ui.upload.series import confirm_series
from radcore.ui.waiting import progress_shown

_QUESTIONS = {
    "series": ("image", "several series or phases", "Tick each to import."),
    "label": ("mask", "several regions", "Tick each that is a lesion."),
}


def confirm_images(study: Study, proposed: ProposedImport) -> tuple[list[Pair], dict[str, str]]:
    """The pairs to import, and the modality of each of their series."""
    if not (found := list(proposed.all_pairs().values())):
        show_left_over(proposed)
        return [], {}
    st.subheader("Images and masks", anchor=False)
    show_pairing(proposed)
    nameless = ask_missing_ids(upload_draft(study), proposed)
    pairs = proposed.pairs()
    with progress_shown() as progress:
        contents = session_cached("contents", (proposed.id, len(found)), lambda: inspect_pairs(study, found, progress))
    show_left_over(proposed)
    if nameless:
        raise Unanswered("The files' names do not say whose they are. Give the patient's id below.")
    pairs = _with_pixel_sizes(study, proposed, pairs)
    for kind in KINDS:
        with progress_shown() as progress:
            question = contents.question(kind, pairs, progress)
        pairs = _answered(upload_draft(study), question, pairs, kind)
    kept, modalities = confirm_series(study, proposed, [pair for pair in pairs if pair.image])
    return [*kept, *(pair for pair in pairs if not pair.image)], modalities


def _with_pixel_sizes(study: Study, proposed: ProposedImport, pairs: list[Pair]) -> list[Pair]:
    found = list(proposed.all_pairs().values())
    if not (images := session_cached("2D images", (proposed.id, len(found)), lambda: lacking_pixel_size(found))):
        return pairs
    typed = st.text_input(
        "Pixel size in mm", placeholder="0.2, or 0.2x0.3", width=260, **upload_draft(study).bind("pixel size", "")
    )
    st.caption(
        f"For {counted(len(images), '2D image')} whose files give none. "
        "If it differs between them, drop a manifest with a pixel_size column."
    )
    if (size := read_pixel_size(typed)) is None:
        raise Unanswered("Give the pixel size of the 2D images below. Sizes and filters depend on it.")
    return [with_pixel_size(pair, images, size) for pair in pairs]


def _answered(draft: Draft, question: Question, pairs: list[Pair], key: str) -> list[Pair]:
    """Asks again about the files that an answer does not cover."""
    if not question.options:
        return pairs
    noun, several, request = _QUESTIONS[question.kind]
    patients = listed(dict.fromkeys(pair.key.patient for pair in question.options), 3)
    with st.container(border=True):
        st.markdown(f"**{counted(len(question.options), noun)} with {several}** ({plain(patients)}). {request}")
        with st.container(horizontal=True):
            names = [
                one.name
                for one in session_cached(f"candidates {key}", question.options, question.candidates)
                if tile(one).checkbox(plain(one.name), **draft.bind(("ticked", key, one.name), False))
            ]
        if not names and st.checkbox(f"Leave these {noun}s out", **draft.bind(("left out", key), False)):
            return [pair for pair in pairs if pair not in question.options]
    if not names:
        raise Unanswered(f"Choose among the {several.removeprefix('several ')} below.")
    return _answered(draft, question.without(names), question.answered(pairs, names), f"{key}+")
