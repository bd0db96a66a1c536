"""`predict`: a wanted precision, explanations, dicts, and standard input and output."""

import io
import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

from reliab_cli import InputError, fit_model, load_model
from reliab_cli.cli.main import main
from reliab_cli.methods.registry import method_names
from reliab_cli.pipeline.precision import operating_point, precision_curve

LABELS = ["bog", "deep", "frog"]
FIXTURES = Path(__file__).parents[1] / "fixtures"
pytestmark = [pytest.mark.usefixtures("scratch"), pytest.mark.filterwarnings("ignore::UserWarning")]


def piped(text, *args):
    return CliRunner().invoke(main, ["predict", *map(str, args)], input=text, catch_exceptions=False)


def causes_of(text):
    return {
        label: names.split(", ") for label, names in (each.split(": ") for each in text.split("; ") if each)
    }


@given(st.integers(0, 1000), st.sampled_from([0.5, 0.7, 0.8, 0.9]))
def test_the_threshold_is_the_lowest_that_reaches_the_precision(seed, wanted):
    random = np.random.default_rng(seed)
    scores = random.integers(20, size=(30, 3)) / 20
    Y, known = random.random(scores.shape) < scores, random.random(scores.shape) < 0.8
    point = operating_point(precision_curve(scores, Y, known, single_label=False), wanted)
    chosen = {each: Y[known & (scores >= each)] for each in scores[Y & known]}
    reaching = [each for each, right in chosen.items() if (right.sum() - 1) / len(right) >= wanted]
    assert (point and point.threshold) == min(reaching, default=None)


@pytest.mark.parametrize("single_label", [False, True])
def test_new_rows_reach_the_precision_that_was_asked_for(single_label):
    random = np.random.default_rng(0)
    X = random.normal(size=(9000, 4))
    noisy = 4 * X + random.logistic(size=X.shape)
    Y = noisy == noisy.max(axis=1, keepdims=True) if single_label else noisy > 2
    model = fit_model((X[:3000], Y[:3000]), "br")
    usual = model.predict(X[3000:]).iloc[:, :4]
    for wanted in (0.8, 0.9, 0.95):
        answer = model.predict(X[3000:], precision=wanted)
        decided = answer.iloc[:, :4].to_numpy(bool)
        assert Y[3000:][decided].mean() == pytest.approx(wanted, abs=0.03)
        assert Y[3000:][decided].sum() / Y[3000:].sum() == pytest.approx(
            model.operating_point(wanted).recall, abs=0.04
        )
        np.testing.assert_array_equal(answer["review"], (usual > decided).any(axis=1))


def test_a_precision_out_of_reach_sets_nothing(notes_model, make_notes, reliab):
    make_notes(20, 1).to_csv("new.csv", index=False)
    for _ in range(2):  # the second run replaces the first one's file
        done = reliab(
            "predict", notes_model, "new.csv", "--precision", 0.9999, "--tags", "--explain", "-o", "p.csv"
        )
        assert done.exit_code == 0 and "cannot be reached" in done.stderr
    answer = pd.read_csv("p.csv")
    assert list(answer)[-3:] == ["tags", "review", "explanation"] and not answer[LABELS].any(axis=None)


def test_a_row_without_known_input_is_for_review(notes_model):
    rows = [{"note": "zzz qqq", "soil": "moon", "depth": None}, {"note": "w1x", "soil": "clay", "depth": -2}]
    answer = load_model(notes_model).predict(rows, precision=0.3)
    assert answer["review"].tolist() == [1, 0] and not answer.loc[0, LABELS].any()


@pytest.mark.parametrize("method", ["br-l2", "forest"])
def test_an_explanation_names_the_planted_cause(make_notes, method):
    model = fit_model(make_notes(200), method, labels="seen", text="note", id="id", folds=0)
    rows = make_notes(30, 1)
    answer = model.predict(rows, explain=True, tags=True)
    hits = []
    for row, text, tags in zip(rows.itertuples(), answer["explanation"], answer["tags"], strict=True):
        causes = causes_of(text)
        assert ";".join(causes) == tags
        planted = {"bog": "soil=peat", "deep": f"depth={row.depth:g}", "frog": "Croak"}
        hits += [names[0] == planted[label] for label, names in causes.items() if label in row.seen]
    assert len(hits) > 20 and np.mean(hits) > 0.9


