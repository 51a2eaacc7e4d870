"""Where the files come from, and the draft that keeps them and the user's choices until they are imported."""

from pathlib import Path

import streamlit as st

from radcore.domain.names import listed
from radcore.services.access import Right, Study
from radcore.services.ingest.staging import data_roots, discard_upload, is_upload, merge_uploads, server_folder
from radcore.services.ingest.undoing import last_import
from radcore.services.upload.proposed import ProposedImport, propose_import
from radcore.ui.components.dropzone import dropzone
from radcore.ui.drafts import ANY_PATIENT, Draft, discard_draft, open_draft
from radcore.ui.problems import refusals_shown, show_note
from radcore.ui.text import plain
from radcore.ui.waiting import progress_shown

_NAME, _FILES = "upload", "files"


def upload_draft(study: Study) -> Draft:
    return open_draft(study, _NAME, ANY_PATIENT)


def choose_source(study: Study) -> ProposedImport | None:
    proposed: ProposedImport | None = upload_draft(study).values.get(_FILES)
    if proposed and (last := last_import(study)) and last.token == proposed.id:  # a second click cut the run short
        close_draft(study, keep_files=last.job is not None)
        proposed = None
    if proposed and not proposed.folder.is_dir():
        show_note("The files that were waiting to be imported are no longer on the server. Drop them again.")
        close_draft(study)
        proposed = None
    adds = proposed is not None and is_upload(study, proposed.folder)
    first = "Drop a folder, a zip or files here"
    upload = dropzone(study, "Drop more files" if adds else "Drop other files" if proposed else first, bool(proposed))
    with refusals_shown():
        if upload and proposed and adds:
            merge_uploads(study, proposed.folder, upload)
            open_upload(study, proposed.folder, proposed)
        elif folder := upload or (None if proposed else _named_folder(study)):
            close_draft(study)
            open_upload(study, folder, None)
    return proposed


def close_draft(study: Study, keep_files: bool = False) -> None:
    """The job that imports the files removes them itself."""
    proposed = upload_draft(study).values.get(_FILES)
    discard_draft(study, _NAME, ANY_PATIENT)
    if proposed and not keep_files:
        discard_upload(study, proposed.folder)


def open_upload(study: Study, folder: Path, earlier: ProposedImport | None) -> None:
    with progress_shown() as progress:
        upload_draft(study).values[_FILES] = propose_import(study, folder, progress, earlier)
    st.rerun()


def _named_folder(study: Study) -> Path | None:
    if not (roots := data_roots()) or not study.user.may(Right.READ_DATA_ROOTS):
        return None
    with st.form("server folder", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Or a folder or zip on the server", help=plain(f"It must be within {listed(roots)}."))
        return server_folder(study, name) if st.form_submit_button("Open") and name.strip() else None
