"""A trained classifier, with all that it takes to bring new rows into the form of its training rows."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.encoding import NewRows, RowEncoder
from reliab_cli.datasets.files import shown, user_path
from reliab_cli.datasets.loading import read_new_rows
from reliab_cli.datasets.model import Column
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.frames import frame_table
from reliab_cli.datasets.table import stack
from reliab_cli.pipeline.classifying import label_scores, predictions
from reliab_cli.pipeline.decisions import DecisionRule, joined_tags, prediction_headings
from reliab_cli.pipeline.model_file import read_model, write_model
from reliab_cli.preprocessing.imputation import fill_absent_categories, has_missing, impute
from reliab_cli.preprocessing.text import TextFeatures, text_columns, with_words
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.errors import InputError

_FEWEST_BLOCK_ROWS = 100
_BLOCK_ROWS = 10_000
_BLOCK_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Model:
    """A trained classifier, with all that it takes to read new rows. `fit_model` and `load_model` make one.

    Attributes
    ----------
    method : str
        A built-in name, or ``module:Class``.
    estimator : object
        The fitted classifier.
    label_names : tuple of str
        In the order of the output's columns.
    feature_names : tuple of str
        The estimator's features: the encoded `columns`, then those of each column of text.
    columns : tuple of Column
        The columns that new rows need besides text, each with its `name`, its `type` (number, category, date
        or vector) and a category's `values`.
    fill : ndarray or None
        What stands in for a missing value of each feature. None if the estimator takes NaN.
    is_sparse : bool
        The form in which the estimator met its training rows, and so meets all others.
    vocabularies : tuple
        The blocks of text features, each with its column's `name`, its `kind` and its `feature_names`.
    text_names : tuple of str
        The columns of text that new rows need.
    id_name : str or None
        The column that names the rows.
    thresholds : ndarray or None
        With a `cut`, the score that each label must exceed. None if the estimator decides.

    Examples
    --------
    >>> import pandas as pd
    >>> from reliab_cli import fit_model
    >>> notes = pd.DataFrame({"note": ["frog croaks", "newt swims"] * 5, "seen": ["frog", "newt;water"] * 5})
    >>> model = fit_model((notes, {"labels": "seen", "text": "note"}), "br-l2")
    >>> model.label_names
    ('frog', 'newt', 'water')
    >>> model.predict(["A newt!", "It croaks."], tags=True)["tags"].tolist()
    ['newt;water', 'frog']
    """

    method: str
    estimator: Any = field(repr=False)
    label_names: tuple[str, ...]
    columns: tuple[Column, ...] = field(repr=False)
    fill: Floats | None = field(repr=False)
    is_sparse: bool = field(repr=False)
    # A model of format 1 inside a user's own class is restored without the fields that have a default.
    vocabularies: tuple[TextFeatures, ...] = field(default=(), repr=False)
    id_name: str | None = None
    _sample: Matrix | None = field(default=None, repr=False)  # training rows, to try a stored copy on
    thresholds: Floats | None = field(default=None, repr=False)

    @property
    def feature_names(self) -> tuple[str, ...]:
        words = (name for block in self.vocabularies for name in block.feature_names)
        return (*(name for column in self.columns for name in column.encoded_names), *words)

    @property
    def text_names(self) -> tuple[str, ...]:
        return text_columns(self.vocabularies)

    def predict(
        self,
        rows: str | os.PathLike[str] | pd.DataFrame | ArrayLike,
        *,
        top_k: int | None = None,
        at_least: int | None = None,
        threshold: float | None = None,
        tags: bool = False,
    ) -> pd.DataFrame:
        """Predict labels and scores for new rows, as `reliab predict` writes them.

        Each row is read by the stored `columns`. A category that training never saw is none of the known
        ones, with a warning.

        Parameters
        ----------
        rows : path, str, DataFrame, matrix or list of str
            A file, a catalogue name or a DataFrame, whose columns are matched by name; a dense or sparse
            matrix with the columns of `feature_names`; or texts, if the model needs only one column.
        top_k : int, optional
            Set the K labels of the highest scores. With `threshold`, at most K.
        at_least : int, optional
            Where fewer than K labels are set, add those of the highest scores.
        threshold : float, optional
            Set the labels whose score is at least this, in place of the method's own decision.
        tags : bool, default=False
            Add a column ``tags`` with the labels that are set, joined with ``;``.

        Returns
        -------
        DataFrame
            The id, if the model and the rows have one; a 0/1 column for each label; and a ``<label>_score``
            column for each. It has the index of `rows`, if that has one.
        """
        rule, encoder = DecisionRule(top_k, at_least, threshold), self._encoder(ReadOptions())
        if isinstance(rows, str | os.PathLike):
            blocks = read_new_rows(rows if isinstance(rows, str) else Path(rows), encoder)
        elif (frame := self._as_frame(rows)) is not None:
            blocks = encoder.from_tables([frame_table(frame, Path("DataFrame"), encoder.options)])
        else:
            blocks = iter([NewRows(self._checked_matrix(rows))])
        answer = pd.concat(self._answers(blocks, rule, self.id_name, tags), ignore_index=True)
        for warning in encoder.warnings:
            warnings.warn(warning, stacklevel=2)
        return answer.set_axis(rows.index) if isinstance(rows, pd.DataFrame | pd.Series) else answer

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> list[str]:
        """Write the file that `reliab fit` would, for `load_model` and `reliab predict`.

        Parameters
        ----------
        path : path
            An earlier model there is replaced, once a stored copy has been seen to predict as this one does.
        force : bool, default=False
            Also replace a file that is no model.

        Returns
        -------
        list of str
            The types that `load_model` must be told to `trust`. A built-in method needs none.
        """
        return write_model(self, user_path(path), self._trial_rows(), force)

    def answer(self, X: Matrix, rule: DecisionRule | None = None) -> tuple[Floats, Bools]:
        """Return the scores and the predictions, for a matrix with the columns of `feature_names`."""
        rule, scores = rule or DecisionRule(), self.scores(X)
        return scores, rule.apply(scores, self._decisions(X, scores) if rule.asks_method else None)

    def scores(self, X: Matrix) -> Floats:
        """Return each label's score, for a matrix with the columns of `feature_names`."""
        return label_scores(self.estimator, self.prepare(X), len(self.label_names))

    def _trial_rows(self) -> Matrix:
        if self._sample is not None:
            return self._sample
        return np.zeros((1, len(self.feature_names))) if self.fill is None else self.fill[None]

    def _encoder(self, options: ReadOptions) -> RowEncoder:
        """Make an encoder whose blocks are small as dense arrays, however many features there are."""
        n_words = sum(len(block.feature_names) for block in self.vocabularies)
        width = len(self.feature_names) - self.is_sparse * n_words + 2 * len(self.label_names)
        options = replace(options, text=self.text_names, id=options.id or self.id_name)
        return RowEncoder(
            self.columns, options, min(_BLOCK_ROWS, max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // width))
        )

    def _answers(
        self, blocks: Iterable[NewRows], rule: DecisionRule, id_name: str | None, tags: bool
    ) -> Iterator[pd.DataFrame]:
        labels = self.label_names
        for rows in blocks:
            headings = prediction_headings(labels, None if rows.ids is None else id_name, tags)
            X = with_words(rows.X, self.vocabularies, rows.texts) if rows.texts else rows.X
            scores, decided = self.answer(X, rule)
            parts: list[Any] = [] if rows.ids is None else [pd.Series(rows.ids)]
            parts += [pd.DataFrame(decided.astype(np.int64)), pd.DataFrame(scores)]
            parts += [pd.Series(joined_tags(decided, labels))] if tags else []
            yield pd.concat(parts, axis=1).set_axis(headings, axis=1)

    def _decisions(self, X: Matrix, scores: Floats) -> Bools:
        if self.thresholds is None:
            return predictions(self.estimator, self.prepare(X), len(self.label_names))
        return scores > self.thresholds

    def _as_frame(self, rows: Any) -> pd.DataFrame | None:
        if isinstance(rows, pd.DataFrame):
            return rows
        is_flat = isinstance(rows, list | tuple) and all(isinstance(row, str) for row in rows)
        if len(self.text_names) == 1 and (is_flat or getattr(rows, "ndim", None) == 1):
            return pd.DataFrame({self.text_names[0]: list(rows)})
        return None

    def _checked_matrix(self, rows: Any) -> Matrix:
        X = sparse.csr_array(rows) if sparse.issparse(rows) else np.asarray(rows, dtype=np.float64)
        if X.shape[1:] != (len(self.feature_names),):
            text = f", or a DataFrame with {shown(self.text_names[0])}" if self.vocabularies else ""
            raise InputError(
                f"The rows have shape {X.shape}, but the model needs a matrix with its "
                f"{len(self.feature_names)} `feature_names` as columns{text}."
            )
        return X

    def prepare(self, X: Matrix) -> Matrix:
        """Return a copy of X in the form that the estimator takes. The estimator is free to change it."""
        filled = fill_absent_categories(X, self.columns)
        if self.fill is not None and has_missing(filled):
            filled = impute(filled, self.fill)
        dense = not self.is_sparse or has_missing(filled)
        if dense and sparse.issparse(X):
            limits.CELLS.check(X.shape[0] * X.shape[1], f"The rows, which {self.method} needs dense")
        prepared = stack([filled], axis=0, dense=dense)
        return prepared.copy() if np.may_share_memory(_values(prepared), _values(X)) else prepared


def _values(X: Matrix) -> Floats:
    return X if isinstance(X, np.ndarray) else X.data


def predict_file(
    model: Model,
    source: str,
    options: ReadOptions,
    rule: DecisionRule,
    tags: bool,
    data_dir: Path | None,
    warn: Callable[[str], None],
) -> Iterator[pd.DataFrame]:
    """Predict a block of rows at a time. An id in `options` must be there, unlike the model's."""
    encoder = model._encoder(options)
    id_name = encoder.options.id

    def blocks() -> Iterator[NewRows]:
        for number, rows in enumerate(read_new_rows(source, encoder, data_dir)):
            if id_name is not None and rows.ids is None and not number:
                if options.id is not None:
                    raise InputError(f"--id names {shown(id_name)}, but {source} has no such column.")
                warn(
                    f"{source} has no column {shown(id_name)}, so the output has no ids. --id names another."
                )
            yield rows

    yield from model._answers(blocks(), rule, id_name, tags)
    for warning in encoder.warnings:
        warn(warning)


def load_model(path: str | os.PathLike[str], *, trust: Sequence[str] = ()) -> Model:
    """Open a model that `reliab fit` or `Model.save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : path
        The model's file. Opening it runs no code, except that of the types in `trust`.
    trust : list of str, optional
        Types that skops may load although it does not know them, such as ``"my_file.MyClassifier"``. Their
        modules are imported. A model of a built-in method needs none.

    Returns
    -------
    Model
        It has ``predict(rows)``, ``save(path)``, `label_names`, `feature_names` and the fitted `estimator`.

    Raises
    ------
    InputError
        If the file is damaged, foreign, of a newer format, or in need of more trust.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from reliab_cli import fit_model, load_model
    >>> with TemporaryDirectory() as folder:
    ...     trust = fit_model("emotions", "mlknn").save(f"{folder}/emotions.reliab")
    ...     model = load_model(f"{folder}/emotions.reliab", trust=trust)
    >>> model.method, model.predict("emotions").shape
    ('mlknn', (593, 12))
    """
    return read_model(user_path(path), [trust] if isinstance(trust, str) else trust, Model)
