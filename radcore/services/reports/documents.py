"""Reports, as self-contained HTML or as PDF."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from radcore.domain.dataset import Dataset
from radcore.domain.findings import Refusal
from radcore.domain.names import counted
from radcore.figures.chart import stamp
from radcore.report.document import Document
from radcore.report.html import to_html
from radcore.report.incidence import cohort_curve_blocks
from radcore.report.layout import Mapper
from radcore.report.performance import performance_blocks
from radcore.report.results import Results
from radcore.report.table_one import table_one_blocks
from radcore.report.training import training_document
from radcore.schemas.run import TrainingRun
from radcore.services.access import Study
from radcore.services.reports.results import table_results
from radcore.stats.evaluation import Evaluation
from radcore.stats.table_one import TableOne
from radcore.tables.description import Described
from radcore.tables.outputs import replacing


def training_report(run: TrainingRun, dataset: Dataset) -> Document:
    """Of a run on ``dataset``."""
    return training_document(table_results(run, dataset))


def evaluation_report(evaluations: Mapping[str, Evaluation], source: str, threshold: float | None = None) -> Document:
    first = next(iter(evaluations.values()))
    subtitle = f"{counted(first.patients, 'patient')}, {counted(first.rows, 'row')}"
    blocks, synthetic = performance_blocks(evaluations, threshold), first.predictions.synthetic
    return Document(f"The risks in {source}", blocks, subtitle=subtitle, synthetic=synthetic)


def summary_report(described: Described, summary: TableOne, source: str) -> Document:
    """Table 1, and any time to an event's curves for the whole cohort and for its groups."""
    rows, synthetic = described.dataset, described.dataset.provenance.synthetic
    blocks = table_one_blocks(summary, "Table 1", stamp(None, synthetic))
    if followed := described.followed:
        blocks += cohort_curve_blocks(replace(rows, outcome=followed), followed)
        blocks += [] if rows.outcome.timing else cohort_curve_blocks(rows, followed)
    subtitle = counted(len(set(rows.patients.tolist())), "patient")
    return Document(f"The patients in {source}", blocks, subtitle=subtitle, synthetic=synthetic)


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
