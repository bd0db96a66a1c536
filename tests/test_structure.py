"""The rules of docs/developing.md that no linter holds."""

import ast
import doctest
import graphlib
import inspect
import re
from collections import Counter
from pathlib import Path

import grimp
import pytest
from numpydoc.docscrape import NumpyDocString

import reliab_cli
from reliab_cli.methods.registry import METHODS

SOURCES = sorted(Path(reliab_cli.__file__).parent.rglob("*.py"))


def test_no_modules_import_each_other_even_inside_functions():
    graph = grimp.build_graph("reliab_cli", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())  # a CycleError names the modules
    assert len(order) == len(SOURCES)


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_bytes()) for path in SOURCES)
    names = Counter(node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("name", reliab_cli.__all__)
def test_a_public_name_explains_all_its_parameters_and_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(reliab_cli, name)
    page = NumpyDocString(inspect.getdoc(public))
    explained = {each for entry in page["Parameters"] for each in re.findall(r"\w+", entry.name)}
    if name != "InputError":
        assert explained == set(inspect.signature(public).parameters)
    if name in {method.attribute for method in METHODS.values()}:
        assert page["Attributes"] and (
            page["References"] or name in ("AllFeatures", "NoFeatures", "RandomSelector", "LabelPrior")
        )
    example = doctest.DocTestParser().get_doctest("\n".join(page["Examples"]), {}, name, None, None)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert tried and not failed
