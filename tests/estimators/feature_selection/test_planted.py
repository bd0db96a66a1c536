"""Informative features among noise, and a view of pure noise. docs/multiview.md explains the misses.

Every bound is a floor, so a selector that gets better still passes.
"""

import numpy as np
import pytest

from reliab_cli.numerics.graphs.neighbours import laplacian, neighbour_graph


def share_found(selector, planted):
    return len(planted.informative & set(selector.fit(planted.X).get_support(indices=True))) / 20


@pytest.mark.parametrize("method", ["laplacian", "spec", "aumfs", "mvfs", "ndfs", "jmvfg", "acsl"])
def test_finds_the_informative_features(build, method, planted):
    assert share_found(build(method, **planted.settings), planted) >= 0.9


@pytest.mark.parametrize("method", ["mcfs", "msmfs-whitened"])
def test_a_direction_too_many_still_finds_most(build, method, planted):
    # Three clusters show in two non-trivial directions; these methods take three.
    assert share_found(build(method, **planted.settings), planted) >= 0.6
    assert share_found(build(method, **planted.settings | {"n_clusters": 2}), planted) >= 0.9


@pytest.mark.parametrize("method", ["aumfs", "msmfs-whitened", "acsl"])
def test_the_noisy_view_gets_the_smallest_weight(build, method, planted):
    first, noisy, last = build(method, **planted.settings).fit(planted.X).view_weights_
    assert noisy < 0.8 * min(first, last)
    assert first + noisy + last == pytest.approx(1)


def test_msmfs_finds_most(build, planted):
    assert share_found(build("msmfs", **planted.settings), planted) >= 0.6


def test_msmfs_does_at_least_as_well_by_its_objective_as_the_informative_features(build, planted):
    """So where it misses them, its objective is the cause, and not our solver."""
    X = planted.X
    laplacians = [laplacian(neighbour_graph(view, 5)) for view in np.split(X, 3, axis=1)]

    def objective(P):
        roughness = sum(np.sqrt(np.vdot(X @ P, L @ X @ P)) for L in laplacians)
        return roughness + np.linalg.norm(P, axis=1).sum() + sum(map(np.linalg.norm, np.split(P, 3)))

    informative = sorted(planted.informative)
    principal = np.zeros((90, 3))
    principal[informative] = np.linalg.svd(X[:, informative])[2][:3].T
    rivals = [principal, *(np.eye(90)[:, informative[start : start + 3]] for start in range(18))]
    assert objective(build("msmfs", **planted.settings).fit(X).projection_) <= min(map(objective, rivals))
