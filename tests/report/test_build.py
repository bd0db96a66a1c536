"""Whole folders, through `reliab tables`."""

import io
import json
import re
import shutil
import subprocess
from html import unescape

import matplotlib
import pandas as pd
import pytest
from defusedxml import ElementTree
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from reliab_cli.cli.reporting import write_report
from reliab_cli.experiment.store.results_folder import ResultsFolder
from reliab_cli.report.build import make_report
from reliab_cli.report.render.markdown import to_markdown
from reliab_cli.report.tables.text_table import Block, TextCell, TextTable, one_line
from reliab_cli.utils.errors import InputError

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)

# Added to a copy of the page, to read back what the browser made of it.
PROBE = """<script>addEventListener("load", () => { document.body.textContent = JSON.stringify({
  text: document.body.innerText,
  scripts: document.scripts.length,
  links: [...document.querySelectorAll("[src], [href]")].map(e => e.getAttribute("href") ?? e.src),
  ids: [...document.querySelectorAll("[id]")].map(e => e.id),
  figures: [...document.querySelectorAll("svg")].map(e => e.getBoundingClientRect().height),
  overflow: document.documentElement.scrollWidth - innerWidth,
}) })</script>"""


def build_report(path):
    folder = ResultsFolder(path, print)
    return write_report(folder.found, folder)


