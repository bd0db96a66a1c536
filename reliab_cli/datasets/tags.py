"""Read a column that lists each row's labels: between separators, or as lists, records or mappings."""

import ast
import csv
import io
import json
import math
import re
import tokenize
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, TypeAlias

from reliab_cli.datasets.cells import ERRORS, TRUTH, missing_marks
from reliab_cli.datasets.files import listed, shown

# What a cell says of each label that it names: set, not set, or None for unknown.
Marks: TypeAlias = dict[str, bool | None]
UNKNOWN = "?"  # as a tag: the labels that the cell does not name are unknown

_NOT_UNDERSTOOD = (
    'which is not understood as a list of tags, or a mapping from tags to 0 and 1. Write it as in ["a", "b"].'
)
_SEPARATORS = ";|,\n；，、"
_RARE_SEPARATORS = (" / ", " + ", " - ", " # ", "::", "#", "/", "+", "\t")  # these also stand inside names
_NAMED_SEPARATORS = {"space": " ", "tab": "\t", "\\t": "\t", "\\n": "\n"}
_ANGLED = re.compile(r"<([^<>]+)>\s*")  # as Stack Exchange exports them
_CODE_WORD = re.compile(r"#|__label__|\d+$|[a-z]+[-._]\w")  # a tag by itself, such as 17 or cs.LG
_BRACKETED = re.compile(r"\[.*\]|\(.*\)|\{.*\}", re.DOTALL)
# The start of a cell that a program wrote, and that only a parser may read.
_CODE = re.compile(
    r"""[\[{]\s*(['"‘“\[\]{}(]|[^\]]*,)|\(['"]|(c|set|list|character|integer|numeric|(np|numpy)\.\w+)\(|\w+\(['"\[{]"""
)
_DEBRIS = re.compile(r"""[\[{]\\?['"]|['"][\]}]|['"]: |^: |\bnp\.\w+\(""")  # of such a cell
_PAIR = re.compile(r"(.+?)\s*[:=]\s*([01](?:\.\d+)?|(?i:true|false))")
_WRAPPERS = {"array", "tensor", "set", "frozenset", "list", "tuple", "dict", "OrderedDict", "Counter"}
_WORDS = {"true": True, "false": False, "none": None, "null": None, "nan": None, "na": None}
_NAME_KEYS = ("choices", "labels", "tags", "name", "label", "tag", "title", "display_name", "value", "text")
_SCORE_KEYS = ("score", "confidence", "probability", "value", "selected", "present")


class TagError(ValueError):
    """A cell that is not understood; or, without a `cell`, a column that is ambiguous."""

    def __init__(self, problem: str, cell: str | None = None) -> None:
        super().__init__(problem)
        self.cell = cell


def read_tags(
    counts: Mapping[str, int], separator: str | None, name: str
) -> tuple[list[str], dict[str, Marks]]:
    """Return the labels of the column `name` in order, and the marks of each of its distinct cells.

    counts: the number of rows that have each cell.
    """
    missing = missing_marks(counts) | ({"-", "–", "—"} & counts.keys())
    unknown: dict[str, Marks] = {
        cell: {UNKNOWN: None} for cell in missing if cell in ERRORS or cell in (UNKNOWN, "#N/A")
    }
    counts = {cell: count for cell, count in counts.items() if cell not in missing}
    parse = _parser(counts, separator and _NAMED_SEPARATORS.get(separator.lower(), separator))
    values, marks = {}, {}
    try:
        for cell in counts:
            values[cell] = parse(cell)
        if width := _positions(list(values.values())):
            names = [f"{name}_{number + 1}" for number in range(width)]
            rows = {cell: zip(names, map(_flag, value), strict=True) for cell, value in values.items()}
            return names, {cell: dict(row) for cell, row in rows.items()} | unknown
        for cell, value in values.items():
            marks[cell] = _marks(value)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, tokenize.TokenError, csv.Error):
        raise TagError(_NOT_UNDERSTOOD, cell) from None
    if any(False in each.values() for each in marks.values()):  # beside explicit zeros, silence is no answer
        marks = {cell: each | {UNKNOWN: None} for cell, each in marks.items()}
    return sorted({tag for each in marks.values() for tag in each} - {UNKNOWN}), marks | unknown


