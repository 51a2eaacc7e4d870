"""A document as the files that a journal asks for, in one zip."""

import io
from zipfile import ZIP_DEFLATED, ZipFile

from PIL import Image

from radcore.report.document import Document
from radcore.report.exhibits import DPI, NumberedFigure, NumberedTable, figure_files, numbered
from radcore.report.layout import Mapper
from radcore.report.word import word_file
from radcore.tables.write import table_bytes


def to_submission(document: Document, mapper: Mapper = map) -> bytes:
    """The Word file, each figure as TIFF and PDF, and each table as Excel, named by their numbers."""
    parts, prefix = numbered(document.blocks, document.stamp), "synthetic-" * document.synthetic
    files = figure_files(parts, _drawn, mapper)
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr(f"{prefix}manuscript.docx", word_file(document, parts, files))
        for part in parts:
            if isinstance(part, NumberedFigure):
                stem = f"figures/{prefix}{part.name.replace(' ', '_')}"
                for name in ("tiff", "pdf"):
                    archive.writestr(f"{stem}.{name}", files[part][name])
            elif isinstance(part, NumberedTable):
                archive.writestr(f"tables/{prefix}{part.name.replace(' ', '_')}.xlsx", _workbook(part))
    return file.getvalue()


def _drawn(figure: NumberedFigure) -> dict[str, bytes]:
    files = figure.drawn(("png", "pdf"))
    return files | {"tiff": _tiff(files["png"])}


def _tiff(png: bytes) -> bytes:
    # Journals refuse a channel of transparency.
    Image.open(io.BytesIO(png)).convert("RGB").save(
        file := io.BytesIO(), "TIFF", compression="tiff_lzw", dpi=(DPI, DPI)
    )
    return file.getvalue()


def _workbook(exhibit: NumberedTable) -> bytes:
    below = [[], [f"{exhibit.name}. {exhibit.title}"], [exhibit.legend]]
    return table_bytes(exhibit.table.header, [*exhibit.table.rows, *below], f"{exhibit.name}.xlsx")
