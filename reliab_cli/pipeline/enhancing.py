"""Fitting any label enhancer, built in or a user's, and checking the label distributions that it returns."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from reliab_cli.estimators.label_enhancement.enhancer_base import Enhancer, normalised
from reliab_cli.numerics.matrices import as_dense
from reliab_cli.pipeline.classifying import accepted_input, label_scores
from reliab_cli.pipeline.seeding import seeded
from reliab_cli.preprocessing.imputation import fill_values, has_missing, impute
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError

_FORMS = (
    "fit(X, Y) that sets degrees_, or fit_transform(X, Y), or fit_predict(X, Y), or fit(X, Y) and then "
    "predict_proba(X) or transform(X)"
)
_FITTING = ("fit_transform", "fit_predict", "fit")  # in the order in which they are tried
_ROUNDING = 1e-5  # of a row's sum in float32


def check_enhancer(enhancer: Any) -> None:
    if not any(hasattr(enhancer, name) for name in _FITTING):
        raise InputError(f"{type(enhancer).__name__} is no label enhancer: it needs {_FORMS}.")


def enhancement_cost(enhancer: Any, n: int, d: int, q: int) -> Cost:
    """Estimate the cost of a fit. For a user's enhancer, assume a few passes over all pairs of rows."""
    if isinstance(enhancer, Enhancer):
        return enhancer._fit_cost(n, d, q)
    return Cost(n * n * (5e-8 + 1e-10 * d), 8 * (4 * n * d + 2 * min(n, 20_000) ** 2))


def recover_distributions(
    enhancer: Any, X: Matrix, Y: Bools, nominal_groups: Sequence[Sequence[int]], seed: int
) -> Floats:
    """Fit the enhancer on imputed copies of the data, and return (n, q) label distributions."""
    accepts = accepted_input(enhancer)
    if has_missing(X) and not accepts.allow_nan:
        X = impute(X, fill_values(X, nominal_groups))
    if has_missing(X) or not accepts.sparse:
        X = as_dense(X)
    with seeded(seed):
        source, answer = _fit_output(enhancer, X, Y)
    return _as_distributions(answer, Y.shape, f"{type(enhancer).__name__}.{source}")


def _fit_output(enhancer: Any, X: Matrix, Y: Bools) -> tuple[str, Any]:
    """Fit the enhancer. Return the name of the attribute or method that gave its output, and that output."""
    check_enhancer(enhancer)
    fitting = next(name for name in _FITTING if hasattr(enhancer, name))
    returned = getattr(enhancer, fitting)(X.copy(), Y.astype(np.int64))
    if hasattr(enhancer, "degrees_"):
        return "degrees_", enhancer.degrees_
    if fitting != "fit":
        return fitting, returned
    if hasattr(enhancer, "predict_proba"):
        return "predict_proba", label_scores(enhancer, X.copy(), Y.shape[1])
    if hasattr(enhancer, "transform"):
        return "transform", enhancer.transform(X.copy())
    raise InputError(f"{type(enhancer).__name__} gave no label distributions: it needs {_FORMS}.")


def _as_distributions(answer: Any, shape: tuple[int, ...], source: str) -> Floats:
    try:
        degrees = np.ascontiguousarray(as_dense(answer), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{source} gave a {type(answer).__name__}, but must give numbers.") from error
    if degrees.shape != shape:
        found = "None" if answer is None else f"the shape {degrees.shape}"
        raise InputError(
            f"{source} gave {found}, but must give {shape}: a row for each instance, a column for each label."
        )
    if (wrong := ~np.isfinite(degrees) | (degrees < 0)).any():
        row, label = np.argwhere(wrong)[0]
        raise InputError(
            f"{source} gave {degrees[row, label]:g} for label {label + 1} of row {row + 1}, but a degree "
            "must be finite and not negative."
        )
    gap = np.abs(degrees.sum(axis=1) - 1).max()
    if gap > _ROUNDING:
        warnings.warn(f"the rows of {source} do not sum to 1, so each is divided by its sum.", stacklevel=1)
    return degrees if gap < 1e-12 else normalised(degrees)
