"""Let commands run in a terminal of any encoding, and under an account without a home folder."""

import codecs
import io
import logging
import os
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reliab_cli.numerics.compiling import COMPILER
from reliab_cli.utils.resources import private_temp_folder

# A replacement has one character where possible, so that the columns of a table stay in line.
_REPLACEMENTS = {
    "±": "+-", "↑": "^", "↓": "v", "●": "*", "○": "o", "†": "+", "–": "-", "—": "-", "−": "-", "×": "x",
    "’": "'", "…": "...", "∞": "inf", "≥": ">=", "≤": "<=", "√": "sqrt ",
}  # fmt: skip
# click assumes that the encoding "ascii" is a mistake, and writes UTF-8. It accepts this alias of ASCII.
_ASCII = "seven_bit"


@contextmanager
def any_terminal() -> Iterator[None]:
    """Replace the characters that the output cannot encode, and announce compiling on stderr."""
    codecs.register_error("reliab", _replace_character)
    codecs.register(_find_codec)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_ascii = codecs.lookup(stream.encoding).name == "ascii"
            stream.reconfigure(encoding=_ASCII if is_ascii else None, errors="reliab")
    _keep_font_cache()
    COMPILER.announce = lambda text: print(text, file=sys.stderr, flush=True)
    try:
        yield
    finally:
        COMPILER.announce = None


def _find_codec(name: str) -> codecs.CodecInfo | None:
    plain = codecs.lookup("ascii") if name == _ASCII else None
    return plain and codecs.CodecInfo(*plain, plain.incrementalencoder, plain.incrementaldecoder, name)


def _replace_character(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    char = error.object[error.start]
    name = unicodedata.name(char, "")
    greek = name.split()[-1].lower() if name.startswith("GREEK SMALL LETTER") and name.count(" ") == 3 else ""
    return _REPLACEMENTS.get(char) or greek or ascii(char)[1:-1], error.start + 1


def _keep_font_cache() -> None:
    """Give matplotlib a cache folder if there is no home, or it would scan the fonts in every run."""
    home = os.path.expanduser("~")  # noqa: PTH111 (never raises)
    has_no_home = not (Path(home).is_absolute() and os.access(home, os.W_OK))
    if has_no_home and "MPLCONFIGDIR" not in os.environ and (folder := private_temp_folder("fonts")):
        os.environ["MPLCONFIGDIR"] = str(folder)
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
