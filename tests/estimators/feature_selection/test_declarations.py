"""A selector is one file and one line: it brings its own rules, cost and documentation."""

import inspect
import re

import pytest

from reliab_cli.estimators.feature_selection.common.selector_base import selection_cost
from reliab_cli.estimators.feature_selection.msmfs import MSMFS
from reliab_cli.methods.registry import load_method, method_names

every_selector = pytest.mark.parametrize("method", method_names("feature_selection"))


def test_every_parameter_has_a_rule(build, name, correlated):
    for parameter in build(name).get_params():
        with pytest.raises(ValueError, match=f"'{parameter}' parameter of .* must be .* Got 'anything'"):
            build(name, **{parameter: "anything"}).fit(correlated)


def test_a_users_subclass_may_add_and_drop_parameters(correlated):
    class Mine(MSMFS):
        def __init__(self, beta=-7):
            super().__init__()
            self.beta = beta

    assert Mine().fit(correlated).ranking_.tolist() == MSMFS().fit(correlated).ranking_.tolist()


@every_selector
def test_the_cost_is_the_selectors_own_and_grows_with_the_data(build, method):
    small, tall, wide = (selection_cost(build(method), *shape) for shape in [(99, 50), (999, 50), (99, 5000)])
    assert small != selection_cost(object(), 99, 50)
    assert 0 < small.seconds < min(tall.seconds, wide.seconds)
    assert 0 < small.bytes < min(tall.bytes, wide.bytes)


@every_selector
def test_the_docstring_lists_the_parameters_and_the_fitted_attributes(build, method, correlated):
    selector = build(method, max_iter=2).fit(correlated)
    fitted = {name for name in vars(selector) if name.endswith("_")} | {"feature_names_in_"}
    text = inspect.getdoc(load_method(method))
    assert set(re.findall(r"^(\w+) : ", text, re.MULTILINE)) == selector.get_params().keys() | fitted
    assert ">>> " in text
