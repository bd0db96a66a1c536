"""Any code of the user's that a method runs counts, and no stale score passes for a fresh one."""

import importlib
import json
import os
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pandas as pd
import pytest

from reliab_cli.experiment.config.file import load_experiment
from reliab_cli.experiment.runner import Run, run_experiment
from reliab_cli.methods import libraries
from reliab_cli.methods.registry import METHODS
from reliab_cli.methods.spec import MethodSpec

METHOD = """
import importlib, sys
from stand_ins import Ridge
{top}

class Mine(Ridge):
    def fit(self, X, Y):
        {inside}
        self.alpha = strength.ALPHA
        return super().fit(X, Y)
"""


@pytest.mark.parametrize(
    ("on_path", "top", "inside"),
    [
        (True, "from shelf import strength", ""),
        (True, "", "import shelf.strength as strength"),
        (True, "strength = importlib.import_module('shelf.' + 'strength')", ""),
        (True, "", "strength = importlib.import_module('shelf.' + 'strength')"),
        (False, "sys.path.insert(0, LIBRARY)\nfrom shelf import strength", ""),
        (False, "", "sys.path.append(LIBRARY); from shelf import strength"),
    ],
)
def test_a_library_elsewhere_counts(project, tmp_path, monkeypatch, on_path, top, inside):
    shelf = tmp_path / "library" / "shelf"
    shelf.mkdir(parents=True)
    for name, text in {"__init__": "", "strength": "ALPHA = 1", "unused": ""}.items():
        (shelf / f"{name}.py").write_text(text)
    if on_path:
        monkeypatch.syspath_prepend(shelf.parent)
    Path("mine.py").write_text(
        METHOD.format(top=top, inside=inside).replace("LIBRARY", repr(str(shelf.parent)))
    )
    keys = {"methods": [project.method("weak"), "mine:Mine"], "datasets": [project.dataset("a")]}
    before = project.run(**keys)
    project.new_fits()
    (shelf / "unused.py").write_text("X = 1")
    assert project.run(**keys).equals(before) and project.new_fits() == []
    (shelf / "strength.py").write_text("ALPHA = 9")
    after = project.run(**keys)
    assert project.new_fits() == ["Mine", "Mine"]
    expected = project.run(**{**keys, "methods": [project.method("Mine", params={"alpha": 9})]}, out="other")
    assert list(after.query("method == 'Mine'")["value"]) == list(expected["value"])


CELL = """
import numpy as np

SIGN = {sign}

def margins(X):
    return {factor} * SIGN * X[:, :3]

class Mine:
    def fit(self, X, Y):
        return self
    def decision_function(self, X):
        return margins(X)
    def predict(self, X):
        return margins(X) > 0
"""


def test_a_class_of_a_notebook_counts_with_its_helpers(project, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "__main__", notebook := ModuleType("__main__"))

    def loss(**values):
        exec(CELL.format(**values), vars(notebook))
        config = project.config(
            methods=["__main__:Mine"], datasets=[project.dataset("a")], metrics=["hamming_loss"]
        )
        return run_experiment(config, jobs=0)["value"].mean(), "0 to fit" in capsys.readouterr().err

    good, _ = loss(sign=1, factor=1)
    assert good < 0.4 and loss(sign=1, factor=1) == (good, True)
    assert loss(sign=-1, factor=1) == (pytest.approx(1 - good), False)
    assert loss(sign=-1, factor=-1) == (good, False)


@pytest.fixture
def only_a(project, reliab):
    """Runs the whole config, and gives a function that renews data set `a` alone."""
    Path("mine.py").write_text("from stand_ins import Ridge\nclass Mine(Ridge): ...\n")
    config = project.config(methods=[project.method("weak"), "mine:Mine"], metrics=["coverage"])
    run_experiment(config, jobs=0)
    return lambda: reliab("run", "--config", config, "--only", "a", "--jobs", 0)


def edit_the_method():
    with Path("mine.py").open("a") as file:
        file.write("Mine.decision_function = lambda self, X: -X @ self.weights_\n")


