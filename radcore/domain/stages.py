"""Categories whose levels have an order of their own: stages, grades and bands."""

import re

_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_SYSTEM = (
    r"(?:stage|stadium|stadio|grade|grading|gradegroup|gg|g|isup|who|figo|[a-z]{1,2}rads|ecog|asa|cs|y?[cp]?[tnm]|f)"
)
_STAGE = re.compile(rf"({_SYSTEM}{{0,2}})(\d{{1,2}}|(?<=t)(?:a|is)|i[vx]|vi{{0,3}}|i{{1,3}})(mi|[a-es]?)(\d?)")
_NOT_ASSESSED = re.compile(rf"{_SYSTEM}{{0,2}}x|other|others|indeterminate|notapplicable")
_BEFORE_T1 = {"a": 0.3, "is": 0.6}
_DEGREES = (
    "none no 0 never absent negative normal benign",
    "verylow minimal",
    "low mild weak slight small good well favourable favorable former +",
    "medium moderate moderately intermediate ++",
    "high marked strong severe large poor poorly unfavourable unfavorable current +++",
    "veryhigh verysevere undifferentiated ++++",
)
_DEGREE = {word: rank for rank, group in enumerate(_DEGREES) for word in group.split()}
_NOUN = re.compile(r"(?<!^un)(differentiated|grade|risk|smoker)$")


def stage_rank(key: str) -> tuple[float, str, str] | None:
    """Sorts ``I < IIA < IV``, ``Tis < T1a < T2`` and ``3+4 < 4+3``. ``key`` is a level's ``level_key``."""
    if gleason := re.fullmatch(r"([1-5])\+([1-5])(=\d+)?", key):
        return int(gleason[1]) + int(gleason[2]), gleason[1], ""
    if not (match := _STAGE.fullmatch(key)):
        return None
    _, number, letter, digit = match.groups()
    rank = float(number) if number.isdigit() else _BEFORE_T1.get(number) or _ROMAN.index(number) + 1
    return rank, "" if letter == "mi" else letter, digit


def degree_rank(key: str) -> int | None:
    """Sorts ``low < moderate < high`` and ``well < poorly differentiated``."""
    return _DEGREE.get(_NOUN.sub("", key))


def is_not_assessed(key: str) -> bool:
    """Whether a level such as ``Tx`` stands outside the order of the others."""
    return _NOT_ASSESSED.fullmatch(key) is not None
