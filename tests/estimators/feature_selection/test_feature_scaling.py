"""No selector loses features that are scaled by 1e-8 or offset by 1e9."""

import numpy as np
import pandas as pd
import pytest

from reliab_cli.estimators.feature_selection.common.clustering_protocol import select_and_cluster
from reliab_cli.estimators.feature_selection.common.feature_scaling import (
    in_workable_units,
    scale,
    without_far_offsets,
)

pytestmark = pytest.mark.usefixtures("quick_fits")

# On a grid of 2⁻²⁰ and centred, so that an offset of 1e9 rounds nothing, and taking it off gives X back.
CLASSES = np.arange(45) % 3
INFORMATIVE = np.arange(12) % 3 == 1
X = np.random.default_rng(0).normal(size=(45, 12))
X[:, INFORMATIVE] += 4 * np.eye(3)[CLASSES][:, [0, 1, 2, 0]]
X = np.round(scale(X, "fair") * 2**20) / 2**20
X[0] -= X.sum(axis=0)
SETTINGS = {"n_clusters": 3, "view_sizes": (6, 6), "max_iter": 2}
CHANGES = {
    "all tiny": X * 1e-8,
    "all offset": X + 1e9,
    "some offset": X - 1e9 * INFORMATIVE,
    "some tiny": X * np.where(INFORMATIVE, 1e-8, 1),
}


@pytest.mark.parametrize("kind", ["fair", "paper", "none"])
def test_the_protocols_give_the_same_choice_and_clusters(build, name, kind):
    def outcome(data):
        found = select_and_cluster(build(name, **SETTINGS), scale(data, kind), 3, [4], [0, 1])
        return found.ranking.tolist(), found.labels.tolist()

    # Without z-scores, the columns' relative sizes are part of the data.
    changes = [change for change in CHANGES if kind == "fair" or change != "some tiny"]
    assert {change: outcome(CHANGES[change]) for change in changes} == dict.fromkeys(changes, outcome(X))


@pytest.mark.parametrize("scaling", ["fair", "none"])
@pytest.mark.parametrize("name", ["laplacian", "mvfs"])  # the test above covers each selector's own part
def test_select_writes_the_same_features(reliab, name, scaling, tmp_path):
    def chosen(data):
        pd.DataFrame(data).add_prefix("f").to_csv(tmp_path / "view.csv", index=False)
        options = ["-m", name, "-k", 4, "--clusters", 3, "--scaling", scaling, "-o", tmp_path / "best.csv"]
        result = reliab("select", tmp_path / "view.csv", *options)
        assert result.exit_code == 0, result.output
        return pd.read_csv(tmp_path / "best.csv")["feature"].tolist()

    assert chosen(CHANGES["all tiny"]) == chosen(CHANGES["some offset"]) == chosen(X)


def test_z_scores_keep_a_small_spread_on_a_large_offset():
    spread = np.random.default_rng(0).normal(size=(5000, 1)) * 1e-4  # scikit-learn takes it for a constant
    np.testing.assert_allclose(scale(spread + 1e9, "fair"), scale(spread, "fair"), atol=1e-3)


def test_an_offset_constant_does_not_set_the_length_of_the_rows():
    padded = np.pad(X, ((0, 0), (0, 2)))
    np.testing.assert_allclose(scale(padded + 1e9, "paper"), scale(padded, "paper"), atol=1e-12)


def test_ordinary_columns_are_left_as_they_are():
    years, shares, counts = [1999, 2003, 2024], [0.001, 0.004, 0.002], [0, 0, 90_000]
    ordinary = np.column_stack([years, shares, counts])
    assert in_workable_units(ordinary) is ordinary
    constant = np.column_stack([years, [1000] * 3, [0.3, 0.1 + 0.2, 0.3], [0] * 3])
    assert without_far_offsets(constant) is constant
