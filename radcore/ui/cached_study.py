"""What several pages read of the current study, read once for each of its revisions."""

from radcore.services.access import Study
from radcore.services.contouring.in_study import awaiting_contours
from radcore.services.extraction.in_study import ExtractionStatus, extraction_status
from radcore.services.studies.cohort import Cohort, study_cohort
from radcore.ui.cache import session_cached


def cohort_of(study: Study) -> Cohort:
    return session_cached("cohort", study.revision, lambda: study_cohort(study))


def extraction_of(study: Study) -> ExtractionStatus:
    return session_cached("extraction status", study.revision, lambda: extraction_status(study))


def awaiting_of(study: Study) -> int:
    """How many lesions still need a contour."""
    return session_cached("awaiting contours", study.revision, lambda: len(awaiting_contours(study)))
