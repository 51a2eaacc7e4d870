"""The fonts of print: matplotlib's own, and this computer's for the letters that it lacks, such as Chinese."""

import logging
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import matplotlib
from matplotlib.font_manager import findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font

OWN_FAMILY = "DejaVu Sans"
OWN_FOLDER = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
# The usual sans-serif fonts for Chinese on Linux, Windows and macOS, by a part of the file's name.
_PREFERRED = "notosanscjk-regular", "msyh.", "hiragino sans gb", "arial unicode", "sans"

# A font for Chinese often has one weight, which matplotlib would remark on at each title.
logging.getLogger("matplotlib.font_manager").addFilter(lambda record: "find font weight" not in str(record.msg))


def families_for(text: str) -> list[str]:
    """The families that together hold the text's letters, as far as any does."""
    return [OWN_FAMILY, *_fallbacks(_lacking(text))[0]]


def unprintable(text: str) -> str:
    """The letters that no font on this computer holds."""
    return _fallbacks(_lacking(text))[1]


def _lacking(text: str) -> str:
    return "".join(sorted(one for one in set(text) - _own_letters() if unicodedata.category(one)[0] in "LMNPS"))


@cache
def _own_letters() -> set[str]:
    return set(map(chr, FT2Font(str(OWN_FOLDER / "DejaVuSans.ttf")).get_charmap()))


@lru_cache(maxsize=64)
def _fallbacks(letters: str) -> tuple[tuple[str, ...], str]:
    families = []
    for path, font in _installed() if letters else ():
        rest = "".join(letter for letter in letters if not font.get_char_index(ord(letter)))
        if rest != letters:
            fontManager.addfont(path)  # matplotlib's own list is as old as its first use
            families.append(font.family_name)
        if not (letters := rest):
            break
    return tuple(families), letters


def _installed() -> Iterator[tuple[str, FT2Font]]:
    for path in sorted(findSystemFonts(), key=lambda path: ([part not in path.lower() for part in _PREFERRED], path)):
        with suppress(OSError, RuntimeError):  # a file that is no font
            font = FT2Font(path)
            if font.scalable and "LastResort" not in path:  # which has a box for every letter
                yield path, font
