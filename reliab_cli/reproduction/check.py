"""Published against reproduced: which cells and claims hold, and which differences are new."""

import math
from collections import Counter
from dataclasses import dataclass

import pandas as pd

from reliab_cli.experiment.config.schema import Config
from reliab_cli.experiment.store.results import Results
from reliab_cli.report.tables.table import (
    NOTHING,
    Block,
    Cell,
    Table,
    counted,
    listed,
    metric_heading,
    number,
)
from reliab_cli.reproduction.claims import SHARE_ALLOWANCE, Claim, judge_claims
from reliab_cli.reproduction.deviations import Deviation, cause_number, read_deviations
from reliab_cli.reproduction.published import (
    FAR_OFF,
    PUBLISHED_DIR,
    TOLERANCES,
    published_cells,
    side_by_side,
)
from reliab_cli.reproduction.published_tests import friedman_beside, wilcoxon_beside

# The claims are about 17 data sets. That one fails on a handful is no news.
_ENOUGH_FOR_CLAIMS = 10
_WITHOUT_RCV1 = "Without rcv1"


@dataclass(frozen=True)
class Reproduction:
    cells: pd.DataFrame  # `side_by_side`, with the number of each deviation's `cause`, or 0
    tables: list[Table]  # none if no cell has a published figure
    new: list[str]  # a line for each deviation that has no known cause


def check_published(
    results: Results, summary: pd.DataFrame, deviations: list[Deviation] | None = None
) -> Reproduction:
    config = results.config
    if deviations is None:
        deviations = read_deviations(PUBLISHED_DIR / "deviations.toml")
    cells = side_by_side(config, summary)
    cells["cause"] = [
        cause_number(deviations, cell) if cell["off"] else 0 for cell in cells.to_dict("records")
    ]
    if cells.empty:
        return Reproduction(cells, [], [])
    gaps = [_gaps(name, table, TOLERANCES[config.task]) for name, table in cells.groupby("table")]
    tables = [_shares(cells, config), *gaps, *_far_off(cells)]
    new = [
        f"{cell.method} on {cell.dataset}, {cell.metric}: {cell.ours:.3f} against {cell.published:.3f}"
        for cell in cells[cells["off"] & (cells["cause"] == 0)].itertuples()
    ]
    causes = [(cause, "cell") for cause in cells["cause"] if cause]

    if config.task == "multilabel":
        published, datasets = published_cells(config), list(cells["dataset"].unique())
        selections = {"All data sets": datasets}
        others = [dataset for dataset in datasets if not dataset.startswith("rcv1")]
        if others and others != datasets:
            selections[_WITHOUT_RCV1] = others
        claims = {name: judge_claims(summary, published, chosen) for name, chosen in selections.items()}
        findings = _claim_findings(claims["All data sets"], cells, deviations)
        new += [f"the claim {name} does not hold" for name, cause in findings.items() if not cause]
        causes += [(cause, "claim") for cause in findings.values() if cause]
        tables += _claim_tables(claims, findings)
        tables += friedman_beside(summary, published, selections) + wilcoxon_beside(summary, selections)
    return Reproduction(cells, tables + _cause_tables(causes, deviations), new)


def _title(table: str) -> str:
    return "The slides" if table == "slides" else f"Table {table}"


def _shares(cells: pd.DataFrame, config: Config) -> Table:
    def share(chosen: pd.DataFrame) -> str:
        within = len(chosen) - chosen["off"].sum()
        return f"{within / len(chosen):.1%} ({within}/{len(chosen)})" if len(chosen) else NOTHING

    judged = cells.dropna(subset="tolerance")
    methods = list(judged["method"].unique())
    rows = [
        [_title(name), share(table), *(share(table[table["method"] == method]) for method in methods)]
        for name, table in judged.groupby("table")
    ]
    tolerance = TOLERANCES[config.task]
    notes = [f"The tolerance is {tolerance:g} for every cell, and was fixed before the experiments were run."]
    absent = [
        name for name in published_cells(config)["dataset"].unique() if name not in set(cells["dataset"])
    ]
    if absent:
        notes.append(f"Published, but without scores here: {listed(absent)}.")
    notes += _unjudged(cells)
    title = f"Cells within {tolerance:g} of the published figure"
    return Table("published-shares", title, ["", "All", *methods], [Block(rows)] if rows else [], notes)


