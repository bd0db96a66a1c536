"""No method that holds rows out divides a group."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.utils.validation import has_fit_parameter

from reliab_cli import LIFT, AutoClassifier, MLkNN, TunedBinaryRelevance
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier
from reliab_cli.methods.registry import load_method, method_names
from reliab_cli.methods.spec import build_estimator
from reliab_cli.model_selection import inner_splits

TUNING = {
    "reliab": {"tau": (0.2, 0.4), "beta": 1.0},
    "reliab-nonreg": {"tau": (0.2, 0.4)},
    "reliab-kernel": {"ridge": 0.03},
    "br-l2": {"ridge": (0.1, 1.0)},
    "ecc-l2": {"n_chains": 2, "ridge": (0.1, 1.0)},
    "llsf": {"beta": (0.1, 1.0)},
    "powerset": {"ridge": (0.1, 1.0)},
    "br-svm": {"C": (0.1, 1.0)},
    "lift": {},
    "auto": {"members": "plain-kernel"},
}


@pytest.fixture(scope="module")
def visits():
    """Five near-equal rows for each of 40 patients, whose labels are random."""
    random = np.random.default_rng(0)
    patients = random.permutation(200) // 5
    X = random.normal(size=(40, 30))[patients] + random.normal(scale=0.05, size=(200, 30))
    return X, (random.random((40, 3)) < 0.4)[patients], np.char.add("P", patients.astype(str))


def test_these_are_the_methods_that_take_groups():
    taking = {name for name in method_names("multilabel") if has_fit_parameter(load_method(name), "groups")}
    assert taking == {*TUNING, "mlknn"}


@pytest.mark.parametrize("name", TUNING)
def test_every_inner_split_is_one_of_groups(visits, name, monkeypatch):
    X, Y, patients = visits
    made, split_groups = [], inner_splits._group_splits

    def recorded(*arguments):
        made.extend(splits := split_groups(*arguments))
        return splits

    monkeypatch.setattr(inner_splits, "_group_splits", recorded)
    monkeypatch.setattr("sklearn.model_selection.KFold", None)
    build_estimator(name, TUNING[name], {"random_state": 0}).fit(X, Y, groups=patients)
    assert made and not any(set(patients[train]) & set(patients[held]) for train, held in made)


@pytest.mark.parametrize("name", [*TUNING, "mlknn"])
def test_groups_of_one_row_and_a_single_group_change_nothing(visits, name):
    X, Y = visits[0][:40], visits[1][:40]
    model = build_estimator(name, TUNING.get(name, {}), {"random_state": 0})
    expected = model.fit(X, Y).predict_proba(X)
    for groups in (np.arange(40)[::-1], np.ones(40)):
        np.testing.assert_array_equal(model.fit(X, Y, groups=groups).predict_proba(X), expected)
    with pytest.raises(ValueError, match="groups must hold a value for each of the 40 rows"):
        model.fit(X, Y, groups=[1, 2])


def test_the_ridge_is_not_chosen_for_memorising_patients(visits):
    X, Y, patients = visits
    model = TunedBinaryRelevance(ridge=(0.01, 1e4), random_state=0)
    Y = np.column_stack([Y[:, 0] | Y[:, 1] | Y[:, 2], Y[:, 0] & Y[:, 1], Y[:, 1] & Y[:, 2]])
    assert model.fit(X, Y).best_params_ == {"ridge": 0.01}
    assert model.fit(X, Y, patients).best_params_ == {"ridge": 1e4}


@pytest.mark.parametrize("model", [MLkNN(n_neighbors=4), LIFT(random_state=0)], ids=["mlknn", "lift"])
def test_probabilities_of_new_patients_are_not_overconfident(visits, model):
    X, Y, patients = visits
    new = np.random.default_rng(1).normal(size=(300, 30))

    def distance_from_prior(**groups):
        return np.abs(model.fit(X, Y, **groups).predict_proba(new) - Y.mean(axis=0)).mean()

    assert distance_from_prior(groups=patients) < distance_from_prior() - 0.05


def test_mlknn_counts_only_neighbours_of_other_groups(visits):
    X, Y, patients = visits
    distances = cdist(*[X / np.ptp(X, axis=0)] * 2) + 1e9 * (patients[:, None] == patients)
    counts, y = Y[distances.argsort(axis=1)[:, :7], 0].sum(axis=1), Y[:, 0]
    has, lacks = (
        (1 + side.sum()) * (1 + np.bincount(counts[side], minlength=8)) / (8 + side.sum()) for side in (y, ~y)
    )
    np.testing.assert_allclose(MLkNN(n_neighbors=7).fit(X, Y, patients).posteriors_[0], has / (has + lacks))


def test_a_sample_under_a_tight_budget_keeps_groups_apart(visits, monkeypatch):
    X, Y, patients = visits
    patient_of, trained_on, overlaps = dict(zip(X[:, 0], patients, strict=True)), {}, []
    check_rows, check_features = (
        MultiLabelClassifier._check_training_rows,
        MultiLabelClassifier._check_features,
    )

    def note_training(self, rows, y):
        checked = check_rows(self, rows, y)
        if not isinstance(self, AutoClassifier):
            trained_on[id(self)] = set(rows[:, [0]].toarray().ravel())
        return checked

    def note_scoring(self, rows):
        seen = trained_on[id(self)]
        if unseen := set(rows[:, [0]].toarray().ravel()) - seen:
            overlaps.append({*map(patient_of.get, seen)} & {*map(patient_of.get, unseen)})
        return check_features(self, rows)

    monkeypatch.setattr(MultiLabelClassifier, "_check_training_rows", note_training)
    monkeypatch.setattr(MultiLabelClassifier, "_check_features", note_scoring)
    assert AutoClassifier(budget=1e-6, random_state=0).fit(X, Y, patients).n_rows_ < len(Y)
    assert overlaps and not any(overlaps)
