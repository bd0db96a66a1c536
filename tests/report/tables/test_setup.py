import pytest

from reliab_cli.report.analysis import Analysis
from reliab_cli.report.tables.fit_log import chosen_tables, timing_tables
from reliab_cli.report.tables.scores import score_tables
from reliab_cli.report.tables.setup import setup_tables


def rows(table):
    return [[cell.text for cell in row] for row in table.blocks[-1].cells]


@pytest.mark.parametrize(
    ("method", "in_group", "text"),
    [
        ("Reliab(tau=0.3)", {}, "Reliab(tau=0.3)"),
        ("Mine(weights={'a':b})", {}, "Mine(weights={'a':b})"),
        ("<Mine: fitted>", {}, "<Mine: fitted>"),
        ("mine:Mine", {}, "mine:Mine; default settings"),
        ("br-l2", {}, "br-l2; default settings"),
        ("br-l2", {"ridge": 1}, "br-l2; in large, ridge = 1; otherwise default settings"),
    ],
)
def test_only_a_named_method_has_default_settings(make_results, method, in_group, text):
    groups = {"large": {"datasets": ["y"], "params": {"a": in_group}}}
    results = make_results(datasets=["x"], methods=[{"name": "a", "method": method}], groups=groups)
    assert rows(setup_tables(Analysis(results))[-1]) == [["a", text]]


def test_long_pipelines_keep_both_ends_and_are_not_taken_for_one(make_results):
    filler = "('step', Scaler()), " * 24
    methods = [{"name": name, "method": f"Pipeline({filler}{name}, {filler}Last(k=7))"} for name in "ab"]
    analysis = Analysis(make_results(datasets=["x"], methods=methods))
    notes = [note for note in score_tables(analysis)[0].notes if "Pipeline(" in note]
    assert [note[:6] for note in notes] == ["For a:", "For b:"]
    assert all(len(note) < 210 and note.endswith("Last(k=7)).") for note in notes)
    settings = setup_tables(analysis)[-1]
    assert all(len(text) <= 800 for _, text in rows(settings)) and "ellipsis" in settings.notes[0]


def test_a_fixed_parameter_was_not_chosen(make_results):
    methods = [
        {"name": "reliab", "params": {"tau": 0.3}},
        {"name": "br-l2", "params": {"ridge": 1}},
        {"name": "mlknn", "grid": {"n_neighbors": [5, 10]}},  # 10 is also its default
    ]
    chosen = [{"tau": 0.3, "beta": 1.0, "ridge": 0.0}, {"ridge": 1.0}, {"n_neighbors": 10}]
    tasks = [{"dataset": "x", "method": m["name"], "chosen": c} for m, c in zip(methods, chosen, strict=True)]
    (table,) = chosen_tables(Analysis(make_results(datasets=["x"], methods=methods, record={"tasks": tasks})))
    assert rows(table) == [["x", "beta = 1.0", "n_neighbors = 10"]]


def test_stale_fits_give_no_timing_and_no_choice(make_results):
    tasks = [{"dataset": name, "method": "a", "cpu": 2, "chosen": {"k": 1}} for name in "xy"]
    record = {"tasks": tasks, "origins": {"y": {"a": {"stale": "data"}}}}
    analysis = Analysis(make_results(datasets=["x", "y"], methods=["a"], record=record))
    assert rows(*timing_tables(analysis)) == [["x", "2.00"], ["y", "stale"]]
    assert rows(*chosen_tables(analysis)) == [["x", "k = 1"], ["y", "stale"]]
