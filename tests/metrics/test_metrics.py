import subprocess
import sys
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from reliab_cli.metrics.metric_registry import (
    default_metrics,
    metric_names,
    score_clusterings,
    score_labels,
    score_multilabel,
)
from reliab_cli.metrics.outcome import CONVENTIONS
from reliab_cli.metrics.ranks import true_ranks
from reliab_cli.utils.errors import InputError

IN_MULAN = [*default_metrics("multilabel"), "hamming_loss", "subset_accuracy", "example_f1"]


def read_output(path):
    frame = pd.read_csv(path)
    return [frame.filter(regex=rf"^{kind}_\d+$").to_numpy() for kind in ("true", "conf", "pred", "rank")]


def all_ranks(scores):
    return true_ranks(np.ones(scores.shape, bool), scores).rank.reshape(scores.shape)


def random_case(seed, levels):
    rng = np.random.default_rng(seed)
    shape = rng.integers(4, 20), rng.integers(3, 9)
    return rng.random(shape) < 0.3, rng.choice(levels, shape), rng.random(shape) < 0.3


def test_every_reference_output_gives_mulans_ranks_and_measures(shared):
    folder = shared / "reference/mulan"
    for _, expected in pd.read_csv(folder / "measures.csv").iterrows():
        Y, scores, predictions, ranks = read_output(folder / expected["file"])
        np.testing.assert_array_equal(all_ranks(scores), ranks)
        ours = score_multilabel(Y, scores, predictions, IN_MULAN, "mulan")
        assert ours == pytest.approx(expected[IN_MULAN].to_dict(), abs=1e-14), expected["file"]


@pytest.mark.parametrize(("line", "n_rows"), [(0, 10), (1, 11)])
def test_tiny_case_of_ties_and_empty_rows(shared, line, n_rows):
    Y, scores, predictions, ranks = (
        a[:n_rows] for a in read_output(shared / "reference/mulan/tiny_rows.csv")
    )
    expected = pd.read_csv(shared / "reference/mulan/tiny_measures.csv").loc[line, IN_MULAN].to_dict()
    np.testing.assert_array_equal(all_ranks(scores), ranks)
    assert score_multilabel(Y, scores, predictions, IN_MULAN, "mulan") == pytest.approx(expected, abs=1e-14)


def test_case_worked_by_hand():
    Y = [[1, 0, 1, 0], [0, 0, 0, 0]]
    scores = [[0.5, 0.5, 0.1, 0.2], [0.9, 0.1, 0.1, 0.1]]  # the first row's true labels rank 2 and 4
    predictions = [[1, 1, 0, 0], [0, 0, 0, 0]]
    assert score_multilabel(Y, scores, predictions, convention="mulan") == {
        "one_error": 1,
        "coverage": 3 / 4 / 2,
        "ranking_loss": 3 / 4 / 2,
        "average_precision": (1 / 2 + 2 / 4) / 2,
        "macro_f1": (1 + 0 + 0 + 1) / 4,
        "micro_f1": 2 / 4,
    }


@given(st.integers(0, 10**6))
def test_near_ties_group_from_below_and_do_not_chain(seed):
    _, scores, _ = random_case(seed, [-np.inf, *(0.4 + 4e-7 * np.arange(9)), 0.9, np.inf])
    for row, ranks in zip(scores.tolist(), all_ranks(scores), strict=True):
        left, worst_first = list(range(len(row))), []
        while left:
            lowest = min(row[label] for label in left)
            worst_first += [label for label in left if row[label] == lowest or row[label] - lowest < 1e-6]
            left = [label for label in left if label not in worst_first]
        assert list(np.argsort(-ranks)) == worst_first


