import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, scale
from sklearn.tree import ExtraTreeRegressor

from reliab_cli.estimators.multilabel.common.base import linear_logits
from reliab_cli.estimators.multilabel.common.chains import draw_chains
from reliab_cli.estimators.multilabel.common.kernel_space import fit_space, kernel_columns, kernel_of, place
from reliab_cli.estimators.multilabel.forest import Forest
from reliab_cli.estimators.multilabel.mlknn import MLkNN
from reliab_cli.estimators.multilabel.reliab.feature_maps import ExactFeatures, NystromFeatures
from reliab_cli.estimators.multilabel.reliab.kernel_reliab import KernelReliab, _best_threshold
from reliab_cli.estimators.multilabel.reliab.softmax_classifier import ranking_costs
from reliab_cli.estimators.multilabel.tuned_logistic import TunedBinaryRelevance, TunedClassifierChains
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.numerics.softmax import SoftmaxObjective, SoftmaxSetting, fit_softmax


def test_br_l2_is_scikit_learns_penalised_model_on_z_scores(noisy):
    X, Y, unseen = noisy
    peer = MultiOutputClassifier(make_pipeline(StandardScaler(), LogisticRegression(C=1 / 20, tol=1e-9))).fit(
        X, Y
    )
    expected = np.column_stack([p[:, 1] for p in peer.predict_proba(unseen)])
    np.testing.assert_allclose(
        TunedBinaryRelevance(ridge=10).fit(X, Y).predict_proba(unseen), expected, atol=1e-3
    )


def test_ecc_l2_is_scikit_learns_penalised_chain(noisy):
    X, Y, unseen = noisy
    (order,), (bag,) = draw_chains(1, *Y.shape, 0)
    scaler = StandardScaler().fit(X[np.unique(bag)])
    peer = ClassifierChain(LogisticRegression(C=1 / 20, tol=1e-9), order=order)
    expected = peer.fit(scaler.transform(X[bag]), Y[bag].astype(int)).predict_proba(scaler.transform(unseen))
    ours = TunedClassifierChains(n_chains=1, ridge=10, random_state=0).fit(X, Y).predict_proba(unseen)
    assert np.isclose(ours, expected, atol=2e-3).mean() > 0.99  # a link at 0.5 may tip the later ones


@pytest.mark.parametrize("method", [TunedBinaryRelevance, TunedClassifierChains])
def test_a_ridge_that_flattens_the_model_is_not_chosen(noisy, method):
    assert method(ridge=(1e7, 1.0), random_state=0).fit(*noisy[:2]).best_params_ == {"ridge": 1.0}


def test_mlknn_follows_bayes_rule(noisy):
    X, Y, unseen = noisy
    scaler = MinMaxScaler().fit(X)
    seen = Y[cdist(*[scaler.transform(X)] * 2).argsort(axis=1)[:, 1:8]].sum(axis=1)
    counts = Y[cdist(scaler.transform(unseen), scaler.transform(X)).argsort(axis=1)[:, :7]].sum(axis=1)
    scores = MLkNN(n_neighbors=7).fit(X, Y).predict_proba(unseen)
    for (row, label), count in np.ndenumerate(counts):
        true, false = (
            (1 + has.sum()) / (2 + len(Y)) * (1 + (seen[has, label] == count).sum()) / (8 + has.sum())
            for has in (Y[:, label], ~Y[:, label])
        )
        assert scores[row, label] == pytest.approx(true / (true + false))


def test_the_forest_predicts_as_its_scikit_learn_trees(noisy):
    X, Y, unseen = noisy
    tree = ExtraTreeRegressor(max_features="sqrt", min_samples_leaf=3, random_state=np.random.RandomState(0))
    expected = np.mean([tree.fit(X, Y).predict(unseen) for _ in range(7)], axis=0)
    forest = Forest(n_trees=7, min_samples_leaf=3, random_state=0).fit(X, Y)
    np.testing.assert_allclose(forest.predict_proba(unseen), expected)


