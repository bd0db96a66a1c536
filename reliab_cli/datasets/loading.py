"""From a catalogue name or a path to a data set. (Signatures first; the readers follow.)"""

from collections.abc import Sequence
from pathlib import Path

from reliab_cli.arrays import Matrix
from reliab_cli.datasets.catalogue import NotAvailable
from reliab_cli.datasets.model import Column, Dataset

__all__ = ["NotAvailable", "dataset_name", "load_dataset", "load_features"]


def load_dataset(
    source: str | Path | Sequence[str | Path],
    *,
    task: str | None = None,
    name: str | None = None,
    labels: str | Path | int | Sequence[str] | None = None,
    test: str | Path | None = None,
    encoding: str | None = None,
    data_dir: str | Path | None = None,
    orientation: str | None = None,
) -> Dataset:
    """Read a catalogue name (a str), a file, a folder of views or a list of files (one CSV a view).

    `labels`, `encoding` and `orientation` apply to files only. Nothing is printed: show `.notes`.
    """
    raise NotImplementedError


def dataset_name(source: str | Path | Sequence[str | Path]) -> str:
    """The name that `load_dataset` gives when it is told none."""
    raise NotImplementedError


def load_features(
    source: str | Path,
    columns: Sequence[Column],
    *,
    encoding: str | None = None,
    data_dir: str | Path | None = None,
    orientation: str | None = None,
) -> Matrix:
    """The rows of a file, labelled or not, encoded by `MultiLabelData.columns` of the training data."""
    raise NotImplementedError