@pytest.mark.filterwarnings("ignore:No positive class")
@given(st.integers(0, 10**6))
def test_scikit_learn_convention_gives_scikit_learns_values(seed):
    Y, scores, predictions = random_case(seed, [0.0, 1e-9, 0.3, 0.6, 1.0])
    Y[0, 0], Y[1, 0] = True, False
    mixed = Y.any(axis=0) & ~Y.all(axis=0)
    aucs = [peer.roc_auc_score(Y[:, label], scores[:, label]) for label in np.flatnonzero(mixed)]
    ours = score_multilabel(Y, scores, predictions, metric_names("multilabel"), "scikit-learn")
    assert ours == pytest.approx(
        {
            "one_error": np.mean(((scores == scores.max(axis=1, keepdims=True)) & ~Y).any(axis=1)),
            "coverage": peer.coverage_error(Y, scores),
            "ranking_loss": peer.label_ranking_loss(Y, scores),
            "average_precision": peer.label_ranking_average_precision_score(Y, scores),
            "macro_f1": peer.f1_score(Y, predictions, average="macro", zero_division=0),
            "micro_f1": peer.f1_score(Y, predictions, average="micro", zero_division=0),
            "example_f1": peer.f1_score(Y, predictions, average="samples", zero_division=0),
            "hamming_loss": peer.hamming_loss(Y, predictions),
            "subset_accuracy": peer.accuracy_score(Y, predictions),
            "macro_auc": np.mean(aucs),
            "micro_auc": peer.roc_auc_score(Y, scores, average="micro"),
            "mean_ap": peer.average_precision_score(Y, scores),
        }
    )
    labels = score_labels(Y, scores, predictions, "scikit-learn")
    np.testing.assert_allclose(
        [labels[name] for name in ("precision", "recall", "f1", "support")],
        peer.precision_recall_fscore_support(Y, predictions, zero_division=0),
    )
    assert np.isnan(labels["auc"][~mixed]).all()


ROW_METRICS = ["one_error", "coverage", "ranking_loss", "average_precision", "precision_at_2", "ndcg_at_3"]


@given(st.integers(0, 10**6))
def test_the_default_skips_rows_and_labels_on_which_a_metric_is_undefined(seed):
    Y, scores, predictions = random_case(seed, [0.0, 0.3, 0.3 + 4e-7, 1.0])
    Y[0], Y[1], Y[2, :2] = False, True, (True, False)
    mixed = Y.any(axis=1) & ~Y.all(axis=1)
    on_mixed_rows = score_multilabel(Y[mixed], scores[mixed], Y[mixed], ROW_METRICS, "mulan")
    assert score_multilabel(Y, scores, predictions, ROW_METRICS) == pytest.approx(on_mixed_rows)
    Y[:, -1] = False
    labels, rows = np.flatnonzero(Y.any(axis=0)), Y.any(axis=1)
    assert score_multilabel(Y, scores, predictions, ["macro_f1", "example_f1", "micro_f1"]) == pytest.approx(
        {
            "macro_f1": peer.f1_score(Y, predictions, labels=labels, average="macro"),
            "example_f1": peer.f1_score(Y[rows], predictions[rows], average="samples"),
            "micro_f1": peer.f1_score(Y, predictions, average="micro"),
        }
    )


def test_predicting_nothing_earns_no_f1_by_default():
    Y, nothing = np.array([[1, 0, 0], [0, 0, 0]]), np.zeros((2, 3))
    assert set(score_multilabel(Y, nothing, nothing, ["macro_f1", "micro_f1", "example_f1"]).values()) == {0}
    labels = score_labels(Y, nothing, nothing)
    for name in ("precision", "recall", "f1"):
        np.testing.assert_array_equal(labels[name], [0, np.nan, np.nan])


@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.parametrize("seed", range(8))
def test_unknown_entries_count_as_if_they_were_not_there(seed, convention):
    Y, scores, predictions = arrays = random_case(seed, [-np.inf, 0.0, 0.3, 0.3 + 4e-7, 1.0])
    known = np.random.default_rng(seed + 100).random(Y.shape) < 0.7
    known[0], known[:, 0] = False, False

    def of_part(place, names, shape):
        return score_multilabel(*(each[place].reshape(shape) for each in arrays), names, convention)

    by_row = [*ROW_METRICS, "example_f1", "subset_accuracy"]
    rows = [of_part((i, row), by_row, (1, -1)) for i, row in enumerate(known) if row.any()]
    by_label = ["macro_f1", "macro_auc", "mean_ap"]
    labels = [of_part((each, j), by_label, (-1, 1)) for j, each in enumerate(known.T) if each.any()]
    expected = {**pd.DataFrame(rows).mean(), **pd.DataFrame(labels).mean()}
    expected |= of_part(known, ["micro_f1", "micro_auc", "hamming_loss"], (1, -1))
    assert expected.keys() >= {*metric_names("multilabel")}
    hidden = np.where(known, scores, np.nan)
    ours = score_multilabel(Y, hidden, predictions, expected, convention, known)
    assert ours == pytest.approx(expected, nan_ok=True)
    table = pd.DataFrame(score_labels(Y, hidden, predictions, convention, known))
    assert table.loc[0].drop("support").isna().all()
    alone = score_labels(*(each[known[:, 1], 1:2] for each in arrays), convention)
    np.testing.assert_array_equal(table.loc[[1]], pd.DataFrame(alone))


