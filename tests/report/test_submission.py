import io
import re
import subprocess
from dataclasses import replace
from functools import cache
from zipfile import ZipFile

import docx
import numpy as np
import openpyxl
import pytest
from PIL import Image

from radcore.domain.findings import Refusal
from radcore.domain.predictions import PredictionKind
from radcore.figures.chart import Axis, Bars, Chart, Label, Line, Points
from radcore.figures.fonts import unprintable
from radcore.figures.in_print import for_journal
from radcore.figures.palette import Colour
from radcore.report.document import Columns, Document, Heading, Paragraph, Picture, TextTable
from radcore.report.pdf import to_pdf
from radcore.report.stored import document_from_json, document_to_json
from radcore.report.submission import to_submission
from radcore.report.word import to_word
from radcore.services.reports.documents import write_run_report
from tests.support.needs import ABSENT, program
from tests.support.pdf import pdf_text

WHOLE = Axis("Share", (0, 1), percent=True)
FRAME = Line([0, 1, 1, 0, 0], [0, 0, 1, 1, 0], name="Frame", colour=Colour.VERMILION)
ROC = Chart("Curves", WHOLE, WHOLE, [FRAME], caption="A frame.", kind=PredictionKind.HELD_OUT, synthetic=True)
NAME = "corticomedullary__wavelet-HLL_glszm_SmallAreaLowGrayLevelEmphasis"
BARS = Chart("Weights", Axis("Weight"), Axis(categories=[NAME]), [Bars([0], [1], True)], height=150, synthetic=True)
MALE, FEMALE = "זכר", "נקבה"


@cache
def submission():
    Image.new("RGB", (40, 20)).save(scan := io.BytesIO(), "PNG")
    blocks = [
        Heading("Summary"),
        TextTable("Areas", ["Model"], [["Clinical"]]),
        TextTable("Table 1. The patients", ["Variable", "All"], [["=1+1", "<b>\x0b"]], caption="Counts."),
        Columns([[ROC], []]),
        BARS,
        Picture(scan.getvalue(), "A contour. It is typical.", width=0.4),
        TextTable("Weights", ["Feature"], [[NAME]]),
    ]
    archive = ZipFile(io.BytesIO(to_submission(Document("Relapse", blocks, synthetic=True))))
    return {name.replace("synthetic-", "", 1): archive.read(name) for name in archive.namelist() if "synthetic" in name}


def words_of(pdf):
    """Each word with its left and right edges and its top, in points."""
    page = subprocess.run([program("pdftotext"), "-bbox", "-", "-"], input=pdf, capture_output=True, check=True).stdout
    found = re.findall(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)".*?>(.*?)</word>', page.decode())
    return [(word, float(left), float(right), float(top)) for left, top, right, word in found]


def test_the_word_file_numbers_its_tables_and_figures_as_the_files_are_named():
    word = docx.Document(io.BytesIO(submission()["manuscript.docx"]))
    assert [one.text for one in word.paragraphs if one.style.name == "Caption"] == [
        "Table S1. Areas.",
        "Table 1. The patients.",
        "Figure 1. Curves. A frame. Held-out predictions · Synthetic data used.",
        "Figure 2. Weights. Synthetic data used.",
        "Figure 3. A contour. It is typical. Synthetic data used.",
        "Table 2. Weights.",
    ]
    figures = {f"figures/Figure_{number}.{ending}" for number in (1, 2, 3) for ending in ("tiff", "pdf")}
    assert set(submission()) == {"manuscript.docx", *figures, *(f"tables/Table_{n}.xlsx" for n in ("S1", 1, 2))}
    assert [cell.text for cell in word.tables[1].rows[1].cells] == ["=1+1", "<b> "]
    assert len(word.inline_shapes) == 3 and word.sections[0].header.paragraphs[0].text == "Synthetic data used"


@pytest.mark.parametrize(("number", "millimetres"), [(1, 84), (2, 174), (3, 84)])
def test_a_figure_is_as_wide_as_a_journals_columns(number, millimetres):
    tiff = Image.open(io.BytesIO(submission()[f"figures/Figure_{number}.tiff"]))
    assert (tiff.format, tiff.mode, tiff.info["dpi"]) == ("TIFF", "RGB", (300, 300))
    assert tiff.width == pytest.approx(millimetres / 25.4 * 300, abs=1)
    box = re.search(rb"/MediaBox ?\[ ?0 0 ([\d.]+)", submission()[f"figures/Figure_{number}.pdf"])
    assert float(box[1]) == pytest.approx(millimetres / 25.4 * 72, abs=0.1)


