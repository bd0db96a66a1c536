"""Any text as LaTeX that pdflatex sets with no package loaded."""

import re
import unicodedata
from collections.abc import Callable

from reliab_cli.report.tables.text_table import code_point, one_line
from reliab_cli.utils.formulas import segments

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "
    "chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_MATH = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True)) | {
    "±": "pm",
    "↑": "uparrow",
    "↓": "downarrow",
    "∞": "infty",
    "×": "times",
    "†": "dagger",
    "●": "bullet",
    "○": "circ",
    "\\": "backslash",
    "~": "sim",
    "≤": "leq",
    "≥": "geq",
    "≠": "neq",
    "≈": "approx",
    "→": "rightarrow",
    "←": "leftarrow",
    "·": "cdot",
    "√": "surd",
    "•": "bullet",
    "‡": "ddagger",
    "★": "star",
    "ℓ": "ell",
    "ϵ": "epsilon",
    "ϕ": "phi",
    "\N{MICRO SIGN}": "mu",
}
_LETTERS = {"ß": "ss", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "æ": "ae", "Æ": "AE", "œ": "oe", "ı": "i"}
_REPLACEMENTS = {
    **{char: f"\\{char}" for char in "&%#_"},
    **{char: f"${char}$" for char in "<>|"},
    **{char: f"$\\{char}$" for char in "{}$"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after \\ or a rule, they would start an argument
    **{char: f"$\\{name}$" for char, name in _MATH.items()},
    **{char: f"\\{name}{{}}" for char, name in _LETTERS.items()},
    "^": r"\^{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "–": "--",
    "—": "---",
    "’": "'",
    "‘": "{`}",
    "“": "{``}",
    "”": "{''}",
    "…": r"\dots{}",
    "§": r"\S{}",
    "°": r"$^\circ$",
    "′": "$'$",
    "\N{MINUS SIGN}": "$-$",
    "\N{NON-BREAKING HYPHEN}": "{-}",
    **{char: f"$^{plain}$" for char, plain in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-", strict=True)},
    **{char: f"$_{plain}$" for plain, char in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    "\xa0": "~",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_LONGEST_WORD, _PIECE = 24, 16  # characters
_LIGATURE = re.compile(r"(?<=([-',]))(?=\1)")


def escape(text: str) -> str:
    return _with_formulas(text, _escape)


def prose(text: str) -> str:
    """Escape running text, and let LaTeX break a word that is longer than a column, such as a path."""
    return _with_formulas(text, _breakable)


def _with_formulas(text: str, convert: Callable[[str], str]) -> str:
    return "".join(convert(each) if isinstance(each, str) else f"${each.tex()}$" for each in segments(text))


def _escape(text: str) -> str:
    pieces = _LIGATURE.split(unicodedata.normalize("NFC", one_line(text)))[::2]
    return "{}".join("".join(map(_character, piece)) for piece in pieces)


def _breakable(text: str) -> str:
    return " ".join(r"\allowbreak{}".join(map(_escape, _pieces(word))) for word in text.split(" "))


def _pieces(word: str) -> list[str]:
    if len(word) <= _LONGEST_WORD:
        return [word]
    return [word[start : start + _PIECE] for start in range(0, len(word), _PIECE)]


def _character(char: str) -> str:
    # XeLaTeX and LuaLaTeX define \Umathchar, and can set any letter that the document's fonts have.
    return _known(char) or rf"{{\ifdefined\Umathchar {char}\else{code_point(char)}\fi}}"


def _known(char: str) -> str | None:
    if char in _REPLACEMENTS or char.isascii():
        return _REPLACEMENTS.get(char, char)
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return None
