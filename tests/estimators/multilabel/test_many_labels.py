"""`auto` with more than 1,000 labels."""

import copy
import itertools
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from reliab_cli import AutoClassifier
from reliab_cli.estimators.multilabel.auto.many_labels import training
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.pipeline.stored_values import Packer, Unpacker
from reliab_cli.utils.threads import using_threads

N_LABELS = 1100


def marks(columns, width):
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    return sparse.csr_array((np.ones(columns.size), (rows, columns.ravel())), (len(columns), width))


def documents(n_rows, n_used=200, n_labels=N_LABELS):
    """Draw rows with two labels. Each label has five words of its own, and most words of a row are noise."""
    random = np.random.default_rng(0)
    labels = random.integers(n_used, size=(n_rows, 2))
    telling = 5 * np.repeat(labels, 2, axis=1) + random.integers(5, size=(n_rows, 4))
    words = np.hstack([telling, random.integers(5 * n_used, size=(n_rows, 5))])
    return marks(words, 5 * n_used), marks(labels, n_labels) > 0


def tagged_documents():
    """Draw documents whose tagger misses three labels in ten, so that no label is ever certain."""
    X, Y = documents(6000)
    Y.data = np.random.default_rng(1).random(Y.nnz) < 0.7
    Y.eliminate_zeros()
    return X, Y


def fit(X, Y, groups=None, **params):
    return AutoClassifier(random_state=0, **params).fit(X, Y, groups=groups)


def assert_same(first, second):
    for name in ("labels", "scores", "decided"):
        assert np.array_equal(getattr(first, name), getattr(second, name))


def assert_sound(model, X):
    best = model.shortlist(X)
    assert best.labels.shape == (X.shape[0], 100) and (np.diff(np.sort(best.labels)) > 0).all()
    assert (np.diff(best.scores) <= 0).all() and 0 <= best.scores.min() <= best.scores.max() <= 1
    assert not best.scores[model.support_[best.labels] == 0].any()
    assert sum(model.weights_.values()) == pytest.approx(1)
    model._check_stored()
    return best


@pytest.fixture(scope="module")
def learnt():
    X, Y = tagged_documents()
    return fit(X[:5000], Y[:5000]), X[5000:], Y[5000:]


def test_it_finds_the_labels_with_calibrated_probabilities(learnt):
    model, X, Y = learnt
    best = assert_sound(model, X)
    truth = best.lookup(Y)
    assert truth[:, :2].sum() / Y.nnz > 0.7
    for low, high in itertools.pairwise([0, 0.02, 0.2, 0.6, 1]):
        among = (best.scores > low) & (best.scores <= high)
        assert truth[among].mean() == pytest.approx(best.scores[among].mean(), abs=0.07)
    f1 = 2 * (truth & best.decided).sum() / (best.decided.sum() + Y.nnz)
    assert model.held_out_["micro_f1"] == pytest.approx(f1, abs=0.04)


def test_the_attributes_and_the_dense_views_agree_with_the_shortlists(learnt):
    model, X, _ = learnt
    best = model.shortlist(X[:20])
    assert np.array_equal(model.predict_proba(X[:20]), best.all_scores())
    assert np.array_equal(model.predict(X[:20]), best.predictions().toarray())
    assert np.array_equal(model.support_, tagged_documents()[1][:5000].sum(axis=0))
    assert np.array_equal(model.rare_labels_, np.arange(200, N_LABELS))
    assert (model.n_rows_, model.held_out_["n_rows"]) == (5000, 1000)
    assert list(model.weights_) == ["label-tree", "neighbours"]


def test_a_row_gets_the_same_answer_alone_and_dense(learnt):
    model, X, _ = learnt
    assert_same(model.shortlist(X[:200])[150:151], model.shortlist(X[[150]].toarray()))


def test_threads_and_dense_input_give_the_same_model():
    X, Y = documents(300)
    X = sparse.hstack([X, np.random.default_rng(0).normal(size=(300, 3))], format="csr")
    with using_threads(3):
        other = fit(X.toarray(), Y.toarray().astype(int))
    best = fit(X, Y).shortlist(X)
    assert_same(best, other.shortlist(X))
    assert_same(best[7:8], other.shortlist(X[[7]]))


@pytest.mark.parametrize("kind", ["measurements", "categories"])
def test_it_learns_one_label_a_row_from_a_table(kind):
    random = np.random.default_rng(0)
    classes = random.integers(120, size=700)
    if kind == "measurements":
        X = (random.normal(size=(120, 8))[classes] + random.normal(size=(700, 8)) / 5 - 3) * np.logspace(
            -9, 9, 8
        )
        X[0, 0] = 1e308
    else:
        X = np.eye(4)[random.integers(4, size=(120, 8))[classes]].reshape(700, -1)
    model = fit(X[:600], marks(classes[:600, None], N_LABELS))
    assert (assert_sound(model, X[600:]).labels[:, 0] == classes[600:]).mean() > 0.9


