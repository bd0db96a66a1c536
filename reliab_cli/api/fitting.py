"""From data and a method, as a user names them, to a trained model."""

import inspect
import warnings
from collections.abc import Mapping
from numbers import Integral
from time import perf_counter
from typing import Any

import pandas as pd

from reliab_cli.datasets.checks import checks_affecting_scores
from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.objects import as_dataset
from reliab_cli.estimators.multilabel.common.fit_context import started_at
from reliab_cli.methods import registry
from reliab_cli.methods.spec import build_estimator
from reliab_cli.pipeline.classifying import with_fine_tuning
from reliab_cli.pipeline.final_model import QualityPlan, fit_final_model, output_headings
from reliab_cli.pipeline.label_errors import doubtful_labels
from reliab_cli.pipeline.model import Model
from reliab_cli.pipeline.training import Trainer
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.threads import using_threads


def fit_model(
    data: Any,
    method: Any = "auto",
    *,
    params: Mapping[str, Any] | None = None,
    seed: int = 0,
    cut: str | None = None,
    test: Any = None,
    time: str | None = None,
    folds: int | None = None,
    fine_tune: bool = False,
    jobs: int | None = None,
    **options: Any,
) -> Model:
    """Train a multi-label classifier on all rows, as `reliab fit` does.

    Parameters
    ----------
    data : object
        ``(X, Y)``; a DataFrame, a path or a catalogue name, alone or as ``(data, options)``; or what
        `load_dataset` returns. The warnings of data that is read here are issued.
    method : str or estimator, default="auto"
        A classifier of ``reliab methods``, ``module:Class``, or an estimator, of which a copy is fitted.
    params : dict, optional
        The method's parameters.
    seed : int, default=0
        The method's `random_state`, unless it has one.
    cut : {"micro_f1", "macro_f1"}, optional
        Decide by thresholds that are learnt from held-out scores: one for all labels, or one for each.
    test : object, optional
        Rows with labels, as `evaluate` takes them. The model's `quality` is then that on these rows.
    time : str, optional
        A column of dates or numbers. The `quality` is then that on the latest fifth of the rows, from a model
        of the earlier ones.
    folds : int, optional
        The folds for the held-out scores, on which `quality` and ``predict(precision=...)`` rest. By default,
        those of "auto" or the `cut`, or else three. 0 saves their time.
    fine_tune : bool, default=False
        Also train the `encoder`, as one more member of "auto".
    jobs : int, optional
        Threads; by default, all cores. Without a budget, their number does not change the model.
    **options
        Arguments of `load_dataset`, such as `labels`, `text` and `id`.

    Returns
    -------
    Model
        It has ``predict(rows)``, ``evaluate(rows)``, ``save(path)``, `quality` and the fitted `estimator`.

    Raises
    ------
    InputError
        If the data cannot be read or the method cannot be built.

    Examples
    --------
    >>> from reliab_cli import fit_model, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = fit_model((data.X[:500], data.Y[:500]), "mlknn")
    >>> model.predict(data.X[500:], top_k=2).iloc[:, :6].sum(axis=1).unique().tolist()
    [2]
    """
    if cut not in (None, "micro_f1", "macro_f1"):
        raise InputError(f"cut is {cut!r}, but must be 'micro_f1' or 'macro_f1'.")
    if jobs is not None and (isinstance(jobs, bool) or not isinstance(jobs, Integral) or jobs < 1):
        raise InputError(f"jobs is {jobs!r}, but must be at least 1, or None for all cores.")
    start = perf_counter()
    params = with_fine_tuning(method, params or {}) if fine_tune else params
    plan, loaded = QualityPlan(folds, test=test, time=time), _loaded(data, options)
    output_headings(loaded)  # a clash is better known before the fit
    trainer = _trainer(method, params, seed, cut)
    with using_threads(jobs), started_at(start):
        return fit_final_model(trainer, loaded, plan, data, params or {}, options, warnings.warn)[0]


def review_labels(
    data: Any,
    method: Any = "auto",
    *,
    params: Mapping[str, Any] | None = None,
    seed: int = 0,
    folds: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """List the rows whose labels are probably wrong, the worst first, as `reliab review` does.

    Parameters
    ----------
    data : object
        What `fit_model` takes.
    method : str or estimator, default="auto"
        The classifier that scores each row without having seen it.
    params : dict, optional
        The method's parameters.
    seed : int, default=0
        The method's `random_state`, unless it has one, and that of the folds.
    folds : int, optional
        By default, the three of "auto", and five for another method.
    **options
        Arguments of `load_dataset`, such as `labels`, `text` and `id`.

    Returns
    -------
    DataFrame
        A line for each doubtful label: the row's id, or else its number from 1 as ``row``; the ``label``; its
        ``given`` value, 1 or 0; and its held-out ``score``.

    Examples
    --------
    >>> import pandas as pd
    >>> from reliab_cli import review_labels
    >>> notes = pd.DataFrame({"note": [f"{call} {n}0" for n in range(20) for call in ("croak", "splash")]})
    >>> notes["seen"] = ["frog", "newt"] * 19 + ["newt", "newt"]
    >>> found = review_labels(notes, "br-l2", labels="seen", text="note", tag_separator=";")
    >>> found[["row", "label", "given"]].sort_values("label").to_numpy().tolist()
    [[39, 'frog', 0], [39, 'newt', 1]]
    """
    plan, loaded = QualityPlan(folds, every_row=True), _loaded(data, options)
    scored = _trainer(method, params, seed).held_out_scores(loaded, plan.folds, warnings.warn)
    return doubtful_labels(scored, loaded)[0]


def _loaded(data: Any, options: Mapping[str, Any]) -> MultiLabelData:
    loaded = as_dataset(data, None, "multilabel", **options)
    assert isinstance(loaded, MultiLabelData)
    notes = () if isinstance(data, MultiLabelData) else loaded.notes
    for note in (*notes, *checks_affecting_scores(loaded)):
        warnings.warn(f"{loaded.name}: {note}", stacklevel=3)
    return loaded


def _trainer(method: Any, params: Mapping[str, Any] | None, seed: int, cut: str | None = None) -> Trainer:
    given = dict(params or {})
    if isinstance(method, str):
        name, objects = registry.canonical_name(method), {}
    else:
        name = _name_of(method if inspect.isclass(method) else type(method))
        objects = {name: method}
    return Trainer(name, lambda offered, setting: build_estimator(name, given, offered, objects), seed, cut)


def _name_of(kind: type) -> str:
    """Name the method. A built-in class gets its registered name, so it is stored as plain arrays."""
    home = (kind.__module__, kind.__qualname__)
    names = (name for name, method in registry.METHODS.items() if (method.module, method.attribute) == home)
    return next(names, ":".join(home))
