"""Decide which members `auto` tries, and at what size: by a fixed rule or, with a budget, by the clock."""

import math
from collections.abc import Callable
from time import perf_counter, process_time
from typing import TypeVar

import numpy as np

from reliab_cli.estimators.multilabel.auto.members import MANY_ROWS, MEMBERS, Params
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.fit_context import take_start
from reliab_cli.numerics.compiling import COMPILER

Result = TypeVar("Result")
Probe = Callable[[str, Params, int], object]  # fits a member to so many rows, and predicts half as many

N_FOLDS = 3
TUNING_ROWS = 600  # so many held-out rows settle a ridge
USUAL_RIDGES = 3
_AIM = 0.95  # of the budget
_SHORTEST_LOADING, _LONGEST_LOADING = 0.3, 3.0  # seconds; more is the compiling that a machine does only once
_MOST_FOR_READING = 0.7  # of the budget
_FEWEST_ROWS = 64
_TELLING_SAMPLE = 0.05  # of the rows
_BLEND_SECONDS = 4e-7  # to blend, threshold and score a held-out label


def n_held_out_folds(n_rows: int) -> int:
    """Decide how many of the folds are held out in turn. With many rows, one is enough."""
    return N_FOLDS if n_rows < MANY_ROWS else 1


def with_rows(size: Workload, n_rows: float) -> Workload:
    """Scale the data's sizes to a sample of this many rows."""
    fraction = max(1, n_rows) / size.n_rows
    return size._replace(
        n_rows=max(1, round(n_rows)),
        n_entries=round(size.n_entries * fraction),
        positives=tuple(round(count * fraction) for count in size.positives),
    )


def declared_seconds(name: str, effort: Params, size: Workload) -> float:
    """Get the member's own estimate of the time of one fit."""
    ridge = {"ridge": 1.0} if MEMBERS[name].ridges else {}
    return MEMBERS[name].factory(**effort, **ridge)._cost(size).seconds


def validation_seconds(name: str, effort: Params, size: Workload) -> float:
    """Estimate the time of the member's folds and its search for a ridge, or of a bagged member's fit."""
    if MEMBERS[name].is_bagged:
        return declared_seconds(name, effort, size)
    n_fits = n_held_out_folds(size.n_rows)
    if MEMBERS[name].ridges:
        n_fits += (USUAL_RIDGES - 1) * min(n_fits, math.ceil(TUNING_ROWS * N_FOLDS / size.n_rows))
    return n_fits * declared_seconds(name, effort, with_rows(size, size.n_rows * (1 - 1 / N_FOLDS)))


def whole_seconds(name: str, effort: Params, size: Workload) -> float:
    """Estimate the time of all the member's fits."""
    final = 0 if MEMBERS[name].is_bagged else declared_seconds(name, effort, size)
    return validation_seconds(name, effort, size) + final


class FixedPlan:
    """The plan without a budget, in which the tree members share an allowance of work.

    The allowance and the members' `work` are formulas of the data's sizes. They decide which trees are
    grown, so they are part of the method, and a change to them changes its scores. The plan reads no clock
    and no time estimate.
    """

    is_timed = False

    def __init__(self, size: Workload, names: list[str]) -> None:
        self.size, self._n_waiting = size, sum(MEMBERS[name].work is not None for name in names)
        # The allowance grows as the work of a kernel with 1,500 landmarks does.
        pairs = size.n_rows * min(size.n_rows, 1500)
        self._allowance = (
            0.1 + pairs * (3.3e-6 + 1.4e-7 * size.n_labels) + 4e-5 * size.n_labels * size.n_features
        )

    def n_rows(self, name: str) -> int:
        """Decide how many of the rows to use, given the first member."""
        return self.size.n_rows

    def effort(self, name: str, is_needed: bool) -> Params | None:
        """Choose the member's parameters, or None to leave it out. A needed member is never left out."""
        efforts = MEMBERS[name].efforts(self.size)
        if (work := MEMBERS[name].work) is None:
            return efforts[0]
        fold = with_rows(self.size, self.size.n_rows * (1 - 1 / N_FOLDS))
        n_folds = 0 if MEMBERS[name].is_bagged else n_held_out_folds(self.size.n_rows)
        costs = [n_folds * work(effort, fold) + work(effort, self.size) for effort in efforts]
        fair = max(self._allowance / self._n_waiting, costs[-1])
        self._n_waiting -= 1
        if costs[-1] > self._allowance and not is_needed:
            return None
        best = next(position for position, cost in enumerate(costs) if cost <= fair)
        self._allowance -= costs[best]
        return efforts[best]

    def timed(self, name: str, effort: Params, n_rows: int, work: Callable[[], Result]) -> Result:
        """Run one fit to this many rows. A plan with a budget notes how long it took."""
        return work()

    def affords(self, name: str, effort: Params, *fits: int) -> bool:
        """Tell whether there is time for fits to these numbers of rows."""
        return True

    def reserve(self, name: str, effort: Params) -> None:
        """Set the time of the member's final fit aside."""

    def release(self) -> None:
        """Free the reserved time, as the final fits begin."""


class Stopwatch:
    """A wall clock that leaves out the compiling of a machine's first run.

    In `reliab fit`, it starts with the time that reading the data has taken, up to a share of the budget.
    """

    def __init__(self, budget: float | None = None) -> None:
        self._start, self._compiler = perf_counter(), COMPILER.wall
        if budget is not None and (earlier := take_start()) is not None:
            self._start = max(earlier, self._start - _MOST_FOR_READING * budget)

    @property
    def loading(self) -> float:
        return min(COMPILER.wall - self._compiler, _LONGEST_LOADING)

    def __call__(self) -> float:
        compiling = COMPILER.wall - self._compiler
        return perf_counter() - self._start - (compiling if compiling > _LONGEST_LOADING else 0)


