import numpy as np
import pytest
from scipy.special import expit
from sklearn.svm import SVC

from reliab_cli.estimators.multilabel.lift_solver import fit_sigmoid, fit_svm


@pytest.mark.parametrize(("n_rows", "n_features", "cut"), [(200, 5, 0), (200, 3, 2.5), (12, 30, 0)])
@pytest.mark.parametrize("C", [0.01, 1.0, 20.0])
def test_the_objective_is_as_low_as_libsvms(n_rows, n_features, cut, C):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_features))
    y = X[:, 0] + random.normal(size=n_rows) > cut

    def objective(w, b):
        return w @ w / 2 + C * np.maximum(0, 1 - np.where(y, 1, -1) * (X @ w + b)).sum()

    ours, peer = fit_svm(X, y, C), SVC(kernel="linear", C=C).fit(X, y)
    assert objective(ours[:-1], ours[-1]) < 1.0001 * objective(peer.coef_[0], peer.intercept_)


def test_the_sigmoid_is_stationary_for_platts_targets():
    random = np.random.default_rng(0)
    y = np.arange(100) < 20
    margins = y + random.normal(size=100)
    slope, intercept = fit_sigmoid(margins, y)
    residuals = expit(slope * margins + intercept) - np.where(y, 21 / 22, 1 / 82)
    np.testing.assert_allclose([residuals.sum(), residuals @ margins], 0, atol=1e-5)
