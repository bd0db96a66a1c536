"""The multi-label metrics as functions of sums over rows, so that a thousand resamples cost little."""

from collections.abc import Callable
from typing import Any

import numpy as np

from reliab_cli.metrics import multilabel
from reliab_cli.metrics.outcome import DEFAULT_CONVENTION, Outcome, ratio
from reliab_cli.utils.arrays import Bools, Floats, Ints

_RANKING = ("average_precision", "one_error", "coverage", "ranking_loss")


class _RowWiseOutcome(Outcome):
    """Makes a ranking metric return each row's value, with NaN for a row that does not count."""

    def mean_over_ranked_rows(self, values: Floats | Bools | Ints) -> Any:
        return np.where((self.n_true > 0) & (self.n_true < self.n_known(axis=1)), values, np.nan)


def metrics_from_sums(
    Y: Bools,
    scores: Floats,
    predictions: Bools,
    observed: Bools | None,
    sums: Callable[[Any], Floats],
    never_right: Bools | bool = False,
) -> dict[str, Floats]:
    """Compute each metric, under the default convention, for each of k weightings of the rows.

    sums: turns a table (n, m) into its k weighted sums over the rows, (k, m).
    never_right: the rows that subset accuracy counts as wrong, whatever is predicted.
    """
    outcome = _RowWiseOutcome(Y, scores, predictions, DEFAULT_CONVENTION, observed)
    Y, predictions, n_known = outcome.Y, outcome.predictions, outcome.n_known(axis=1)
    found, true, predicted = sums(Y & predictions), sums(Y), sums(predictions)
    n_found, n_true, n_predicted = found.sum(axis=1), true.sum(axis=1), predicted.sum(axis=1)
    label_f1 = np.where(true > 0, ratio(2 * found, true + predicted, 0.0), 0.0)
    is_right = (predictions == Y).all(axis=1) & np.logical_not(never_right)
    by_row = {name: getattr(multilabel, name)(outcome) for name in _RANKING} | {
        "subset_accuracy": np.where(n_known > 0, is_right, np.nan),
        "example_f1": multilabel.f1_along(outcome, axis=1),
    }
    values = np.column_stack(list(by_row.values()))
    means = ratio(sums(np.nan_to_num(values)), sums(~np.isnan(values)), np.nan)
    return {
        "micro_f1": np.where(n_true > 0, ratio(2 * n_found, n_true + n_predicted, 0.0), np.nan),
        "macro_f1": ratio(label_f1.sum(axis=1), (true > 0).sum(axis=1), np.nan),
        "micro_precision": ratio(n_found, n_predicted, np.nan),
        "micro_recall": ratio(n_found, n_true, np.nan),
        **dict(zip(by_row, means.T, strict=True)),
        "hamming_loss": ratio(n_true + n_predicted - 2 * n_found, sums(n_known[:, None])[:, 0], np.nan),
    }
