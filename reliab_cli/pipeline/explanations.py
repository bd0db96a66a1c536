"""Name the words and columns behind a label, by taking each out of the row and scoring the row again.

The method is asked only for scores, so this serves every classifier and every kind of text feature.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logit

from reliab_cli.datasets.dataset import Column
from reliab_cli.datasets.encoding import NewRows
from reliab_cli.pipeline.fitted_pipeline import FittedPipeline
from reliab_cli.preprocessing.text import with_words
from reliab_cli.preprocessing.tokenising import word_spans
from reliab_cli.utils.arrays import Floats
from reliab_cli.utils.errors import InputError

Causes = dict[str, list[str]]  # by label, the strongest first
Parts = tuple[int, ...]  # positions in a row's list of parts
Effect = dict[int, float]  # on each of a row's labels

MOST_CAUSES = 5
_LEAST_SHARE = 0.2  # of the strongest cause's effect
_NO_EFFECT = 1e-6  # rounding alone moves a score by less
_ONE_BY_ONE = 64  # a row with more parts is searched by taking out several at once
_N_BUNDLES, _N_FOLLOWED = 32, 6
_ROWS_AT_ONCE = 50
_CELLS_AT_ONCE = 4_000_000


@dataclass
class _RowPart:
    """A cell, or a word with all its places in one text."""

    name: str
    features: slice | None = None
    replacement: float = np.nan
    text: int = 0
    spans: list[tuple[int, int]] = field(default_factory=list)


@dataclass
class _Row:
    values: Floats
    texts: list[str]
    parts: list[_RowPart]
    labels: list[int]

    def without(self, removed: Parts) -> tuple[Floats, list[str]]:
        values, texts = self.values.copy(), list(map(list, self.texts))
        for part in map(self.parts.__getitem__, removed):
            if part.features:
                values[part.features] = part.replacement
            for start, end in part.spans:
                texts[part.text][start:end] = [" ", *[""] * (end - start - 1)]
        return values, list(map("".join, texts))


def explain(model: FittedPipeline, rows: NewRows, labels: Sequence[list[int]]) -> list[Causes]:
    """Find the causes of each row's labels, which are given by their positions."""
    if model.text_names and not rows.texts:
        raise InputError(
            "An explanation needs the texts themselves. Give a DataFrame or a file, not a matrix."
        )
    causes: list[Causes] = [{} for _ in labels]
    tagged = [at for at, of_row in enumerate(labels) if of_row]
    cells = _Cells(model.columns, is_sparse=sparse.issparse(rows.X))
    for start in range(0, len(tagged), _ROWS_AT_ONCE):
        chosen, batch = tagged[start : start + _ROWS_AT_ONCE], []
        for at in chosen:
            values = rows.X[at] if isinstance(rows.X, np.ndarray) else rows.X[[at]].toarray()[0]
            texts = [column[at] for column in rows.texts]
            parts = [*cells.parts(values), *_words(texts, model.text_names)]
            batch.append(_Row(values, texts, parts, labels[at]))
        for at, row, found in zip(chosen, batch, _strongest_parts(model, batch), strict=True):
            causes[at] = {model.label_names[label]: _names(row, found[label]) for label in row.labels}
    return causes


class _Cells:
    """Finds the cells of an encoded row that can be taken out."""

    def __init__(self, columns: Sequence[Column], *, is_sparse: bool) -> None:
        self.columns, self.is_sparse = columns, is_sparse
        self.starts = np.cumsum([0, *(len(column.encoded_names) for column in columns)])

    def parts(self, values: Floats) -> Iterator[_RowPart]:
        is_filled = ~np.isnan(values) & ((values != 0) | (not self.is_sparse))
        for position in np.unique(np.searchsorted(self.starts, np.flatnonzero(is_filled), "right") - 1):
            column, features = self.columns[position], slice(*self.starts[position : position + 2])
            cell = values[features]
            if column.values is None:
                is_plain = column.type == "number" and len(cell) == 1
                name = f"{column.name}={cell[0]:.6g}" if is_plain else column.name
                yield _RowPart(name, features, 0.0 if self.is_sparse else np.nan)
            elif len(cell) > 1 and cell.any():
                yield _RowPart(f"{column.name}={column.values[cell.argmax()]}", features, 0.0)
            elif len(cell) == 1 and cell[0] in (0, 1):
                # A tree takes a value halfway between the two for one of them, so the other value stands in.
                yield _RowPart(
                    f"{column.name}={column.values[int(cell[0])] or '(empty)'}", features, 1 - cell[0]
                )


