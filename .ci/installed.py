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
# Runs the command, and logs each source file that is opened by the code that makes cache keys.
WATCHED = """
import sys

def watch(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".py"):
        frame = sys._getframe(1)
        while frame and "pathlib" in frame.f_code.co_filename:
            frame = frame.f_back
        if frame and frame.f_globals["__name__"].startswith("reliab_cli.methods"):
            print("read", arguments[0], file=sys.stderr)

sys.addaudithook(watch)
from reliab_cli.cli.main import main
main()
"""


def reliab(*arguments, program=(COMMAND,)):
    print("reliab", *arguments, flush=True)
    done = subprocess.run([*program, *arguments], capture_output=True, text=True, encoding="utf-8")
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
    for neighbours in (3, 9):
        library.write_text(f"NEIGHBOURS = {neighbours}\n")
        done = reliab(*command, program=(sys.executable, "-c", WATCHED))
        tables.append(done.stdout)
    assert "2 cached, 2 to fit" in done.stderr and tables[0] != tables[1]
    read = {Path(line[5:]).resolve() for line in done.stderr.splitlines() if line.startswith("read ")}
    assert {path for path in read if not path.is_relative_to(PACKAGE)} == {library, folder / "mine.py"}, read


def suite():
    done = reliab("run", "--suite", "standard", "-m", "mine:Mine", "--only", "emotions", "--only", "auto")
    assert "1 cell stored with the suite; 5 tasks" in done.stderr and "| Auto " in done.stdout, done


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
