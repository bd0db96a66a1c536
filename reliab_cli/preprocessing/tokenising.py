"""Split text in any script into words, pairs of words and character n-grams.

Stored models rest on these rules. Other rules need new kinds, beside the present ones.
"""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import regex
from scipy import sparse

from reliab_cli.numerics.sparse_rows import one_row

# Scripts without spaces between their words. SA is the class of Thai, Lao, Khmer, Burmese and their kin.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Yi}\p{Line_Break=SA}ー]"
_WORD = regex.compile(
    rf"""
    [\w--{_UNSPACED}--\p{{M}}--\p{{Cf}}] [[\w--{_UNSPACED}]\xad]* (?:[+\#]{{1,2}}(?![\w+\#]))?  # C++ and C#
    | (?=[{_UNSPACED}\p{{Extended_Pictographic}}\p{{Regional_Indicator}}]) \X  # one character with its marks
    | [?!？！؟%\p{{Sc}}]
    """,
    regex.VERSION1 | regex.VERBOSE,
)
# Soft hyphens, zero-width spaces, marks of direction and variation selectors, which no reader sees.
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\ud800-\udfff]")
_LONGEST_CACHED = 30  # characters
_cached_words = lru_cache(2**16)(_WORD.findall)  # most pieces recur, and looking one up is faster
_OLD_WORD = re.compile(r"\b\w\w+\b")


def plain(text: str) -> str:
    """Remove the differences of case, width and storage, such as an accent that is apart from its letter."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).casefold()
    return unicodedata.normalize("NFC", folded).replace("i\u0307", "i").replace("’", "'")


def word_spans(text: str) -> list[tuple[int, int]]:
    """Find where each word starts and ends in the text as it is written."""
    return [match.span() for match in _WORD.finditer(text)]


def words(text: str) -> list[str]:
    """List the words, emoji and telling signs. In a script without spaces, each character is a word."""
    found: list[str] = []
    for piece in pieces(text):
        found += _cached_words(piece) if len(piece) <= _LONGEST_CACHED else _WORD.findall(piece)
    return found


def word_pairs(text: str) -> list[str]:
    return list(map(" ".join, pairwise(words(text))))


def pieces(text: str) -> list[str]:
    """List what stands between the spaces, punctuation included."""
    return plain(text).split()


def character_ngrams(piece: str) -> list[str]:
    """List the runs of 2 to 5 characters. A space marks the start and the end of the piece."""
    padded = f" {piece} "
    return [padded[at : at + n] for n in (2, 3, 4, 5) for at in range(len(padded) - n + 1)]


def long_ngrams(word: str) -> list[str]:
    return [ngram for ngram in character_ngrams(word) if len(ngram) > 2]


def old_words(text: str) -> list[str]:
    """List the words as models of formats 1 to 3 know them: two or more letters or digits."""
    return _OLD_WORD.findall(unicodedata.normalize("NFC", text).lower())


class Rule(NamedTuple):
    """How a text becomes terms. Each distinct part of `split` goes through `expand` only once."""

    split: Callable[[str], list[str]]
    expand: Callable[[str], list[str]] | None = None


RULES = {
    "words": Rule(words),
    "pairs": Rule(word_pairs),
    "characters": Rule(pieces, character_ngrams),
    "name-words": Rule(words),
    "name-characters": Rule(words, long_ngrams),
    "old-words": Rule(old_words),
}


def count_terms(kind: str, texts: Sequence[str], positions: Mapping[str, int]) -> sparse.csr_array:
    """Count the terms of each text, in the columns that `positions` gives them. Other terms are left out."""
    rule = RULES[kind]
    if len(texts) != 1:
        return _count_by_rule(rule, texts, positions)
    # One text has too few repeats to pay for the sparse arrays that `_count_by_rule` makes.
    terms: Iterable[str] = rule.split(texts[0])
    if expand := rule.expand:
        terms = chain.from_iterable(
            _expanded(expand, part) if len(part) <= _LONGEST_CACHED else expand(part) for part in terms
        )
    counts = Counter(map(positions.get, terms))
    del counts[None]
    columns, values = np.fromiter(counts, np.int32), np.fromiter(counts.values(), np.float64)
    order = columns.argsort()
    return one_row(values[order], columns[order], len(positions))


@lru_cache(2**13)
def _expanded(expand: Callable[[str], list[str]], part: str) -> list[str]:
    return expand(part)


def find_terms(kind: str, texts: Iterable[str]) -> tuple[list[str], sparse.csr_array]:
    """List all terms of the texts, and count them in each text."""
    counts = _count_by_rule(RULES[kind], texts, positions := _Numbering())
    return list(positions), counts


class _Numbering(dict[str, int]):
    """Gives each new term the next position."""

    def __missing__(self, term: str) -> int:
        self[term] = position = len(self)
        return position


def _count_by_rule(rule: Rule, texts: Iterable[str], positions: Mapping[str, int]) -> sparse.csr_array:
    # This is several times as fast as scikit-learn's CountVectorizer, which expands every word each time.
    if rule.expand is None:
        return _count(map(rule.split, texts), positions)
    of_texts = _count(map(rule.split, texts), parts := _Numbering())
    counts = of_texts @ _count(map(rule.expand, parts), positions)
    counts.sort_indices()
    return counts


def _count(rows: Iterable[list[str]], positions: Mapping[str, int]) -> sparse.csr_array:
    columns, starts = array("i"), [0]
    for terms in rows:
        known = terms if isinstance(positions, _Numbering) else filter(positions.__contains__, terms)
        columns.extend(map(positions.__getitem__, known))
        starts.append(len(columns))
    shape = len(starts) - 1, len(positions)
    counts = sparse.csr_array((np.ones(len(columns)), np.array(columns, np.int32), starts), shape)
    counts.sum_duplicates()
    return counts
