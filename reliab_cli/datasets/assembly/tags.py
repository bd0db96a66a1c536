"""A column that lists each row's labels."""

import ast
import json
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from scipy import sparse

from reliab_cli.datasets.cells import MISSING, as_labels
from reliab_cli.datasets.files import listed, shown
from reliab_cli.utils.errors import InputError

_SEPARATORS = ";|,\n"
_NAMED_SEPARATORS = {"space": " ", "tab": "\t", "\\t": "\t", "\\n": "\n"}
# Python's and JSON's lists, tuples and sets, NumPy's arrays, and R's vectors.
_LIST = re.compile(r"\[(.*)\]|c?\((.*)\)|\{(.*)\}|(?:set\(\)|character\(0\))()", re.DOTALL)
_ANGLED = re.compile(r"<([^<>]+)>\s*")  # as Stack Exchange exports them
_ITEM = re.compile(r"""\s*+("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[^,'"][^,]*+)\s*+,?""", re.DOTALL)


def holds_tags(cells: Sequence[str]) -> bool:
    """Whether a column has anything that a single label, which is set or not, would not have."""
    meanings = set(as_labels(cell for cell in set(cells) if cell.lower() not in MISSING))
    return not (meanings <= {0, 1} or meanings <= {-1, 1})


def read_tags(
    cells: Sequence[str], separator: str | None, name: str, source: object
) -> tuple[tuple[str, ...], sparse.csr_array]:
    """The sorted tags of the column `name`, and which of them each row has."""
    counts = Counter(cell for cell in cells if cell.lower() not in MISSING)
    if not counts:
        raise InputError(f"{source}: the column {shown(name)} has no tags. Check --labels.")
    split = _splitter(counts, separator, f"{source}: the tags in {shown(name)}")
    lists = {cell: [unicodedata.normalize("NFC", tag.strip()) for tag in split(cell)] for cell in counts}
    found = {tag for tags in lists.values() for tag in tags} - {""}
    if not found:
        raise InputError(f"{source}: the column {shown(name)} has no tags. Check --labels.")
    if found <= {"0", "1"} and len(lengths := set(map(len, lists.values()))) == 1 and max(lengths) > 1:
        # Not tags, but a 0 or 1 for each label.
        names = tuple(f"{name}_{number + 1}" for number in range(max(lengths)))
        positions = {cell: [at for at, tag in enumerate(tags) if tag == "1"] for cell, tags in lists.items()}
    else:
        names = tuple(sorted(found))
        numbers = {tag: number for number, tag in enumerate(names)}
        positions = {cell: sorted({numbers[tag] for tag in tags if tag}) for cell, tags in lists.items()}
    rows = [positions.get(cell, ()) for cell in cells]
    columns = np.array([position for row in rows for position in row], dtype=int)
    parts = np.ones(len(columns), dtype=bool), columns, np.cumsum([0, *map(len, rows)])
    return names, sparse.csr_array(parts, shape=(len(rows), len(names)))


def _splitter(counts: Mapping[str, int], separator: str | None, what: str) -> Callable[[str], list[str]]:
    if separator is not None:
        separator = _NAMED_SEPARATORS.get(separator.lower(), separator)
    bracketed = [cell for cell in counts if _LIST.fullmatch(cell)]
    if len(bracketed) == len(counts):
        return partial(_list_items, separator=separator)
    if separator is None:
        if all(_ANGLED.sub("", cell) == "" for cell in counts):
            return _ANGLED.findall
        if any(cell[0] == "[" and ("," in cell or cell[1] in "]'\"") for cell in bracketed):
            plain = next(cell for cell in counts if not _LIST.fullmatch(cell))
            raise InputError(f"{what} are lists, but {shown(plain)} is none. Write every cell in one way.")
        separator = _find_separator(counts, what)
    return partial(str.split, sep=None if separator == " " else separator)


def _find_separator(counts: Mapping[str, int], what: str) -> str:
    present = [mark for mark in _SEPARATORS if any(mark in cell for cell in counts)]
    if len(present) > 1:
        raise InputError(
            f"{what} have {listed(present)} between them. Say which one separates them with "
            "--tag-separator, or use only one."
        )
    if present:
        return present[0]
    # Tags meet in many combinations, whereas the words of "science fiction" stay together.
    n_cells = Counter(word for cell in counts for word in set(cell.split()))
    phrases = [cell for cell in counts if len(cell.split()) > 1]
    recurring = [n_cells[word] > 1 for cell in phrases for word in cell.split()]
    if phrases and sum(recurring) <= 0.6 * len(recurring):
        raise InputError(
            f"{what} leave a doubt: {shown(phrases[0])} may be one tag or several. Give --tag-separator ' ' "
            "to split at spaces, or --tag-separator ';' to keep such a cell whole."
        )
    return " "


def _list_items(cell: str, separator: str | None) -> list[str]:
    match = _LIST.fullmatch(cell)
    assert match is not None and match.lastindex is not None
    inner = match[match.lastindex].strip()
    if not inner.startswith(("'", '"')):
        if separator is None and re.fullmatch(r"[\d\s.]*", inner):  # as NumPy prints numbers
            return [number.removesuffix(".") for number in inner.split()]
        if separator is not None and separator in inner:
            return inner.split(separator)
    return [_unquoted(item.strip()) for item in _ITEM.findall(inner)]


def _unquoted(item: str) -> str:
    if not item.startswith(("'", '"')):
        return item
    with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
        return json.loads(item) if item[0] == '"' else ast.literal_eval(item)
    return item[1:-1]
