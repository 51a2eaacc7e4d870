"""What the last import did, the way to undo it, and what the study now holds."""

import streamlit as st

from radcore.domain.findings import Severity
from radcore.domain.images import MODALITIES
from radcore.domain.names import counted, listed
from radcore.services.access import Role, Study
from radcore.services.ingest.regions import Ingested
from radcore.services.ingest.undoing import LastImport, last_import, undo_import
from radcore.services.jobs.queue import Job, JobState
from radcore.services.studies.cases import list_patients, list_regions
from radcore.services.studies.clinical import correct_modality
from radcore.ui.cache import session_cached
from radcore.ui.cases.sites import warn_of_confounding
from radcore.ui.jobs import follow_job
from radcore.ui.navigation import link_to
from radcore.ui.next_step import show_next_step
from radcore.ui.problems import refusals_shown, show_findings
from radcore.ui.text import plain
from radcore.ui.upload.plan import show_table_findings


def show_outcome(study: Study, followed: Job | None) -> None:
    """``followed`` is a job whose state the page shows already."""
    last, job = last_import(study), None
    if last and last.job:
        job = followed if followed and followed.id == last.job else follow_job(study, last.job)
    if (job and job.active) or not (patients := list_patients(study)):
        return
    info, images = study.info, Ingested(**job.result) if job and job.state is JobState.DONE else Ingested()
    held = [f"The study has {counted(len(patients), 'patient')}."]
    held += [f"Outcome: {info.target.in_words}."] if info.target else []
    held += [f"Variables: {listed(one.label for one in info.variables)}."] if info.variables else []
    st.success(plain(" ".join(held)), icon=":material/check:")
    show_next_step(study, "upload")
    with st.container(horizontal=True, vertical_alignment="center"):
        if last:
            when = f"{last.time.astimezone():%Y-%m-%d %H:%M}"
            done = f" Of these, {images.failed:,} failed." if images.failed else ""
            st.caption(plain(f"Last import, by {last.author} on {when}: {last.summary}{done}"))
        if last and study.role >= Role.EDIT:
            _offer_undo(study, last)
        if info.modalities and study.role >= Role.EDIT:
            _offer_modality(study)
    if images.failed or images.flagged or images.copies:
        st.warning(_troubles(images), icon=":material/warning:")
        if images.failed:
            held_regions = session_cached("imported regions", study.revision, lambda: list_regions(study))
            causes = (one for region in held_regions if region.failed for one in region.findings)
            show_findings(one for one in causes if one.severity is Severity.ERROR)
        link_to("cases", "See the cases, with the causes and remedies", view="Warnings")
    show_table_findings(last.findings if last else ())
    warn_of_confounding(study)


def _offer_undo(study: Study, last: LastImport) -> None:
    with st.popover("Undo", icon=":material/undo:"), st.container(width=380):
        st.markdown(
            "The patients, scans, masks and values that this import added are erased, and all that it replaced "
            "comes back. Later corrections stay, except those to the patients whom it added."
        )
        if st.button("Undo this import", type="primary", key=f"once_undo_{last.token}"):
            with refusals_shown():
                undo_import(study, last)
                st.toast("The import is undone.")
                st.rerun()


def _offer_modality(study: Study) -> None:
    held = study.info.modalities
    with st.popover("Correct a modality"), st.form("modalities", border=False):
        chosen = {
            series: st.selectbox(
                plain(f"The scans of {series}" if series else "The scans"), MODALITIES, MODALITIES.index(now)
            )
            for series, now in held.items()
            if now in MODALITIES
        }
        if st.form_submit_button("Save the modality", type="primary"):
            with refusals_shown():
                for series in (series for series in chosen if chosen[series] != held[series]):
                    correct_modality(study, series, chosen[series])
                st.toast("Saved.")


def _troubles(images: Ingested) -> str:
    troubles = []
    if images.failed:
        troubles.append(f"{images.failed:,} of the scans and masks could not be imported.")
        troubles.append("Mend them and upload again. Any choice of series or label that was lacking is then offered.")
    if images.flagged:
        troubles.append(f"{counted(images.flagged, 'mask')} from another series may not sit on the lesion.")
    if images.copies:
        troubles.append(f"Excluded {counted(images.copies, 'patient')} whose scan is another patient's.")
    return " ".join(troubles)
