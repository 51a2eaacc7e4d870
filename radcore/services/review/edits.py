"""A case while its contours are being drawn: what a risk still waits for, and the risk of what is not yet accepted."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from radcore.domain.columns import is_radiomic
from radcore.domain.contours import Contours
from radcore.domain.findings import Finding
from radcore.domain.images import Volume
from radcore.features.version import as_installed
from radcore.predict.trust import check_modalities
from radcore.services.contouring.storing import ABOUT_THE_MASK, findings_if_carried
from radcore.services.review.open_case import OpenCase
from radcore.services.scoring.case import Measured, match_series, measure, plan_for, with_images


def awaited_series(case: OpenCase, scans: Mapping[str, object], contoured: Mapping[str, object]) -> list[str]:
    """Those of the shown lesion's ``scans`` that must be contoured before the model gives a risk."""
    if not case.model.reads_images:
        return []
    matched = match_series(case.model, list(scans), case.case.chosen)
    needed = [matched[series] for series in case.model.needed_series if series in matched]
    return [series for series in needed or ([] if contoured else scans) if series not in contoured]


def check_suits(case: OpenCase, scans: Mapping[str, Volume]) -> None:
    """Refuses scans of a modality that the model would not score, before anyone draws on them for its risk."""
    matched = match_series(case.model, list(scans), case.case.chosen)
    check_modalities(case.model, {series: scans[name].acquisition.modality for series, name in matched.items()})


def with_edits(
    accepted: OpenCase, scans: Mapping[str, Volume], contours: Contours, known: Measured | None = None
) -> OpenCase:
    """The case with these contours on the lesion shown. Nothing is stored."""
    case, place, before = accepted.case, (accepted.patient, accepted.lesion), accepted.phases()
    phases = {series: (scans[series], contour.mask) for series, contour in contours.items()}
    kept = {
        series for series, (_, mask) in before.items() if series in contours and contours[series].covers_the_same(mask)
    }
    findings = list[Finding]()
    for key, found in case.image_findings.items():
        if key.place == place and key.series in phases:
            findings += (one for one in found if key.series in kept or one.code not in ABOUT_THE_MASK)
    for series in (one for one in phases if one not in kept):
        findings += findings_if_carried(series, scans, contours)
    findings = [one for one in findings if one not in case.findings]
    whole = with_images(case, {**case.images, place: phases})
    alone = replace(
        whole,
        table=replace(case.table, columns={}),
        images={place: phases},
        lesion_findings={**case.lesion_findings, place: findings},
    )
    alone = measure(alone, as_installed(plan_for(accepted.model, whole.series, case.chosen)), known)
    old, new, is_own = case.table.columns, alone.table.columns, case.lesions == accepted.lesion
    features = {
        name: np.where(is_own, new.get(name, np.nan), old.get(name, np.nan))
        for name in {*new, *filter(is_radiomic, old)}
    }
    edited = replace(
        alone,
        table=replace(case.table, columns={**old, **features}),
        images=whole.images,
        undefined={**case.undefined, place: alone.undefined.get(place, {})},
    )
    return replace(accepted, case=edited, accepted=accepted)
