"""The parts of `auto` for thousands of labels, each against a direct computation or another library."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import f1_score, label_ranking_average_precision_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from reliab_cli.estimators.multilabel.auto.many_labels import label_tree, neighbours, tree_growing
from reliab_cli.estimators.multilabel.auto.many_labels.calibration import calibrate
from reliab_cli.estimators.multilabel.auto.many_labels.family_solver import fit_family
from reliab_cli.estimators.multilabel.auto.many_labels.features import RowScaling
from reliab_cli.estimators.multilabel.auto.many_labels.label_order import similar_together
from reliab_cli.estimators.multilabel.auto.many_labels.largest import largest_columns, with_largest
from reliab_cli.estimators.multilabel.auto.many_labels.neighbours import NeighbourIndex
from reliab_cli.estimators.multilabel.auto.many_labels.shortlister import N_TERMS, Candidates
from reliab_cli.estimators.multilabel.auto.reported_figures import HeldOut, held_out_figures
from reliab_cli.utils.shortlist import Shortlist


def scaled(X, blocks=()):
    scaling = RowScaling.learn(X, blocks, 0)
    return scaling.scaled(X), scaling.dense_positions


def words(n_rows, n_columns=60, density=0.2):
    return sparse.random_array((n_rows, n_columns), density=density, format="csr", rng=0)


def labels(n_rows, n_labels, density):
    return sparse.csr_array(np.random.default_rng(1).random((n_rows, n_labels)) < density)


def test_the_largest_entries_are_those_of_a_stable_sort():
    table = np.random.default_rng(0).integers(0, 6, (30, 20)).astype(np.float32)
    expected = np.argsort(-table, axis=1, kind="stable")[:, :7]
    assert np.array_equal(largest_columns(table, 7), expected)
    kept = np.zeros_like(table)
    np.put_along_axis(kept, expected, np.take_along_axis(table, expected, 1), 1)
    assert np.array_equal(with_largest(sparse.csr_array(-table), 7).toarray(), -kept)


@pytest.mark.parametrize("n_nodes", [3, 32])
def test_the_solver_finds_liblinears_weights(n_nodes):
    rows, targets = scaled(words(120))[0], labels(120, n_nodes, 0.2).toarray()
    weights = fit_family(rows, targets, C=0.7, tolerance=1e-5, max_passes=500, seed=0)
    for node in range(n_nodes):
        peer = LinearSVC(C=0.7, fit_intercept=False, tol=1e-8).fit(rows, targets[:, node])
        assert weights[:, node] == pytest.approx(peer.coef_[0], abs=1e-3)


def test_labels_of_one_topic_become_siblings():
    random = np.random.default_rng(0)
    topics = random.permutation(np.arange(128) // 32)
    centres = np.array([[3, 1, 0, 0], [1, 3, 0, 0], [0, 0, 3, 1], [0, 0, 1, 3]])
    profiles = sparse.csr_array(normalize(centres[topics] + 0.1 * random.random((128, 4))), dtype=np.float32)
    families = topics[similar_together(profiles, 0)].reshape(4, 32)
    assert (families == families[:, :1]).all()


@pytest.fixture
def deep_trees(monkeypatch):
    """Two trees with levels of 2, 35 and 1,100 nodes."""
    monkeypatch.setattr(label_tree, "_MOST_AT_TOP", 8)
    rows, Y = scaled(words(150))[0], labels(150, 1100, 0.06)
    return tree_growing.grow_trees(rows, Y, 2, 0), rows, Y


def node_scores(trees, tree, row):
    """Walk one tree with dense weights. Return the scores of each level's nodes."""
    weights = np.zeros((2 * 38 * len(row), 32))
    weights[trees.keys] = trees.weights.toarray()
    margins = row @ weights.reshape(2, 38, len(row), 32)[tree]
    chances = np.exp(-((1 - margins).clip(0, 4) ** 2))
    top = chances[0, :2]
    middle = (top[:, None] * chances[1:3]).ravel()[:35]
    return middle, (middle[:, None] * chances[3:]).ravel()[:1100]


