"""Each classifier declares its own rules, cost, stored arrays and documentation."""

import ast
import inspect
import re
from copy import copy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import utils
from sklearn.base import BaseEstimator

from reliab_cli.estimators import multilabel
from reliab_cli.estimators.multilabel.common.costs import DeclaresCost, estimate_cost
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec, check_arrays
from reliab_cli.methods.registry import load_method, method_names
from reliab_cli.pipeline.model_file import check_stored_arrays, is_stored_as_arrays

NAMES = method_names("multilabel")
EVERY_METHOD = pytest.mark.parametrize("name", NAMES)
IMPORTS = ast.Import | ast.ImportFrom
FOLDER = Path(multilabel.__file__).parent


def test_scikit_learn_still_has_the_private_names_that_we_use():
    remedy = "scikit-learn changed a private name: adapt estimators/constraints.py, or keep the upper bound"
    for name in ("HasMethods", "Interval", "RealNotInt", "StrOptions"):
        assert hasattr(getattr(utils, "_param_validation", None), name), remedy
    assert hasattr(BaseEstimator, "_validate_params"), remedy
    try:
        BaseEstimator._validate_params(load_method("mlknn")(n_neighbors=0))
    except ValueError as error:
        assert "n_neighbors" in str(error), remedy
    else:
        pytest.fail(remedy)


def imports(path):
    """List the dotted names that a module imports."""
    nodes = [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, IMPORTS)]
    return [f"{getattr(node, 'module', '')}.{each.name}".strip(".") for node in nodes for each in node.names]


def test_only_one_module_imports_scikit_learns_private_names():
    users = {
        path.name
        for path in FOLDER.parents[1].rglob("*.py")
        if any(name.startswith("sklearn") and "._" in name for name in imports(path))
    }
    assert users == {"constraints.py"}


@EVERY_METHOD
def test_every_parameter_refuses_nonsense(name):
    for parameter in load_method(name)().get_params():
        with pytest.raises(ValueError, match=parameter):
            load_method(name)(**{parameter: "nonsense"})._validate_params()


@EVERY_METHOD
def test_the_cost_is_declared_and_grows_with_the_data(noisy, name):
    (X, Y, _), model = noisy, load_method(name)()
    assert type(model)._cost is not DeclaresCost._cost
    small, large = estimate_cost(model, X, Y), estimate_cost(model, np.tile(X, (9, 9)), np.tile(Y, (9, 2)))
    assert 0 < small.seconds < large.seconds and 0 < small.bytes < large.bytes


def test_costs_order_the_baselines_by_their_numbers_of_models(noisy):
    seconds = [estimate_cost(load_method(name)(), *noisy[:2]).seconds for name in ("br", "clr", "ecc")]
    assert seconds == sorted(seconds)


def test_the_cost_of_a_users_estimator_owes_nothing_to_its_parameters_names(noisy):
    foreign = SimpleNamespace(get_params=lambda deep: {"n_chains": 1000, "n_subsets": "auto"}, _cost=3)
    assert estimate_cost(foreign, *noisy[:2]) == estimate_cost(object(), *noisy[:2])
    assert min(estimate_cost(foreign, *noisy[:2])[:2]) > 0


@EVERY_METHOD
def test_every_declared_array_is_checked(fitted, noisy, name):
    (X, Y, _), model = noisy, copy(fitted(name))
    assert is_stored_as_arrays(name)
    check_stored_arrays(name, model, X.shape[1], Y.shape[1])
    for attribute in model._stored_arrays():
        sound = getattr(model, attribute)
        setattr(model, attribute, np.zeros((1, 1, 1, 1)))
        with pytest.raises(ValueError, match=attribute):
            check_stored_arrays(name, model, X.shape[1], Y.shape[1])
        setattr(model, attribute, sound)


def test_a_layout_adds_sizes_up():
    layouts = {"a": ArraySpec("rows 2"), "b": ArraySpec("rows+d+1")}
    check_arrays(SimpleNamespace(a=np.zeros((4, 2)), b=np.zeros(8)), layouts, 3, 1)
    with pytest.raises(ValueError, match="b has the wrong shape"):
        check_arrays(SimpleNamespace(a=np.zeros((4, 2)), b=np.zeros(7)), layouts, 3, 1)
    assert not is_stored_as_arrays("own:Method") and not is_stored_as_arrays("msmfs")


@EVERY_METHOD
def test_the_docstring_is_whole(fitted, name):
    model = fitted(name)
    _, *parts = re.split(r"^(\w+)\n-+\n", inspect.getdoc(model), flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))

    def names(title):
        lines = re.findall(r"^(\w.*?) : ", sections.get(title, ""), re.MULTILINE)
        return [each for line in lines for each in line.split(", ")]

    assert names("Parameters") == list(inspect.signature(type(model)).parameters)
    assert set(names("Attributes")) >= {attribute for attribute in vars(model) if attribute.endswith("_")}
    assert name == "prior" or sections["References"].startswith(".. [1] ")
    assert ">>> " in sections["Examples"]


def test_shared_code_imports_no_method():
    names = {name for path in FOLDER.glob("common/*.py") for name in imports(path)}
    within = {name.split(".")[3] for name in names if name.startswith(f"{multilabel.__name__}.")}
    assert within == {"common"}