@pytest.mark.parametrize(("n_landmarks", "tolerance"), [(400, 1e-6), (150, 0.005)])
def test_kernel_features_have_the_kernel_as_inner_product(noisy, n_landmarks, tolerance):
    X = noisy[0]
    space, distances = fit_space(as_csr(X), n_landmarks, 0)
    columns = kernel_columns(space, place(space, as_csr(X)), 1.0)
    features = NystromFeatures(kernel_of(space, distances, 1.0), columns).rows
    assert space.median == pytest.approx(np.median(pdist(space.landmarks.toarray(), "sqeuclidean")))
    kernel = np.exp(-cdist(scale(X), scale(X), "sqeuclidean") / space.median)
    assert np.abs(features @ features.T - kernel).mean() < tolerance


def test_the_kernel_is_chosen_for_rings_and_learns_them():
    X = np.random.default_rng(0).normal(size=(500, 2))
    radius = np.linalg.norm(X, axis=1)
    Y = np.column_stack([radius < 1, radius > 1, X[:, 0] * X[:, 1] > 0])
    model = KernelReliab(n_landmarks=60, random_state=0).fit(X[:350], Y[:350])
    assert model.best_params_["features"] == "rbf"
    assert f1_score(Y[350:], model.predict(X[350:]), average="micro") > 0.93


def test_the_cut_has_the_best_micro_f1_of_all_cuts():
    random = np.random.default_rng(0)
    Y = random.random((30, 4)) < 0.3
    margins = (Y + random.normal(size=Y.shape)).round(1)
    best = max(f1_score(Y, margins > cut, average="micro") for cut in np.unique(margins))
    assert f1_score(Y, margins > _best_threshold(margins, Y), average="micro") == pytest.approx(best)


@pytest.mark.parametrize(("factor", "offset"), [(1e-8, 0), (1, 1e9), (1e-8, 1), (1e60, 0)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_forest_grows_the_same_trees_in_any_units(noisy, factor, offset, form):
    X, Y, unseen = noisy
    forest = Forest(n_trees=5, min_samples_leaf=5, random_state=0)
    expected = forest.fit(X, Y).predict_proba(unseen)
    assert not forest.shift_.any() and (forest.factors_ == 1).all()
    scores = forest.fit(form(X * factor + offset), Y).predict_proba(form(unseen * factor + offset))
    assert np.isclose(scores, expected).mean() > 0.99


def test_the_forest_sees_a_far_feature_with_an_outlier_and_zeros_for_gaps():
    times = 1e9 + np.random.default_rng(0).random(400)
    Y = np.column_stack([times > 1e9 + 0.5])
    times[:40], times[40] = 0, 5e9
    forest = Forest(n_trees=5, random_state=0).fit(times[:300, None], Y[:300])
    assert (forest.predict(times[300:, None]) == Y[300:]).mean() > 0.97


@pytest.mark.parametrize("ridge", [1.0, 10.0])
def test_the_history_of_br_l2_ends_at_its_objective(noisy, ridge):
    X, Y = scale(noisy[0]), noisy[1]
    model = TunedBinaryRelevance(ridge=ridge).fit(X, Y)
    loss = (
        -np.log(np.abs(~Y - model.predict_proba(X))).sum() + ridge * (model.coefficients_[:, :-1] ** 2).sum()
    )
    assert model.objective_history_[-1] == pytest.approx(loss)


def test_exact_and_nystrom_features_give_one_model(noisy):
    X, Y, _ = noisy
    kernel, random = np.exp(-cdist(X[:60], X[:60], "sqeuclidean")), np.random.default_rng(0)
    spread, fits = random.random((60, 6)), []
    for features in (ExactFeatures(kernel.copy()), NystromFeatures(kernel.copy(), kernel.copy())):
        objective = SoftmaxObjective(features.design("float64"), spread, ranking_costs(Y[:60]), True)
        theta, _ = next(fit_softmax(objective, [SoftmaxSetting(0.3, 1.0, 0.1)], 300, 1e-14))
        fits.append(linear_logits(np.exp(-cdist(X[60:], X[:60], "sqeuclidean")), features.on_columns(theta)))
    assert np.ptp(fits[0]) > 1
    np.testing.assert_allclose(*fits, atol=1e-4)
