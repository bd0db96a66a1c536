"""Apply a config's [tables], [tests] and titles to stored results, which takes no fitting."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from reliab_cli.experiment.config.file import (
    Experiment,
    find_config,
    load_experiment,
    parse_config,
    read_toml,
)
from reliab_cli.experiment.config.sections import DISPLAY_KEYS, MethodEntry
from reliab_cli.experiment.config.top_level import Config
from reliab_cli.experiment.store.fit_cache import Cache
from reliab_cli.experiment.store.folder import write_if_changed
from reliab_cli.experiment.store.records import FORMAT
from reliab_cli.experiment.store.results import Results
from reliab_cli.experiment.store.writer import portable
from reliab_cli.utils.errors import InputError

# The keys that say what is made of the scores, and not what they are.
PRESENTATION = ("tables", "tests", "control", "title")
_NO_SCORES = {*PRESENTATION, "studies"}  # what studies add to the fits shows in the groups
_CONFIG_PATH = "config-path.txt"  # in the cache, since results get shared and paths should not


def remember_config(experiment: Experiment, cache: Cache) -> None:
    path = str(experiment.path.resolve()) if experiment.path else ""
    write_if_changed(path.encode(errors="replace"), cache.folder / _CONFIG_PATH)


def edited_config(results: Results, folder: Path, warn: Callable[[str], None]) -> Path | None:
    """Return the run's config file, if it has been saved since and differs only in its presentation."""
    for path in _candidates(results.run.name, folder):
        if path.is_file() and path.stat().st_mtime_ns > (folder / "run.json").stat().st_mtime_ns:
            if not (key := _first_difference(results.config, path)):
                return path
            warn(f"{path} now differs in {key!r}, so it is not applied. Use 'reliab run' for that.")
            break
    return None


def restyled(results: Results, source: Path) -> Results:
    """Return the results with the presentation of a config, or of a file with only some of those keys."""
    table = read_toml(path := find_config(source))
    stored = results.config.model_dump(exclude_none=True)
    if table.keys() - {*PRESENTATION}:
        if differing := _first_difference(results.config, path):
            raise InputError(
                f"{path} differs from the stored results in {differing!r}, which changes the scores. Use "
                f"'reliab run --config {source}', or give a file with only [tables] and [tests]."
            )
        stored = {key: value for key, value in stored.items() if key not in _NO_SCORES}
        edited = portable(_loaded(results.config, path))
        table = edited.model_dump(include={*_NO_SCORES, "methods"}, exclude_none=True)
    elif results.config.suite and isinstance(table.get("tests"), dict):
        table["tests"] = {"ranked": results.config.tests.ranked} | table[
            "tests"
        ]  # the suite's reference stays out
    config = parse_config(stored | table, str(path))
    return replace(results, run=results.run.model_copy(update={"config": config, "format": FORMAT}))


def _candidates(name: str, folder: Path) -> Iterator[Path]:
    try:
        yield Path((folder / "cache" / _CONFIG_PATH).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        if folder.parent.name != "earlier":
            yield from (place / f"{name}.toml" for place in (folder.parent.parent, Path()))


def _loaded(stored: Config, path: Path) -> Config:
    # The run may have had its suite, and its pick of the suite's entries, from the command line.
    return load_experiment(path, [*stored.dataset_names, *stored.method_names], stored.suite).config


def _first_difference(stored: Config, path: Path) -> str | None:
    """Return the first key that bears on scores and differs between a stored config and a file."""
    ours, theirs = _scoring_keys(stored), _scoring_keys(portable(_loaded(stored, path)))
    for key in {"convention", "metrics"} - read_toml(path).keys():
        del theirs[key]  # stored results keep theirs, whatever the default is now or for their data
    return next((key for key in theirs if theirs[key] != ours[key]), None)


def _scoring_keys(config: Config) -> dict[str, object]:
    """Return the keys that decide scores, without the reading options, which the command may have given."""
    stored = config.model_dump(exclude={*_NO_SCORES, "datasets", "groups"})
    groups = [
        (
            group.name,
            [each.name for each in group.datasets],
            _fitted(group.methods),
            group.protocol,
            group.noise,
        )
        for group in config.resolved_groups()
    ]
    return stored | {"methods": _fitted(config.methods), "datasets": groups}


def _fitted(methods: list[MethodEntry]) -> list[dict[str, object]]:
    return [method.model_dump(exclude={*DISPLAY_KEYS}) for method in methods]
