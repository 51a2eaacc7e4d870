"""The contour editor alone, on the scans that the address names. It says what was accepted, in the patient."""

import json
from dataclasses import replace

import numpy as np
import streamlit as st

from radcore.domain.findings import Refusal
from radcore.domain.geometry import Geometry
from radcore.domain.images import Acquisition, Volume
from radcore.services.contouring.draft import ContourDraft
from radcore.ui.components.editor import contour_editor
from radcore.ui.drafts import open_draft
from radcore.ui.page import user_page
from radcore.ui.server.contours import CONTOUR_ROUTE
from radcore.ui.server.gate import GATE
from radcore.ui.server.lifespan import lifespan
from tests.support.sided import STRAIGHT, TILT, sided_phantom


def with_ball(volume, centre=(0, 0, 0), modality="CT"):
    """A ball of 1000 and 12 mm in radius, on a background of 100."""
    indices = np.moveaxis(np.indices(volume.voxels.shape), 0, -1)
    inside = np.linalg.norm(volume.geometry.positions(indices) - centre, axis=-1) <= 12
    return replace(volume, voxels=np.where(inside, 1000, 100).astype(np.int16), acquisition=Acquisition(modality))


def scans(name):
    if name == "large":
        geometry = Geometry((120, 256, 256), (2.0, 0.8, 0.8))
        voxels = np.zeros(geometry.shape, np.int16) + np.arange(120, dtype=np.int16)[:, None, None]
        return {"": Volume(voxels, geometry, Acquisition("CT"))}
    if name == "phases":
        early, late = (sided_phantom(STRAIGHT[at], spacing)[0] for at, spacing in ((0, (1, 1, 1)), (13, (2, 1, 1))))
        return {"early": with_ball(early), "late": with_ball(late, (0, 0, 4))}
    if name in ("CT", "PT"):
        return {"": with_ball(sided_phantom(STRAIGHT[5])[0], modality=name)}
    return {"": sided_phantom(TILT @ STRAIGHT[29] if name == "oblique" else STRAIGHT[int(name)], (1, 1.6, 2.5))[0]}


def described(contour, volume):
    mask = contour.mask
    assert mask.geometry == volume.geometry
    return {
        "origin": contour.origin,
        "positions": mask.geometry.positions(np.argwhere(mask.voxels) + mask.corner).round(3).tolist(),
        "values": volume.within(mask.box)[mask.voxels].tolist(),
    }


def render(_):
    name = st.query_params["scans"]
    values = open_draft(None, name).values

    def store(contours):
        if "late" in contours and "early" not in contours:
            raise Refusal("test", "", "The study has changed.")
        values["stored"] = values.get("stored", 0) + 1

    if "contours" not in values:
        values["contours"] = ContourDraft(scans(name), store=store)
    draft = values["contours"]
    with st.container(width=620):
        contour_editor(draft)
    found = {series: described(contour, draft.scans[series]) for series, contour in draft.contours.items()}
    with st.container(height=1):
        st.text(json.dumps({"stored": values.get("stored", 0), "edited": draft.is_edited, "contours": found}))


def page():
    user_page("Editor", render)


app = st.App(page, middleware=[GATE], routes=[CONTOUR_ROUTE], lifespan=lifespan)
