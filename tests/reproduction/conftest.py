import pandas as pd
import pytest

from reliab_cli.utils.resources import DATA_DIR

PAPER_METHODS = ["reliab", "br", "clr", "ecc", "rakel"]


@pytest.fixture(scope="session")
def paper_results(make_results):
    """Results that repeat the published means, each moved by `shift(dataset, method, metric)`."""
    cells = pd.read_csv(DATA_DIR / "published/multilabel.csv")
    means = cells.set_index(["dataset", "method", "metric"])["mean"].to_dict()

    def make(shift=lambda *cell: 0, **settings):
        defaults = {
            "datasets": list(cells["dataset"].unique()),
            "methods": PAPER_METHODS,
            "convention": "mulan",
            "protocol": {"kind": "holdout"},
        }
        return make_results(lambda *c: means[c] + shift(*c) if c in means else None, **defaults | settings)

    return make
