"""RELIAB with the neighbour graph on up to 400,000 rows of mediamill's width, at one grid point.

The rows are mediamill's, drawn with replacement and blurred by noise of a third of each column's deviation.
Each size runs in a process of its own, whose peak resident memory is shown, data included.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor

import click
import numpy as np
from measuring import compile_solvers, show, timed
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import minmax_scale
from threadpoolctl import threadpool_limits

from reliab_cli.cli.reading_options import data_dir_option
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.estimators.multilabel.reliab.linear_reliab import Reliab
from reliab_cli.estimators.multilabel.reliab.near_graph import near_rows

NEIGHBOURS = 10


def fit(n_rows, data_dir):
    data, random = load_dataset("mediamill", data_dir=data_dir), np.random.default_rng(0)
    rows = random.integers(len(data.Y), size=n_rows)
    X = random.normal(data.X[rows], data.X.std(axis=0) / 3)
    with threadpool_limits(1):
        compile_solvers()
        seconds, _ = timed(lambda: Reliab(tau=0.3, beta=1, n_neighbors=NEIGHBOURS).fit(X, data.Y[rows]))
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30


def recall(data_dir):
    X = minmax_scale(load_dataset("mediamill", data_dir=data_dir).X)
    exact = NearestNeighbors(n_neighbors=NEIGHBOURS + 1).fit(X).kneighbors(X[::20])[0]
    return (near_rows(X, NEIGHBOURS)[0][::20] <= exact[:, -1:] + 1e-6).mean()


@click.command(help=__doc__)
@data_dir_option
def main(data_dir):
    rows = []
    for n_rows in (40_000, 400_000):
        with ProcessPoolExecutor(1) as pool:
            seconds, memory = pool.submit(fit, n_rows, data_dir).result()
        rows.append([f"{n_rows:,}", f"{seconds:.0f}", f"{memory:.1f}"])
    show("RELIAB with the neighbour graph", ["rows", "CPU seconds", "peak GiB"], rows)
    click.echo(f"On mediamill itself the search finds {recall(data_dir):.1%} of the ten nearest rows.\n")


if __name__ == "__main__":
    main()
