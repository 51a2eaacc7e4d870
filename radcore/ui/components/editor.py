"""The contour editor: the viewer, with tools to draw."""

import secrets

import streamlit as st

from radcore.services.contouring.draft import ContourDraft
from radcore.ui.cache import session_cached
from radcore.ui.components.viewer import VIEWER_PARTS, joined_parts
from radcore.ui.server.contours import EditorLink
from radcore.ui.server.credentials import credentials_in

_PARTS = [f"editor_parts/{name}.js" for name in ("gestures", "drawing", "palette", "editor")]
_mount = st.components.v2.component(
    "radcore_editor",
    js=joined_parts(*VIEWER_PARTS, *_PARTS),
    css=joined_parts("viewer_parts/viewer.css", "editor_parts/editor.css"),
)


def contour_editor(draft: ContourDraft) -> None:
    """Edits ``draft``, which belongs in a page's ``Draft`` so that it outlasts a reload. A page has one editor.

    The page runs again when contours are accepted, and from then on after each edit. It reads them from ``draft``.
    """
    editor, credentials = session_cached("editor", None, secrets.token_hex), credentials_in(st.context.cookies)
    shown = draft, draft.changes_unseen_by(editor)  # it opens afresh, or the risk would be of a contour not shown
    link = session_cached("contour editor", shown, lambda: EditorLink(draft, credentials, editor))
    _mount(key="contour_editor", data={"url": f"/contour/{link.token}"}, on_changed_change=lambda: None)
