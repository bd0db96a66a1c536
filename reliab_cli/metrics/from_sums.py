"""The multi-label metrics as functions of sums over rows, so that a thousand resamples cost little."""

from collections.abc import Callable
from typing import Any

import numpy as np

from reliab_cli.metrics import multilabel
from reliab_cli.metrics.metric_registry import TOP_OF_RANKING, require_metric
from reliab_cli.metrics.outcome import DEFAULT_CONVENTION, Outcome, ratio
from reliab_cli.numerics.label_tables import count_true
from reliab_cli.utils.arrays import Bools, Floats, Ints, LabelTable
from reliab_cli.utils.shortlist import Shortlist

_RANKING = ("average_precision", "one_error", "coverage", "ranking_loss")
_LABELS_AT_ONCE = 1000


class _RowWiseOutcome(Outcome):
    """Makes a ranking metric return each row's value, with NaN for a row that does not count."""

    def mean_over_ranked_rows(self, values: Floats | Bools | Ints) -> Any:
        return np.where((self.n_true > 0) & (self.n_true < self.n_known(axis=1)), values, np.nan)


def metrics_from_sums(
    Y: LabelTable,
    scores: Floats | Shortlist,
    predictions: LabelTable,
    observed: Bools | None,
    sums: Callable[[Any], Floats],
    never_right: Bools | bool = False,
) -> dict[str, Floats]:
    """Compute each metric, under the default convention, for each of k weightings of the rows.

    Of a shortlist only the top is judged, by precision and nDCG at k.

    sums: turns a table (n, m) into its k weighted sums over the rows, (k, m).
    never_right: the rows whose true labels are all outside Y. Subset accuracy counts them as wrong, and so
    do the metrics of a shortlist's top.
    """
    outcome = _RowWiseOutcome(Y, scores, predictions, DEFAULT_CONVENTION, observed)
    Y, predictions, n_known = outcome.Y, outcome.predictions, outcome.n_known(axis=1)
    totals: Any = 0
    for start in range(0, outcome.n_labels, _LABELS_AT_ONCE):
        some = slice(start, start + _LABELS_AT_ONCE)
        found, true, predicted = map(
            sums, (Y[:, some] * predictions[:, some], Y[:, some], predictions[:, some])
        )
        label_f1 = np.where(true > 0, ratio(2 * found, true + predicted, 0.0), 0.0)
        totals = totals + np.array(
            [each.sum(axis=1) for each in (found, true, predicted, label_f1, true > 0)]
        )
    n_found, n_true, n_predicted, total_f1, n_occurring = totals
    is_right = (count_true(predictions != Y, axis=1) == 0) & np.logical_not(never_right)
    ranking = ("one_error", *TOP_OF_RANKING) if isinstance(scores, Shortlist) else _RANKING
    by_row: dict[str, Any] = {name: require_metric("multilabel", name).measure(outcome) for name in ranking}
    if isinstance(scores, Shortlist):
        by_row = {name: np.where(never_right, name == "one_error", each) for name, each in by_row.items()}
    by_row |= {
        "subset_accuracy": np.where(n_known > 0, is_right, np.nan),
        "example_f1": multilabel.f1_along(outcome, axis=1),
    }
    values = np.column_stack(list(by_row.values()))
    means = ratio(sums(np.nan_to_num(values)), sums(~np.isnan(values)), np.nan)
    return {
        "micro_f1": np.where(n_true > 0, ratio(2 * n_found, n_true + n_predicted, 0.0), np.nan),
        "macro_f1": ratio(total_f1, n_occurring, np.nan),
        "micro_precision": ratio(n_found, n_predicted, np.nan),
        "micro_recall": ratio(n_found, n_true, np.nan),
        **dict(zip(by_row, means.T, strict=True)),
        "hamming_loss": ratio(n_true + n_predicted - 2 * n_found, sums(n_known[:, None])[:, 0], np.nan),
    }
