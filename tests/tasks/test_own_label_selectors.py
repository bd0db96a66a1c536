"""What a user's supervised selector may set after `fit`, and the mistakes that must not pass for an order."""

import numpy as np
import pytest
from sklearn.feature_selection import RFE, RFECV, SelectKBest
from sklearn.linear_model import Ridge

from reliab_cli import InputError, load_dataset
from reliab_cli.estimators.feature_selection.common.column_choice import with_count
from reliab_cli.model_selection.label_noise import training_labels
from reliab_cli.pipeline.selecting import TrainingRows

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 12))
Y = X[:, [7, 2, 5]] + 0.3 * RANDOM.normal(size=(80, 3)) > 0
SCORES = RANDOM.normal(size=12)
ORDER = np.argsort(-SCORES)
RANKS = np.argsort(ORDER)


class Fixed:
    def __init__(self, ranking, scores):
        self.ranking_, self.scores_ = ranking, scores

    def fit(self, X, Y):
        return self


def select(selector, count):
    data = load_dataset(X, labels=Y)
    rows = TrainingRows(data, np.arange(len(X)), training_labels(data), seed=0)
    return rows.select(with_count(selector, count), count)


def test_each_count_of_rfe_has_the_columns_that_rfe_keeps_for_it():
    columns, is_ordered = select(RFE(Ridge()), 6)
    assert is_ordered
    for count in range(1, 7):
        kept = RFE(Ridge(), n_features_to_select=count).fit(X, Y).get_support(indices=True)
        assert sorted(columns[:count]) == list(kept)


def test_rfecv_gives_its_one_choice():
    columns, is_ordered = select(RFECV(Ridge(), cv=2, step=3), 2)
    assert not is_ordered
    assert list(columns) == list(RFECV(Ridge(), cv=2, step=3).fit(X, Y).get_support(indices=True))


@pytest.mark.parametrize(
    ("ranking", "scores"),
    [(None, SCORES), (ORDER, None), (ORDER, SCORES), (ORDER, -SCORES), (ORDER[:4], SCORES[ORDER[:4]])],
)
def test_an_order_is_read_whatever_stands_beside_it(ranking, scores):
    assert list(select(Fixed(ranking, scores), 4)[0]) == list(ORDER[:4])


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (Fixed(RANKS, SCORES), "holds each column's rank by its scores_"),
        (Fixed(RANKS, -SCORES), "holds each column's rank by its scores_"),
        (Fixed(RANKS + 1, None), r"use argsort\(ranks\)"),
        (Fixed([None] * 12, None), "must list different column numbers"),
        (Fixed(None, np.full(12, np.nan)), "NaN for every column"),
        (Fixed(None, None), "is no selector"),
        (SelectKBest(), "takes one label at a time"),
    ],
)
def test_what_is_no_order_is_refused(selector, message):
    with pytest.raises(InputError, match=message):
        select(selector, 4)
