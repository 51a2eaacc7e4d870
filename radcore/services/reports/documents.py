"""Reports, as self-contained HTML or as PDF."""

from collections.abc import Mapping
from pathlib import Path

from radcore.domain.dataset import Dataset
from radcore.domain.findings import Refusal
from radcore.domain.names import counted
from radcore.report.document import Document
from radcore.report.html import to_html
from radcore.report.layout import Mapper
from radcore.report.performance import performance_blocks
from radcore.report.results import Results
from radcore.report.training import training_document
from radcore.schemas.run import TrainingRun
from radcore.services.access import Study
from radcore.services.reports.results import table_results
from radcore.stats.evaluation import Evaluation
from radcore.tables.outputs import replacing


def training_report(run: TrainingRun, dataset: Dataset) -> Document:
    """Of a run on ``dataset``."""
    return training_document(table_results(run, dataset))


def evaluation_report(evaluations: Mapping[str, Evaluation], source: str, threshold: float | None = None) -> Document:
    first = next(iter(evaluations.values()))
    subtitle = f"{counted(first.patients, 'patient')}, {counted(first.rows, 'row')}"
    blocks, synthetic = performance_blocks(evaluations, threshold), first.predictions.synthetic
    return Document(f"The risks in {source}", blocks, subtitle=subtitle, synthetic=synthetic)


def export_report(study: Study, results: Results, path: Path) -> None:
    study.record("exported a report", detail=results.title)
    write_report(training_document(results), path)


def write_report(document: Document, path: Path, mapper: Mapper = map) -> None:
    """In the format that the ending of ``path`` names."""
    suffix = path.suffix.lower()
    if suffix not in (".html", ".pdf"):
        raise Refusal("unknown-format", str(path), "A report is HTML or PDF.", "End the name with .html or .pdf.")
    if suffix == ".pdf":
        from radcore.report.pdf import to_pdf

        content = to_pdf(document, mapper)
    else:
        content = to_html(document, mapper).encode()
    with replacing(path) as file:
        file.write(content)