def test_undefined_measures_are_nan():
    nothing = np.zeros((3, 2))
    values = score_multilabel(nothing, nothing, nothing, ["average_precision", "macro_auc", "micro_auc"])
    assert np.isnan(list(values.values())).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scores": [[np.nan, 1.0]]}, "NaN"),
        ({"scores": [[1.0]]}, r"shape \(1, 1\)"),
        ({"metrics": ["one-error"]}, "Did you mean 'one_error'"),
        ({"metrics": ["acc"]}, "Unknown multilabel metric"),
        ({"metrics": ["precision@5"]}, "Did you mean 'precision_at_5'"),
        ({"metrics": ["ndcg_at_0"]}, "Did you mean 'ndcg_at_3'"),
        ({"convention": "sklearn"}, "Did you mean 'scikit-learn'"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(InputError, match=message):
        score_multilabel(**{"Y": [[1, 0]], "scores": [[0.6, 0.4]], "predictions": [[1, 0]], **change})


@given(st.integers(0, 10**6), st.sampled_from([1e-4, 1e-8, 1e-30]))
def test_scores_on_a_tiny_scale_rank_as_they_did(seed, factor):
    _, scores, _ = random_case(seed, [-np.inf, 0, 4e-7, 3e-6, 0.3, 0.3 + 4e-7, 0.6])
    scores[0, 0] = 1
    np.testing.assert_array_equal(all_ranks(scores * factor), all_ranks(scores))


def test_one_row_of_tiny_scores_among_ordinary_ones_ties_as_in_mulan():
    assert all_ranks(np.array([[2e-8, 1e-8], [1e-3, 0]])).tolist() == [[2, 1], [1, 2]]


@given(st.integers(0, 10**6), st.integers(1, 10))
def test_metrics_at_k_follow_the_ranking(seed, k):
    Y, scores, _ = random_case(seed, [0.0, 0.3, 0.6, 1.0])
    names = [f"precision_at_{k}", f"ndcg_at_{k}"]
    later_wins = scores + 1e-3 * np.arange(Y.shape[1])
    top = np.take_along_axis(Y, np.argsort(-later_wins)[:, :k], axis=1)
    expected = [top.sum(axis=1).mean() / k, peer.ndcg_score(Y, later_wins, k=k)]
    assert list(score_multilabel(Y, scores, Y, names, "mulan").values()) == pytest.approx(expected)
    shared_ties = score_multilabel(Y, scores, Y, names, "scikit-learn")
    assert shared_ties[names[1]] == pytest.approx(peer.ndcg_score(Y, scores, k=k))


def test_precision_with_shared_ties_is_the_mean_over_their_orders():
    Y, scores = np.array([1, 0, 1, 0, 1]), np.array([0.9, 0.5, 0.5, 0.5, 0.1])
    hits = [Y[np.lexsort((order, -scores))[:2]].mean() for order in permutations(range(5))]
    ours = score_multilabel([Y], [scores], [Y], ["precision_at_2"], "scikit-learn")
    assert ours["precision_at_2"] == pytest.approx(np.mean(hits))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1, max_size=30))
def test_ari_against_scikit_learn_and_purity_against_a_count(pairs):
    classes, clusters = np.array(pairs).T
    scores = score_clusterings(classes, clusters, ["ari", "purity"])
    assert scores["ari"] == pytest.approx(peer.adjusted_rand_score(classes, clusters))
    in_majority = sum(np.bincount(classes[clusters == cluster]).max() for cluster in set(clusters))
    assert scores["purity"] == pytest.approx(in_majority / len(pairs))


def test_listing_the_metrics_imports_nothing_heavy():
    code = "import sys, reliab_cli.metrics.metric_registry; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numba", "sklearn", "scipy.stats", "scipy.optimize", "pandas"} & set(loaded.split())
