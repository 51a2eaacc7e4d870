"""Text in any script, on a line of English: its order, its width and where it may break."""

import re
import unicodedata

LEFT_TO_RIGHT_MARK = "\u200e"
_LETTERS = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"  # Hebrew, Arabic and their neighbours
RIGHT_TO_LEFT = re.compile(rf"""({_LETTERS}++(?:[ _'"-]+(?:\d+ )?{_LETTERS}++)*+)""")
_BEFORE_NUMBER_OR_NAME = re.compile(rf"{RIGHT_TO_LEFT.pattern}(?=[^\w\n{LEFT_TO_RIGHT_MARK}]*(?:\d|{_LETTERS}))")
_NOT_IN_XML = re.compile("[\0-\x09\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_EMS = {"iljI'|": 0.29, " .,:;/!": 0.33, "frt()[]-": 0.41, "_–?": 0.52, "w<>=+−±≤≥×&": 0.84, "mMW%@…—": 1.0}
_EM_OF = {letter: ems for letters, ems in _EMS.items() for letter in letters}


def storable(text: str) -> str:
    """The text with a space for each character that XML does not allow."""
    return _NOT_IN_XML.sub(" ", text)


def legible(text: str) -> str:
    """The text, marked so that a Hebrew or Arabic name does not pull the numbers after it to its left."""
    return _BEFORE_NUMBER_OR_NAME.sub(rf"\1{LEFT_TO_RIGHT_MARK}", storable(text))


def is_wide(letter: str) -> bool:
    """Whether it is a square character, as in Chinese, after which a line may break."""
    return unicodedata.east_asian_width(letter) in "WF"


def ems(text: str) -> float:
    """About the width of a line in DejaVu Sans, the widest of the fonts in use, as a multiple of the type's size."""
    return sum(_EM_OF.get(letter) or (1 if is_wide(letter) else 0.74 if letter.isupper() else 0.64) for letter in text)
