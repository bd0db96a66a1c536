"""`compare`: the command's runner, on objects, with the tables as its result."""

import os
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reliab_cli.api.describing import describe
from reliab_cli.api.result import ComparisonResult
from reliab_cli.experiment.execution.backends import Resources
from reliab_cli.experiment.runner import Run
from reliab_cli.experiment.store.results_folder import ResultsFolder


def compare(
    datasets: Any,
    methods: Any,
    *,
    out: str | os.PathLike[str] | None = None,
    refit: bool = False,
    jobs: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    data_dir: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **config_keys: Any,
) -> ComparisonResult:
    """Try methods on data sets, with the splits, seeds and scores that `reliab run` would have.

    Fits are remembered while Python runs, so a second call fits only what is new or has been redefined.

    Parameters
    ----------
    datasets : dict or list
        Maps names to ``(X, Y)``, ``(DataFrame, {"labels": ...})``, what `load_dataset` returns, a catalogue
        name or a path. The last three may come as a list.
    methods : dict or list
        Maps names to built-in names, estimator instances, classes, or a config's entries such as
        ``{"method": Mine(), "grid": {"alpha": [0.1, 1]}}``. An instance is copied for each split, and gets
        the split's seed unless its ``random_state`` is set to other than its default.
    out : str or path, optional
        A results folder, which then also keeps the fits for later sessions.
    refit : bool, default=False
        Fit the baselines of a ``suite``, in place of taking their stored scores.
    jobs : int, optional
        Worker processes; by default all cores. 0 fits in this process.
    memory : str or int, optional
        The budget of all workers together, such as ``"8G"``; by default 80% of what is free.
    scheduler : str, optional
        The address of a dask scheduler, whose workers then run the fits.
    data_dir : str or path, optional
        A folder of benchmark files, searched before anything is downloaded.
    quiet : bool, default=False
        Hide the progress.
    **config_keys
        Any other key of a config, such as ``suite``, ``protocol``, ``metrics``, ``noise``, ``tests`` or
        ``tables``. A metric of your own is ``{"function": f, "higher_is_better": True}``.

    Returns
    -------
    ComparisonResult
        With ``scores``, ``summary`` and ``tests`` as DataFrames, and ``to_latex()``, ``to_markdown()``,
        ``plot_cd(metric)`` and ``save(folder)``. A notebook shows it as tables.

    Raises
    ------
    InputError
        For bad input, before any fitting.
    RuntimeError
        If fits fail, after the others have finished.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from reliab_cli import compare, load_dataset
    >>> data = load_dataset("emotions")
    >>> methods = {"kNN": KNeighborsClassifier(), "ML-kNN": "mlknn"}
    >>> result = compare({"songs": (data.X, data.Y)}, methods, protocol={"folds": 2}, jobs=0, quiet=True)
    >>> result.summary.query("metric == 'micro_f1'")["method"].tolist()
    ['ML-kNN', 'kNN']
    """
    resources, benchmarks = Resources(jobs, memory, scheduler), Path(data_dir) if data_dir else None
    experiment = describe(datasets, methods, config_keys, benchmarks)
    run = Run(experiment, Path(out or _session_folder().name), data_dir=benchmarks, quiet=quiet, refit=refit)
    # Without `out`, only the cache outlasts the call: no earlier results are there to be kept.
    with run.cache.locked(), TemporaryDirectory() as scratch:
        result = ComparisonResult(
            run.execute(ResultsFolder(Path(out or scratch), run.messages.alert), resources)
        )
        if out:
            result.save(out)
    run.raise_failures()
    return result


@cache
def _session_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="reliab-", ignore_cleanup_errors=True)