def _unjudged(cells: pd.DataFrame) -> list[str]:
    names = cells.loc[cells["tolerance"].isna(), "method"].unique()
    return [
        f"The size of {name} is set by the smoothing constant, so it is shown but not judged."
        for name in names
    ]


def _gaps(table: str, cells: pd.DataFrame, tolerance: float) -> Table:
    methods = list(cells["method"].unique())
    rows: dict[str, dict[str, list[Cell]]] = {}
    for cell in cells.itertuples():
        empty = [Cell(cell.dataset), *[Cell(NOTHING)] * len(methods)]
        row = rows.setdefault(cell.metric, {}).setdefault(cell.dataset, empty)
        mark = "" if not cell.off else f" K{cell.cause}" if cell.cause else " new"
        text = f"{cell.published:.3f} / {cell.ours:.3f} ({number(cell.gap, '+.3f')}){mark}"
        row[1 + methods.index(cell.method)] = Cell(text, bold=cell.off)
    blocks = [Block(list(block.values()), metric_heading(metric)) for metric, block in rows.items()]
    notes = [
        f"A cell in bold is off by more than {tolerance:g}. "
        "K and a number name its known cause; new has none.",
        *_unjudged(cells),
    ]
    title = f"{_title(table)}: published / ours (gap)"
    return Table(f"published-{table.lower()}", title, ["Data set", *methods], blocks, notes)


def _far_off(cells: pd.DataFrame) -> list[Table]:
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
    return [Table("published-far-off", title, header, [Block(sorted(rows))], text_columns=2)] if rows else []


def _claim_findings(claims: list[Claim], cells: pd.DataFrame, deviations: list[Deviation]) -> dict[str, int]:
    """The number of the cause, or 0, for each claim that fails here but not on the published means."""
    if cells["dataset"].nunique() < _ENOUGH_FOR_CLAIMS:
        return {}
    protocols = cells["protocol"].unique()
    return {
        claim.name: max(cause_number(deviations, {"claim": claim.name, "protocol": p}) for p in protocols)
        for claim in claims
        if claim.ours < 0 and not claim.published < 0
    }


def _claim_tables(claims: dict[str, list[Claim]], findings: dict[str, int]) -> list[Table]:
    def row(claim: Claim, cause: int | None) -> list[Cell | str]:
        verdict = "too few data sets" if math.isnan(claim.ours) else "held" if claim.ours >= 0 else "not held"
        if cause is not None:
            verdict += f", K{cause}" if cause else ", new"
        elif claim.ours < 0 and claim.published < 0:
            verdict += ", nor as published"
        margins = number(claim.ours, "+.2f"), number(claim.published, "+.2f")
        return [claim.text, claim.name, Cell(verdict, bold=claim.ours < 0), *margins]

    blocks = [
        Block([row(c, None if heading == _WITHOUT_RCV1 else findings.get(c.name)) for c in judged], heading)
        for heading, judged in claims.items()
        if judged
    ]
    notes = [
        "A claim holds where its margin is not negative. The second margin is that of the published means on "
        "the same data sets; our copy of Table IV lacks the micro-F1 of clr, ecc and rakel.",
        f"A share may fall {SHARE_ALLOWANCE:g} percentage points short of the stated one; its margin is "
        "what is left of that. Other margins are in mean ranks: the lead over the runner-up, or the distance "
        "from the Bonferroni-Dunn CD at α = 0.05.",
        f"Only a claim that fails over all data sets, {_ENOUGH_FOR_CLAIMS} or more, counts as a deviation.",
    ]
    header = ["Claim", "Name", "Verdict", "Our margin", "Published margin"]
    return [Table("published-claims", "The paper's claims", header, blocks, notes, 3)] if blocks else []


def _cause_tables(causes: list[tuple[int, str]], deviations: list[Deviation]) -> list[Table]:
    notes = [
        f"K{cause} ({counted(count, kind)}): {' '.join(deviations[cause - 1].cause.split())}"
        for (cause, kind), count in sorted(Counter(causes).items())
    ]
    return [Table("published-causes", "Known deviations and their causes", [], [], notes)] if notes else []
