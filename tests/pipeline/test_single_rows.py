"""A single row takes shortcuts all the way, and must get the answer that it gets among many."""

import gc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from reliab_cli import TunedBinaryRelevance, fit_model, load_model
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.frames import frame_table, lists_table
from reliab_cli.estimators.multilabel.auto import landmark_distances
from reliab_cli.estimators.multilabel.common import tree_prediction
from reliab_cli.pipeline.predicting import read_rows, row_encoder
from reliab_cli.preprocessing.tokenising import RULES, count_terms, find_terms
from reliab_cli.utils import data_frames

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    "member", ["text-ridge", "weighted-kernel", "plain-kernel", "linear", "forest", "boosted"]
)
def test_each_member_of_auto(make_notes, member):
    options = {"labels": "seen", "text": "note", "id": "id", "folds": 0}
    model = fit_model(make_notes(60), "auto", params={"members": member}, **options)
    rows = make_notes(20, seed=1)
    rows.loc[0, "note"], rows.loc[1, "depth"], rows.loc[2, "note"] = "", np.nan, "frog Croak croak deep"
    alone = pd.concat([model.predict(row, tags=True) for row in rows.to_dict("records")], ignore_index=True)
    pd.testing.assert_frame_equal(alone, model.predict(rows, tags=True), rtol=0, atol=1e-9)


@given(st.sampled_from(sorted(RULES)), st.text("ab é猫?", max_size=20), st.text("ab é猫?", max_size=20))
def test_terms_are_counted_alike(kind, known, text):
    positions = {term: at for at, term in enumerate(sorted(find_terms(kind, [known])[0]))}
    alone, together = count_terms(kind, [text], positions), count_terms(kind, [text, known], positions)[[0]]
    assert (alone.indices.tolist(), alone.data.tolist()) == (
        together.indices.tolist(),
        together.data.tolist(),
    )


CELLS = [st.text(" a1?", max_size=3), st.floats(), st.integers(-(2**54), 2**54), st.booleans(), st.none()]


@given(
    st.one_of(st.lists(cell, min_size=1, max_size=3) for cell in [*CELLS, st.one_of(CELLS)]),
    st.sampled_from([ReadOptions(), ReadOptions(id="x")]),
)
def test_a_list_of_cells_is_read_as_a_column_of_objects_is(cells, options):
    frame = pd.DataFrame({"x": pd.Series(cells, dtype=object)})
    found = lists_table({"x": cells}, Path("rows"), options)
    expected = frame_table(frame, Path("rows"), options, typed=False)
    assert found.columns == expected.columns
    np.testing.assert_array_equal(found.values, expected.values)


def test_the_table_is_the_same_with_older_pandas_and_is_the_callers_own(notes_model, make_notes, monkeypatch):
    model, row = load_model(notes_model), make_notes(1).to_dict("records")
    options = {"tags": True, "explain": True, "precision": 0.8}
    changed = model.predict(row, **options)
    changed.loc[0, ["id", "bog", "bog_score", "review", "tags"]] = "x", 7, 0.5, 1, "y"
    changed.columns.name = "mine"
    table = model.predict(row, **options)
    monkeypatch.setattr(data_frames, "create_dataframe_from_blocks", None)
    pd.testing.assert_frame_equal(table, model.predict(row, **options))
    assert table.columns.name is None


@pytest.mark.parametrize("method", ["forest", "boosted"])
def test_trees_give_the_same_bits_as_plain_python(method, monkeypatch):
    X = np.random.default_rng(0).normal(size=(40, 3))
    model = fit_model((X, X > 0), method, params={"n_trees": 3}, folds=0)
    compiled, loop = model.predict(X), tree_prediction._add_leaf_values
    monkeypatch.setattr(loop, "for_steps", lambda n_steps: loop.py_func)
    assert model.predict(X).equals(compiled)


def test_sparse_rows_come_in_long_blocks(tmp_path):
    X = sparse.random_array((300, 20_000), density=1e-3, rng=0, format="csr")
    model = fit_model((X, np.arange(600).reshape(-1, 2) % 3 == 0), "prior", folds=0)
    header = "".join(f"@attribute {name} numeric\n" for name in model.feature_names)
    (path := tmp_path / "rows.arff").write_text(f"@relation rows\n{header}@data\n" + "{5 1}\n" * 300)
    for rows, sizes in ((X, [300]), (path, [300]), (np.zeros((150, 20_000)), [100, 50])):
        blocks = read_rows(model, rows, row_encoder(model, ReadOptions()))
        assert [block.X.shape[0] for block in blocks] == sizes


def test_a_subclass_with_its_own_decisions_is_asked_for_them():
    class Generous(TunedBinaryRelevance):
        def predict(self, X):
            return np.ones_like(super().predict(X))

    X = np.random.default_rng(0).normal(size=(30, 2))
    assert fit_model((X, X > 1), Generous(ridge=1.0), folds=0).answer(X)[1].all()


def test_prepared_landmarks_go_with_their_model():
    landmarks = sparse.csr_array([[3.0, 0.0], [0.0, 4.0]])
    squares = landmark_distances.squared_distances_of_few(sparse.csr_array([[3.0, 4.0]]), landmarks)
    key = id(landmarks)
    assert squares.tolist() == [[16.0, 9.0]] and key in landmark_distances._CENTRED
    del landmarks
    gc.collect()
    assert key not in landmark_distances._CENTRED