@pytest.mark.parametrize("beam", [3, 35])
def test_the_beam_search_agrees_with_a_walk_over_all_nodes(deep_trees, beam):
    trees, rows, _ = deep_trees
    reached, scores = trees.search(rows[:5], beam)
    for row, tree in np.ndindex(5, 2):
        middle, leaves = node_scores(trees, tree, rows[[row]].toarray()[0])
        expected = np.zeros(1100)
        expected[trees.leaves[tree]] = leaves * np.isin(
            np.arange(1100) // 32, np.argsort(-middle, kind="stable")[:beam]
        )
        assert np.bincount(reached[row, tree], scores[row, tree], 1100) == pytest.approx(expected, rel=1e-4)


def test_a_leaf_learns_from_the_rows_of_its_parent(monkeypatch):
    for name, value in {"_TOLERANCE": 1e-5, "_MAX_PASSES": 500}.items():
        monkeypatch.setattr(tree_growing, name, value)
    rows, Y = scaled(words(400))[0], labels(400, 160, 0.03)
    trees = tree_growing.grow_trees(rows, Y, 1, 0)
    siblings = Y[:, trees.leaves[0, 64:96]].toarray()  # the family 3, after one at the top
    own = np.flatnonzero(siblings.any(axis=1))
    expected = LinearSVC(C=0.5, fit_intercept=False, tol=1e-8).fit(rows[own], siblings[own, 5]).coef_[0]
    weights = np.zeros((6 * rows.shape[1], 32))
    weights[trees.keys] = trees.weights.toarray()
    kept = np.abs(expected) >= 0.2
    assert 10 < kept.sum() < len(kept) and len(own) < 300
    assert weights.reshape(6, -1, 32)[3, :, 5] == pytest.approx(expected * kept, abs=1e-3)


@pytest.mark.parametrize("n_measurements", [0, 5])
def test_the_neighbours_are_those_of_a_full_search(n_measurements):
    measured = np.random.default_rng(0).normal(size=(320, n_measurements))
    rows, dense = scaled(sparse.hstack([words(320), measured], format="csr"))
    index = NeighbourIndex.build(rows[:300], sparse.eye_array(300, dtype=bool, format="csr"), dense, 0)
    nearest, cosines = index.search(rows[300:], dense)
    peer = NearestNeighbors(n_neighbors=100, metric="cosine").fit(rows[:300, :-1])
    distances, expected = peer.kneighbors(rows[300:, :-1])
    assert cosines == pytest.approx(1 - distances, abs=1e-3)
    assert np.array_equal(index.labels.indices[nearest[:, 0]], expected[:, 0])


def test_one_measurement_beside_words_reorders_their_neighbours_without_a_scan():
    measured = np.random.default_rng(0).normal(size=(320, 1))
    rows, dense = scaled(sparse.hstack([words(320), measured], format="csr"))
    index = NeighbourIndex.build(rows[:300], sparse.eye_array(300, dtype=bool, format="csr"), dense, 0)
    distances = (
        NearestNeighbors(n_neighbors=10, metric="cosine").fit(rows[:300, :-1]).kneighbors(rows[300:, :-1])[0]
    )
    assert not index.is_scanned
    assert index.search(rows[300:], dense)[1][:, :10] == pytest.approx(1 - distances, abs=1e-3)


def test_close_points_on_a_map_are_told_apart():
    points = np.stack(np.meshgrid(np.arange(100.0), np.arange(100.0)), -1).reshape(-1, 2) + 1
    rows, dense = scaled(points)
    index = NeighbourIndex.build(rows, sparse.eye_array(10_000, dtype=bool, format="csr"), dense, 0)
    nearest = index.search(rows[::100], dense)[0][:, 0]
    assert np.array_equal(index.labels.indices[nearest], np.arange(0, 10_000, 100))


@pytest.mark.parametrize("n_rows", [500, 5000])
def test_a_search_meets_a_bounded_number_of_postings(monkeypatch, n_rows):
    monkeypatch.setattr(neighbours, "_MOST_VISITS", 300)
    rows, dense = scaled(words(n_rows))
    index = NeighbourIndex.build(rows, labels(n_rows, 3, 0.5), dense, 0)
    assert 280 < ((rows != 0) @ np.diff(index.postings.indptr)).mean() <= 300


