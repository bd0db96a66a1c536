"""Mathematics in titles: the part of TeX's notation that LaTeX, matplotlib and HTML can all show.

A formula is parsed and written anew, so no command but those listed here reaches a document. Within the
report's plain strings, a formula stands between two Unicode noncharacters, and dollar signs are text.
"""

import html
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_GREEK = (
    "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi rho "
    "sigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_SIGNS = (
    "ell infty partial nabla pm mp times cdot circ bullet ast star dagger ddagger leq geq neq approx sim "
    "equiv propto ll gg in notin subset subseteq cup cap setminus emptyset neg wedge vee oplus ominus otimes "
    "odot top perp sum prod rightarrow leftarrow leftrightarrow uparrow downarrow prime ldots cdots langle "
    "rangle vert Vert mid"
)
SYMBOLS = {
    **dict(zip(_GREEK.split(), "αβγδϵεζηθϑικλμνξπρστυϕφχψωΓΔΘΛΞΠΣΥΦΨΩ", strict=True)),
    **dict(zip(_SIGNS.split(), "ℓ∞∂∇±∓×·∘•∗⋆†‡≤≥≠≈∼≡∝≪≫∈∉⊂⊆∪∩∖∅¬∧∨⊕⊖⊗⊙⊤⊥∑∏→←↔↑↓′…⋯⟨⟩|‖∣", strict=True)),
    **{name: name for name in ("log", "ln", "exp", "min", "max", "tanh", "{", "}", "%", "_")},
    **{",": "\N{THIN SPACE}", ";": " ", " ": " ", "!": ""},
}
ACCENTS = {"hat": "\u0302", "tilde": "\u0303", "bar": "\u0304", "dot": "\u0307", "vec": "\u20d7"}
FONTS = ("mathrm", "mathit", "mathbf", "mathsf", "mathtt", "mathcal", "mathbb", "boldsymbol")
_N_ARGUMENTS = {"frac": 2, "sqrt": 1, "text": 1, **dict.fromkeys([*ACCENTS, *FONTS], 1)}
_SYNONYMS = {
    **{"le": "leq", "ge": "geq", "ne": "neq", "to": "rightarrow", "dots": "ldots", "|": "Vert"},
    **{"lVert": "Vert", "rVert": "Vert", "widehat": "hat", "widetilde": "tilde", "overline": "bar"},
    **{"bm": "boldsymbol", "textbf": "mathbf", "textit": "mathit", "textsf": "mathsf", "texttt": "mathtt"},
    **dict.fromkeys(["textrm", "mbox", "operatorname"], "text"),
}
_TYPED = {char: name for name, char in SYMBOLS.items() if not char.isascii()} | {"|": "vert", "*": "ast"}
_TOKEN = re.compile(r"\\[A-Za-z]+ *|\\.|'+|.", re.DOTALL)
_DOLLARS = re.compile(r"\\\$|\$((?:\\.|[^$\\])+)\$")
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_MARKED = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")
_DEEPEST = 4  # matplotlib's parser runs out of stack soon after


class Formula(NamedTuple):
    """A character, or a command with its arguments. With no name, it is a group of its `parts`."""

    name: str
    parts: tuple["Formula", ...] = ()
    is_command: bool = False

    def tex(self) -> str:
        """Write it for LaTeX and for matplotlib."""
        if not self.name:
            text = "".join(part.tex() if part.name else f"{{{part.tex()}}}" for part in self.parts)
            return re.sub(r"(?<!\\) (?![A-Za-z0-9(/!?])", "", text)
        arguments = "".join(f"{{{part.tex()}}}" for part in self.parts)
        # The space ends a command's name, and keeps Markdown from seeing a tag or a link.
        space = (
            " " if not arguments and (self.name.isalpha() if self.is_command else self.name in "<]") else ""
        )
        return ("\\" if self.is_command else "") + self.name + arguments + space

    def html(self, font: str = "") -> str:
        inner = [part.html(self.name if self.name in (*FONTS, "text") else font) for part in self.parts]
        if self.parts or not self.name:
            tag = {"_": "sub", "^": "sup", "mathbf": "b", "boldsymbol": "b"}.get(self.name)
            text = self._joined(inner)
            return f"<{tag}>{text}</{tag}>" if tag else text
        char = _in_font(SYMBOLS[self.name] if self.is_command else self.name, font)
        is_variable = len(char) == 1 and char.isalpha() and (char.isascii() or char.islower())
        if is_variable and font in ("", "mathit", "boldsymbol"):
            return f"<i>{char}</i>"
        return "\N{MINUS SIGN}" if char == "-" and font != "text" else html.escape(char)

    def plain(self) -> str:
        """Write it in Unicode alone, with _ and ^ before scripts."""
        return html.unescape(re.sub(r"<.*?>", "", self.html().replace("<sub>", "_").replace("<sup>", "^")))

    def _joined(self, inner: list[str]) -> str:
        if self.name in ("frac", "sqrt"):
            terms = [
                f"({text})" if len(part.parts) > 1 else text
                for part, text in zip(self.parts, inner, strict=True)
            ]
            return "/".join(terms) if self.name == "frac" else f"√{terms[0]}"
        text = "".join(inner)
        if self.name in ACCENTS:  # a combining mark must stand in the same element as its letter
            return re.sub(r"(?:</\w+>)*$", lambda tags: ACCENTS[self.name] + tags[0], text, count=1)
        return text


