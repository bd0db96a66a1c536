"""Rules for parameters' values. This is the one module that imports scikit-learn's private names.

A class lists its rules in `_parameter_constraints`, and scikit-learn's `_validate_params` applies them.
"""

from numbers import Integral, Real
from typing import Any, TypeAlias

from sklearn.utils._param_validation import HasMethods, Interval, RealNotInt, StrOptions

Rules: TypeAlias = dict[str, list[Any]]

COUNT = Interval(Integral, 1, None, closed="left")
TWO_OR_MORE = Interval(Integral, 2, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
NON_NEGATIVE = Interval(Real, 0, None, closed="left")
BELOW_ONE = Interval(Real, 0, 1, closed="left")
BETWEEN_0_AND_1 = Interval(Real, 0, 1, closed="neither")
SHARE = Interval(Real, 0, 1, closed="right")
FLOAT_SHARE = Interval(RealNotInt, 0, 1, closed="right")  # where a whole number would be a count
DTYPES = StrOptions({"float64", "float32"})
CLASSIFIER = HasMethods(["fit", "predict"])


def one_of(*names: str) -> StrOptions:
    return StrOptions(set(names))
