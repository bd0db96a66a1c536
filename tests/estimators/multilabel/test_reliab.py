import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.spatial.distance import cdist
from scipy.special import rel_entr, softmax, xlogy
from sklearn.model_selection import KFold, ParameterGrid
from sklearn.preprocessing import minmax_scale

from reliab_cli.datasets.loading import load_dataset
from reliab_cli.estimators.multilabel.common.self_tuning import tuning_score
from reliab_cli.estimators.multilabel.reliab.importance_degrees import importance_degrees
from reliab_cli.estimators.multilabel.reliab.linear_reliab import Reliab, ReliabNonReg
from reliab_cli.estimators.multilabel.reliab.softmax_classifier import ranking_costs
from reliab_cli.metrics.multilabel import average_precision, micro_f1
from reliab_cli.metrics.outcome import Outcome
from reliab_cli.numerics.design import Design
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.numerics.softmax import SoftmaxObjective, SoftmaxSetting, fit_softmax


def degrees_as_in_the_paper(X, Y, tau):
    W = np.exp(-cdist(X, X, "sqeuclidean") / 2) - np.eye(len(X))
    P = W / np.sqrt(np.outer(W.sum(axis=1), W.sum(axis=1)))
    F = 0.5 * np.linalg.inv(np.eye(len(X)) - 0.5 * P) @ np.column_stack([np.full(len(X), tau), Y])
    return F / F.sum(axis=1, keepdims=True)


def objective_as_in_the_paper(theta, X, Y, U, beta, ridge):
    """Equations 11 to 13, term by term."""
    theta = theta.reshape(Y.shape[1] + 1, -1)
    f = softmax(X @ theta[:, :-1].T + theta[:, -1], axis=1)
    lead, ratio = f[:, 1:] - f[:, :1], Y.sum(axis=1) / np.maximum((~Y).sum(axis=1), 1)
    empirical = -((lead * Y).sum(axis=1) + ratio * (-lead * ~Y).sum(axis=1)).sum()
    return rel_entr(U, f).sum() + beta * empirical + ridge * (theta[:, :-1] ** 2).sum()


@pytest.fixture(scope="module")
def stage_two(noisy):
    X, Y = minmax_scale(noisy[0][:120]), noisy[1][:120].copy()
    Y[0], Y[1] = True, False
    design = Design(as_csr(X), np.zeros(4), "float64")
    return X, Y, SoftmaxObjective(design, degrees_as_in_the_paper(X, Y, 1.0), ranking_costs(Y), True)


def test_degrees_equal_the_closed_form(noisy):
    X, Y, _ = noisy
    expected = degrees_as_in_the_paper(minmax_scale(X), Y, 0.3)
    np.testing.assert_allclose(importance_degrees(X, Y, tau=0.3), expected, atol=1e-6)


def test_value_and_gradient_match_the_equations_and_finite_differences(stage_two):
    X, Y, objective = stage_two
    settings = np.array([[0.1, 0, 0], [0.5, 10, 0], [0.3, 1, 2]])
    points = np.random.default_rng(0).normal(size=(3, 30))
    for (tau, *penalties), point, value, gradient in zip(
        settings, points, *objective(settings, points), strict=True
    ):
        U = degrees_as_in_the_paper(X, Y, tau)
        arguments = (X, Y, U, *penalties)
        assert value + xlogy(U, U).sum() == pytest.approx(objective_as_in_the_paper(point, *arguments))
        np.testing.assert_allclose(
            gradient, approx_fprime(point, objective_as_in_the_paper, 1e-7, *arguments), atol=1e-4
        )


def test_each_model_of_a_batch_ends_where_scipy_ends_alone(stage_two):
    X, Y, objective = stage_two
    settings = [SoftmaxSetting(0.1, 0.0, 0.1), SoftmaxSetting(0.5, 1.0, 1.0), SoftmaxSetting(0.3, 0.1, 0.01)]
    with_ones = np.column_stack([X, np.ones(len(X))])
    for (tau, *penalties), (theta, _) in zip(
        settings, fit_softmax(objective, settings, 500, 1e-14), strict=True
    ):
        arguments = (X, Y, degrees_as_in_the_paper(X, Y, tau), *penalties)
        alone = minimize(objective_as_in_the_paper, np.zeros(30), arguments, method="BFGS").x.reshape(6, 5)
        np.testing.assert_allclose(*(softmax(with_ones @ t.T, axis=1) for t in (theta, alone)), atol=1e-4)


