"""Reports, as self-contained HTML, PDF, Word, or a journal's files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from radcore.domain.dataset import Dataset
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.names import counted, listed
from radcore.figures.chart import stamp
from radcore.report.document import Document, Picture
from radcore.report.html import to_html
from radcore.report.incidence import cohort_curve_blocks
from radcore.report.layout import Mapper
from radcore.report.performance import performance_blocks
from radcore.report.results import Results
from radcore.report.stored import STORED_REPORT, document_from_json
from radcore.report.table_one import table_one_blocks
from radcore.report.training import training_document
from radcore.schemas.run import TrainingRun
from radcore.services.access import Study
from radcore.services.reports.drawing import drawing_ahead
from radcore.services.reports.example import study_example
from radcore.services.reports.results import table_results
from radcore.stats.evaluation import Evaluation
from radcore.stats.table_one import TableOne
from radcore.tables.description import Described
from radcore.tables.outputs import check_output, replacing

_ENDINGS = ".html", ".pdf", ".docx", ".zip"


def training_report(run: TrainingRun, dataset: Dataset, example: Picture | None = None) -> Document:
    """Of a run on ``dataset``."""
    return training_document(replace(table_results(run, dataset), example=example))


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
    example = study_example(study, results.run.training_patients) if results.uses_radiomics else None
    _write_run(training_document(replace(results, example=example)), path)


def write_run_report(folder: Path, path: Path) -> list[Finding]:
    """The report of the run that ``radcore train`` wrote in ``folder``, with any warning about its letters."""
    check_report(path)
    stored, remedy = folder / STORED_REPORT, "Name a folder that this version's `radcore train` wrote."
    if not stored.is_file():
        raise Refusal("not-a-run", str(folder), f"It is not a folder with a {STORED_REPORT}.", remedy)
    try:
        document = document_from_json(content := stored.read_bytes())
    except ValueError:
        raise Refusal("not-a-run", str(stored), "It is damaged, or of another version of radcore.", remedy) from None
    _write_run(document, path)
    return [] if path.suffix.lower() == ".html" else font_findings(content.decode())


def _write_run(document: Document, path: Path) -> None:
    """Only a journal's figures, at their high resolution, repay the start of other processes."""
    with drawing_ahead(None if path.suffix.lower() in (".docx", ".zip") else 1) as mapper:
        write_report(document, path, mapper)


def font_findings(text: str) -> list[Finding]:
    """A warning if this computer has no font for some of a report's letters."""
    from radcore.figures.fonts import unprintable

    if not (letters := unprintable(text)):
        return []
    message = f"No font on this computer has {listed(letters)}, so figures and PDFs show boxes in their place."
    remedy = "Install one, such as Noto Sans CJK for Chinese, and write the report again."
    return [Finding("no-font", Severity.WARNING, "", message, remedy)]


def check_report(path: Path, *inputs: Path) -> None:
    """Before the work, so that none is lost to a report that cannot be written."""
    check_output(path, *inputs)
    _ending(path)


def write_report(document: Document, path: Path, mapper: Mapper = map) -> None:
    """In the format that the ending of ``path`` names."""
    with replacing(path) as file:
        file.write(_content(document, path, mapper))


def _content(document: Document, path: Path, mapper: Mapper) -> bytes:
    """Each format loads its own libraries."""
    match _ending(path):
        case ".html":
            return to_html(document, mapper).encode()
        case ".pdf":
            from radcore.report.pdf import to_pdf

            return to_pdf(document, mapper)
        case ".docx":
            from radcore.report.word import to_word

            return to_word(document, mapper)
        case _:
            from radcore.report.submission import to_submission

            return to_submission(document, mapper)


def _ending(path: Path) -> str:
    if (ending := path.suffix.lower()) in _ENDINGS:
        return ending
    remedy = "End the name with .html, .pdf, .docx or .zip."
    raise Refusal("unknown-format", str(path), "A report is HTML, PDF, Word, or a zip for a journal.", remedy)