def test_rows_of_an_edited_method_are_stale_until_renewed(project, only_a):
    assert "stale" not in only_a().output
    edit_the_method()
    result = only_a()
    assert "stale scores of Mine on b:" in result.stderr and "stale" in result.stdout
    assert project.results().stale == {("b", "Mine"): "code"}
    assert len(project.results().scores) == 8 and len(run_experiment("study.toml", only="a", jobs=0)) == 6
    run_experiment("study.toml", jobs=0)
    assert not project.results().stale


def test_rows_of_edited_data_are_stale_until_the_edit_is_undone(project, only_a):
    project.write_data("b", 7)
    assert "stale scores of weak and Mine on b:" in only_a().stderr
    Path("b.csv").unlink()
    only_a()
    assert project.results().stale == {("b", "weak"): "data", ("b", "Mine"): "data"}
    project.write_data("b", 2)
    assert "stale" not in only_a().output


def test_results_that_do_not_say_their_code_are_judged_by_their_scores(project, only_a):
    def forget():
        record = json.loads((project.out / "run.json").read_text())
        del record["origins"]
        (project.out / "run.json").write_text(json.dumps(record))

    forget()
    assert "stale" not in only_a().output
    forget()
    edit_the_method()
    only_a()
    assert project.results().stale == {("b", "Mine"): "code"}


BY_PATH = """
import runpy
from pathlib import Path
from stand_ins import Ridge

class Mine(Ridge):
    def fit(self, X, Y):
        self.alpha = runpy.run_path(str(Path(__file__).parent / "ext" / "strength.py"))["ALPHA"]
        return super().fit(X, Y)
"""


def test_a_file_that_is_run_by_its_path_counts_also_in_a_copy_of_the_project(project, tmp_path):
    Path("ext").mkdir()
    Path("ext/strength.py").write_text("ALPHA = 1")
    Path("mine.py").write_text(BY_PATH)
    before = project.run(methods=["mine:Mine"])
    copy = shutil.copytree(project.folder, tmp_path / "copy")
    project.new_fits()
    assert run_experiment(copy / "study.toml", out=copy / "results/study", jobs=0).equals(before)
    assert not project.new_fits()
    (copy / "ext/strength.py").write_text("ALPHA = 90")
    assert not run_experiment(copy / "study.toml", out=copy / "results/study", jobs=0).equals(before)


