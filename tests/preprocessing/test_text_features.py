"""Words, pairs and n-grams in every script, and their overlap with the labels' names."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from reliab_cli import fit_model, load_dataset
from reliab_cli.preprocessing.text import has_known_words, restore_features
from reliab_cli.preprocessing.tokenising import word_spans, words
from reliab_cli.preprocessing.vocabulary import NameOverlap, Vocabulary

NOTES = [
    "the frog croaks at the pond",
    "the newt swims",
    "a frog swims, swims at night",
    "",
    "newt at the pond",
]
NEW = ["the frog swims at the pond", "toads", ""]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C++, C# or R: a+b", "c++ c# or r a b"),
        ("किताब में तूफ़ान है।", "किताब में तूफ़ान है"),
        ("பூனை தூங்குகிறது", "பூனை தூங்குகிறது"),
        ("كَتَبَ الولد؟", "كَتَبَ الولد ؟"),
        ("می\u200cخواهم", "می\u200cخواهم"),
        ("熊猫吃iPhone。", "熊 猫 吃 iphone"),
        ("ｶﾞｰﾄﾞとＡＢＣ", "ガ ー ド と abc"),
        ("ที่นี่", "ที่ นี่"),
        ("한국어 문장", "한국어 문장"),
        ("ok👍🏽❤️🇫🇷👩\u200d👧!", "ok 👍🏽 ❤ 🇫🇷 👩\u200d👧 !"),
        ("STRASSE Straße İzmir Ver\xadkauf", "strasse strasse izmir verkauf"),
    ],
)
def test_words_stay_whole(text, expected):
    assert words(text) == words(unicodedata.normalize("NFD", text)) == expected.split()
    assert [word for start, end in word_spans(text) for word in words(text[start:end])] == expected.split()


@pytest.mark.parametrize(
    ("kind", "peer"),
    [
        ("words", {"token_pattern": r"\w+"}),
        ("pairs", {"token_pattern": r"\w+", "ngram_range": (2, 2)}),
        ("characters", {"analyzer": "char_wb", "ngram_range": (2, 5)}),
        ("old-words", {}),
    ],
)
def test_tf_idf_is_scikit_learns(kind, peer):
    ours, theirs = Vocabulary.learn("note", NOTES, kind), TfidfVectorizer(sublinear_tf=True, min_df=2, **peer)
    assert ours.words == tuple(theirs.fit(NOTES).get_feature_names_out())
    assert_allclose(ours.transform(NEW).toarray(), theirs.transform(NEW).toarray())


@given(st.lists(st.text(st.characters(), max_size=12), min_size=1, max_size=5))
def test_any_text_gives_rows_of_length_1_or_0(texts):
    for kind in ("words", "pairs", "characters"):
        block = Vocabulary.learn("note", texts, kind)
        rows = restore_features(block.as_record()).transform(texts).toarray()
        assert rows.shape == (len(texts), len(set(block.feature_names)))
        assert set(np.linalg.norm(rows, axis=1).round(9)) <= {0, 1}
        "".join(block.words).encode()  # a model's file can hold them


def test_a_stored_model_without_kinds_keeps_its_own_words():
    block = restore_features({"name": "note", "words": ["कम", "熊猫吃"], "idf": np.ones(2)})
    assert block.transform(["कमी", "熊猫吃", "熊猫"]).toarray().tolist() == [[1, 0], [0, 1], [0, 0]]


def test_the_overlap_with_a_name_counts_rare_words_more():
    texts = ["my card", "my card", "card lost", "hello"]
    block = NameOverlap.learn("note", texts, "name-words", ["card_lost", "SayHello", "-"])
    card, lost, say, hello = np.log(5 / np.array([4, 2, 1, 2])) + 0.1
    expected = [[1, 0, 0], [card / (card + lost), hello / (say + hello), 0]]
    assert_allclose(block.transform(["Lost card, lost", "hello card"]).toarray(), expected)


def test_punctuation_and_parts_of_words_are_no_known_input():
    blocks = [Vocabulary.learn("note", ["frog?", "frog?"], kind) for kind in ("words", "characters")]
    assert has_known_words(blocks, [["Frog", "frogs?", ""]]).tolist() == [True, False, False]


def test_ngrams_go_to_methods_that_take_sparse_rows_of_text_alone():
    frame = pd.DataFrame({"note": ["frog croaks", "newt"] * 3, "seen": ["a;c", "b"] * 3})

    def names(frame, method):
        return fit_model(frame, method, labels="seen", text="note", folds=0).feature_names

    only_words = ("note:croaks", "note:frog", "note:newt")
    assert names(frame, KNeighborsClassifier(1))[:5] == (*only_words, "note:frog croaks", "note:[ c]")
    assert names(frame, OneVsRestClassifier(GaussianNB())) == only_words
    assert names(frame.assign(depth=np.arange(6) / 2), KNeighborsClassifier(1)) == ("depth", *only_words)


def test_the_labels_names_are_in_the_key_of_text_alone():
    def key(tag, **columns):
        frame = pd.DataFrame({"note": ["1", "2"], "seen": [f"a;{tag}", "a"]})
        return load_dataset(frame, labels="seen", **columns).fingerprint()

    assert key("b", text="note") != key("c", text="note")
    assert key("b", number="note") == key("c", number="note")


@pytest.mark.parametrize("case", ["text-indic", "text-unspaced"])
def test_exports_in_other_scripts(shared, case):
    folder = shared / "inputs" / "exports" / case
    model = fit_model(folder / "brook.csv", "br-l2", labels="tags", text="text", id="id", folds=0)
    truth = pd.read_csv(folder / "new.csv")["tags"].str.get_dummies(";")
    assert f1_score(truth, model.predict(folder / "new.csv")[truth.columns], average="micro") >= 0.8
