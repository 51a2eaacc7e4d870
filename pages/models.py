"""The study's models and the shipped ones: their cards, and their use on this cohort."""

from radcore.services.access import Study
from radcore.ui.address import tabs_in_address
from radcore.ui.models.adding import show_adding
from radcore.ui.models.applying import show_applying
from radcore.ui.models.card import show_card
from radcore.ui.models.model_picker import ADD, APPLY, CARD, VALIDATIONS, choose_model, show_comparison
from radcore.ui.models.validations import show_validations
from radcore.ui.page import study_page
from radcore.ui.problems import refusals_shown

_TABS = {
    CARD: show_card,
    APPLY: show_applying,
    VALIDATIONS: show_validations,
    "Compare": show_comparison,
    ADD: show_adding,
}


def render(study: Study) -> None:
    if chosen := choose_model(study):
        name, tab = tabs_in_address(list(_TABS))
        with tab, refusals_shown():
            _TABS[name](chosen)


study_page("Models", render)
