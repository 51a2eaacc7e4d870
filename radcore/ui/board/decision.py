"""Recording what the board decided, correcting it, or withdrawing it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from radcore.domain.board import AgendaItem, Decision, RiskShown, Verdict
from radcore.domain.names import with_version
from radcore.report.minutes import shown_by_when
from radcore.services.access import Study
from radcore.services.board.meetings import record_decision, withdraw_decision
from radcore.services.board.names import Names
from radcore.ui.board.address import turn
from radcore.ui.drafts import discard_draft, open_draft
from radcore.ui.problems import refusals_shown
from radcore.ui.text import plain

_LONGEST_DECISION, _LONGEST_NOTE = 200, 1000
_PRESSED_ON = "board_pressed_on"


@dataclass(frozen=True)
class CaseShown:
    """What a slide shows. ``lesion`` is empty where the risk is the whole patient's."""

    item: AgendaItem
    lesion: str
    risk: RiskShown


def decision_button(study: Study, names: Names, case: CaseShown, decisions: Sequence[Decision]) -> None:
    """Pressing it draws the slide again from the record, so the form is given the case as it was shown before."""
    st.button(
        _label(_standing_on(case, decisions)),
        key=f"board_decide_{case.item.id}",
        type="primary",
        icon=":material/gavel:",
        shortcut="D",
        on_click=partial(st.session_state.update, {_PRESSED_ON: (turn(), case)}),
    )
    pressed_at, seen = st.session_state.pop(_PRESSED_ON, (None, None))
    if pressed_at == turn() and seen.item.id == case.item.id:
        form = _Form(study, names, seen, case, decisions)
        st.dialog(_label(form.standing), width="medium", on_dismiss="rerun")(_Form.show)(form)


def _label(standing: Decision | None) -> str:
    return "Correct the decision" if standing else "Record a decision"


def _standing_on(case: CaseShown, decisions: Sequence[Decision]) -> Decision | None:
    return next((made for made in decisions if made.stands and made.lesion == case.lesion), None)


class _Form:
    """The form for a decision on the case that was ``seen``. ``now`` is the case on the slide behind it."""

    def __init__(
        self, study: Study, names: Names, seen: CaseShown, now: CaseShown, decisions: Sequence[Decision]
    ) -> None:
        self.study, self.names, self.seen, self.now, self.decisions = study, names, seen, now, decisions
        self.standing = _standing_on(seen, decisions)
        self.draft_name = study, f"decision on {seen.item.id} {seen.lesion}", seen.item.patient_number
        self.draft = open_draft(*self.draft_name)
        old: dict[Hashable, str]
        old = {"decision": self.standing.decision, "note": self.standing.note} if self.standing else {}
        self.opening = old | self.draft.values

    def introduce(self) -> None:
        seen, now, risk = self.seen, self.now, self.seen.risk
        title, model = self.names.case(now.item.patient, seen.lesion), with_version(risk.model, risk.model_version)
        st.caption(plain(f"{title}. By {self.study.user.label}. Risk shown: {shown_by_when(risk)} ({model})."))
        if (seen.lesion, seen.risk) != (now.lesion, now.risk):
            st.warning(
                f"The case or the meeting has changed since the slide was shown, and the risk is now "
                f"{plain(shown_by_when(now.risk))}. **Record** keeps what the room saw. To decide on the slide as it "
                "is now, close this and open it again: your text is kept.",
                icon=":material/warning:",
            )
        if self.standing:
            st.markdown(f"This corrects **{plain(self.names.text(self.standing.decision))}**, which stays on record.")

    def ask(self, widget: Callable[..., Any], label: str, name: Hashable, **options: Any) -> str:
        """Text that holds a hidden identifier can be kept, but not edited: an alias must never be stored for an id."""
        text = self.opening.get(name, "")
        if self.names.text(text) == text:
            return widget(label, **self.draft.bind(name, text), **options)
        widget(f"{label} (show identifiers to edit this)", self.names.text(text), disabled=True)
        return text

    def record(self) -> None:
        decision = self.ask(st.text_input, "Decision", "decision", max_chars=_LONGEST_DECISION, autocomplete="off")
        note = self.ask(st.text_area, "Reasons and next steps", "note", max_chars=_LONGEST_NOTE, height=120)
        with st.container(horizontal=True):
            pressed, discarded = st.button("Record", "once_record", type="primary"), st.button("Discard my text")
        with refusals_shown():
            if pressed:
                seen, corrects = self.seen, self.standing.id if self.standing else None
                record_decision(self.study, Verdict(seen.item.id, seen.lesion, decision, note, seen.risk, corrects))
            if pressed or discarded:
                self.close()

    def withdraw(self, made: Decision) -> None:
        about = " · ".join(filter(None, (self.names.text(made.decision), self.names.lesion(made.patient, made.lesion))))
        with st.expander(plain(f"Withdraw the decision: {about}")), st.container(key=f"form_withdraw_{made.id}"):
            reason = self.ask(st.text_input, "Why it is withdrawn", made.id, max_chars=_LONGEST_DECISION)
            if st.button("Withdraw", f"once_withdraw_{made.id}"):
                with refusals_shown():
                    withdraw_decision(self.study, made, reason)
                    self.close()

    def close(self) -> None:
        discard_draft(*self.draft_name)
        st.rerun()

    def show(self) -> None:
        self.introduce()
        with st.container(key="form_decision"):
            self.record()
        for made in self.decisions:
            if made.stands:
                self.withdraw(made)
