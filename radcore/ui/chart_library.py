"""Has the browser load Streamlit's Plotly ahead of the first chart."""

import json
from functools import cache
from pathlib import Path

import streamlit as st


@cache
def loading_script() -> str:
    """Empty if this Streamlit names the file otherwise, which only makes the first chart slower."""
    script = Path(__file__).with_name("chart_library.js").read_text(encoding="utf-8")
    files = Path(st.__file__).with_name("static").glob("static/js/PlotlyChart*.js")
    return "".join(script.replace("LIBRARY", json.dumps(f"/static/js/{file.name}")) for file in files)
