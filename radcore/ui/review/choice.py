"""Choosing the case, the model, its series and the threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import streamlit as st

from radcore.domain.findings import Refusal
from radcore.domain.threshold import read_threshold, threshold_text
from radcore.schemas.model import Model
from radcore.services.access import Role, Study
from radcore.services.models.naming import study_names
from radcore.services.review.models import ModelOffer, first_for_scans, offered_models
from radcore.services.review.new_case import NewCase
from radcore.services.review.open_case import OpenCase, open_new, open_patient
from radcore.services.review.upload import SAMPLE_MODEL
from radcore.services.scoring.case import match_series
from radcore.services.scoring.from_study import study_series
from radcore.services.studies.cases import list_patients, record_opening
from radcore.ui.address import in_address, select_in_address, set_address
from radcore.ui.cache import cached_in, session_cached
from radcore.ui.contours.drafts import contours_of, unfinished
from radcore.ui.drafts import Draft, open_draft, visitor
from radcore.ui.models.model_picker import cached_model
from radcore.ui.review.context import ReviewContext
from radcore.ui.review.editing import Editing, measured, under_edit, warm_engine
from radcore.ui.review.horizon import horizon_in_address
from radcore.ui.review.new_case import LAST_MODEL, new_case, new_case_draft, sample_case, sample_draft
from radcore.ui.review.variables import typed_in
from radcore.ui.text import plain, width_for

_SOURCES = {"study": "In the study", "new": "New case"}
_EDITORS = "open editors"


def choose_case(study: Study | None) -> tuple[ReviewContext, Draft, Editing] | None:
    """The case, the draft of what is typed for it, and the state of its contours. None while there is no case."""
    patients = {patient.id: patient.number for patient in list_patients(study)} if study else {}
    choices, begun = open_draft(study, "review"), new_case_draft(study).values
    resumes = LAST_MODEL in begun and "patient" not in st.query_params
    brings_scan = st.query_params.get("case") == "new"  # as from the home page, where no model is named
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        source = "sample" if st.query_params.get("case") == "sample" else "new"
        if source == "new" and (patients or "patient" in st.query_params):
            bound = in_address("case", _SOURCES, "new" if resumes else "study", resets=("patient", "lesion"))
            source = (
                st.segmented_control("Case", _SOURCES, format_func=_SOURCES.__getitem__, required=True, **bound) or ""
            )
        where = st.container(horizontal=True, vertical_alignment="bottom", width="content", gap="xsmall")
        start = begun.get(LAST_MODEL) if resumes else None
        if source != "study" and "model" not in st.query_params:
            if source == "sample":
                start = SAMPLE_MODEL
            elif brings_scan or not start:
                start = first_for_scans(study, start)
        offer = _ask_model(study, start)
        key, model = offer.key, cached_model(study, offer)
        hint = "The risk from which you would act. It starts at the model's, which is chosen on the Models page."
        threshold = ask_threshold(model, choices, ("threshold", key, model.threshold), model.threshold, hint, "None")
    if study and source not in ("new", "sample"):
        begun.pop(LAST_MODEL, None)
        with where:
            case = _stored_case(study, list(patients), model, key, choices)
        draft = open_draft(study, "review", patients[case.patient])
        case, editing = _study_edits(study, case, draft)
    else:
        set_address(patient=None, lesion=None)
        draft = sample_draft() if source == "sample" else new_case_draft(study)
        draft.values[LAST_MODEL] = str(key)
        given = sample_case(draft, where) if source == "sample" else new_case(study, model, draft, where)
        if given is None:
            warm_engine(model, key)
            return None
        with where:
            case, editing = _new_case(study, given, model, key, draft)
    token, horizon = f"{draft.token} {key} {case.lesion}", horizon_in_address(model)
    return ReviewContext(study, typed_in(case, draft), token, threshold, key, horizon=horizon), draft, editing


def ask_threshold(model: Model, draft: Draft, name: object, start: float | None, hint: str, blank: str) -> float | None:
    """The threshold in a field that starts at ``start``, and reads ``blank`` while it is empty.

    A model of more than two classes has none to ask for.
    """
    if len(model.outcome.classes) > 2:
        return None
    tie = draft.bind(name, threshold_text(start).removesuffix("%") if start else "")
    typed = st.text_input(
        f"Threshold{model.outcome.by_when} (%)",
        help=hint,
        placeholder=blank,
        width=210 if model.outcome.timing else 130,
        **tie,
    ).strip(" %")
    return read_threshold(typed and f"{typed}%")


def ask_series(
    model: Model, held: Sequence[str], draft: Draft, name: object, start: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Which of those ``held`` to take for each of the model's series, where the names do not say."""
    matched, chosen = match_series(model, held, {}), dict[str, str]()
    for series in (one for one in model.known_series if one not in matched):
        if any(free := [one for one in held if one not in (*matched.values(), *chosen.values())]):
            label = plain(f"Series for {series}" if series else "Series to score")
            bound = draft.bind_choice(
                (name, series), free, kept if (kept := (start or {}).get(series)) in free else None
            )
            if found := st.selectbox(label, free, None, width=190, placeholder="Choose", **bound):
                chosen[series] = found
    return chosen


