"""The dashboard. Start it with ``radcore app`` or ``streamlit run app.py``."""

import streamlit as st

from radcore.ui.navigation import show_dashboard
from radcore.ui.problems import show_uncaught
from radcore.ui.server.contours import CONTOUR_ROUTE
from radcore.ui.server.downloads import DOWNLOAD_ROUTE
from radcore.ui.server.gate import GATE
from radcore.ui.server.lifespan import lifespan
from radcore.ui.server.uploads import UPLOAD_ROUTE

app = st.App(
    show_dashboard,
    middleware=[GATE],
    routes=[CONTOUR_ROUTE, DOWNLOAD_ROUTE, UPLOAD_ROUTE],
    lifespan=lifespan,
    on_script_error=show_uncaught,
)
