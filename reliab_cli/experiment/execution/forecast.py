"""The time that a run has left, from the tasks' estimates and each method's measured pace."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from reliab_cli.tasks.base import Bundle


class Forecast:
    """A task goes at the pace of its own cell if one is known, else of its method, else of all tasks."""

    def __init__(self, bundles: list[Bundle], workers: int | None) -> None:
        """workers: None where a cluster decides."""
        self._workers = workers
        self._waiting: dict[tuple[str, str], float] = defaultdict(float)
        self._finished: dict[tuple[str, ...], np.ndarray] = defaultdict(lambda: np.zeros(2))
        self._n_waiting, self._last = len(bundles), 0.0
        self._first: tuple[float, float] | None = None
        for bundle in bundles:
            for cell, seconds in bundle.estimates:
                self._waiting[cell] += seconds

    def finish(self, bundle: Bundle, walls: Sequence[float | None]) -> None:
        """walls: what each task took; None for one that failed, which says nothing of the pace."""
        self._n_waiting, self._last = self._n_waiting - 1, sum(wall or 0.0 for wall in walls)
        for (cell, seconds), wall in zip(bundle.estimates, walls, strict=True):
            self._waiting[cell] -= seconds
            if wall is not None:
                for depth in range(3):
                    self._finished[cell[:depth]] += wall, seconds

    def _pace(self, cell: tuple[str, str]) -> float:
        known = (self._finished[cell[:depth]] for depth in (2, 1, 0))
        return next((float(wall / seconds) for wall, seconds in known if seconds > 0), 1.0)

    def seconds_left(self, elapsed: float) -> float:
        """To be asked after each bundle."""
        if not self._n_waiting:
            return 0.0
        work = sum(max(seconds, 0) * self._pace(cell) for cell, seconds in self._waiting.items())
        done = float(self._finished[()][0])
        workers = self._workers or max(1.0, done / elapsed)
        # The bundles beside the last are about as long, and on average half done.
        begun = min((workers - 1) * self._last / 2, work / 2)
        self._first = first_time, first_done = self._first or (elapsed, done + begun)
        # Starting and compiling come only once. Storing and scoring, and waiting for memory, go on.
        since, usual = elapsed - first_time, self._last + 1.0
        rate = (max(done + begun - first_done, 0) + workers * usual) / (since + usual)
        return (work - begun) / min(rate, workers, self._n_waiting)
