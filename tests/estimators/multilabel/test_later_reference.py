"""LIFT, LLSF, GLOCAL and PML-NI against their authors' code: even rows train, odd rows test."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import label_ranking_average_precision_score as average_precision

from reliab_cli import GLOCAL, LIFT, LLSF, PMLNI, load_dataset
from reliab_cli.estimators.multilabel.pmlni import fit_row_threshold

EXACT = 1e-7


class Reference:
    def __init__(self, shared, name):
        self.name, self.folder = name, shared / "reference" / "later-baselines"
        data = load_dataset(name, data_dir=shared / "data")
        self.X, self.Y, self.unseen, self.truth = data.X[::2], data.Y[::2], data.X[1::2], data.Y[1::2]
        with np.load(self.folder / f"{name}_draws.npz") as draws:
            self.draws = {key: draws[key].astype(np.float64) for key in draws}

    def outputs(self, run):
        table = pd.read_csv(self.folder / f"{self.name}_{run}.csv.gz")
        return table.filter(like="score_").to_numpy(), table.filter(like="pred_").to_numpy()

    def check(self, run, model, tolerance=EXACT, n_labels=None):
        scores, predictions = (table[:, :n_labels] for table in self.outputs(run))
        own = getattr(model, "decision_function", model.predict_proba)(self.unseen)
        np.testing.assert_allclose(own, scores, rtol=0, atol=tolerance)
        np.testing.assert_array_equal(model.predict(self.unseen), predictions)

    def lift(self, n_labels=None, **params):
        none = np.zeros((0, self.X.shape[1]))
        centres = [sparse.csr_array(self.draws.get(f"centres_{j}", none)) for j in range(self.Y.shape[1])]
        model = LIFT(scale=False, **params)
        model._draw = lambda *_: (centres[:n_labels], self.draws["order"].astype(int))
        return model.fit(self.X, self.Y[:, :n_labels])

    def glocal(self, missing, **params):
        model, draws = GLOCAL(scale=False, **params), self.draws
        model._draw = lambda *_: (draws["groups"].astype(int), draws["U"], draws["V"], draws["Z"])
        observed = draws["observed"] > 0 if missing else np.ones_like(self.Y, bool)
        return model.fit(self.X, self.Y & observed, observed=observed)


@pytest.fixture(scope="module", params=["emotions", "medical"])
def reference(request, shared):
    return Reference(shared, request.param)


def test_lift_with_libsvm(reference):
    # Each label is a problem of its own, and LIBSVM takes seconds for one on emotions' unscaled features.
    tolerance, n_labels = (5e-3, 1) if reference.name == "emotions" else (EXACT, None)
    reference.check("lift", reference.lift(n_labels, solver="libsvm"), tolerance, n_labels)


def test_lift_with_its_own_solver_ranks_as_well(reference):
    ours, theirs = reference.lift().predict_proba(reference.unseen), reference.outputs("lift")[0]
    assert average_precision(reference.truth, ours) == pytest.approx(
        average_precision(reference.truth, theirs), abs=0.005
    )


def test_llsf(reference):
    reference.check("llsf", LLSF(scale=False).fit(reference.X, reference.Y))


def test_a_short_run_of_glocal(reference):
    reference.check("glocal-missing-short", reference.glocal(missing=True, max_iter=2, max_steps=3))


@pytest.mark.parametrize("run", ["glocal", "glocal-missing"])
def test_a_full_run_of_glocal_whose_descent_is_chaotic(reference, run):
    model, (scores, predictions) = reference.glocal(missing=run != "glocal"), reference.outputs(run)
    assert (model.predict(reference.unseen) == predictions).mean() >= 0.98
    ours = average_precision(reference.truth, model.decision_function(reference.unseen))
    assert ours == pytest.approx(average_precision(reference.truth, scores), abs=0.01)


def test_pml_ni_with_the_cut_that_the_demo_learns_from_clean_labels(reference):
    model = PMLNI().fit(reference.X, reference.draws["candidates"])
    model.cut_weights_ = fit_row_threshold(model.decision_function(reference.X), reference.Y)
    reference.check("pml-ni", model)


def test_pml_ni_with_noise_weights(reference):
    model = PMLNI(gamma=0.05).fit(reference.X, reference.draws["candidates"])
    assert model.noise_coefficients_.nnz
    reference.check("pml-ni-sparse", model)
