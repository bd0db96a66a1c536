"""Which baselines of an experiment take the scores that are stored with its suite."""

from collections import defaultdict
from collections.abc import Callable

from reliab_cli.experiment.config.file import Experiment
from reliab_cli.experiment.config.sections import DatasetEntry
from reliab_cli.experiment.config.suites import find_suite
from reliab_cli.experiment.config.top_level import Group
from reliab_cli.experiment.store.baselines import StoredBaseline, read_stored
from reliab_cli.experiment.store.records import DatasetRecord
from reliab_cli.experiment.store.results import JobId
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.wording import listed


class Reuse:
    """Matches an experiment with its suite.

    baselines: the stored scores, by data set and method, whose data, splits and revision are this run's.
    """

    def __init__(self, experiment: Experiment, refit: bool, warn: Callable[[str], None]) -> None:
        self.experiment, self.refit, self.warn = experiment, refit, warn
        self.suite = find_suite(experiment.config.suite)
        self.baselines: dict[JobId, StoredBaseline] = {}
        self._lacking: dict[tuple[str, bool], list[str]] = defaultdict(list)

    @property
    def taken(self) -> dict[JobId, StoredBaseline]:
        """Get the stored scores that replace fits. Under --refit, only unfinished baselines have any."""
        return {
            place: baseline
            for place, baseline in self.baselines.items()
            if not (self.refit and baseline.scores)
        }

    def needs_data(self, group: Group, spec: DatasetEntry) -> bool:
        """Tell whether a data set must be loaded. One of the suite's with only baselines to show need not."""
        is_ours = spec.name.lower() in self.suite.datasets and spec == DatasetEntry(name=spec.name)
        is_given = spec.name in self.experiment.datasets
        only_baselines = all(self.suite.is_baseline(each) and not each.sweep for each in group.methods)
        as_stored = is_ours and not is_given and only_baselines and group.protocol == self.suite.protocol
        return self.refit or not as_stored

    def match_unloaded(self, group: Group, dataset: str) -> DatasetRecord:
        return self._marked(self._match(group, dataset, can_fit=False) or DatasetRecord(), dataset)

    def match(self, group: Group, dataset: str, record: DatasetRecord, splits_hash: str) -> DatasetRecord:
        """Use the stored scores if the arrays and splits are the suite's, and return the updated record."""
        if (ours := self.suite.datasets.get(dataset.lower())) is None:
            return record
        if ours == {"data": record.hash, "splits": splits_hash}:
            self._match(group, dataset, can_fit=True)
            return self._marked(record, dataset)
        differing = "arrays" if record.hash != ours["data"] else "splits"
        self.warn(f"the {differing} of {dataset} are not the suite's, so its baselines are fitted here.")
        return record.model_copy(update={"unlike_suite": differing})

    def finish(self) -> None:
        """Warn of scores that the suite lacks, and refuse a metric that it does not store."""
        config, name = self.experiment.config, self.suite.name
        for (methods, can_fit), datasets in self._lacking.items():
            remedy = "They are fitted here." if can_fit else "Add --refit to fit them here."
            self.warn(
                f"the suite {name!r} has no current scores of {methods} on {listed(datasets)}. {remedy}"
            )
        if not any(baseline.scores for baseline in self.taken.values()):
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
        methods = [method for method in group.methods if self.suite.is_baseline(method)]
        lacking = []
        for method in methods:
            if stored and (baseline := stored.current(str(method.method))):
                self.baselines[dataset, method.name] = baseline
            else:
                lacking.append(method.name)
        if lacking:
            self._lacking[listed(lacking) if stored else "any baseline", can_fit].append(dataset)
        return stored.record if stored else None

    def _marked(self, record: DatasetRecord, dataset: str) -> DatasetRecord:
        informed = [method for method, sets in self.suite.informed.items() if dataset.lower() in sets]
        return record.model_copy(update={"informed": informed or None})
