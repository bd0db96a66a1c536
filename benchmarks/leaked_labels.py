"""What rcv1's misplaced label columns are worth as features, on the splits of multilabel-halves."""

import click
import numpy as np
from measuring import average_precision, show
from threadpoolctl import threadpool_limits

from reliab_cli.cli.reading_options import data_dir_option
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.experiment.config.file import load_experiment
from reliab_cli.methods.registry import load_method
from reliab_cli.report.summary import CELL
from reliab_cli.reproduction.published import read_published
from reliab_cli.utils.resources import CONFIG_DIR

# CLR is left out, as its empty-pair fault moves it further than any column does.
METHODS = ("reliab", "br", "ecc", "rakel")


def mean_score(method, X, Y, splits):
    scores = []
    for split in splits:
        model = load_method(method.method)(random_state=split.seed, **method.params)
        model.fit(X[split.train], Y[split.train])
        scores.append(average_precision(Y[split.test], model.predict_proba(X[split.test])))
    return np.mean(scores)


@click.command(help=__doc__)
@data_dir_option
def main(data_dir):
    config = load_experiment(CONFIG_DIR / "multilabel-halves.toml").config
    (large,) = (group for group in config.resolved_groups() if group.name == "large")
    published = read_published("multilabel").set_index(CELL)
    rows = []
    for name in ("rcv1-s2", "rcv1-s3", "rcv1-s4", "rcv1-s5"):
        data, repaired = (load_dataset(copy, data_dir=data_dir) for copy in (name, f"{name}-repaired"))
        is_word = np.isin(data.feature_names, repaired.feature_names)
        splits, columns = large.protocol.splits(data, config.seed), []
        for method in (method for method in large.methods if method.name in METHODS):
            target = published.loc[(name, method.name, "average_precision"), "mean"]
            with threadpool_limits(1):
                gaps = [mean_score(method, X, data.Y, splits) - target for X in (data.X, data.X[:, is_word])]
            columns.append("{:+.3f} / {:+.3f}".format(*gaps))
        rows.append([name, (~is_word).sum(), *columns])
    title = "Our average precision less the published one, with / without the label columns"
    show(title, ["data", "columns", *METHODS], rows)


if __name__ == "__main__":
    main()
