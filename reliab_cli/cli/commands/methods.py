"""`reliab methods`: the built-in methods, with their parameters and defaults."""

import inspect

import click

from reliab_cli.methods.registry import METHODS, load_method

TASK_TITLES = {
    "multilabel": "Multi-label classifiers",
    "multiview": "Multi-view feature selectors",
    "importance": "The synthetic study of importance degrees",
}
IMPORTANCE_SUMMARIES = {
    "lp": "Degrees from RELIAB's label propagation.",
    "non-lp": "Equal degrees on the relevant labels.",
}


@click.command("methods")
def command() -> None:
    """List every method with its parameters and defaults."""
    page = click.HelpFormatter()
    for task, title in TASK_TITLES.items():
        with page.section(title):
            page.write_dl([(name, _describe(name)) for name, m in METHODS.items() if m.task == task])
    page.write_paragraph()
    page.write_text(
        "The runner fills in random_state, nominal_groups, view_sizes, n_clusters and n_selected where a "
        "config leaves them unset. Any other estimator can be named as module:Class."
    )
    click.echo(page.getvalue(), nl=False)


def _describe(name: str) -> str:
    if name in IMPORTANCE_SUMMARIES:
        return IMPORTANCE_SUMMARIES[name]
    method = load_method(name)
    summary = (inspect.getdoc(method) or "").partition("\n\n")[0]
    defaults = [
        f"{p.name}={p.default!r}".replace(" ", "") for p in inspect.signature(method).parameters.values()
    ]
    return f"{summary} Parameters: {', '.join(defaults) or 'none'}."
