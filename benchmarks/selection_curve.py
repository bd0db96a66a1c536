"""A curve of 20 counts in one pass, against 20 separate fits of `mlknn`, in CPU seconds.

    python benchmarks/selection_curve.py [--data-dir DIR] [DATA...]

Both sides train on four fifths of the rows and score the others, with 1% to 20% of the features in the order
of `chi2`. With fewer than 100 features, the counts are 1 to 20. The scores must be equal to the last bit.
"""

import click
import numpy as np
from measuring import show, timed
from threadpoolctl import threadpool_limits

from reliab_cli import ChiSquared, MLkNN, load_dataset
from reliab_cli.cli.reading_options import data_dir_option
from reliab_cli.estimators.multilabel.mlknn_curve import mlknn_curve


def measure(data):
    test, train = np.split(np.random.default_rng(0).permutation(data.n_rows), [data.n_rows // 5])
    width = data.X.shape[1]
    counts = sorted({min(width, -(-percent * max(width, 100) // 100)) for percent in range(1, 21)})
    X = data.X[:, ChiSquared().fit(data.X[train], data.Y[train]).ranking_[: counts[-1]]]
    X, Y, test_X = X[train], data.Y[train], X[test]

    def in_one_pass():
        return list(mlknn_curve(MLkNN(), X, Y, test_X, counts).scores())

    def separately():
        return [MLkNN().fit(X[:, :count], Y).predict_proba(test_X[:, :count]) for count in counts]

    in_one_pass()  # loads the compiled code
    (ours, curve), (plain, scores) = timed(in_one_pass), timed(separately)
    if not np.array_equal(curve, scores):
        raise click.ClickException(f"The scores on {data.name} differ.")
    sizes = f"{data.n_rows:,} × {width:,}"
    return [data.name, sizes, f"{plain:.2f}", f"{ours:.3f}", f"{plain / ours:.1f}"]


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@data_dir_option
def main(names, data_dir):
    with threadpool_limits(1):
        rows = [
            measure(load_dataset(name, data_dir=data_dir))
            for name in names or ("emotions", "medical", "yeast")
        ]
    show("A curve of 20 counts", ["Data set", "Size", "20 fits", "One pass", "Times faster"], rows)


if __name__ == "__main__":
    main()
