"""The threads of one fit, and its progress bar."""

import io
import re
import sys
import threading
import time

import pytest
from threadpoolctl import threadpool_info

from reliab_cli.utils import progress_bar as bars
from reliab_cli.utils.threads import map_in_threads, using_threads


def test_outside_a_fit_everything_runs_in_the_calling_thread():
    assert map_in_threads(lambda _: threading.get_ident(), range(3)) == [threading.get_ident()] * 3


def test_nested_maps_keep_their_order_and_share_the_threads():
    together, busy, most = threading.Barrier(3, timeout=20), [], []

    def leaf(number):
        busy.append(number)
        most.append(len(busy))
        if number in (0, 1, 2):
            together.wait()  # so three threads do work at once, though the outer map has two items
        busy.remove(number)
        return number

    with using_threads(3):
        found = map_in_threads(lambda first: map_in_threads(leaf, range(first, first + 6)), [0, 6])
    assert found == [[*range(6)], [*range(6, 12)]] and max(most) == 3


def test_blas_and_openmp_have_one_thread_in_every_thread():
    def counts(_):
        return {each["num_threads"] for each in threadpool_info() if "torch" not in each["filepath"]}

    with using_threads(2):
        assert [counts(0), *map_in_threads(counts, range(2))] == [{1}] * 3


def test_an_error_stops_the_other_calls_and_leaves_the_threads_usable():
    started, both = [], threading.Barrier(2)

    def slow(number):
        started.append(number)
        time.sleep(0.01)

    def branch(fails):
        both.wait(60)  # or the inner calls could take both cores before the other branch has one
        return 1 / 0 if fails else map_in_threads(slow, range(1000))

    with using_threads(2):
        with pytest.raises(ZeroDivisionError):
            map_in_threads(branch, [False, True], at_once=2)
        assert map_in_threads(abs, [-1, -2, -3]) == [1, 2, 3]
    assert len(started) < 1000


@pytest.fixture
def terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    def install():
        monkeypatch.setattr(sys, "stderr", screen := Terminal())
        return screen

    monkeypatch.setenv("TERM", "xterm")
    return install


def test_steps_within_steps_add_up_and_give_the_time_left(terminal, monkeypatch):
    screen, now, done = terminal(), [0.0], []
    monkeypatch.setattr(bars, "monotonic", lambda: now[0])
    with bars.showing_progress("Fitting [x]"):
        whole = bars._step.get()
        with bars.progress_step(0.25):
            map_in_threads(lambda _: done.append(1 - whole.left), range(3), costs=[1, 3, 1])
            now[0] = 30
    assert done == pytest.approx([0, 0.05, 0.2])
    assert re.search(r"Fitting \[x\] .* 25%, 0:30, about 1:3\d left", screen.getvalue())


def test_a_budget_moves_the_bar_by_the_clock_alone(terminal, monkeypatch):
    terminal()
    monkeypatch.setattr(bars, "_TICK", 0.001)
    with bars.showing_progress("Fitting"):
        whole = bars._step.get()
        with bars.timed_step(1000):
            map_in_threads(abs, range(3))
            while whole.left == 1:
                time.sleep(0.001)
            assert whole.left > 0.9


def test_without_a_terminal_nothing_is_shown(capsys):
    with bars.showing_progress("Fitting"), bars.progress_bar("Embedding", 2) as advance:
        advance(1)
    assert capsys.readouterr() == ("", "")