def test_a_roc_curve_is_square_and_vector_and_has_no_title():
    pixels = np.asarray(Image.open(io.BytesIO(submission()["figures/Figure_1.tiff"])), int)
    red = pixels[..., 0] - pixels[..., 2] > 100
    height, width = (np.ptp(np.flatnonzero(red.sum(axis) > 300)) for axis in (1, 0))
    assert height == pytest.approx(width, abs=3)
    text = pdf_text(pdf := submission()["figures/Figure_1.pdf"])
    assert "Frame" in text and "Synthetic data used" in text and "Curves" not in text and "Held-out" not in text
    assert b"/Subtype /Image" not in pdf and b"/Type3" not in pdf


def test_a_long_name_in_a_figure_is_whole():
    assert NAME in pdf_text(submission()["figures/Figure_2.pdf"]).replace("\n", "")


def test_a_workbook_keeps_text_as_text_and_has_its_legend():
    sheet = openpyxl.load_workbook(io.BytesIO(submission()["tables/Table_1.xlsx"])).active
    cells = ["Variable", "=1+1", None, "Table 1. The patients.", "Counts. Synthetic data used."]
    assert [cell.value for cell in sheet["A"]] == cells and sheet["A2"].data_type == "s"


def test_no_name_overprints_the_next_column():
    names = [
        "tumor_histologic_subtype",
        "multilocular_cystic_rcc",
        "Chromophobecarcinoma",
        "肾透明细胞癌的病理分级与分期",
    ]
    row = [*names, *["1234.5 [1023.4, 2345.6]"] * 4, "Kruskal–Wallis", "<0.001"]
    words = words_of(to_pdf(Document("", [TextTable("", list("ABCDEFGHIJ"), [row])])))
    starts = [left for word, left, *_ in words if word in "ABCDEFGHIJ"]
    top = min(top for *_, top in words)
    cells = [(left, right) for _, left, right, at in words if top + 5 < at < top + 200]
    assert len(starts) == 10 and len(cells) >= len(row)
    assert [(left, right) for left, right in cells for start in starts if left + 1 < start < right] == []


@pytest.mark.parametrize("where", ["text", "figure", "figure in a report"])
def test_hebrew_runs_leftwards_and_leaves_its_numbers_in_place(where):
    text = f"{MALE} 45%, {FEMALE} טובה 55 in all"
    chart = Chart("", Axis(visible=False), Axis(visible=False), [Label(0.5, 0.5, text)], height=60)
    blocks = [Paragraph(text) if where == "text" else chart]
    words = words_of(for_journal(chart, 4, ["pdf"], 300)["pdf"] if where == "figure" else to_pdf(Document("", blocks)))
    line = sorted((one for one in words if one[3] < 200), key=lambda one: one[1])
    seen = re.sub(r"\W", "", "".join(word for word, *_ in line))
    assert seen == "".join([MALE[::-1], "45", "טובה"[::-1], FEMALE[::-1], "55inall"])


def test_word_is_told_which_runs_are_hebrew():
    runs = docx.Document(io.BytesIO(to_word(Document(f"Risk in {MALE} (12)", [])))).paragraphs[0].runs
    assert [run.text for run in runs if run.font.rtl] == [MALE]


def test_chinese_in_a_figure_has_a_font():
    if unprintable("年龄"):
        pytest.skip(f"{ABSENT} a font for Chinese")
    pdf = for_journal(replace(BARS, x=Axis("年龄")), 4, ["pdf"], 300)["pdf"]
    assert "年龄" in pdf_text(pdf) and b"LastResort" not in pdf


def test_letters_that_no_font_has_are_warned_of(tmp_path):
    (tmp_path / "report.json").write_bytes(document_to_json(Document("Seal script \U00030edd\U0003134a", [])))
    (finding,) = write_run_report(tmp_path, tmp_path / "report.docx")
    assert "\U0003134a" in finding.message


def test_a_stored_report_keeps_gaps_and_names_no_patient():
    dots = Points(np.array([0.5, np.nan]), [np.float32(1), 2], hover=["P017", "P018"], ids=["P017", "P018"])
    stored = document_to_json(Document("", [replace(ROC, marks=[dots]), Picture(b"\x89")]))
    chart, picture = document_from_json(stored).blocks
    assert b"P017" not in stored and picture.data == b"\x89" and chart.kind is PredictionKind.HELD_OUT
    np.testing.assert_array_equal(chart.marks[0].x, dots.x)


@pytest.mark.parametrize("content", [None, b"", b"\xff", b"[]", b'{"format": 1, "document": {"type": "Path"}}'])
def test_a_folder_without_a_whole_report_is_refused(tmp_path, content):
    if content is not None:
        (tmp_path / "report.json").write_bytes(content)
    with pytest.raises(Refusal, match="radcore train"):
        write_run_report(tmp_path, tmp_path / "paper.docx")
    assert not (tmp_path / "paper.docx").exists()
