import json
import os

import pandas as pd
import pytest

from reliab_cli.experiment.config.file import parse_config, read_config
from reliab_cli.experiment.grid_edges import grid_warnings
from reliab_cli.experiment.restyle import restyled
from reliab_cli.utils.errors import InputError

NOISE = {"kind": "add", "levels": [0, 1]}


def three_studies(project, title="Weak"):
    variant = project.method("variant", params={"alpha": 7}, title=title.upper())
    return {
        "metrics": ["ranking_loss"],
        "methods": [
            project.method("weak", title=title, cite=title[:4], sweep={"alpha": [1.0, 2]}),
            project.method("strong", params={"alpha": 50}),
        ],
        "studies": {
            "ablation": {
                "title": title,
                "methods": ["weak", variant],
                "datasets": ["a"],
                "tables": {"digits": 5},
            },
            "noise": {"noise": NOISE, "datasets": ["b"]},
        },
    }


def test_each_study_gives_what_a_config_of_its_own_would(project, reliab):
    keys = three_studies(project)
    assert reliab("run", "--config", project.config(**keys), "--jobs", 0).exit_code == 0
    assert set(project.results().sweeps["dataset"]) == {"a", "b"}
    tests = pd.read_csv(project.out / "tests.csv")
    alone = {
        "main": {},
        "ablation": {
            "datasets": [project.dataset("a")],
            "methods": [keys["methods"][0], keys["studies"]["ablation"]["methods"][1]],
            "tables": {"digits": 5},
        },
        "noise": {"datasets": [project.dataset("b")], "noise": NOISE},
    }
    for name, own in alone.items():
        config = project.config(
            f"{name}.toml", metrics=keys["metrics"], **{"methods": keys["methods"], **own}
        )
        assert reliab("run", "--config", config, "--jobs", 0).exit_code == 0
        folder, file = project.out.with_name(name), "scores" if name == "main" else f"{name}-scores"
        together, apart = (
            path.read_text() for path in (project.out / f"tables/{file}.md", folder / "tables/scores.md")
        )
        assert together.partition("\n")[2] == apart.partition("\n")[2]
        assert f"tables/{file}.tex" in (project.out / "experiments.tex").read_text()
        expected = pd.read_csv(folder / "tests.csv")
        found = tests[tests["study"] == name].reset_index()[expected.columns]
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    assert "noise: levels of noise}" in (project.out / "experiments.tex").read_text().lower()


def test_titles_and_citations_change_without_a_fit(project, reliab):
    before = project.run(**three_studies(project))
    project.new_fits()
    project.config(**three_studies(project, "Mine $x^2$"))
    os.utime(project.out / "run.json", (0, 0))
    shown = reliab("tables", project.out).stdout
    assert "Mine $x^{2}$" in shown and "MINE $X^{2}$" in shown
    assert r"\cite{Mine}" in (project.out / "experiments.tex").read_text()
    project.run(only=["strong"], **three_studies(project, "Again"))
    assert project.results().scores.equals(before) and not project.new_fits()
    assert not (project.out / "earlier").exists()


def test_tables_refuses_a_study_that_needs_new_fits(project, reliab):
    project.run(metrics=["coverage"])
    config = project.config(metrics=["coverage"], studies={"noise": {"noise": NOISE}})
    assert reliab("tables", "--config", config).exit_code == 2


def test_a_stored_config_reads_back_the_same_and_groups_run_a_studys_own_methods():
    groups = {"large": {"datasets": ["y"], "methods": ["br"], "params": {"v": {"ridge": 2}}}}
    studies = {"ablation": {"methods": ["br", {"name": "v", "method": "br"}, "ecc"]}}
    config = parse_config(
        {"datasets": ["x"], "methods": ["clr", "br"], "groups": groups, "studies": studies}, ""
    )
    assert parse_config(config.model_dump(exclude_none=True), "") == config
    jobs = {
        group.datasets[0].name: [each.name for each in group.methods] for group in config.resolved_groups()
    }
    assert jobs == {"x": ["clr", "br", "v", "ecc"], "y": ["br", "v", "ecc"]}
    parts = config.study_configs()
    assert (parts["main"].method_names, parts["ablation"].control) == (["clr", "br"], "br")


