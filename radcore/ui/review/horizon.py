"""The time by which a Cox model's risk is shown, which is kept in the address."""

import streamlit as st

from radcore.predict.over_time import offered_horizons
from radcore.schemas.model import Model
from radcore.ui.address import in_address, set_address
from radcore.ui.text import plain

_HELP = "The time by which the risk is given. Only times that the model supports are offered."


def horizon_in_address(model: Model) -> float | None:
    """The model's first, unless the address names another that it offers. A model of classes has none."""
    offered, wanted = _offered(model), st.query_params.get("horizon", "")
    if wanted and wanted not in offered:
        set_address(horizon=None)
        if offered:
            message = f"This model offers no risk by {wanted}, so the risk{model.outcome.by_when} is shown."
            st.toast(plain(message), icon=":material/warning:", duration="long")
    return offered.get(wanted, model.outcome.horizon)


def ask_horizon(model: Model) -> None:
    """The address holds the unit too, so that 24 months under one model never become 24 days under another."""
    if (timing := model.outcome.timing) is None:
        return
    offered, label = _offered(model), plain(f"Risk by ({timing.unit or timing.name})")
    tie = in_address("horizon", offered, timing.span(timing.horizons[0]))
    st.segmented_control(label, offered, format_func=lambda at: f"{offered[at]:g}", required=True, help=_HELP, **tie)


def _offered(model: Model) -> dict[str, float]:
    timing = model.outcome.timing
    return {timing.span(time): time for time in offered_horizons(model)} if timing else {}
