import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from reliab_cli.metrics.from_sums import metrics_from_sums
from reliab_cli.metrics.metric_registry import TOP_OF_RANKING, metric_names, score_labels, score_multilabel
from reliab_cli.metrics.outcome import CONVENTIONS, Outcome
from reliab_cli.metrics.own import measure_with
from reliab_cli.stats.bootstrap import Bootstrap
from reliab_cli.utils.shortlist import SHORTLIST_LENGTH, Shortlist

ALL_METRICS = [*metric_names("multilabel"), *TOP_OF_RANKING, "precision_at_120", "ndcg_at_120"]


def drawn(seed, n_labels=130, n_rows=12):
    """Scores with many ties, of which a shortlist keeps 100, and true labels on and off that list."""
    random = np.random.default_rng(seed)
    scores = random.integers(1, 60, (n_rows, n_labels)) / 60
    Y = random.random(scores.shape) < random.choice([0, 0.02, 0.3], (n_rows, 1))
    return Y, scores, Shortlist.of(scores, scores > 0.9)


@given(st.integers(0, 1000))
def test_a_shortlist_holds_the_best_labels_in_order(seed):
    _, scores, best = drawn(seed)
    assert (best.labels == np.argsort(-scores, axis=1, kind="stable")[:, :SHORTLIST_LENGTH]).all()
    assert (best.scores == -np.sort(-scores)[:, :SHORTLIST_LENGTH]).all()
    assert (best.predictions().toarray() == (scores > 0.9)).all()


def test_a_predicted_label_is_listed_however_low_its_score():
    scores = np.arange(200.0)[None]
    best = Shortlist.of(scores, scores == 3)
    assert best.labels[0].tolist() == [*range(199, 100, -1), 3]
    assert best.decided[0].tolist() == [False] * 99 + [True]


@given(st.integers(0, 1000), st.sampled_from(CONVENTIONS), st.booleans())
def test_every_metric_of_a_shortlist_is_that_of_the_whole_table(seed, convention, is_renumbered):
    Y, _, best = drawn(seed)
    if is_renumbered:  # as another model's answers are, so that some rows list fewer labels
        positions = np.random.default_rng(seed).permutation(130)
        best = best.renumbered(np.where(positions < 20, -1, positions), 130)
    short = sparse.csr_array(Y), best, best.predictions()
    whole = Y, best.all_scores(), best.predictions().toarray()
    expected = score_multilabel(*whole, ALL_METRICS, convention)
    assert score_multilabel(*short, ALL_METRICS, convention) == pytest.approx(expected, nan_ok=True)
    for name, figures in score_labels(*whole, convention).items():
        np.testing.assert_allclose(score_labels(*short, convention)[name], figures)


def test_unknown_labels_and_a_users_metric_see_the_whole_table():
    Y, _, best = drawn(0)
    known = np.random.default_rng(0).random(Y.shape) < 0.8
    whole = Y, best.all_scores(), best.predictions().toarray()
    expected = score_multilabel(*whole, ALL_METRICS, observed=known)
    assert score_multilabel(Y, best, best.predictions(), ALL_METRICS, observed=known) == pytest.approx(
        expected
    )
    outcome = Outcome(sparse.csr_array(Y), best, best.predictions())
    assert measure_with(lambda y_true, y_score: (y_true * y_score).sum(), outcome) == pytest.approx(
        whole[1][Y].sum()
    )


def test_resampled_figures_of_thousands_of_labels_are_those_of_the_resampled_rows():
    Y, _, best = drawn(1, n_labels=2500, n_rows=20)
    bootstrap = Bootstrap(len(Y))
    found = metrics_from_sums(sparse.csr_array(Y), best, best.predictions(), None, bootstrap.sums)
    rows = np.repeat(np.arange(len(Y)), bootstrap.sums(np.eye(len(Y)))[7].astype(int))
    names = [*TOP_OF_RANKING, "one_error", "micro_f1", "macro_f1", "example_f1", "hamming_loss"]
    expected = score_multilabel(Y[rows], best.all_scores()[rows], best.predictions().toarray()[rows], names)
    assert {name: found[name][7] for name in names} == pytest.approx(expected)
