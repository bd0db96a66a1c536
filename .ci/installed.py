"""Use an installed reliab as a user would. Run it with that installation's Python, outside the checkout."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import reliab_cli

PACKAGE = Path(reliab_cli.__file__).parent
COMMAND = Path(sys.executable).with_name("reliab")
METHOD = """
from sklearn.neighbors import KNeighborsClassifier
from library import NEIGHBOURS

class Mine(KNeighborsClassifier):
    def __init__(self, n_neighbors=NEIGHBOURS):
        super().__init__(n_neighbors)
"""


def reliab(*arguments):
    print("reliab", *arguments, flush=True)
    done = subprocess.run([COMMAND, *arguments], capture_output=True, text=True, encoding="utf-8")
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done


def quickstart():
    command = ["run", "--config", "quickstart", "--only", "emotions", "--only", "reliab", "--only", "br"]
    first = reliab(*command)
    assert first.stderr.count("Compiling the solvers") == 1, first.stderr
    scores = pd.read_csv("results/quickstart/scores.csv").groupby(["method", "metric"])["value"].mean()
    assert scores["reliab", "average_precision"] > 0.75
    second = reliab(*command)
    assert "0 to fit" in second.stderr and second.stdout == first.stdout


def own_method(folder):
    library = folder / "elsewhere" / "library.py"
    library.parent.mkdir()
    os.environ["PYTHONPATH"] = str(library.parent)
    Path("mine.py").write_text(METHOD)
    command = ["run", "emotions", "-m", "mine:Mine", "-m", "br", "--folds", "2"]
    tables = []
    library.write_text('NEIGHBOURS = int(open("neighbours.txt").read())\n')
    for neighbours in (3, 9):
        Path("neighbours.txt").write_text(str(neighbours))
        done = reliab(*command)
        tables.append(done.stdout)
    assert "2 cached, 2 to fit" in done.stderr and tables[0] != tables[1]


def suite():
    done = reliab("run", "--suite", "standard", "-m", "mine:Mine", "--only", "emotions", "--only", "auto")
    assert "1 baseline result stored with the suite; 5 fits" in done.stderr and "| Auto " in done.stdout, done


def fit_and_predict():
    reliab("fit", "emotions", "-m", "br-l2", "-o", "emotions.reliab")
    reliab("predict", "emotions.reliab", "emotions", "-o", "predicted.csv")
    data = reliab_cli.load_dataset("emotions")
    assert (pd.read_csv("predicted.csv")[list(data.label_names)].to_numpy() == data.Y).mean() > 0.8


if __name__ == "__main__":
    assert "site-packages" in PACKAGE.parts, f"{PACKAGE} is not an installed package"
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["RELIAB_CACHE"] = str(Path(scratch, "cache"))
        quickstart()
        own_method(Path(scratch).resolve())
        suite()
        fit_and_predict()
    print("The installed package works.")
