"""`auto` on a train file and a dev file of texts, as `reliab fit` and `reliab predict` would run it."""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import click
import pandas as pd
from measuring import show, timed

from reliab_cli import evaluate, fit_model, load_model


@click.command(help=f"{__doc__} FOLDER holds goemotions-train.csv and goemotions-dev.csv.")
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def main(folder):
    start, reading = perf_counter(), {"labels": "emotions", "text": "comment", "id": "id"}
    seconds, model = timed(lambda: fit_model(folder / "goemotions-train.csv", "auto", **reading))
    with TemporaryDirectory() as scratch:
        model.save(path := Path(scratch, "model"))
        megabytes, answer = path.stat().st_size / 1e6, load_model(path).predict(folder / "goemotions-dev.csv")
    labels = list(model.label_names)
    Y = pd.read_csv(folder / "goemotions-dev.csv")["emotions"].str.get_dummies(";")[labels]
    scores = evaluate(Y, answer[[f"{label}_score" for label in labels]], answer[labels])
    rows = [
        [name, f"{scores[name]:.4f}", f"{model.estimator.held_out_[name]:.4f}"]
        for name in ("average_precision", "micro_f1", "macro_f1")
    ]
    show("GoEmotions", ["", "dev", "held out of train"], rows)
    click.echo(f"Weights: {model.estimator.weights_}. The file has {megabytes:.0f} MB.")
    click.echo(f"Fitting took {seconds:.0f} CPU seconds, and all {perf_counter() - start:.0f} on the wall.")


if __name__ == "__main__":
    main()
