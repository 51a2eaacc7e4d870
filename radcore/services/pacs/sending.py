"""Sending a case's results back to the archive."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from datetime import date
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from radcore.domain.columns import split_series
from radcore.domain.contours import Contour
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.references import derived_uid, series_uid_of
from radcore.domain.regions import RoiKey
from radcore.features.catalogue import describe, plain_name
from radcore.predict.assess import Assessment
from radcore.predict.statements import IN_TRAINING_SET, risk_title
from radcore.predict.wording import percent
from radcore.report.case_sheet import Occasion
from radcore.report.document import NOTICE
from radcore.report.minutes import day_text
from radcore.services.access import Role, Study
from radcore.services.pacs.delivery import Delivery, DeliveryState, deliver, summary_of
from radcore.services.pacs.use import Pacs
from radcore.services.review.open_case import EXCLUDED, OpenCase
from radcore.services.review.sheet import case_pdf
from radcore.services.scoring.case import match_series
from radcore.workspace.mentions import Mentions

if TYPE_CHECKING:
    from radcore.pacs.objects import CaseResults, MeasuredContour, Quantity


class ResultKind(StrEnum):
    CONTOUR = "Contour (SEG)"
    REPORT = "Measurements and risk (SR)"
    SHEET = "Case sheet (PDF)"


def can_be_sent(pacs: Pacs, case: OpenCase) -> bool:
    """Whether this user may send the case, and all its contours are on DICOM images."""
    volumes = [volume for lesion in case.scored_lesions for volume, _ in case.phases(lesion).values()]
    may = pacs.is_offered and not (case.record and pacs.study and pacs.study.role < Role.EDIT)
    return may and bool(volumes) and all(volume.references for volume in volumes) and not case.case.synthetic


def send_results(
    pacs: Pacs, case: OpenCase, shown: Assessment, threshold: float | None, kinds: Collection[ResultKind]
) -> list[Delivery]:
    """Sends those of the ``kinds`` that the archive lacks. The report refers to the contours, so they go with it."""
    from radcore.pacs import objects  # highdicom is slow to import

    pacs.require()
    if case.record and pacs.study:
        pacs.study.require(Role.EDIT)
    case.require_accepted()
    if not can_be_sent(pacs, case):
        raise Refusal("not-from-pacs", "The case", "It has no contour on a scan from the PACS.")
    if not kinds:
        raise Refusal("nothing-chosen", "", "Nothing was sent.", "Tick what to send.")
    unnamed = _unnamed(pacs.study, case, shown)
    results = _results(case, unnamed)
    scans = list(dict.fromkeys((one.references.study, one.references.series) for one in results.contours))
    with pacs.using("sent results to the PACS", *dict(scans), patient=case.patient or None) as use:
        examinations = {study: use.archive.examination(study) for study, _ in scans}
        if len({one.person for one in examinations.values()}) > 1:
            message = "Its scans belong to different patients in the PACS."
            raise Refusal("pacs-two-patients", "The case", message, "Check each scan. Nothing was sent.")
        for scan in scans:
            use.archive.series(*scan)
        identities = {study: objects.identity_of_patient(one) for study, one in examinations.items()}
        home, sent = examinations[scans[0][0]], list[Delivery]()

        def send(name: str, study: str, uid: str, make: Callable[[], object]) -> None:
            sent.append(deliver(use.archive, name, (study, series_uid_of(uid), uid), make))
            use.detail = summary_of(sent)

        for one in results.contours if {ResultKind.CONTOUR, ResultKind.REPORT} & {*kinds} else ():
            name = f"{ResultKind.CONTOUR}, {one.label}" if results.contours[1:] else ResultKind.CONTOUR
            study = one.references.study
            send(name, study, one.uid, partial(objects.segmentation, one, identities[study]))
        if ResultKind.REPORT in kinds and any(one.state is DeliveryState.REFUSED for one in sent):
            sent.append(Delivery(ResultKind.REPORT, DeliveryState.HELD_BACK, "it refers to a refused contour"))
        elif ResultKind.REPORT in kinds:
            report = partial(objects.measurement_report, results, identities[home.uid])
            send(ResultKind.REPORT, home.uid, results.uid, report)
        if ResultKind.SHEET in kinds:
            title = " · ".join(filter(None, (home.patient_id, home.accession)))
            occasion = Occasion(title, f"Case review, {day_text(date.today())}.")
            pdf = partial(case_pdf, pacs.study, case, unnamed, threshold, occasion)
            uid = derived_uid("PDF", results.uid, threshold, case.lesions.index(case.lesion))
            identity = identities[home.uid]
            send(ResultKind.SHEET, home.uid, uid, lambda: objects.encapsulated_pdf(pdf(), uid, home.uid, identity))
        use.detail = summary_of(sent)
    return sent


def _title(case: OpenCase, lesion: str) -> str:
    return f"Lesion {case.lesions.index(lesion) + 1}"


def _unnamed(study: Study | None, case: OpenCase, shown: Assessment) -> Assessment:
    """Without the study's names for the patient, which beside the archive's would undo a pseudonym.

    Lesions go by their number, and files by their series, as their names may hold any id.
    """
    without: Callable[[str], str] = str
    if study and case.record:
        with study.reading() as db:
            without = Mentions(db, case.patient).without
    subjects = {one.subject: "" for found in case.case.lesion_findings.values() for one in found}
    subjects |= {one.subject: key.series for key, found in case.case.image_findings.items() for one in found}

    def cleaned(findings: Iterable[Finding]) -> tuple[Finding, ...]:
        return tuple(
            Finding(
                one.code, one.severity, *map(without, (subjects.get(one.subject, one.subject), one.message, one.remedy))
            )
            for one in findings
            if one.code != EXCLUDED  # its reason is free text, about the study
        )

    inputs = replace(
        shown.inputs,
        lesions=np.array([_title(case, lesion) for lesion in shown.lesions]),
        findings=cleaned(shown.inputs.findings),
        row_findings={row: cleaned(found) for row, found in shown.inputs.row_findings.items()},
    )
    return replace(shown, inputs=inputs, identity=(without(shown.identity[0]), shown.identity[1]))


def _results(case: OpenCase, shown: Assessment) -> "CaseResults":
    from radcore.pacs.objects import CaseResults

    remarks = [NOTICE, shown.stamp, f"Made for {shown.card.population}.", shown.card.condition]
    # In full, as the name of a measurement is cut at 64 letters.
    remarks += [f"{risk_title(shown)}: {percent(shown.risk.value)}." if shown.risk else "No risk is given."]
    remarks += [f"{IN_TRAINING_SET}." * shown.in_training]
    remarks += [f"{label}: {text}" for label, text in shown.variables[len(shown.background) :]]
    remarks += [str(one) for one in shown.findings if one.severity is not Severity.NOTE]
    return CaseResults(list(_contours(case, shown)), shown.identity, list(_risks(shown)), list(filter(None, remarks)))


def _contours(case: OpenCase, shown: Assessment) -> Iterator["MeasuredContour"]:
    from radcore.pacs.objects import MeasuredContour, Quantity

    matched = match_series(case.model, case.case.series, case.case.chosen)
    for lesion in case.scored_lesions:
        phases, row = case.phases(lesion), shown.lesions.index(_title(case, lesion))
        for series, (volume, mask) in sorted(phases.items()):
            size = Quantity("Volume", "Volume", mask.count * mask.geometry.voxel_volume / 1000, "mL")
            quantities = [] if volume.acquisition.is_2d else [size]
            quantities.append(Quantity("Mean", "Mean intensity", volume.mean_within(mask), volume.acquisition.unit))
            for column in case.model.needed_features:
                own, feature = split_series(column)
                value = float(shown.inputs.values.matrix([column])[row, 0])
                if matched.get(own) == series and math.isfinite(value):
                    quantities.append(Quantity(feature, plain_name(feature), value, _unit_of(feature)))
            label = _title(case, lesion) + (f", {series}" if len(phases) > 1 else "")
            origin = case.case.made[RoiKey(case.patient, lesion, series)].origin
            assert volume.references
            yield MeasuredContour(label, Contour(mask, origin), volume.references, quantities)


def _unit_of(feature: str) -> str | None:
    """The unit with which its definition ends. Only a shape's is the same under all settings."""
    stated = (found := describe(feature)) and re.search(r", in (mm[²³]?|1/mm)\.$", found.sentence)
    return stated[1] if stated else None


def _risks(shown: Assessment) -> Iterator["Quantity"]:
    from radcore.pacs.objects import Quantity

    if (risk := shown.risk) is None:
        return
    is_binary = len(shown.classes) == 2
    for at in [risk.focus] if is_binary else range(len(shown.classes)):
        key, event = ("Risk", shown.event) if is_binary else (f"Risk{at + 1}", shown.classes[at])
        yield Quantity(key, f"Risk of {event}", 100 * risk.probabilities[at], "%")
        for end, value in zip(("Low", "High"), risk.intervals[at] if risk.intervals else (), strict=False):
            yield Quantity(key + end, f"{end} end of the stability range, {event}", 100 * value, "%")
