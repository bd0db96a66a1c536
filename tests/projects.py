"""Fixtures for the tests that run experiments."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reliab_cli.experiment.runner import run_experiment
from reliab_cli.experiment.store.results import read_results


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value)


@dataclass
class Project:
    """A user's folder: the data sets `a` and `b`, the file stand_ins.py, and a config."""

    folder: Path

    @property
    def out(self):
        return self.folder / "results" / "study"

    @staticmethod
    def dataset(name):
        return {"name": name, "path": f"{name}.csv", "labels": -3}

    @staticmethod
    def method(name, cls="Ridge", **keys):
        return {"name": name, "method": f"stand_ins:{cls}", **keys}

    def write_data(self, name, seed):
        random = np.random.default_rng(seed)
        X = random.normal(size=(40, 4)).round(3)
        Y = (X[:, :3] + random.normal(size=(40, 3)) > 0).astype(int)
        table = pd.DataFrame(X, columns=["f1", "f2", "f3", "f4"]).join(pd.DataFrame(Y, columns=list("xyz")))
        table.to_csv(self.folder / f"{name}.csv", index=False)

    def config(self, file="study.toml", **keys):
        table = {
            "datasets": [self.dataset("a"), self.dataset("b")],
            "methods": [self.method("weak"), self.method("strong", params={"alpha": 50})],
            "protocol": {"folds": 2},
            **keys,
        }
        (self.folder / file).write_text("".join(f"{key} = {toml(value)}\n" for key, value in table.items()))
        return self.folder / file

    def run(self, only=(), out=None, **keys):
        return run_experiment(self.config(**keys), only=only, out=out, jobs=0)

    def results(self):
        return read_results(self.out)

    def log(self):
        """(class, process id) for each fit so far."""
        path = self.folder / "fits.log"
        return [tuple(line.split()) for line in path.read_text().splitlines()] if path.exists() else []

    def new_fits(self):
        """The classes fitted since the last call."""
        fits = [name for name, _ in self.log()]
        (self.folder / "fits.log").unlink(missing_ok=True)
        return fits


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path / "project")
    project.folder.mkdir()
    shutil.copy(Path(__file__).with_name("stand_ins.py"), project.folder)
    project.write_data("a", 1)
    project.write_data("b", 2)
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("FIT_LOG", str(project.folder / "fits.log"))
    return project


@pytest.fixture(autouse=True)
def undrawn_figures(monkeypatch):
    """Drawing is most of a small run's time, and tests/report checks it."""
    monkeypatch.setattr("reliab_cli.report.figures.drawing.Picture._rendered", ("<svg/>", b"%PDF"))
