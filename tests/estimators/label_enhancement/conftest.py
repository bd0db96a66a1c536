import numpy as np
import pandas as pd
import pytest

from reliab_cli.datasets.distributions import binarise


@pytest.fixture
def moods():
    """X (40, 4), true degrees T (40, 3) that follow from it, and the 0/1 labels Y cut from those."""
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 4)).round(3)
    T = np.exp(X[:, :3] / 2)
    T /= T.sum(axis=1, keepdims=True)
    return X, T, binarise(T)


@pytest.fixture
def sheet(moods, tmp_path, monkeypatch):
    """The same as a table, saved as moods.csv in the current folder."""
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(np.hstack(moods[:2]), columns=["a", "b", "c", "d", "joy", "fear", "calm"])
    table.to_csv("moods.csv", index=False)
    return table