def test_a_word_of_a_script_without_spaces_is_named_whole():
    random = np.random.default_rng(0)
    filler = ["".join(random.choice(list("我们今天已经收到了这个东西"), 8)) for _ in range(60)]
    texts = [f"{text[:4]}{word}{text[4:]}" for text, word in zip(filler, ["退款", "发票"] * 30, strict=True)]
    model = fit_model((texts[2:], [["refund"], ["invoice"]] * 29), "br-l2", folds=0)
    explanations = model.predict(texts[:2], explain=True)["explanation"]
    assert [text.split(", ")[0] for text in explanations] == ["refund: 退款", "invoice: 发票"]


def test_removing_what_is_named_lowers_the_score_more_than_removing_another_word():
    examples = Path(__file__).parents[2] / "data" / "examples"
    model = fit_model(
        examples / "tickets.csv", "br-l2", labels="topics", ignore="customer,opened,channel", folds=0
    )
    texts, random = (
        pd.read_csv(examples / "later-tickets.csv")["message"][:40].tolist(),
        np.random.default_rng(0),
    )
    answer = model.predict(texts, explain=True, top_k=1)
    labels, causes = zip(*(causes_of(text).popitem() for text in answer["explanation"]), strict=True)

    def mean_score(removed):
        scores = model.predict([text.replace(word, " ") for text, word in zip(texts, removed, strict=True)])
        return np.mean([scores.loc[row, f"{label}_score"] for row, label in enumerate(labels)])

    before = mean_score(["\n"] * 40)
    named, chance = (
        before - mean_score(each)
        for each in ([c[0] for c in causes], [random.choice(t.split()) for t in texts])
    )
    assert named > 3 * abs(chance)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_one_cause_is_found_among_many_columns_and_among_its_equals(form):
    X = (np.random.default_rng(0).random((200, 300)) < 0.4).astype(float)
    Y = np.column_stack([X[:, 211], X[:, 3] + X[:, 4] > 0, X[:, 9]]).astype(bool)
    model = fit_model((form(X), Y), DecisionTreeClassifier(), folds=0)
    row = X[(X[:, [3, 4, 211]] == 1).all(axis=1)][:1]
    causes = causes_of(model.predict(form(row), explain=True)["explanation"][0])
    assert causes["label1"] == ["x212=1"] and set(causes["label2"]) == {"x4=1", "x5=1"}


@pytest.mark.parametrize("method", [name for name in method_names("multilabel") if name != "prior"])
def test_every_method_is_explained(method):
    model = load_model(FIXTURES / "format1" / "models" / f"{method}.reliab")
    answer = model.predict(FIXTURES / "format1" / "new.csv", explain=True, top_k=1)
    names = {
        name.partition("=")[0] for text in answer["explanation"] for name in causes_of(text).popitem()[1]
    }
    assert {"tempo", "swing", "strings"} & names


def test_dicts_are_rows(notes_model, make_notes):
    model, table = load_model(notes_model), make_notes(5, 1)
    expected = model.predict(table)
    pd.testing.assert_frame_equal(model.predict(table.to_dict("records")), expected)
    pd.testing.assert_frame_equal(model.predict(table.iloc[0].to_dict()), expected[:1])
    with pytest.warns(UserWarning, match="without 'depth'"):
        answer = model.predict(table.drop(columns="depth").to_dict("records"))
    pd.testing.assert_frame_equal(answer, model.predict(table.assign(depth=None)))
    for wrong in ({"remark": "Croak"}, table.to_dict("list"), [{"note": "a"}, "b"]):
        with pytest.raises(InputError):
            model.predict(wrong)


