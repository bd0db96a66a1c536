"""LIFT and LLSF's grid against plain ways to the same result, in CPU seconds on one thread.

Run `python benchmarks/later_baselines.py [--only lift|llsf] [DATASET ...]`. Half of the rows train.
"""

import warnings
from itertools import product
from math import ceil

import click
import numpy as np
from measuring import average_precision, halves, show, timed
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.metrics import euclidean_distances
from sklearn.model_selection import KFold
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from reliab_cli import LIFT, LLSF, load_dataset
from reliab_cli.estimators.multilabel.common.base import draw_seed
from reliab_cli.estimators.multilabel.llsf import AUTHORS_GRID, TUNING_TOLERANCE, authors_tuning_score
from reliab_cli.numerics.matrices import with_short_indices

SEEDS = range(3)


def plain_lift(X, Y, X_test, seed):
    """Fit LIFT by a loop over KMeans and SVC, with five more SVCs for each label's sigmoid."""
    if sparse.issparse(X):
        X, X_test = with_short_indices(X), with_short_indices(X_test)
    scaler = MaxAbsScaler() if sparse.issparse(X) else MinMaxScaler()
    X, X_test = scaler.fit_transform(X), scaler.transform(X_test)
    scores = np.tile(Y[0].astype(float), (X_test.shape[0], 1))
    for label, y in enumerate(Y.T):
        if k := ceil(0.1 * min(y.sum(), (~y).sum())):
            k_means = KMeans(k, init="random", n_init=1, max_iter=100, random_state=draw_seed(seed))
            centres = np.vstack([k_means.fit(X[side]).cluster_centers_ for side in (y, ~y)])
            folds = KFold(5, shuffle=True, random_state=seed).split(X)
            # A label's only positive row cannot be held out.
            folds = [(train if y[train].any() else np.arange(len(y)), held) for train, held in folds]
            model = CalibratedClassifierCV(SVC(kernel="linear"), cv=folds, ensemble=False)
            model.fit(euclidean_distances(X, centres), y)
            scores[:, label] = model.predict_proba(euclidean_distances(X_test, centres))[:, 1]
    return scores


def compare_lift(X, Y, X_test, Y_test):
    def measure(scores_for):
        seconds, scores = timed(lambda: [scores_for(seed) for seed in SEEDS])
        return seconds / len(SEEDS), np.mean([average_precision(Y_test, each) for each in scores])

    ours = measure(lambda seed: LIFT(random_state=seed).fit(X, Y).predict_proba(X_test))
    return ours, measure(lambda seed: plain_lift(X, Y, X_test, seed))


def compare_llsf(X, Y, X_test, Y_test, grid):
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]

    def one_fit_a_point():
        tuning_scores = np.zeros(len(points))
        for train, held in KFold(5, shuffle=True, random_state=0).split(Y):
            rows, unseen = X[train], X[held]
            for number, point in enumerate(points):
                predicted = LLSF(**point, tol=TUNING_TOLERANCE).fit(rows, Y[train]).predict(unseen)
                tuning_scores[number] += authors_tuning_score(predicted.T[None] > 0, Y[held].T)[0]
        return LLSF(**points[tuning_scores.argmax()]).fit(X, Y)

    def measure(fit):
        seconds, model = timed(fit)
        return seconds, average_precision(Y_test, model.decision_function(X_test))

    return measure(lambda: LLSF(**grid, random_state=0).fit(X, Y)), measure(one_fit_a_point)


@click.command(help=__doc__)
@click.argument("datasets", nargs=-1)
@click.option("--only", type=click.Choice(["lift", "llsf"]))
@click.option("--every", default=5, show_default=True, help="Take every n-th α and β of LLSF's grid.")
def main(datasets, only, every):
    grid = {name: values if name == "gamma" else values[::every] for name, values in AUTHORS_GRID.items()}
    n_points = np.prod([len(values) for values in grid.values()])
    contests = {
        "lift": (f"LIFT against a loop over KMeans and SVC, mean of {len(SEEDS)} seeds", compare_lift),
        "llsf": (
            f"LLSF's grid of {n_points} against one fit a point",
            lambda *data: compare_llsf(*data, grid),
        ),
    }
    splits = {name: halves(load_dataset(name)) for name in datasets or ("emotions", "yeast", "medical")}
    for X, Y, X_test, _ in splits.values():  # keeps compiling out of the times
        for model in (LIFT(), LLSF(beta=(1, 2), max_iter=2)):
            model.fit(X[:100], Y[:100, :2]).predict(X_test[:1])
    for title, compare in [contests[only]] if only else contests.values():
        rows = []
        for name, split in splits.items():
            (seconds, precision), (peer_seconds, peer_precision) = compare(*split)
            times = [f"{seconds:.2f}", f"{peer_seconds:.2f}", f"{peer_seconds / seconds:.1f}"]
            rows.append([name, *times, f"{precision:.4f}", f"{peer_precision:.4f}"])
        show(title, ["data set", "ours, s", "peer, s", "ratio", "average precision", "the peer's"], rows)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
