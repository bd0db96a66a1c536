"""A published experiment, and its figures cell by cell beside ours."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import pandas as pd

from reliab_cli.experiment.config.top_level import Config
from reliab_cli.model_selection.protocols import Protocol
from reliab_cli.report.summary import CELL
from reliab_cli.report.tables.text_table import TextTable
from reliab_cli.reproduction.deviations import Deviation
from reliab_cli.utils.resources import DATA_DIR

PUBLISHED_DIR = DATA_DIR / "published"
FAR_OFF = 0.05  # a method's mean absolute gap on one data set that calls for an explanation


def read_published(name: str) -> pd.DataFrame:
    return pd.read_csv(PUBLISHED_DIR / f"{name}.csv")


class Conclusions(NamedTuple):
    tables: list[TextTable]
    failed: dict[str, int]  # for each claim that fails, the number of its known cause, or 0


class Study(ABC):
    """One experiment of a paper. Each is listed in `studies.STUDIES`."""

    protocol: ClassVar[type[Protocol]]  # our runs under this protocol, or a kind of it, are set beside it
    tolerance: ClassVar[float]  # of a cell; fixed before any experiment was run

    @abstractmethod
    def figures(self, config: Config) -> pd.DataFrame:
        """Read the published means as `table`, `dataset`, `method`, `metric` and `mean`, under our names."""

    def table_title(self, table: str) -> str:
        return f"Table {table}"

    def unjudged(self) -> dict[str, str]:
        """Map the methods that are shown but not judged to a sentence that says why."""
        return {}

    def conclusions(
        self, config: Config, summary: pd.DataFrame, cells: pd.DataFrame, deviations: Sequence[Deviation]
    ) -> Conclusions:
        """Judge the paper's conclusions on our figures. cells: the result of `side_by_side`."""
        return Conclusions([], {})

    def published_cells(self, config: Config) -> pd.DataFrame:
        """List the figures as `table`, `dataset`, `method`, `metric`, `published` and `tolerance`."""
        cells = self.figures(config).rename(columns={"mean": "published"})[["table", *CELL, "published"]]
        judged = ~cells["method"].isin(list(self.unjudged()))
        return cells.assign(tolerance=pd.Series(self.tolerance, index=cells.index).where(judged))

    def side_by_side(self, config: Config, summary: pd.DataFrame) -> pd.DataFrame:
        """Join our means to the figures, adding `protocol`, `ours`, `gap` and `off` (past the tolerance)."""
        protocols = {d.name: each.protocol.kind for each in config.resolved_groups() for d in each.datasets}
        ours = summary.dropna(subset="mean").rename(columns={"mean": "ours"})[[*CELL, "ours"]]
        cells = self.published_cells(config).merge(ours, on=CELL)
        if config.task_spec.has_conventions and config.convention != "mulan":
            cells = cells.iloc[:0]  # the same names would stand for other measures
        gap = (cells["ours"] - cells["published"]).round(9)
        off = gap.abs() > cells["tolerance"]
        return cells.assign(protocol=cells["dataset"].map(protocols), gap=gap, off=off)
