"""Turn columns of text into TF-IDF features, with words that are learnt from the training rows."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.preprocessing.imputation import fill_absent_categories, fill_values, has_missing, impute
from reliab_cli.utils.arrays import Floats, Ints, Matrix
from reliab_cli.utils.errors import InputError

# Stored models rest on these, so they are spelt out, and a change to them is a change of the format.
_TFIDF = {"token_pattern": r"(?u)\b\w\w+\b", "sublinear_tf": True, "norm": "l2"}


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The TF-IDF of the column of text `name`: its words, and the inverse document frequency of each."""

    name: str
    words: tuple[str, ...]
    idf: Floats

    @classmethod
    def learn(cls, name: str, texts: Sequence[str]) -> Self:
        """The words that two texts share or, if there are none, all words."""
        for least in (2, 1):
            try:
                fitted = _vectorizer(min_df=least).fit(texts)
            except ValueError:  # no such word
                continue
            return cls(name, tuple(fitted.get_feature_names_out()), fitted.idf_)
        return cls(name, (), np.zeros(0))

    def transform(self, texts: Sequence[str]) -> sparse.csr_array:
        if not (self.words and len(texts)):
            return sparse.csr_array((len(texts), len(self.words)))
        vectorizer = _vectorizer(vocabulary=self.words)
        vectorizer.idf_ = self.idf
        return sparse.csr_array(vectorizer.transform(texts))


def _vectorizer(**settings: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(preprocessor=_plain, **_TFIDF, **settings)


def _plain(text: str) -> str:
    """In lower case, and composed: an accent that is stored apart from its letter would cut the word."""
    return unicodedata.normalize("NFC", text).lower()


def learn_vocabularies(data: MultiLabelData, rows: Ints) -> tuple[Vocabulary, ...]:
    learnt = tuple(map(Vocabulary.learn, data.text_names, _texts(data, rows)))
    if learnt and not data.X.shape[1] and not any(vocabulary.words for vocabulary in learnt):
        raise InputError(f"{data.name}: the training rows have no word of two letters, and no other feature.")
    return learnt


def with_words(X: Matrix, vocabularies: Sequence[Vocabulary], texts: Sequence[Sequence[str]]) -> Matrix:
    """X, and after it the words of each column of text. With text, the matrix is sparse."""
    if not vocabularies:
        return X
    words = (vocabulary.transform(column) for vocabulary, column in zip(vocabularies, texts, strict=True))
    joined = sparse.hstack([sparse.csr_array(X), *words], format="csr", dtype=np.float64)
    joined.sort_indices()
    joined.indices, joined.indptr = sparse.safely_cast_index_arrays(joined)
    return joined


def row_features(data: MultiLabelData, rows: Ints, vocabularies: Sequence[Vocabulary]) -> Matrix:
    """Return these rows of `data.X`, followed by the words of their texts."""
    return with_words(data.X[rows], vocabularies, _texts(data, rows))


def all_features(data: MultiLabelData) -> Matrix:
    """Return the matrix of all rows, for work that holds none out. With text, it has no missing value."""
    if not data.texts:
        return fill_absent_categories(data.X, data.columns)
    rows = np.arange(len(data.Y))
    X = fill_absent_categories(row_features(data, rows, learn_vocabularies(data, rows)), data.columns)
    return impute(X, fill_values(X, data.nominal_groups)) if has_missing(X) else X


def _texts(data: MultiLabelData, rows: Ints) -> list[list[str]]:
    return [[column[row] for row in rows] for column in data.texts]
