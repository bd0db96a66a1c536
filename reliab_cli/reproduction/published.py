"""The papers' figures, cell by cell beside ours."""

import pandas as pd

from reliab_cli.experiment.config.schema import Config
from reliab_cli.report.summary import CELL
from reliab_cli.resources import DATA_DIR

PUBLISHED_DIR = DATA_DIR / "published"

# Fixed before any experiment was run.
TOLERANCES = {"multilabel": 0.03, "importance": 0.04, "multiview": 0.05}
FAR_OFF = 0.05  # a method's mean absolute gap on one data set that calls for an explanation


def read_published(name: str) -> pd.DataFrame:
    return pd.read_csv(PUBLISHED_DIR / f"{name}.csv")


def published_cells(config: Config) -> pd.DataFrame:
    """The task's figures, as `table`, `dataset`, `method`, `metric`, `published` and `tolerance`."""
    cells = read_published(config.task).assign(tolerance=TOLERANCES[config.task])
    if config.task == "multiview":
        cells = cells.assign(table="slides")
    elif config.task == "importance":
        sizes = [
            (d.name, d.instances, d.labels) for group in config.resolved_groups() for d in group.datasets
        ]
        named = pd.DataFrame(sizes, columns=["dataset", "instances", "labels"]).merge(cells)
        cells = named.rename(columns={"non_lp": "non-lp"}).assign(table="II", metric="kl")
        cells = cells.melt(["table", "dataset", "metric", "tolerance"], ["lp", "non-lp"], "method", "mean")
        # As the paper states it, this divergence is infinite: its size is set by our smoothing constant.
        cells.loc[cells["method"] == "non-lp", "tolerance"] = float("nan")
    return cells.rename(columns={"mean": "published"})[["table", *CELL, "published", "tolerance"]]


def side_by_side(config: Config, summary: pd.DataFrame) -> pd.DataFrame:
    """The published cells that we have too, with `protocol`, `ours`, `gap` and `off` (past the tolerance)."""
    protocols = {d.name: group.protocol.kind for group in config.resolved_groups() for d in group.datasets}
    ours = summary.dropna(subset="mean").rename(columns={"mean": "ours"})[[*CELL, "ours"]]
    cells = published_cells(config).merge(ours, on=CELL)
    if config.convention != "mulan":  # the same names would stand for other measures
        cells = cells.iloc[:0]
    gap = (cells["ours"] - cells["published"]).round(9)
    return cells.assign(protocol=cells["dataset"].map(protocols), gap=gap, off=gap.abs() > cells["tolerance"])
