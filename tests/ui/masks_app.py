"""The mask downloads alone, for the DICOM series and the NIfTI file in the folder that the command names."""

import sys
from pathlib import Path

import streamlit as st

from radcore.domain.contours import Contour
from radcore.domain.regions import MaskOrigin
from radcore.imaging.load import load_region
from radcore.ui.masks import mask_downloads
from radcore.ui.page import user_page
from radcore.ui.server.downloads import DOWNLOAD_ROUTE
from radcore.ui.server.gate import GATE
from radcore.ui.server.lifespan import lifespan


def render(_):
    st.write("The contours of one node.")  # a browser test waits for an element, which a popover alone is not
    folder, sources = Path(sys.argv[-1]), {"arterial": "dicom", "T2*/late": "image.nii.gz"}
    loaded = {series: load_region(folder / name, folder / "mask.nii.gz") for series, name in sources.items()}
    contours = {series: Contour(one[1], MaskOrigin.DRAWN) for series, one in loaded.items()}
    mask_downloads(None, "", "node", {series: one[0] for series, one in loaded.items()}, contours, "P0017 node")


def page():
    user_page("Masks", render)


app = st.App(page, middleware=[GATE], routes=[DOWNLOAD_ROUTE], lifespan=lifespan)
