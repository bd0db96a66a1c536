"""Average the splits' scores for each data set, method and metric."""

from collections.abc import Sequence

import pandas as pd

from reliab_cli.experiment.store.results import Results

CELL = ["dataset", "method", "metric"]
SUMMARY_FORMAT = "%.10g"


def summarise(results: Results) -> pd.DataFrame:
    """Compute the mean and the sample standard deviation over the splits on which a metric is defined.

    Scores that are stale, or lack some of their splits, get no row.
    """
    summary = results.fresh().scores.groupby(CELL)["value"].agg(["mean", "std"])
    # The tests see what summary.csv shows, so that `reliab stats` on that file agrees with them.
    return summary.map(lambda value: float(SUMMARY_FORMAT % value)).astype(float).reset_index()


def spread_out(
    cells: pd.DataFrame, metric: str, datasets: Sequence[str], methods: Sequence[str], values: str = "mean"
) -> pd.DataFrame:
    """Pivot one metric of a long table to data sets (rows) by methods (columns), with NaN for gaps."""
    wide = cells[cells["metric"] == metric].pivot(index="dataset", columns="method", values=values)
    return wide.reindex(index=datasets, columns=methods).astype(float)
