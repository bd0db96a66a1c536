"""Make do with the terminal and the account that there are: any encoding, and perhaps no home."""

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

# One character for one where that can be, so that the columns of a table stay in line.
_STAND_INS = {
    "±": "+-", "↑": "^", "↓": "v", "●": "*", "○": "o", "†": "+", "–": "-", "—": "-", "−": "-", "×": "x",
    "’": "'", "…": "...", "∞": "inf", "≥": ">=", "≤": "<=", "√": "sqrt ",
}  # fmt: skip
# click takes a stream in "ascii" for a mistake, and writes UTF-8 to it. Under this name it is believed.
_ASCII = "seven_bit"


@contextmanager
def any_terminal() -> Iterator[None]:
    codecs.register_error("reliab", _stand_in)
    codecs.register(_find_codec)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_ascii = codecs.lookup(stream.encoding).name == "ascii"
            stream.reconfigure(encoding=_ASCII if is_ascii else None, errors="reliab")
    _house_matplotlib()
    COMPILER.announce = lambda text: print(text, file=sys.stderr, flush=True)
    try:
        yield
    finally:
        COMPILER.announce = None


def _find_codec(name: str) -> codecs.CodecInfo | None:
    plain = codecs.lookup("ascii") if name == _ASCII else None
    return plain and codecs.CodecInfo(*plain, plain.incrementalencoder, plain.incrementaldecoder, name)


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    char = error.object[error.start]
    name = unicodedata.name(char, "")
    greek = name.split()[-1].lower() if name.startswith("GREEK SMALL LETTER") and name.count(" ") == 3 else ""
    return _STAND_INS.get(char) or greek or ascii(char)[1:-1], error.start + 1


def _house_matplotlib() -> None:
    """Without a home it would scan the fonts anew in every run, and complain each time."""
    home = os.path.expanduser("~")  # noqa: PTH111 (never raises)
    homeless = not (Path(home).is_absolute() and os.access(home, os.W_OK))
    if homeless and "MPLCONFIGDIR" not in os.environ and (folder := private_temp_folder("fonts")):
        os.environ["MPLCONFIGDIR"] = str(folder)
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
