"""Rough time and memory of a fit, to order tasks and to keep them within a memory budget."""

from typing import Any

import numpy as np

from reliab_cli.arrays import Bools, Matrix
from reliab_cli.cost import Cost
from reliab_cli.multilabel.reliab import SoftmaxClassifier
from reliab_cli.numerics.propagation import GRAPH_BYTES
from reliab_cli.numerics.weka.bfgs import HISTORY_BYTES

# Seconds in float64 on one core: per non-zero of X in a product, per logit, and per number of a history.
_ENTRY, _LOGIT, _HISTORY = 1.3e-10, 1e-8, 1e-9
_SPLIT, _PAIR = 1e-8, 1e-7  # per row, label and tried feature of a tree; per pair of rows compared
_USUAL_ITERATIONS = 100


def estimate_cost(estimator: Any, X: Matrix, Y: Bools) -> Cost:
    """Judged by the parameters that the estimator has, so that users' estimators get a figure too."""
    (n, d), q = X.shape, Y.shape[1]
    entries = np.count_nonzero(X) if isinstance(X, np.ndarray) else X.nnz
    params = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    # Users' estimators may give these names other meanings.
    counts = {name: value for name, value in params.items() if isinstance(value, int) and value > 0}
    width = 4 if str(params.get("dtype")) == "float32" else 8
    iterations = min(counts.get("max_iter", _USUAL_ITERATIONS), _USUAL_ITERATIONS)
    if "n_landmarks" in counts:
        d = min(n, counts["n_landmarks"])
        entries = n * d
    memory = 60.0 * entries + 100.0 * n * q

    def seconds(n_models: float, share_of_rows: float, history: float) -> float:
        each = share_of_rows * (entries * _ENTRY + n * _LOGIT) + history * d * _HISTORY
        return n_models * iterations * each * width / 8

    if isinstance(estimator, SoftmaxClassifier):
        settings = np.prod([np.size(params.get(name, 0)) for name in ("tau", "beta", "ridge")])
        pairs = n * n / 2 if params.get("n_neighbors") is None else 50 * n
        time = seconds(3 * settings * (q + 1), 2 / 3, 10) + 20 * pairs * (q + 1) * _ENTRY * width / 8
        return Cost(time, memory + min(pairs * width, GRAPH_BYTES) + 30.0 * width * d * (q + 1))
    if trees := counts.get("n_trees", counts.get("n_estimators")):
        return Cost(trees * n * (q + 4) * d**0.5 * _SPLIT, memory + 4.0 * n * d + 100.0 * trees * n)
    if "n_neighbors" in counts:
        return Cost(n * n * (_PAIR + d * _ENTRY), memory + 2**29)
    n_models, share = float(q * np.size(params.get("ridge", 0))), 1.0
    if "n_chains" in counts:
        n_models, share = counts["n_chains"] * q, 0.63
    elif "n_subsets" in params:
        n_models = 10 * counts.get("n_subsets", 2 * q)
    elif "empty_pair_fault" in params:
        n_models, share = q * (q + 1) / 2, min(1.0, 12 * float(Y.mean()))
    histories = min(HISTORY_BYTES, 32 * 400 * 8 * (d + q))
    time = seconds(n_models, share, min(share, 0.5) * iterations)
    return Cost(time, memory + histories + 16.0 * n_models * d * min(1.0, 2 * share))
