"""A document as a Word file, in Word's own styles, with numbers that follow when a table or figure is deleted."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Inches, Mm, Pt, RGBColor

from radcore.figures.lettering import RIGHT_TO_LEFT, legible, storable
from radcore.report.column_widths import fit_columns
from radcore.report.document import Block, Bullets, Document, Facts, Heading, Paragraph, TextTable
from radcore.report.exhibits import (
    TWO_COLUMNS,
    Exhibit,
    FigureFiles,
    NumberedFigure,
    NumberedTable,
    figure_files,
    numbered,
)
from radcore.report.layout import FOOTER, Mapper

_TABLE_POINTS = 9
_ARIAL_TO_DEJAVU = 0.9  # in width
_TALLEST = Mm(215)  # which leaves room for a legend
# Each style's font, its size, whether it is bold, and the points above and below.
_STYLES = {
    "Normal": ("Arial", 10, False, 0, 8),
    "Title": ("Arial", 18, True, 0, 6),
    "Subtitle": ("Arial", 11, False, 0, 12),
    "Heading 1": ("Arial", 14, True, 18, 6),
    "Heading 2": ("Arial", 11, True, 12, 4),
    "Caption": ("Arial", 9, False, 6, 12),
    "Header": ("Arial", 9, True, 0, 0),
    "Footer": ("Arial", 8, False, 0, 0),
    "Note": ("Arial", 8.5, False, 4, 12),
    "Callout": ("Arial", 10, True, 0, 8),
    "Code": ("Courier New", 8.5, False, 0, 8),
    "Table Text": ("Arial", _TABLE_POINTS, False, 2, 2),
}
_STYLE_OF = {"body": "Normal", "note": "Note", "code": "Code"}
_RULE = 'w:val="single" w:sz="6" w:color="000000"'
_TABLE_STYLE = f"""<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="JournalTable">
<w:name w:val="Journal Table"/>
<w:tblPr><w:tblBorders><w:top {_RULE}/><w:bottom {_RULE}/></w:tblBorders>
<w:tblCellMar><w:left w:w="70" w:type="dxa"/><w:right w:w="70" w:type="dxa"/></w:tblCellMar></w:tblPr>
<w:tblStylePr w:type="firstRow"><w:tcPr><w:tcBorders><w:bottom {_RULE}/></w:tcBorders></w:tcPr></w:tblStylePr>
</w:style>"""


def to_word(document: Document, mapper: Mapper = map) -> bytes:
    parts = numbered(document.blocks, document.stamp)
    return word_file(document, parts, figure_files(parts, NumberedFigure.drawn, mapper))


def word_file(document: Document, parts: Sequence[Block | Exhibit], files: FigureFiles) -> bytes:
    """``parts`` are the document's blocks as ``numbered`` gives them."""
    word = _blank(document)
    _write(word.add_paragraph(style="Title"), document.title)
    if document.subtitle:
        _write(word.add_paragraph(style="Subtitle"), document.subtitle)
    for part in parts:
        _add(word, part, files)
    word.save(file := io.BytesIO())
    return file.getvalue()


def _blank(document: Document) -> Any:
    word: Any = docx.Document()
    about = word.core_properties
    about.title, about.author, about.comments = storable(document.title)[:255], "", ""
    about.created = about.modified = datetime.now(UTC)
    for name, look in _STYLES.items():
        _set_style(word.styles, name, *look)
    word.styles.element.append(parse_xml(_TABLE_STYLE))
    for language in word.styles.element.xpath("w:docDefaults//w:lang"):
        language.set(qn("w:val"), "en-GB")
        language.set(qn("w:eastAsia"), "zh-CN")  # or Word mixes a Japanese font with a Chinese one
    (page,) = word.sections
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = (page.page_width - Inches(TWO_COLUMNS)) // 2
    page.top_margin = page.bottom_margin = Mm(22)
    page.header.paragraphs[0].text = document.stamp
    page.footer.paragraphs[0].text = f"{FOOTER} Page "
    _field(page.footer.paragraphs[0], "PAGE", "1")
    return word


def _set_style(styles: Any, name: str, font: str, size: float, bold: bool, above: float, below: float) -> None:
    style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    style.element._remove_rPr()  # the template's colours and theme fonts
    style.font.name, style.font.size, style.font.bold, style.font.cs_bold = font, Pt(size), bold, bold
    style.font.color.rgb = RGBColor(0, 0, 0)
    # Hebrew and Arabic have a font and a size of their own.
    style.element.rPr.rFonts.set(qn("w:cs"), font)
    style.element.rPr.sz.addnext(OxmlElement("w:szCs", {qn("w:val"): str(round(2 * size))}))
    spacing = style.paragraph_format
    spacing.space_before, spacing.space_after = Pt(above), Pt(below)
    spacing.line_spacing = 1.15 if name == "Normal" else 1


