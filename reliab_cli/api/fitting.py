"""From data and a method, as a user names them, to a trained model."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

from reliab_cli.datasets.checks import checks_affecting_scores
from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.datasets.objects import as_dataset
from reliab_cli.methods import registry
from reliab_cli.methods.spec import build_estimator
from reliab_cli.pipeline.decisions import prediction_headings
from reliab_cli.pipeline.model import Model
from reliab_cli.pipeline.training import Trainer
from reliab_cli.utils.errors import InputError


def fit_model(
    data: Any,
    method: Any,
    *,
    params: Mapping[str, Any] | None = None,
    seed: int = 0,
    cut: str | None = None,
    **options: Any,
) -> Model:
    """Train a multi-label classifier on all rows, as `reliab fit` does.

    Parameters
    ----------
    data : object
        ``(X, Y)``; a DataFrame, a path or a catalogue name, alone or as ``(data, options)``; or what
        `load_dataset` returns. The warnings of data that is read here are issued.
    method : str or estimator
        A classifier of ``reliab methods``, ``module:Class``, or an estimator, of which a copy is fitted.
    params : dict, optional
        The method's parameters.
    seed : int, default=0
        The method's `random_state`, unless it has one.
    cut : {"micro_f1", "macro_f1"}, optional
        Decide by thresholds that are learnt from held-out scores: one for all labels, or one for each.
    **options
        Arguments of `load_dataset`, such as `labels`, `text` and `id`.

    Returns
    -------
    Model
        It has ``predict(rows)``, ``save(path)``, `label_names`, `feature_names` and the fitted `estimator`.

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
    loaded = as_dataset(data, None, "multilabel", **options)
    assert isinstance(loaded, MultiLabelData)
    prediction_headings(loaded.label_names, loaded.id_name)  # a clash is better known before the fit
    notes = () if isinstance(data, MultiLabelData) else loaded.notes
    for note in (*notes, *checks_affecting_scores(loaded)):
        warnings.warn(f"{loaded.name}: {note}", stacklevel=2)
    given = dict(params or {})
    if isinstance(method, str):
        name, objects = registry.canonical_name(method), {}
    else:
        name = _name_of(method if inspect.isclass(method) else type(method))
        objects = {name: method}
    trainer = Trainer(
        name, lambda offered, setting: build_estimator(name, given, offered, objects), seed, cut
    )
    return trainer.train(loaded, warn=warnings.warn)[0]


def _name_of(kind: type) -> str:
    """A built-in class goes by its name, under which it is stored as plain arrays."""
    home = (kind.__module__, kind.__qualname__)
    names = (name for name, method in registry.METHODS.items() if (method.module, method.attribute) == home)
    return next(names, ":".join(home))
