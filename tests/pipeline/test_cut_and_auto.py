"""`reliab fit` with a cut, and without a method."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier

from reliab_cli import InputError, fit_model, load_model

SONGS = ("songs.csv", "--labels", "-3")


def test_a_foreign_method_is_cut_where_its_held_out_f1_is_best(tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(120, 3))
    Y, method = X + random.normal(size=X.shape) > 1.5, OneVsRestClassifier(LogisticRegression(C=0.01))
    model = fit_model((X, Y), method, cut="micro_f1", seed=4)
    held_out = cross_val_predict(
        method, X, Y, cv=KFold(5, shuffle=True, random_state=4), method="predict_proba"
    )

    def f1(predicted):
        return 2 * (predicted & Y).sum() / (predicted.sum() + Y.sum())

    assert f1(held_out > model.thresholds) == max(f1(held_out >= each) for each in held_out.ravel())
    expected = method.fit(X, Y).predict_proba(X) > model.thresholds
    assert expected.any() and not method.predict(X).any()
    np.testing.assert_array_equal(model.predict(X).iloc[:, :3], expected)
    with pytest.raises(InputError, match="must be 'micro_f1' or"):
        fit_model((X, Y), method, cut="f1")


def test_a_cut_is_stored_and_leaves_the_scores_alone(here, reliab):
    assert reliab("fit", *SONGS, "-m", "br", "--cut", "macro_f1", "-o", "m").exit_code == 0
    with zipfile.ZipFile("m") as archive:
        assert json.loads(archive.read("model.json"))["format"] == 4
    model, uncut = load_model("m"), fit_model("songs.csv", "br", labels=-3, folds=0).predict("new.csv")
    answer = model.predict("new.csv")
    np.testing.assert_allclose(answer.iloc[:, 3:], uncut.iloc[:, 3:])
    np.testing.assert_array_equal(answer.iloc[:, :3], uncut.iloc[:, 3:] > model.thresholds)
    assert model.predict("new.csv", threshold=0.5).iloc[:, :3].equals(uncut.iloc[:, :3])


def test_a_stored_cut_still_predicts_the_same(here):
    pd.testing.assert_frame_equal(
        load_model("models/br-cut.reliab").predict("new.csv").drop(2),
        pd.read_csv("models/br-cut.csv").drop(2),
    )


def test_fit_uses_auto_and_says_what_the_user_has(here, reliab):
    songs = pd.read_csv("songs.csv")
    songs.assign(**{"007": (songs.index < 2).astype(int)}).to_csv("songs.csv", index=False)
    result = reliab("fit", "songs.csv", "--labels", "-4", "--cut", "macro_f1", "-o", "m")
    model = load_model("m").estimator
    lines = [line.split() for line in result.stdout.splitlines()]
    assert "auto on 40 rows" in result.stdout and "On 40 held-out rows" in result.stdout
    assert ["Micro-F1", f"{model.held_out_['micro_f1']:.3f}"] in [line[:2] for line in lines]
    assert all(f"{name} {weight:.2f}" in result.stdout for name, weight in model.weights_.items())
    figures = (f"{model.held_out_[name][1]:.3f}" for name in ("precision", "recall"))
    assert ["jazz", str(songs["jazz"].sum()), *figures] in [line[:4] for line in lines]
    assert "Too rare to learn: 007 (2 rows)." in result.stdout
    assert model.cut == "macro_f1" and "--trust" not in result.stderr
    with zipfile.ZipFile("m") as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "npy"}


@pytest.mark.parametrize("setting", ["budget=0", "budget=soon", "members=svm", "members=[]"])
def test_bad_parameters_of_auto(refused, setting):
    assert setting.partition("=")[0] in refused("fit", *SONGS, "--param", setting, "-o", "m")
