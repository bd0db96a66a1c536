"""How far Table V's settings (float32, fewer iterations) move the scores, on one half split."""

import tomllib

import click
from measuring import compile_solvers, halves, show, timed
from threadpoolctl import threadpool_limits

from reliab_cli.cli.reading_options import data_dir_option
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.methods.registry import load_method
from reliab_cli.metrics.metric_registry import default_metrics, score_multilabel
from reliab_cli.utils.resources import CONFIG_DIR


def run(name, params, data):
    X, Y, X_test, Y_test = halves(data)
    model = load_method(name)(random_state=0, **params)
    if "nominal_groups" in model.get_params():
        model.set_params(nominal_groups=data.nominal_groups)
    seconds, _ = timed(lambda: model.fit(X, Y))
    outputs = model.predict_proba(X_test), model.predict(X_test)
    return seconds, score_multilabel(Y_test, *outputs, default_metrics("multilabel"), "mulan")


@click.command(help=__doc__)
@click.argument("names", nargs=-1, metavar="[DATA]...")
@data_dir_option
def main(names, data_dir):
    settings = tomllib.loads((CONFIG_DIR / "multilabel-cv.toml").read_text())["groups"]["large"]["params"]
    with threadpool_limits(1):
        compile_solvers("float64")
        compile_solvers("float32")
        for dataset in names or ("rcv1-s1", "corel5k"):
            data, rows = load_dataset(dataset, data_dir=data_dir), []
            for name, params in settings.items():
                (slow, exact), (fast, capped) = run(name, {}, data), run(name, params, data)
                gaps = {metric: capped[metric] - exact[metric] for metric in exact}
                rows.append([name, f"{slow / fast:.1f}×", *(f"{gap:+.3f}" for gap in gaps.values())])
            show(f"Table V's settings less the defaults, on {dataset}", ["method", "faster by", *gaps], rows)


if __name__ == "__main__":
    main()
