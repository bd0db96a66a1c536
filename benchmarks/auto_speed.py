"""`auto`'s CPU time against a random forest of 200 trees, and its scores against those of its revision 1.

The tables informed its design, and have up to 2,000 training rows. Small ones get more half splits.
With --boosting, it instead compares the boosted member with LightGBM at the same settings.
"""

from functools import partial
from typing import NamedTuple

import click
import numpy as np
from measuring import average_precision, halves, show, timed
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from threadpoolctl import threadpool_limits

from reliab_cli import AutoClassifier, evaluate, load_dataset
from reliab_cli.estimators.multilabel.auto.feature_relevance import correlation_strengths
from reliab_cli.estimators.multilabel.auto.tree_members import ScreenedBoosting
from reliab_cli.estimators.multilabel.boosted import import_lightgbm


class Table(NamedTuple):
    """The number of splits, and what revision 1 gave on them."""

    n_splits: int
    time_ratio: float  # to the classification forest
    average_precision: float
    micro_f1: float


TABLES = {
    "flags": Table(6, 1.1, 0.8257, 0.7770),
    "emotions": Table(6, 1.3, 0.8132, 0.7004),
    "gpositive-pseaac": Table(6, 1.7, 0.8527, 0.7375),
    "birds": Table(5, 0.9, 0.6790, 0.5667),
    "plant-go": Table(3, 2.0, 0.8997, 0.8067),
    "medical": Table(3, 2.6, 0.9027, 0.8188),
    "yeast": Table(2, 1.2, 0.7743, 0.6780),
    "enron": Table(2, 1.2, 0.7131, 0.6189),
    "slashdot": Table(1, 2.0, 0.7163, 0.5945),
}
METRICS = ["average_precision", "micro_f1"]
# On 0/1 labels the two forests split alike, but scikit-learn grows the second faster.
FORESTS = (
    RandomForestClassifier(200, random_state=0),
    RandomForestRegressor(200, max_features="sqrt", random_state=0),
)
LIGHTGBM = {
    **{"objective": "binary", "extra_trees": True, "learning_rate": 0.2, "num_leaves": 8, "max_bin": 31},
    **{"min_data_in_leaf": 3, "feature_fraction": 0.4, "lambda_l2": 1, "num_threads": 1, "verbosity": -1},
}


def measure(data, seed):
    """Return auto's seconds and scores on one split. On the first split, the forests' seconds follow."""
    train, test = np.array_split(np.random.default_rng(seed).permutation(len(data.Y)), 2)
    X, Y = data.X[train], data.Y[train]
    seconds, model = timed(lambda: AutoClassifier(random_state=seed).fit(X, Y))
    scores = model.predict_proba(data.X[test])
    figures = evaluate(data.Y[test], scores, scores > model.thresholds_, metrics=METRICS, convention="mulan")
    forests = [] if seed else [timed(partial(forest.fit, X, Y))[0] for forest in FORESTS]
    return [seconds, *figures.values()], forests


def against_forests(names):
    rows, figures = [], []
    for name in names:
        data, old = load_dataset(name), TABLES[name]
        splits = [measure(data, seed) for seed in range(old.n_splits)]
        (seconds, precision, f1), forests = np.mean([own for own, _ in splits], axis=0), splits[0][1]
        ratios = [old.time_ratio, *(seconds / forest for forest in forests)]
        figures.append(
            [seconds, *ratios, precision, precision - old.average_precision, f1, f1 - old.micro_f1]
        )
        rows.append([name, (len(data.Y) + 1) // 2])
    formats = [".1f"] * 4 + [".3f", "+.4f"] * 2
    rows, figures = [*rows, ["mean", ""]], [*figures, np.mean(figures, axis=0)]
    headers = [
        "data",
        "rows",
        "CPU seconds",
        "revision 1 / forest",
        "auto / forest",
        "auto / regression forest",
    ]
    show(
        "auto against a random forest",
        [*headers, "average precision", "change", "micro-F1", "change"],
        [[*row, *map(format, values, formats)] for row, values in zip(rows, figures, strict=True)],
    )


def lightgbm_scores(X, Y, X_test):
    lightgbm, columns = import_lightgbm(), []
    for y, strengths in zip(Y.T, correlation_strengths(sparse.csr_array(X), Y), strict=True):
        kept = np.argsort(-strengths, kind="stable")[:64]
        train, test = (sparse.csr_array(rows[:, kept]).toarray() for rows in (X, X_test))
        columns.append(lightgbm.train(LIGHTGBM, lightgbm.Dataset(train, y), 40).predict(test))
    return np.column_stack(columns)


def own_scores(X, Y, X_test):
    return ScreenedBoosting(random_state=0).fit(X, Y).predict_proba(X_test)


def against_lightgbm(names):
    rows = []
    import_lightgbm()
    for name in names:
        *arguments, Y_test = halves(load_dataset(name))
        (ours, scores), (theirs, peer) = (
            timed(partial(each, *arguments)) for each in (own_scores, lightgbm_scores)
        )
        rows.append(
            [
                name,
                f"{theirs / ours:.1f}",
                *(f"{average_precision(Y_test, each):.3f}" for each in (scores, peer)),
            ]
        )
    show("The boosted member", ["data", "LightGBM's time / ours", "average precision", "LightGBM's"], rows)


@click.command(help=__doc__)
@click.argument("datasets", nargs=-1, type=click.Choice(list(TABLES)))
@click.option("--boosting", is_flag=True)
def main(datasets, boosting):
    with threadpool_limits(1):
        for data in map(load_dataset, ("emotions", "medical")):  # dense and sparse code loads
            AutoClassifier(budget=1e6).fit(data.X[:40], data.Y[:40, :3]).predict(data.X[:40])
        (against_lightgbm if boosting else against_forests)(datasets or TABLES)


if __name__ == "__main__":
    main()
