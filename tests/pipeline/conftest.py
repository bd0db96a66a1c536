import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reliab_cli import fit_model


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Work in a copy of the fixtures of format 1."""
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format1", tmp_path / "work")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def refused(reliab, here):
    """The one line with which a command is refused, having changed no file."""

    def files():
        return {path: path.read_bytes() for path in here.rglob("*") if path.is_file()}

    def run(*args):
        before, result = files(), reliab(*args)
        assert result.exit_code == 2, result.output
        assert files() == before
        (line,) = (line for line in result.stderr.splitlines() if not line.startswith("Warning"))
        return line

    return run


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def make_notes():
    """Rows with planted causes: `frog` follows a word, `deep` a number, and `bog` a category."""

    def make(n_rows, seed=0, noise=0.0):
        random = np.random.default_rng(seed)
        depth, soil = random.normal(size=n_rows).round(3), random.choice(["clay", "peat", "sand"], n_rows)
        causes = np.column_stack([soil == "peat", depth > 0.5, random.random(n_rows) < 0.3])
        words = [list(random.choice([f"w{number}x" for number in range(30)], 6)) for _ in depth]
        for row in np.flatnonzero(causes[:, 2]):
            words[row].insert(random.integers(7), "Croak")
        Y = causes ^ (random.random(causes.shape) < noise)
        return pd.DataFrame(
            {
                "id": [f"r{seed}-{number}" for number in range(n_rows)],
                "note": list(map(" ".join, words)),
                "depth": depth,
                "wind": random.normal(size=n_rows).round(3),
                "soil": soil,
                "seen": [";".join(np.array(["bog", "deep", "frog"])[row]) for row in Y],
            }
        )

    return make


@pytest.fixture(scope="session")
def notes_model(make_notes, tmp_path_factory):
    """The path of a model of 400 such rows, of whose labels one in twenty is flipped."""
    path = tmp_path_factory.mktemp("notes") / "notes.reliab"
    with warnings.catch_warnings(action="ignore"):
        fit_model(make_notes(400, noise=0.05), "br-l2", labels="seen", text="note", id="id").save(path)
    return path
