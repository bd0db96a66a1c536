"""BR, ECC and RELIAB's grid against the usual tools, on one half split, in CPU seconds on one thread.

Ours run at their defaults. The logistic peers are unpenalised, get z-scored features (sparse ones are
only scaled), and run to a tolerance of 1e-8, about that of Weka's optimiser. scikit-learn's default of 1e-4
stops far earlier, at other models, and is shown too. SciPy gets RELIAB's 30 iterations.
"""

import warnings
from functools import partial

import click
import numpy as np
from measuring import average_precision, compile_solvers, halves, show, timed
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import KFold
from sklearn.multioutput import ClassifierChain
from sklearn.preprocessing import StandardScaler
from skmultilearn.problem_transform import BinaryRelevance as PeerBinaryRelevance
from threadpoolctl import threadpool_limits

from reliab_cli.cli.reading_options import data_dir_option
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.estimators.multilabel.br import BinaryRelevance
from reliab_cli.estimators.multilabel.common.base import linear_logits
from reliab_cli.estimators.multilabel.common.chains import draw_chains
from reliab_cli.estimators.multilabel.ecc import EnsembleOfClassifierChains
from reliab_cli.estimators.multilabel.reliab.importance_degrees import spread_labels
from reliab_cli.estimators.multilabel.reliab.linear_reliab import Reliab
from reliab_cli.estimators.multilabel.reliab.softmax_classifier import ranking_costs, read_logits
from reliab_cli.estimators.multilabel.tuned_logistic import (
    RIDGES,
    TunedBinaryRelevance,
    TunedClassifierChains,
)
from reliab_cli.numerics.design import Design
from reliab_cli.numerics.matrices import as_csr, as_dense
from reliab_cli.numerics.softmax import SoftmaxObjective, fit_softmax
from reliab_cli.preprocessing.scaling import unit_range


class Logistic(LogisticRegression):
    """scikit-learn's model, which refuses a label with one class; that class is then predicted."""

    def fit(self, X, y):
        if len(np.unique(y)) > 1:
            return super().fit(X, y)
        self.classes_, self.n_iter_ = np.array([0, 1]), np.array([0])
        self.coef_, self.intercept_ = np.zeros((1, X.shape[1])), np.array([50.0 if y[0] else -50.0])
        return self


FOLDS = KFold(3, shuffle=True, random_state=0)


class SearchedLogistic(LogisticRegressionCV):
    """A tuned logistic model. A label that some training fold lacks gets its frequency, at no cost."""

    def fit(self, X, y):
        if all(len(np.unique(y[train])) > 1 for train, _ in FOLDS.split(y)):
            return super().fit(X, y)
        self.classes_, self.coef_ = np.array([0, 1]), np.zeros((1, X.shape[1]))
        self.intercept_ = np.log([(y.sum() + 0.5) / (len(y) - y.sum() + 0.5)])
        return self


CONVERGED, EARLY = (Logistic(C=np.inf, max_iter=10_000, tol=tol) for tol in (1e-8, 1e-4))


def standardised(X, X_test):
    scaler = StandardScaler(with_mean=not sparse.issparse(X)).fit(X)
    as_peer_wants = sparse.csr_matrix if sparse.issparse(X) else np.asarray
    return as_peer_wants(scaler.transform(X)), as_peer_wants(scaler.transform(X_test))


def ours(model, X, Y, X_test):
    seconds, _ = timed(lambda: model.fit(X, Y))
    return seconds, np.mean(model.n_iter_), model.predict_proba(X_test)


def br(learner, X, Y, X_test):
    Z, Z_test = standardised(X, X_test)
    peer = PeerBinaryRelevance(learner, require_dense=[not sparse.issparse(X), True])
    seconds, _ = timed(lambda: peer.fit(Z, Y.astype(int)))
    iterations = np.mean([model.n_iter_ for model in peer.classifiers_])
    return ours(BinaryRelevance(), X, Y, X_test), (seconds, iterations, as_dense(peer.predict_proba(Z_test)))


def ecc(learner, X, Y, X_test):
    Z, Z_test = standardised(X, X_test)
    model = EnsembleOfClassifierChains(random_state=0)
    draws = list(zip(*model._draw(*Y.shape), strict=True))
    seconds, chains = timed(
        lambda: [
            ClassifierChain(learner, order=order).fit(Z[bag], Y[bag].astype(int)) for order, bag in draws
        ]
    )
    iterations = np.mean([link.n_iter_ for chain in chains for link in chain.estimators_])
    scores = np.mean([chain.predict_proba(Z_test) for chain in chains], axis=0)
    return ours(model, X, Y, X_test), (seconds, iterations, scores)


