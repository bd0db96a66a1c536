"""Fit anybody's multi-label classifier, and bring what it answers into one form."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import InputTags, get_tags
from sklearn.utils.validation import has_fit_parameter

from reliab_cli.preprocessing.imputation import fill_values, has_missing, impute
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.errors import InputError


def fit_and_predict(
    classifier: Any,
    X: Matrix,
    Y: Bools,
    X_test: Matrix,
    nominal_groups: Sequence[Sequence[int]],
    seed: int,
    observed: Bools | None = None,
) -> tuple[Floats, Bools]:
    """Label scores and predictions for `X_test`, whose rows play no part in imputing or fitting.

    observed: which entries of Y are known, for a classifier whose `fit` has that keyword.
    """
    accepts = accepted_input(classifier)
    missing = has_missing(X) or has_missing(X_test)
    if missing and not accepts.allow_nan:
        values = fill_values(X, nominal_groups)
        X, X_test, missing = impute(X, values), impute(X_test, values), False
    if missing or not accepts.sparse:  # scikit-learn's trees take NaN or sparse input, but not both
        X, X_test = _dense(X), _dense(X_test)
    seed_globally(seed)
    mask = {"observed": observed.copy()} if observed is not None else {}
    classifier.fit(
        X, Y.astype(np.int64), **(mask if mask and has_fit_parameter(classifier, "observed") else {})
    )
    return label_scores(classifier, X_test, Y.shape[1]), predictions(classifier, X_test, Y.shape[1])


def check_classifier(classifier: Any) -> None:
    # Some wrappers show predict_proba only once they are fitted, so the class counts too.
    def offers(name: str) -> bool:
        return hasattr(classifier, name) or hasattr(type(classifier), name)

    if not (offers("fit") and offers("predict") and (offers("predict_proba") or offers("decision_function"))):
        raise InputError(
            f"{type(classifier).__name__} is no classifier: it needs fit(X, Y), predict(X), and "
            "predict_proba(X) or decision_function(X)."
        )


def seed_globally(seed: int) -> None:
    """Make a method repeat even if it draws from the global generators."""
    random.seed(seed)
    np.random.seed(seed)


def accepted_input(estimator: Any) -> InputTags:
    try:
        return get_tags(estimator).input_tags
    except AttributeError:  # it does not descend from BaseEstimator
        return InputTags()


def label_scores(classifier: Any, X: Matrix, n_labels: int) -> Floats:
    source = "predict_proba" if hasattr(classifier, "predict_proba") else "decision_function"
    answer = getattr(classifier, source)(X)
    if isinstance(answer, list) and np.ndim(answer[0]) == 2:
        # An array for each label, with a column for each class that training saw.
        classes = getattr(classifier, "classes_", [(0, 1)] * len(answer))
        columns = [part[:, np.equal(seen, 1)].sum(axis=1) for part, seen in zip(answer, classes, strict=True)]
        answer = np.column_stack(columns)
    scores = _table(answer, (X.shape[0], n_labels), f"{type(classifier).__name__}.{source}")
    if np.isnan(scores).any():
        raise InputError(f"{type(classifier).__name__}.{source} returned NaN, which cannot be ranked.")
    return scores


def predictions(classifier: Any, X: Matrix, n_labels: int) -> Bools:
    source = f"{type(classifier).__name__}.predict"
    answer = _table(classifier.predict(X), (X.shape[0], n_labels), source)
    if (other := (answer != 0) & (answer != 1)).any():
        raise InputError(f"{source} must return 0 or 1 for each label, but returned {answer[other][0]}.")
    return answer.astype(bool)


def _table(answer: Any, shape: tuple[int, int], source: str) -> Floats:
    table = np.asarray(_dense(answer), dtype=np.float64)
    if table.shape != shape:
        raise InputError(
            f"{source} returned shape {table.shape}, but must return {shape}: a row for each instance "
            "and a column for each label."
        )
    return table


def _dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else X
