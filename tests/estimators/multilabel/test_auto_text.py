"""`auto`'s members for text, without an encoder."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.preprocessing import normalize

from reliab_cli import AutoClassifier, InputError, fit_model, load_model
from reliab_cli.estimators.multilabel.auto import text_ridge
from reliab_cli.estimators.multilabel.auto.feature_relevance import feature_weights

BLOCKS = [
    {"kind": "words", "start": 1, "stop": 9},
    {"kind": "name-words", "start": 9, "stop": 12},
    {"kind": "embedding", "start": 12, "stop": 16},
]
ANIMALS = ["frog", "newt", "heron", "otter", "perch", "snail", "toad", "vole"]


@pytest.mark.parametrize("known_share", [1.0, 0.7])
def test_the_ridge_is_the_least_squares_fit_with_a_shared_weight_for_the_names(monkeypatch, known_share):
    monkeypatch.setattr(text_ridge, "_TOLERANCE", 1e-6)
    random = np.random.default_rng(0)
    X = random.random((30, 16)) * (random.random((30, 16)) < 0.7)
    X[:, 0] += 1
    Y, known = X[:, 9:12] + random.normal(0, 0.2, (30, 3)) > 0.5, random.random((30, 3)) < known_share
    model = text_ridge.EmbeddingRidge(ridge=0.3, blocks=BLOCKS).fit(sparse.csr_array(X), Y, observed=known)

    means = (Y & known).sum(axis=0) / known.sum(axis=0)
    words = normalize(X[:, 1:9] * feature_weights(X[:, 1:9], np.where(known, Y, means))[0])
    Z = np.hstack([words, normalize(X[:, 12:] - X[:, 12:].mean(axis=0))]) * np.sqrt(0.5)
    Z = np.hstack([Z, X[:, :1] / X[:, 0].std() * np.sqrt(text_ridge._COLUMNS_SHARE)])
    names = (X[:, 9:12] - X[:, 9:12].mean(axis=0)).reshape(-1, 1) * np.sqrt(text_ridge._NAME_VARIANCE)
    design = np.hstack([np.kron(Z - Z.mean(axis=0), np.eye(3)), names])  # a row for each entry of Y
    seen = design[known.ravel()]
    weights = np.linalg.solve(seen.T @ seen + 0.3 * np.eye(seen.shape[1]), seen.T @ (Y - means)[known])
    assert_allclose(model.decision_function(X), (design @ weights).reshape(30, 3) + means, atol=1e-4)


@pytest.fixture(scope="module")
def sightings():
    """Notes that name their animals. The vole is tagged only once, so its word is in no vocabulary."""
    random = np.random.default_rng(0)
    seen = [random.choice(ANIMALS[:-1], 2, replace=False) for _ in range(40)] + [("vole", "frog")]
    notes = [f"day {day}: saw a {first} and a {second}" for day, (first, second) in enumerate(seen)]
    return pd.DataFrame({"note": notes, "seen": list(map(";".join, seen))})


def test_a_label_of_one_row_is_found_by_its_name_and_the_model_is_stored(sightings, tmp_path):
    model = fit_model(sightings, labels="seen", text="note")
    assert {"text-ridge", "weighted-kernel"} <= model.estimator.weights_.keys() - {"forest"}
    assert model.save(tmp_path / "m") == []
    answer = load_model(tmp_path / "m").predict(["a newt and a vole", "a newt and a toad"], tags=True)
    assert answer["vole_score"][0] > 0.5 > answer["vole_score"][1]


def test_other_columns_still_count_beside_text(sightings):
    frame = sightings.assign(depth=np.arange(41) % 4)
    frame["seen"] += np.where(frame["depth"] > 1, ";x", "")
    model = fit_model(frame, labels="seen", text="note", params={"members": "text-ridge"})
    assert model.predict(pd.DataFrame({"note": frame["note"][0], "depth": [0, 3]}))["x"].tolist() == [0, 1]


def test_a_member_without_its_features_is_refused(sightings):
    with pytest.raises(InputError, match=r"text-ridge needs a column of text"):
        AutoClassifier(members="text-ridge").fit(np.eye(4), np.eye(4))
    with pytest.raises(InputError, match=r"Fine-tuning needs .* an encoder"):
        fit_model(sightings, labels="seen", text="note", fine_tune=True)
    with pytest.raises(InputError, match="Only the method auto"):
        fit_model(sightings, "br-l2", labels="seen", text="note", fine_tune=True)


@pytest.mark.parametrize("notes", [["...", "--", "...", "--"], ["a", "b", "", "c"]])
def test_texts_with_next_to_no_words(notes):
    frame = pd.DataFrame({"note": notes, "seen": ["a;b", "a", "b", "a"]})
    scores = fit_model(frame, labels="seen", text="note").predict(["...", ""])[["a_score", "b_score"]]
    assert ((scores > 0) & (scores < 1)).all(axis=None)
