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
    assert axes.collections[0].get_array().tolist() == [[11, 12, 13], [21, 22, 23]]
    assert axes.lines[0].get_xydata().tolist() == [[0, 0]]
    mesh = axes.collections[0]
    assert sum(mesh.to_rgba(11)) < sum(mesh.to_rgba(23))  # the least loss is darkest
    assert [tick.get_text() for tick in mesh.colorbar.ax.get_xticklabels()] == ["11.000", "23.000"]


def test_each_sweep_of_a_list_has_its_figure_and_its_title(make_results):
    method = {
        "name": "Ours",
        "sweep": [{"a": [1, 2]}, {"b": [3]}],
        "param_titles": {"a": r"$\lambda$ in US$"},
    }
    rows = [
        ("x", "Ours", json.dumps({key: n}), "coverage", n, 0) for key, n in zip("aab", (1, 2, 3), strict=True)
    ]
    results = make_results(datasets=["x"], methods=[method], metrics=["coverage"], sweeps=rows)
    figures = {each.name: each.figure() for each in sweep_pictures(Analysis(results))}
    lines = {name: figure.axes[0].lines[0].get_ydata().tolist() for name, figure in figures.items()}
    assert lines == {"sweep-ours-x-a": [1, 2], "sweep-ours-x-b": [3]}
    typeset = [text.get_text() for text in figures["sweep-ours-x-a"].texts if text.get_parse_math()]
    assert typeset == [r"$\lambda$ in US\$"]