def _words(texts: Sequence[str], columns: Sequence[str]) -> Iterator[_RowPart]:
    for number, (text, column) in enumerate(zip(texts, columns, strict=True)):
        words: dict[str, _RowPart] = {}
        for start, end in word_spans(text):
            name = f"{column}:{text[start:end]}" if len(texts) > 1 else text[start:end]
            words.setdefault(name.casefold(), _RowPart(name, text=number)).spans.append((start, end))
        yield from words.values()


def _strongest_parts(model: FittedPipeline, rows: list[_Row]) -> list[dict[int, list[int]]]:
    """Rank each row's parts for each of its labels.

    Where no single part is missed, as when several say the same, each is tried as the row's only part.
    """
    found = _search(model, rows, alone=False)
    open_rows = [at for at, by_label in enumerate(found) if not all(by_label.values())]
    for at, by_label in zip(
        open_rows, _search(model, [rows[at] for at in open_rows], alone=True), strict=True
    ):
        found[at] = {label: parts or by_label[label] for label, parts in found[at].items()}
    return found


def _search(model: FittedPipeline, rows: list[_Row], *, alone: bool) -> list[dict[int, list[int]]]:
    """Measure the effect of bundles of parts, and divide the strongest until they are single parts."""
    everything = [tuple(range(len(row.parts))) for row in rows]
    usual = list(_scores(model, [(row, everything[at] if alone else ()) for at, row in enumerate(rows)]))
    effects: list[dict[int, Effect]] = [{} for _ in rows]
    trials = [(at, bundle) for at, parts in enumerate(everything) for bundle in _divided(parts)]
    while trials:
        variants = [
            (rows[at], tuple({*everything[at]} - {*parts}) if alone else parts) for at, parts in trials
        ]
        bundles: dict[int, dict[Parts, Effect]] = {}
        for (at, parts), changed in zip(trials, _scores(model, variants), strict=True):
            drop = _drop(changed, usual[at]) if alone else _drop(usual[at], changed)
            effect = {label: drop[label] for label in rows[at].labels}
            if len(parts) == 1:
                effects[at][parts[0]] = effect
            else:
                bundles.setdefault(at, {})[parts] = effect
        trials = [
            (at, smaller)
            for at, tried in bundles.items()
            for parts in sorted({each for j in rows[at].labels for each in _best(tried, j, _N_FOLLOWED)})
            for smaller in _divided(parts)
        ]
    return [
        {j: _best(tried, j, MOST_CAUSES) for j in row.labels}
        for row, tried in zip(rows, effects, strict=True)
    ]


def _divided(parts: Parts) -> list[Parts]:
    size = 1 if len(parts) <= _ONE_BY_ONE else -(-len(parts) // _N_BUNDLES)
    return [parts[start : start + size] for start in range(0, len(parts), size)]


def _best(effects: dict[Any, Effect], label: int, most: int) -> list[Any]:
    ranked = sorted(effects, key=lambda key: -effects[key][label])[:most]
    return [
        key
        for key in ranked
        if effects[key][label] > max(_NO_EFFECT, _LEAST_SHARE * effects[ranked[0]][label])
    ]


def _drop(before: Floats, after: Floats) -> Floats:
    """Subtract scores; probabilities as log odds, in which a cause shows even where the label is certain."""
    both = np.nan_to_num(np.array([before, after]), posinf=1e300, neginf=-1e300)
    if both.min() >= 0 and both.max() <= 1:
        both = logit(both.clip(1e-9, 1 - 1e-9))
    return both[0] - both[1]


def _scores(model: FittedPipeline, variants: list[tuple[_Row, Parts]]) -> Iterator[Floats]:
    """Score each row without those of its parts."""
    width = len(model.label_names) + (len(variants[0][0].values) if variants else 0)
    width += 0 if model.is_sparse else len(model.feature_names)
    changed = (row.without(removed) for row, removed in variants)
    while batch := list(islice(changed, max(100, _CELLS_AT_ONCE // width))):
        values, texts = zip(*batch, strict=True)
        yield from model.scores(
            with_words(np.array(values), model.vocabularies, list(zip(*texts, strict=True)))
        )


def _names(row: _Row, chosen: list[int]) -> list[str]:
    """Name the parts. In a script without spaces, single characters that touch are joined into a word."""
    parts = [row.parts[at] for at in chosen]
    letters = [part for part in parts if part.spans and part.spans[0][1] - part.spans[0][0] == 1]
    names = []
    for part in parts:
        name = part.name
        if part in letters:
            text, pattern = row.texts[part.text], "".join(re.escape(each.name[-1]) for each in letters)
            runs = [run for run in re.findall(f"[{pattern}]+", text) if name[-1] in run]
            name = name[:-1] + max(runs, key=len) if not name[-1].isascii() else name
        names.append(name)
    return list(dict.fromkeys(names))
