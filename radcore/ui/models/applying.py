"""A model on this study's patients: their risks, a validation, and a new version."""

from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st

from radcore.domain.findings import Refusal
from radcore.domain.names import listed
from radcore.predict.assess import Consent, Recognition
from radcore.predict.trust import can_fill
from radcore.schemas.plan import MeasurementPlan
from radcore.services.applying import in_study
from radcore.services.applying.cohort import centres_of, of_centres, risk_table, size_of
from radcore.services.applying.validation import Change
from radcore.services.extraction.in_study import start_extraction
from radcore.services.scoring.case import Case
from radcore.services.scoring.from_study import study_case, study_series
from radcore.services.scoring.inputs import model_inputs
from radcore.ui.cache import session_cached
from radcore.ui.drafts import Draft, discard_draft, open_draft
from radcore.ui.jobs import follow_latest
from radcore.ui.models.model_picker import VALIDATIONS, Chosen, turn_to
from radcore.ui.models.outcome import AskedOutcome, ask_outcome
from radcore.ui.models.risks import show_risks
from radcore.ui.page_labels import mark_filtered
from radcore.ui.problems import refusals_shown, show_findings
from radcore.ui.review.choice import ask_series
from radcore.ui.text import plain

_CHANGES = {
    Change.NONE: ("Judge it as it is", "Patients whom it is known to have learnt from are left out."),
    Change.ADAPT: (
        "Adapt it to the centre too",
        "Corrects the features for your scanners (ComBat), if the patients are alike.",
    ),
    Change.RECALIBRATE: ("Recalibrate it too", "Corrects risks that are too high, too low or too extreme here."),
    Change.INTERCEPT: ("Correct only the average risk", "For few patients, or if only the event's frequency differs."),
}


def show_applying(chosen: Chosen) -> None:
    study, model, key = chosen.study, chosen.model, chosen.key
    draft = chosen.draft
    with st.container(horizontal=True):
        series = ask_series(model, session_cached("series", study.revision, lambda: study_series(study)), draft, key)
    state = key, study.revision, series
    if plan := session_cached("to extract", state, lambda: in_study.plan_to_measure(study, model, series)):
        _offer_extraction(chosen, plan)
        return
    everyone = session_cached("cohort case", state, lambda: study_case(study, model, key, series))
    if not len(everyone.patients):
        raise Refusal("no-rows", "The study", "It has no patients.", "Upload a cohort.")
    seen = session_cached("recognition", state, lambda: model_inputs(model, everyone).recognition)
    left, right = st.columns(2, gap="large")
    with left:
        names, asked = _ask_centres(everyone, seen, draft), ask_outcome(chosen, everyone)
        consent = _ask_consent(chosen, draft)
    case, observed = of_centres(everyone, asked.observed, names)
    if names:
        mark_filtered(f"Centre is {' or '.join(names)} ({size_of(case)})")
    with refusals_shown():
        inputs, shown = (everyone, names, asked.choices, consent), asked.model_for_risks(model)
        risks, findings = session_cached("risks", inputs, lambda: risk_table(shown, case, observed, consent))
        show_risks(replace(chosen, model=shown), case, risks)
        show_findings(findings)
    with right:
        _offer_validation(chosen, case, replace(asked, observed=observed), consent, seen)


def _offer_extraction(chosen: Chosen, plan: MeasurementPlan) -> None:
    names = listed(dict.fromkeys(f"“{one.name}”" for one in plan.settings.values()))
    st.write(plain(f"The lesions must first be measured with the model's own settings, {names}."))
    job = follow_latest(chosen.study, "measure")
    if not (job and job.active) and st.button("Measure the lesions", type="primary", disabled=chosen.locked):
        start_extraction(chosen.study, plan)
        st.rerun()


def _ask_centres(everyone: Case, seen: Recognition, draft: Draft) -> list[str]:
    if len(centres := centres_of(everyone)) < 2:
        return []
    unseen = centres_of(everyone.take(np.flatnonzero(~seen.learnt_from).tolist()))
    return st.multiselect(
        "Centres",
        centres,
        format_func=lambda name: name if name in unseen else f"{name} (trained on)",
        placeholder="All",
        wrap=True,
        **draft.bind_choices("centres", centres),
    )


def _ask_consent(chosen: Chosen, draft: Draft) -> Consent:
    with st.container(gap="xsmall"):
        far = st.checkbox("Also list risks far outside the training data", **draft.bind("far", False))
        fill = can_fill(chosen.model) and st.checkbox("Let typical values fill gaps", **draft.bind("fill", False))
    return Consent(fill, far)


def _offer_validation(chosen: Chosen, case: Case, asked: AskedOutcome, consent: Consent, seen: Recognition) -> None:
    name = f"validating {chosen.key}"
    draft = open_draft(chosen.study, name)
    changes = [change for change in _CHANGES if change is not Change.ADAPT or chosen.model.predictor.features]
    change = st.radio(
        "Validation",
        changes,
        format_func=lambda change: _CHANGES[change][0],
        captions=[_CHANGES[change][1] for change in changes],
        disabled=chosen.locked,
        help="Validation compares the risks with what happened to these patients. "
        "A change is saved as a new version, and reported apart from the model as it is.",
        **draft.bind("change", Change.NONE),
    )
    stated_new = bool(seen.unknown.any()) and st.checkbox(
        "I know that the model learnt from none of these patients",
        disabled=chosen.locked,
        help="The model cannot recognise its training patients here. Without your word, the result says so.",
        **draft.bind("new", False),
    )
    key = draft.button_key("validate")
    if st.button("Validate the model", type="primary", icon=":material/fact_check:", disabled=chosen.locked, key=key):
        options = change, consent.fill_missing, stated_new, asked.model_unit
        validate = partial(in_study.validate_in_study, chosen.study, chosen.key, case, asked.observed, *options)
        with refusals_shown():
            with st.spinner("Validating"):
                model, validation = draft.once(tuple(chosen.draft.values.items()), validate)
            discard_draft(chosen.study, name)
            turn_to(model, VALIDATIONS, validation)
