"""Uploading one new case. Its files and all that is typed for it are one draft, which goes when its scan does."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.typing import UploadedFile

from radcore.domain.images import MODALITIES
from radcore.domain.names import listed
from radcore.schemas.model import Model
from radcore.services.access import Study
from radcore.services.pacs.use import Pacs
from radcore.services.review import upload
from radcore.services.review.new_case import ChosenSeries, NewCase
from radcore.services.review.upload import UploadedScan
from radcore.services.upload.candidates import Candidate
from radcore.ui.address import set_address
from radcore.ui.cache import cached_in
from radcore.ui.candidates import tile
from radcore.ui.drafts import Draft, discard_draft, open_draft
from radcore.ui.problems import refusals_shown, show_findings, show_note
from radcore.ui.review.pacs_search import find_series, forget_search, pacs_for
from radcore.ui.text import plain

if TYPE_CHECKING:
    from radcore.services.pacs.opening import OpenedSeries

LAST_MODEL, FOR_MEETING = "model", "for meeting"

_NAME, _SAMPLE, _SCANS, _CASE, _PACS = "new case", "sample case", "scans", "case", "PACS"
_START = "Drop a scan, a zip or a DICOM folder on Image. You can draw the contour here."
_HELP = {
    "Image": (
        "NIfTI, NRRD, MetaImage or Analyze; DICOM, as a dropped folder, loose files or a zip; "
        "or a 2D image as PNG, JPEG or TIFF. Nothing is stored unless you add the case."
    ),
    "Mask": (
        "The contour as a file. Without one, you draw it here. "
        "A label map, DICOM SEG or RTSTRUCT; several files for several lesions."
    ),
}


def new_case_draft(study: Study | None) -> Draft:
    return open_draft(study, _NAME)


def start_another(study: Study | None) -> None:
    discard_draft(study, _NAME)
    forget_search()


def open_buttons(slots: Sequence[str], free: Sequence[str]) -> dict[str, str]:
    """The label under a series of the PACS, for each of the model's that it may be."""
    return {series: f"Open as {series}" if slots[1:] else "Open" for series in free}


def take_from_pacs(study: Study | None, series: str, opened: "OpenedSeries") -> None:
    """Another patient's scan starts another case."""
    scans = new_case_draft(study).values.get(_SCANS, {})
    if any(other.pseudonym != opened.pseudonym for other in _from_pacs(scans)):
        discard_draft(study, _NAME)
    new_case_draft(study).values.setdefault(_SCANS, {})[series] = Draft({_PACS: opened})


def proposed_id(draft: Draft) -> str:
    """The pseudonym of a case from the PACS."""
    return next((one.pseudonym for one in _from_pacs(draft.values.get(_SCANS, {}))), "")


def _from_pacs(scans: dict[str, Draft]) -> "list[OpenedSeries]":
    return [scan.values[_PACS] for scan in scans.values() if _PACS in scan.values]


def _has_image(scan: Draft) -> bool:
    return bool(scan.values.get("Image") or scan.values.get(_PACS))


def sample_draft() -> Draft:
    """Apart from the new case's, so that trying the sample loses nothing."""
    return open_draft(None, _SAMPLE)


def sample_case(draft: Draft, toolbar: DeltaGenerator) -> NewCase:
    with toolbar:
        st.button("Start again", icon=":material/restart_alt:", on_click=discard_draft, args=(None, _SAMPLE))
        st.button("Use your own scan", icon=":material/radiology:", on_click=partial(set_address, case="new"))
    return _kept(draft, {"": ChosenSeries(upload.sample_scan(), "CT")})


def _kept(draft: Draft, chosen: dict[str, ChosenSeries]) -> NewCase:
    held: NewCase | None = draft.values.get(_CASE)
    if held is None or held.chosen != chosen:
        held = draft.values[_CASE] = NewCase(chosen, held)
    return held


