"""How well `auto` keeps a budget, and what a tight one costs in accuracy, on one half split.

With --rows N, it instead times all of `reliab fit` with a budget of 60 seconds, on N made-up sparse rows.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import click
import numpy as np
from measuring import average_precision, halves, show
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from threadpoolctl import threadpool_limits

from reliab_cli import AutoClassifier, load_dataset, load_model

BUDGETS = {
    "yeast": (1, 3),
    "enron": (1, 3),
    "arts": (1, 3, 10),
    "stackex-philosophy": (3, 10),
    "mediamill": (3, 10),
}


def write_documents(path, n_rows, n_words=50_000, n_labels=20, length=30):
    """Write a LIBSVM file of word counts. Each label has its own words, and a row in a hundred is a copy."""
    random = np.random.default_rng(0)
    topics = (n_labels * random.random((n_rows, 2)) ** 2).astype(int)
    words = (n_words ** random.random((n_rows, length))).astype(int) - 1
    own = random.integers(100, n_words, size=(n_labels, 300))
    words[:, :4] = own[np.tile(topics, 2), (300 * random.random((n_rows, 4)) ** 3).astype(int)]
    words[1::100], topics[1::100] = words[::100], topics[::100]
    X, Y = (
        sparse.csr_matrix((np.ones(each.size, int), (np.indices(each.shape)[0].ravel(), each.ravel())))
        for each in (words, topics)
    )
    dump_svmlight_file(X, Y.sign(), str(path), zero_based=False, multilabel=True)


def whole_command(n_rows, budget=60):
    with TemporaryDirectory() as folder:
        data, model = Path(folder, "documents.svm"), Path(folder, "model.reliab")
        write_documents(data, n_rows)
        start = perf_counter()
        command = [Path(sys.executable).with_name("reliab"), "fit", data, "--param", f"budget={budget}"]
        subprocess.run([*command, "-o", model], check=True, stdout=subprocess.DEVNULL)
        seconds, fitted = perf_counter() - start, load_model(model).estimator
    used = f"{fitted.n_rows_ / n_rows:.0%}", ", ".join(fitted.weights_)
    row = [f"{n_rows:,}", budget, f"{seconds:.0f}", *used]
    show("The whole command", ["rows", "budget", "seconds", "rows used", "members tried"], [row])


@click.command(help=__doc__)
@click.argument("datasets", nargs=-1, type=click.Choice(list(BUDGETS)))
@click.option("--rows", "n_rows", type=int, metavar="N", help="A multiple of 100.")
def main(datasets, n_rows):
    if n_rows:
        whole_command(n_rows)
        return
    rows = []
    for name in datasets or BUDGETS:
        X, Y, X_test, Y_test = halves(load_dataset(name))
        for budget in BUDGETS[name]:
            with threadpool_limits(1):
                start = perf_counter()
                model = AutoClassifier(budget=budget, random_state=0).fit(X, Y)
                seconds = perf_counter() - start
                score = average_precision(Y_test, model.predict_proba(X_test))
            used = f"{model.n_rows_ / len(Y):.0%}", len(model.weights_)
            rows.append([name, budget, f"{seconds:.1f}", *used, f"{score:.3f}"])
    show("Budgets", ["data", "budget", "seconds", "rows used", "members tried", "average precision"], rows)


if __name__ == "__main__":
    main()
