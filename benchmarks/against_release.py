"""This checkout against an earlier commit: CPU time on one thread, and how far the mean scores move.

Both sides fit the same half splits, in turns. They use the default settings or, on data sets of over
5,000 rows, the recipe of Table V. The earlier commit needs only the public names that it had.
"""

import os
import pickle
import subprocess
import sys
import tarfile
import tempfile
from io import BytesIO
from pathlib import Path
from time import process_time

import click
import numpy as np
import pandas as pd
from tabulate import tabulate
from threadpoolctl import threadpool_limits

import reliab_cli

ROOT = Path(__file__).resolve().parents[1]
# The class, and the iterations that Table V allows it.
METHODS = {
    "reliab": ("Reliab", {}),
    "reliab-kernel": ("KernelReliab", {}),
    "br": ("BinaryRelevance", {"max_iter": 100}),
    "clr": ("CalibratedLabelRanking", {"max_iter": 100}),
    "ecc": ("EnsembleOfClassifierChains", {"max_iter": 100}),
    "rakel": ("RAkEL", {"max_iter": 200}),
}
FIVE = [name for name in METHODS if name != "reliab-kernel"]


def serve():
    """Answer each question on standard input with one fit's time, scores and predictions."""
    while sys.stdin.buffer.peek():
        name, params, X, Y, X_test = pickle.load(sys.stdin.buffer)
        method = getattr(reliab_cli, name)
        with threadpool_limits(1):
            if params["random_state"] == 0:  # keeps compiling out of the times
                method(**params | {"max_iter": 2}).fit(X[:1200], Y[:1200, :4])
            start = process_time()
            model = method(**params).fit(X, Y)
            answer = process_time() - start, model.predict_proba(X_test), model.predict(X_test)
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.flush()


def start_side(tree):
    command, environment = [sys.executable, __file__, "--serve"], os.environ | {"PYTHONPATH": str(tree)}
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def ask(side, data, method, split):
    name, capped = METHODS[method]
    params = {"random_state": split} | ({"dtype": "float32", **capped} if len(data.Y) > 5000 else {})
    train, test = np.array_split(np.random.default_rng(split).permutation(len(data.Y)), 2)
    pickle.dump((name, params, data.X[train], data.Y[train], data.X[test]), side.stdin)
    side.stdin.flush()
    seconds, *outputs = pickle.load(side.stdout)
    return {"seconds": seconds, **reliab_cli.evaluate(data.Y[test], *outputs)}


def row_of(name, fits):
    """fits: the mean over the splits, by side and method."""
    old, new = fits.loc["old"], fits.loc["new"]
    groups = [*([method] for method in METHODS), FIVE]
    ratios = [old.seconds[group].sum() / new.seconds[group].sum() for group in groups]
    moves = (new - old).drop(columns="seconds").abs().max(axis=1)
    return [
        name,
        *(f"{ratio:.1f}×" for ratio in ratios),
        f"{old.seconds[FIVE].sum():.0f} / {new.seconds[FIVE].sum():.0f}",
        f"{moves.max():.4f} ({moves.idxmax()})",
    ]


@click.command(help=__doc__)
@click.argument("names", nargs=-1, metavar="[DATA]...")
@click.option("--commit", default="d8da68b", show_default=True)
@click.option("--splits", default=3, show_default=True)
def main(names, commit, splits):
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit])
    with tempfile.TemporaryDirectory() as folder:
        scratch, rows, totals = Path(folder), [], []
        tarfile.open(fileobj=BytesIO(archive)).extractall(scratch / commit, filter="data")  # noqa: SIM115
        with start_side(scratch / commit) as old, start_side(ROOT) as new:
            for name in names or ("image", "llog", "slashdot"):
                data = reliab_cli.load_dataset(name)
                fits = [
                    {"side": title, "method": method, **ask(side, data, method, split)}
                    for method in METHODS
                    for split in range(splits)
                    for title, side in (("old", old), ("new", new))
                ]
                totals.append(pd.DataFrame(fits).groupby(["side", "method"]).mean())
                rows.append(row_of(name, totals[-1]))
                click.echo(f"{name}:\n{totals[-1].round(4).to_string()}", err=True)
    rows.append([*row_of("all together", sum(totals))[:-1], ""])
    headers = ["faster by", *METHODS, "the paper's five", "their seconds", "largest move of a mean"]
    click.echo(tabulate(rows, headers, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()
