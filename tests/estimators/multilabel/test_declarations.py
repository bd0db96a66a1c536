"""Each classifier declares its own rules, cost, stored arrays and documentation."""

import inspect
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import utils
from sklearn.base import BaseEstimator

from reliab_cli.estimators import multilabel
from reliab_cli.estimators.multilabel.common.costs import DeclaresCost, estimate_cost
from reliab_cli.estimators.multilabel.common.stored import Layout, check_arrays
from reliab_cli.methods.registry import load_method, method_names
from reliab_cli.pipeline.model_file import check_layout, has_layout

NAMES = method_names("multilabel")
EVERY_METHOD = pytest.mark.parametrize("name", NAMES)
FOLDER = Path(multilabel.__file__).parent


def test_scikit_learn_still_has_the_private_names_that_we_use():
    remedy = "scikit-learn changed a private name: adapt multilabel/common/rules.py, or keep the upper bound"
    for name in ("HasMethods", "Interval", "RealNotInt", "StrOptions"):
        assert hasattr(getattr(utils, "_param_validation", None), name), remedy
    assert hasattr(BaseEstimator, "_validate_params"), remedy
    try:
        BaseEstimator._validate_params(load_method("mlknn")(n_neighbors=0))
    except ValueError as error:
        assert "n_neighbors" in str(error), remedy
    else:
        pytest.fail(remedy)


def test_only_one_module_imports_private_names():
    private = re.compile(r"^\s*(from|import) sklearn.*[ .]_[a-z]", re.MULTILINE)
    users = [path.name for path in FOLDER.parent.rglob("*.py") if private.search(path.read_text("utf-8"))]
    assert users == ["rules.py"]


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
def test_every_declared_array_is_checked(quick, noisy, name):
    X, Y, _ = noisy
    model = quick(name).fit(X[:100], Y[:100])
    assert has_layout(name)
    check_layout(name, model, X.shape[1], Y.shape[1])
    for attribute in model._stored_arrays():
        sound = getattr(model, attribute)
        setattr(model, attribute, np.zeros((1, 1, 1, 1)))
        with pytest.raises(ValueError, match=attribute):
            check_layout(name, model, X.shape[1], Y.shape[1])
        setattr(model, attribute, sound)


def test_a_layout_adds_sizes_up():
    layouts = {"a": Layout("rows 2"), "b": Layout("rows+d+1")}
    check_arrays(SimpleNamespace(a=np.zeros((4, 2)), b=np.zeros(8)), layouts, 3, 1)
    with pytest.raises(ValueError, match="b has the wrong shape"):
        check_arrays(SimpleNamespace(a=np.zeros((4, 2)), b=np.zeros(7)), layouts, 3, 1)
    assert not has_layout("own:Method") and not has_layout("msmfs")


@EVERY_METHOD
def test_the_docstring_is_whole(quick, noisy, name):
    model = quick(name).fit(noisy[0][:100], noisy[1][:100])
    _, *parts = re.split(r"^(\w+)\n-+\n", inspect.getdoc(model), flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))

    def names(title):
        return ", ".join(re.findall(r"^(\w.*?) : ", sections[title], re.MULTILINE)).split(", ")

    assert names("Parameters") == list(inspect.signature(type(model)).parameters)
    assert set(names("Attributes")) >= {attribute for attribute in vars(model) if attribute.endswith("_")}
    assert sections["References"].startswith(".. [1] ") and ">>> " in sections["Examples"]


def test_shared_code_imports_no_method():
    """Cache keys follow imports, so an edit to that method would renew the others' keys."""
    a_method = re.compile(r"reliab_cli\.multilabel(\.(?!common\b)| import)")
    assert [
        path.name for path in FOLDER.glob("common/*.py") if a_method.search(path.read_text("utf-8"))
    ] == []


@EVERY_METHOD
def test_a_method_imports_only_the_methods_that_it_extends(name):
    own = load_method(name)
    source = Path(inspect.getfile(own)).read_text("utf-8")
    imported = set(re.findall(r"from (reliab_cli\.multilabel\.\w+) import", source))
    assert imported <= {parent.__module__ for parent in own.__mro__}
    assert set(re.findall(r"from reliab_cli\.evaluation\.(\w+)", source)) <= {"merit", "outcome"}
