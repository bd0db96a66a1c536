"""GRRO, MDFS, RFS and UGRFS against their formulas, written out with dense matrices."""

import numpy as np
import pytest
from scipy.linalg import solve_sylvester
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import mutual_info_score
from sklearn.preprocessing import minmax_scale

from reliab_cli import GRRO, MDFS, RFS, UGRFS, InputError
from reliab_cli.estimators.label_selection import ugrfs
from reliab_cli.estimators.label_selection.ugrfs_label_sets import LabelSetSpace

EPS = 2.0**-52


def norms(W, smoothing=0.0):
    return np.sqrt((W**2).sum(axis=1) + smoothing)


def nearest(A, k):
    return np.argsort(cdist(A, A, "sqeuclidean"), axis=1, kind="stable")[:, : k + 1]


def assert_agrees(selector, W, history):
    np.testing.assert_allclose(selector.objective_history_, history, rtol=1e-9)
    np.testing.assert_allclose(selector.scores_, norms(W), rtol=0, atol=1e-9 * norms(W).max())


def test_grro_solves_its_sylvester_equation(data):
    X, Y = data[0][:, :7], data[1][:, :4]
    codes = (np.sort(X, axis=0)[-(-len(X) // 2) - 1] < X).T
    C, G = (
        np.array([[mutual_info_score(f, g) for g in other] for f in codes]) / np.log(2)
        for other in (Y.T, codes)
    )
    np.fill_diagonal(G, 1)
    W = solve_sylvester(np.eye(len(G)) + 3 * G, 0.7 * cdist(Y.T, Y.T, "cosine"), C)
    np.testing.assert_allclose(GRRO(alpha=3, beta=0.7).fit(X, Y).scores_, W.sum(axis=1), atol=1e-12)


def test_grro_scores_a_column_of_mostly_ones_zero():
    y = np.repeat([0, 1], [3, 7])
    assert GRRO().fit(np.column_stack([y, 1 - y]), y).scores_ == pytest.approx([0, 0.8812909 / 101])


def test_grro_refuses_a_singular_equation():
    with pytest.raises(InputError, match=r"no single solution.*Raise alpha"):
        GRRO(alpha=0, beta=1).fit(np.eye(4), np.eye(2)[[0, 0, 1, 1]])  # B's eigenvalues are ±1


@pytest.mark.parametrize("n_labels", [1, 2, None])
def test_mdfs(data, n_labels):
    X, Y, (alpha, beta, gamma) = data[0], data[1][:, :n_labels], (0.7, 0.3, 2.0)
    (n, d), q = X.shape, Y.shape[1]
    U, T, H = minmax_scale(X), 2.0 * Y - 1, np.eye(n) - 1 / n
    S = np.zeros((n, n))
    np.put_along_axis(S, nearest(U, q - 1)[:, 1:], 0.5, axis=1)
    L, L0, V = np.diag((S + S.T).sum(axis=1)) - S - S.T, q * np.eye(q) - 1, H @ U
    W, history = np.full((d, q), 0.5), []
    while len(history) < 2 or abs(history[-1] - history[-2]) >= 1e-3 * history[-2]:
        F = solve_sylvester(L + alpha * H + alpha * np.eye(n), beta * L0, alpha * (V @ W + T))
        W = np.linalg.solve(V.T @ V + np.diag(gamma / alpha / (2 * norms(W, EPS))), V.T @ H @ F)
        loss = np.sum((V @ W - H @ F) ** 2) + np.sum((F - T) ** 2)
        history.append(np.vdot(F, L @ F + beta * F @ L0) + alpha * loss + gamma * norms(W, EPS).sum())
    assert_agrees(MDFS(alpha=alpha, beta=beta, gamma=gamma).fit(X, Y), W, history)


def test_rfs(data):
    (X, Y), gamma = data, 0.6
    A = np.column_stack([np.ones(len(X)), minmax_scale(X)])
    rows, features, history = np.ones(len(A)), np.full(A.shape[1], gamma), []
    for _ in range(6):
        W = np.linalg.solve(A.T * rows @ A + np.diag(gamma * features), A.T * rows @ Y)
        rows, features = 0.5 / norms(A @ W - Y, EPS), 0.5 / norms(W, EPS)
        history.append(norms(A @ W - Y).sum() + gamma * norms(W).sum())
    assert_agrees(RFS(gamma=gamma, max_iter=6, tol=0).fit(X, Y), W[1:], history)


def test_rfs_reaches_the_minimum_that_a_general_solver_finds():
    random = np.random.RandomState(0)
    X = random.rand(40, 3)
    Y = X[:, :2] + 0.3 * random.randn(40, 2) > 0.5
    A = np.column_stack([np.ones(40), minmax_scale(X)])

    def objective(flat):
        return norms(A @ flat.reshape(4, 2) - Y, 1e-14).sum() + norms(flat.reshape(4, 2), 1e-14).sum()

    best, selector = minimize(objective, np.full(8, 0.1)), RFS(max_iter=500, tol=1e-12).fit(X, Y)
    assert selector.objective_history_[-1] == pytest.approx(best.fun, rel=1e-6)
    np.testing.assert_allclose(selector.scores_, norms(best.x.reshape(4, 2))[1:], atol=1e-3)


def plain_ugrfs(views, Y, n_rounds, alpha=1, beta=1, gamma=1, delta=1, nu=None):
    n, squared = len(Y), cdist(Y, Y, "sqeuclidean")
    S = np.zeros((n, n))
    np.put_along_axis(S, nearest(Y, 20), 1, axis=1)
    S = np.maximum(S, S.T) * np.exp(-squared / 2)
    degrees = np.diag(S.sum(axis=1))
    K = np.column_stack([np.exp(-(pdist(Y).mean() ** 2) * squared / 2), np.ones(n)])
    nu = np.array(nu or [1 / np.vdot(X, (degrees - S) @ X) for X in views])
    nu, random = nu / nu.sum(), np.random.RandomState(1)
    cs = [random.rand(n, 1) for _ in views]
    Ws = [random.rand(X.shape[1], Y.shape[1]) for X in views]
    Zs = [random.rand(n + 1, X.shape[1]) for X in views]
    history = np.zeros(n_rounds)
    for step in range(n_rounds):
        for X, c, W, Z, v in zip(views, cs, Ws, Zs, nu, strict=True):
            A, D = c * X, K @ Z
            W *= A.T @ Y / (A.T @ A @ W + delta * W / (2 * norms(W, EPS)[:, None]) + EPS)
            above, below = (
                beta * (D * X).sum(1) + (Y * (X @ W)).sum(1),
                beta * norms(X) ** 2 + norms(X @ W) ** 2,
            )
            c *= above[:, None] / (c * below[:, None] + EPS)
            A = c * X
            Z *= (
                K.T
                @ (gamma * v * X + alpha * S @ D + beta * A)
                / (K.T @ (alpha * degrees @ D + (beta + gamma) * D) + EPS)
            )
            D = K @ Z
            history[step] += np.sum((A @ W - Y) ** 2) + alpha * np.vdot(D, (degrees - S) @ D)
            history[step] += (
                beta * np.sum((D - A) ** 2) + gamma * np.sum((D - v * X) ** 2) + delta * norms(W).sum()
            )
    return np.vstack(Ws), history


@pytest.mark.parametrize("edges", [[], [2, 6]])
def test_ugrfs(data, edges, monkeypatch):
    monkeypatch.setattr(ugrfs, "_CACHED_ENTRIES", 1)  # so that the wide data has two blocks of columns
    (X, Y), weights = data, {"alpha": 0.4, "beta": 2.0, "gamma": 0.7, "delta": 0.2}
    views = np.hsplit(minmax_scale(X), edges)
    selector = UGRFS(view_sizes=[view.shape[1] for view in views], max_iter=25, tol=0, **weights).fit(X, Y)
    assert_agrees(selector, *plain_ugrfs(views, Y.astype(float), 25, **weights))


@pytest.mark.parametrize(
    ("n_labels", "share", "form"), [(40, 0.05, "Sparse"), (1000, 0.003, "Sparse"), (9, 0.5, "Mul")]
)
def test_the_kernel_of_label_sets_is_exact_in_either_form(n_labels, share, form):
    Y = np.random.RandomState(0).rand(150, n_labels) < share
    Y[0], Y[1:3] = False, np.arange(n_labels) < n_labels // 2  # exp(2tm) alone would overflow
    Y[2, 0] = False
    space = LabelSetSpace(Y)
    assert form in type(space.kernel).__name__
    kernel = (space.kernel @ np.eye(len(space.sizes)))[np.ix_(space.set_of_row, space.set_of_row)]
    expected = np.exp(-(pdist(Y).mean() ** 2) * cdist(Y, Y, "sqeuclidean") / 2)
    np.testing.assert_allclose(kernel, expected, rtol=1e-10, atol=1e-300)


def test_ugrfs_drops_a_view_of_constant_columns(data):
    X, Y = data
    padded = np.insert(X, [0, 4, 4], 5.0, axis=1)
    with_empty = UGRFS(view_sizes=[5, 2, X.shape[1] - 4], max_iter=5).fit(padded, Y)
    without = UGRFS(view_sizes=[4, X.shape[1] - 4], max_iter=5).fit(X, Y)
    np.testing.assert_array_equal(np.delete(with_empty.scores_, [0, 5, 6]), without.scores_)


def test_ugrfs_weighs_views_equally_if_one_is_constant_along_the_graph():
    Y = np.repeat(np.eye(2), 25, axis=0)  # a row's 21 nearest all have its labels
    X = np.column_stack([Y[:, 0], minmax_scale(np.random.RandomState(0).rand(50, 2))])
    selector = UGRFS(view_sizes=[1, 2], max_iter=4).fit(X, Y)
    assert_agrees(selector, *plain_ugrfs(np.hsplit(X, [1]), Y, 4, nu=[1, 1]))


@pytest.mark.parametrize(
    ("sizes", "message"), [([2, 3], "adds up to 5"), ([4, 0], "widths"), ([1.5, 2.5], "widths")]
)
def test_ugrfs_refuses_views_that_do_not_fit(sizes, message):
    with pytest.raises(InputError, match=message):
        UGRFS(view_sizes=sizes).fit(np.eye(4), np.eye(4))


@pytest.mark.parametrize(
    ("selector", "n_rounds"), [(MDFS(tol=9), 2), (RFS(tol=9), 2), (UGRFS(tol=9), 3)], ids=repr
)
def test_the_first_round_that_may_stop(selector, n_rounds, data):
    assert selector.fit(*data).n_iter_ == len(selector.objective_history_) == n_rounds


@pytest.mark.parametrize("gamma", [1e-12, 1e9])
@pytest.mark.parametrize("factory", [MDFS, RFS])
def test_an_extreme_penalty_on_copied_columns_gives_finite_scores(factory, gamma, data):
    X, Y = data
    assert np.isfinite(factory(gamma=gamma, max_iter=12).fit(np.hstack([X, X, Y]), Y).scores_).all()