def _ask_model(study: Study | None, start: str | None) -> ModelOffer:
    offers = {str(offer.key): offer for offer in offered_models(study)}
    if start in offers and "model" not in st.query_params:
        set_address(model=start)
    titles = {key: offer.title for key, offer in offers.items()}
    if (chosen := select_in_address("Model", "model", titles, resets=("horizon",))) is None:
        raise Refusal("no-such-model", "The model in this page's address", "It is not in the study.", "Choose another.")
    return offers[chosen]


def _stored_case(study: Study, patients: list[str], model: Model, key: int | str, choices: Draft) -> OpenCase:
    bound = in_address("patient", patients, next(iter(patients), None), resets=("lesion",))
    wanted = st.query_params.get("patient", "")
    patient = st.selectbox("Patient", patients, width=width_for([wanted], 150), **bound) or wanted
    # A series that was chosen stays so for a patient who lacks it, or another of theirs would stand in unasked.
    earlier = filter(None, (choices.values.get((key, series)) for series in model.known_series))
    chosen = ask_series(model, sorted({*study_series(study, patient), *earlier}), choices, key)
    inputs = patient, key, chosen, study.revision
    case = session_cached("open case", inputs, lambda: open_patient(study, patient, model, key, chosen))
    record_opening(study, patient)
    if not case.lesions[1:] and st.query_params.get("lesion", case.lesion) == case.lesion:
        return case
    names = {lesion or "(unnamed)": lesion for lesion in (case.lesion, *case.lesions)}
    if (lesion := select_in_address("Lesion", "lesion", {name: name for name in names}, width=150)) is None:
        raise Refusal(
            "no-such-lesion", "The lesion in this page's address", "It is not in the study.", "Choose another."
        )
    return replace(case, lesion=names[lesion])


def _study_edits(study: Study, case: OpenCase, draft: Draft) -> tuple[OpenCase, Editing]:
    """An unfinished contour is the same one here as on the Contours page."""
    if (record := case.record) is None or study.role < Role.EDIT:
        return under_edit(case, None, (), set())
    edited = [lesion for number, lesion in unfinished(study, "") if number == record.patient.number]
    opened = draft.values.setdefault(_EDITORS, set())
    return under_edit(case, lambda: contours_of(study, record, case.lesion, ""), edited, opened)


def _new_case(
    study: Study | None, given: NewCase, model: Model, key: int | str, draft: Draft
) -> tuple[OpenCase, Editing]:
    chosen, accepted = ask_series(model, list(given.scans), draft, key), given.accepted()

    def scored() -> OpenCase:
        return open_new(study, replace(given.case(accepted, visitor()), chosen=chosen), model, key, measured())

    case = session_cached("open case", (given, accepted, key, model.threshold, chosen, study_names(study)), scored)
    opened = cached_in(draft.values, _EDITORS, given.scans, set[str])
    if case.lesions[1:]:
        bound = draft.bind_choice("lesion", case.lesions, case.lesion)
        case = replace(case, lesion=st.selectbox("Lesion", case.lesions, width=width_for(case.lesions, 150), **bound))
        if case.lesion in opened:  # or the page would turn to whichever lesion an edit makes the deciding one
            draft.values["lesion"] = case.lesion
    return under_edit(case, lambda: given.drafts[case.lesion], given.edited(), opened)
