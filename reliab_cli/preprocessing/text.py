"""Turn columns of text into TF-IDF features, with words that are learnt from the training rows."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from scipy import sparse

from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.preprocessing.imputation import fill_absent_categories, fill_values, has_missing, impute
from reliab_cli.utils.arrays import Floats, Ints, Matrix
from reliab_cli.utils.errors import InputError

# Stored models rest on these, so they are spelt out, and a change to them is a change of the format.
_TFIDF = {"token_pattern": r"(?u)\b\w\w+\b", "sublinear_tf": True, "norm": "l2"}


class TextFeatures(Protocol):
    """One block of the features of a column of text. A column may have several."""

    @property
    def name(self) -> str:
        """The column's name."""

    @property
    def kind(self) -> str:
        """What the features are, such as "words"."""

    @property
    def feature_names(self) -> tuple[str, ...]: ...

    def transform(self, texts: Sequence[str]) -> sparse.csr_array:
        """Compute a row of features for each text."""

    def as_record(self) -> dict[str, Any]:
        """Return the plain values from which `restore_features` rebuilds it."""


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The TF-IDF of the column of text `name`: its words, and the inverse document frequency of each."""

    name: str
    words: tuple[str, ...]
    idf: Floats
    kind = "words"

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{self.name}:{word}" for word in self.words)

    def as_record(self) -> dict[str, Any]:
        return {"name": self.name, "words": list(self.words), "idf": self.idf}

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


def restore_features(record: dict[str, Any]) -> TextFeatures:
    """Rebuild a block of features from a model's file. Raise ValueError if its values do not fit together."""
    name, words, idf = record["name"], record["words"], record["idf"]
    if not all(isinstance(text, str) for text in (name, *words)):
        raise ValueError("its words are not text")
    if idf.shape != (len(words),) or len(set(words)) < len(idf) or not np.isfinite(idf).all():
        raise ValueError("its words do not match their weights")
    return Vocabulary(name, tuple(words), idf)


def text_columns(blocks: Iterable[TextFeatures]) -> tuple[str, ...]:
    """Name the columns of text that these features come from, each once."""
    return tuple(dict.fromkeys(block.name for block in blocks))


def wanted_kinds(estimators: Iterable[Any]) -> frozenset[str]:
    """Collect the kinds of features that these estimators ask for, beyond those that every method gets."""
    return frozenset(kind for each in estimators for kind in getattr(each, "_wanted_text_kinds", ()))


def text_layout(blocks: Sequence[TextFeatures], first: int) -> list[dict[str, Any]] | None:
    """Say where each block lies in the matrix, for an estimator whose `fit` declares `text_blocks`."""
    layout = []
    for block in blocks:
        start, first = first, first + len(block.feature_names)
        layout.append({"kind": block.kind, "column": block.name, "start": start, "stop": first})
    return layout or None


def learn_vocabularies(
    data: MultiLabelData, rows: Ints, wanted: frozenset[str] = frozenset()
) -> tuple[TextFeatures, ...]:
    learnt = tuple(map(Vocabulary.learn, data.text_names, _texts(data, rows)))
    if learnt and not data.X.shape[1] and not any(vocabulary.words for vocabulary in learnt):
        raise InputError(f"{data.name}: the training rows have no word of two letters, and no other feature.")
    return learnt


def with_words(X: Matrix, vocabularies: Sequence[TextFeatures], texts: Sequence[Sequence[str]]) -> Matrix:
    """X, and after it the words of each column of text. With text, the matrix is sparse."""
    if not vocabularies:
        return X
    columns = dict(zip(text_columns(vocabularies), texts, strict=True))
    words = (block.transform(columns[block.name]) for block in vocabularies)
    joined = sparse.hstack([sparse.csr_array(X), *words], format="csr", dtype=np.float64)
    joined.sort_indices()
    joined.indices, joined.indptr = sparse.safely_cast_index_arrays(joined)
    return joined


def row_features(data: MultiLabelData, rows: Ints, vocabularies: Sequence[TextFeatures]) -> Matrix:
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
