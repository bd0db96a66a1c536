"""From blocks of new rows to the table that `predict` returns, with its warnings."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reliab_cli.datasets.dataset import Column
from reliab_cli.datasets.encoding import NewRows, RowEncoder
from reliab_cli.datasets.files import shown
from reliab_cli.datasets.loading import read_new_rows
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.frames import frame_table, lists_table, records_table
from reliab_cli.datasets.table import stack
from reliab_cli.pipeline.decisions import (
    EXPLANATION,
    REVIEW,
    TAGS,
    DecisionRule,
    joined_tags,
    prediction_headings,
    prediction_table,
    shortlist_headings,
    shortlist_table,
)
from reliab_cli.pipeline.fitted_pipeline import FittedPipeline
from reliab_cli.preprocessing.text import check_encoder, has_known_words, with_words
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.shortlist import SHORTLIST_LENGTH, Shortlist

_FEWEST_BLOCK_ROWS = 100
_BLOCK_ROWS = 10_000
_BLOCK_CELLS = 2_000_000
_RECORDS, _TEXTS = Path("The list of rows"), Path("The list of texts")


def row_encoder(model: FittedPipeline, options: ReadOptions) -> RowEncoder:
    """Make an encoder whose blocks of rows and of answers are small, however wide the model is."""
    check_encoder(model.vocabularies, options.encoder)
    n_answers = 2 * (SHORTLIST_LENGTH if model.has_many_labels else len(model.label_names))
    n_dense = model.n_encoded if model.is_sparse else model.n_features
    stays_sparse = model.is_sparse and model.fill is not None  # NaN that nothing fills makes the rows dense
    size, sparse_size = (
        min(_BLOCK_ROWS, max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // (n_features + n_answers)))
        for n_features in (n_dense, 0 if stays_sparse else n_dense)
    )
    options = replace(options, text=model.text_names, id=options.id or model.id_name)
    return RowEncoder(model.columns, options, size, sparse_size)


def read_rows(
    model: FittedPipeline, rows: Any, encoder: RowEncoder, data_dir: Path | None = None
) -> Iterator[NewRows]:
    """Read anything that `Model.predict` takes."""
    if isinstance(rows, str | os.PathLike):
        return read_new_rows(rows if isinstance(rows, str) else Path(rows), encoder, data_dir)
    if isinstance(rows := as_records(rows), list) and rows and isinstance(rows[0], Mapping):
        table = records_table(rows, _RECORDS, encoder.options)
        return encoder.from_tables([table])
    if isinstance(rows, list | tuple) and rows and (views := _read_views(model, rows, encoder)):
        return views
    is_flat = isinstance(rows, list | tuple) and all(isinstance(row, str) for row in rows)
    if len(model.text_names) == 1 and is_flat:
        return encoder.from_tables([lists_table({model.text_names[0]: list(rows)}, _TEXTS, encoder.options)])
    if len(model.text_names) == 1 and getattr(rows, "ndim", None) == 1:
        rows = pd.DataFrame({model.text_names[0]: list(rows)})
    if isinstance(rows, pd.DataFrame):
        return encoder.from_tables([frame_table(rows, Path("DataFrame"), encoder.options)])
    return encoder.blocks_of(_checked_matrix(model, rows))


def _read_views(model: FittedPipeline, rows: Sequence[Any], encoder: RowEncoder) -> Iterator[NewRows] | None:
    """Read a list with a file, a DataFrame or a matrix for each view. Return None for any other list."""
    from reliab_cli.datasets.in_memory import are_views, view_tables
    from reliab_cli.datasets.multilabel_views import joined_views

    # To a model of texts, a str is a text.
    if all(isinstance(row, os.PathLike) or (isinstance(row, str) and not model.text_names) for row in rows):
        return read_new_rows([Path(row) for row in rows], encoder)
    if not are_views(rows):
        return None
    if any(isinstance(view, pd.DataFrame) for view in rows):
        return encoder.from_tables([joined_views(view_tables(rows, encoder.options), encoder.options)[0]])
    if len({view.shape[0] for view in rows}) > 1:
        raise InputError("The views differ in their numbers of rows. Give each a row for every sample.")
    joined = stack(rows, axis=1, dense=not all(map(sparse.issparse, rows)))
    return encoder.blocks_of(_checked_matrix(model, joined))


def as_records(rows: Any) -> Any:
    """Turn a dict, or a collection of dicts, into a list of dicts. Anything else stays as it is."""
    if isinstance(rows, Mapping):
        values = list(rows.values())
        if all(isinstance(value, list) for value in values) and any(
            str in map(type, each) for each in values
        ):
            raise InputError(
                "A dict is one row, but its values are lists. Give a list of dicts, or a DataFrame."
            )
        return [rows]
    rows = list(rows) if isinstance(rows, Iterator) else rows
    if isinstance(rows, list | tuple) and any(isinstance(row, Mapping) for row in rows):
        if not all(isinstance(row, Mapping) for row in rows):
            raise InputError("Some of the rows are dicts, and others are not. Give a dict for each row.")
        return list(rows)
    return rows


def _checked_matrix(model: FittedPipeline, rows: Any) -> Matrix:
    X = sparse.csr_array(rows) if sparse.issparse(rows) else np.asarray(rows, dtype=np.float64)
    if X.shape[1:] != (model.n_features,):
        text = f", or a DataFrame with {shown(model.text_names[0])}" if model.text_names else ""
        raise InputError(
            f"The rows have shape {X.shape}, but the model needs a matrix with its "
            f"{model.n_features} `feature_names` as columns{text}."
        )
    return X


class Predictor:
    """One request for predictions. Its tables hold lists and dicts, which `with_text_cells` joins.

    notes: the warnings that are known before any row.
    """

    def __init__(
        self, model: FittedPipeline, rule: DecisionRule, *, tags: bool = False, explain: bool = False
    ) -> None:
        self.model, self.rule = model, rule
        if model.has_many_labels:
            rule.check_within_shortlist()
        extras = {
            TAGS: tags and not model.has_many_labels,
            REVIEW: rule.precision is not None,
            EXPLANATION: explain,
        }
        self.extras = [name for name, is_wanted in extras.items() if is_wanted]
        self._empty_texts: set[str] | None = None
        self.notes = model.precision_notes(rule)

    @property
    def warnings(self) -> list[str]:
        """List the warnings about the rows read so far."""
        return [
            f"the column {shown(name)} is empty in every row, so no label rests on its text. "
            "Check that the text is in that column."
            for name in sorted(self._empty_texts or ())
        ]

    def tables(self, blocks: Iterable[NewRows], id_name: str | None) -> Iterator[pd.DataFrame]:
        for rows in blocks:
            yield self._table(rows, None if rows.ids is None else id_name)

    def headings(self, id_name: str | None) -> list[str]:
        if self.model.has_many_labels:
            return shortlist_headings(id_name, self.extras)
        return prediction_headings(self.model.label_names, id_name, self.extras)

    def answer(self, rows: NewRows) -> tuple[Floats | Shortlist, Bools, Bools | None]:
        """Return the scores, the labels that are set and, for a wanted precision, the rows to review.

        With thousands of labels, a shortlist and its `decided` stand for the first two.
        """
        model, precision = self.model, self.rule.precision
        X = with_words(rows.X, model.vocabularies, rows.texts) if rows.texts else rows.X
        rule, to_review = self.rule if precision is None else DecisionRule(), None
        best = model.shortlist(X, rule) if model.has_many_labels else None
        scores, decided = model.answer(X, rule) if best is None else (best.scores, best.decided)
        if precision is not None:
            usual, is_known = decided, self._has_known_input(rows)
            # The scores of a row without known input say only how common each label is.
            decided = model.decisions_at_precision(scores, precision) & is_known[:, None]
            to_review = (usual & ~decided).any(axis=1) | ~is_known
        return scores if best is None else replace(best, decided=decided), decided, to_review

    def _table(self, rows: NewRows, id_name: str | None) -> pd.DataFrame:
        model, labels = self.model, self.model.label_names
        empty = {name for name, cells in zip(model.text_names, rows.texts, strict=False) if not any(cells)}
        self._empty_texts = empty if self._empty_texts is None else self._empty_texts & empty
        scores, decided, to_review = self.answer(rows)
        extras: dict[str, Any] = {} if to_review is None else {REVIEW: to_review.astype(np.int64)}
        if TAGS in self.extras:
            extras[TAGS] = joined_tags(decided, labels)
        if EXPLANATION in self.extras:
            from reliab_cli.pipeline.explanations import explain

            listed = scores.labels if isinstance(scores, Shortlist) else np.indices(decided.shape)[1]
            chosen = [each[is_set].tolist() for each, is_set in zip(listed, decided, strict=True)]
            extras[EXPLANATION] = explain(model, rows, chosen)
        extras = {name: extras[name] for name in self.extras}
        if isinstance(scores, Shortlist):
            self.headings(id_name)  # refuses an id with the name of one of the extras
            return shortlist_table(scores, labels, rows.ids, id_name).assign(**extras)
        return prediction_table(decided, scores, labels, rows.ids, id_name, extras)

    def _has_known_input(self, rows: NewRows) -> Bools:
        """Mark the rows with a number, a date, a category that training saw, or a word that it saw."""
        blank = _blank_features(self.model.columns)
        if isinstance(rows.X, np.ndarray):
            blank = np.pad(blank, (0, rows.X.shape[1] - len(blank)))  # a matrix may hold the words too
            is_known = (~np.isnan(rows.X) & (blank != rows.X)).any(axis=1)
        else:
            is_known = (abs(rows.X) > 0).sum(axis=1) > 0
        return is_known | has_known_words(self.model.vocabularies, rows.texts) if rows.texts else is_known


def _blank_features(columns: Sequence[Column]) -> np.ndarray:
    """Give each feature's value for an unseen category; NaN for the features of other columns."""
    values = [np.nan if column.values is None else column.neutral_value for column in columns]
    return np.repeat(values, [len(column.encoded_names) for column in columns]) if columns else np.zeros(0)
