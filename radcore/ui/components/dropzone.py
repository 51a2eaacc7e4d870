"""The place to drop a folder, files or a zip."""

from pathlib import Path

import streamlit as st

from radcore.services.access import Study
from radcore.ui.cache import session_cached
from radcore.ui.server.credentials import credentials_in
from radcore.ui.server.uploads import Inbox, largest_file_bytes

_HTML = """
<div class="dropzone">
  <strong></strong>
  <p class="hint">Scans, with or without masks, as DICOM, NIfTI, NRRD, MetaImage, PNG, JPEG or TIFF.
    Tables as CSV or Excel.</p>
  <button type="button">Choose a folder</button><input type="file" name="folder" webkitdirectory hidden>
  <button type="button">Choose files</button><input type="file" name="files" multiple hidden>
  <progress hidden></progress>
  <p role="status"></p>
</div>
"""
_mount = st.components.v2.component(
    "radcore_dropzone",
    html=_HTML,
    js=Path(__file__).with_suffix(".js").read_text("utf-8"),
    css=Path(__file__).with_suffix(".css").read_text("utf-8"),
)


def dropzone(study: Study, invitation: str, compact: bool) -> Path | None:
    """The staged upload, in the one run that follows a drop."""
    inbox = session_cached("inbox", study, lambda: Inbox(study, credentials_in(st.context.cookies)))
    data = {"url": f"/upload/{inbox.token}", "largest": largest_file_bytes()}
    result = _mount(
        key="dropzone", data=data | {"invitation": invitation, "compact": compact}, on_dropped_change=lambda: None
    )
    return inbox.take() if result.get("dropped") else None
