"""Write results to their folder so that, even after an interruption, its files agree and nothing is lost."""

from collections.abc import Callable, Iterator
from pathlib import Path

from reliab_cli.experiment.store.folder import SharedFolder, holds, write_if_changed
from reliab_cli.experiment.store.results import (
    TABLES,
    Results,
    has_table,
    read_results,
    read_table,
    source_files,
)
from reliab_cli.utils.writing import safe_filename, write_bytes


class ResultsFolder(SharedFolder):
    """A results folder. Our scores and run.json are recognised by their form, other files by the record."""

    def __init__(self, path: Path, say: Callable[[str], None]) -> None:
        super().__init__(path, say)
        self.found: Results | None = None
        if (path / "run.json").exists():
            self.found = read_results(path)
        else:
            read_table(path, "scores")  # refuses somebody's own scores.csv, which may be their data
        self._first = {name: (path / name).read_bytes() for name in self._sources()}

    def save(self, results: Results) -> None:
        """Write the source files, after removing the tables and figures that they would contradict."""
        files = source_files(results)
        gone = [name for name in TABLES if f"{name}.csv" not in files and self._has_ours(name)]
        if not gone and all(holds(self.path / name, content) for name, content in files.items()):
            return
        self.publish({}, self.unrecorded_outputs())
        foreign = [f"{name}.csv" for name in TABLES if f"{name}.csv" in files and not self._has_ours(name)]
        self.set_aside(foreign, "which no run in this folder wrote")
        for name in gone:
            (self.path / f"{name}.csv").unlink()
        for name, content in files.items():  # run.json is last: rows are never older than it says
            write_if_changed(content, self.path / name)
        self.found = results

    def keep_earlier(self, what: str = "results of other data, methods or settings") -> None:
        """Copy the sources as they were first found to a folder that `reliab tables` opens."""
        for name, content in self._first.items():
            write_bytes(content, self.backup_folder / name)
        if self._first:
            self.say(
                f"{self.path} held {what}. They are kept in {self.backup_folder}, "
                "which 'reliab tables' opens."
            )
        self._first = {}

    def unrecorded_outputs(self) -> Iterator[str]:
        """Yield the report's files in a folder of an earlier release, which has no record of them."""
        if self.found is None or self.recorded() is not None:
            return
        config = self.found.config
        yield from ("summary.csv", "tests.csv", "report.html", "tables/published.md")
        tables = ["scores", "friedman", "ranks", "post-hoc", "wilcoxon", "timings"]
        tables += [f"scores-{safe_filename(group)}" for group in config.groups]
        figures = [f"cd-{metric}" for metric in config.metric_names]
        figures += [f"curves-{safe_filename(dataset)}" for dataset in config.dataset_names]
        pairs = [(f"tables/{name}.md", f"tables/{name}.tex") for name in tables]
        pairs += [(f"figures/{name}.pdf", f"figures/{name}.svg") for name in figures]
        for pair in pairs:
            if all((self.path / name).exists() for name in pair):  # ours always come in both formats
                yield from pair

    def _sources(self) -> list[str]:
        tables = [f"{name}.csv" for name in TABLES if self._has_ours(name)]
        return [*tables, "run.json"] if self.found else []

    def _has_ours(self, table: str) -> bool:
        return self.found is not None and has_table(self.path, table)
