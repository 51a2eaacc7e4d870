"""A recipe's steps in a form and as TOML. Both edit one draft, so they cannot disagree."""

from contextlib import suppress

import streamlit as st
import tomli_w

from radcore.domain.findings import Refusal
from radcore.schemas.recipe import Grouping, Recipe, parse_toml
from radcore.schemas.steps import STEPS
from radcore.ui.fields import ask_fields
from radcore.ui.files import download
from radcore.ui.problems import refusals_shown
from radcore.ui.text import plain
from radcore.ui.train.recipe import RecipeForm
from radcore.ui.train.terms import ASKED_HERE


def edit_steps(form: RecipeForm) -> None:
    steps, draft, changed = form.content["steps"], form.draft, None
    if grouping := form.content.get("grouping"):
        with st.container(border=True):
            st.markdown(f"**Classes.** :gray[{plain(Grouping.__doc__)}]")
            grouping |= ask_fields(Grouping, grouping, draft, "grouping")
    for place, step in enumerate(steps):
        schema, title = STEPS[step["step"]], _title(step["step"])
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.markdown(f"**{place + 1}\\. {title}.** :gray[{plain(schema.__doc__)}]", width="stretch")
                key = draft.button_key(("remove", place))
                if st.button(f"Remove step {place + 1}", icon=":material/close:", type="tertiary", key=key):
                    changed = steps[:place] + steps[place + 1 :]
            names = [name for name in schema.model_fields if name not in ("step", *ASKED_HERE)]
            step |= ask_fields(schema, step, draft, place, names)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kind = st.selectbox("Another step", STEPS, None, format_func=_title, width=320, **draft.bind("another step"))
        if st.button("Add the step", icon=":material/add:", disabled=kind is None, key=draft.button_key("add")):
            changed = sorted([*steps, {"step": kind}], key=lambda step: STEPS[step["step"]].stage)
    if kind:
        st.caption(plain(STEPS[kind].__doc__))
    if changed is not None:  # only now has every field written its value
        form.replace(form.content | {"steps": changed})
        st.rerun()


def edit_toml(form: RecipeForm) -> bool:
    """Returns whether it agrees with the form, as it does unless what was typed or uploaded is no recipe."""
    text = tomli_w.dumps(form.content)
    with suppress(Refusal):  # the page says what is wrong with it, beside the button that it stops
        text = form.recipe().to_toml()
    tie = form.draft.bind(("toml", text), text)
    typed = st.text_area("The recipe as TOML", height=380, help="Applied as you leave it.", **tie)
    upload = st.file_uploader("Upload a recipe", type="toml", max_upload_size=1, key=form.draft.key("upload"))
    if upload or typed != text:
        with refusals_shown():
            content, subject = (upload.getvalue(), upload.name) if upload else (typed.encode(), "The TOML")
            form.load(parse_toml(Recipe, content, subject))
            st.rerun()
        return False
    download("Download the recipe", "recipe.toml", lambda: text)
    return True


def _title(kind: str) -> str:
    return STEPS[kind].model_config["title"] or kind
