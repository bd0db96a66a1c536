"""From a spreadsheet of texts and tags to predictions."""

import csv
import json
import shutil
import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import KNeighborsClassifier

from reliab_cli import InputError, load_dataset
from reliab_cli.api.fitting import fit_model
from reliab_cli.datasets.readers import delimited
from reliab_cli.pipeline.decisions import DecisionRule
from reliab_cli.pipeline.training import Trainer
from reliab_cli.preprocessing.text import row_features
from reliab_cli.preprocessing.tokenising import words

FIXTURES = Path(__file__).parents[1] / "fixtures"
TICKETS = {"labels": "topics", "text": "message", "id": "ticket", "group": "customer"}
PREDICT = ("predict", "m", "rows.csv", "-o", "p.csv")


@pytest.fixture
def tickets(here):
    """The example's files, and a model of them as `m`."""
    shutil.copytree(FIXTURES / "tickets", here, dirs_exist_ok=True)
    model = fit_model("tickets.csv", "br-l2", **TICKETS)
    model.save("m")
    return model


def written():
    with Path("p.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def split_features(data, train, test):
    model, _ = Trainer("knn", lambda offered, setting: KNeighborsClassifier(1), 0).train(data, train)
    return [model.prepare(row_features(data, rows, model.vocabularies)) for rows in (train, test)]


def test_a_split_learns_its_words_from_its_training_rows():
    data = load_dataset(FIXTURES / "tickets" / "tickets.csv", **TICKETS)
    data.X[[0, 25]] = np.nan
    train, test = np.arange(20), np.arange(20, 30)
    X, X_test = split_features(data, train, test)
    peer = TfidfVectorizer(analyzer=words, sublinear_tf=True, min_df=2).fit(data.texts[0][:20])
    expected = peer.transform(data.texts[0][20:]).toarray()
    assert sparse.issparse(X) and X.indices.dtype == np.int32
    assert_allclose(X_test[:, 3:].toarray(), expected)
    assert_array_equal(X_test[:, :3].toarray()[5], [0, 0, 0])  # a missing channel is none of the three
    other = replace(data, texts=((*data.texts[0][:20], *["my parcel"] * 10),))
    assert (split_features(other, train, test)[0] != X).nnz == 0


def test_the_command_and_python_make_one_file(tickets, reliab):
    options = [f"--{key}={value}" for key, value in TICKETS.items()]
    n_from_text = len(tickets.feature_names) - 3
    assert (
        f"{n_from_text} of them from text"
        in reliab("fit", "tickets.csv", *options, "-m", "br-l2", "-o", "n").stdout
    )
    assert Path("n").read_bytes() == Path("m").read_bytes()
    with zipfile.ZipFile("m") as archive:
        assert json.loads(archive.read("model.json"))["format"] == 4
        assert all(name.endswith((".json", ".npy")) for name in archive.namelist())
    reliab("predict", "m", "new-tickets.csv", "--at-least", 1, "--tags", "-o", "p.csv")
    expected = tickets.predict(pd.read_csv("new-tickets.csv"), at_least=1, tags=True)
    pd.testing.assert_frame_equal(pd.read_csv("p.csv"), expected)
    assert [expected["tags"][row] for row in (0, 1, 3)] == ["delivery", "login", "billing"]
    assert (expected.columns[0], expected["ticket"][0]) == ("ticket", "T-201")


def test_a_model_is_trained_on_the_train_labels():
    frame = pd.DataFrame(
        {"x": [0, 1, 5, 6.5], "true": ["a", "a;b", "b", "b"], "maybe": ["b", "b", "a;b", "a"]}
    )
    model = fit_model(frame, KNeighborsClassifier(1), labels="true", train_labels="maybe")
    assert model.predict(frame, tags=True)["tags"].tolist() == frame["maybe"].tolist()


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({}, ["100", "001", "000"]),
        ({"top_k": 2}, ["101", "110", "110"]),
        ({"top_k": 9}, ["111", "111", "111"]),
        ({"at_least": 1}, ["100", "001", "100"]),
        ({"at_least": 2}, ["101", "011", "110"]),
        ({"threshold": 0.4}, ["101", "110", "000"]),
        ({"threshold": 0.4, "top_k": 1}, ["100", "010", "000"]),
        ({"threshold": 0.5, "at_least": 1, "top_k": 2}, ["100", "010", "100"]),
    ],
)
def test_decision_rules(rule, expected):
    scores = np.array([[0.9, 0.1, 0.4], [0.4, 0.6, 0.3], [0.2, 0.2, 0.2]])
    own, rule = np.array([[1, 0, 0], [0, 0, 1], [0, 0, 0]], dtype=bool), DecisionRule(**rule)
    decided = rule.apply(scores, own if rule.asks_method else None)
    assert ["".join(map(str, row)) for row in decided.astype(int)] == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--top-k", 0), "--top-k is 0"),
        (("--top-k", 1, "--at-least", 2), "more than --top-k"),
        (("--threshold", "nan"), "finite"),
        (("--id", "key"), "--id names 'key'"),
    ],
)
def test_wrong_options(tickets, refused, options, cause):
    assert cause in refused("predict", "m", "new-tickets.csv", "-o", "p.csv", *options)


