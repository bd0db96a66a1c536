"""Tables from run.json: timings, chosen parameters and failures."""

from collections import Counter, defaultdict
from collections.abc import Callable
from inspect import signature
from statistics import fmean
from typing import Any

from reliab_cli.experiment.config.entries import MethodEntry
from reliab_cli.experiment.store.records import FitRecord
from reliab_cli.methods.registry import METHODS, load_method
from reliab_cli.report.findings import Findings
from reliab_cli.report.tables.notes import LONGEST_REMARK, settings_text
from reliab_cli.report.tables.table import NOTHING, Block, TextTable, abridged
from reliab_cli.utils.wording import counted


def timing_tables(findings: Findings) -> list[TextTable]:
    """A suite's times stand apart, since they were measured on other machines."""
    run, title = findings.results.run, "Mean CPU seconds a task"
    own, stored = ([task for task in run.tasks if bool(task.stored) == kind] for kind in (False, True))

    def mean_seconds(tasks: list[FitRecord]) -> str:
        seconds = fmean(task.cpu for task in tasks)
        return f"{seconds:.{2 if seconds < 10 else 1}f}"

    def notes(tasks: list[FitRecord]) -> list[str]:
        used = {task.environment for task in tasks}
        return [
            f"In all {counted(len(tasks), 'task')} and {sum(task.cpu for task in tasks):.0f} CPU seconds.",
            "A task is one fit with its tuning and its predictions. Shared work counts for the first method.",
            *(
                f"Run on {machine.cpu}, {counted(machine.cores, 'core')}, {machine.memory_gb:g} GB, "
                f"{machine.system}; "
                f"{', '.join(f'{name} {version}' for name, version in machine.versions.items())}."
                for position, machine in enumerate(run.environments)
                if position in used
            ),
        ]

    elsewhere = [
        "These times are stored with the suite. Do not compare them with yours: --refit gives those."
    ]
    return _by_cell("timings", title, findings, own, mean_seconds, notes(own)) + _by_cell(
        "timings-stored",
        f"{title}, on other machines",
        findings,
        stored,
        mean_seconds,
        elsewhere + notes(stored),
    )


def chosen_tables(findings: Findings) -> list[TextTable]:
    def commonest(tasks: list[FitRecord]) -> str:
        setting, count = Counter(settings_text(task.chosen) for task in tasks).most_common(1)[0]
        setting = abridged(setting, LONGEST_REMARK)
        return f"{setting} ({count} of {len(tasks)})" if len(tasks) > 1 else setting

    fitted = (task for task in findings.results.run.tasks if not task.stored)
    reported = [task for task in fitted if task.chosen and task.picked is not False]
    fixed = {
        (dataset.name, method.name): _fixed_parameters(method)
        for group in findings.config.resolved_groups()
        for method in group.methods
        if any(task.method == method.name for task in reported)
        for dataset in group.datasets
    }
    tuned = []
    for task in reported:
        given = fixed.get((task.dataset, task.method), {})
        if chosen := {key: value for key, value in task.chosen.items() if (key, value) not in given.items()}:
            tuned.append(task.model_copy(update={"chosen": chosen}))
    return _by_cell("chosen", "Parameters chosen most often", findings, tuned, commonest, [])


def _fixed_parameters(method: MethodEntry) -> dict[str, Any]:
    """What the config or a built-in method's defaults give. A method may report these among its choices."""
    known = signature(load_method(method.method)).parameters if method.method in METHODS else {}
    given = {name: parameter.default for name, parameter in known.items()} | method.params
    return {name: value for name, value in given.items() if name not in method.grid}


def failure_tables(findings: Findings) -> list[TextTable]:
    rows = [
        [each.dataset, findings.titles[each.method], f"{each.repeat}, {each.fold}", each.error]
        for each in findings.results.run.failures
    ]
    header = ["Data set", "Method", "Repeat, fold", "Error"]
    return [TextTable("failures", "Failed tasks", header, [Block(rows)], text_columns=4)] if rows else []


def _by_cell(
    name: str,
    title: str,
    findings: Findings,
    tasks: list[FitRecord],
    describe: Callable[[list[FitRecord]], str],
    notes: list[str],
) -> list[TextTable]:
    """A table of the data sets and methods that have any of the tasks, or no table."""
    run, cells = findings.results.run, defaultdict(list)
    for task in tasks:
        cells[task.dataset, task.method].append(task)
    methods = [method for method in run.config.method_names if any(method == m for _, m in cells)]
    stale = findings.results.stale.keys() & cells.keys()
    texts = {place: "stale" if place in stale else describe(found) for place, found in cells.items()}
    if stale:
        notes = [*notes, "Cells marked stale were fitted before their method or data changed."]
    rows = [
        [dataset, *(texts.get((dataset, method), NOTHING) for method in methods)]
        for dataset in run.config.dataset_names
        if any((dataset, method) in cells for method in methods)
    ]
    header = ["Data set", *(findings.titles[method] for method in methods)]
    return [TextTable(name, title, header, [Block(rows)], notes, columns_are="Method")] if rows else []
