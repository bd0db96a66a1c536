"""Published against reproduced: which cells and claims hold, and which differences are new."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from reliab_cli.datasets.catalogue.entries import find_entry
from reliab_cli.experiment.config.top_level import Config
from reliab_cli.experiment.store.results import Results
from reliab_cli.report.tables.text_table import (
    NOTHING,
    Block,
    TextCell,
    TextTable,
    metric_heading,
    number,
)
from reliab_cli.reproduction.deviations import Deviation, cause_number, read_deviations
from reliab_cli.reproduction.published import FAR_OFF, PUBLISHED_DIR, Study
from reliab_cli.reproduction.studies import study_of
from reliab_cli.utils.wording import counted, listed


@dataclass(frozen=True)
class Reproduction:
    cells: pd.DataFrame  # `side_by_side`, with the number of each deviation's `cause`, or 0
    tables: list[TextTable]  # none if no cell has a published figure
    new: list[str]  # a line for each deviation that has no known cause


def namesakes(results: Results) -> list[str]:
    """List the data sets that have a catalogue name, but are not known to have the catalogue's arrays."""
    return [
        spec.name
        for spec in results.config.dataset_specs
        if spec.instances is None
        and (entry := find_entry(spec.name))
        and getattr(results.run.datasets.get(spec.name), "hash", None) not in entry.fingerprints
    ]


def check_published(
    results: Results, summary: pd.DataFrame, deviations: list[Deviation] | None = None
) -> Reproduction:
    """Set our means beside the published ones. They are paired by name, so `namesakes` are paired too."""
    config = results.config
    if (study := study_of(config)) is None:
        return Reproduction(pd.DataFrame(), [], [])
    if deviations is None:
        deviations = read_deviations(PUBLISHED_DIR / "deviations.toml")
    cells = study.side_by_side(config, summary)
    cells["cause"] = [
        cause_number(deviations, cell) if cell["off"] else 0 for cell in cells.to_dict("records")
    ]
    if cells.empty:
        return Reproduction(cells, [], [])
    gaps = [_gaps(study, config, name, table) for name, table in cells.groupby("table")]
    tables = [_shares(study, config, cells), *gaps, *_far_off(cells)]
    new = [
        f"{cell.method} on {cell.dataset}, {cell.metric}: {cell.ours:.3f} against {cell.published:.3f}"
        for cell in cells[cells["off"] & (cells["cause"] == 0)].itertuples()
    ]
    causes = [(cause, "cell") for cause in cells["cause"] if cause]

    conclusions = study.conclusions(config, summary, cells, deviations)
    new += [f"the claim {name} does not hold" for name, cause in conclusions.failed.items() if not cause]
    causes += [(cause, "claim") for cause in conclusions.failed.values() if cause]
    return Reproduction(cells, tables + conclusions.tables + _cause_tables(causes, deviations), new)


def _shares(study: Study, config: Config, cells: pd.DataFrame) -> TextTable:
    def share(chosen: pd.DataFrame) -> str:
        within = len(chosen) - chosen["off"].sum()
        return f"{within / len(chosen):.1%} ({within}/{len(chosen)})" if len(chosen) else NOTHING

    judged = cells.dropna(subset="tolerance")
    methods = list(judged["method"].unique())
    rows = [
        [
            study.table_title(name),
            share(table),
            *(share(table[table["method"] == method]) for method in methods),
        ]
        for name, table in judged.groupby("table")
    ]
    tolerance = study.tolerance
    notes = [f"The tolerance is {tolerance:g} for every cell, and was fixed before the experiments were run."]
    absent = [
        name
        for name in study.published_cells(config)["dataset"].unique()
        if name not in set(cells["dataset"])
    ]
    if absent:
        notes.append(f"Published, but without scores here: {listed(absent)}.")
    notes += _unjudged(study, cells)
    title = f"Cells within {tolerance:g} of the published figure"
    return TextTable("published-shares", title, ["", "All", *methods], [Block(rows)] if rows else [], notes)


def _unjudged(study: Study, cells: pd.DataFrame) -> list[str]:
    return [why for method, why in study.unjudged().items() if method in set(cells["method"])]


def _gaps(study: Study, config: Config, table: str, cells: pd.DataFrame) -> TextTable:
    methods = list(cells["method"].unique())
    rows: dict[str, dict[str, list[TextCell]]] = {}
    for cell in cells.itertuples():
        empty = [TextCell(cell.dataset), *[TextCell(NOTHING)] * len(methods)]
        row = rows.setdefault(cell.metric, {}).setdefault(cell.dataset, empty)
        mark = "" if not cell.off else f" K{cell.cause}" if cell.cause else " new"
        text = f"{cell.published:.3f} / {cell.ours:.3f} ({number(cell.gap, '+.3f')}){mark}"
        row[1 + methods.index(cell.method)] = TextCell(text, bold=cell.off)
    blocks = [
        Block(list(block.values()), metric_heading(*config.metric(metric)[1:]))
        for metric, block in rows.items()
    ]
    notes = [
        f"A cell in bold is off by more than {study.tolerance:g}. "
        "K and a number name its known cause; new has none.",
        *_unjudged(study, cells),
    ]
    title = f"{study.table_title(table)}: published / ours (gap)"
    return TextTable(f"published-{table.lower()}", title, ["Data set", *methods], blocks, notes)


def _far_off(cells: pd.DataFrame) -> list[TextTable]:
    rows = []
    for (method, dataset), pair in cells.dropna(subset="tolerance").groupby(
        ["method", "dataset"], sort=False
    ):
        if (gap := pair["gap"].abs().mean()) > FAR_OFF:
            causes = [
                f"K{cause}" if cause else "new" for cause in sorted(set(pair.loc[pair["off"], "cause"]))
            ]
            rows.append([method, dataset, number(gap), ", ".join(causes)])
    title = f"Methods and data sets that are off by more than {FAR_OFF:g} on average"
    header = ["Method", "Data set", "Mean absolute gap", "Cause"]
    return (
        [TextTable("published-far-off", title, header, [Block(sorted(rows))], text_columns=2)] if rows else []
    )


def _cause_tables(causes: list[tuple[int, str]], deviations: list[Deviation]) -> list[TextTable]:
    notes = [
        f"K{cause} ({counted(count, kind)}): {' '.join(deviations[cause - 1].cause.split())}"
        for (cause, kind), count in sorted(Counter(causes).items())
    ]
    return (
        [TextTable("published-causes", "Known deviations and their causes", [], [], notes)] if notes else []
    )
