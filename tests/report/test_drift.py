import math
from dataclasses import replace

import pytest

from reliab_cli.metrics.metric_registry import METRICS
from reliab_cli.metrics.multilabel import coverage
from reliab_cli.report.drift import find_drift


@pytest.fixture
def small(make_results):
    defaults = {"datasets": ["x"], "methods": ["a"], "metrics": ["micro_f1"], "protocol": {"folds": 3}}
    return lambda value=0.5, **settings: make_results(lambda *_: value, **defaults | settings)


@pytest.mark.parametrize(
    ("moves", "chosen", "drifts"),
    [
        ([0.025, -0.02, 0.0], 1, False),
        ([0.04, 0.0, 0.0], 1, True),
        ([0.04, 0.0, 0.0], 10, False),  # another grid point
        ([0.0, 0.04, 0.0], 10, True),  # on another fold
        ([0.02, 0.02, 0.02], 1, True),  # no row is past the tolerance, but their mean is
        ([math.nan, 0.0, 0.0], 1, True),
    ],
)
def test_noise_passes_and_a_shift_does_not(small, moves, chosen, drifts):
    ours, reference = (
        small(record={"tasks": [{"dataset": "x", "method": "a", "chosen": {"beta": beta}}]})
        for beta in (chosen, 1)
    )
    ours.scores["value"] += moves
    assert bool(find_drift(ours, reference).faults) == drifts


def test_equal_infinities_agree_and_a_finite_score_differs_from_one(small):
    assert not find_drift(small(math.inf), small(math.inf)).faults
    assert find_drift(small(0.5), small(math.inf)).faults


def test_a_failed_task_is_drift(small):
    ours = small(record={"failures": [{"dataset": "x", "method": "b", "error": "no"}]})
    assert find_drift(ours, small(methods=["a", "b"])).faults == ["b on x: a fit failed"]


@pytest.mark.parametrize(
    ("settings", "exit_code", "message"),
    [
        ({}, 0, "Passed: 3 rows compared"),
        ({"value": 0.6, "seed": 1}, 1, "On x the runs differ in the seed"),
        ({"datasets": ["z"]}, 1, "No row"),
    ],
)
def test_a_slice_against_the_whole(small, reliab, tmp_path, settings, exit_code, message):
    small(folder=tmp_path / "whole", datasets=["x", "y"], methods=["a", "b"])
    small(folder=tmp_path / "slice", **settings)
    result = reliab("check", tmp_path / "slice", "--against", tmp_path / "whole")
    assert result.exit_code == exit_code
    assert message in result.output


@pytest.mark.usefixtures("no_figures")
def test_a_refit_passes_but_a_wrong_method_or_metric_does_not(reliab, tmp_path, monkeypatch):
    def refit(name, method="br"):
        config = tmp_path / f"{name}.toml"
        config.write_text(
            f'datasets = ["emotions"]\nmethods = [{{ name = "br", method = "{method}" }}]\n'
            '[protocol]\nkind = "holdout"\nrepeats = 2\n'
        )
        assert reliab("run", "--config", config, "--out", tmp_path / name, "--jobs", 0).exit_code == 0
        return reliab("check", tmp_path / name, "--against", tmp_path / "reference")

    refit("reference")
    assert refit("again").exit_code == 0
    assert refit("wrong-method", "clr").exit_code == 1
    undivided = replace(METRICS["coverage"], measure=lambda outcome: coverage(outcome) * outcome.n_labels)
    monkeypatch.setitem(METRICS, "coverage", undivided)
    result = refit("wrong-metric")
    assert result.exit_code == 1
    assert "1 drifted result\n\n- br on emotions, coverage" in result.stdout


def test_an_enhancer_with_a_random_start_has_more_room_under_any_name(make_results):
    methods = ["lp", "ml", "fcm", {"name": "mine", "method": "glle"}, {"name": "glle", "method": "km"}]

    def drifted(gap):
        ours, reference = (
            make_results(
                lambda _, method, __, gap=each: 0.5 + gap * (method not in {"uniform", "soft-labels"}),
                task="importance",
                datasets=["x"],
                methods=methods,
                metrics=["kl"],
            )
            for each in (gap, 0)
        )
        return {fault.split()[0] for fault in find_drift(ours, reference).faults}

    assert drifted(0.005) == {"lp", "glle"}
    assert drifted(0.04) == {"lp", "glle", "ml"}
    assert drifted(0.06) == {"lp", "glle", "ml", "fcm", "mine"}
