"""Keeps text in a CSV file from being run as a formula by a spreadsheet, reversibly."""

import re
import unicodedata
from collections.abc import Sequence

_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_KEPT_AS_TEXT = re.compile(r'^="([^"]*)"$')  # how hospital systems make Excel keep the zeros of 007
_INVISIBLE = re.compile("[\0\u200b\ufeff]")


def escaped(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


def clean_cells(cells: Sequence[str]) -> list[str]:
    """Cells as they were meant: without padding, stray invisible marks or the mark that ``escaped`` added."""
    joined = "".join(cells)
    if _INVISIBLE.search(joined):
        cells = [_INVISIBLE.sub("", cell) for cell in cells]
    if not unicodedata.is_normalized("NFC", joined):  # macOS writes an accent as a character of its own
        cells = [unicodedata.normalize("NFC", cell) for cell in cells]
    stripped = list(map(str.strip, cells))
    if '="' in joined:
        stripped = [_KEPT_AS_TEXT.sub(r"\1", cell) for cell in stripped]
    return list(map(_unescaped, stripped)) if "'" in joined else stripped


def writable(text: str) -> str:
    """A file's name may hold bytes that are no letters."""
    return text.encode(errors="backslashreplace").decode()
