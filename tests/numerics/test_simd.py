import numba
import numpy as np
import pytest

from reliab_cli.numerics.simd import exp_nonpositive, log1p_nonnegative


@numba.njit
def both(exponents, summands):
    return [exp_nonpositive(x) for x in exponents], [log1p_nonnegative(x) for x in summands]


@pytest.mark.parametrize(("dtype", "lowest", "tolerance"), [("float32", -49, 1e-5), ("float64", -299, 1e-13)])
def test_exp_and_log1p_agree_with_the_c_library(dtype, lowest, tolerance):
    exponents = np.linspace(lowest, 0, 5001).astype(dtype)
    summands = np.geomspace(1e-20, 1e6, 5001).astype(dtype)
    powers, logarithms = both(exponents, summands)
    np.testing.assert_allclose(powers, np.exp(exponents.astype(float)), rtol=tolerance)
    np.testing.assert_allclose(logarithms, np.log1p(summands.astype(float)), rtol=tolerance / 10)
    assert both(np.array([-1e30, -np.inf, 0], dtype), np.zeros(1, dtype)) == ([0, 0, 1], [0])
