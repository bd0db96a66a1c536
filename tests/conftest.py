from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import Phase, settings
from threadpoolctl import threadpool_limits

from reliab_cli.cli.main import main
from reliab_cli.datasets.catalogue.entries import find_entry
from reliab_cli.experiment.config.top_level import Config
from reliab_cli.experiment.store.records import RunRecord
from reliab_cli.experiment.store.results import Results, make_table, write_results

SHARED = Path(__file__).resolve().parents[2] / "shared"

# Shrinking a failing example that fits models can take minutes.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data, reference outputs and awkward inputs beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs ../shared, which is not part of the repository")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """Keep the user's own caches and settings out of the tests, and test workers off each other's cores."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("RELIAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("RELIAB_OFFLINE", "1")
        patch.delenv("RELIAB_DATA", raising=False)
        # Which test is the first to need a kernel is chance, and must not show in what it prints.
        patch.setattr("reliab_cli.numerics.compiling._announce", lambda: None)
        yield


@pytest.fixture
def reliab():
    """Run the command in this process. An exception that would show a traceback fails the test."""
    return lambda *args: CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)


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
