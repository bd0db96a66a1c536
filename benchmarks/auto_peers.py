"""`auto` against its peers and our other methods: one half split a data set, all at their defaults.

Each score goes to auto_peers.csv as soon as it is known, and is never fitted again, so a run may be stopped
at any time. The smallest sets come first. `make pages` writes the tables of docs/choosing.md from that file.
"""

import csv
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

import click
import numpy as np
from measuring import timed
from threadpoolctl import threadpool_limits

from reliab_cli import evaluate, load_dataset
from reliab_cli.methods.registry import method_names
from reliab_cli.methods.spec import build_estimator
from reliab_cli.model_selection.outer_splits import Holdout
from reliab_cli.numerics.compiling import COMPILER
from reliab_cli.pipeline.training import Trainer, predict_rows

SCORES = Path(__file__).with_suffix(".csv")
METRICS = ["average_precision", "micro_f1", "macro_f1"]
PEERS = {
    "random-forest": ("sklearn.ensemble:RandomForestClassifier", {}),
    "xgboost": ("xgboost:XGBClassifier", {"n_jobs": 1}),
    "boomer": ("mlrl.boosting:BoomerClassifier", {}),
}
# Simpler than `auto`: its first member alone.
SIMPLER = {"weighted-kernel": ("auto", {"members": "weighted-kernel"})}
# As `auto` does, a method with this suffix tunes its threshold for micro-F1 on held-out training rows.
TUNED = "-cut"
# GoEmotions' train file is the twelfth set that informed the design.
DESIGN = """flags emotions gpositive-pseaac birds plant-go medical yeast enron slashdot arts
stackex-philosophy""".split()  # noqa: SIM905
# Of sets that are samples of one collection, as rcv1's five are, only the first is taken.
HELD_OUT = """virus-go virus-pseaac genbase stackex-coffee gnegative-go gnegative-pseaac cal500 image scene
llog business entertainment recreation education computers reference science social rcv1-s1-repaired
corel5k stackex-chemistry bibtex ohsumed 20ng stackex-cs stackex-cooking corel16k001 tmc2007-500 mediamill
delicious""".split()  # noqa: SIM905


def build(method, offered, _setting):
    if method not in PEERS:
        return build_estimator(*SIMPLER.get(method, (method, {})), offered)
    name, params = PEERS[method]
    return resolve_name(name)(random_state=offered["random_state"], **params)


def calibration_error(Y, scores):
    """Compute the expected calibration error, over ten bins of equal width."""
    ranges = np.minimum(scores.ravel() * 10, 9).astype(int)
    return np.abs(np.bincount(ranges, (Y - scores).ravel())).sum() / Y.size


def measure(method, data):
    (split,) = Holdout(repeats=1).splits(data, 0)
    cut = "micro_f1" if method.endswith(TUNED) else None
    trainer = Trainer(method, partial(build, method.removesuffix(TUNED)), split.seed, cut)
    Y_test, compiling = data.Y[split.test], COMPILER.cpu
    seconds, answer = timed(lambda: predict_rows(trainer.train(data, split.train)[0], data, split.test))
    seconds -= COMPILER.cpu - compiling
    values = evaluate(Y_test, *answer, metrics=METRICS, convention="mulan")
    figures = [*values.values(), calibration_error(Y_test, answer[0])]
    return [*(f"{figure:.5f}" for figure in figures), f"{seconds:.2f}"]


def append(row):
    with SCORES.open("a", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(row)


@click.command(help=__doc__)
@click.argument("datasets", nargs=-1, type=click.Choice([*HELD_OUT, *DESIGN]), metavar="[DATA]...")
@click.option("-m", "--method", "methods", multiple=True, help="Repeatable; by default all.")
@click.option("--data-dir", type=click.Path(path_type=Path), envvar="RELIAB_DATA")
def main(datasets, methods, data_dir):
    tuned = [name + TUNED for name in (*PEERS, "br-l2")]
    methods = methods or [*PEERS, *method_names("multilabel"), *SIMPLER, *tuned]
    for peer, (name, _) in PEERS.items():
        if {peer, peer + TUNED} & {*methods} and not find_spec(name.partition(":")[0].partition(".")[0]):
            click.echo(f"Warning: {peer} is not installed, and is left out.", err=True)
            methods = [method for method in methods if method.removesuffix(TUNED) != peer]
    if not SCORES.exists():
        append(["dataset", "role", "method", *METRICS, "calibration_error", "seconds"])
    done = {(row["dataset"], row["method"]) for row in csv.DictReader(SCORES.read_text().splitlines())}
    for name in datasets or HELD_OUT:
        if missing := [method for method in methods if (name, method) not in done]:
            data = load_dataset(name, data_dir=data_dir)
            for method in missing:
                with threadpool_limits(1):
                    row = [name, "design" if name in DESIGN else "held-out", method, *measure(method, data)]
                append(row)
                click.echo(" ".join(row))


if __name__ == "__main__":
    main()
