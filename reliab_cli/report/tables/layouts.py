"""The ways to arrange a group's scores in tables."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reliab_cli.experiment.config.top_level import Group, MetricLabel
from reliab_cli.report.tables.text_table import Block, TextCell, TextTable, metric_heading
from reliab_cli.report.titles import slug


@dataclass(frozen=True)
class ScoreGrid:
    """One metric's cells, a column a method. Each row starts with its name."""

    metric: MetricLabel
    rows: list[list[TextCell]]  # one for each of the group's data sets
    footer: list[list[TextCell]]

    @property
    def heading(self) -> str:
        return metric_heading(self.metric.title, self.metric.higher_is_better)


class TableLayout(ABC):
    has_footer = True

    @abstractmethod
    def arrange(self, empty: TextTable, group: Group, grids: Sequence[ScoreGrid]) -> list[TextTable]:
        """Fill `empty`, which has a name, a title, and the methods in its header."""


class MetricBlocks(TableLayout):
    def arrange(self, empty: TextTable, group: Group, grids: Sequence[ScoreGrid]) -> list[TextTable]:
        blocks = [Block(grid.rows + grid.footer, grid.heading) for grid in grids]
        return [replace(empty, blocks=blocks, columns_are="Method")]


class MethodRows(MetricBlocks):
    def arrange(self, empty: TextTable, group: Group, grids: Sequence[ScoreGrid]) -> list[TextTable]:
        return [table.transposed() for table in super().arrange(empty, group, grids)]


class MetricTables(TableLayout):
    def arrange(self, empty: TextTable, group: Group, grids: Sequence[ScoreGrid]) -> list[TextTable]:
        return [
            replace(
                empty,
                name=f"{empty.name}-{slug(grid.metric.name)}",
                title=f"{empty.title.removesuffix('.')}: {grid.heading}",
                blocks=[Block(grid.rows + grid.footer)],
            )
            for grid in grids
        ]


class SizeBlocks(TableLayout):
    """For drawn data: a block for each number of instances, and a row for each number of labels."""

    has_footer = False

    def arrange(self, empty: TextTable, group: Group, grids: Sequence[ScoreGrid]) -> list[TextTable]:
        rows: dict[str, list[list[TextCell]]] = {}
        for grid in grids:
            for dataset, row in zip(group.datasets, grid.rows, strict=True):
                heading = f"{grid.heading}, {dataset.instances} instances"
                rows.setdefault(heading, []).append([TextCell(f"{dataset.labels} labels"), *row[1:]])
        blocks = [Block(block, heading) for heading, block in rows.items()]
        return [replace(empty, header=["", *empty.header[1:]], blocks=blocks)]


LAYOUTS: dict[str, TableLayout] = {
    "blocks": MetricBlocks(),
    "per-metric": MetricTables(),
    "methods-as-rows": MethodRows(),
    "by-size": SizeBlocks(),
}