def test_a_wholly_empty_text_gets_a_warning(notes_model, make_notes, reliab):
    (table := make_notes(3, 1).assign(note=[" ", None, ""])).to_csv("new.csv", index=False)
    assert reliab("predict", notes_model, "new.csv").stderr.count("'note' is empty in every row") == 1
    with pytest.warns(UserWarning, match="'note' is empty in every row"):
        load_model(notes_model).predict(table)
    with warnings.catch_warnings(action="error"):
        load_model(notes_model).predict(table.assign(note=["", "w1x", ""]))


def test_standard_input_and_output_carry_what_files_do(notes_model, make_notes, reliab):
    table = make_notes(6, 1)
    table.to_csv("new.csv", index=False)
    lines, options = table.to_json(orient="records", lines=True), ("--explain", "--precision", 0.8)
    for name in ("p.csv", "p.jsonl"):
        reliab("predict", notes_model, "new.csv", "-o", name, *options)
    as_csv, as_json = Path("p.csv").read_text(), Path("p.jsonl").read_text()
    assert reliab("predict", notes_model, "new.csv", *options).stdout == as_csv
    assert reliab("predict", notes_model, "new.csv", "--format", "jsonl", *options).stdout == as_json
    assert piped(table.to_csv(index=False), notes_model, "-", *options).stdout == as_csv
    assert piped("\N{BYTE ORDER MARK}" + lines.strip(), notes_model, "-", *options).stdout == as_json
    assert piped(lines, notes_model, "-", "-o", "p.jsonl", *options).exit_code == 0
    assert piped(lines, notes_model, "-", "-o", "q.csv", *options).exit_code == 0
    assert (Path("q.csv").read_text(), Path("p.jsonl").read_text()) == (as_csv, as_json)
    first = json.loads(as_json.splitlines()[0])
    assert (
        list(first) == ["id", "tags", "scores", "review", "explanation"]
        and [*first["explanation"]] == first["tags"]
    )
    assert "Error: standard input lacks 3" in piped("note\nw1x\n", notes_model, "-").stderr


def test_a_faulty_line_is_answered_with_its_fault_and_spoils_no_other(notes_model):
    good = {"id": 7, "note": "Croak", "depth": 1, "wind": 0, "soil": "peat"}
    lines = [good, good | {"depth": "deep"}, good, {"remark": "x"}, [1], good | {"id": "\ud800"}]
    done = piped("\n".join([*map(json.dumps, lines), "", "{oops", json.dumps(good)]), notes_model, "-")
    answers = list(map(json.loads, io.StringIO(done.stdout)))
    assert [each.get("error", "").partition(":")[0][-1:] for each in answers] == [
        "",
        "2",
        "",
        "4",
        "5",
        "6",
        "8",
        "",
    ]
    assert answers[0] == answers[2] == answers[-1] and answers[0]["tags"] == LABELS
    assert [each.get("id") for each in answers[:4]] == [7, 7, 7, None]
    assert (
        "line 1: the text 'note' is empty"
        in piped(json.dumps(good | {"note": None}), notes_model, "-").stderr
    )
    assert done.exit_code == 2 and "5 lines" in done.stderr


def test_each_line_is_answered_before_the_next_is_sent(notes_model):
    program = "import sys; from reliab_cli.cli.main import main; main(sys.argv[1:], standalone_mode=False)"
    program += "; print(*sys.modules)"
    command = [sys.executable, "-c", program, "predict", notes_model, "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as service:
        for note, tags in (("Croak", ["frog"]), ("w1x", [])):
            print(json.dumps({"id": note, "note": note, "depth": -2, "soil": "clay"}), file=service.stdin)
            assert json.loads(service.stdout.readline())["tags"] == tags
        loaded = service.communicate(timeout=60)[0].split()
    assert not {"matplotlib", "reliab_cli.pipeline.quality", "reliab_cli.pipeline.explanations"} & {*loaded}
