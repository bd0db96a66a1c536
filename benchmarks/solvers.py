"""How near the solvers come to the machine's peak, and how time and memory grow, on drawn dense data."""

import tracemalloc
from unittest.mock import patch

import click
import numpy as np
from measuring import compile_solvers, show, timed
from threadpoolctl import threadpool_limits

from reliab_cli.methods.registry import load_method
from reliab_cli.numerics.design import Design

# Capped and cut down, so that every size does the same work for each of its models.
METHODS = {
    "reliab": {"tau": 0.3, "beta": (0.1, 1)},
    "br": {"max_iter": 30},
    "clr": {"max_iter": 30},
    "ecc": {"max_iter": 30, "n_chains": 3},
    "rakel": {"max_iter": 30},
}
BASE = {"rows": 1000, "features": 50, "labels": 8}


def drawn(rows, features, labels):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 20)) @ random.normal(size=(20, features)) + random.normal(
        size=(rows, features)
    )
    signal = X @ random.normal(size=(features, labels))
    return X, signal / signal.std(axis=0) + random.normal(size=signal.shape) > 1


def build(name, **params):
    return load_method(name)(random_state=0, **METHODS[name], **params)


def peak_flops(dtype):
    square = np.ones((1500, 1500), dtype)
    return 2 * 1500**3 / min(timed(lambda: square @ square)[0] for _ in range(4))


def flops_of_fit(model, X, Y):
    """Operations in the solver's matrix products, over the time of the whole fit."""
    count, multiply = 0, Design.gradients

    def counting(design, residuals, *rest):
        nonlocal count
        count += 4 * residuals.size * design.width  # this product and its twin for the logits
        multiply(design, residuals, *rest)

    with patch.object(Design, "gradients", counting):
        seconds, _ = timed(lambda: model.fit(X, Y))
    return count / seconds


def share_of_peak():
    X, Y = drawn(3000, 300, 64)
    rows = []
    for dtype in ("float64", "float32"):
        compile_solvers(dtype)
        peak = peak_flops(dtype)
        models = [build(name, dtype=dtype) for name in ("br", "ecc", "rakel", "reliab")]
        models[-1].set_params(beta=(0.001, 0.01, 0.1, 1, 10), tau=(0.2, 0.4))
        rows.append([dtype, f"{peak / 1e9:.0f}", *(f"{flops_of_fit(m, X, Y) / peak:.0%}" for m in models)])
    headers = ["", "peak GFLOP/s", "br", "ecc", "rakel", "reliab"]
    show("Share of the matrix-product peak, at 3,000 rows, 300 features and 64 labels", headers, rows)


def time_and_memory(model, X, Y):
    seconds, _ = timed(lambda: model.fit(X, Y))
    tracemalloc.start()
    model.fit(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak / 2**20])


def growth():
    rows = []
    for name in METHODS:
        base = time_and_memory(build(name), *drawn(**BASE))
        grown = [time_and_memory(build(name), *drawn(**BASE | {key: 10 * BASE[key]})) / base for key in BASE]
        rows.append(
            [name, "{:.3f} s, {:.0f} MiB".format(*base), *("{:.1f}×, {:.1f}×".format(*g) for g in grown)]
        )
    title = "Time and memory at {rows:,} rows, {features} features and {labels} labels".format(**BASE)
    show(title, ["method", "1×", *(f"10× {key}" for key in BASE)], rows)


@click.command(help=__doc__)
def main():
    with threadpool_limits(1):
        share_of_peak()
        growth()


if __name__ == "__main__":
    main()