def _add(word: Any, part: Block | Exhibit, files: FigureFiles) -> None:
    match part:
        case Heading():
            _write(word.add_heading(level=part.level), part.text)
        case Paragraph(style="code"):
            word.add_paragraph(storable(part.text), "Code")
        case Paragraph():
            _write(word.add_paragraph(style=_STYLE_OF.get(part.style, "Callout")), part.text)
        case Bullets():
            for item in part.items:
                _write(word.add_paragraph(style="List Bullet"), item)
        case Facts():
            for name, value in part.pairs:
                _write(_write(word.add_paragraph(), f"{name}: ", bold=True), value)
        case NumberedTable():
            spacing = _caption(word, part).paragraph_format
            spacing.keep_with_next, spacing.space_after = True, Pt(4)
            _table(word, part.table)
            _write(word.add_paragraph(style="Note"), part.legend)
        case NumberedFigure():
            _figure(word, part, files[part]["png"])
            _write(_caption(word, part), f" {part.legend}").paragraph_format.keep_together = True


def _caption(word: Any, exhibit: Exhibit) -> Any:
    caption = _write(word.add_paragraph(style="Caption"), exhibit.series, bold=True)
    _field(caption, f"SEQ {exhibit.series.replace(' ', '')} \\* ARABIC", str(exhibit.number), bold=True)
    return _write(caption, f". {exhibit.title}", bold=True)


def _figure(word: Any, figure: NumberedFigure, png: bytes) -> None:
    frame = word.add_paragraph()
    frame.paragraph_format.keep_with_next, frame.paragraph_format.space_after = True, Pt(0)
    picture = frame.add_run().add_picture(io.BytesIO(png), width=Inches(figure.inches))
    if picture.height > _TALLEST:
        picture.width, picture.height = picture.width * _TALLEST // picture.height, _TALLEST
    picture._inline.docPr.set("descr", storable(figure.title))
    picture._inline.attrib.update({"distL": "0", "distR": "0"})  # or LibreOffice pushes it into the margin


def _table(word: Any, table: TextTable) -> None:
    shares, scale = fit_columns(table, 72 * TWO_COLUMNS / (_TABLE_POINTS * _ARIAL_TO_DEJAVU))
    size = None if scale == 1 else Pt(int(2 * _TABLE_POINTS * scale) / 2)
    grid, style = word.add_table(0, len(shares), "Journal Table"), word.styles["Table Text"].style_id
    grid.autofit = False
    for column, share in zip(grid.columns, shares, strict=True):
        column.width = Inches(TWO_COLUMNS * share)
    for line, texts in enumerate([table.header, *table.rows]):
        row = grid.add_row()
        row._tr.get_or_add_trPr().extend(map(OxmlElement, ["w:cantSplit", *["w:tblHeader"] * (line == 0)]))
        for cell, text in zip(row.cells, texts, strict=True):
            (paragraph,) = cell.paragraphs
            paragraph._p.style = style  # by name, each cell would search all the styles
            # A short table stays on one page, and a long one keeps its first and last rows.
            if len(table.rows) < 15 or line in (0, len(table.rows)):
                paragraph.paragraph_format.keep_with_next = True
            _write(paragraph, text, line == 0, size)


def _write(paragraph: Any, text: str, bold: bool = False, size: Pt | None = None) -> Any:
    """Word takes the direction from each run, not from its letters."""
    for index, piece in enumerate(RIGHT_TO_LEFT.split(legible(text))):
        if piece:
            font = paragraph.add_run(piece).font
            font.bold, font.size = bold or None, size
            if index % 2:
                font.rtl, font.cs_bold = True, bold or None
    return paragraph


def _field(paragraph: Any, instruction: str, shown: str, bold: bool = False) -> None:
    """A value that Word keeps up to date."""
    code = OxmlElement("w:instrText")
    code.text = instruction
    begin, separate, end = (
        OxmlElement("w:fldChar", {qn("w:fldCharType"): kind}) for kind in ("begin", "separate", "end")
    )
    for element in (begin, code, separate, None, end):
        run = paragraph.add_run(shown if element is None else "")
        run.bold = bold or None
        if element is not None:
            run._r.append(element)
