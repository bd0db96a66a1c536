"""The time left, against simulated runs whose end is known."""

import heapq

import numpy as np
import pytest

from reliab_cli.experiment.execution.progress import Forecast
from reliab_cli.tasks.fits import Bundle


def simulate(tasks, workers, told, start_up=0.0, overhead=0.0):
    """(forecast, truth) after each of the tasks (method, estimate, wall), which start in their order."""
    bundles = [Bundle("", estimates=[((method, "data"), seconds)]) for method, seconds, _ in tasks]
    free, ends = [start_up] * workers, []
    for *_, wall in tasks:
        ends.append(heapq.heappop(free) + wall + overhead)
        heapq.heappush(free, ends[-1])
    forecast, pairs = Forecast(bundles, told), []
    for k in np.argsort(ends, kind="stable"):
        forecast.finish(bundles[k], [tasks[k][2]])
        pairs.append((forecast.seconds_left(ends[k]), max(ends) - ends[k]))
    return np.array(pairs)


def test_each_method_has_its_own_pace():
    tasks = [("quick", 10, 2), ("slow", 9, 45), *[("quick", 8, 1.6)] * 20, *[("slow", 2, 10)] * 20]
    said, truth = simulate(tasks, 1, 1, start_up=60).T
    np.testing.assert_allclose(said[1:], truth[1:], atol=1e-9)


@pytest.mark.parametrize(
    ("workers", "told", "overhead"), [(2, 2, 0), (8, 8, 0), (8, None, 0), (2, 8, 0), (2, 2, 3)]
)
def test_workers_that_run_wait_or_store_are_allowed_for(workers, told, overhead):
    random = np.random.default_rng(0)
    sizes = np.geomspace(60, 1, 300)
    tasks = [
        (f"m{k % 3}", size, size * (0.5, 1, 3)[k % 3] * random.uniform(0.8, 1.2))
        for k, size in enumerate(sizes)
    ]
    said, truth = simulate(tasks, workers, told, overhead=overhead)[40:-40].T
    assert np.median(said / truth) == pytest.approx(1, abs=0.45 if overhead else 0.2)


def test_a_failed_task_sets_no_pace():
    bundles = [Bundle("", estimates=[(("m", "data"), 50.0)]) for _ in range(3)]
    forecast = Forecast(bundles, 1)
    forecast.finish(bundles[0], [None])
    assert forecast.seconds_left(0.01) == pytest.approx(100)