class TimedPlan(FixedPlan):
    """The plan with a budget, which scales each member's time estimate by its measured pace.

    A pace is the time that a fit took divided by its estimate. It is measured on growing samples at first,
    and then on the member's latest fit.
    """

    is_timed = True

    def __init__(self, size: Workload, budget: float, elapsed: Stopwatch, probe: Probe) -> None:
        self.size, self._budget, self._elapsed, self._probe = size, budget, elapsed, probe
        self._paces: dict[str, float] = {}
        self._reserved, self._blending = 0.0, True
        self._start = elapsed(), process_time()
        # A member's code may take as long to load as what has been loaded so far.
        self._loading = max(_SHORTEST_LOADING, elapsed.loading)

    def _left(self) -> float:
        """Compute the seconds that are neither spent nor reserved."""
        n_held_out = self.size.n_rows * n_held_out_folds(self.size.n_rows) / N_FOLDS
        blending = self._blending * min(n_held_out * self.size.n_labels * _BLEND_SECONDS, self._budget / 5)
        return _AIM * self._budget - self._elapsed() - self._reserved - blending

    def _seconds(self, name: str, effort: Params, n_rows: float) -> float:
        """Predict the seconds of one fit to this many rows."""
        return self._paces[name] * declared_seconds(name, effort, with_rows(self.size, n_rows))

    def _fits_in(self, name: str, effort: Params, fraction: float = 1.0) -> bool:
        """Tell whether all of the member's fits need at most this fraction of the time left."""
        return self._paces[name] * whole_seconds(name, effort, self.size) <= fraction * self._left()

    def _measure(self, name: str) -> None:
        """Measure a member's pace on samples that grow while that is cheap.

        Small samples mislead either way: overheads slow them, and they lack most words of wide data.
        """
        best, *_, cheapest = MEMBERS[name].efforts(self.size)
        n_rows = min(_FEWEST_ROWS, self.size.n_rows)
        self._probe(name, cheapest, min(8, n_rows))  # libraries load
        while True:
            self.timed(name, cheapest, n_rows, lambda: self._probe(name, cheapest, n_rows))  # noqa: B023
            is_ample = n_rows >= _TELLING_SAMPLE * self.size.n_rows and self._fits_in(name, best, 1 / 5)
            n_rows = min(3 * n_rows, max(n_rows + 1, self.size.n_rows // 3))
            is_costly = self._seconds(name, cheapest, n_rows) > self._left() / 6
            if is_ample or is_costly or n_rows > self.size.n_rows // 3:
                return

    def n_rows(self, name: str) -> int:
        self._measure(name)
        n_rows, cheapest = self.size.n_rows, MEMBERS[name].efforts(self.size)[-1]
        # It can do with one fold and its final fit, and with the fold alone should the pace prove wrong.
        while n_rows > _FEWEST_ROWS and 2 * self._seconds(name, cheapest, n_rows) > self._left():
            n_rows = max(_FEWEST_ROWS, int(0.8 * n_rows))
        self.size = with_rows(self.size, n_rows)
        return n_rows

    def effort(self, name: str, is_needed: bool) -> Params | None:
        efforts = MEMBERS[name].efforts(self.size)
        if name == "fine-tuned" and not is_needed:
            return self._fine_tuning_effort(name, efforts)
        if name not in self._paces:
            # Even the smallest sample takes a while with many labels, so first go by the others' pace.
            self._paces[name] = float(np.clip(min(self._paces.values()), 0.5, 1))
            if self._left() < self._loading or not self._fits_in(name, efforts[-1]):
                return None
            self._measure(name)
        # The better efforts must leave some time to the other members.
        for effort in efforts[:-1]:
            if self._fits_in(name, effort, 0.7):
                return effort
        return efforts[-1] if is_needed or self._fits_in(name, efforts[-1]) else None

    def _fine_tuning_effort(self, name: str, efforts: list[Params]) -> Params | None:
        """Choose the epochs. The others' pace says nothing of a GPU, and even measuring takes seconds."""
        load = (self._elapsed() - self._start[0]) / max(process_time() - self._start[1], 1e-3)
        self._paces[name] = max(1.0, load)
        if self._seconds(name, efforts[-1], 2 * _FEWEST_ROWS) > self._left() / 2:
            return None
        self._measure(name)
        # The rest is for the fits behind the reported figures.
        return next((effort for effort in efforts if self._fits_in(name, effort, 0.7)), None)

    def timed(self, name: str, effort: Params, n_rows: int, work: Callable[[], Result]) -> Result:
        start = perf_counter() - COMPILER.wall
        result = work()
        declared = declared_seconds(name, effort, with_rows(self.size, n_rows))
        self._paces[name] = (perf_counter() - COMPILER.wall - start) / declared
        return result

    def affords(self, name: str, effort: Params, *fits: int) -> bool:
        return sum(self._seconds(name, effort, n_rows) for n_rows in fits) <= self._left()

    def reserve(self, name: str, effort: Params) -> None:
        self._reserved += self._seconds(name, effort, self.size.n_rows)

    def release(self) -> None:
        self._reserved, self._blending = 0.0, False