def test_a_sample_of_dense_rows_keeps_the_rare_labels(monkeypatch):
    monkeypatch.setattr(neighbours, "_MOST_SCANNED_ROWS", 60)
    rows, dense = scaled(np.random.default_rng(0).normal(size=(1000, 3)))
    Y = sparse.csr_array(np.eye(50, dtype=bool)[np.arange(1000).clip(max=49)])
    kept = NeighbourIndex.build(rows, Y, dense, 0).labels
    assert kept.shape[0] == 60 and kept.sum(axis=0).all()


def test_counts_become_sublinear_tf_idf():
    counts = np.random.default_rng(0).poisson(0.15, (200, 30)).astype(float)
    idf = np.log(201 / (1 + (counts > 0).sum(axis=0))) + 1
    unit = np.median([np.exp(np.log(column[column > 0]).mean()) for column in counts.T])
    expected = normalize(np.log1p(counts / unit) * idf)
    assert scaled(counts)[0].toarray() == pytest.approx(
        np.c_[expected, np.zeros(200), np.ones(200)], abs=1e-6
    )


def test_the_scale_of_the_measurements_does_not_matter():
    X = np.random.default_rng(0).normal(size=(100, 4))
    moved = X * [1e-200, 1e200, -3, 1] + [0, 0, 0, 1e6]
    assert np.abs(scaled(moved)[0].toarray()) == pytest.approx(np.abs(scaled(X)[0].toarray()), abs=1e-6)


def test_text_blocks_get_their_fractions_and_tokens_none():
    X = np.random.default_rng(0).random((40, 20)) + 0.1
    kinds = ("words", "pairs", "characters", "embedding", "tokens")
    blocks = [{"kind": kind, "start": 4 * at, "stop": 4 * at + 4} for at, kind in enumerate(kinds)]
    squares = (scaled(X, blocks)[0].toarray()[:, :20] ** 2).reshape(40, 5, 4).sum(axis=2)
    assert squares == pytest.approx(np.tile([0.225, 0.05, 0.225, 0.5, 0], (40, 1)), abs=1e-6)


@pytest.fixture(scope="module")
def drawn():
    """Candidates, and labels that are drawn by a known logistic model of their terms."""
    random = np.random.default_rng(0)
    terms = random.normal(size=(N_TERMS, 1500, 100)).astype(np.float32)
    terms[-1] = 1
    coefficients = np.append(random.normal(size=N_TERMS - 1) / 2, -3)
    Y = random.random((1500, 100)) < 1 / (1 + np.exp(-np.tensordot(coefficients, terms, 1)))
    candidates = Candidates(np.tile(np.arange(100), (1500, 1)), terms, np.ones(Y.shape, bool))
    return candidates, sparse.csr_array(Y), coefficients


@pytest.mark.parametrize("average", ["micro", "macro"])
def test_the_calibration_finds_the_model_and_the_best_threshold(drawn, average):
    candidates, Y, coefficients = drawn
    calibration = calibrate(candidates, Y, f"{average}_f1")
    assert calibration.correction[:N_TERMS] == pytest.approx(coefficients, abs=0.05)
    best = candidates.shortlist(*calibration)
    peers = [
        f1_score(Y, sparse.csr_array(best.all_scores() > at), average=average) for at in np.arange(1, 10) / 20
    ]
    assert f1_score(Y, best.predictions(), average=average) > max(peers) - 0.002
    assert (len(set(calibration.thresholds)) == 1) == (average == "micro")


def test_the_figures_are_scikit_learns():
    scores, Y = np.random.default_rng(0).random((60, 100)), labels(60, 100, 0.2)
    best = Shortlist.of(scores, scores > 0.7)
    figures = held_out_figures(HeldOut(np.arange(60), best, best.predictions()), Y, None)
    assert figures["average_precision"] == pytest.approx(label_ranking_average_precision_score(Y, scores))
    for average in ("micro", "macro"):
        assert figures[f"{average}_f1"] == pytest.approx(f1_score(Y.toarray(), scores > 0.7, average=average))
