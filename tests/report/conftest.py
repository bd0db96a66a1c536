import numpy as np
import pandas as pd
import pytest

from reliab_cli.experiment.config.schema import Config
from reliab_cli.experiment.store.results import Results, RunRecord, make_table, write_results
from reliab_cli.resources import DATA_DIR

PAPER_METHODS = ["reliab", "br", "clr", "ecc", "rakel"]


@pytest.fixture(scope="session")
def make_results():
    """Results of a config with made-up scores; `mean(dataset, method, metric)` is None for no cell."""

    def make(mean=None, *, folder=None, curves=(), record=None, **settings):
        config = Config.model_validate(settings)
        rng = np.random.default_rng(0)
        rows = []
        for group in config.resolved_groups():
            for cell in (
                (d.name, m.name, x)
                for d in group.datasets
                for m in group.methods
                for x in config.metric_names
            ):
                value = mean(*cell) if mean else rng.uniform(0.1, 0.9)
                if value is not None:
                    rows += [(*cell[:2], 0, fold, cell[2], value + (fold - 1) / 100) for fold in range(3)]
        run = RunRecord(name="trial", config=config, **(record or {}))
        results = Results(
            run, make_table("scores", rows), make_table("curves", curves), make_table("per_label")
        )
        if folder:
            write_results(results, folder)
        return results

    return make


@pytest.fixture(scope="session")
def paper_results(make_results):
    """Results that repeat the published means, each moved by `shift(dataset, method, metric)`."""
    cells = pd.read_csv(DATA_DIR / "published/multilabel.csv")
    means = cells.set_index(["dataset", "method", "metric"])["mean"].to_dict()

    def make(shift=lambda *cell: 0, **settings):
        defaults = {
            "datasets": list(cells["dataset"].unique()),
            "methods": PAPER_METHODS,
            "protocol": {"kind": "holdout"},
        }
        return make_results(lambda *c: means[c] + shift(*c) if c in means else None, **defaults | settings)

    return make


@pytest.fixture(scope="session")
def awkward_names():
    return [
        "a_b&c%",
        r"\input{x}",
        "=cmd()",
        "<script>alert(1)</script>",
        "a|b",
        "$x^$ **y** #1",
        "_[1]~",
        "../../up",
        "数据 é α Ж",
    ]
