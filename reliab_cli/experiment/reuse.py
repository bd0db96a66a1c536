"""Which cells of an experiment take the scores that are stored with its suite."""

from collections import defaultdict
from collections.abc import Callable

from reliab_cli.experiment.config.entries import DatasetEntry, MethodEntry
from reliab_cli.experiment.config.file import Experiment
from reliab_cli.experiment.config.schema import Group
from reliab_cli.experiment.config.suites import find_suite
from reliab_cli.experiment.store.baselines import StoredCell, read_stored
from reliab_cli.experiment.store.records import DatasetRecord
from reliab_cli.experiment.store.results import JobId
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.wording import listed


class Reuse:
    """`cells` are those whose method, data and splits are the suite's, at today's revision of the method."""

    def __init__(self, experiment: Experiment, refit: bool, warn: Callable[[str], None]) -> None:
        self.experiment, self.refit, self.warn = experiment, refit, warn
        self.suite = find_suite(experiment.config.suite)
        self.cells: dict[JobId, StoredCell] = {}
        self._lacking: dict[tuple[str, bool], list[str]] = defaultdict(list)

    @property
    def taken(self) -> dict[JobId, StoredCell]:
        """The cells that are not fitted. Even a refit leaves those that did not finish."""
        return {place: cell for place, cell in self.cells.items() if not (self.refit and cell.scores)}

    def needs_data(self, group: Group, spec: DatasetEntry) -> bool:
        """Baselines alone, on a set of the suite, are shown without loading or downloading it."""
        is_ours = spec.name.lower() in self.suite.datasets and spec == DatasetEntry(name=spec.name)
        is_given = spec.name in self.experiment.datasets
        only_baselines = all(self.suite.is_baseline(each) and not each.sweep for each in group.methods)
        as_stored = is_ours and not is_given and only_baselines and group.protocol == self.suite.protocol
        return self.refit or not as_stored

    def match_unloaded(self, group: Group, dataset: str) -> DatasetRecord:
        return self._marked(self._match(group, dataset, can_fit=False) or DatasetRecord(), dataset)

    def match(self, group: Group, dataset: str, record: DatasetRecord, splits_hash: str) -> DatasetRecord:
        """Returns the record with what the suite knows of the data set."""
        if (ours := self.suite.datasets.get(dataset.lower())) is None:
            return record
        if ours == {"data": record.hash, "splits": splits_hash}:
            self._match(group, dataset, can_fit=True)
            return self._marked(record, dataset)
        differing = "arrays" if record.hash != ours["data"] else "splits"
        self.warn(f"the {differing} of {dataset} are not the suite's, so its baselines are fitted here.")
        return record.model_copy(update={"unlike_suite": differing})

    def finish(self) -> None:
        """Say what the suite cannot supply."""
        config, name = self.experiment.config, self.suite.name
        for (methods, can_fit), datasets in self._lacking.items():
            remedy = "They are fitted here." if can_fit else "Add --refit to fit them here."
            self.warn(
                f"the suite {name!r} has no current scores of {methods} on {listed(datasets)}. {remedy}"
            )
        if not any(cell.scores for cell in self.taken.values()):
            return
        for metric in config.metric_names:
            if metric not in self.suite.metrics:
                raise InputError(
                    f"{self.experiment.origin}: the suite {name!r} does not store the metric {metric!r}. "
                    "Leave it out, or add --refit to fit the baselines here, which can take hours."
                )
        if config.per_label:
            self.warn("a suite stores no scores of single labels, so per_label.csv lacks its baselines.")

    def _match(self, group: Group, dataset: str, can_fit: bool) -> DatasetRecord | None:
        stored = read_stored(self.suite, dataset.lower())
        baselines: list[MethodEntry] = list(filter(self.suite.is_baseline, group.methods))
        lacking = []
        for method in baselines:
            if stored and (cell := stored.current(str(method.method))):
                self.cells[dataset, method.name] = cell
            else:
                lacking.append(method.name)
        if lacking:
            self._lacking[listed(lacking) if stored else "any baseline", can_fit].append(dataset)
        return stored.record if stored else None

    def _marked(self, record: DatasetRecord, dataset: str) -> DatasetRecord:
        informed = [method for method, sets in self.suite.informed.items() if dataset.lower() in sets]
        return record.model_copy(update={"informed": informed or None})
