"""A method whose fit declares X_val and Y_val gets a part of the training rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from reliab_cli.datasets.objects import as_dataset
from reliab_cli.pipeline.training import Trainer
from reliab_cli.utils.errors import InputError


class Watching:
    def fit(self, X, Y, X_val=None, Y_val=None, observed=None, observed_val=None):
        self.seen = X, Y, X_val, Y_val
        self.masks = observed, observed_val

    def predict(self, X):
        return np.zeros((X.shape[0], 2))

    predict_proba = predict


class LowerCase(Watching):
    def fit(self, X, y, *, X_val, y_val):
        self.seen = X, y, X_val, y_val


@pytest.fixture
def data():
    """The first feature is the row's number."""
    random = np.random.default_rng(0)
    X = np.column_stack([np.arange(60), random.normal(size=60)])
    return as_dataset((X, random.random((60, 2)) < 0.5), "made", "multilabel")


def train(data, method=Watching, seed=0):
    return Trainer("mine", lambda *_: method(), seed).train(data, np.arange(10, 60))[0]


def rows_of(model):
    X, _, X_val, _ = model.estimator.seen
    return X[:, 0].astype(int).tolist(), X_val[:, 0].astype(int).tolist()


def test_a_fifth_of_the_training_rows_is_held_out_with_its_labels(data):
    rows, held_out = rows_of(model := train(data))
    assert len(held_out) == 10 and sorted(rows + held_out) == list(range(10, 60))
    np.testing.assert_array_equal(model.estimator.seen[1], data.Y[rows])
    np.testing.assert_array_equal(model.estimator.seen[3], data.Y[held_out])


def test_the_part_depends_on_the_seed_and_not_on_the_method(data):
    assert rows_of(train(data)) == rows_of(train(data, LowerCase)) != rows_of(train(data, seed=1))


def test_groups_stay_whole(data):
    rows, held_out = rows_of(train(replace(data, groups=np.arange(60) // 5)))
    assert held_out and not {row // 5 for row in rows} & {row // 5 for row in held_out}
    with pytest.raises(InputError, match="one group"):
        train(replace(data, groups=np.zeros(60, int)))


def test_unknown_labels_are_marked_in_both_parts(data):
    known = np.random.default_rng(1).random((60, 2)) < 0.7
    model = train(replace(data, Y=data.Y & known, observed=known))
    for mask, rows in zip(model.estimator.masks, rows_of(model), strict=True):
        np.testing.assert_array_equal(mask, known[rows])


def test_missing_values_and_words_are_learnt_without_the_validation_rows(data):
    rows, held_out = rows_of(train(data))
    table = pd.DataFrame(data.X, columns=["row", "size"]).assign(a=data.Y[:, 0], b=data.Y[:, 1])
    table["note"] = ["plain zebra" if row in held_out else "plain frog" for row in range(60)]
    table.loc[held_out[0], "size"] = np.nan
    options = {"labels": ["a", "b"], "text": "note", "number": "row,size"}
    model = train(as_dataset((table, options), "made", "multilabel"))
    assert model.estimator.seen[2][0, 1] == pytest.approx(data.X[rows, 1].mean())
    assert "frog" in str(model.feature_names) and "zebra" not in str(model.feature_names)