def new_case(study: Study | None, model: Model, draft: Draft, toolbar: DeltaGenerator) -> NewCase | None:
    """None until every series that the risk needs has its image and its modality."""
    toolbar.button("Clear the case", icon=":material/restart_alt:", on_click=start_another, args=(study,))
    scans: dict[str, Draft] = draft.values.setdefault(_SCANS, {})
    held = [series for series, scan in scans.items() if _has_image(scan)]
    slots, needed, chosen = model.known_series, model.needed_series, dict[str, ChosenSeries]()
    if len(slots) == 1 and held:  # the scans that were given under another model serve this one
        slots, needed = held, []
    if slots:
        with st.expander("Images and masks", expanded=True):
            forms = {one: _SeriesForm(study, slots, one, scans.setdefault(one, Draft())) for one in slots}
            for series, form in forms.items():
                with refusals_shown():
                    form.ask(series not in (*needed, *held), next((one for one in forms.values() if one.several), None))
            for series, form in forms.items():
                if found := form.chosen([other for other in forms.values() if other.regions and other.modality]):
                    chosen[series] = found
            if (free := [one for one in slots if one not in held]) and (pacs := pacs_for(study)).is_offered:
                _search(study, pacs, slots, free)
    if not chosen.keys() >= set(needed) or (model.needed_series and not chosen):
        st.caption(plain(f"{_START} This model was made for {model.card.made_for}."))
        return None
    return _kept(draft, chosen) if slots else NewCase({})


def _search(study: Study | None, pacs: Pacs, slots: Sequence[str], free: Sequence[str]) -> None:
    if opened := find_series(pacs, open_buttons(slots, free)):
        _leave_other_slots(study, slots)
        take_from_pacs(study, *opened)
        st.rerun()


def _leave_other_slots(study: Study | None, slots: Sequence[str]) -> None:
    """Drops the scans that were given under a model with other series."""
    scans = new_case_draft(study).values.get(_SCANS, {})
    if any(_has_image(scan) for name, scan in scans.items() if name not in slots):
        _start_with(study, {name: scan for name, scan in scans.items() if name in slots})


def _start_with(study: Study | None, scans: dict[str, Any]) -> None:
    """Another scan may be another patient's, so nothing that was typed stays."""
    drawn, meeting = map(new_case_draft(study).values.get, (_CASE, FOR_MEETING))
    discard_draft(study, _NAME)
    stays = drawn and any(series in drawn.chosen for series in scans)
    new_case_draft(study).values.update({_SCANS: scans, _CASE: drawn if stays else None, FOR_MEETING: meeting})


