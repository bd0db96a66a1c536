"""Which publications a report cites for its methods and data sets, and what is known of each."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from reliab_cli.datasets.catalogue.entries import Entry, catalogue, find_entry
from reliab_cli.experiment.config.sections import DatasetEntry, MethodEntry
from reliab_cli.experiment.store.records import DatasetRecord
from reliab_cli.experiment.store.results import Results
from reliab_cli.utils.resources import DATA_DIR

KEY_PREFIX = "reliab:"  # so that no key clashes with one of the user's own bibliography


@dataclass(frozen=True)
class Reference:
    """An entry of data/references.toml, where the fields are described."""

    authors: Sequence[str]
    year: int
    title: str = ""
    booktitle: str = ""
    journal: str = ""


@cache
def _file() -> dict[str, Any]:
    return tomllib.loads((DATA_DIR / "references.toml").read_text(encoding="utf-8"))


def known_references() -> dict[str, Reference]:
    """Return the references by their BibTeX keys."""
    return {KEY_PREFIX + key: Reference(**fields) for key, fields in _file()["references"].items()}


def method_keys(method: MethodEntry) -> list[str]:
    if method.cite:
        return [method.cite]
    return [KEY_PREFIX + key for key in _file()["methods"].get(method.method, ())]


def dataset_keys(spec: DatasetEntry, record: DatasetRecord) -> list[str]:
    entry = source_entry(spec, record)
    return [KEY_PREFIX + key for key in entry.cite] if entry else []


def dataset_records(results: Results) -> list[tuple[DatasetEntry, DatasetRecord]]:
    """Return the data sets that a run has loaded, once each whatever the noise."""
    config, stored = results.config, results.run.datasets
    records = {
        group.without_level(dataset.name): stored[dataset.name]
        for group in config.resolved_groups()
        for dataset in group.datasets
        if dataset.name in stored
    }
    return [(spec, records[spec.name]) for spec in config.dataset_specs if spec.name in records]


def source_entry(spec: DatasetEntry, record: DatasetRecord) -> Entry | None:
    """Find the benchmark that a data set is: by its arrays where the catalogue pins them, else by its size.

    The name alone does not tell, since a user's own data may have it.
    """
    if pinned := [entry for entry in catalogue().values() if record.hash in entry.fingerprints]:
        return pinned[0]
    entry = find_entry(spec.name)
    if entry is None or entry.shape is None or not record.available:
        return None
    if spec.views and not spec.path:
        return entry  # the views are part of the hash
    if record.labels is not None and record.labels < entry.shape[2] and not spec.path:
        return entry if record.instances == entry.shape[0] else None  # its rare labels were left out
    has_its_size = (record.instances, record.labels or record.classes) == entry.shape[::2]
    return entry if has_its_size and not entry.fingerprints else None