@pytest.mark.parametrize("cut", ["micro_f1", "macro_f1"])
@pytest.mark.parametrize("case", ["one row", "two rows", "no labels", "no features", "constant", "full"])
def test_degenerate_data_gives_sound_answers(case, cut):
    X, Y = (each.toarray() for each in documents({"one row": 1, "two rows": 2}.get(case, 12)))
    X, Y = {"no labels": (X, 0 * Y), "no features": (0 * X, Y), "constant": (0 * X + 7, Y)}.get(case, (X, Y))
    Y[:, -1] = case == "full"
    new = np.vstack([X, np.zeros(X.shape[1]), np.full(X.shape[1], -1e300)])
    decided = assert_sound(fit(X, Y, cut=cut), new).predictions().toarray()
    assert not decided[:, ~Y.any(axis=0)].any() and decided[:, Y.all(axis=0)].all()


def test_copies_within_groups_do_not_flatter_the_figures():
    X, Y = documents(50)
    groups = np.repeat(np.arange(50), 4)
    X, Y = X[groups], Y[np.random.default_rng(0).permutation(50)][groups]
    assert fit(X, Y).held_out_["average_precision"] > 0.8
    assert fit(X, Y, groups).held_out_["average_precision"] < 0.1
    assert fit(X, Y, np.zeros(200)).held_out_["n_rows"] == 0


def test_a_held_out_answer_does_not_depend_on_the_labels_of_its_row():
    X, Y = documents(100, n_used=20)
    changed = Y.toarray()
    changed[17, :20] = ~changed[17, :20]
    before, after = (fit(X, each, cut="macro_f1")._held_out for each in (Y, changed))
    assert before[0][17] == 17 and not np.array_equal(before[2], after[2])
    assert all(np.array_equal(first[17], second[17]) for first, second in zip(before, after, strict=True))


def test_a_spent_budget_gives_a_model_of_few_rows_and_a_long_one_changes_nothing():
    X, Y = documents(600, n_used=20)
    hurried = fit(X, Y, budget=1e-3)
    assert hurried.n_rows_ == 100 and assert_sound(hurried, X).lookup(Y)[:, 0].mean() > 0.5
    assert_same(fit(X, Y, budget=1e6).shortlist(X), fit(X, Y).shortlist(X))


def test_a_budget_is_kept_by_a_clock_that_counts_the_rows_fitted(monkeypatch):
    spent, grow = [], training.grow_trees

    def counted(rows, Y, n_trees, seed):
        spent.append(rows.shape[0] * n_trees)
        return grow(rows, Y, n_trees, seed)

    monkeypatch.setattr(training, "grow_trees", counted)
    trained = training.train(*documents(4000, n_used=20), None, [], "micro_f1", 0, lambda: 3000 - sum(spent))
    assert 2400 < sum(spent) <= 3000 and trained.n_rows == spent[-1] > 1200


def test_no_table_of_all_rows_and_labels_is_made():
    X, Y = documents(1000, n_used=20, n_labels=200_000)
    tracemalloc.start()
    fit(X, Y, cut="macro_f1").shortlist(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 200_000 / 2


def test_the_estimate_grows_with_the_rows_and_not_with_rows_times_labels():
    small, large = (
        AutoClassifier()._cost(Workload(n, 50_000, 40 * n, (4 * n // 10_000,) * 10_000, n))
        for n in (30_000, 300_000)
    )
    assert small.bytes < 2**30 and 3 < large.seconds / small.seconds <= 10


def test_named_members_work_as_with_few_labels(learnt):
    X, Y = documents(30, n_used=4)
    model = copy.deepcopy(learnt[0]).set_params(members="plain-kernel").fit(X, Y)
    assert model.shortlister_ is None and list(model.members_) == ["plain-kernel"]
    assert np.array_equal(model.shortlist(X).predictions().toarray(), model.predict(X))


def test_other_values_than_0_and_1_are_refused():
    X, Y = documents(10)
    with pytest.raises(ValueError, match=r"0/1 matrix .* holds \[2\]"):
        fit(X, 2 * Y.astype(int))


def test_the_arrays_are_stored_as_plain_values(learnt):
    model, X, _ = learnt
    packed, restored = (packer := Packer()).pack(model.shortlister_), copy.copy(model)
    assert all(name.endswith(".npy") for name in packer.members)
    restored.shortlister_ = Unpacker(packer.members, [], None).unpack(packed)
    assert_same(restored.shortlist(X[:50]), model.shortlist(X[:50]))


@pytest.mark.parametrize(
    ("part", "name", "damage"),
    [
        ("trees", "leaves", lambda array: array + N_LABELS),
        ("trees", "leaves", lambda array: array[:, :0]),
        ("trees", "keys", lambda array: array[::-1]),
        ("trees", "keys", lambda array: array[1:]),
        ("trees", "weights", lambda array: array[:, :5]),
        ("trees", "weights", lambda array: array * np.nan),
        ("neighbours", "postings", lambda array: array[:, 1:]),
        ("neighbours", "labels", lambda array: array.toarray()),
        ("neighbours", "vectors", lambda array: array[:0]),
        ("scaling", "parts", lambda array: array + 7),
        ("scaling", "units", lambda array: 0 * array),
    ],
)
def test_damaged_arrays_are_refused(learnt, part, name, damage):
    model = copy.copy(learnt[0])
    record = model.shortlister_
    model.shortlister_ = record | {part: record[part] | {name: damage(record[part][name])}}
    with pytest.raises(ValueError, match=r"wrong shape|not finite|out of range|do not match|impossible"):
        model._check_stored()
