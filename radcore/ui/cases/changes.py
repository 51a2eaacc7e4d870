"""Changes to one case. Each runs as a callback, which holds the record as its editor saw it and not as it is by now."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import streamlit as st

from radcore.domain.findings import Finding, Refusal
from radcore.domain.regions import RoiKey
from radcore.services.access import Role, Study
from radcore.services.contouring.in_study import restore_version
from radcore.services.studies import case_changes
from radcore.services.studies.cases import PatientRecord, mask_versions, open_case
from radcore.ui.address import set_address
from radcore.ui.drafts import discard_draft, in_popover, open_draft
from radcore.ui.problems import show_findings
from radcore.ui.text import plain

_LAST_CHANGE = "findings of the last change"


def address_case(patient: str | None, lesion: str = "") -> None:
    """Opens a case, or with None goes back to all the cases."""
    set_address(patient=patient, lesion=lesion)


def show_last_change() -> None:
    show_findings(st.session_state.pop(_LAST_CHANGE, ()))


def report_findings(findings: list[Finding]) -> None:
    """For a callback: ``show_last_change`` shows them in the run that follows."""
    st.session_state[_LAST_CHANGE] = findings


def saving(
    study: Study,
    case: PatientRecord,
    name: str,
    change: Callable[[], Any],
    then: Callable[[Any], None] | None = None,
    done: str = "Saved.",
) -> dict[str, Any]:
    """The arguments for a button that makes ``change`` from the patient's draft ``name``. ``then`` gets its result."""
    draft = open_draft(study, name, case.patient.number)

    def save() -> None:
        try:
            result = draft.once(name, change)
        except Refusal as refusal:
            report_findings([refusal.finding])
            return
        if then:
            then(result)
        discard_draft(study, name, case.patient.number)
        if done:
            st.toast(done)

    return {"key": draft.button_key(name), "on_click": save}


def current_record(study: Study, case: PatientRecord) -> PatientRecord:
    """The patient of ``case`` as they are now, and never another who has taken their id."""
    current = open_case(study, case.patient.id)
    if current.patient.number != case.patient.number:
        message = "This id has passed to another patient since you opened it, so nothing was changed."
        raise Refusal("edit-conflict", case.patient.id, message, "Look at the record as it is now.")
    return current


def offer_changes(study: Study, case: PatientRecord) -> None:
    if case.patient.exclusion is None:
        _ask_text(study, case, "Exclude", "Reason", case_changes.exclude_patient)
    else:
        st.button("Include", **saving(study, case, "Include", lambda: case_changes.include_patient(study, case)))
    _ask_text(study, case, "Rename", "New id", case_changes.rename_patient, lambda new: set_address(patient=new))
    if case.regions:
        _offer_removal(study, case)


def _ask_text(
    study: Study,
    case: PatientRecord,
    action: str,
    label: str,
    change: Callable[[Study, PatientRecord, str], object],
    then: Callable[[str], None] | None = None,
) -> None:
    draft = open_draft(study, action, case.patient.number)
    with st.popover(action, key=draft.key("popover")), st.container(key=f"form_{action}"):
        st.text_input(label, autocomplete="off", **in_popover(draft.bind(label, "")))
        save = saving(study, case, action, lambda: change(study, case, draft.values.get(label, "")), then)
        st.button(f"{action} the patient", type="primary", **save)


def _offer_removal(study: Study, case: PatientRecord) -> None:
    draft = open_draft(study, "Remove", case.patient.number)
    regions = {str(region.key): region.key for region in case.regions}

    def remove() -> None:
        chosen = draft.values.get("region")
        case_changes.remove_region(study, case, regions[chosen if chosen in regions else next(iter(regions))])

    with st.popover("Remove a region", key=draft.key("popover")):
        st.selectbox("Region", regions, width=380, **draft.bind_choice("region", regions, next(iter(regions))))
        st.caption("For a mask that was paired wrongly, or an import that failed. All its versions go.")
        save = saving(study, case, "Remove", remove, lambda _: set_address(lesion=None))
        st.button("Remove it", type="primary", **save)


def show_versions(study: Study, case: PatientRecord, keys: Collection[RoiKey]) -> None:
    """The version of each of these regions' masks, and the way to another."""
    in_use, others = {region.key: region.version for region in case.regions}, {}
    for region in mask_versions(study, case.patient.id):
        if region.key in keys and region.version and region.image and region.mask:
            volume = region.mask.count * region.image.geometry.voxel_volume / 1000
            name = " ".join(filter(None, ("Mask", region.key.series, region.key.reader)))
            title = f"{name}: {region.version}, {volume:.3g} mL"
            if region.version == in_use.get(region.key):
                st.caption(plain(title))
            else:
                others[title] = region.key, region.version.number
    if not others:
        return
    name = f"Version {sorted((key.lesion, key.series, key.reader) for key in keys)}"
    draft = open_draft(study, name, case.patient.number)
    with st.popover("Other versions", key=draft.key("popover")):
        chosen = st.radio(
            "Version", others, format_func=plain, **draft.bind_choice("version", others, next(iter(others)))
        )
        save = saving(study, case, name, partial(restore_version, study, case, *others[chosen]))
        st.button("Use this version", type="primary", disabled=study.role < Role.EDIT, **save)