@pytest.fixture(scope="module")
def folder(make_results, awkward_names, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results") / "run"
    methods = ["msmfs", *awkward_names[:-2], awkward_names[-1]]
    curves = [
        ("../../up", method, count, metric, 0.5 + count / 100 / rank, 0.01)
        for rank, method in enumerate(methods, start=1)
        for count in (10, 20, 30)
        for metric in ("acc", "nmi")
    ]
    make_results(
        folder=folder,
        task="multiview",
        title="</title><script>alert(1)</script>",
        datasets=["mfeat"],
        groups={"../=x": {"datasets": [{"name": name} for name in awkward_names]}},
        methods=[{"name": name, "method": "msmfs"} for name in methods],
        curves=curves,
        record={"tasks": [{"dataset": "mfeat", "method": "msmfs", "cpu": cpu} for cpu in (1.0, 2.5)]},
    )
    build_report(folder)
    return folder


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_rebuild_gives_the_same_bytes_and_leaves_the_users_files(folder, reliab, tmp_path):
    for name in ("run.json", "scores.csv", "curves.csv"):
        shutil.copy(folder / name, tmp_path)
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/mine.tex").touch()
    with matplotlib.rc_context({"font.size": 20, "text.usetex": True}):
        result = reliab("tables", tmp_path)
    (tmp_path / "tables/mine.tex").unlink()
    assert result.exit_code == 0
    assert (folder / "tables/scores.md").read_text("utf-8") in result.stdout
    assert contents(tmp_path) == contents(folder)


def test_names_steer_no_path(folder):
    assert list(folder.parent.iterdir()) == [folder]
    assert all(re.fullmatch(r"((tables|figures)/)?[\w-]+\.\w+", path.as_posix()) for path in contents(folder))


def test_csv_files_hold_no_formula(folder):
    for name in ("summary.csv", "tests.csv"):
        names = pd.read_csv(folder / name).select_dtypes(exclude="number").stack().dropna()
        assert "'=cmd()" in set(names)
        assert not names.str.match(r"[=+\-@]").any()


def test_figures_hold_names_as_text(folder, awkward_names):
    for path in (folder / "figures/cd-acc.svg", *folder.glob("figures/curves-*.svg")):
        text = "".join(ElementTree.parse(path).getroot().itertext())
        assert all(name in text for name in awkward_names[:-2] + awkward_names[-1:])


def test_stats_on_the_summary_agrees_with_tests_csv(folder, reliab, tmp_path):
    result = reliab("stats", folder / "summary.csv", "--metric", "acc", "--json", "-o", tmp_path)
    stored = pd.read_csv(folder / "tests.csv").query("metric == 'acc' and test == 'friedman'")
    assert json.loads(result.stdout)["f_statistic"] == pytest.approx(stored["statistic"].item(), rel=1e-5)
    assert "=cmd()" in json.loads(result.stdout)["mean_ranks"]


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_page_in_a_browser(folder, awkward_names, tmp_path):
    page = re.sub(r"<meta http-equiv.*", "", (folder / "report.html").read_text("utf-8"))  # it bars the probe
    (tmp_path / "page.html").write_text(page + PROBE, "utf-8")
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    command = [
        CHROMIUM,
        *options,
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "page.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    seen = json.loads(unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
    for text in (*awkward_names, "Friedman test", "published / ours", "Mean CPU seconds", "1.75"):
        assert text in seen["text"]
    assert seen["scripts"] == 1
    assert seen["links"] and {link.removeprefix("#") for link in seen["links"]} <= set(seen["ids"])
    assert len(set(seen["ids"])) == len(seen["ids"])
    assert len(seen["figures"]) == 3 and min(seen["figures"]) > 100
    assert seen["overflow"] <= 0


@given(st.text(r"ab1_*`[]()<>|\~&#;!$ -" + "\n", max_size=8).map("x{}x".format) | st.just("&lt;_a_"))
def test_markdown_renders_any_name_as_itself(name):
    markdown = to_markdown(
        [TextTable("t", name, [name, "b"], [Block([[name, TextCell(name, bold=True)]])], [name])]
    )
    inline = [token for token in MarkdownIt("js-default").parse(markdown) if token.type == "inline"]
    texts = ["".join(child.content for child in token.children) for token in inline]
    assert texts == [one_line(name)] * 2 + ["b"] + [one_line(name)] * 3


@pytest.mark.parametrize("methods", [["br"], ["br", "clr"]])
def test_a_run_without_scores_still_gets_its_tables(make_results, reliab, tmp_path, methods):
    make_results(lambda *cell: None, folder=tmp_path, datasets=["emotions"], methods=methods)
    result = reliab("tables", tmp_path)
    assert result.exit_code == 0
    assert "missing" in result.stdout


def test_a_folder_that_is_no_run_is_named(reliab, tmp_path):
    result = reliab("tables", tmp_path)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert "run.json" in result.stderr


def test_tables_spell_methods_as_the_papers_do_and_csv_files_as_the_config(make_results, tmp_path):
    mine = [{"name": "BR", "method": "mine:BR"}, {"name": "ecc", "method": "mine:Chains"}]
    make_results(
        folder=tmp_path,
        groups={"g": {"datasets": ["x"], "params": {"rakel": {"subset_size": 2}}}},
        methods=["reliab", "rakel", "br", *mine, "clr"],
        metrics=["micro_f1"],
        tests={"ranked": ["reliab", "rakel", "br"], "pairs": [["reliab", "clr"]]},
        record={"tasks": [{"dataset": "x", "method": "rakel"}]},
    )
    build_report(tmp_path)
    table = (tmp_path / "tables/scores-g.tex").read_text()
    assert "Data set & RELIAB & RAkEL & br & BR$\\dagger$ & ecc$\\dagger$ & CLR$\\dagger$" in table
    assert "For RAkEL: subset" in table and "missing" not in table and "is rakel" not in table
    assert all(
        "RAkEL" in (tmp_path / name).read_text() for name in ("figures/cd-micro_f1.svg", "tables/timings.md")
    )
    assert "RAkEL" not in (tmp_path / "summary.csv").read_text()
    tests = pd.read_csv(tmp_path / "tests.csv")
    assert set(tests[["method", "other"]].stack().dropna()) == {"reliab", "rakel", "br", "clr"}


@pytest.fixture(scope="module")
def noisy(make_results):
    """Six sets on which a wins when the labels are clean, and loses when they are not."""
    own = {"name": "my/score", "function": "mine:f", "higher_is_better": True}
    return make_report(
        make_results(
            lambda dataset, method, _: 0.5 + 0.2 * ((method == "a") == dataset.endswith("@0")),
            datasets=list("uvwxyz"),
            methods=["a", "b"],
            metrics=[own],
            noise={"kind": "flip", "levels": [0, 0.5]},
            tests={"rope": 0.01, "zeros": "split"},
            tables={"label": "main", "caption": "Our study"},
        )
    )


def test_each_level_of_noise_is_tested_apart(noisy):
    for test in ("wilcoxon", "bayes"):
        rows = noisy.tests.loc[noisy.tests["test"] == test, ["level", "datasets", "outcome"]]
        assert rows.to_numpy().tolist() == [[0, 6, "win"], [0.5, 6, "loss"]]
    assert noisy.tests.query("test == 'bayes'")["p_worse"].round(2).tolist() == [0, 1]
    assert {"scores", "ranks-at-0_5", "bayes-at-0_5"} <= {table.name for table in noisy.tables}
    assert "split evenly" in noisy.markdown


def test_one_table_has_every_level_of_noise_and_a_pooled_tally(make_results, no_figures):
    ours = {"x@0": 0.9, "x@1": 0.9, "y@0": 0.9, "y@1": 0.1}
    results = make_results(
        lambda dataset, method, _: ours[dataset] if method == "a" else 0.5,
        datasets=["x", "y"],
        methods=["a", "b"],
        metrics=["micro_f1"],
        noise={"kind": "add", "levels": [0, 1]},
        tests={"per_dataset": "paired-t"},
        tables={"marks": True},
    )
    report = make_report(results)
    assert [[cell.text for cell in row] for row in report.tables[0].blocks[0].cells] == [
        ["x", "0", "0.900", "0.500"],
        ["x", "1", "0.900", "0.500"],
        ["y", "0", "0.900", "0.500"],
        ["y", "1", "0.100", "0.500"],
        ["Average rank", "all", "1.25", "1.75"],
        ["Win/tie/loss", "all", "–", "3/0/1"],
    ]
    assert {"tables/scores.tex", "tables/scores-at-1.tex"} <= report.files.keys()


def test_file_names_are_plain_and_still_differ(make_results, no_figures):
    names = ["Café Songs", "cafe/songs", "Ours+"]
    rows = [(name, "br", step, 1 / step) for name in names for step in (1, 2)]
    datasets = [{"name": name} for name in names]
    files = make_report(make_results(datasets=datasets, methods=["br"], convergence=rows)).files
    assert {name for name in files if name.endswith(".pdf")} == {
        f"figures/convergence-{name}.pdf" for name in ("cafe-songs", "cafe-songs-2", "ours-plus")
    }


def test_label_and_caption_reach_every_table(noisy):
    labels, captions = (re.findall(rf"\\{name}{{(.*?)}}", noisy.latex) for name in ("label", "caption"))
    assert labels == [f"tab:main-{table.name}" for table in noisy.tables]
    assert len(captions) == len(labels)
    assert all(text.startswith("Our study") and "10-fold cross-validation" in text for text in captions)


def test_a_notebook_gets_tables_and_one_diagram(noisy):
    assert noisy.html.count("<table") == len(noisy.tables) and "<html" not in noisy.html
    figure = noisy.cd_figure("my/score", 0.5)
    assert "b (1.00)" in [text.get_text() for text in figure.axes[0].texts]
    figure.savefig(pdf := io.BytesIO(), format="pdf")
    assert b"/Type3" not in pdf.getvalue()
    for wrong in ({"metric": "coverage"}, {"level": 0.3}):
        with pytest.raises(InputError):
            noisy.cd_figure(**wrong)
