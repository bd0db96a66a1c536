from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics as peer

from reliab_cli.api.evaluating import evaluate
from reliab_cli.utils.errors import InputError

SCORES = np.random.default_rng(0).random((20, 4))
Y = (SCORES + np.random.default_rng(1).random((20, 4)) > 0.8).astype(int)
PREDICTIONS = (SCORES > 0.5).astype(int)


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        sparse.csr_matrix,
        sparse.coo_array,
        pd.DataFrame,
        lambda a: pd.DataFrame(a).convert_dtypes(),
    ],
)
def test_every_form_gives_scikit_learns_values(form):
    values = evaluate(form(Y), form(SCORES), form(PREDICTIONS))
    assert len(values) == 6
    mixed = Y.any(axis=1) & ~Y.all(axis=1)
    assert values["ranking_loss"] == pytest.approx(peer.label_ranking_loss(Y[mixed], SCORES[mixed]))
    assert values["macro_f1"] == pytest.approx(peer.f1_score(Y, PREDICTIONS, average="macro"))


def test_signed_labels_and_shuffled_columns_change_nothing():
    truth, scores = (pd.DataFrame(table, columns=list("abcd")) for table in (2 * Y - 1, SCORES))
    shuffled = scores[list("dacb")]
    assert evaluate(truth, shuffled, shuffled > 0.5) == evaluate(Y, SCORES, PREDICTIONS)


def test_without_predictions_only_the_ranking_is_measured():
    assert list(evaluate(Y, SCORES)) == ["one_error", "coverage", "ranking_loss", "average_precision"]
    assert evaluate(Y, SCORES, metrics="micro_auc") == {
        "micro_auc": pytest.approx(peer.roc_auc_score(Y, SCORES, average="micro"))
    }


def test_functions_keep_their_names_and_cannot_spoil_the_arrays():
    def total(Y, scores, predictions, times):
        assert predictions is None
        scores *= times
        return scores.sum()

    values = evaluate(Y, SCORES, metrics=[partial(total, times=0), partial(total, times=2)])
    assert values == {"total": 0, "total_2": pytest.approx(2 * SCORES.sum())} and SCORES.all()


def test_scikit_learns_functions_get_what_they_ask_for():
    jaccard = partial(peer.jaccard_score, average="micro")
    values = evaluate(Y, SCORES, PREDICTIONS, [jaccard, peer.coverage_error, lambda Y, S, P: P.sum()])
    assert list(values.values()) == [
        jaccard(Y, PREDICTIONS),
        peer.coverage_error(Y, SCORES),
        PREDICTIONS.sum(),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"metrics": ["micro_f1"]}, "micro_f1 needs predictions"),
        ({"metrics": [lambda Y, *_: Y.sum(axis=0)]}, r"one number.*shape \(2,\)"),
        ({"metrics": [lambda *_: None]}, "one number, but returned None"),
        ({"predictions": [[0.6, 0.4]]}, "predictions must be 0 or 1.*0.6"),
        ({"predictions": [[1, np.nan]]}, "column 1"),
        ({"Y": [[0, -1]]}, "is -1"),
        ({"Y": [["cat", "dog"]]}, "table of numbers"),
        ({"Y": [1, 0]}, "a column a label"),
        ({"scores": [[[0.4, 0.6]], [[0.6, 0.4]]]}, "last column"),
        ({"scores": [[np.nan, 1]], "metrics": ["micro_auc"]}, "NaN"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(InputError, match=message):
        evaluate(**{"Y": [[1, 0]], "scores": [[0.6, 0.4]], **change})


def test_unknown_labels_are_left_out_however_they_are_written():
    truth, known = np.array([[1, 0, 0], [0, 1, 0]]), np.array([[1, 1, 0], [0, 1, 1]], bool)
    scores = np.array([[0.6, 0.1, 0.9], [0.9, 0.6, 0.1]])  # wrong only where the label is unknown
    gaps = np.where(known, truth, np.nan)
    names = ["one_error", "micro_f1"]
    for given in (gaps, pd.DataFrame(gaps).astype("Int64"), np.ma.array(truth, mask=~known)):
        assert evaluate(given, scores, scores > 0.5, names) == {"one_error": 0, "micro_f1": 1}
    marked = np.where(known, truth, -1)
    assert evaluate(marked, scores, scores > 0.5, names, observed=known) == {"one_error": 0, "micro_f1": 1}

    def errors(y_true, y_pred, observed):
        return (y_true != y_pred)[observed].sum()

    assert evaluate(gaps, scores, scores > 0.5, errors) == {"errors": 0}
    assert evaluate(truth, scores, scores > 0.5, errors) == {"errors": 2}
    with pytest.raises(InputError, match="would count them as 0"):
        evaluate(gaps, scores, scores > 0.5, lambda y_true, y_pred: 0)
