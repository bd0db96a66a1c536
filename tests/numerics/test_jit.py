import importlib
import os
import pickle
import pkgutil
import subprocess
import sys

import numpy as np

from reliab_cli import numerics
from reliab_cli.estimators import multilabel
from reliab_cli.numerics.compiling import COMPILER
from reliab_cli.numerics.jit import Kernel, lean_kernel, summing_kernel
from reliab_cli.numerics.weka import bfgs

# CLR fits BR's models and the pairs'; medical is sparse and emotions dense.
FIT = """
import zlib
from reliab_cli import CalibratedLabelRanking, load_dataset
for data in map(load_dataset, ("medical", "emotions")):
    model = CalibratedLabelRanking().fit(data.X[:300], data.Y[:300, :12])
    print(zlib.crc32(model.coefficients_.tobytes()), zlib.crc32(model.pair_coefficients_.data.tobytes()))
"""


def test_freshly_compiled_and_cached_solvers_give_the_same_bits(tmp_path, capsys):
    """This process has either compiled the solver or loaded it. A second process does the other."""
    exec(FIT)
    here, environment = capsys.readouterr().out.split(), os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    if was_loaded := bool(bfgs._step.dispatcher.stats.cache_hits):
        environment["NUMBA_CACHE_DIR"] = str(tmp_path)
    program = (
        FIT + "from reliab_cli.numerics.weka import bfgs\nprint(bool(bfgs._step.dispatcher.stats.cache_hits))"
    )
    there = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).split()
    assert len(here) == 4 and there == [*here, str(not was_loaded)]


def test_no_kernel_calls_one_whose_arithmetic_may_be_reordered():
    packages = (pkgutil.walk_packages(each.__path__, f"{each.__name__}.") for each in (numerics, multilabel))
    names = [module.name for package in packages for module in package]
    members = [member for name in names for member in vars(importlib.import_module(name)).values()]
    callers = [member.py_func for member in members if isinstance(member, Kernel)]
    used = [caller.__globals__.get(name) for caller in callers for name in caller.__code__.co_names]
    options = [member.options.get("fastmath") for member in used if isinstance(member, Kernel)]
    assert len(options) > 20
    assert all(not flags or flags <= {"nnan", "ninf", "nsz"} for flags in options)


@lean_kernel
def sum_is_finite(a, b):
    return np.isfinite(a + b)


@summing_kernel
def ask_while_summing(a, b):
    return sum_is_finite(a, b)


def test_a_kernel_sees_an_infinite_sum_whoever_calls_it():
    assert not ask_while_summing(1.0, np.inf)
    assert ask_while_summing(1.0, 2.0)


def test_a_short_job_runs_as_plain_python_until_the_patience_is_used_up(monkeypatch):
    monkeypatch.setattr(COMPILER, "patience", 10)
    lazy = lean_kernel(lambda x: x)
    assert [lazy.for_steps(n) is lazy.py_func for n in (11, 6, 6, 4, 1)] == [False, True, False, True, False]


def test_a_kernel_is_pickled_by_its_name():
    assert pickle.loads(pickle.dumps(bfgs._step)) is bfgs._step


def test_numba_still_has_the_private_names_that_we_use():
    from numba.core import cgutils
    from numba.core.codegen import JITCodeLibrary
    from numba.core.options import DefaultOptions

    advice = "Adapt numerics/jit.py, pipelines.py and simd.py before raising numba's bound in pyproject.toml."
    assert hasattr(DefaultOptions, "_nrt") and hasattr(cgutils, "intp_t"), advice
    steps = ("_optimize_functions", "_optimize_final_module", "_finalize_final_module")
    assert all(hasattr(JITCodeLibrary, name) for name in (*steps, "_get_module_for_linking")), advice
