"""A trained model as users see it, and `load_model`."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd
from numpy.typing import ArrayLike

from reliab_cli.datasets.files import user_path
from reliab_cli.datasets.options import OPTION_NAMES, ReadOptions
from reliab_cli.pipeline.decisions import DecisionRule, with_text_cells
from reliab_cli.pipeline.fitted_pipeline import FittedPipeline
from reliab_cli.pipeline.model_file import read_model, write_model
from reliab_cli.pipeline.predicting import Predictor, read_rows, row_encoder
from reliab_cli.utils.errors import InputError, suggestion

Rows: TypeAlias = (
    str | os.PathLike[str] | pd.DataFrame | Mapping[str, Any] | Sequence[Mapping[str, Any]] | ArrayLike
)


@dataclass(frozen=True, eq=False)
class Model(FittedPipeline):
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
    labels_per_row : {"any", "at least one", "one"}
        How many labels every training row had, and so how many `predict` sets by default.
    has_many_labels : bool
        Whether `predict` lists each row's tags and their scores, in place of two columns for each label.
        That is so with more than 1,000 labels.
    quality : dict or None
        The figures that `fit` printed, in the form that `evaluate` returns. None if it measured none.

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

    def predict(
        self,
        rows: Rows,
        *,
        top_k: int | None = None,
        at_least: int | None = None,
        threshold: float | None = None,
        precision: float | None = None,
        tags: bool = False,
        explain: bool = False,
    ) -> pd.DataFrame:
        """Predict labels and scores for new rows, as `reliab predict` writes them.

        Each row is read by the stored `columns`. A category that training never saw is none of the known
        ones, with a warning.

        Parameters
        ----------
        rows : path, str, DataFrame, dict, list of dict, matrix or list of str
            A file, a catalogue name, a DataFrame or a dict for each row, whose columns are matched by name; a
            dense or sparse matrix with the columns of `feature_names`; a list with a file, a DataFrame or a
            matrix for each view; or texts, if the model needs only one column.
        top_k : int, optional
            Set the K labels of the highest scores. With `threshold`, at most K.
        at_least : int, optional
            Where fewer than K labels are set, add those of the highest scores.
        threshold : float, optional
            Set the labels whose score is at least this, in place of the method's own decision.
        precision : float, optional
            Set only so many labels that this share of them was right on held-out rows. Adds a column
            ``review``, which is 1 where a row has a likely label that is not set, or no known input.
        tags : bool, default=False
            Add a column ``tags`` with the labels that are set, joined with ``;``.
        explain : bool, default=False
            Add a column ``explanation`` with the words and columns that raised each set label's score most.

        Returns
        -------
        DataFrame
            The id, if the model and the rows have one; a 0/1 column for each label; and a ``<label>_score``
            column for each. It has the index of `rows`, if that has one. If the model `has_many_labels`, the
            id is followed by ``tags``, best first, and by their ``scores``, each joined with ``;``.
        """
        rule, encoder = DecisionRule(top_k, at_least, threshold, precision), row_encoder(self, ReadOptions())
        predictor = Predictor(self, rule, tags=tags, explain=explain)
        tables = list(map(with_text_cells, predictor.tables(read_rows(self, rows, encoder), self.id_name)))
        answer = tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True)
        for warning in (*predictor.notes, *encoder.warnings, *predictor.warnings):
            warnings.warn(warning, stacklevel=2)
        return answer.set_axis(rows.index) if isinstance(rows, pd.DataFrame | pd.Series) else answer

    def evaluate(
        self,
        rows: Any,
        *,
        against: "Model | None" = None,
        top_k: int | None = None,
        at_least: int | None = None,
        threshold: float | None = None,
        precision: float | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """Score the model on rows with true labels, as `reliab evaluate --json` does.

        Parameters
        ----------
        rows : path, str, DataFrame, list of dict or tuple
            A table that holds its labels as the training data did; or ``(rows, Y)``, with any rows that
            `predict` takes. Rows that repeat training rows are left out, with a warning.
        against : Model, optional
            Another model, to compare on the same rows.
        top_k, at_least, threshold, precision : optional
            Choose the labels that are set, as in `predict`.
        **options
            Arguments of `load_dataset`, such as `labels` where the table holds them otherwise.

        Returns
        -------
        dict
            `metrics` and their 95% `intervals`; each of the `labels` with its precision, recall, F1 and
            support; the `confusions`; the `baseline` and, if given, `against`, each with its own metrics and
            the model's `differences` from them; and `errors`, a DataFrame of the wrong rows, the worst first.
        """
        from reliab_cli.pipeline.evaluation import evaluate_model  # prediction has no need of the metrics
        from reliab_cli.pipeline.label_errors import wrong_rows

        if unknown := sorted(options.keys() - {*OPTION_NAMES, "data_dir"}):
            raise InputError(f"evaluate has no option {unknown[0]!r}. {suggestion(unknown[0], OPTION_NAMES)}")
        rule = DecisionRule(top_k, at_least, threshold, precision)
        found = evaluate_model(self, rows, rule, options, (against.method, against) if against else None)
        for note in found.notes:
            warnings.warn(f"{found.data.name}: {note}", stacklevel=2)
        return {**found.quality, "errors": wrong_rows(found.scored, found.data)}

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
        return write_model(self, user_path(path), self._rows_to_check(), force)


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
        It has ``predict(rows)``, ``evaluate(rows)``, ``save(path)``, `label_names` and the `estimator`.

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
