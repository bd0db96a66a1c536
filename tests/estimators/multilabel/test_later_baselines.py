"""The later baselines against their formulas and against other libraries."""

import subprocess
import sys
from itertools import product

import lightgbm
import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, jaccard_score, roc_auc_score
from sklearn.model_selection import KFold
from sklearn.multioutput import ClassifierChain
from sklearn.preprocessing import MinMaxScaler, StandardScaler, minmax_scale, normalize
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from reliab_cli import (
    GLOCAL,
    LIFT,
    LLSF,
    PMLNI,
    BinaryRelevanceSVM,
    BoostedTrees,
    InputError,
    LabelPowerset,
    SingleClassifierChain,
)
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.preprocessing.scaling import ScaledRows, feature_range


def test_scaled_rows_equal_their_dense_form_and_stay_sparse():
    random = np.random.default_rng(0)
    X = random.normal(size=(50, 80)) * (random.random((50, 80)) < 0.1)
    X[:, 0], X[:, 1] = 5 + random.random(50), 3
    rows = ScaledRows.of(X, *feature_range(as_csr(X), scale=True)).with_unit_length()
    assert rows.matrix.nnz <= np.count_nonzero(X)
    np.testing.assert_allclose(rows.scores(np.eye(80, 81)), normalize(minmax_scale(X)), atol=1e-12)


def test_llsf_without_correlations_meets_the_lassos_conditions(noisy):
    X, Y = normalize(minmax_scale(noisy[0])), noisy[1]
    model = LLSF(alpha=0, beta=2.0, max_iter=3000, tol=0).fit(*noisy[:2])
    W = model.coefficients_[:, :-1].T
    gradient = X.T @ (X @ W - Y)
    assert 0 < np.count_nonzero(W) < W.size and np.abs(gradient).max() < 2.001
    np.testing.assert_allclose(gradient[W != 0], -2 * np.sign(W[W != 0]), atol=1e-3)
    assert model.objective_history_[-1] == pytest.approx(((X @ W - Y) ** 2).sum() / 2 + 2 * np.abs(W).sum())


def plain_llsf(X, Y, alpha, beta, tol):
    """The method step by step, on dense rows of unit length. Returns W and the number of steps."""
    columns = normalize(np.where(Y.any(axis=0), Y, 1.0), axis=0)
    R = 1 - columns.T @ columns
    W = earlier = np.linalg.solve(X.T @ X + 0.1 * np.eye(X.shape[1]), X.T @ Y)
    bound = np.sqrt(2 * (np.linalg.norm(X, 2) ** 4 + (alpha * np.linalg.norm(R, 2)) ** 2))
    paces, criteria = [1, 1], [0]
    while len(criteria) == 1 or (
        len(criteria) <= 100 and criteria[-1] > 0 and abs(np.diff(criteria)[-1]) > tol
    ):
        Z = W + (paces[-2] - 1) / paces[-1] * (W - earlier)
        Z -= (X.T @ (X @ Z - Y) + alpha * Z @ R) / bound
        W, earlier = np.sign(Z) * np.maximum(np.abs(Z) - beta / bound, 0), W
        paces.append((1 + np.sqrt(4 * paces[-1] ** 2 + 1)) / 2)
        criteria.append(((X @ W - Y) ** 2).sum() + alpha * np.vdot(R, W.T @ W) + beta * np.count_nonzero(W))
    return W, len(criteria) - 1


@pytest.mark.parametrize("share", [0.01, 0.5], ids=["labels apart", "labels together"])
@pytest.mark.parametrize(("alpha", "beta"), [(0.01, 0.1), (64, 0.001)], ids=["settles", "falls below 0"])
def test_llsf_stops_early_as_plain_steps_do_with_equal_and_empty_labels(share, alpha, beta):
    random = np.random.default_rng(0)
    X, Y = normalize(random.normal(size=(90, 70))), random.random((90, 60)) < share
    Y[:, :3], Y[:, 3:5], Y[:, 5:7] = Y[:, -1:], False, True
    W, n_steps = plain_llsf(X, Y.astype(float), alpha, beta, tol=0.01)
    model = LLSF(alpha=alpha, beta=beta, tol=0.01, scale=False).fit(X, Y)
    assert model.n_iter_ == n_steps < 100
    np.testing.assert_allclose(model.coefficients_[:, :-1].T, W, atol=1e-9)


