"""How often `reliab stats` without --control finds a win among methods whose scores are all random."""

from collections import Counter

import click
import numpy as np
import pandas as pd
from measuring import show

from reliab_cli.stats.comparison import compare
from reliab_cli.stats.significance import bonferroni_dunn_cd

TESTS = ["nemenyi", "holm", "bonferroni-dunn", "wilcoxon"]
UNADJUSTED = "best as control"


def false_wins(n_methods, n_datasets, random):
    """Name the tests that find a difference in one random table."""
    comparison = compare(
        pd.DataFrame(random.random((n_datasets, n_methods))).add_prefix("m"), higher_is_better=True
    )
    pair_tests = comparison.ranking.post_hoc + comparison.wilcoxon
    found = {each.test for each in pair_tests if each.outcome in ("win", "loss")}
    if np.ptp([*comparison.ranking.mean_ranks.values()]) >= bonferroni_dunn_cd(n_datasets, n_methods, 0.05):
        found.add(UNADJUSTED)
    return found


@click.command(help=__doc__)
@click.option("--tables", default=2000, show_default=True, help="Random tables of each size.")
def main(tables):
    random, rows = np.random.default_rng(0), []
    for size in ((2, 11), (3, 12), (5, 15), (8, 20)):
        counts = Counter(test for _ in range(tables) for test in false_wins(*size, random))
        rows.append([*size, *(f"{counts[test] / tables:.1%}" for test in (*TESTS, UNADJUSTED))])
    show("Tables with a false win at α = 0.05", ["methods", "data sets", *TESTS, UNADJUSTED], rows)


if __name__ == "__main__":
    main()
