"""The RELIAB paper's Table III, beside the same figures as measured from the files."""

import csv
from dataclasses import dataclass

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.statistics import describe
from reliab_cli.utils.resources import DATA_DIR

# The columns of Table III that can be measured, with their headings.
PAPER_COLUMNS = {
    "instances": "Instances",
    "features": "Features",
    "labels": "Labels",
    "feature_type": "Type",
    "cardinality": "Cardinality",
    "density": "Density",
    "distinct_sets": "Sets",
    "distinct_share": "Sets/row",
}


@dataclass(frozen=True)
class TableFigure:
    """A cell of Table III as measured, and as printed there if that differs."""

    measured: str
    published: str | None = None


def paper_rows() -> dict[str, dict[str, str]]:
    """Read Table III as printed, by data set."""
    with (DATA_DIR / "published" / "datasets.csv").open(encoding="utf-8", newline="") as file:
        return {row["dataset"]: row for row in csv.DictReader(file)}


def beside_paper(data: MultiLabelData, printed: dict[str, str]) -> list[TableFigure]:
    """Measure the data set's row of Table III, to three decimals. An empty `printed` marks nothing."""
    figures = describe(data)
    row = []
    for key in PAPER_COLUMNS:
        text = f"{figures[key]:.3f}" if isinstance(figures[key], float) else str(figures[key])
        published = printed.get(key, text)
        # 939 / 6000 is 0.1565, which may be rounded either way.
        if isinstance(figures[key], float) and abs(figures[key] - float(published)) < 0.0005 + 1e-12:
            text = published
        row.append(TableFigure(text, None if published == text else published))
    return row
