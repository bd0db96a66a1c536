"""What the command costs beyond its fits, from an installed wheel.

Each figure is CPU time over that of importing scikit-learn's linear models, in the same run. Without
arguments this builds the wheel and installs it into a fresh environment; or give that environment's folder.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[1]
RUN = ["run", "emotions", "-m", "reliab", "-m", "br", "--jobs", "0"]
ROUNDS = 5


def cpu_seconds(command, folder):
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return used() - before


def install(folder):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    constraints = ["--constraint", ROOT / "constraints.txt"]
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", *constraints, ROOT], check=True)
    return folder


def with_wheel(measure):
    """Call `measure` with an environment that has the wheel, and with a scratch folder."""
    with tempfile.TemporaryDirectory() as scratch:
        given = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else install(Path(scratch, "environment"))
        measure(given, Path(scratch))


def measure(environment, folder):
    reliab = environment / "bin/reliab"
    first = cpu_seconds([reliab, *RUN], folder)
    seconds = {"import": [], "--help": [], "fitting": [], "cached": []}
    for _ in range(ROUNDS):
        shutil.rmtree(folder / "results")
        commands = [
            [environment / "bin/python", "-c", "import sklearn.linear_model"],
            [reliab, "--help"],
            [reliab, *RUN],
            [reliab, *RUN],
        ]
        for times, command in zip(seconds.values(), commands, strict=True):
            times.append(cpu_seconds(command, folder))
    unit = median(seconds.pop("import"))
    print(f"import sklearn.linear_model: {unit:.2f} CPU s; first run in this environment: {first:.1f} CPU s")
    for (name, times), target in zip(seconds.items(), (0.25, 5, 2), strict=True):
        print(f"{name:8} {median(times):5.2f} CPU s, ratio {median(times) / unit:.2f} (target {target})")


if __name__ == "__main__":
    with_wheel(measure)