def test_blocks_change_nothing_and_warnings_come_once(tickets, reliab, monkeypatch):
    rows = ['=1+1,fax,"my parcel\n\nis late"', ",,", "-2,mail,refund", "", "007,pigeon,"]
    Path("rows.csv").write_text("ticket,channel,message\n" + "\n".join(rows * 60) + "\n\n")
    whole, expected = reliab(*PREDICT), written()
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 1)
    assert (reliab(*PREDICT).stderr, written()) == (whole.stderr, expected)
    unseen, empty, *others = whole.stderr.splitlines()
    assert ["apostrophe" in line for line in others] == [True]
    assert "rows.csv, line 2: column 'channel' is 'fax'" in unseen
    assert "rows.csv, line 5, line 7, line 12" in empty and "110 more" in empty
    assert [row["ticket"] for row in expected] == ["'=1+1", "'-2", "007"] * 60
    missing = tickets.predict(pd.DataFrame({"channel": [None], "message": ["my parcel is late"]}))
    assert float(expected[0]["delivery_score"]) == pytest.approx(missing["delivery_score"][0])


def test_an_old_model_warns_of_empty_rows_and_takes_an_id(here, reliab):
    rows = pd.read_csv("new.csv").assign(key=list("abcdefgh"))
    rows.loc[[2, 7]] = np.nan
    rows.to_csv("rows.csv", index=False)
    result = reliab("predict", "models/br.reliab", "rows.csv", "--id", "key", "-o", "p.csv")
    assert "line 4, line 9:" in result.stderr
    assert "".join(row["key"] for row in written()) == "abdefg"


def test_a_fault_far_down_leaves_no_output(here, refused, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 1000)
    Path("rows.csv").write_text("tempo,swing,strings,voice\n" + "1,2,3,low\n" * 500 + "1,much,3,low\n")
    assert "line 502: column 'swing' is 'much'" in refused("predict", "models/br.reliab", *PREDICT[2:])


def test_memory_does_not_grow_with_the_file(here, reliab, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 100_000)
    monkeypatch.setenv("RELIAB_MAX_ROWS", "1000")
    peaks = []
    for n_rows in (200, 400, 4000):
        Path("rows.csv").write_text("tempo,swing,strings,voice,note\n" + f"1,2,3,low,{'x' * 1000}\n" * n_rows)
        tracemalloc.start()
        assert f"{n_rows} rows" in reliab("predict", "models/br.reliab", *PREDICT[2:]).stdout
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_text_alone_and_tags_that_look_like_formulas(here, reliab):
    frame = pd.DataFrame({"note": ["frog croaks", "newt swims"] * 5, "seen": ["=frog", "@newt;x"] * 5})
    model = fit_model(frame.assign(key=range(10)), "br-l2", labels="seen", text="note", id="key")
    model.save("m")
    Path("rows.csv").write_text('note\nA frog; it croaks, loudly\n"a newt; swims"\n')
    assert "no column 'key'" in reliab(*PREDICT, "--tags").stderr
    assert [row["tags"] for row in written()] == ["'=frog", "'@newt;x"]
    assert model.predict(["newt"], tags=True)["tags"][0] == "@newt;x"
    with pytest.raises(InputError, match="no text"):
        fit_model(frame.assign(note=" "), "br-l2", labels="seen", text="note")


def test_a_stored_object_of_a_module_that_has_moved(here, reliab):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "moved", here, dirs_exist_ok=True)
    refusal = reliab("predict", "stacked.reliab", "new.csv", "-o", "p.csv").stderr
    trust = refusal.partition("allow them with:")[2].split()
    assert "stacked.Stacked" in trust and "reliab_cli.pipeline.model.Model" in trust
    assert reliab("predict", "stacked.reliab", "new.csv", "-o", "p.csv", *trust).exit_code == 0
    pd.testing.assert_frame_equal(
        *(pd.read_csv(name).drop(2) for name in ("p.csv", "stacked.csv")), rtol=1e-9
    )


def test_accents_count_alike_however_they_are_stored():
    frame = pd.DataFrame({"note": ["R\u00e9sum\u00e9", "re\u0301sume\u0301"], "seen": ["a;b", "a"]})
    assert fit_model(frame, KNeighborsClassifier(1), labels="seen", text="note").feature_names[:2] == (
        "note:r\u00e9sum\u00e9",
        "note:[ r]",
    )
