from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import ExtraTreeClassifier

from reliab_cli.estimators.multilabel.br import BinaryRelevance
from reliab_cli.estimators.multilabel.clr import CalibratedLabelRanking
from reliab_cli.estimators.multilabel.ecc import EnsembleOfClassifierChains
from reliab_cli.estimators.multilabel.rakel import RAkEL

UNPENALISED = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12)
LEARNERS = pytest.mark.parametrize("learner", [None, UNPENALISED], ids=["batched", "scikit-learn"])


@LEARNERS
def test_br_is_one_model_a_label(noisy, learner):
    X, Y, unseen = noisy
    expected = np.column_stack(
        [p[:, 1] for p in MultiOutputClassifier(UNPENALISED).fit(X, Y).predict_proba(unseen)]
    )
    np.testing.assert_allclose(BinaryRelevance(learner).fit(X, Y).predict_proba(unseen), expected, atol=1e-4)


@LEARNERS
def test_ecc_is_the_mean_of_scikit_learns_chains(noisy, learner):
    X, Y, unseen = noisy
    model = EnsembleOfClassifierChains(learner, n_chains=3, random_state=0).fit(X, Y)
    chains = [
        ClassifierChain(UNPENALISED, order=order).fit(X[bag], Y[bag].astype(int)).predict_proba(unseen)
        for order, bag in zip(*model._draw(*Y.shape), strict=True)
    ]
    np.testing.assert_allclose(model.predict_proba(unseen), np.mean(chains, axis=0), atol=1e-4)


@LEARNERS
def test_clr_counts_the_votes_of_pairs_and_of_br(noisy, learner):
    X, Y, unseen = noisy
    votes = MultiOutputClassifier(UNPENALISED).fit(X, Y).predict(unseen).astype(int)
    virtual = 5 - votes.sum(axis=1, keepdims=True)
    for i, j in combinations(range(5), 2):
        rows = Y[:, i] != Y[:, j]
        votes[
            np.arange(len(unseen)), np.where(UNPENALISED.fit(X[rows], Y[rows, i]).predict(unseen), i, j)
        ] += 1
    model = CalibratedLabelRanking(learner).fit(X, Y)
    np.testing.assert_allclose(model.predict_proba(unseen), votes / 5)
    np.testing.assert_array_equal(model.predict(unseen), votes >= virtual)


def test_the_empty_pair_fault_silences_every_later_pair(noisy):
    X, Y, _ = noisy
    twins = Y[:, [0, 1, 1, 2]]
    assert CalibratedLabelRanking().fit(X, twins).pairs_.tolist() == [[0, 1], [0, 2], [0, 3], [1, 3], [2, 3]]
    assert CalibratedLabelRanking(empty_pair_fault=True).fit(X, twins).pairs_.tolist() == [
        [0, 1],
        [0, 2],
        [0, 3],
    ]


@LEARNERS
def test_rakel_averages_the_votes_of_label_powersets(noisy, learner):
    X, Y, unseen = noisy
    votes = np.zeros((len(unseen), 5))
    for subset in map(list, combinations(range(5), 3)):  # 2q is all ten subsets
        winners = UNPENALISED.fit(X, Y[:, subset] @ [1, 2, 4]).predict(unseen)
        votes[:, subset] += winners[:, None] & [1, 2, 4] > 0
    np.testing.assert_allclose(RAkEL(learner, random_state=0).fit(X, Y).predict_proba(unseen), votes / 6)


def test_a_label_in_no_subset_is_never_predicted(noisy):
    X, Y, unseen = noisy
    model = RAkEL(n_subsets=1, random_state=0).fit(X, Y)
    assert np.flatnonzero(model.predict_proba(unseen).any(axis=0)).tolist() == model.subsets_[0].tolist()


@pytest.mark.parametrize(
    "method", [BinaryRelevance, CalibratedLabelRanking, EnsembleOfClassifierChains, RAkEL]
)
@pytest.mark.parametrize("learner", [GaussianNB(), LinearSVC(), ExtraTreeClassifier()], ids=type)
def test_any_classifier_serves_as_base_learner_on_sparse_rows_and_constant_labels(method, learner):
    truth = np.tile([[1, 0], [0, 1], [1, 1], [0, 0]], (6, 1))
    X = sparse.csr_array(4.0 * truth + np.random.default_rng(0).normal(scale=0.1, size=truth.shape))
    Y = np.column_stack([truth, np.zeros(24), np.ones(24)])
    model = method(learner, random_state=0)
    if method is EnsembleOfClassifierChains:
        model.set_params(n_chains=3)
    np.testing.assert_array_equal(model.fit(X, Y).predict(X), Y)


def test_a_pair_with_too_few_rows_for_the_learner_votes_for_its_majority():
    X, Y = np.arange(12.0)[:, None], np.zeros((12, 2))
    Y[:2, 0] = Y[2, 1] = 1
    confidences = CalibratedLabelRanking(KNeighborsClassifier()).fit(X, Y).predict_proba([[11.0]])
    assert confidences.tolist() == [[0.5, 0]]


@pytest.mark.parametrize("groups", [[0, 1], [[], [0]], [[0], [0]], [[4]], [[-1]], [["a"]]])
def test_malformed_nominal_groups_are_refused(noisy, groups):
    with pytest.raises(ValueError, match="nominal_groups"):
        BinaryRelevance(nominal_groups=groups).fit(*noisy[:2])
