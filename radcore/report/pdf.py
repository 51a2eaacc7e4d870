"""A document as a PDF. Values reach typst as JSON, never as its source, so text stays text."""

import json
from pathlib import Path
from typing import Any, Literal

import typst

from radcore.figures.fonts import OWN_FOLDER
from radcore.report.document import Document, Picture
from radcore.report.layout import Mapper, Node, lay_out

_TEMPLATES = Path(__file__).with_name("templates")


def to_pdf(document: Document, mapper: Mapper = map) -> bytes:
    return _compiled("document", lay_out(document, mapper), format="pdf")


def picture_alone(picture: Picture, inches: float, file_format: Literal["png", "pdf"], dpi: int) -> bytes:
    """The picture on a page of its own size."""
    values = {"data": picture.data, "format": picture.format, "inches": inches}
    return _compiled("picture", values, format=file_format, ppi=dpi)


def _compiled(name: str, values: Node, **options: Any) -> bytes:
    # Pictures travel as lists of bytes, so that nothing of a patient is written to a temporary file.
    data = json.dumps(values, default=list, separators=(",", ":"))
    return typst.compile(_TEMPLATES / f"{name}.typ", font_paths=[OWN_FOLDER], sys_inputs={name: data}, **options)
