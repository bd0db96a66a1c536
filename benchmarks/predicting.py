"""How long predicting takes, as CPU time over that of a peer in the same run. It needs `../shared`.

Name some of the parts `row`, `start` and `bulk` to run only those. `--keep FOLDER` keeps the files.
"""

import sys
import tempfile
import warnings
from pathlib import Path
from statistics import median

import arff
import click
import numpy as np
import pandas as pd
from click.testing import CliRunner
from measuring import show, timed
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from start_up import cpu_seconds
from threadpoolctl import threadpool_limits

from reliab_cli import fit_model, load_dataset, load_model
from reliab_cli.cli.main import main as reliab

ROOT = Path(__file__).resolve().parents[1]
TEXT = ROOT.parent / "shared/data/text"
N_ROWS, N_FEATURES, N_ENTRIES, N_LABELS = 50_000, 20_000, 40, 20


def stored(path, data, method="auto", **options):
    if not path.exists():
        fit_model(data, method, **options).save(path)
    return path


def texts():
    """Yield each set's name, and its rows with the columns id, text and tags."""
    for name, path, columns, n_rows in (
        ("goemotions", TEXT / "goemotions-train.csv", ["id", "comment", "emotions"], 3000),
        ("tickets", ROOT / "data/examples/tickets.csv", ["ticket", "message", "topics"], None),
    ):
        yield name, pd.read_csv(path, nrows=n_rows)[columns].set_axis(["id", "text", "tags"], axis=1)


def text_model(folder, name, rows, method="auto", **options):
    path = folder / f"{name}-{method}.reliab"
    return stored(path, rows, method, labels="tags", text="text", id="id", **options)


def one_row(folder):
    table = []
    for name, rows in texts():
        Y, model = rows["tags"].str.get_dummies(";"), load_model(text_model(folder, name, rows))
        peer = make_pipeline(TfidfVectorizer(), OneVsRestClassifier(LogisticRegression()))
        peer.fit(rows["text"], Y.to_numpy())
        ways = (
            lambda text, peer=peer: peer.predict_proba([text]),
            lambda text, model=model: model.predict([text]),
            lambda text, model=model: model.predict({"id": "a", "text": text}),
        )
        rounds = [
            [timed(lambda way=way, some=some: list(map(way, some)))[0] / len(some) for way in ways]
            for some in rows["text"][:200].to_numpy().reshape(5, -1)
        ]
        unit, *others = np.median(rounds, axis=0)
        figures = [f"{1000 * each:.2f} ms, {each / unit:.2f}" for each in others]
        table.append(
            [name, Y.shape[1], ", ".join(model.estimator.members_), f"{1000 * unit:.2f} ms", *figures]
        )
    headings = ["data", "labels", "auto's members", "TF-IDF and logistic regression", "a list", "a dict"]
    show("One row of text in Python (target: 0.33)", headings, table)


def start(folder):
    name, rows = next(texts())
    rows[:2].to_csv(folder / "texts.csv", index=False)
    data = load_dataset("emotions")
    pd.DataFrame(data.X[:2], columns=data.feature_names).to_csv(folder / "table.csv", index=False)
    cases = {
        "auto, text": (text_model(folder, name, rows), "texts.csv"),
        "auto, table": (stored(folder / "table.reliab", "emotions"), "table.csv"),
        "br-l2, text": (
            text_model(folder, name, rows[:500], "br-l2", folds=0, params={"ridge": 1}),
            "texts.csv",
        ),
    }
    commands = [[sys.executable, "-c", "import sklearn.linear_model"]]
    commands += [[Path(sys.executable).with_name("reliab"), "predict", *case] for case in cases.values()]
    rounds = np.array([[cpu_seconds(command, folder) for command in commands] for _ in range(3)])
    table = [
        [name, f"{median(times):.2f}", f"{median(times / rounds[:, 0]):.2f}"]
        for name, times in zip(["import sklearn.linear_model", *cases], rounds.T, strict=True)
    ]
    show("`reliab predict` on two rows (target: 1)", ["command", "seconds", "ratio"], table)


def write_sparse_files(folder):
    random = np.random.default_rng(0)
    columns = (N_FEATURES * random.random(N_ROWS * N_ENTRIES) ** 2).astype(np.int32)
    starts = np.arange(N_ROWS + 1, dtype=np.int32) * N_ENTRIES
    X = sparse.csr_array((np.ones(len(columns)), columns, starts), (N_ROWS, N_FEATURES))
    X.sum_duplicates()
    Y = (X @ random.normal(size=(N_FEATURES, N_LABELS))) > 6
    sparse.save_npz(folder / "rows.npz", X)
    dump_svmlight_file(X, Y, str(folder / "rows.svm"), multilabel=True)
    lines = (folder / "rows.svm").read_text().splitlines()
    (folder / "train.svm").write_text("\n".join([f"1000 {N_FEATURES} {N_LABELS}", *lines[:1000]]))
    header = ["@relation rows", *(f"@attribute index{at} numeric" for at in range(N_FEATURES)), "@data"]
    cells = (line.partition(" ")[2].replace(" ", ",").replace(":", " ") for line in lines)
    (folder / "rows.arff").write_text("\n".join([*header, *(f"{{{row}}}" for row in cells)]))


def bulk(folder):
    if not (folder / "rows.arff").exists():
        write_sparse_files(folder)
    path = stored(folder / "sparse.reliab", folder / "train.svm", "br-l2", folds=0, params={"ridge": 1})
    result = load_model(path).predict(sparse.load_npz(folder / "rows.npz"))
    writing = timed(lambda: result.to_csv(folder / "peer.csv", index=False))[0]
    readers = {
        "rows.svm": lambda file: load_svmlight_file(file, multilabel=True),
        "rows.arff": lambda file: arff.loads(file.read_text(), return_type=arff.LOD),
        "rows.npz": sparse.load_npz,
    }
    table = []
    for name, read in readers.items():
        reading = timed(lambda name=name, read=read: read(folder / name))[0]
        (out := folder / "predicted.csv").unlink(missing_ok=True)
        arguments = ["predict", str(path), str(folder / name), "-o", str(out)]
        seconds, done = timed(lambda arguments=arguments: CliRunner().invoke(reliab, arguments))
        assert done.exit_code == 0 and out.read_text() == (folder / "peer.csv").read_text(), done.output
        table.append(
            [name, *(f"{x:.2f}" for x in (reading, writing, seconds, seconds / (reading + writing)))]
        )
    headings = ["file", "the library reads", "pandas writes", "predict, once started", "ratio"]
    show(f"{N_ROWS:,} sparse rows, in seconds (target: 2)", headings, table)


PARTS = {"row": one_row, "start": start, "bulk": bulk}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--keep", type=click.Path(file_okay=False, exists=True, resolve_path=True, path_type=Path))
def main(parts, keep):
    with (
        tempfile.TemporaryDirectory() as scratch,
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore"),
    ):
        for part in parts or PARTS:
            PARTS[part](keep or Path(scratch))


if __name__ == "__main__":
    main()
