"""The committed results follow from their configs, and the tables and pages follow from the results."""

import runpy
import shutil
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import pytest
from matplotlib.figure import Figure

from reliab_cli.experiment.config.file import load_experiment
from reliab_cli.experiment.store.results import read_results
from reliab_cli.report.figures.drawing import PaperFigure

ROOT = Path(__file__).resolve().parents[1]
WITH_PUBLISHED = ["importance", "enhancement", "multilabel-cv", "multilabel-halves", "multiview-paper"]
COMMITTED = [*WITH_PUBLISHED, "causes", "leaderboard", "multiview-fair"]
# Another release of matplotlib writes the same drawing in other words.
DRAWS_AS_COMMITTED = f"matplotlib=={version('matplotlib')}\n" in (ROOT / "constraints.txt").read_text()


def refit(reliab, tmp_path, name, only, *options):
    parts = [word for part in only for word in ("--only", part)]
    config = ROOT / "configs" / f"{name}.toml"
    with patch("reliab_cli.cli.commands.run.write_report", return_value=""):  # the check reads only scores
        run = reliab("run", "--config", config, "--out", tmp_path, "--jobs", 0, *parts, *options)
    assert run.exit_code == 0, run.output
    check = reliab("check", tmp_path, "--against", ROOT / "results" / name)
    assert check.exit_code == 0, check.output


@pytest.mark.parametrize(
    ("name", "only"),
    [
        ("multilabel-cv", ["emotions", "reliab", "br"]),
        ("multilabel-halves", ["emotions"]),
        ("leaderboard", ["emotions", "reliab-kernel", "reliab-alpha0", "reliab-knn"]),
        ("importance", ["n1000-q5"]),
        ("multiview-paper", ["mfeat", "laplacian"]),
        ("multiview-fair", ["mfeat", "laplacian", "mvfs"]),
    ],
)
def test_a_slice_on_bundled_data_is_refitted(reliab, tmp_path, name, only):
    refit(reliab, tmp_path, name, only)


@pytest.mark.parametrize("name", ["multiview-paper", "multiview-fair"])
def test_two_selectors_on_msrc_are_refitted(reliab, tmp_path, shared, name):
    refit(reliab, tmp_path, name, ["msrc-v1", "laplacian", "mvfs"], "--data-dir", shared / "data")


@pytest.mark.parametrize("name", COMMITTED)
def test_the_results_were_made_by_todays_config(name):
    assert (
        read_results(ROOT / "results" / name).config
        == load_experiment(ROOT / "configs" / f"{name}.toml").config
    )


@pytest.mark.parametrize("name", COMMITTED)
def test_the_tables_are_what_the_scores_give(reliab, tmp_path, name, monkeypatch):
    def save_svg_only(figure, file, *, format, **options):  # the PDFs take longer, and are not compared
        if format == "svg":
            Figure.savefig(figure, file, format=format, **options)

    monkeypatch.setattr(PaperFigure, "savefig", save_svg_only)
    committed = ROOT / "results" / name
    for source in ("run.json", "scores.csv", "curves.csv", "convergence.csv"):
        if (committed / source).exists():
            shutil.copy(committed / source, tmp_path)
    assert reliab("tables", tmp_path).exit_code == 0

    def texts(folder):
        paths = [
            folder / "summary.csv",
            folder / "tests.csv",
            *folder.glob("tables/*"),
            *(folder.glob("figures/*.svg") if DRAWS_AS_COMMITTED else ()),
        ]
        return {path.name: path.read_text(encoding="utf-8") for path in paths}

    assert texts(committed) == texts(tmp_path)


@pytest.mark.parametrize("name", WITH_PUBLISHED)
def test_every_deviation_from_the_papers_is_known(reliab, name):
    check = reliab("check", ROOT / "results" / name)
    assert check.exit_code == 0, check.output


def test_the_pages_show_what_the_scores_give():
    for path, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]():
        if DRAWS_AS_COMMITTED or path.suffix != ".svg":
            assert path.read_text(encoding="utf-8") == text, f"{path.name} is out of date: run `make pages`"
