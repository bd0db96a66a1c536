import numpy as np
from sklearn.dummy import DummyClassifier

from reliab_cli import LabelPrior


def test_it_is_scikit_learns_dummy_classifier(noisy):
    X, Y, unseen = (array[:99] for array in noisy)  # an odd number, as the two differ at exactly a half
    ours, peer = LabelPrior().fit(X, Y), DummyClassifier(strategy="prior").fit(X, Y)
    np.testing.assert_allclose(ours.predict_proba(unseen), np.array(peer.predict_proba(unseen))[:, :, 1].T)
    np.testing.assert_array_equal(ours.predict(unseen), peer.predict(unseen))


def test_a_frequency_is_among_the_known_entries():
    model = LabelPrior().fit(np.zeros((4, 1)), [[1], [0], [0], [0]], observed=[[1], [1], [0], [0]])
    assert model.frequencies_.tolist() == [0.5]
