"""The risk, or why it is withheld and how to go on."""

import streamlit as st

from radcore.domain.findings import Finding, Severity
from radcore.predict.assess import Assessment, Consent
from radcore.predict.trust import FAR_OUTSIDE, MISSING
from radcore.ui.problems import show_findings
from radcore.ui.review.context import ReviewContext
from radcore.ui.review.risk_card import risk_card

_CONSENTS = {
    MISSING: "It is not known: let the training cohort's typical value stand in",
    FAR_OUTSIDE: "I have checked this. Show the risk all the same",
}


def show_risk(context: ReviewContext) -> Assessment:
    card, review = st.container(), context.assess(Consent())
    errors, accepted = _errors(review), context.case.accepted
    before = _errors(accepted.assess(Consent(), context.horizon)) if accepted else []
    given = dict.fromkeys(_CONSENTS, False)
    for code, label in _CONSENTS.items() if all(error.code in _CONSENTS for error in errors) else ():
        # Consent is to these very reasons: when they change, it is asked for again, but not at each edit of a contour.
        if reasons := [str(error) for error in errors if error.code == code]:
            reasons = [str(error) for error in before if error.code == code] or reasons
            given[code] = st.checkbox(label, key=f"{context.key} {reasons}")
    consent = Consent(given[MISSING], given[FAR_OUTSIDE])
    if any(given.values()):
        review = context.assess(consent)
    with card:
        as_recorded = not (context.case.record and review.inputs.typed)
        unedited = accepted.assess(consent, context.horizon) if accepted else None
        risk_card(review, context.threshold, as_recorded, unedited)
        show_findings(finding for finding in review.findings if finding.severity == Severity.WARNING)
    return review


def _errors(review: Assessment) -> list[Finding]:
    return [finding for finding in review.findings if finding.severity == Severity.ERROR]
