"""Before a fit that RELIAB's full graph would make long, the user hears of `n_neighbors`."""

import numpy as np
import pytest

from reliab_cli import fit_model
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.reliab import softmax_classifier as graph_costs
from reliab_cli.methods.registry import load_method


def advice(name, n_rows, **params):
    size = Workload(n_rows, 100, 100 * n_rows, (n_rows // 10,) * 20, 100)
    return load_method(name)(**params)._cost(size).advice


@pytest.mark.parametrize("name", ["reliab", "reliab-nonreg", "reliab-kernel"])
def test_only_a_large_full_graph_is_worth_a_warning(name):
    assert "200,000 rows" in advice(name, 200_000) and "n_neighbors" in advice(name, 200_000)
    assert advice(name, 200_000, n_neighbors=10) == advice(name, 200_000, alpha=0.0) == ""
    assert advice(name, 20_000) == ""


def test_every_way_to_fit_warns_once(reliab, tmp_path, monkeypatch):
    monkeypatch.setattr(graph_costs, "_LONG_SECONDS", 0)
    monkeypatch.chdir(tmp_path)
    fitted = reliab("fit", "emotions", "-m", "reliab-nonreg", "--param", "tau=0.3", "-o", "model")
    planned = reliab("run", "emotions", "-m", "reliab-nonreg", "--dry-run")
    for result in (fitted, planned):
        (line,) = (line for line in result.stderr.splitlines() if "n_neighbors" in line)
        assert line.startswith("Warning: reliab-nonreg on emotions: the graph of all pairs")
    with pytest.warns(UserWarning, match="Set n_neighbors"):
        fit_model((np.eye(6), np.eye(6)[:, :2]), "reliab-nonreg")
