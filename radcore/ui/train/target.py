"""What is predicted, in whom, and from which clinical variables. None of it changes the study until asked to."""

import streamlit as st

from radcore.domain.target import Condition, Target
from radcore.domain.variables import Variable
from radcore.predict.wording import label_with_unit
from radcore.services.access import Role, Study
from radcore.services.studies.clinical import choose_outcome
from radcore.services.studies.cohort import Cohort
from radcore.services.training.plan import condition_options, event_name_of, possible_outcomes, usual_event
from radcore.tables.dataset import event_words
from radcore.ui.drafts import Draft, bound, open_draft
from radcore.ui.text import plain, told_apart

TRAINING = "training"  # the name of the form's draft
_EACH_CLASS = "Each class against the others"


def ask_outcome(study: Study) -> Target | None:
    """None until the outcome and its event are chosen."""
    info, locked, draft = study.info, study.role < Role.EDIT, open_draft(study, TRAINING)
    outcomes, own = possible_outcomes(info), info.target
    with st.container(horizontal=True):
        tie = draft.bind_choice("outcome", outcomes, own.outcome if own and own.outcome in outcomes else None)
        name = st.selectbox("Outcome", outcomes, disabled=locked, **tie)
        if name is None:
            return None
        variable = outcomes[name]
        events = [_EACH_CLASS] * (len(variable.levels) > 2) + list(variable.levels)
        usual = usual_event(info, variable) or _EACH_CLASS
        tie = draft.bind_choice(("event", name), events, usual if usual in events else None)
        event = st.selectbox("Event", events, disabled=locked, help="The value that the risk is of.", **tie)
    if event is None:
        return None
    positive = None if event == _EACH_CLASS else event
    kept, stand_in = event_name_of(info, variable, positive)
    words = st.text_input(
        "Name of the event",
        placeholder=stand_in,
        disabled=locked,
        help="What follows “Risk of” everywhere, such as “lung metastasis”. The study keeps it once you train.",
        **draft.bind(("event name", name, positive), kept),
    )
    if own and not locked and (own.outcome, own.positive) != (name, positive):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(plain(f"The other pages keep the study's outcome, {own.outcome}."), width="content")
            st.button("Use this one everywhere", on_click=choose_outcome, args=(study, name, positive))
    return Target(name, positive, event_words(words))


def ask_variables(study: Study, outcome: str | None) -> list[str]:
    """A variable that is the outcome for now stays chosen for when it is not."""
    info, draft = study.info, open_draft(study, TRAINING)
    labels = told_apart({known.name: known.label for known in info.all_variables if known.name != outcome})
    chosen = draft.values.get("variables", [variable.name for variable in info.variables])

    def keep(shown: list[str]) -> None:
        draft.values["variables"] = shown + [outcome] * (outcome in chosen)

    return st.multiselect(
        "Clinical variables",
        labels,
        format_func=labels.__getitem__,
        placeholder="None: radiomics alone",
        help="Choose only what is known before the outcome.",
        **bound(draft.key(("variables", outcome)), [name for name in chosen if name in labels], keep),
    )


def ask_conditions(study: Study, cohort: Cohort) -> tuple[Condition, ...]:
    draft, options = open_draft(study, TRAINING), condition_options(cohort)
    labels = told_apart({column: label_with_unit(variable) for column, variable in options.items()})
    columns = st.multiselect(
        "Choose patients by",
        labels,
        format_func=labels.__getitem__,
        placeholder="Everyone is included",
        help="The model's card says whom it holds for. Choose by the outcome to keep only some of its classes.",
        **draft.bind_choices("conditions", labels),
    )
    return tuple(one for column in columns for one in _ask_condition(draft, column, labels[column], options[column]))


def _ask_condition(draft: Draft, column: str, label: str, variable: Variable) -> list[Condition]:
    if variable.levels:
        tie = draft.bind_choices(("among", column), variable.levels)
        levels = st.multiselect(plain(f"{label} is"), variable.levels, placeholder="Any", **tie)
        return [Condition(column, "=", tuple(levels))] if levels else []
    with st.container(horizontal=True):
        ends = {
            sign: st.text_input(plain(f"{label}, {words}"), **draft.bind((sign, column), "")).strip()
            for sign, words in (("≥", "at least"), ("≤", "at most"))
        }
    return [Condition(column, sign, (text,)) for sign, text in ends.items() if text]
