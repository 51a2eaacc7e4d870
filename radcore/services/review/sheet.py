"""A case's sheet, as a PDF."""

from dataclasses import replace

from radcore.domain.names import listed
from radcore.figures.thumbnail import thumbnail
from radcore.predict.assess import Assessment
from radcore.report.case_sheet import Occasion, SheetCase, case_sheet
from radcore.report.document import Paragraph, Picture
from radcore.services.access import Study
from radcore.services.review.contour import contour_range, contour_voxels, redrawn_features
from radcore.services.review.models import asked_variables
from radcore.services.review.open_case import OpenCase

_MOST_PICTURES = 4


def case_pdf(
    study: Study | None, case: OpenCase, shown: Assessment, threshold: float | None, occasion: Occasion
) -> bytes:
    """Every value and risk on it is that of the assessment ``shown``."""
    from radcore.report.pdf import to_pdf

    case.require_accepted()
    if study:
        study.record("exported a case's sheet", case.patient or None)
    pictures = [Picture(thumbnail(*pair, 600), name) for name, pair in list(case.phases().items())[:_MOST_PICTURES]]
    typed = [one.label for one in asked_variables(case.model) if one.name in shown.inputs.typed]
    notes = {
        "Synthetic data, no real patient.": case.case.synthetic,
        f"Typed values, not in the record: {listed(typed)}.": case.record and typed,
    }
    occasion = replace(occasion, subtitle=" ".join([occasion.subtitle, *filter(notes.get, notes)]))
    found = shown.risk and contour_voxels(case) and contour_range(shown, redrawn_features(case), threshold)
    contour = Paragraph(f"Contour: {found.sentence}", "warning" if found.matters else "note") if found else None
    return to_pdf(case_sheet(SheetCase(shown, threshold, pictures, contour), occasion))
