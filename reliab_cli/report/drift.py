"""Compare two results folders row by row, within tolerances that allow for rounding on another machine."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reliab_cli.experiment.store.results import TABLES, Results, without
from reliab_cli.report.summary import CELL
from reliab_cli.report.tables.text_table import Block, TextCell, TextTable, number
from reliab_cli.utils.wording import counted, listed

RETUNED = 2  # times as much where the two runs chose different parameters
# Such noise averages out over n rows, and a fault does not: their mean gets 1/√n of it, or this share.
LEAST_SHARE_FOR_MEAN = 1 / 3


@dataclass(frozen=True)
class Drift:
    n_rows: int  # those that both folders have
    table: TextTable
    faults: list[str]


def find_drift(ours: Results, reference: Results) -> Drift:
    """Compare the scores that two runs share. A suite's stored scores in `ours` are left out."""
    ours, reference = ours.fresh(), reference.fresh()
    ours = replace(ours, scores=without(ours.scores, ["dataset", "method"], ours.from_suite))
    keys = TABLES["scores"][0]
    rows = ours.scores.merge(reference.scores, on=keys, suffixes=("", "_before"))
    now, before = rows["value"], rows["value_before"]
    gap = (now - before).mask((now == before) | (now.isna() & before.isna()), 0)  # equal infinities too
    retuned = _retuned(ours, reference)
    places = rows[["dataset", "method", "repeat", "fold"]].itertuples(index=False, name=None)
    widening = np.array([RETUNED if place in retuned or place[:2] in retuned else 1 for place in places])
    scale = before.abs().clip(lower=1).where(np.isfinite(before), 1)  # scikit-learn's coverage counts labels
    rows["tolerance"] = rows["method"].map(_tolerances(ours)).astype(float) * widening * scale
    rows["gap"] = gap.fillna(np.inf).round(9)  # a value on one side only

    faults = [fault for _, cell in rows.groupby(CELL) if (fault := _fault(cell))]
    failed = {(failure.dataset, failure.method) for failure in ours.run.failures} & reference.scored
    faults += [f"{method} on {dataset}: a fit failed" for dataset, method in sorted(failed)]

    lines: list[list[TextCell | str]] = []
    for (dataset, method), pair in rows.groupby(["dataset", "method"]):
        drifted = any(fault.startswith(f"{method} on {dataset}, ") for fault in faults)
        gaps = pair["gap"].abs().max(), pair.groupby("metric")["gap"].mean().abs().max()
        verdict = TextCell("drift" if drifted else "agrees", bold=drifted)
        lines.append([dataset, method, str(len(pair)), *(number(gap, ".4f") for gap in gaps), verdict])
    header = ["Data set", "Method", "Rows", "Largest gap of a row", "Largest gap of a mean", "Verdict"]
    notes = list(_notes(ours, reference, rows))
    table = TextTable(
        "drift", "Row by row against the reference", header, [Block(lines)], notes, text_columns=2
    )
    return Drift(len(rows), table, faults)


def _tolerances(results: Results) -> dict[str, float]:
    """Map each method's name in the config to how far one of its scores may move."""
    kind = results.config.task_spec
    own = {each.name: kind.own_tolerances.get(str(each.method)) for each in results.config.methods}
    return {name: own.get(name) or kind.row_tolerance for name in results.scores["method"].unique()}


def _fault(cell: pd.DataFrame) -> str | None:
    worst = cell.loc[(cell["gap"].abs() - cell["tolerance"]).idxmax()]
    place = f"{worst['method']} on {worst['dataset']}, {worst['metric']}"
    if abs(worst["gap"]) > worst["tolerance"]:
        return (
            f"{place}: {worst['value']:.4f} against {worst['value_before']:.4f} in repeat {worst['repeat']}, "
            f"fold {worst['fold']} (tolerance {worst['tolerance']:.3g})"
        )
    allowed = cell["tolerance"].mean() * max(len(cell) ** -0.5, LEAST_SHARE_FOR_MEAN)
    if abs(shift := cell["gap"].mean()) > allowed:
        return f"{place}: the mean of {len(cell)} rows moved by {shift:+.4f} (tolerance {allowed:.3g})"
    return None


def _retuned(ours: Results, reference: Results) -> set[tuple[object, ...]]:
    """Find the splits on which the runs chose different parameters.

    A selector chooses once for each data set, so its entries have no repeat and fold.
    """
    first, second = (
        {
            (fit.dataset, fit.method, *(() if fit.picked else (fit.repeat, fit.fold))): fit.chosen
            for fit in results.run.tasks
            if fit.picked is not False
        }
        for results in (ours, reference)
    )
    return {place for place in first.keys() & second.keys() if first[place] != second[place]}


def _notes(ours: Results, reference: Results, rows: pd.DataFrame) -> Iterator[str]:
    usual = ours.config.task_spec.row_tolerance
    others = ", ".join(f"{name}: {own:g}" for name, own in _tolerances(ours).items() if own != usual)
    yield (
        f"A row may move by {usual:g}{f' ({others})' if others else ''}, or {RETUNED} times that where the "
        "runs chose different parameters. The mean of a metric's n rows gets 1/√n of that, but at least a "
        "third."
    )
    if unmatched := len(ours.scores) - len(rows):
        yield f"Not compared, as the reference lacks them: {counted(unmatched, 'row')}."
    for dataset in rows["dataset"].unique():
        first, second = _setup(ours, dataset), _setup(reference, dataset)
        if differing := [key for key in first if key in second and first[key] != second[key]]:
            yield f"On {dataset} the runs differ in {listed(differing)}."


def _setup(results: Results, dataset: str) -> dict[str, object]:
    """Collect the settings that would explain a drift if they differed between two runs."""
    config, record = results.config, results.run.datasets.get(dataset)
    setup: dict[str, object] = {"the seed": config.seed, "the conventions": config.convention}
    if record and record.hash:
        setup["the data"] = record.hash
    for group in config.resolved_groups():
        if any(spec.name == dataset for spec in group.datasets):
            setup["the protocol"] = group.protocol.model_dump(exclude={"repeats"})
            setup |= {f"the settings of {m.name}": (m.method, m.params, m.grid, m.cut) for m in group.methods}
    return setup
