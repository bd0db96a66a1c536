"""The settings of Weka's optimiser, apart from its kernels, so that a prediction need not import numba."""

from dataclasses import dataclass

HISTORY_BYTES = 2**30


@dataclass(frozen=True)
class SolverOptions:
    max_iter: int = 1000
    dtype: str = "float64"
