"""A user's method on the standard suite, from an installed wheel, against a plain loop that only fits it.

Without arguments this builds the wheel and installs it into a fresh environment; or give that environment's
folder. The loop has one thread, and neither reads files nor scores anything in its time.
"""

from time import perf_counter

import numpy as np
from measuring import show, timed
from scipy import sparse
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from start_up import cpu_seconds, with_wheel
from threadpoolctl import threadpool_limits

from reliab_cli import load_dataset
from reliab_cli.experiment.config.suites import find_suite

RUN = ["run", "--suite", "standard", "-m", "sklearn.neighbors:KNeighborsClassifier"]


def plain_loop(X, Y):
    for train, test in KFold(5, shuffle=True, random_state=0).split(Y):
        model = KNeighborsClassifier().fit(X[train], Y[train])
        model.predict_proba(X[test])
        model.predict(X[test])


def plain_seconds(name):
    data = load_dataset(name)
    X = data.X if sparse.issparse(data.X) else np.nan_to_num(data.X)
    with threadpool_limits(1):
        return timed(lambda: plain_loop(X, data.Y))[0]


def measure(environment, folder):
    plain = sum(map(plain_seconds, find_suite("standard").datasets))  # first, so that the data is at hand
    start = perf_counter()
    cpu = cpu_seconds([environment / "bin/reliab", *RUN], folder)
    row = [f"{perf_counter() - start:.0f}", f"{cpu:.0f}", f"{plain:.0f}", f"{cpu / plain:.1f}"]
    show("Nearest neighbours on the standard suite", ["wall s", "CPU s", "plain loop, CPU s", "ratio"], [row])


if __name__ == "__main__":
    with_wheel(measure)
