"""Tables from run.json: timings, chosen parameters and failures."""

from collections import Counter, defaultdict
from collections.abc import Callable
from inspect import signature
from statistics import fmean
from typing import Any

from reliab_cli.experiment.config.sections import MethodEntry
from reliab_cli.experiment.store.records import FitRecord
from reliab_cli.methods.registry import METHODS, load_method
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.tables.notes import LONGEST_REMARK, settings_text
from reliab_cli.report.tables.text_table import NOTHING, Block, TextTable, abridged
from reliab_cli.utils.wording import counted


def timing_tables(analysis: Analysis) -> list[TextTable]:
    """Tabulate the CPU times. A suite's stored times get their own table, as they come from elsewhere."""
    run, title = analysis.results.run, "Mean CPU seconds a fit"
    own, stored = ([fit for fit in run.tasks if bool(fit.stored) == kind] for kind in (False, True))

    def mean_seconds(fits: list[FitRecord]) -> str:
        seconds = fmean(fit.cpu for fit in fits)
        return f"{seconds:.{2 if seconds < 10 else 1}f}"

    def notes(fits: list[FitRecord]) -> list[str]:
        used = {fit.environment for fit in fits}
        return [
            f"In all {counted(len(fits), 'fit')} and {sum(fit.cpu for fit in fits):.0f} CPU seconds.",
            "A fit includes its tuning and its predictions. Shared work counts for the first method.",
            *(
                f"Run on {machine.cpu}, {counted(machine.cores, 'core')}, {machine.memory_gb:g} GB, "
                f"{machine.system}; "
                f"{', '.join(f'{name} {version}' for name, version in machine.versions.items())}."
                for position, machine in enumerate(run.environments)
                if position in used
            ),
        ]

    elsewhere = ["These times are stored with the suite, and cannot be compared with those of this run."]
    return _by_dataset_and_method(
        "timings", title, analysis, own, mean_seconds, notes(own)
    ) + _by_dataset_and_method(
        "timings-stored",
        f"{title}, on other machines",
        analysis,
        stored,
        mean_seconds,
        elsewhere + notes(stored),
    )


def chosen_tables(analysis: Analysis) -> list[TextTable]:
    methods = {method.name: method for method in analysis.config.methods}

    def commonest(fits: list[FitRecord]) -> str:
        setting, count = Counter(settings_text(fit.chosen, methods[fit.method]) for fit in fits).most_common(
            1
        )[0]
        setting = abridged(setting, LONGEST_REMARK)
        return f"{setting} ({count} of {len(fits)})" if len(fits) > 1 else setting

    fitted = (fit for fit in analysis.results.run.tasks if not fit.stored)
    reported = [fit for fit in fitted if fit.chosen and fit.picked is not False]
    fixed = {
        (dataset.name, method.name): _fixed_parameters(method)
        for group in analysis.config.resolved_groups()
        for method in group.methods
        if any(fit.method == method.name for fit in reported)
        for dataset in group.datasets
    }
    tuned = []
    for fit in reported:
        given = fixed.get((fit.dataset, fit.method), {})
        if chosen := {key: value for key, value in fit.chosen.items() if (key, value) not in given.items()}:
            tuned.append(fit.model_copy(update={"chosen": chosen}))
    return _by_dataset_and_method("chosen", "Parameters chosen most often", analysis, tuned, commonest, [])


def _fixed_parameters(method: MethodEntry) -> dict[str, Any]:
    """Collect the parameters that were not tuned, which a method may still report among its choices."""
    known = signature(load_method(method.method)).parameters if method.method in METHODS else {}
    given = {name: parameter.default for name, parameter in known.items()} | method.params
    return {name: value for name, value in given.items() if name not in method.grid}


def failure_tables(analysis: Analysis) -> list[TextTable]:
    rows = [
        [each.dataset, analysis.titles[each.method], f"{each.repeat}, {each.fold}", each.error]
        for each in analysis.results.run.failures
    ]
    header = ["Data set", "Method", "Repeat, fold", "Error"]
    return [TextTable("failures", "Failed fits", header, [Block(rows)], text_columns=4)] if rows else []


def _by_dataset_and_method(
    name: str,
    title: str,
    analysis: Analysis,
    fits: list[FitRecord],
    describe: Callable[[list[FitRecord]], str],
    notes: list[str],
) -> list[TextTable]:
    """Tabulate `describe` of these fits by data set and method. Without fits, give no table."""
    run, cells = analysis.results.run, defaultdict(list)
    for fit in fits:
        cells[fit.dataset, fit.method].append(fit)
    methods = [method for method in run.config.method_names if any(method == m for _, m in cells)]
    stale = analysis.results.stale.keys() & cells.keys()
    texts = {place: "stale" if place in stale else describe(found) for place, found in cells.items()}
    if stale:
        notes = [*notes, "Cells marked stale were fitted before their method or data changed."]
    rows = [
        [dataset, *(texts.get((dataset, method), NOTHING) for method in methods)]
        for dataset in run.config.dataset_names
        if any((dataset, method) in cells for method in methods)
    ]
    header = ["Data set", *(analysis.titles[method] for method in methods)]
    return [TextTable(name, title, header, [Block(rows)], notes, columns_are="Method")] if rows else []
