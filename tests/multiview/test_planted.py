"""Informative features among noise, and a view of pure noise. docs/multiview.md explains the misses."""

import numpy as np
import pytest


def share_found(selector, planted):
    return len(planted.informative & set(selector.fit(planted.X).get_support(indices=True))) / 20


@pytest.mark.parametrize("method", ["laplacian", "spec", "aumfs", "mvfs"])
def test_finds_the_informative_features(build, method, planted):
    assert share_found(build(method, **planted.settings), planted) >= 0.9


@pytest.mark.parametrize("method", ["mcfs", "msmfs-whitened"])
def test_the_last_direction_is_spent_on_noise(build, method, planted):
    # Three clusters show in two non-trivial directions; these methods take three.
    assert 0.6 <= share_found(build(method, **planted.settings), planted) < 0.9
    assert share_found(build(method, **planted.settings | {"n_clusters": 2}), planted) >= 0.9


@pytest.mark.parametrize("method", ["aumfs", "msmfs-whitened"])
def test_the_noisy_view_gets_the_smallest_weight(build, method, planted):
    first, noisy, last = build(method, **planted.settings).fit(planted.X).view_weights_
    assert noisy < 0.8 * min(first, last)
    assert first + noisy + last == pytest.approx(1)


def test_msmfs_cancels_the_clusters_and_so_cannot_tell_the_views_apart(build, planted):
    selector = build("msmfs", **planted.settings).fit(planted.X)
    projected = planted.X @ selector.projection_
    cluster_means = np.array([projected[planted.classes == k].mean(axis=0) for k in range(3)])
    assert (cluster_means.var(axis=0) < 0.1 * projected.var(axis=0)).all()
    assert (projected.var(axis=0) < 0.3).all()  # a single column has 1
    np.testing.assert_allclose(selector.view_weights_, 1 / 3, atol=0.03)
