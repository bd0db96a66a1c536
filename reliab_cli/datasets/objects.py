"""Make a data set from whatever a Python caller has at hand."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reliab_cli.datasets.dataset import KINDS, Dataset, MultiLabelData, MultiViewData
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.options import OPTION_NAMES
from reliab_cli.utils.errors import InputError, suggestion

_KEYS = ("task", "name", "test", "data_dir", *OPTION_NAMES)


def as_dataset(value: Any, name: str | None, task: str | None = None, **options: Any) -> Dataset:
    """Take a loaded data set, `(X, Y)`, `(source, options)`, `{"data": source, **options}` or a source.

    A source is what `load_dataset` takes. With no `name`, the data set keeps or gets its own.
    """
    if isinstance(value, Mapping):
        given = dict(value)
        if not (key := next((key for key in ("data", "path") if key in given), None)):
            raise InputError(
                f"{name or 'The data'}: a dict needs the key 'data', beside options such as 'labels'."
            )
        value, options = given.pop(key), options | given
    elif _is_pair(value):
        value, second = value
        options = options | (dict(second) if isinstance(second, Mapping) else {"labels": _as_labels(second)})
        if not isinstance(second, Mapping) and _are_texts(value):
            value, options = pd.DataFrame({"text": list(value)}), options | {"text": "text"}
    options = {key: option for key, option in options.items() if option is not None}
    if unknown := [str(key) for key in options if key not in _KEYS]:
        advice = suggestion(unknown[0], _KEYS)
        raise InputError(f"{name or 'The data'} has the unknown option {unknown[0]!r}. {advice}")
    options |= {key: option for key, option in (("name", name), ("task", task)) if option}
    if not isinstance(value, MultiLabelData | MultiViewData):
        return load_dataset(value, **options)
    name = options.get("name", value.name)
    if KINDS.get(options.get("task", value.task)) is not type(value):
        raise InputError(f"{name} is {value.task} data, but {options['task']} data is needed.")
    if late := sorted(options.keys() - {"name", "task", "data_dir"}):
        raise InputError(f"{name} is loaded already. Give {late[0]!r} to load_dataset.")
    return replace(value, name=name)


def _is_pair(value: Any) -> bool:
    """Tell a pair from two views, which are two paths, or a list of two matrices."""
    if not isinstance(value, tuple | list) or len(value) != 2:
        return False
    if isinstance(value, list):
        return isinstance(value[1], Mapping)
    return not isinstance(value[1], str | os.PathLike) or not isinstance(value[0], str | os.PathLike)


def _are_texts(X: Any) -> bool:
    is_flat = isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1
    return is_flat and any(isinstance(entry, str) for entry in X)


def _as_labels(Y: Any) -> Any:
    """Convert the Y of a pair. A list has an entry for each row: its 0/1 values, its tags or its class."""
    if not isinstance(Y, list | tuple):
        return Y
    entries = pd.Series(list(Y), dtype=object)
    if entries.map(lambda entry: isinstance(entry, list | tuple | np.ndarray)).all():
        values = [value for entry in Y for value in entry]
        if len(set(map(len, Y))) == 1 and all(value in (-1, 0, 1) for value in values):
            return np.array(Y, dtype=float)
    return entries.infer_objects()