def _parser(counts: Mapping[str, int], separator: str | None) -> Callable[[str], Any]:
    """Choose one way to read all the cells of a column."""
    code = [cell for cell in counts if _CODE.match(cell)]
    plain = [cell for cell in counts if not (_CODE.match(cell) or _BRACKETED.fullmatch(cell))]
    if debris := next(filter(_DEBRIS.search, plain), None):
        raise TagError(_NOT_UNDERSTOOD, debris)
    if plain and any(cell.startswith("[") for cell in code):
        if separator is None:
            raise TagError("but other cells are lists. Write every cell in one way.", plain[0])
        if not any(mark in cell for cell in code for mark in "'\"{"):
            code = []
    if code or not plain:  # R and Label Studio write a single tag without anything around it
        bare = set(plain)
        is_r = any(re.match(r"c\(\d", cell) for cell in code)
        return lambda cell: (
            _parse_bare(cell, separator, is_r) if cell in bare else _parse_code(cell, separator)
        )
    if separator is None and all(_ANGLED.sub("", cell) == "" for cell in counts):
        return _ANGLED.findall
    found = separator or _find_separator(counts)
    split = partial(_split, separator=found)
    if all(_PAIR.fullmatch(tag.strip()) for cell in counts for tag in split(cell)):
        return lambda cell: {
            tag: TRUTH[flag.lower()] if flag.isalpha() else float(flag)
            for tag, flag in (_PAIR.findall(pair.strip())[0] for pair in split(cell))
        }
    if separator is None and found == ",":
        return partial(split, endings=_endings(list(map(split, counts))))
    return split


def _endings(lists: list[list[str]]) -> set[str]:
    """Find the pieces that only continue a tag with a comma, as in a form's "Friends, family or others".

    Where every cell starts with a capital, those are in lower case, and always follow the same piece.
    """
    if not all(pieces[0][:1].isupper() for pieces in lists):
        return set()
    steps = [[piece.strip() for piece in ("", *pieces, "")] for pieces in lists]
    pairs = {pair for pieces in steps for pair in pairwise(pieces)}
    n_after, n_before = Counter(first for first, _ in pairs), Counter(second for _, second in pairs)
    return {end for start, end in pairs if end[:1].islower() and n_after[start] == n_before[end] == 1}


def _split(cell: str, separator: str, endings: Collection[str] = ()) -> list[str]:
    """Split at a separator that stands outside round brackets and quotes, and not before the `endings`."""
    if separator == " ":
        return cell.split()
    pieces = cell.split(separator)
    if (
        '"' in cell
        and len(separator) == 1
        and separator != "\n"
        and re.fullmatch(rf'(.*\{separator} *)?"[^"]*".*', cell)
    ):
        pieces = next(csv.reader([cell], delimiter=separator, skipinitialspace=True))
    if "'" in cell:
        pieces = [re.sub(r"^\s*'(.+)'\s*$", r"\1", piece) for piece in pieces]
    if not endings and ("(" not in cell or cell.count("(") != cell.count(")")):
        return pieces
    joined, is_balanced = pieces[:1], cell.count("(") == cell.count(")")
    for piece in pieces[1:]:
        if piece.strip() in endings or (is_balanced and joined[-1].count("(") > joined[-1].count(")")):
            joined[-1] += separator + piece
        else:
            joined.append(piece)
    return joined


