"""The kinds of job. Each names a function that takes a ``RunningJob`` and returns the job's result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class JobKind:
    title: str
    function: str  # as module:name, so that only the worker pays for importing it


KINDS = {
    "ingest": JobKind("Import", "radcore.services.ingest.files:run_ingest"),
    "pacs": JobKind("Import from the PACS", "radcore.services.pacs.importing:run_pacs_import"),
    "extract": JobKind("Feature extraction", "radcore.services.extraction.in_study:run_extraction"),
    "measure": JobKind("Extraction for a model", "radcore.services.extraction.in_study:run_extraction"),
    "demo": JobKind("Demonstration", "radcore.services.demo.study:run_demonstration"),
    "train": JobKind("Training", "radcore.services.training.in_study:run_training"),
    "redraw": JobKind("Redrawing contours", "radcore.services.summary.agreement:run_redrawing"),
}
