"""The first screen: what radcore is for, and the ways in."""

import streamlit as st

from radcore.services.access import Right, User
from radcore.services.studies.lifecycle import list_studies
from radcore.ui.home.demonstrations import demonstration_cards
from radcore.ui.home.one_case import one_case
from radcore.ui.home.studies import own_study_form, study_list
from radcore.ui.page import user_page


def render(user: User) -> None:
    studies = list_studies(user)  # first, since a workspace that cannot be used has nothing to offer
    st.title("From images to a risk you can check", anchor=False)
    st.write(
        "radcore measures the size, shape and texture of lesions on CT, MRI and PET. It learns to predict an outcome "
        "from those and from clinical values, tests how well that works, and explains each patient's risk."
    )
    st.info(
        "For research and demonstration. radcore is not a certified medical device: base no patient's care on it.",
        icon=":material/science:",
    )
    one_case()
    if user.may(Right.ENTER):
        _new_studies(user)
    else:
        st.caption(f"To start a study of your own, ask whoever runs radcore to add you to {Right.ENTER.value}.")
    study_list(studies)


def _new_studies(user: User) -> None:
    demonstration, own = st.columns([3, 2], gap="large")
    with demonstration:
        st.header("Open a demonstration study", anchor=False)
        st.caption("Their patients are synthetic: radcore makes up every image and value.")
        demonstration_cards(user)
    with own:
        st.header("Start a study of your own", anchor=False)
        own_study_form(user)


user_page("Home", render)
