import numpy as np
import pytest

from reliab_cli.datasets.catalogue.entries import find_entry
from reliab_cli.experiment.config.schema import Config
from reliab_cli.experiment.store.results import Results, RunRecord, make_table, write_results


@pytest.fixture(scope="session")
def make_results():
    """Results of a config with made-up scores; `mean(dataset, method, metric)` is None for no cell.

    A cell has all the splits of its protocol, and a deviation of 0.01. A catalogue name has its arrays.
    """

    def make(mean=None, *, folder=None, curves=(), sweeps=(), convergence=(), record=None, **settings):
        config = Config.model_validate(settings)
        rng = np.random.default_rng(0)
        rows = []
        for group in config.resolved_groups():
            steps = np.arange(group.protocol.n_splits) - (group.protocol.n_splits - 1) / 2
            offsets = steps / steps.std(ddof=1) / 100 if len(steps) > 1 else steps
            for cell in (
                (d.name, m.name, x)
                for d in group.datasets
                for m in group.methods
                for x in config.metric_names
            ):
                value = mean(*cell) if mean else rng.uniform(0.1, 0.9)
                if value is not None:
                    rows += [(*cell[:2], 0, fold, cell[2], value + step) for fold, step in enumerate(offsets)]
        entries = filter(None, map(find_entry, config.dataset_names))
        genuine = {entry.name: {"hash": entry.fingerprints[0]} for entry in entries if entry.fingerprints}
        run = RunRecord(config=config, **{"name": "trial", "datasets": genuine, **(record or {})})
        results = Results(
            run,
            make_table("scores", rows),
            make_table("curves", curves),
            make_table("per_label"),
            make_table("sweeps", sweeps),
            make_table("convergence", convergence),
        )
        if folder:
            write_results(results, folder)
        return results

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
