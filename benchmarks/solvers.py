"""How near the solvers come to the machine's peak, how time and memory grow, and what our own code gains."""

import time
import tracemalloc
import warnings
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import click
import numba
import numpy as np
from measuring import compile_solvers, show, timed
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

from reliab_cli import TunedBinaryRelevance, load_dataset
from reliab_cli.estimators.multilabel import tuned_logistic, tuned_logistic_solver
from reliab_cli.estimators.multilabel.lift_solver import fit_svm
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
    """Divide the operations in the solver's matrix products by the time of the whole fit."""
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


def cpu_seconds(work):
    """Time the faster of two runs, of which the first also compiles."""
    seconds = []
    for _ in range(2):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


@numba.njit(fastmath=True)
def plain_losses_and_residuals(logits, truth, labels, weights, losses):
    """Do what br-l2's kernel does, with the C library's exp and log1p."""
    for model in range(len(logits)):
        for i in range(logits.shape[1]):
            sign = -1.0 if truth[labels[model], i] else 1.0
            against = sign * logits[model, i]
            e = np.exp(-abs(against))
            losses[model] += weights[0, i] * (max(against, 0.0) + np.log1p(e))
            logits[model, i] = sign * weights[0, i] * (1.0 if against > 0 else e) / (1.0 + e)


class ScipyDesign(Design):
    """A design whose sparse products are SciPy's."""

    def __init__(self, X, offset, dtype):
        super().__init__(X, offset, dtype)
        self.rows = sparse.hstack([X, np.ones((X.shape[0], 1))], format="csr", dtype=dtype)
        self.columns, self.shift = self.rows.T.tocsr(), np.append(offset, 0).astype(dtype)

    def logits(self, coefficients, out):
        if self._all_dense:
            return super().logits(coefficients, out)
        np.subtract((self.rows @ coefficients.T).T, (coefficients @ self.shift)[:, None], out=out)

    def gradients(self, residuals, out):
        if self._all_dense:
            return super().gradients(residuals, out)
        np.subtract((self.columns @ residuals.T).T, np.outer(residuals.sum(axis=1), self.shift), out=out)


def simd_gain():
    rows = []
    for name in ("emotions", "medical"):
        data = load_dataset(name)

        def fit(data=data):
            return TunedBinaryRelevance(random_state=0).fit(data.X, data.Y)

        ours = cpu_seconds(fit)
        with ExitStack() as stack:
            stack.enter_context(patch.object(tuned_logistic, "Design", ScipyDesign))
            stack.enter_context(
                patch.object(tuned_logistic_solver, "_losses_and_residuals", plain_losses_and_residuals)
            )
            plain = cpu_seconds(fit)
        rows.append([name, f"{ours:.2f}", f"{plain:.2f}", f"{plain / ours:.1f}×"])
    title = (
        "CPU seconds of br-l2 with simd.py, and with the C library's functions and SciPy's sparse products"
    )
    show(title, ["data", "simd.py", "without", "gain"], rows)


def svm_gain():
    rows = []
    for n_rows in (500, 2000):
        X, Y = drawn(n_rows, 100, 1)
        y, X = Y[:, 0], X / np.ptp(X, axis=0)
        n_centres = y.sum() // 10
        distances = cdist(X, np.vstack([X[y][:n_centres], X[~y][:n_centres]]))
        peers = SVC(kernel="linear"), LinearSVC(loss="hinge", max_iter=100_000, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            seconds = [cpu_seconds(partial(peer.fit, distances, y)) for peer in peers]
        ours = cpu_seconds(partial(fit_svm, distances, y, 1.0))
        rows.append([n_rows, f"{ours:.4f}", *(f"{each / ours:.1f}×" for each in seconds)])
    show(
        "CPU seconds of one of LIFT's SVMs, and its peers' multiples",
        ["rows", "ours", "SVC", "LinearSVC"],
        rows,
    )


PARTS = {"peak": share_of_peak, "growth": growth, "simd": simd_gain, "svm": svm_gain}


@click.command(help=__doc__)
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True, help="Run only these parts.")
def main(only):
    with threadpool_limits(1):
        for name in only or PARTS:
            PARTS[name]()


if __name__ == "__main__":
    main()
