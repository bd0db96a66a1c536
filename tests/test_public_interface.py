"""What `reliab_cli.__all__` promises."""

import inspect
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import reliab_cli
from reliab_cli.methods.registry import load_method, method_names

ROOT = Path(__file__).parents[1]


def test_names_and_signatures():
    pinned = (ROOT / "tests" / "fixtures" / "public_interface.txt").read_text().splitlines()
    assert {*runpy.run_path(str(ROOT / "tests/fixtures/add_missing.py"))["signatures"]()} <= {*pinned}
    for line in pinned:
        name, _, parameters = line.removesuffix(")").partition("(")
        then = inspect.signature(eval(f"lambda {parameters}: None")).parameters.values()
        required = {p.name for p in then if p.default is p.empty}  # giving one a default breaks no call
        now = [
            p.replace(annotation=p.empty, default=p.empty if p.name in required else p.default)
            for p in inspect.signature(getattr(reliab_cli, name)).parameters.values()
        ]
        added = [each for each in now if each not in then]
        assert [each for each in now if each in then] == list(then), line
        assert all(each.kind is each.KEYWORD_ONLY and each.default is not each.empty for each in added), line
    assert issubclass(reliab_cli.InputError, ValueError)
    with pytest.raises(AttributeError, match="Relaib"):
        reliab_cli.Relaib  # noqa: B018


def test_every_method_is_public():
    families = ("multilabel", "feature_selection", "label_selection")
    for factory in (load_method(name) for family in families for name in method_names(family)):
        assert getattr(reliab_cli, factory.__name__) is factory


def test_the_manual_knows_every_name():
    modules = reliab_cli.__all__
    page = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert [name for name in modules if f"`{name}" not in page or name not in dir(reliab_cli)] == []


def test_the_command_starts_without_the_numerical_libraries():
    code = "import sys, reliab_cli.cli.main; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