def tuned(n_chains, X, Y, X_test):
    """Time ecc-l2 or, with no chains, br-l2. The peer tunes the penalty of each binary model apart."""
    Z, Z_test = as_csr(X), as_csr(X_test)
    factors = sparse.diags_array(1 / np.maximum(abs(Z).max(axis=0).toarray(), 1e-12))
    Z, Z_test = sparse.csr_matrix(Z @ factors), sparse.csr_matrix(Z_test @ factors)
    learner = SearchedLogistic(Cs=1 / (2 * np.array(RIDGES[::-1])), cv=FOLDS, max_iter=200)
    if n_chains:
        model = TunedClassifierChains(n_chains=n_chains, random_state=0)
        draws = zip(*draw_chains(n_chains, *Y.shape, 0), strict=True)
        seconds, chains = timed(
            lambda: [
                ClassifierChain(learner, order=order).fit(Z[bag], Y[bag].astype(int)) for order, bag in draws
            ]
        )
        scores = np.mean([chain.predict_proba(Z_test) for chain in chains], axis=0)
    else:
        model = TunedBinaryRelevance(random_state=0)
        seconds, links = timed(lambda: [clone(learner).fit(Z, label.astype(int)) for label in Y.T])
        scores = np.column_stack([link.predict_proba(Z_test)[:, 1] for link in links])
    return ours(model, X, Y, X_test), (seconds, np.nan, scores)


def grid(X, Y, X_test):
    """Time RELIAB's second stage at all 45 grid points, and score the middle point."""
    scaling, settings = unit_range(as_csr(X)), Reliab()._settings()
    stretched, costs = scaling.stretch(as_csr(X)), ranking_costs(Y)
    spread = spread_labels(stretched, Y, 0.5, 1.0, None, "float64")
    columns = np.column_stack([stretched.toarray() - scaling.offset, np.ones(len(Y))])
    columns = sparse.csr_array(columns) if sparse.issparse(X) else columns

    def objective(theta, degrees, beta):
        logs = log_softmax(columns @ theta.reshape(columns.shape[1], -1), axis=1)
        shares = np.exp(logs)
        row_costs = (costs * shares).sum(axis=1, keepdims=True)
        gradient = columns.T @ (shares - degrees + beta * shares * (costs - row_costs))
        return beta * row_costs.sum() - (degrees * logs).sum(), gradient.ravel()

    def one_by_one():
        for tau, beta, _ in settings:
            degrees = spread * np.r_[tau, np.ones(Y.shape[1])]
            degrees /= degrees.sum(axis=1, keepdims=True)
            start = np.zeros(columns.shape[1] * spread.shape[1])
            fit = minimize(objective, start, (degrees, beta), "L-BFGS-B", jac=True, options={"maxiter": 30})
            yield fit.x.reshape(columns.shape[1], -1).T, fit.nit

    def batched():
        design = Design(stretched, scaling.offset, "float64")
        fits = fit_softmax(SoftmaxObjective(design, spread, costs, True), settings, 30, 1e-9)
        return ((theta, len(history)) for theta, history in fits)

    def measure(fit_all):
        seconds, fits = timed(lambda: list(fit_all()))
        scores, _ = read_logits(linear_logits(X_test, scaling.unscale(fits[len(fits) // 2][0])))
        return seconds, np.mean([n_iter for _, n_iter in fits]), scores

    return measure(batched), measure(one_by_one)


CONTESTS = {
    "BR against scikit-multilearn's": partial(br, CONVERGED),
    "ECC against 30 scikit-learn chains": partial(ecc, CONVERGED),
    "RELIAB's grid against one SciPy run a point": grid,
    "BR, with the peer at its default tolerance": partial(br, EARLY),
    "ECC, with the peer at its default tolerance": partial(ecc, EARLY),
    "br-l2 against LogisticRegressionCV": partial(tuned, 0),
    "ecc-l2 against LogisticRegressionCV, with three chains": partial(tuned, 3),
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, metavar="[DATA]...")
@click.option("--only", default="", metavar="TEXT", help="Run the contests whose title holds this.")
@data_dir_option
def main(names, only, data_dir):
    warnings.simplefilter("ignore")
    sets = [
        load_dataset(name, data_dir=data_dir) for name in names or ("emotions", "scene", "yeast", "medical")
    ]
    with threadpool_limits(1):
        compile_solvers()
        for title, contest in (each for each in CONTESTS.items() if only in each[0]):
            rows, ratios = [], []
            for data in sets:
                X, Y, X_test, Y_test = halves(data)
                seconds, iterations, scores = zip(*contest(X, Y, X_test), strict=True)
                ratios.append(seconds[1] / seconds[0])
                precisions = [average_precision(Y_test, own) for own in scores]
                pairs = "{:.2f} / {:.2f}".format(*seconds), "{:.0f} / {:.0f}".format(*iterations)
                rows.append([data.name, f"{ratios[-1]:.1f}×", *pairs, "{:.3f} / {:.3f}".format(*precisions)])
            rows.append(["geometric mean", f"{gmean(ratios):.1f}×", "", "", ""])
            show(
                title, ["data", "faster by", "seconds, ours / peer", "iterations", "average precision"], rows
            )


if __name__ == "__main__":
    main()
