"""How well `auto` keeps a budget, and what a tight one costs in accuracy, on one half split."""

from time import perf_counter

import click
from measuring import average_precision, halves, show
from threadpoolctl import threadpool_limits

from reliab_cli import AutoClassifier, load_dataset

BUDGETS = {
    "yeast": (1, 3),
    "enron": (1, 3),
    "arts": (1, 3, 10),
    "stackex-philosophy": (3, 10),
    "mediamill": (3, 10),
}


@click.command(help=__doc__)
@click.argument("datasets", nargs=-1, type=click.Choice(list(BUDGETS)))
def main(datasets):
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
