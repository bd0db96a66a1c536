"""Tables and figures spell the built-in methods as the papers do; CSV and JSON keep the config's names."""

from dataclasses import replace
from typing import Any

from reliab_cli.experiment.config.schema import Config
from reliab_cli.experiment.store.results import TABLES, Results
from reliab_cli.methods.registry import method_title


def method_titles(config: Config) -> dict[str, str]:
    """Each method's title. A name stays if the user chose it, or if its title is another method's name."""
    names = config.method_names
    return {
        each.name: title if each.method == each.name and title not in names else each.name
        for each, title in zip(config.methods, map(method_title, names), strict=True)
    }


def with_titles(results: Results) -> Results:
    """The same results, with each method named by its title."""
    titles = method_titles(results.config)

    def titled(value: Any) -> Any:
        return [titled(item) for item in value] if isinstance(value, list) else titles.get(value, value)

    run = results.run.model_copy(deep=True)
    config = run.config
    config.control, config.tests.ranked, config.tests.pairs = titled(
        [config.control, config.tests.ranked, config.tests.pairs]
    )
    for method in config.methods:
        method.name = titled(method.name)
    for group in config.groups.values():
        group.methods = titled(group.methods)
        group.params = {titled(name): params for name, params in group.params.items()}
    for task in run.tasks:
        task.method = titled(task.method)
    for failure in run.failures:
        failure.method = titled(failure.method)
    tables = {name: getattr(results, name).replace({"method": titles}) for name in TABLES}
    return replace(results, run=run, **tables)
