"""A nomogram as a file."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.features.catalogue import with_plain_names
from radcore.predict.model_file import read_model
from radcore.predict.nomogram import HOLDS_EVERY_STEP, Nomogram, PatientPoints
from radcore.predict.nomogram_layout import lay_out
from radcore.report.calculator import calculator_html
from radcore.report.document import Block, Document, Paragraph, Picture
from radcore.tables.outputs import replacing


def write_nomogram(
    model: str | Path, output: Path, ranges: Mapping[str, str], horizons: Sequence[float] = ()
) -> list[Finding]:
    """``ranges`` sets axes' ends by name, each as ``LOW:HIGH``. It gives any warning about sharing the file."""
    ends = {name: _ends(name, text) for name, text in ranges.items()}
    nomogram = lay_out(with_plain_names(read_model(model)), ends, horizons)
    with replacing(output) as file:
        file.write(nomogram_file(nomogram, output.suffix.lower()))
    return [Finding("holds-patient-rows", Severity.WARNING, "", HOLDS_EVERY_STEP)] if nomogram.competing else []


def nomogram_file(nomogram: Nomogram, suffix: str, reading: PatientPoints | None = None) -> bytes:
    """A figure marks the ``reading``. The calculator never holds one."""
    if suffix == ".html":
        return calculator_html(nomogram).encode()
    if suffix not in (".pdf", ".svg", ".png"):
        raise Refusal("unknown-format", suffix, "A nomogram has no such format.", "Use .pdf, .svg, .png or .html.")
    from radcore.figures.in_print import to_png, to_svg
    from radcore.figures.nomogram import nomogram_chart
    from radcore.report.pdf import to_pdf

    figure = (to_png if suffix == ".png" else to_svg)(nomogram_chart(nomogram, reading))
    if suffix != ".pdf":
        return figure
    blocks: list[Block] = [Picture(figure, format="svg"), *(Paragraph(note, "note") for note in nomogram.notes)]
    return to_pdf(Document(nomogram.card.title, blocks, synthetic=bool(nomogram.stamp), one_page=True))


def _ends(name: str, text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(":"))
    except ValueError:
        raise Refusal("bad-range", name, f'"{text}" is not two numbers.', "Write LOW:HIGH, as in 15:65.") from None
    return low, high