def test_llsfs_grid_chooses_as_separate_fits_do(noisy):
    X, Y = noisy[0], noisy[1][:, [0, 1, 2, 3, 4, 0]]
    grid = {"alpha": (2**-8, 4.0), "beta": (64.0, 1.0, 2**-8), "gamma": (10.0, 0.1)}

    def merit(point):
        total = 0
        for train, held in KFold(2, shuffle=True, random_state=0).split(X):
            pair = Y[held], LLSF(**point, tol=0.01).fit(X[train], Y[train]).predict(X[held])
            total += jaccard_score(*pair, average="samples", zero_division=0)
            total += sum(
                f1_score(*pair, average=kind, zero_division=0) for kind in ("samples", "macro", "micro")
            )
        return total

    best = max((dict(zip(grid, values, strict=True)) for values in product(*grid.values())), key=merit)
    assert LLSF(**grid, inner_folds=2, random_state=0).fit(X, Y).best_params_ == best
    assert LLSF(alpha="grid", beta="grid", gamma="grid")._settings().shape == (1323, 3)


def test_pml_ni_without_a_rank_penalty_is_ridge_regression(noisy):
    X, Y, _ = noisy
    rows = np.column_stack([minmax_scale(X, (-1, 1)), np.ones(len(X))])
    W = np.linalg.solve(rows.T @ rows + 10 * np.eye(5), rows.T @ Y)
    model = PMLNI(beta=0).fit(X, Y)
    np.testing.assert_allclose(model.decision_function(X), rows @ W, atol=1e-5)
    assert model.objective_history_[-1] == pytest.approx(((rows @ W - Y) ** 2).sum() / 2 + 5 * (W**2).sum())


def test_glocal_reads_only_the_observed_labels(noisy):
    X, Y, unseen = noisy
    observed, model = (
        np.random.default_rng(0).random(Y.shape) < 0.4,
        GLOCAL(max_iter=3, max_steps=10, random_state=0),
    )
    scores = model.fit(X, Y & observed, observed=observed).decision_function(unseen)
    assert model.objective_history_[-1] < model.objective_history_[0]
    np.testing.assert_array_equal(
        clone(model).fit(X, Y | ~observed, observed=observed).decision_function(unseen), scores
    )
    assert f1_score(Y, model.predict(X), average="micro") > 0.2 + f1_score(
        Y, clone(model).fit(X, Y & observed).predict(X), average="micro"
    )
    with pytest.raises(ValueError, match="observed must hold"):
        model.fit(X, Y, observed=observed[1:])


def test_lifts_solvers_agree_and_learn_a_ring():
    X = np.random.default_rng(0).normal(size=(300, 2))
    Y = np.column_stack([np.linalg.norm(X, axis=1) < 1, X[:, 0] > 1])
    ours, libsvm = (
        LIFT(solver=solver, random_state=0).fit(X[:200], Y[:200]) for solver in ("interior-point", "libsvm")
    )
    assert np.bincount(ours.centre_labels_).tolist() == (2 * np.ceil(Y[:200].sum(axis=0) / 10)).tolist()
    np.testing.assert_allclose(ours.predict_proba(X[200:]), libsvm.predict_proba(X[200:]), atol=0.02)
    assert roc_auc_score(Y[200:], ours.predict_proba(X[200:])) > 0.97


@pytest.mark.parametrize("order", [None, [4, 2, 0, 1, 3]])
def test_one_chain_is_scikit_learns(noisy, order):
    X, Y, unseen = noisy
    peer = ClassifierChain(LogisticRegression(C=1e8, tol=1e-10), order=order).fit(X, Y.astype(int))
    np.testing.assert_allclose(
        SingleClassifierChain(order=order).fit(X, Y).predict_proba(unseen),
        peer.predict_proba(unseen),
        atol=1e-4,
    )
    with pytest.raises(ValueError, match="each label's number, from 0 to 4, once"):
        SingleClassifierChain(order=[1, 2, 3, 4, 5]).fit(X, Y)


