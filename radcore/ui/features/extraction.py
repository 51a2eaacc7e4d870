"""A study's measurement plan: the settings of each series, the engine and enhancement. The start of an extraction."""

import streamlit as st

from radcore.domain.findings import Severity
from radcore.domain.names import counted, listed, words
from radcore.features.plan import column_names
from radcore.features.version import installed_engines
from radcore.schemas.plan import ANY_SERIES, MeasurementPlan
from radcore.schemas.settings import Settings
from radcore.schemas.settings_files import builtin_settings, read_settings
from radcore.services.access import Study
from radcore.services.extraction.in_study import check_settings, extraction_status, set_settings, start_extraction
from radcore.services.scoring.from_study import study_series
from radcore.services.studies.clinical import measure_enhancement
from radcore.ui.cache import session_cached
from radcore.ui.drafts import Draft, discard_draft, open_draft
from radcore.ui.features.settings_form import edit_settings
from radcore.ui.files import download
from radcore.ui.problems import refusals_shown, show_findings
from radcore.ui.text import plain

_DRAFT, _PHASES = "extraction settings", "phases"
_LISTED, _FILE = "Built in", "From a file"
_ENGINES = {"native": "radcore", "pyradiomics": "pyradiomics (slower)"}


def describe_settings(study: Study) -> None:
    info = study.info
    names = [
        f"{one.name}{f' for {series}' * bool(series)} ({one.fingerprint})" for series, one in info.plan.settings.items()
    ]
    known = f"Settings: {listed(names)}." if names else "No settings are known."
    st.caption(plain("The features came from a table. " * info.from_table + known))


def offer_extraction(study: Study) -> None:
    own, engines, draft = study.info.plan, installed_engines(), open_draft(study, _DRAFT)
    series = session_cached("series", study.revision, lambda: study_series(study))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        engine = engines[0]
        if engines[1:]:
            start = own.engine if own.engine in engines else engine
            hint, tie = "The program that computes the features.", draft.bind("engine", start)
            engine = st.selectbox("Engine", engines, 0, _ENGINES.__getitem__, help=hint, width=210, **tie)
        apart = series[1:] and st.toggle("Each series has its own settings", **draft.bind("apart", any(own.series)))
    chosen = {name: _ask_settings(name, own, draft) for name in (series if apart else [ANY_SERIES])}
    settings = {name: one for name, one in chosen.items() if one}
    if len(settings) < len(chosen):
        return
    plan = own.with_settings(settings).changed(engine=engine)
    with st.spinner("Trying the settings on a few regions"):
        findings, status = session_cached(
            "preflight", (plan, study.revision), lambda: (check_settings(study, plan), extraction_status(study, plan))
        )
    show_findings(findings)
    is_current = all(plan.method(name) == own.method(name) for name in series)
    regions, unsuitable = status.waiting + status.failed, any(one.severity is Severity.ERROR for one in findings)
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Extract features", type="primary", disabled=unsuitable or (is_current and not regions)):
            set_settings(study, settings, engine)
            start_extraction(study)
            discard_draft(study, _DRAFT)
            st.rerun()
        st.caption(
            f"{counted(regions, 'region')} to measure." if regions else "Every region is measured with these settings."
        )


def offer_enhancement(study: Study) -> None:
    info, draft = study.info, open_draft(study, _PHASES)
    phases = sorted(series for series, modality in info.modalities.items() if modality == "CT")
    if len(phases) < 2:
        return
    order = info.plan.enhancement
    with st.expander("Enhancement from two phases"):
        st.caption("The lesion's mean HU in one phase less that in another, wherever the clinical table gives none.")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            phase = st.selectbox(
                "Enhanced phase", phases, None, **draft.bind_choice("phase", phases, order and order.phase)
            )
            bound = draft.bind_choice("reference", phases, order and order.reference)
            reference = st.selectbox("Reference phase", phases, None, **bound)
            pressed = st.button("Measure enhancement")
        if pressed:
            with refusals_shown():
                measure_enhancement(study, phase or "", reference or "")
        if order := study.info.plan.enhancement:
            st.success(plain(f"Enhancement is {order}."), icon=":material/check:")


def _ask_settings(series: str, own: MeasurementPlan, draft: Draft) -> Settings | None:
    """None while there is no file yet, or a value is refused."""
    of = f" for {plain(series)}" if series else ""
    with st.container(border=bool(series)), refusals_shown():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            bound = draft.bind((series, "source"), _LISTED)
            source = st.segmented_control(f"Source{of}", [_LISTED, _FILE], required=True, **bound)
            listed_one = _listed(series, of, own.settings_for(series), draft) if source == _LISTED else None
            st.space("stretch")
            corner = st.container(width="content")
        if (settings := listed_one or _uploaded(series, draft)) is None:
            return None
        about = st.container()
        if st.toggle(f"Change the settings{of}", **draft.bind((series, "changed"), False)):
            settings = edit_settings(settings, draft.values.setdefault((series, settings.to_json()), Draft()))
        size = f"{counted(len(column_names(settings)), 'feature')} for each lesion."
        hint = f"A model knows these settings by their fingerprint, {settings.fingerprint}."
        about.markdown(plain(settings.description or f"{settings.name}: {size}"), help=hint)
        with corner:
            download("Settings file", "-".join(["settings", *words(series)]) + ".toml", settings.to_toml, series)
        return settings
    return None


def _listed(series: str, of: str, own: Settings | None, draft: Draft) -> Settings:
    """The built-in settings, after the study's own if those are others."""
    options = builtin_settings()
    first = next((name for name, one in options.items() if own and one.to_json() == own.to_json()), None)
    if own and not first:
        options = {f"{own.name} (this study's)": own} | options
    bound = draft.bind_choice((series, "name"), options, first or next(iter(options)))
    return options[st.selectbox(f"Settings{of}", options, width=280, **bound)]


def _uploaded(series: str, draft: Draft) -> Settings | None:
    """An uploader forgets its file when the page is left, so the draft keeps it."""
    label, kinds = "radcore settings, or a pyradiomics parameter file", ["toml", "yaml", "yml", "json"]
    if file := st.file_uploader(label, kinds, max_upload_size=1, key=draft.key((series, "file"))):
        draft.values[series, "file"] = file.getvalue(), file.name
    return read_settings(*draft.values[series, "file"]) if (series, "file") in draft.values else None
