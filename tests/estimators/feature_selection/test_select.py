"""`reliab select`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reliab_cli.estimators.feature_selection.msmfs import MSMFS

VIEWS = ("shape.csv", "colour.csv")


@pytest.fixture
def table(tmp_path, monkeypatch):
    """Two files without classes; only `size` and `=red()` show the two clusters."""
    monkeypatch.chdir(tmp_path)
    values = np.random.default_rng(0).normal(size=(60, 7)) * [1, 1, 1, 1, 50, 1, 1]
    values[:30, [1, 3]] += 20
    frame = pd.DataFrame(values, columns=["a", "size", "b", "=red()", "c", "d", "e"])
    frame.iloc[:, :3].to_csv(VIEWS[0], index=False)
    frame.iloc[:, 3:].to_csv(VIEWS[1], index=False)
    return frame


def test_needs_no_classes(reliab, table):
    result = reliab("select", *VIEWS, "-m", "aumfs", "-k", 2, "--clusters", 2, "-o", "best.csv")
    assert result.exit_code == 0, result.output
    best = pd.read_csv("best.csv")
    assert list(best.columns) == ["rank", "column", "feature", "view", "score"]
    assert best["rank"].tolist() == [1, 2]
    rows = best.sort_values("column")[["column", "feature", "view"]].to_numpy().tolist()
    assert rows == [[1, "size", "shape"], [3, "'=red()", "colour"]]


@pytest.mark.parametrize("scaling", ["fair", "none"])
def test_equals_the_estimator(reliab, table, scaling):
    options = ["--clusters", 2, "--param", "lambda1=0.1", "--scaling", scaling]
    assert reliab("select", *VIEWS, "-m", "msmfs", "-k", 3, *options, "-o", "best.csv").exit_code == 0
    X = table if scaling == "none" else (table - table.mean()) / table.std(ddof=0)
    expected = MSMFS(3, n_clusters=2, view_sizes=(3, 4), lambda1=0.1).fit(X)
    best = pd.read_csv("best.csv")
    np.testing.assert_array_equal(best["column"], expected.ranking_[:3])
    np.testing.assert_allclose(best["score"], expected.scores_[best["column"]], rtol=1e-6)


def test_the_classes_give_the_number_of_clusters(reliab, table):
    pd.DataFrame({"kind": np.repeat(["x", "y", "z"], 20)}).to_csv("classes.csv", index=False)
    reliab("select", *VIEWS, "-m", "mcfs", "-k", 4, "--labels", "classes.csv", "-o", "implied.csv")
    reliab("select", *VIEWS, "-m", "mcfs", "-k", 4, "--clusters", 3, "-o", "given.csv")
    assert Path("implied.csv").read_text() == Path("given.csv").read_text()


@pytest.mark.parametrize("method", ["laplacian", "spec"])
def test_missing_values_and_no_number_of_clusters(reliab, table, method):
    table.iloc[0, 0] = np.nan
    table.iloc[:, :3].to_csv(VIEWS[0], index=False)
    assert reliab("select", *VIEWS, "-m", method, "-k", 2, "-o", "best.csv").exit_code == 0
    assert set(pd.read_csv("best.csv")["column"]) == {1, 3}


def test_the_users_own_selector(reliab, table):
    Path("mine.py").write_text("class Last:\n    def fit(self, X):\n        self.ranking_ = [6, 5, 4]\n")
    assert reliab("select", *VIEWS, "-m", "mine:Last", "-k", 2, "-o", "best.csv").exit_code == 0
    assert Path("best.csv").read_text().splitlines()[1:] == ["1,6,e,colour,", "2,5,d,colour,"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-m msmfs -k 2 -o best.csv", "Add --clusters"),
        ("-m msmsf -k 2 -o best.csv", "Did you mean 'msmfs'"),
        ("-m br -k 2 -o best.csv", "a method of another task"),
        ("-m spec -k 8 -o best.csv", "only 7 features"),
        ("-m mcfs -k 2 --clusters 61 -o best.csv", "60 samples cannot form 61"),
        ("-m udfs -k 2 --clusters 2 --param gama=1 -o best.csv", "Did you mean 'gamma'"),
        ("-m udfs -k 2 --clusters 2 --param gamma=-1 -o best.csv", "range (0.0, inf)"),
        ("-m udfs -k 2 --clusters 2 --param n_clusters=3 -o best.csv", "given twice"),
        ("-m spec -k 2 --param n_selected=3 -o best.csv", "with -k"),
        ("-m spec -k 2 -o ./shape.csv", "one of the inputs"),
        ("-m spec -k 2 -o shape.csv/best.csv", "takes no such file"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(reliab, table, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = reliab("select", *VIEWS, *arguments.split())
    assert result.exit_code == 2
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_output_harms_neither_a_folder_of_views_nor_a_selectors_code(reliab, table):
    Path("mine.py").write_text("class Last:\n    def fit(self, X):\n        self.ranking_ = [6, 5, 4]\n")
    assert "folder of views" in reliab("select", ".", "-m", "spec", "-k", 2, "-o", "best.csv").stderr
    assert reliab("select", *VIEWS, "-m", "mine:Last", "-k", 2, "-o", "mine.py").exit_code == 2
    assert Path("mine.py").read_text().startswith("class")
