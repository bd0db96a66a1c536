import os
import subprocess
import sys

SCRIPT = """
import sys, time
from reliab_cli.numerics.compiling import COMPILER
COMPILER.announce = print
import doubling
start = time.perf_counter()
assert doubling.twice(21) == 42
assert COMPILER.wall > 0.9 * (time.perf_counter() - start)
"""
KERNEL = "from reliab_cli.numerics.kernels import kernel\n@kernel\ndef twice(x): return 2 * x\n"


def test_of_two_processes_one_compiles_and_says_so_though_only_tmp_can_be_written(tmp_path):
    (tmp_path / "doubling.py").write_text(KERNEL)
    (tmp_path / "tmp").mkdir()
    for name in ("__pycache__", "home"):  # a file in a folder's place stops root too
        (tmp_path / name).touch()
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
    environment = kept | {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}
    command = [sys.executable, "-c", SCRIPT]
    both = [
        subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True)
        for _ in "ab"
    ]
    said = "".join(process.communicate()[0] for process in both)
    assert [process.returncode for process in both] == [0, 0] and said.count("Compiling the solvers") == 1
    assert list((tmp_path / "tmp").rglob("*.nbc"))
