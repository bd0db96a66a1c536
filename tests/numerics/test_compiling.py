import os
import subprocess
import sys

# On this clock, waiting for the lock takes 1 second, compiling 10, and all else nothing.
SCRIPT = """
import filelock, time
from reliab_cli.numerics import compiling
now = [0]
compiling.time = type("Clock", (), {"perf_counter": lambda: sum(now), "process_time": time.process_time})
enter = filelock.FileLock.__enter__
filelock.FileLock.__enter__ = lambda lock: now.append(1) or enter(lock)
compiling.COMPILER.announce = lambda text: now.append(10) or print(text)
import doubling
assert doubling.twice(21) == 42
assert compiling.COMPILER.wall == sum(now) >= 1
"""
KERNEL = "from reliab_cli.numerics.jit import kernel\n@kernel\ndef twice(x): return 2 * x\n"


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