def _find_separator(counts: Mapping[str, int]) -> str:
    present = [mark for mark in _SEPARATORS if any(mark in c and len(_split(c, mark)) > 1 for c in counts)]
    if len(present) > 1:
        raise TagError(
            f"have {listed(present)} between them. Say which one separates them with --tag-separator, or use "
            "only one."
        )
    if present:
        return present[0]
    for mark in _RARE_SEPARATORS:
        lists = [cell.split(mark) for cell in counts]
        # The mark in c# or c++ has nothing after it.
        if all(piece and piece == piece.strip() for pieces in lists for piece in pieces):
            alone, recurring, variety = _recombination(lists)
            if alone >= 0.8 or (recurring > 0.6 and (variety >= 1.5 or len(mark) > 1)):
                return mark
            if recurring <= 0.6 and mark in (" / ", "#") and any(len(pieces) > 1 for pieces in lists):
                raise TagError(
                    f"are ambiguous: {shown(mark)} may stand between tags. Give --tag-separator {mark!r} if "
                    "it does, or --tag-separator ';' to keep each cell whole."
                )
    lists = [cell.split() for cell in counts]
    if not (phrases := [cell for cell in counts if len(cell.split()) > 1]):
        return "\n"
    # Tags meet in many combinations, whereas the words of "Crime TV Shows" stay together.
    alone, recurring, variety = _recombination(lists)
    n_rows, is_lower = sum(counts.values()), sum(cell == cell.lower() for cell in counts) > 0.9 * len(counts)
    is_diverse = len(counts) > max(20, 0.3 * n_rows)
    has_marks = any(word in ("&", "/", "-", "+", "and", "of") for words in lists for word in words)
    combine = variety > 1 or is_diverse if is_lower else variety > 2 and is_diverse
    if all(_CODE_WORD.match(word) for words in lists for word in words):
        return " "
    if not has_marks and (alone >= 0.8 or (recurring > 0.6 and combine)):
        return " "
    if (not is_lower or recurring < 0.3) and variety <= 1 and alone < 0.3 and n_rows >= 3 * len(counts):
        return "\n"
    raise TagError(
        f"are ambiguous: {shown(phrases[0])} may be one tag or several. Give --tag-separator ' ' to split at "
        "spaces, or --tag-separator ';' to keep such a cell whole."
    )


def _recombination(lists: list[list[str]]) -> tuple[float, float, float]:
    """Measure how freely the pieces of the distinct cells combine.

    Returns the shares of the joined pieces that also stand alone and that are in another cell too, and the
    number of cells for each distinct piece.
    """
    n_cells = Counter(piece for pieces in lists for piece in set(pieces))
    single = {pieces[0] for pieces in lists if len(pieces) == 1}
    joined = [piece for pieces in lists if len(pieces) > 1 for piece in pieces]
    alone, recurring = sum(piece in single for piece in joined), sum(n_cells[piece] > 1 for piece in joined)
    return alone / max(len(joined), 1), recurring / max(len(joined), 1), len(lists) / len(n_cells)


def _parse_bare(cell: str, separator: str | None, is_r: bool) -> list[Any]:
    """Read a cell without brackets beside lists. R writes the whole numbers from 1 to 3 as 1:3."""
    if is_r and (run := re.fullmatch(r"(\d{1,4}):(\d{1,4})", cell)):
        return list(range(int(run[1]), int(run[2]) + 1))
    return cell.split(separator or "\n")


def _parse_code(cell: str, separator: str | None) -> Any:
    """Parse JSON, or a value as Python, NumPy, R or PostgreSQL prints it. Nothing is evaluated."""
    with suppress(ValueError):
        return json.loads(cell)
    cell = cell.translate(str.maketrans("‘’“”", "''\"\"")) if cell[1:2] in ("‘", "“") else cell
    inner = cell[1:-1].strip()
    if _BRACKETED.fullmatch(cell) and not re.search(
        r"""[\[\]{}]|\w\(|\bnp\.|(^|,)\s*['(]|" *:|"\s+"|: """, inner
    ):
        if all(re.fullmatch(r"[-+\d.]+|True|False|nan", word) for word in inner.split()):
            return [_evaluate(ast.parse(word, mode="eval").body) for word in inner.split()]
        if separator is not None and separator in inner and '"' not in inner:
            return inner.split(separator)
        items = [item.strip() for item in next(csv.reader([inner], skipinitialspace=True, strict=True))]
        if not all(re.fullmatch(r"[-+\d.]+|True|False|None|nan", item) for item in items):
            return items  # names without quotes
    # NumPy leaves out the commas, and Python would join two strings that follow each other.
    words: list[str] = []
    with warnings.catch_warnings(action="ignore"):
        for token in tokenize.generate_tokens(io.StringIO(cell).readline):
            if token.string.strip():
                follows_value = bool(words) and (words[-1][-1] in "'\"" or words[-1] in "})")
                starts_value = token.type in (tokenize.STRING, tokenize.NAME) or token.string == "{"
                words += [",", token.string] if follows_value and starts_value else [token.string]
        return _evaluate(ast.parse(" ".join(words), mode="eval").body)


