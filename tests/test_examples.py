"""The examples in other languages run as shipped, and compute what scikit-learn's ridge regression does."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from reliab_cli import compare, run_experiment

ROOT = Path(__file__).parents[1]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def peer(folds):
    ridge = make_pipeline(StandardScaler(), RidgeClassifier(alpha=100))
    result = compare(["emotions"], {"Ridge": ridge}, protocol={"folds": folds}, jobs=0, quiet=True)
    return pytest.approx(result.scores["value"].tolist(), abs=1e-9)


@pytest.mark.parametrize(
    "language", [pytest.param("octave", marks=needs("octave-cli")), pytest.param("r", marks=needs("Rscript"))]
)
def test_an_example_is_ridge_regression(language, reliab, tmp_path):
    assert reliab("data", "examples", tmp_path).exit_code == 0
    config = tmp_path / "methods" / language / "study.toml"
    scores = run_experiment(config, out=tmp_path / "out", only=["Ridge"], jobs=0, quiet=True)
    assert scores["value"].tolist() == peer(5)


@needs("octave-cli")
def test_the_manuals_loop_over_exported_splits_fills_a_score_folder(reliab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "other-languages.md").read_text(encoding="utf-8")
    Path("outside.toml").write_text(re.search(r"(?s)# outside.toml\n.*?(?=```)", page)[0])
    Path("loop.m").write_text(re.search(r"(?s)for file = .*?(?=```)", page)[0])
    body = (ROOT / "data/examples/methods/octave/ridge.m").read_text().split("\n\n")[1:-1]
    head = "function [Outputs, Pre_Labels] = my_method(train_data, train_target, test_data)\nlambda = 100;"
    Path("my_method.m").write_text("\n".join([head, *body, "end"]))
    assert reliab("splits", "--config", "outside.toml", "-o", "splits", "--format", "mat").exit_code == 0
    subprocess.run(["octave-cli", "loop.m"], check=True, stdin=subprocess.DEVNULL)
    assert run_experiment("outside.toml", only=["Mine"], jobs=0, quiet=True)["value"].tolist() == peer(2)
