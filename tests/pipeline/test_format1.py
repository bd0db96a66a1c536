"""Files of format 1 must open in every release."""

import numpy as np
import pandas as pd
import pytest

from reliab_cli import load_model
from reliab_cli.experiment.store.results import read_results
from reliab_cli.methods.registry import method_names


@pytest.mark.parametrize("method", method_names("multilabel"))
def test_a_stored_model_still_predicts_the_same(here, method):
    model = load_model(f"models/{method}.reliab")
    assert (model.method, model.label_names) == (method, ("rock", "jazz", "folk"))
    expected = pd.read_csv(f"models/{method}.csv")
    assert expected["rock_score"].nunique() > 1
    # The third row has no voice, which was then taken for the commonest one.
    pd.testing.assert_frame_equal(model.predict("new.csv").drop(2), expected.drop(2), rtol=1e-9, atol=1e-12)
    none_of_them = np.array([[-1.42, 0.26, -0.57, 0, 0, 0]])
    np.testing.assert_allclose(model.predict("new.csv").iloc[[2]], model.predict(none_of_them), atol=1e-9)


def test_a_results_folder_opens_whole(here, reliab):
    results, stored = read_results(here / "results"), pd.read_csv("results/scores.csv")
    assert results.config.method_names == ["reliab", "br"]
    assert results.run.datasets["songs"].instances == 40
    assert [sorted(task.chosen) for task in results.run.tasks if task.method == "reliab"] == 2 * [
        ["beta", "ridge", "tau"]
    ]
    assert len(results.scores) == 2 * 2 * 6
    assert reliab("tables", "results").exit_code == 0
    means = pd.read_csv("results/summary.csv").set_index(["method", "metric"])["mean"].sort_index()
    np.testing.assert_allclose(means, stored.groupby(["method", "metric"])["value"].mean(), atol=1e-5)
