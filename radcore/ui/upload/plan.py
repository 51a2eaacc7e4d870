"""What an import would do, with the questions that it raises."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import streamlit as st

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.names import counted, listed
from radcore.domain.regions import RoiKey
from radcore.services.access import Study
from radcore.services.ingest.categories import NEW_OUTCOME_VALUE
from radcore.services.ingest.comparison import Replacement
from radcore.services.ingest.differences import ValueChange
from radcore.services.ingest.plan import ImportPlan, plan_import
from radcore.services.ingest.sources import Answer, ImportSources
from radcore.services.upload.proposed import ProposedImport
from radcore.ui.cache import session_cached
from radcore.ui.choices import Unanswered
from radcore.ui.drafts import Draft
from radcore.ui.problems import show_findings
from radcore.ui.text import plain
from radcore.ui.upload.draft import upload_draft
from radcore.ui.waiting import progress_shown

_MOST_ASKED_SINGLY = 6
_MOST_DECLINABLE = 1000  # a longer list slows the browser
_NAMED = 8  # more go in a table
_STRANGERS = "strangers"


def confirm_plan(study: Study, proposed: ProposedImport, sources: ImportSources) -> ImportPlan:
    """Shows the plan, and returns it once every question is answered."""
    draft = upload_draft(study)
    sources = replace(sources, strangers=frozenset(draft.values.get(_STRANGERS, ())))
    plan = _planned(study, proposed, sources, "questions")
    if plan.failures and len(plan.failures) == len(plan.steps) and not (sources.tables or plan.unchanged):
        raise Refusal.of(plan.failures[0])
    st.subheader("What this import does", anchor=False)
    _ask_strangers(draft, plan.renamed, sources.strangers)
    answers, clears = _ask_replacements(draft, plan.replacements), _ask_blanks(draft, plan.blanks)
    changes, declined = st.container(), _ask_declined(draft, plan.values)
    if answers or clears or declined:
        sources = replace(sources, answers=answers, clears=clears, declined=declined)
        plan = _planned(study, proposed, sources, "answers")
    with changes:
        is_counted = _ask_outcomes(draft, tuple(one for one in plan.findings if one.code == NEW_OUTCOME_VALUE))
        _show_changes(plan)
    show_table_findings([one for one in plan.findings if one.code != NEW_OUTCOME_VALUE])
    if left_out := [proposed.worded(one) for one in (*plan.failures, *plan.left_out)]:
        rows = [{"File": one.subject, "Why": one.message, "Remedy": one.remedy} for one in left_out]
        _listing(f"{counted(len(rows), 'file')} left out", rows, bool(plan.failures) or plan.changes_nothing)
    if unread := sum(step.region is None for step in plan.steps):
        new = counted(unread, "new scan" if plan.bare else "new mask")
        st.caption(f"{new} will be checked during the import. Any that fails is listed afterwards.")
    if plan.unanswered:
        raise Unanswered(f"Choose below what to do with {plain(listed((one.held for one in plan.unanswered), 3))}.")
    if not is_counted:
        raise Unanswered("The outcome has a value that is new to the study. Say below how it counts.")
    return plan


def show_table_findings(findings: Sequence[Finding]) -> None:
    show_findings(one for one in findings if one.severity is not Severity.NOTE)
    for finding in (one for one in findings if one.code == "columns-left-out"):
        st.caption(plain(finding))
    if notes := [str(one) for one in findings if one.severity is Severity.NOTE and one.code != "columns-left-out"]:
        st.expander("How the tables were read").text("\n".join(notes))


def _planned(study: Study, proposed: ProposedImport, sources: ImportSources, stage: str) -> ImportPlan:
    with progress_shown() as progress:
        return session_cached(
            f"plan with {stage}",
            (sources, study.revision),
            lambda: plan_import(study, sources, proposed.readings, progress),
        )


def _ask_strangers(draft: Draft, renamed: Mapping[str, str], strangers: frozenset[str]) -> None:
    if not (former := sorted({*renamed, *strangers})):
        return
    with st.container(border=True):
        if renamed:
            pairs = listed((f"{old} is now {now}" for old, now in renamed.items()), 30)
            st.markdown(plain(f"The files use ids that were corrected in the study: {pairs}."))
        label = "Ids that now belong to other people"
        st.multiselect(label, former, placeholder="None", width=420, **draft.bind_choices(_STRANGERS, former))


def _ask_replacements(draft: Draft, asked: Sequence[Replacement]) -> dict[RoiKey, Answer]:
    if not asked:
        return {}
    with st.container(border=True):
        st.markdown("**These differ from what the study has.** A replaced mask is kept as an earlier version.")
        if len(asked) <= _MOST_ASKED_SINGLY:
            answers = {one.offered: _answer(draft, f"{one.held}: {_difference(one)}", (one,)) for one in asked}
        else:
            st.dataframe(
                [{"In the study": str(one.held), "Differs": _difference(one)} for one in asked], hide_index=True
            )
            answer, names = (
                _answer(draft, f"All {len(asked):,} of them", tuple(asked)),
                [str(one.held) for one in asked],
            )
            kept = st.multiselect("But keep the study's for", names, **draft.bind_choices("kept", names))
            answers = {one.offered: Answer.KEEP if str(one.held) in kept else answer for one in asked}
    return {key: answer for key, answer in answers.items() if answer}


def _answer(draft: Draft, label: str, about: tuple[Replacement, ...]) -> Answer | None:
    """It is kept under what was asked, so that it never passes to other files."""
    are_masks = not any(one.is_scan for one in about)
    titles = {"Use as a new version" if are_masks else "Replace": Answer.REPLACE, "Keep the study's": Answer.KEEP}
    titles["Add as another lesion"] = Answer.ADD_LESION
    titles = {title: answer for title, answer in titles.items() if any(answer in one.answers for one in about)}
    chosen = st.radio(plain(label), titles, None, horizontal=True, **draft.bind(("answer", about)))
    return titles.get(chosen or "")


def _difference(one: Replacement) -> str:
    old, new = (f"{volume:.3g} mL" for volume in one.volumes)
    if one.is_scan:
        return f"{one.file} is another scan than the study's"
    return f"{one.file} is another mask on the same scan ({new}; the study's is {old})"


def _ask_blanks(draft: Draft, blanks: Sequence[ValueChange]) -> bool:
    if not blanks:
        return False
    with st.container(border=True):
        names = listed((f"{one.label} of {one.key} ({one.before})" for one in blanks), _NAMED)
        st.markdown(f"**{counted(len(blanks), 'cell')} empty where the study has a value:** {plain(names)}.")
        if blanks[_NAMED:]:
            _listing("All of them", _value_rows(blanks), False)
        return st.checkbox("Clear these values in the study", **draft.bind(("clears", tuple(blanks)), False))


def _ask_outcomes(draft: Draft, new: tuple[Finding, ...]) -> bool:
    if not new:
        return True
    with st.container(border=True):
        show_findings(new)
        return st.checkbox("Count these patients as not having the event", **draft.bind(("no event", new), False))


def _ask_declined(draft: Draft, values: Sequence[ValueChange]) -> frozenset[ValueChange]:
    """An older table would otherwise take back a correction that was made in the study."""
    named = {f"{one.key}: {one.label} {one.before}, not {one.after}": one for one in values if one.before is not None}
    if not 0 < len(named) <= _MOST_DECLINABLE:
        return frozenset()
    label, bound = "Values to keep as the study has them", draft.bind_choices("declined", named)
    return frozenset(named[name] for name in st.multiselect(label, named, placeholder="None", width=560, **bound))


def _show_changes(plan: ImportPlan) -> None:
    lines = [f"Adds {counted(len(plan.added), 'patient')}: {listed(plan.added, _NAMED)}."] if plan.added else []
    added, scans, part = set(plan.added), set(plan.replaced_scans), "mask" if plan.sources.pairs else "features"
    readable = [step for step in plan.steps if step.region is None or not step.region.failed]
    if more := [step.key for step in readable if not step.over and step.key.patient not in added]:
        lines.append(f"Adds to patients whom the study has: {listed(more, 30)}.")
    bare = [one.held for one in plan.replacements if one.held in scans and not one.volumes[0]]
    for what, keys in (("scan and mask", [key for key in plan.replaced_scans if key not in bare]), ("scan", bare)):
        lines += [f"Replaces the {what} of {listed(keys, 30)}."] if keys else []
    if replaced := [step.key for step in readable if step.over and step.key not in scans]:
        lines.append(f"Replaces the {part} of {listed(replaced, 30)}.")
    if waiting := dict.fromkeys(RoiKey(*key.place) for key in plan.bare):
        lines.append(f"{counted(len(waiting), 'lesion')} will need a contour: {listed(waiting, _NAMED)}.")
    if plan.attached:
        lines.append(f"Rows of an earlier table attach to {listed(plan.attached, 30)}.")
    if lines := [*lines, *plan.settings]:
        st.markdown("\n".join(f"- {plain(line)}" for line in lines))
    for verb, is_new in (("changed", False), ("filled in", True)):
        if values := [one for one in plan.values if (one.before is None) == is_new]:
            _listing(f"{counted(len(values), 'value')} {verb}", _value_rows(values), not is_new)
    if plan.added[_NAMED:]:
        _listing(f"{counted(len(plan.added), 'patient')} added", [{"Patient": one} for one in plan.added], False)


def _value_rows(values: Sequence[ValueChange]) -> list[dict[str, str]]:
    return [
        {"Patient": str(one.key), "Value": one.label, "From": one.before or "Not known", "To": one.after or "Not known"}
        for one in values
    ]


def _listing(title: str, rows: list[dict[str, str]], is_open: bool) -> None:
    st.expander(title, is_open).dataframe(rows, hide_index=True, height=min(35 * len(rows) + 38, 283))