def test_the_powerset_is_multinomial_regression_on_the_sets(noisy):
    X, Y, unseen = noisy
    scaler, (sets, classes) = StandardScaler().fit(X), np.unique(Y, axis=0, return_inverse=True)
    peer = LogisticRegression(tol=1e-9, max_iter=1000).fit(scaler.transform(X), classes.ravel())
    shares, model = (
        peer.predict_proba(scaler.transform(unseen)),
        LabelPowerset(ridge=(1e6, 0.5), random_state=0).fit(X, Y),
    )
    np.testing.assert_allclose(model.predict_proba(unseen), shares @ sets, atol=5e-3)
    assert (model.predict(unseen) == sets[shares.argmax(axis=1)]).mean() > 0.98


@pytest.mark.parametrize("learner", [DecisionTreeClassifier(), LinearSVC()])
def test_the_powerset_takes_other_learners(learner):
    X, Y = np.tile(np.eye(3), (4, 1)), np.tile([[1, 1], [0, 0], [0, 1]], (4, 1))
    model = LabelPowerset(learner).fit(X, Y)
    assert (model.predict(X) == Y).all() and (model.predict_proba(X) == Y).all()


def test_br_svm_is_liblinear_on_z_scores(noisy):
    X, Y, unseen = noisy
    scaler, model = StandardScaler().fit(X), BinaryRelevanceSVM(C=(1e-9, 0.1), random_state=0).fit(X, Y)
    peers = [LinearSVC(C=0.1).fit(scaler.transform(X), y) for y in Y.T]
    expected = np.column_stack([peer.decision_function(scaler.transform(unseen)) for peer in peers])
    np.testing.assert_allclose(model.decision_function(unseen), expected, atol=5e-3)


def test_the_stored_trees_predict_as_lightgbm_does(noisy):
    X, Y, unseen = noisy
    X = sparse.csr_matrix(MinMaxScaler((-1, 1)).fit_transform(X).round(1))
    rows, model = (
        sparse.vstack([X, sparse.csr_matrix(unseen)]),
        BoostedTrees(n_trees=8, random_state=0).fit(X, Y),
    )
    params = model._lightgbm_params()
    peers = [lightgbm.train(params, lightgbm.Dataset(X, y.astype(float)), 8) for y in Y.T]
    np.testing.assert_allclose(
        model.predict_proba(rows), np.column_stack([peer.predict(rows) for peer in peers]), atol=1e-12
    )


def test_lightgbm_is_silent_repeats_and_starts_no_thread(monkeypatch):
    """In a process of its own, where no earlier fit has started OpenMP's threads or set the log level."""
    program = """if True:
        import lightgbm, numpy as np, psutil
        from reliab_cli import BoostedTrees

        X = np.random.default_rng(0).normal(size=(3000, 8))
        Y, n_threads = np.column_stack([X[:, 0] > 0, np.arange(3000) == 0]), psutil.Process().num_threads()
        fits = [BoostedTrees(n_trees=3, random_state=seed).fit(X, Y).predict_proba(X) for seed in (0, 0, 1)]
        assert (fits[0] == fits[1]).all() and (fits[0] != fits[2]).any()
        BoostedTrees(n_trees=3).fit(0 * X, Y)  # LightGBM would warn that it finds no split
        assert psutil.Process().num_threads() == n_threads
    """
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_more_leaves_than_lightgbm_takes_are_refused_before_it_prints(noisy):
    with pytest.raises(ValueError, match="'max_leaves' parameter must be at most 131072"):
        BoostedTrees(max_leaves=131_073).fit(*noisy[:2])


def test_only_fitting_needs_lightgbm(noisy, monkeypatch):
    X, Y, unseen = noisy
    model = BoostedTrees(n_trees=1).fit(X, Y)
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    assert model.predict(unseen).shape == (100, 5)
    with pytest.raises(InputError, match="pip install lightgbm"):
        model.fit(X, Y)
