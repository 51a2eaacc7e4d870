"""A document as one HTML file that runs no script and loads nothing."""

import base64
from dataclasses import replace

from jinja2 import Environment, PackageLoader, StrictUndefined

from radcore.figures.chart import SYNTHETIC_STAMP, Chart
from radcore.report.document import Columns, Document, Heading, Paragraph, Picture
from radcore.report.layout import Mapper, lay_out

_TEMPLATES = Environment(
    loader=PackageLoader("radcore.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)


def to_html(document: Document, mapper: Mapper = map) -> str:
    return _TEMPLATES.get_template("document.html").render(lay_out(document, mapper), base64=base64.b64encode)


def to_fragment(document: Document) -> str:
    """Its text and tables alone, for a notebook to style."""
    blocks = [block for block in document.blocks if not isinstance(block, Chart | Columns | Picture)]
    stamp = [Paragraph(SYNTHETIC_STAMP, "warning")] * document.synthetic
    laid_out = lay_out(replace(document, blocks=[Heading(document.title, 2), *stamp, *blocks]))
    template = _TEMPLATES.get_template("document.html").make_module(laid_out)
    return str(vars(template)["draw"](laid_out["blocks"]))