def test_a_suite_keeps_a_studys_variants_out_of_its_leaderboard():
    studies = {
        "ablation": {"methods": ["mine:M", {"name": "v", "method": "mine:M", "params": {"a": 0}}, "br"]}
    }
    config = read_config(
        {"suite": "standard", "methods": ["mine:M"], "studies": studies}, "", ["yeast", "lift"]
    )
    main, ablation = config.study_configs().values()
    assert main.ranked == ["M", "br", "lift"] and ablation.ranked == ["M", "v", "br"]


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"methods": ["our"]}, "studies.s: unknown method: 'our'.*ours"),
        ({"methods": [{"name": "ours", "method": "ecc"}]}, "'ours' is listed twice"),
        (
            {"methods": [{"name": "v", "title": r"$\input{x}$"}]},
            r"studies.s.methods\[1\].title: cannot typeset",
        ),
        ({"methods": [{"name": "v", "title": "$\beta$"}]}, "single quotes"),
        ({"methods": [{"name": "v", "title": "ours"}]}, "title 'ours' is listed twice"),
        ({"methods": [{"name": "v", "cite": "a}b"}]}, "no BibTeX key"),
        ({"methods": [{"name": "v", "sweep": {"a": [1], "b": [1], "c": [1]}}]}, "one at a time"),
        ({"methods": [{"name": "v", "sweep": [{"a": 1}]}]}, r"sweep\[1\].a: should be a valid list"),
        ({"methods": [{"name": "v", "param_titles": {"a": "A"}}]}, "unknown parameter in param_titles"),
        ({"datasets": ["z"]}, "unknown data set: 'z'"),
        ({"metrics": ["hamming_loss"]}, "unknown metric of the config"),
        ({"methods": ["br"], "control": "ours"}, "unknown method in control"),
        ({"tables": {"digits": 0}}, "studies.s.tables.digits"),
        ({"tables": {"marks": True}}, "needs a test for each data set"),
        ({"noise": {"kind": "fill", "levels": [1]}}, "other kinds of noise at level 1"),
    ],
)
def test_a_fault_in_a_study_is_named(study, message):
    methods = [{"name": "ours", "method": "br"}, "br"]
    with pytest.raises(InputError, match=message):
        parse_config(
            {"datasets": ["x"], "methods": methods, "studies": {"n": {"noise": NOISE}, "s": study}}, ""
        )


def test_a_list_of_sweeps_varies_one_parameter_at_a_time(project):
    keys = {"datasets": [project.dataset("a")], "metrics": ["ranking_loss"]}
    sweep = [{"alpha": [3, 30]}, {"noise": [0, 5]}]
    project.run(**keys, methods=[project.method("m", params={"alpha": 3, "noise": 5}, sweep=sweep)])
    means = project.results().sweeps.set_index("params")["mean"]
    assert len(project.new_fits()) == 3 * 2  # two of the four points are the method's own setting
    assert (
        means[json.dumps({"alpha": 3})] == means[json.dumps({"noise": 5})] != means[json.dumps({"noise": 0})]
    )


@pytest.mark.parametrize(
    ("values", "chosen", "warning"),
    [
        ([10, 0.1, 1], [10, 10, 1], "m chose a = 10, the largest value of its grid, in 2 of 3 fits"),
        ([10, 0.1, 1], [0.1], "a = 0.1, the smallest"),
        ([10, 0.1, 1], [10, 10, 1, 0.1], None),
        ([0, 1, 2], [0, 0], None),
        ([1, 2], [2, 2], None),
        (["a", "b", "c"], ["c"], None),
    ],
)
def test_a_grid_that_mostly_ends_at_its_edge_is_reported(make_results, values, chosen, warning):
    fits = [{"dataset": "x", "method": "m", "chosen": {"a": value}} for value in chosen]
    results = make_results(
        datasets=["x"], methods=[{"name": "m", "grid": {"a": values}}], record={"tasks": fits}
    )
    assert [warning in line for line in grid_warnings(results)] == ([True] if warning else [])


def test_a_file_of_tests_alone_leaves_a_suites_reference_unranked(make_results, tmp_path):
    config = read_config({"suite": "standard"}, "", ["yeast", "br", "lift", "prior"])
    (tmp_path / "tests.toml").write_text("[tests]\nalpha = 0.2")
    changed = restyled(make_results(**config.model_dump(exclude_none=True)), tmp_path / "tests.toml").config
    assert (changed.tests.alpha, changed.ranked) == (0.2, ["br", "lift"])
