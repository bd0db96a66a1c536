"""Check any multi-label classifier, and bring its scores and predictions into one form."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import InputTags, get_tags

from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.errors import InputError


def check_classifier(classifier: Any) -> None:
    # Some wrappers show predict_proba only once they are fitted, so the class counts too.
    def offers(name: str) -> bool:
        return hasattr(classifier, name) or hasattr(type(classifier), name)

    if not (offers("fit") and offers("predict") and (offers("predict_proba") or offers("decision_function"))):
        may_select = offers("fit") and not offers("predict")
        hint = " If it selects features, set the task multilabel-selection." if may_select else ""
        raise InputError(
            f"{type(classifier).__name__} is no classifier: it needs fit(X, Y), predict(X), and "
            f"predict_proba(X) or decision_function(X).{hint}"
        )


def holds_out_rows(classifier: Any) -> bool:
    """Tell whether the classifier learns its own thresholds from held-out rows, and so takes a `cut`."""
    return getattr(classifier, "_holds_out_rows", False) is True


def decides_at_one_half(classifier: Any) -> bool:
    """Tell whether the classifier predicts the labels whose `predict_proba` is at least 0.5."""
    return getattr(classifier, "_decides_at_one_half", False) is True


def gives_shortlists(classifier: Any) -> bool:
    """Tell whether a fitted classifier scores only each row's best labels, by its method `shortlist`."""
    return getattr(classifier, "_gives_shortlists", False) is True


def with_fine_tuning(method: Any, params: Mapping[str, Any]) -> dict[str, Any]:
    """Add the parameter that `--fine-tune` stands for, which only `auto` has."""
    if not (str(method).lower() == "auto" or holds_out_rows(method)):
        raise InputError("Only the method auto can fine-tune an encoder. Use auto, or leave --fine-tune out.")
    return {**params, "fine_tune": True}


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
    elif n_labels == 1 and np.shape(answer)[1:] == np.shape(getattr(classifier, "classes_", [[]])):
        # scikit-learn takes a single label for a column of classes, and gives a probability for each.
        answer = answer[:, np.equal(classifier.classes_, 1)].sum(axis=1)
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
    if shape[1] == 1 and table.ndim == 1:
        table = table[:, None]
    if table.shape != shape:
        raise InputError(
            f"{source} returned shape {table.shape}, but must return {shape}: a row for each instance "
            "and a column for each label."
        )
    return table


def _dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else X
