"""Turn columns of text into features, which are learnt from the training rows.

Each column has several blocks of features. Every method gets the words and, with an encoder, the embedding.
Three more kinds are made only where they are wanted: "ngrams", for word pairs and character n-grams; "names",
for how well a text matches each label's name; and "tokens", for the encoder's own input.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.pretrained import Encoder, names_encoder
from reliab_cli.numerics.sparse_rows import as_sparse, side_by_side
from reliab_cli.preprocessing.embeddings import remember
from reliab_cli.preprocessing.encoder_features import Embedding, NameSimilarity, Tokens
from reliab_cli.preprocessing.imputation import fill_absent_categories, fill_values, has_missing, impute
from reliab_cli.preprocessing.vocabulary import NameOverlap, Vocabulary
from reliab_cli.utils.arrays import Bools, Ints, Matrix
from reliab_cli.utils.errors import InputError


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


# Stored models name these kinds.
_CLASSES: dict[str, Any] = {
    **dict.fromkeys(("words", "pairs", "characters", "old-words"), Vocabulary),
    **dict.fromkeys(("name-words", "name-characters"), NameOverlap),
    **{each.kind: each for each in (Embedding, NameSimilarity, Tokens)},
}


def restore_features(record: dict[str, Any]) -> TextFeatures:
    """Rebuild a block of features from a model's file. Raise ValueError if its values do not fit together."""
    kind = record.get("kind", "old-words")
    if kind not in _CLASSES or not isinstance(record["name"], str):
        raise ValueError("its text features are of an unknown kind")
    return _CLASSES[kind].from_record(record | {"kind": kind})


def text_columns(blocks: Iterable[TextFeatures]) -> tuple[str, ...]:
    """Name the columns of text that these features come from, each once."""
    return tuple(dict.fromkeys(block.name for block in blocks))


def wanted_kinds(data: MultiLabelData, estimators: Sequence[Any], takes_sparse: bool) -> frozenset[str]:
    """Collect the further kinds of features for these estimators.

    N-grams are ten times as many as words. That is too many for a dense matrix, and they drown the data's
    other columns in a method that does not know which is which.
    """
    asked = [kind for each in estimators for kind in getattr(each, "_wanted_text_kinds", ())]
    return frozenset(asked + ["ngrams"] * (takes_sparse and not data.X.shape[1]))


def model_encoder(blocks: Iterable[TextFeatures]) -> Encoder | None:
    """Return the name and the revision of the encoder that these features need, if they need one."""
    return next((block.encoder for block in blocks if isinstance(block, Embedding)), None)


def check_encoder(blocks: Iterable[TextFeatures], given: str | Path | None) -> None:
    """Refuse an `--encoder` for new rows that is not the one which the model was fitted with."""
    own = model_encoder(blocks)
    if given and not (own and names_encoder(given, own)):
        fitted = f"with the encoder {'@'.join(own)}" if own else "without an encoder"
        raise InputError(f"--encoder is {given}, but the model was fitted {fitted}. Leave the option out.")


def text_layout(blocks: Sequence[TextFeatures], first: int) -> list[dict[str, Any]] | None:
    """Say where each block lies in the matrix, for an estimator whose `fit` declares `text_blocks`."""
    layout = []
    for block in blocks:
        start, first = first, first + len(block.feature_names)
        encoder = {"encoder": block.encoder} if isinstance(block, Tokens) else {}
        layout.append({"kind": block.kind, "column": block.name, "start": start, "stop": first, **encoder})
    return layout or None


def learn_vocabularies(
    data: MultiLabelData, rows: Ints, wanted: frozenset[str] = frozenset()
) -> tuple[TextFeatures, ...]:
    """Learn the blocks of features of each column of text from these rows."""
    if data.encoder:
        # The encoder learns nothing here, so the other rows can be embedded along with these.
        remember(data.encoder, [text for column in data.texts for text in column])
    columns = zip(data.text_names, _texts(data, rows), strict=True)
    learnt = tuple(block for name, texts in columns for block in _learn_column(data, name, texts, wanted))
    vocabularies = [block for block in learnt if isinstance(block, Vocabulary)]
    if learnt and not data.X.shape[1] and not any(vocabulary.words for vocabulary in vocabularies):
        raise InputError(f"{data.name}: the training rows have no text, and no other feature.")
    return learnt


def _learn_column(
    data: MultiLabelData, name: str, texts: Sequence[str], wanted: frozenset[str]
) -> Iterator[TextFeatures]:
    for kind in ("words", "pairs", "characters") if "ngrams" in wanted else ("words",):
        yield Vocabulary.learn(name, texts, kind)
    if "names" in wanted:
        for kind in ("name-words", "name-characters"):
            yield NameOverlap.learn(name, texts, kind, data.label_names)
    if data.encoder:
        yield Embedding.learn(name, texts, data.encoder)
        if "names" in wanted:
            yield NameSimilarity.learn(name, texts, data.encoder, data.label_names)
        if "tokens" in wanted:
            yield Tokens.learn(name, data.encoder)


def has_known_words(vocabularies: Sequence[TextFeatures], texts: Sequence[Sequence[str]]) -> Bools:
    """Tell which rows have a word that training saw. An encoder knows any text that is not empty."""
    columns = dict(zip(text_columns(vocabularies), texts, strict=True))
    known = np.zeros(len(texts[0]), np.bool_)
    for block in vocabularies:
        if isinstance(block, Embedding):
            known |= np.array([bool(text.strip()) for text in columns[block.name]], np.bool_)
        elif isinstance(block, Vocabulary) and block.kind in ("words", "old-words"):
            known |= block.knows(columns[block.name])
    return known


def with_words(X: Matrix, vocabularies: Sequence[TextFeatures], texts: Sequence[Sequence[str]]) -> Matrix:
    """X, and after it the words of each column of text. With text, the matrix is sparse."""
    if not vocabularies:
        return X
    columns = dict(zip(text_columns(vocabularies), texts, strict=True))
    words = (block.transform(columns[block.name]) for block in vocabularies)
    joined = side_by_side([as_sparse(X), *words])
    joined.sort_indices()
    return joined


def row_features(data: MultiLabelData, rows: Ints, vocabularies: Sequence[TextFeatures]) -> Matrix:
    """Return these rows of `data.X`, followed by the words of their texts."""
    return with_words(data.X[rows], vocabularies, _texts(data, rows))


def all_features(data: MultiLabelData, wanted: frozenset[str] = frozenset()) -> Matrix:
    """Return the matrix of all rows, for work that holds none out. With text, it has no missing value."""
    if not data.texts:
        return fill_absent_categories(data.X, data.columns)
    rows = np.arange(data.n_rows)
    X = fill_absent_categories(row_features(data, rows, learn_vocabularies(data, rows, wanted)), data.columns)
    return impute(X, fill_values(X, data.nominal_groups)) if has_missing(X) else X


def _texts(data: MultiLabelData, rows: Ints) -> list[list[str]]:
    return [[column[row] for row in rows] for column in data.texts]
