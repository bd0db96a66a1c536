"""The command starts at once, in any terminal and account."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from reliab_cli.cli.main import COMMANDS, main
from reliab_cli.methods.registry import METHOD_FAMILIES, METHODS, method_names
from reliab_cli.utils.resources import private_temp_folder

OLD_RESULTS = Path(__file__).parents[1] / "fixtures" / "format1" / "results"
LOADED = """
import sys
from reliab_cli.cli.main import main
main(sys.argv[1:], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""


def modules_after(*arguments):
    done = subprocess.run(
        [sys.executable, "-c", LOADED, *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return set(done.stderr.splitlines()[-1].split())


def test_help_lists_every_command_without_loading_any(reliab):
    assert not {"numpy", "reliab_cli.cli.commands"} & modules_after("--help")
    assert all(f"\n  {name} " in reliab("--help").stdout for name in COMMANDS)
    assert all(reliab(name, "--help").exit_code == 0 for name in COMMANDS)


@pytest.mark.parametrize("method", ["auto", "br-l2"])
def test_predicting_a_few_rows_loads_nothing_that_only_a_fit_needs(tmp_path, method):
    folder = OLD_RESULTS.parents[1] / "format4"
    loaded = modules_after(
        "predict", folder / f"{method}.reliab", folder / "new.csv", "-o", tmp_path / "a.csv"
    )
    parts = {f"sklearn.{name}" for name in ("tree", "metrics", "linear_model", "preprocessing")}
    assert not {"numba", "lightgbm", "skops", "matplotlib", "rich", *parts} & loaded


def test_a_cached_run_loads_neither_the_methods_nor_the_drawing(reliab, project):
    command = [
        "run",
        "a.csv",
        "--labels",
        -3,
        "-m",
        "mlknn",
        "-m",
        "stand_ins:Ridge",
        "--folds",
        2,
        "--jobs",
        0,
    ]
    assert reliab(*command).exit_code == 0
    assert not {"sklearn", "matplotlib", "scipy.stats"} & modules_after(*command)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_tables_print_in_any_encoding(tmp_path, encoding):
    for name in ("run.json", "scores.csv"):
        (tmp_path / name).write_bytes((OLD_RESULTS / name).read_bytes())
    done = CliRunner(charset=encoding).invoke(main, ["tables", str(tmp_path)], catch_exceptions=False)
    assert done.exit_code == 0 and "Average precision ^" in done.stdout
    assert "Average precision ↑" in (tmp_path / "tables/scores.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", [name for name in METHODS if name not in ("random", "all-features")][::4])
def test_a_method_is_explained(reliab, name):
    page = reliab("methods", name.upper()).stdout
    assert page.startswith(f"{name}: {METHODS[name].title}") and ">>>" not in page


def test_the_methods_are_listed_one_to_a_line(reliab):
    rows = [line.split()[0] for line in reliab("methods").stdout.splitlines() if line.startswith("  ")]
    assert rows == [name for family in METHOD_FAMILIES for name in method_names(family)]


def test_a_method_is_shown_with_its_reference(reliab):
    assert "Geng" in reliab("methods", "reliab").stdout.partition("References")[2]
    assert "Did you mean 'reliab'?" in reliab("methods", "relaib").stderr


@pytest.mark.skipif(not hasattr(os, "getuid"), reason="needs POSIX permissions")
def test_a_cache_of_code_is_never_kept_where_others_can_write(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    folder = private_temp_folder("kernels")
    assert folder.stat().st_mode & 0o777 == 0o700 and private_temp_folder("kernels") == folder
    folder.chmod(0o777)
    assert private_temp_folder("kernels") is None