def _evaluate(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=bytes(value)):
            return value.decode()
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
            return ast.literal_eval(node)
        case ast.Name(id=word) | ast.Attribute(attr=word) if word.lower().rstrip("_") in _WORDS:
            return _WORDS[word.lower().rstrip("_")]
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return list(map(_evaluate, items))
        case ast.Dict(keys=keys, values=items):
            return dict(zip(map(_evaluate, keys), map(_evaluate, items), strict=True))
        case ast.Call(func=ast.Name(id="character" | "integer" | "numeric")):
            return []
        case ast.Call(func=ast.Name(id="c" | "list" | "set"), args=items, keywords=named) if len(items) != 1:
            return {each.arg: _evaluate(each.value) for each in named} or list(map(_evaluate, items))
        case ast.Call(func=ast.Attribute(value=ast.Name(id="np" | "numpy")), args=[item]):
            return _evaluate(item)
        case ast.Call(func=ast.Name(id=word), args=[item]) if word in _WRAPPERS or word == "c":
            return _evaluate(item)
    raise ValueError


def _positions(values: list[Any]) -> int:
    """Return the number of labels if every cell is a list with a 0 or 1 for each, and otherwise 0."""
    if not all(isinstance(value, list) for value in values) or len(set(map(len, values))) != 1:
        return 0
    allowed = (0, 1, -1, None, UNKNOWN, "0", "1", "0.0", "1.0", "true", "false")
    items = (item.strip().lower() if isinstance(item, str) else item for each in values for item in each)
    if len(values[0]) < 2 or not all(item in allowed or item != item for item in items):
        return 0
    return 0 if all(any(mark in value for value in values) for mark in (0, -1)) else len(values[0])


def _flag(value: Any) -> bool | None:
    if isinstance(value, str):
        value = None if (word := value.strip().lower()) == UNKNOWN else float(TRUTH.get(word, word))
    if value is None or math.isnan(value):
        return None
    if value not in (0, 1, -1):
        raise ValueError
    return bool(value == 1)


def _marks(value: Any, *, nested: bool = False) -> Marks:
    if isinstance(value, str):
        return _named(value)
    if isinstance(value, list) and not nested:
        return {tag: mark for item in value for tag, mark in _marks(item, nested=True).items()}
    if isinstance(value, dict):
        return _record_marks({str(key): item for key, item in value.items()})
    if value is None or value != value:
        return {}
    if isinstance(value, bool | list) or value % 1:
        raise ValueError
    return {str(int(value)): True}


@lru_cache(maxsize=4096)
def _named(text: str) -> Marks:
    if _CODE.match(tag := unicodedata.normalize("NFC", text.strip())):
        raise ValueError
    return {tag: None if tag == UNKNOWN else True} if tag else {}


def _record_marks(record: dict[str, Any]) -> Marks:
    """Read a mapping from tags to 0 and 1, or a record that holds one tag or a list of them."""
    with suppress(ValueError, TypeError):
        if "id" not in record:
            return {name: _flag(value) for tag, value in record.items() for name in _marks(tag)}
    fields = {key.lower(): value for key, value in record.items()}
    for key in _NAME_KEYS:
        if isinstance(fields.get(key), str | list | dict):
            flags = [_flag(fields[score]) for score in _SCORE_KEYS if score in fields and score != key]
            marks = _marks(fields[key])
            return dict.fromkeys(marks, flags[0]) if flags else marks
    if all(isinstance(value, str) and re.search(r"[\d/]", key) for key, value in record.items()):
        return _marks(list(record.values()))  # from each tag's id to its name
    (value,) = record.values()
    if not isinstance(value, list | dict):
        raise ValueError
    return _marks(value)
