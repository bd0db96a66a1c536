"""What the multi-label benchmarks share. Times are CPU seconds on one thread."""

from time import process_time

import click
import numpy as np
from tabulate import tabulate

from reliab_cli.methods.registry import load_method
from reliab_cli.metrics import multilabel
from reliab_cli.metrics.outcome import Outcome


def timed(function):
    start = process_time()
    result = function()
    return process_time() - start, result


def halves(data):
    rows = np.random.default_rng(0).permutation(len(data.Y))
    train, test = np.array_split(rows, 2)
    return data.X[train], data.Y[train], data.X[test], data.Y[test]


def average_precision(Y, scores):
    return multilabel.average_precision(Outcome(Y, scores, Y))


def compile_solvers(dtype="float64"):
    """Keep compiling, and loading compiled code, out of the times."""
    random = np.random.default_rng(0)
    X, Y = random.random((40, 60)), random.random((40, 4)) < 0.5
    for features in (X, X * (X > 0.9)):
        for name in ("clr", "rakel", "reliab-nonreg"):
            load_method(name)(dtype=dtype, max_iter=3).fit(features, Y)
        load_method("ecc")(dtype=dtype, max_iter=3, n_chains=2).fit(features, Y)
        load_method("br-l2")(dtype=dtype, max_iter=3).fit(features, Y)


def show(title, headers, rows):
    click.echo(f"### {title}\n\n{tabulate(rows, headers, tablefmt='github', disable_numparse=True)}\n")