def with_formulas(title: str) -> str:
    """Mark the formulas between a title's dollar signs. Raise ValueError for one that cannot be set."""
    pieces, start = [], 0
    while found := _DOLLARS.search(title, start):
        source = found[1]
        is_price = source and title[found.end() :][:1].isdigit() and re.fullmatch(r"\d[^\\^_]*", source)
        if not source or not source.strip() or is_price:
            pieces.append(title[start : found.start()] + "$")
            start = found.start() + 1 if source else found.end()
            continue
        try:
            parse_formula(source)
        except ValueError as error:
            raise ValueError(f"cannot typeset ${source}$: {error} For a dollar sign, write \\$.") from error
        pieces.append(f"{title[start : found.start()]}{_OPEN}{source}{_CLOSE}")
        start = found.end()
    return "".join(pieces) + title[start:]


def segments(text: str) -> Iterator[str | Formula]:
    """Cut a string of the report into its plain text and its formulas."""
    for position, piece in enumerate(_MARKED.split(text)):
        segment: str | Formula = piece.replace(_OPEN, "").replace(_CLOSE, "")
        if position % 2:
            with suppress(ValueError):  # the marks may have come with a name, and not from a title
                segment = parse_formula(piece)
        yield segment


def has_formula(text: str) -> bool:
    return _OPEN in text or _CLOSE in text


def parse_formula(source: str) -> Formula:
    tokens = [token.rstrip() if token[1:2].isalpha() else token for token in _TOKEN.findall(source)]
    return _group([*tokens, "}", ""][::-1], 0, False)


def _group(tokens: list[str], depth: int, is_text: bool) -> Formula:
    """Take tokens from the end of the list, up to the closing brace."""
    parts: list[Formula] = []
    scripts: set[str] = set()
    while tokens[-1] != "}":
        if tokens[-1] in (r"\left", r"\right") or (tokens[-1] == " " and not is_text):
            tokens.pop()
            continue
        parts.append(part := _item(tokens, depth, is_text))
        is_script = part.name in ("_", "^") and not part.is_command
        if is_script and part.name in scripts:
            raise ValueError(f"it has {part.name} twice on one symbol. Add braces.")
        scripts = scripts | {part.name} if is_script else set()
    tokens.pop()
    if (tokens == [""]) != (depth == 0):
        raise ValueError("its braces do not match.")
    if not parts and depth == 0:
        raise ValueError("it is empty.")
    return Formula("", tuple(parts))


def _item(tokens: list[str], depth: int, is_text: bool) -> Formula:
    if depth > _DEEPEST:
        raise ValueError(f"it is nested more than {_DEEPEST} deep. Simplify it.")
    token = tokens.pop()
    if token == "{":
        return _group(tokens, depth + 1, is_text)
    if token in ("_", "^"):
        return Formula(token, (_argument(tokens, depth, is_text, token),))
    if token[0] == "'":
        return Formula("^", (Formula("", (Formula("prime", (), True),) * len(token)),))
    if token in (" ", "~"):
        return Formula(" ", (), True)
    if is_text and token == "-":
        return Formula("text", (Formula("-"),), True)
    if token.isascii() and (token.isalnum() or token in "+-=<>/()[],.;:!?@"):
        return Formula(token)
    name = _SYNONYMS.get(token[1:], token[1:]) if token[0] == "\\" else _TYPED.get(token, "")
    if name not in SYMBOLS and name not in _N_ARGUMENTS:
        raise ValueError(
            f"{token} is not supported. Use letters, digits, _ and ^, common signs, accents such as \\hat, "
            "and fonts such as \\mathcal."
        )
    count = _N_ARGUMENTS.get(name, 0)
    arguments = tuple(_argument(tokens, depth, is_text or name == "text", token) for _ in range(count))
    return Formula("mathrm" if name == "text" else name, arguments, True)


def _argument(tokens: list[str], depth: int, is_text: bool, owner: str) -> Formula:
    while tokens[-1] == " ":
        tokens.pop()
    if tokens[-1] not in ("}", "_", "^", "["):
        item = _item(tokens, depth + (tokens[-1] != "{"), is_text)
        if item.name or item.parts:
            return Formula("", (item,)) if item.name else item
    raise ValueError(f"{owner} needs an argument in braces.")


def _in_font(char: str, font: str) -> str:
    style = {"mathcal": "SCRIPT", "mathbb": "DOUBLE-STRUCK"}.get(font)
    if style and char.isascii() and char.isupper():
        for prefix in ("MATHEMATICAL ", ""):  # the letters that Unicode had first lack the prefix
            with suppress(KeyError):
                return unicodedata.lookup(f"{prefix}{style} CAPITAL {char}")
    return char