def test_the_grid_point_is_the_best_of_the_inner_folds(noisy):
    X, Y, _ = noisy

    def tuning_score(point):
        total = 0
        for train, held in KFold(3, shuffle=True, random_state=0).split(X):
            model = Reliab(tau=point[0], beta=point[1]).fit(X[train], Y[train])
            outcome = Outcome(Y[held], model.predict_proba(X[held]), model.predict(X[held]))
            total += average_precision(outcome) + micro_f1(outcome)
        return total

    chosen = Reliab(tau=(0.1, 0.4, 0.9), beta=(0.01, 10), random_state=0).fit(X, Y).best_params_
    assert (chosen["tau"], chosen["beta"]) == max(
        ((t, b) for t in (0.1, 0.4, 0.9) for b in (0.01, 10)), key=tuning_score
    )


def test_nonreg_is_reliab_with_beta_zero(noisy):
    X, Y, unseen = noisy
    models = ReliabNonReg(random_state=0), Reliab(beta=0, random_state=0)
    np.testing.assert_array_equal(*(model.fit(X, Y).predict_proba(unseen) for model in models))


def test_units_of_the_features_do_not_matter(noisy):
    X, Y, unseen = noisy
    model, factors = Reliab(tau=0.3, beta=1, max_iter=10), np.array([1e-3, 1, 50, 1e4])
    plain = model.fit(X, Y).predict_proba(unseen)
    np.testing.assert_allclose(
        model.fit(X * factors + 7, Y).predict_proba(unseen * factors + 7), plain, atol=1e-7
    )


def test_without_an_intercept_the_origin_gets_equal_shares(noisy):
    X, Y, _ = noisy
    model = Reliab(tau=0.3, beta=1, fit_intercept=False).fit(X, Y)
    np.testing.assert_allclose(model.predict_proba(X.min(axis=0, keepdims=True)), 1 / 6)


@pytest.mark.parametrize(
    "params", [{"tau": 0}, {"tau": []}, {"beta": [1, -1]}, {"ridge": "much"}, {"alpha": 1}]
)
def test_a_bad_value_is_named(noisy, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        Reliab(**params).fit(*noisy[:2])


def test_average_precision_on_emotions_is_near_the_papers():
    data = load_dataset("emotions")
    model = Reliab(random_state=0).fit(data.X[::2], data.Y[::2])
    outcome = Outcome(data.Y[1::2], model.predict_proba(data.X[1::2]), model.predict(data.X[1::2]))
    assert average_precision(outcome) == pytest.approx(0.796, abs=0.03)


def test_the_history_falls_to_the_papers_objective(noisy):
    X, Y = minmax_scale(noisy[0][:120]), noisy[1][:120]
    degrees = degrees_as_in_the_paper(X, Y, 0.3)
    long, short = (Reliab(tau=0.3, beta=0.1, ridge=0.01, max_iter=steps).fit(X, Y) for steps in (9, 4))
    assert (np.diff(long.objective_history_) < 0).all()
    for model in (long, short):
        objective = objective_as_in_the_paper(model.coefficients_, X, Y, degrees, 0.1, 0.01)
        assert long.objective_history_[model.n_iter_ - 1] == pytest.approx(objective, rel=1e-5)


@pytest.mark.parametrize(("n_rows", "seed"), [(45, 0), (45, 1), (200, 2)])
def test_the_search_picks_what_whole_fits_on_the_inner_folds_pick(n_rows, seed):
    """With 45 rows, the search runs in their span."""
    data = load_dataset("emotions")
    X, Y, grid = data.X[:n_rows], data.Y[:n_rows], {"tau": (0.1, 0.2, 0.3, 0.4), "beta": (0.001, 0.01, 1.0)}

    def total_merit(point):
        folds = KFold(3, shuffle=True, random_state=seed).split(X)
        fits = ((Reliab(**point).fit(X[train], Y[train]), X[test], Y[test]) for train, test in folds)
        return sum(
            tuning_score(truth, fit.predict_proba(rows), fit.predict(rows)) for fit, rows, truth in fits
        )

    chosen = Reliab(**grid, random_state=seed).fit(X, Y).best_params_
    assert total_merit(chosen) == pytest.approx(max(map(total_merit, ParameterGrid(grid))), abs=1e-9)
