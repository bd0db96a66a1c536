"""What `compare` returns."""

import io
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from reliab_cli.experiment.execution.progress import Messages
from reliab_cli.experiment.store.results import TABLES, Results, make_table
from reliab_cli.experiment.store.results_folder import ResultsFolder
from reliab_cli.reproduction.paper_report import make_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ComparisonResult:
    """The scores of `compare`, and the tables, tests and figures that follow from them.

    Attributes
    ----------
    scores : DataFrame
        scores.csv: a row for each data set, method, split and metric.
    summary : DataFrame
        summary.csv: their means and standard deviations.
    tests : DataFrame
        tests.csv: the tests across data sets.
    sweeps : DataFrame
        sweeps.csv; empty without a sweep.
    """

    def __init__(self, results: Results) -> None:
        self._results, self._report = results, make_report(results)

    @property
    def scores(self) -> pd.DataFrame:
        return self._results.fresh().scores.copy()

    @property
    def summary(self) -> pd.DataFrame:
        return self._report.summary.copy()

    @property
    def tests(self) -> pd.DataFrame:
        return self._report.tests.copy()

    @property
    def sweeps(self) -> pd.DataFrame:
        return self._results.sweeps.copy()

    def to_latex(self) -> str:
        """Return the tables of scores and tests, as floats that need the package booktabs."""
        return self._report.latex

    def to_markdown(self) -> str:
        """Return the tables that `reliab run` prints."""
        return self._report.markdown

    def plot_cd(self, metric: str | None = None, *, level: float | None = None) -> "Figure":
        """Draw a critical-difference diagram. The default is the first metric and level of noise."""
        figure = self._report.cd_figure(metric, level)
        # A notebook shows figures by itself only once pyplot has been used.
        vars(figure)["_repr_png_"] = lambda: _as_png(figure)
        return figure

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write what `reliab run` writes, except the cache. Nothing that the folder holds is lost."""
        target = ResultsFolder(Path(folder), Messages().alert)
        if target.found and not all(
            getattr(target.found, name).equals(getattr(self._results, name)) for name in TABLES
        ):
            target.keep_earlier()
            target.save(replace(self._results, **{name: make_table(name) for name in TABLES}))
        target.save(self._results)
        target.publish(self._report.files, target.unrecorded_outputs())

    def __repr__(self) -> str:
        return self.to_markdown()

    def _repr_html_(self) -> str:
        return self._report.html


def _as_png(figure: "Figure") -> bytes:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=130)
    return buffer.getvalue()