def test_a_package_runs_as_it_is_on_disk_whatever_the_program_has_loaded(project, tmp_path, monkeypatch):
    (shelf := tmp_path / "library" / "shelved").mkdir(parents=True)
    (shelf / "alpha.txt").write_text("1")
    text = "from importlib.resources import files\nALPHA = int((files('shelved') / 'alpha.txt').read_text())"
    (shelf / "__init__.py").write_text(text)
    monkeypatch.syspath_prepend(shelf.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    Path("mine.py").write_text(METHOD.format(top="", inside="strength = importlib.import_module('shelved')"))

    def scores(method):
        return list(project.run(methods=[method], datasets=[project.dataset("a")])["value"])

    assert scores("mine:Mine") == scores(project.method("m"))
    library = importlib.import_module("shelved")
    monkeypatch.setitem(sys.modules, "shelved", sys.modules.pop("shelved"))
    library.ALPHA = 7
    (shelf / "alpha.txt").write_text("90")
    assert (
        scores("mine:Mine")
        == scores(project.method("m", params={"alpha": 90}))
        != scores(project.method("m"))
    )
    assert sys.modules["shelved"] is library and library.ALPHA == 7
    (shelf / "__init__.py").write_text("ALPHA = 500")
    assert scores("mine:Mine") == scores(project.method("m", params={"alpha": 500}))


def test_rows_that_were_tuned_by_an_edited_metric_are_stale(project):
    Path("judge.py").write_text("def size(Y, scores, predictions): return abs(scores).mean()")
    own = {"function": "judge:size", "higher_is_better": True}
    keys = {
        "methods": [project.method("m", grid={"alpha": [1, 9]})],
        "metrics": [own, "coverage"],
        "tune_by": "size",
    }
    project.run(**keys)
    Path("judge.py").write_text("def size(Y, scores, predictions): return -abs(scores).mean()")
    project.run(**keys, only="a")
    assert project.results().stale == {("b", "m"): "code"}


def write_method(top="", inside="pass"):
    """mine:Mine is Ridge, with the value that `top` or `inside` gives to ALPHA."""
    text = METHOD.format(top=f"import glob, os, subprocess\nimport numpy as np\n{top}", inside=inside)
    Path("mine.py").write_text(text.replace("strength.ALPHA", "float(ALPHA)"))


def fitted(project, **keys):
    """Run mine:Mine beside another method, and return the classes that were fitted."""
    project.new_fits()
    project.run(
        **{"methods": [project.method("weak"), "mine:Mine"], "datasets": [project.dataset("a")]} | keys
    )
    return project.new_fits()


@pytest.mark.parametrize(
    ("top", "inside"),
    [
        ("ALPHA = open('store/' + 'alpha.txt').read()", "pass"),
        ("", "ALPHA = np.loadtxt(os.path.join(os.path.dirname(__file__), 'store', 'alpha.txt'))"),
        ("", "ALPHA = sum(float(open(name).read()) for name in glob.glob('store/*.txt'))"),
        ("", "ALPHA = subprocess.check_output(['cat', os.path.join('store', 'alpha.txt')])"),
        ("", "ALPHA = np.memmap(os.path.join('store', 'alpha.txt'))[0]"),
        ("import pyarrow", "ALPHA = pyarrow.OSFile('store/alpha.txt').read()"),  # opened by native code
    ],
)
def test_a_data_file_that_a_method_reads_counts(project, top, inside):
    if "pyarrow" in top:
        pytest.importorskip("pyarrow")
    Path("store").mkdir()
    Path("store/alpha.txt").write_text("1")
    write_method(top, inside)
    assert len(fitted(project)) == 4 and fitted(project) == []
    Path("store/alpha.txt").write_text("9")
    assert fitted(project) == ["Mine"] * 2 and not project.results().stale
    Path("store/more.txt").write_text("1")
    assert fitted(project) == ["Mine"] * 2 * ("glob" in inside)


MEMO = """
def keep(X):
    try:
        np.load("memo.npy")
    except FileNotFoundError:
        np.save("new.npy", X)
        os.replace("new.npy", "memo.npy")
"""


def test_what_a_method_writes_and_reads_back_is_no_input(project):
    write_method(
        inside="np.save('best.npy', X); ALPHA = abs(np.load('best.npy')).sum(); os.listdir('.'); keep(X)",
        top=MEMO,
    )
    assert len(fitted(project)) == 4 and fitted(project) == []
    assert not project.results().stale


def test_a_data_file_that_changes_during_the_run_leaves_stale_scores(project, capsys):
    Path("alpha.txt").write_text("1")
    write_method(inside="ALPHA = open('alpha.txt').read(); os.system('echo 9 > alpha.txt')")
    fitted(project)
    assert project.results().stale == {("a", "Mine"): "code"}
    assert "Mine was fitted with another alpha.txt" in capsys.readouterr().err


def test_kept_rows_are_stale_when_the_methods_data_file_has_changed(project):
    Path("alpha.txt").write_text("1")
    write_method("ALPHA = open('alpha.txt').read()")
    keys = {"methods": [project.method("weak"), "mine:Mine"]}
    project.run(**keys)
    for text, stale in (("9", {("a", "Mine"), ("b", "Mine")}), ("1", set())):
        Path("alpha.txt").write_text(text)
        project.run(**keys, only="weak")
        assert set(project.results().stale) == stale
    shutil.rmtree(project.out / "cache")
    project.run(**keys, only="a")
    assert set(project.results().stale) == {("b", "Mine")}


def test_a_corrected_group_column_makes_the_other_methods_rows_stale(project):
    table = pd.read_csv("a.csv")
    keys = {"datasets": [{"name": "a", "path": "a.csv", "labels": ["x", "y", "z"], "group": "patient"}]}
    table.assign(patient=range(40)).to_csv("a.csv", index=False)
    project.run(**keys)
    table.assign(patient=[row // 4 for row in range(40)]).to_csv("a.csv", index=False)
    assert set(project.run(**keys, only="weak")["method"]) == {"weak"}
    assert project.results().stale == {("a", "strong"): "data"}


def install(folder, name, version, text, requires=""):
    """Lay a library out as `pip install --target --upgrade` does, which leaves the older metadata."""
    (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / name / "__init__.py").write_text(text)
    (metadata := folder / f"{name}-{version}.dist-info").mkdir()
    (metadata / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n{requires}")
    (metadata / "RECORD").write_text(f"{name}/__init__.py,,\n")
    os.utime(metadata, (float(version), float(version)))


@pytest.mark.parametrize("on_path", [True, False])
@pytest.mark.parametrize("declared", [True, False])
def test_a_library_and_the_one_beneath_it_count_by_version(project, tmp_path, monkeypatch, on_path, declared):
    outer, inner = (f"{name}_{on_path}_{declared}".lower() for name in ("outer", "inner"))
    install(target := tmp_path / "target", inner, "1", "ALPHA = 1")
    install(target, outer, "1", f"from {inner} import ALPHA", f"Requires-Dist: {inner}>=1\n" * declared)
    if on_path:
        monkeypatch.syspath_prepend(target)
    write_method(f"sys.path.append({str(target)!r})\n" * (not on_path) + f"from {outer} import ALPHA")
    Path("mine.py").write_text(Path("mine.py").read_text().replace("importlib, ", ""))
    keys = {"methods": [project.method("weak"), "mine:Mine"], "datasets": [project.dataset("a")]}
    project.run(**keys)
    assert outer in sys.modules  # the user's own modules are unloaded

    def to_fit():
        return [job.method for job, fits in Run(load_experiment("study.toml")).uncached.items() if fits]

    assert to_fit() == []
    install(target, inner, "2", "ALPHA = 9")
    assert to_fit() == ["Mine"]
    del sys.modules[outer], sys.modules[inner]


def test_built_in_methods_are_refitted_with_another_numpy(project, tmp_path, monkeypatch):
    project.run(methods=["mlknn"])
    (metadata := tmp_path / "newer" / "numpy-99.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: numpy\nVersion: 99\n")
    monkeypatch.syspath_prepend(metadata.parent)
    assert all(Run(load_experiment("study.toml")).uncached.values())


def test_a_built_in_method_is_keyed_by_its_revision_and_the_release(monkeypatch):
    def version():
        return MethodSpec.of("ecc", {"estimator": {"method": "br"}}, "multilabel", Path()).version()

    seen = [version()]
    for name in ("clr", "br", "ecc"):
        monkeypatch.setitem(METHODS, name, METHODS[name]._replace(revision=99))
        seen.append(version())
    monkeypatch.setattr("reliab_cli.methods.spec.package_version", lambda: "99")
    assert seen[0] == seen[1] and len({*seen, version()}) == 4


def test_a_checkout_is_hashed_and_an_installed_release_is_not(tmp_path, monkeypatch):
    def version(folder, text):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "module.py").write_text(text)
        monkeypatch.setattr(libraries, "PACKAGE_FOLDER", folder)
        monkeypatch.setattr(libraries, "__file__", str(folder / "module.py"))
        return libraries.package_version.__wrapped__()

    install(tmp_path, "reliab_cli", "7", "")
    monkeypatch.syspath_prepend(tmp_path)
    libraries.forget_installed()
    assert version(tmp_path / "checkout", "A = 1") != version(tmp_path / "checkout", "A = 2")
    assert version(tmp_path / "reliab_cli", "A = 1") == "7"
