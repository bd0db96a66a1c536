"""Features from the terms of a text: their TF-IDF, and their overlap with each label's name."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import regex
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.numerics.matrices import with_unit_rows
from reliab_cli.numerics.sparse_rows import sparse_product
from reliab_cli.preprocessing.tokenising import count_terms, find_terms
from reliab_cli.utils.arrays import Bools, Floats

_MOST_TERMS = {"pairs": 50_000, "characters": 100_000}
_LEAST_OVERLAP = 0.2  # less is chance, and would make the block dense
_NAME_JOINT = regex.compile(r"_|(?<=\p{Ll}{2})(?=\p{Lu}\p{Ll})")


@dataclass(frozen=True, eq=False)
class _Terms:
    name: str
    words: tuple[str, ...]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.words)}

    def as_record(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __getstate__(self) -> dict[str, Any]:
        return self.as_record()  # without what is cached


@dataclass(frozen=True, eq=False)
class Vocabulary(_Terms):
    """The TF-IDF of the column of text `name`: its terms, and the inverse document frequency of each.

    A count c becomes 1 + log c, and each row has the length 1, as in scikit-learn's `TfidfVectorizer`.
    """

    idf: Floats
    kind: str = "old-words"  # which is what models of formats 1 to 3 hold, without saying so

    @classmethod
    def learn(cls, name: str, texts: Sequence[str], kind: str) -> Self:
        """Keep the terms that two texts share or, if there are none, all."""
        terms, counts = find_terms(kind, texts)
        n_texts = np.bincount(counts.indices, minlength=len(terms))
        kept = sorted(
            np.flatnonzero(n_texts >= min(2, n_texts.max(initial=0))).tolist(), key=terms.__getitem__
        )
        commonest = np.argsort(-n_texts[kept], kind="stable")[: _MOST_TERMS.get(kind)]
        kept = [kept[position] for position in np.sort(commonest)]
        idf = np.log((1 + len(texts)) / (1 + n_texts[kept])) + 1
        return cls(name, tuple(terms[position] for position in kept), idf, kind)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        words, idf = _checked_words(record), record["idf"]
        if idf.shape != (len(words),) or not np.isfinite(idf).all():
            raise ValueError("its words do not match their weights")
        return cls(record["name"], words, idf, record["kind"])

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        opening, closing = "[]" if self.kind == "characters" else ("", "")
        return tuple(f"{self.name}:{opening}{word}{closing}" for word in self.words)

    def transform(self, texts: Sequence[str]) -> sparse.csr_array:
        rows = count_terms(self.kind, texts, self._positions)
        rows.data = (np.log(rows.data) + 1) * self.idf[rows.indices]
        return with_unit_rows(rows)

    def knows(self, texts: Sequence[str]) -> Bools:
        """Tell which of the texts have a known term that is more than punctuation."""
        return count_terms(self.kind, texts, self._positions) @ self._is_word > 0

    @cached_property
    def _is_word(self) -> Floats:
        return np.array([word not in "?!؟%" for word in self.words], np.float64)


@dataclass(frozen=True, eq=False)
class NameOverlap(_Terms):
    """For each label, the share of its name's terms that a text has. A term counts by its rarity."""

    shares: sparse.csr_array  # (terms, labels)
    kind: str

    @classmethod
    def learn(cls, name: str, texts: Sequence[str], kind: str, labels: Sequence[str]) -> Self:
        terms, in_names = find_terms(kind, map(name_as_text, labels))
        in_texts = count_terms(kind, texts, {term: position for position, term in enumerate(terms)})
        rarity = np.log((1 + len(texts)) / (1 + np.bincount(in_texts.indices, minlength=len(terms)))) + 0.1
        in_names.data = rarity[in_names.indices]
        in_names.data /= np.repeat(in_names.sum(axis=1), np.diff(in_names.indptr))
        return cls(name, tuple(terms), in_names.T.tocsr(), kind)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        words, shares = _checked_words(record), record["shares"]
        if not sparse.issparse(shares) or shares.shape[0] != len(words) or not np.isfinite(shares.data).all():
            raise ValueError("the words of its labels' names do not match their weights")
        limits.COLUMNS.check(shares.shape[1], "its labels")
        return cls(record["name"], words, shares, record["kind"])

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{self.name}:{self.kind}[{label + 1}]" for label in range(self.shares.shape[1]))

    def transform(self, texts: Sequence[str]) -> sparse.csr_array:
        present = count_terms(self.kind, texts, self._positions)
        present.data[:] = 1
        overlap = sparse_product(present, self.shares)
        if self.kind == "name-characters":  # half of a name's n-grams say much less than all of them
            overlap.data = np.where(overlap.data < _LEAST_OVERLAP, 0, overlap.data**2)
            overlap.eliminate_zeros()
        return overlap


def name_as_text(label: str) -> str:
    """Part the words of a name such as card_lost or CardLost."""
    return _NAME_JOINT.sub(" ", label)


def _checked_words(record: dict[str, Any]) -> tuple[str, ...]:
    words = tuple(record["words"])
    if not all(isinstance(word, str) for word in words) or len(set(words)) < len(words):
        raise ValueError("its words do not match their weights")
    return words
