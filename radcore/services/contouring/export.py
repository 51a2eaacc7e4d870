"""A contour as a file that leaves a page."""

from radcore.domain.contours import Contour
from radcore.domain.images import Volume
from radcore.imaging.mask_files import mask_bytes
from radcore.services.access import Role, Study


def exported_mask(
    study: Study | None, patient: str, lesion: str, scan: Volume, contour: Contour, extension: str
) -> bytes:
    """It enters the study's audit trail. A new case has no ``patient``."""
    if study:
        study.require(Role.READ)
    content = mask_bytes(contour, extension, lesion, scan.references)
    if study:
        study.record("exported a mask", patient or None, extension)
    return content
