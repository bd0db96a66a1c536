"""The information filters against a plain loop over scikit-learn's mutual_info_score, in CPU seconds.

    python benchmarks/label_selectors.py [--data-dir DIR] [--fits DATA]...

Both sides bin the features within the time, and must pick the same ones. The loop keeps running sums, so it
computes no term twice. It is slow, so the greedy filters get 5 picks, and medical's 100 commonest words and
4 commonest labels. `--fits` times every selector on a data set instead, for a fifth of its features.
"""

import warnings
from functools import partial
from itertools import combinations

import click
import numpy as np
from measuring import show, timed
from sklearn.metrics import mutual_info_score
from sklearn.preprocessing import KBinsDiscretizer
from threadpoolctl import threadpool_limits

from reliab_cli.cli.reading_options import data_dir_option
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.methods.label_selectors import LABEL_SELECTORS
from reliab_cli.methods.registry import load_method, method_title
from reliab_cli.numerics.matrices import as_dense

N_PICKS = 5
N_REPEATS = 20  # our fits take milliseconds
SELECTORS = [name for name in LABEL_SELECTORS if name != "no-features"]


def information(a, b):
    return mutual_info_score(a, b) / np.log(2)


def binned(X):
    return KBinsDiscretizer(3, encode="ordinal", strategy="uniform").fit_transform(as_dense(X)).astype(int).T


def plain_ppt_mi(X, Y):
    _, classes, sizes = np.unique(Y, axis=0, return_inverse=True, return_counts=True)
    kept = sizes[classes] >= 6
    scores = np.array([information(f[kept], classes[kept]) for f in binned(X)])
    return np.argsort(-scores.round(12), kind="stable")[:N_PICKS].tolist()


def plain_greedy(name, X, Y):
    codes, labels = binned(X), Y.T.astype(int)
    singles = np.array([[information(f, y) for y in labels] for f in codes])
    relevance = singles.sum(axis=1)
    values, picks = relevance.copy(), []
    if name == "pmu":
        for a, b in combinations(range(len(labels)), 2):
            values -= (
                singles[:, a] + singles[:, b] - [information(f, 2 * labels[a] + labels[b]) for f in codes]
            )
    if name == "scls":
        entropies = np.array([information(f, f) for f in codes])
    while True:
        values[picks] = -np.inf
        picks.append(int(np.argmax(values >= values.max() - 1e-10)))
        if len(picks) == N_PICKS:
            return picks
        s = codes[picks[-1]]
        shared = np.array([information(f, s) for f in codes])
        if name == "scls":
            values -= relevance * shared / entropies
        else:
            joint = np.array([sum(information(f, 2 * s + y) for y in labels) for f in codes])
            values -= len(labels) * shared + relevance - joint


def compare(title, name, X, Y):
    plain = plain_ppt_mi if name == "ppt-mi" else partial(plain_greedy, name)
    peer_seconds, picks = timed(lambda: plain(X, Y))
    seconds, fits = timed(lambda: [load_method(name)(N_PICKS).fit(X, Y) for _ in range(N_REPEATS)])
    if (ours := fits[0].ranking_[:N_PICKS].tolist()) != picks:
        raise click.ClickException(f"{name} picks {ours} on {title}, but the loop picks {picks}.")
    seconds /= N_REPEATS
    return title, method_title(name), f"{seconds:.4f}", f"{peer_seconds:.2f}", f"{peer_seconds / seconds:.0f}"


def commonest(table, count):
    return table[:, np.sort(np.argsort(-table.sum(axis=0), kind="stable")[:count])]


def against_the_loop(load):
    emotions, medical = load("emotions"), load("medical")
    cut = commonest(medical.X, 100), commonest(medical.Y, 4)
    rows = [compare("emotions", name, emotions.X, emotions.Y) for name in ("ppt-mi", "pmu", "d2f", "scls")]
    rows.append(compare("medical", "ppt-mi", medical.X, medical.Y))
    rows += [compare("medical, cut", name, *cut) for name in ("pmu", "d2f", "scls")]
    show("Information filters", ["data", "filter", "ours (s)", "loop (s)", "times faster"], rows)


def fit_seconds(data):
    count = -(-data.X.shape[1] // 5)
    return [f"{timed(partial(load_method(name)(count).fit, data.X, data.Y))[0]:.2f}" for name in SELECTORS]


@click.command(help=__doc__)
@click.option("--fits", multiple=True, metavar="DATA", help="Time every selector on this data set.")
@data_dir_option
def main(fits, data_dir):
    load = partial(load_dataset, data_dir=data_dir)
    warnings.filterwarnings("ignore", "PPT.MI found")
    with threadpool_limits(1):
        for name in SELECTORS:  # compiling is not timed
            load_method(name)().fit(np.eye(30), np.eye(30))
        if fits:
            rows = [[name, *fit_seconds(load(name))] for name in fits]
            show("One fit on all rows", ["data", *map(method_title, SELECTORS)], rows)
        else:
            against_the_loop(load)


if __name__ == "__main__":
    main()
