"""This checkout against an earlier commit: CPU time on one thread, and how far the mean scores move.

Both sides fit the same half splits, in turns. They use the default settings or, on data sets of over
5,000 rows, the recipe of Table V. The earlier commit needs only the public names that it had.
"""

import json
import os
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
from scipy.io import savemat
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
    """Answer each line of standard input with one fit's time and scores."""
    for line in sys.stdin:
        source, method, split = json.loads(line)
        data = reliab_cli.load_dataset(source)
        name, capped = METHODS[method]
        params = {"dtype": "float32", **capped} if len(data.Y) > 5000 else {}
        model = getattr(reliab_cli, name)(random_state=split, **params)
        train, test = np.array_split(np.random.default_rng(split).permutation(len(data.Y)), 2)
        with threadpool_limits(1):
            if split == 0:  # keeps compiling out of the times
                warm_up = type(model)(**model.get_params() | {"max_iter": 2})
                warm_up.fit(data.X[train[:1200]], data.Y[train[:1200], :4])
            start = process_time()
            model.fit(data.X[train], data.Y[train])
            seconds = process_time() - start
            scores = reliab_cli.evaluate(
                data.Y[test], model.predict_proba(data.X[test]), model.predict(data.X[test])
            )
        print(json.dumps({"seconds": seconds, **scores}), flush=True)


def start_side(tree, scratch):
    environment = os.environ | {"PYTHONPATH": str(tree), "RELIAB_CACHE": str(scratch / f"{tree.name}-cache")}
    command = [sys.executable, __file__, "--serve"]
    return subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def ask(side, *question):
    print(json.dumps(question), file=side.stdin, flush=True)
    return json.loads(side.stdout.readline())


def as_file(name, scratch):
    """The arrays, in a form that every release reads."""
    data, path = reliab_cli.load_dataset(name), scratch / f"{name}.mat"
    savemat(path, {"data": data.X, "target": data.Y.T.astype(np.int8)})
    return str(path)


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
        with start_side(scratch / commit, scratch) as old, start_side(ROOT, scratch) as new:
            for name in names or ("image", "llog", "slashdot"):
                source = as_file(name, scratch)
                fits = [
                    {"side": title, "method": method, **ask(side, source, method, split)}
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
