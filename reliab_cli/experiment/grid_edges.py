"""Notice a grid whose best value mostly lies at one of its ends."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from reliab_cli.experiment.store.results import Results


def grid_warnings(results: Results) -> Iterator[str]:
    """Yield a line for each tuned number of which more than half of a method's fits chose the same end.

    The fits on all data sets are pooled. Each level of noise is judged apart, and the first is reported.
    """
    config, stale = results.config, results.stale
    levels = {each.name: group.level for group in config.resolved_groups() for each in group.datasets}
    choices: dict[tuple[str, str], dict[float | None, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for fit in results.run.tasks:
        if fit.picked is not False and (fit.dataset, fit.method) not in stale:
            for name, value in fit.chosen.items():
                choices[fit.method, name][levels.get(fit.dataset)].append(value)
    for method in config.methods:
        for name, values in method.grid.items():
            for level, chosen in choices[method.name, name].items():
                if edge := _favoured_edge(values, chosen):
                    where = f" at noise level {level:g}" if level else ""
                    yield (
                        f"{method.name} chose {name} = {edge}{where}. A better value may lie beyond that "
                        "edge: extend the grid."
                    )
                    break


def _favoured_edge(values: Sequence[Any], chosen: list[Any]) -> str | None:
    numbers = {each for each in values if isinstance(each, int | float) and not isinstance(each, bool)}
    if len(numbers) < 3:  # such a grid has nothing but ends
        return None
    for end, value in (("smallest", min(numbers)), ("largest", max(numbers))):
        if value != 0 and 2 * chosen.count(value) > len(chosen):  # nothing lies beyond a weight of 0
            return f"{value}, the {end} value of its grid, in {chosen.count(value)} of {len(chosen)} fits"
    return None
