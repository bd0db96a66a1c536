"""What a first run spends on compiling: the time with numba's cache empty, less that with it full.

The figure is CPU time, also as a multiple of importing scikit-learn's linear models. Each argument is the
Python of another installation, such as an earlier release, which is measured at the same time. A checksum of
the scores shows whether the installations compute the same bits.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

# A few rows reach the same kernels as the whole quickstarts do. emotions is dense, and medical is sparse.
PROGRAM = """
import json, sys, time, warnings, zlib
start = time.process_time()
import sklearn.linear_model
unit = time.process_time() - start
from reliab_cli import load_dataset
from reliab_cli.methods.registry import load_method
from reliab_cli.numerics.compiling import COMPILER
from reliab_cli.numerics.kmeans import kmeans_runs

warnings.simplefilter("ignore")
checksum = 0
for data in map(load_dataset, ("emotions", "medical")):
    for name, params in json.loads(sys.argv[1]).items():
        if name == "k-means":
            answer = kmeans_runs(load_dataset("emotions").X, 12, range(20))
        else:
            model = load_method(name)(**params).fit(data.X[:150], data.Y[:150, :6])
            answer = model.predict_proba(data.X[150:250])
        checksum = zlib.crc32(answer.tobytes(), checksum)
print(json.dumps([unit, COMPILER.cpu, checksum]))
"""
SEEDED = {"random_state": 0}
RUNS = {
    "make tables": {
        "reliab": {"max_iter": 15, **SEEDED},
        "br": {},
        "clr": {},
        "ecc": {"n_chains": 2, **SEEDED},
        "rakel": SEEDED,
        "k-means": {},
    },
    "fit": {"auto": SEEDED},
}


def measure(methods, python):
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": "1"}
        command = [python, "-P", "-c", PROGRAM, json.dumps(methods)]
        (unit, first, checksum), (_, later, _) = (
            json.loads(subprocess.check_output(command, env=environment)) for _ in range(2)
        )
    return first - later, unit, checksum


if __name__ == "__main__":
    pythons = [sys.executable, *sys.argv[1:]]
    for name, methods in RUNS.items():
        with ThreadPoolExecutor(len(pythons)) as pool:
            results = list(pool.map(partial(measure, methods), pythons))
        for python, (seconds, unit, checksum) in zip(pythons, results, strict=True):
            figures = f"{seconds:5.1f} CPU s, {seconds / unit:4.1f} imports, scores {checksum:08x}"
            print(f"{name:12} {figures}  {python}")
