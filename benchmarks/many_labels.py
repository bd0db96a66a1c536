"""`auto` with thousands of labels: against its peers on a real set, and its growth on invented rows.

FOLDER holds train.txt and test.txt in the Extreme Classification format, such as those of citeulike-t. The
label tree of napkinXC needs the package napkinxc. Each invented size runs in a process of its own, whose peak
resident memory is shown, data included.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from measuring import show, timed
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import MultiLabelBinarizer
from threadpoolctl import threadpool_limits

from reliab_cli import AutoClassifier
from reliab_cli.numerics.matrices import with_short_indices

AT = (1, 3, 5)
N_LABELS, N_WORDS, TEST_ROWS = 10_000, 50_000, 2000


def read(path):
    with path.open("rb") as file:
        _, n_features, n_labels = map(int, file.readline().split())
        X, sets = load_svmlight_file(file, n_features=n_features, multilabel=True, zero_based=True)
    Y = MultiLabelBinarizer(classes=range(n_labels), sparse_output=True).fit_transform(sets)
    return sparse.csr_array(X), sparse.csr_array(Y).sorted_indices()  # napkinXC crashes on unsorted labels


def precisions(best, Y):
    hits = np.take_along_axis(Y.toarray(), np.asarray(best)[:, : max(AT)], 1)
    return [f"{hits[:, :k].mean():.3f}" for k in AT]


def auto(X, Y, new):
    return AutoClassifier(random_state=0).fit(X, Y).shortlist(new).labels


def tf_idf(X, new):
    weighting = TfidfTransformer(sublinear_tf=True).fit(X)
    rows = (with_short_indices(weighting.transform(each)) for each in (X, new))
    return (sparse.csr_matrix(each, dtype=np.float32) for each in rows)


def napkin(X, Y, new):
    from napkinxc.models import PLT

    X, new = tf_idf(X, new)
    with TemporaryDirectory() as folder:
        model = PLT(folder, threads=1, seed=0)
        model.fit(X, [row.tolist() for row in np.split(Y.indices, Y.indptr[1:-1])])
        return model.predict(new, top_k=max(AT))


def neighbours(X, Y, new):
    X, new = tf_idf(X, new)
    cosines = NearestNeighbors(n_neighbors=30, metric="cosine").fit(X).kneighbors_graph(new, mode="distance")
    cosines.data = 1 - cosines.data
    return np.argsort(-(cosines @ Y).toarray(), axis=1)


def invented(n_rows):
    """Draw rows of 40 words and up to 4 labels of one topic. Half of the words are typical of the labels."""
    random = np.random.default_rng(0)
    typical = random.integers(N_WORDS, size=(N_LABELS, 20), dtype=np.int32)
    topics = (N_LABELS // 20 * random.random((n_rows, 1)) ** 2).astype(np.int32)
    labels = 20 * topics + (20 * random.random((n_rows, 4)) ** 2).astype(np.int32)
    telling = typical[np.repeat(labels, 5, axis=1), random.integers(20, size=(n_rows, 20))]
    words = np.hstack([telling, (N_WORDS ** random.random((n_rows, 20))).astype(np.int32) - 1])

    def counts(columns, width):
        starts = np.arange(0, columns.size + 1, columns.shape[1], dtype=np.int32)
        matrix = sparse.csr_array((np.ones(columns.size), columns.ravel(), starts), (n_rows, width))
        matrix.sum_duplicates()
        return matrix

    return counts(words, N_WORDS), counts(labels, N_LABELS) > 0


def load_solver():
    """Keep compiling, and loading compiled code, out of the times."""
    AutoClassifier().fit(*invented(10))


def grow(n_rows):
    X, Y = invented(TEST_ROWS + n_rows)
    new, truth, X, Y = X[:TEST_ROWS], Y[:TEST_ROWS], X[TEST_ROWS:], Y[TEST_ROWS:]
    with threadpool_limits(1):
        load_solver()
        fitting, model = timed(lambda: AutoClassifier(random_state=0).fit(X, Y))
        predicting, best = timed(lambda: model.shortlist(new))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    figures = f"{fitting:.0f}", f"{1000 * predicting / TEST_ROWS:.2f}", f"{peak / 2**30:.2f}"
    return [f"{n_rows:,}", *figures, *precisions(best.labels, truth)]


def compare(folder):
    (X, Y), (new, truth) = read(folder / "train.txt"), read(folder / "test.txt")
    methods = {"auto": auto, "30 nearest neighbours": neighbours}
    if find_spec("napkinxc"):
        methods["napkinXC"] = napkin
    rows = []
    with threadpool_limits(1):
        load_solver()
        for name, method in methods.items():
            seconds, best = timed(lambda method=method: method(X, Y, new))
            rows.append([name, *precisions(best, truth), f"{seconds:.1f}"])
    show(folder.name, ["method", *(f"precision at {k}" for k in AT), "CPU seconds to fit and predict"], rows)


@click.command(help=__doc__)
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--rows", multiple=True, default=(30_000, 300_000), help="A number of invented rows; 0 for none."
)
def main(folder, rows):
    results = []
    for n_rows in filter(None, rows):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            results.append(pool.submit(grow, n_rows).result())
    if results:
        headers = ["rows", "CPU seconds to fit", "ms to predict a row", "peak GiB"]
        show(f"{N_LABELS:,} invented labels", [*headers, *(f"precision at {k}" for k in AT)], results)
    if folder:
        compare(folder)


if __name__ == "__main__":
    main()
