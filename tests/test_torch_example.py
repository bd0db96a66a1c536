from pathlib import Path

import pytest

from reliab_cli import run_experiment
from reliab_cli.experiment.store.results import read_results


def test_the_network_stops_early_and_is_far_above_the_prior(tmp_path):
    pytest.importorskip("torch")
    config = Path(__file__).parents[1] / "data/examples/methods/pytorch/study.toml"
    scores = run_experiment(config, out=tmp_path, only=["Network", "prior"], jobs=0, quiet=True)
    means = scores.query("metric == 'mean_ap'").groupby("method")["value"].mean()
    assert means["Network"] > 0.65 and means["prior"] < 0.35
    epochs = [fit.chosen["epochs"] for fit in read_results(tmp_path).run.tasks if fit.method == "Network"]
    assert len(epochs) == 5 and max(epochs) < 190
