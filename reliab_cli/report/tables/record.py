"""Tables from run.json: timings, chosen parameters and failures."""

from collections import Counter, defaultdict
from collections.abc import Callable
from statistics import fmean

from reliab_cli.experiment.store.results import TaskRecord
from reliab_cli.report.findings import Findings
from reliab_cli.report.tables.notes import settings_text
from reliab_cli.report.tables.table import NOTHING, Block, TextTable
from reliab_cli.words import counted


def timing_tables(findings: Findings) -> list[TextTable]:
    run = findings.results.run

    def mean_seconds(tasks: list[TaskRecord]) -> str:
        seconds = fmean(task.cpu for task in tasks)
        return f"{seconds:.{2 if seconds < 10 else 1}f}"

    total = sum(task.cpu for task in run.tasks)
    notes = [
        f"In all {counted(len(run.tasks), 'task')} and {total:.0f} CPU seconds.",
        "A task is one fit with its tuning and its predictions. Shared work counts for the first method.",
        *(
            f"Run on {machine.cpu}, {counted(machine.cores, 'core')}, {machine.memory_gb:g} GB, "
            f"{machine.system}; "
            f"{', '.join(f'{name} {version}' for name, version in machine.versions.items())}."
            for machine in run.environments
        ),
    ]
    return _by_cell("timings", "Mean CPU seconds a task", findings, run.tasks, mean_seconds, notes)


def chosen_tables(findings: Findings) -> list[TextTable]:
    def commonest(tasks: list[TaskRecord]) -> str:
        setting, count = Counter(settings_text(task.chosen) for task in tasks).most_common(1)[0]
        return f"{setting} ({count} of {len(tasks)})" if len(tasks) > 1 else setting

    tuned = [task for task in findings.results.run.tasks if task.chosen and task.picked is not False]
    return _by_cell("chosen", "Parameters chosen most often", findings, tuned, commonest, [])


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
    tasks: list[TaskRecord],
    describe: Callable[[list[TaskRecord]], str],
    notes: list[str],
) -> list[TextTable]:
    """A table of the data sets and methods that have any of the tasks, or no table."""
    run, cells = findings.results.run, defaultdict(list)
    for task in tasks:
        cells[task.dataset, task.method].append(task)
    methods = [method for method in run.config.method_names if any(method == m for _, m in cells)]
    rows = [
        [dataset, *(describe(cells[dataset, m]) if (dataset, m) in cells else NOTHING for m in methods)]
        for dataset in run.config.dataset_names
        if any((dataset, method) in cells for method in methods)
    ]
    header = ["Data set", *(findings.titles[method] for method in methods)]
    return [TextTable(name, title, header, [Block(rows)], notes, columns_are="Method")] if rows else []
