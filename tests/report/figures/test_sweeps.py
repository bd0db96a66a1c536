import json
from itertools import product

from reliab_cli.report.analysis import Analysis
from reliab_cli.report.figures.sweeps import sweep_pictures


def panel(make_results, sweep):
    """Of a sweep whose loss is the sum of its parameters."""
    rows = [
        ("x", "br", json.dumps(dict(zip(sweep, point, strict=True))), "one_error", sum(point), 0.1)
        for point in product(*sweep.values())
    ]
    methods = [{"name": "br", "sweep": sweep}]
    results = make_results(datasets=["x"], methods=methods, metrics=["one_error"], sweeps=rows)
    (picture,) = sweep_pictures(Analysis(results))
    return picture.figure().axes[0]


def test_a_line_runs_by_rising_value(make_results):
    axes = panel(make_results, {"a": [10, 0.1, 2]})
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["0.1", "2", "10"]
    assert axes.lines[0].get_ydata().tolist() == [0.1, 2, 10]


def test_a_heat_map_has_the_first_parameter_upwards_and_marks_the_least_loss(make_results):
    axes = panel(make_results, {"a": [20, 10], "b": [1, 2, 3]})
    assert [tick.get_text() for tick in axes.get_yticklabels()] == ["10", "20"]
    assert (-axes.collections[0].get_array()).tolist() == [[11, 12, 13], [21, 22, 23]]
    assert axes.lines[0].get_xydata().tolist() == [[0, 0]]