class _SeriesForm:
    """One series' files and the choices within them. ``draft`` is the series' own part of the case's."""

    def __init__(self, study: Study | None, slots: Sequence[str], series: str, draft: Draft) -> None:
        self._study, self._slots, self.series, self._draft = study, slots, series, draft
        self.scan: UploadedScan | None = None
        self.modality: str | None = None
        self.regions: tuple[Candidate, ...] = ()
        self.several: Sequence[UploadedFile] = ()  # its files, if they hold more than one series
        self._has_mask = False

    def ask(self, optional: bool, holder: "_SeriesForm | None") -> None:
        """``holder`` is an earlier series whose files hold others too."""
        series, draft = self.series, self._draft
        of_series = f", {plain(series)}" if series else ""
        of = of_series and of_series + " (optional)" * optional
        first, second, third = st.columns([3, 3, 1.6], vertical_alignment="top")
        with first:
            fetched: OpenedSeries | None = draft.values.get(_PACS)
            if fetched:
                self._held("Image", f"Image{of}, from the PACS", fetched.title)
            images, below_image = [] if fetched else self._files("Image", of), st.container()
        with second:
            masks, self._below_mask = self._files("Mask", f"{of_series} (optional)"), st.container()
        if holder and not (images or fetched):
            label, taken = plain(f"It is among the files of {holder.series}"), {"Image": holder.several}
            below_image.button(label, draft.key("among another's"), on_click=draft.values.update, args=(taken,))
        if images:
            offered = cached_in(draft.values, "offered", _ids(images), lambda: upload.offered_series(_named(images)))
            self.several = images if offered[1:] else ()
            if picked := self._one_of(offered):
                self.scan = cached_in(
                    draft.values, "scan", picked, lambda: upload.read_scan(_named(images), picked.name)
                ) or self._with_pixel_size(images, picked, of, below_image)
        phase = self._one_of(fetched.phases) if fetched else None
        scan = self.scan = fetched.scans[phase.name] if fetched and phase else self.scan
        if scan and (own := scan.volume.acquisition.modality):
            self.modality = third.selectbox(f"Modality{of}", [own], disabled=True, help="From the scan's DICOM header.")
        else:
            self.modality = third.selectbox(
                f"Modality{of}", MODALITIES, None, placeholder="Choose", **draft.bind("modality")
            )
        if scan and scan.is_dicom and images and not masks:
            masks = (
                images
                if self._below_mask.checkbox("It is among the image's files", **draft.bind("among", False))
                else []
            )
        self._has_mask = bool(masks)
        if scan and masks:
            inputs = scan, _ids(masks)
            labels = cached_in(draft.values, "labels", inputs, lambda: upload.offered_regions(_named(masks), scan))
            self.regions = self._some_of(labels, _ids(masks))
        elif fetched and phase and (drawn := fetched.regions[phase.name]):
            label = plain(f"Use its contour from the PACS: {drawn[0].name}")
            if drawn[1:] or self._below_mask.checkbox(label, **draft.bind("contour", True)):
                self.regions = self._some_of(drawn, hash(phase.name))
        if scan and not self.modality:
            show_note("This file does not say what kind of scan it is. Choose its modality.")

    def chosen(self, with_masks: Sequence["_SeriesForm"]) -> ChosenSeries | None:
        """A series without a mask of its own takes another's, if the user says so, and is otherwise to be drawn on."""
        if not self.scan:
            return None
        origin = None if self.regions else next(iter(with_masks), None)
        if origin:
            label, hint = (
                plain(f"Use the mask of {origin.series}"),
                "It is carried over by its position in the patient.",
            )
            if not self._below_mask.checkbox(label, help=hint, **self._draft.bind("shares", False)):
                origin = None
        if not self.modality or (self._has_mask and not (self.regions or origin)):
            return None
        return ChosenSeries(self.scan, self.modality, self.regions, origin.series if origin else None)

    def _with_pixel_size(
        self, images: Sequence[UploadedFile], picked: Candidate, of: str, place: DeltaGenerator
    ) -> UploadedScan | None:
        hint = "One length, or width x height. Take it from the scanner's screen or the image's scale bar."
        size = place.text_input(f"Pixel size (mm){of}", help=hint, width=240, **self._draft.bind("pixel size", ""))
        if not size.strip():
            show_note("This 2D image does not say how large its pixels are. Enter its pixel size.")
            return None
        return cached_in(
            self._draft.values,
            "sized scan",
            (picked, size),
            lambda: upload.read_scan(_named(images), picked.name, size),
        )

    def _files(self, kind: str, of: str) -> list[UploadedFile]:
        """An uploader forgets its files when the page is left, so the draft takes them over."""
        draft, label = self._draft, f"{kind}{of}"
        if files := draft.values.get(kind):
            self._held(kind, label, listed((file.name for file in files), 2))
            return files
        key = draft.key((kind, draft.values.get(("removed", kind))))
        st.file_uploader(
            label, accept_multiple_files=True, key=key, help=_HELP[kind], on_change=partial(self._take, kind, key)
        )
        return []

    def _held(self, kind: str, label: str, name: str) -> None:
        with st.container(gap=None):
            st.caption(label)
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.text(name, width="stretch")
                key = self._draft.key(("remove", kind))
                st.button("Remove", key, on_click=self._remove, args=(kind,), type="tertiary")

    def _take(self, kind: str, key: str) -> None:
        self._draft.values[kind] = st.session_state[key]
        if kind == "Image":
            _leave_other_slots(self._study, self._slots)

    def _remove(self, kind: str) -> None:
        if kind == "Mask":
            self._draft.values["removed", kind] = _ids(self._draft.values.pop(kind, []))
            return
        scans = new_case_draft(self._study).values.get(_SCANS, {})
        _start_with(self._study, {name: scan for name, scan in scans.items() if name != self.series})

    def _one_of(self, offered: Sequence[Candidate]) -> Candidate | None:
        if len(offered) == 1:
            return offered[0]
        with st.container(horizontal=True):
            for candidate in offered:
                tile(candidate).text(candidate.name)
        by_name = {candidate.name: candidate for candidate in offered if not candidate.problem}
        label = f"The image holds {len(offered)} series. Which is it?"
        name = st.selectbox(label, by_name, None, width=480, **self._draft.bind("series"))
        return by_name[name] if name else None

    def _some_of(self, offered: Sequence[Candidate], files: int) -> tuple[Candidate, ...]:
        if all(candidate.problem for candidate in offered) or len(offered) == 1:
            show_findings(filter(None, [offered[0].problem]))
            return () if offered[0].problem else tuple(offered)
        st.markdown(f"The mask holds {len(offered)} regions. Tick each that is a lesion to score.")
        with st.container(horizontal=True):
            return tuple(
                one
                for one in offered
                if tile(one).checkbox(
                    plain(one.name), disabled=bool(one.problem), **self._draft.bind((files, one.name), False)
                )
            )


def _ids(files: Sequence[UploadedFile]) -> int:
    return hash(tuple(file.file_id for file in files))


def _named(files: Sequence[UploadedFile]) -> upload.Files:
    return [(file.name, file) for file in files]
