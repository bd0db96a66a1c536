import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer

from reliab_cli.experiment.runner import run_experiment
from reliab_cli.preprocessing.imputation import fill_values, impute
from reliab_cli.utils.errors import InputError

LOGISTIC = {"method": "sklearn.linear_model:LogisticRegression", "params": {"C": 0.5}}


class Echo(BaseEstimator):
    """Answers with the features, times `sign`."""

    def __init__(self, sign=1):
        self.sign = sign

    def fit(self, X, Y):
        return self

    def decision_function(self, X):
        return self.sign * X

    def predict(self, X):
        return self.sign * X > 0


def test_editing_a_file_renews_its_methods_and_no_others(project):
    Path("lib").mkdir()
    Path("lib/strength.py").write_text("ALPHA = 1\n")
    code = (
        "from lib.strength import ALPHA\nfrom stand_ins import Ridge\n\nclass Mine(Ridge):\n"
        '    """Mine."""\n    def fit(self, X, Y):\n'
        "        self.alpha = ALPHA\n        return super().fit(X, Y)\n"
    )
    Path("mine.py").write_text(code)
    keys = {"methods": [project.method("weak"), "mine:Mine"], "datasets": [project.dataset("a")]}
    before = project.run(**keys)
    project.new_fits()
    Path("mine.py").write_text("# A comment.\n" + code.replace("Mine.", "Better words."))
    project.run(**keys)
    assert project.new_fits() == []
    Path("lib/strength.py").write_text("ALPHA = 9\n")
    assert not project.run(**keys).equals(before)
    assert project.new_fits() == ["Mine", "Mine"]
    assert not {"mine", "lib", "stand_ins"} & sys.modules.keys()


@pytest.mark.parametrize(
    ("module", "code", "message"),
    [
        ("mine", "x = 1\nclass Mine(:\n", r"mine\.py, line 2"),
        ("mine", "import not_installed\n", "importing mine failed: ModuleNotFoundError"),
        ("random", "class Mine: ...\n", "would hide the module 'random'"),
    ],
)
def test_a_broken_file_is_refused(project, module, code, message):
    Path(f"{module}.py").write_text(code)
    with pytest.raises(InputError, match=message):
        project.run(methods=[f"{module}:Mine"])


def test_three_libraries_agree_on_binary_relevance(project):
    methods = [
        {"name": "ours", "method": "br", "params": {"estimator": LOGISTIC}},
        {
            "name": "sklearn",
            "method": "sklearn.multioutput:MultiOutputClassifier",
            "params": {"estimator": LOGISTIC},
        },
        {
            "name": "skml",
            "method": "skmultilearn.problem_transform:BinaryRelevance",
            "params": {"classifier": LOGISTIC},
        },
    ]
    scores = project.run(methods=methods, datasets=[project.dataset("a")])
    ours, *others = (list(rows) for _, rows in scores.groupby("method")["value"])
    assert others == [pytest.approx(ours)] * 2


def test_a_grid_is_tuned_on_training_rows_only(project):
    def chosen():
        pair = {**project.dataset("a"), "test": "b.csv"}
        methods = [project.method("m", grid={"noise": [100, 0], "alpha": [0.01, 1, 10, 100]})]
        project.run(datasets=[pair], methods=methods, protocol={"kind": "given"})
        return project.results().run.tasks[0].chosen

    first = chosen()
    assert first["noise"] == 0 and first["rows"] == 40 and len(project.new_fits()) == 8 * 3 + 1
    pd.read_csv("b.csv").assign(f1=1e6).to_csv("b.csv", index=False)
    assert chosen() == first


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_imputation_by_mean_and_mode(form):
    nan = np.nan
    X = np.array(
        [[1, 1, 0, 1, 0, nan], [nan, 1, 0, 1, 0, nan], [0, 0, 1, 0, 0, nan], [5, nan, nan, nan, nan, nan]]
    )
    values = fill_values(form(X), [(1,), (2, 3, 4)])
    assert values.tolist() == [2, 1, 0, 1, 0, 0]
    filled = sparse.csr_array(impute(form(X), fill_values(form(X)))).toarray()
    assert filled == pytest.approx(SimpleImputer(keep_empty_features=True).fit_transform(X))


def test_the_examples_of_the_manual_run(project, reliab):
    """A block that starts with `# FILE` is saved as that file; configs are run, and scripts in between."""
    docs = Path(__file__).parents[2] / "docs"
    page = "".join((docs / name).read_text() for name in ("own-method.md", "other-languages.md"))
    files = dict(re.findall(r"```\w+\n# (\S+\.\w+)\n(.*?)```", page, re.DOTALL))
    for name, text in files.items():
        Path(name).write_text(
            text.replace('["emotions"]', '[{ name = "emotions", path = "a.csv", labels = -3 }]')
        )
    assert reliab("splits", "--config", "outside.toml", "-o", "splits", "--with-data").exit_code == 0
    exec(files["elsewhere.py"], {})

    result = reliab("run", "--config", "mine.toml", "--jobs", 0)
    assert result.exit_code == 0 and list(Path("results/mine/tables").glob("*.tex"))
    assert pd.read_csv("results/mine/scores.csv")["method"].nunique() == 3

    for config, n_methods in {"libraries.toml": 3, "outside.toml": 2}.items():
        assert run_experiment(config, jobs=0)["method"].nunique() == n_methods
    example = run_experiment("selector.toml", jobs=0)
    assert set(example["metric"]) == {"acc", "nmi"}


def test_scikit_multilearns_sparse_answers_are_scored(project):
    scores = project.run(methods=["skmultilearn.adapt:MLkNN"], datasets=[project.dataset("a")])
    assert scores.query("metric == 'ranking_loss'")["value"].mean() < 0.5
