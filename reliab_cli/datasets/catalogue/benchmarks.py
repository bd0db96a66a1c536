"""Load a catalogue entry: find its files, and apply its definition to them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from reliab_cli.datasets.cache import cached
from reliab_cli.datasets.catalogue import rcv1
from reliab_cli.datasets.catalogue.download import download, download_folder
from reliab_cli.datasets.catalogue.entries import Entry, NotAvailable
from reliab_cli.datasets.dataset import Dataset, MultiLabelData, MultiViewData
from reliab_cli.datasets.files import sha256, unpacked_name
from reliab_cli.datasets.multilabel_tables import multilabel_data
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.formats import TableFormat, find_format, formats_by_suffix, read_table
from reliab_cli.datasets.table import Table
from reliab_cli.datasets.user_files import load_files, read_arrays
from reliab_cli.datasets.views import keep_views
from reliab_cli.utils.arrays import Floats
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.resources import DATA_DIR


def locate(entry: Entry, data_dir: Path | None) -> tuple[str, list[Path]]:
    """Say where the entry comes from, and list its files if they are on this machine."""
    originals = [file.name for file in entry.files]
    places = [
        ("bundled", DATA_DIR / entry.task, entry.bundled),
        ("cached", download_folder(entry), originals),
    ]
    if data_dir is not None:
        if not data_dir.is_dir():
            raise InputError(f"The data folder {data_dir} does not exist. Check --data-dir and RELIAB_DATA.")
        folder = data_dir / entry.subfolder
        if not entry.available and (own := _own_copy(entry, folder)):
            return "data folder", own
        places[:0] = [("data folder", folder, entry.converted), ("data folder", folder, originals)]
    for place, folder, names in places:
        with suppress(PermissionError):  # such as a cache under another user's HOME
            if names and all((folder / name).is_file() for name in names):
                return place, [folder / name for name in names]
    return "download" if entry.available else "not available", []


def fetch(entry: Entry, data_dir: Path | None) -> list[Path]:
    """Return the entry's files, and download them if need be."""
    place, paths = locate(entry, data_dir)
    if place == "not available":
        forms = "ARFF with its XML, or .mat" if entry.kind is MultiLabelData else ".mat, or one CSV a view"
        raise NotAvailable(
            f"{entry.name} is not available: no public copy is known. If you have it, put your copy "
            f"({forms}) in DIR/{entry.subfolder}/ and give --data-dir DIR."
        )
    return download(entry) if place in {"cached", "download"} else paths


def load_benchmark(entry: Entry, data_dir: Path | None) -> Dataset:
    paths = fetch(entry, data_dir)
    if not entry.available:
        return load_files(paths[:1], task=entry.task, test=paths[1] if len(paths) == 2 else None)
    return cached(paths, entry, lambda: _parse(entry, paths))


def _own_copy(entry: Entry, folder: Path) -> list[Path]:
    """Find the user's copy of a set that is not public: a file, a train and a test file, or views."""
    # A name that fits several formats, such as README.txt, is not taken for data.
    formats = {path: found[0] for path in folder.glob("[!.]*") if len(found := formats_by_suffix(path)) == 1}
    paths = sorted(formats)
    are_tables = all(isinstance(found, TableFormat) for found in formats.values())
    if len(paths) > 1 and entry.kind is MultiViewData and are_tables:
        return [folder]
    if len(paths) <= 1:
        return paths
    parts = [unpacked_name(path).stem.lower() for path in paths]
    if len(paths) == 2 and parts[0].endswith("test") and parts[1].endswith("train"):
        return paths[::-1]
    raise InputError(f"{folder} holds {len(paths)} data files. Keep one, or a -train and a -test file.")


def _parse(entry: Entry, paths: list[Path]) -> Dataset:
    checksums = {file.name: file.sha256 for file in entry.files}
    changed = [
        path
        for path in paths
        if path.name in checksums and DATA_DIR not in path.parents and sha256(path) != checksums[path.name]
    ]
    for path in changed:
        if _checked_reader(entry, path):
            raise InputError(
                f"{path} does not have the catalogue's checksum, and a file of this format is not opened "
                f"without it. Remove it and run `reliab data fetch {entry.name}`."
            )
    data = _multilabel(entry, paths) if entry.kind is MultiLabelData else _from_arrays(entry, paths[0])
    notes = [f"{path.name} is not the catalogue's copy: its checksum differs." for path in changed]
    return replace(data, notes=(*data.notes, *notes))


def _checked_reader(entry: Entry, path: Path) -> Callable[[Path], Table] | None:
    is_original = entry.reader and any(path.name == file.name for file in entry.files)
    return resolve_name(entry.reader) if is_original and not _is_label_file(path) else None


def _is_label_file(path: Path) -> bool:
    return path.suffix == ".xml"


def _read_arrays(entry: Entry, path: Path) -> Dataset | None:
    found = find_format(path) if formats_by_suffix(path) else None
    if found is None or isinstance(found, TableFormat):
        return None
    return read_arrays(path, found, ReadOptions(task=entry.task))


def _multilabel(entry: Entry, paths: list[Path]) -> Dataset:
    if arrays := _read_arrays(entry, paths[0]):
        return arrays
    xml = next(filter(_is_label_file, paths), None)
    train, *test = (
        reader(path) if (reader := _checked_reader(entry, path)) else read_table(path, ReadOptions())
        for path in paths
        if path != xml
    )
    data = multilabel_data(train, xml or entry.labels, *test)
    # That medical and llog carry a wrong -C is settled here, and nothing that a user need act on.
    data = replace(data, notes=(), remarks=data.notes, column_types=())
    if entry.top_features is None or entry.shifted_rows is None:
        return data
    if entry.repaired:
        return rcv1.keep_heaviest(rcv1.undo_shift(data, entry.shifted_rows, entry.shift), entry.top_features)
    strayed = set(data.feature_names[-entry.shift :])
    data = rcv1.keep_heaviest(data, entry.top_features)
    note = (
        f"in rows {entry.shifted_rows[0] + 1} to {entry.shifted_rows[1]} the labels are shifted to the left "
        f"by {entry.shift}, as in the copy that matches the paper, and shifted label columns make up "
        f"{len(strayed.intersection(data.feature_names))} of the {entry.top_features} features. "
        f"Use {entry.name}-repaired unless you compare with published figures."
    )
    return replace(data, notes=(note,))


def _from_arrays(entry: Entry, path: Path) -> Dataset:
    data = _read_arrays(entry, path)
    assert data is not None
    if isinstance(data, MultiLabelData):
        return replace(data, column_types=())
    if entry.views or entry.view_names:
        kept = entry.views or range(len(entry.view_names))
        if len(data.view_sizes) <= max(kept):
            raise InputError(
                f"{path} has too few views to be {entry.name}. Remove it, or load it by its path."
            )
        data = keep_views(data, kept, entry.view_names or [data.view_names[view] for view in kept])
    return replace(data, X=_as_bundled(data.X)) if entry.rounded else data


def _as_bundled(X: Floats) -> Floats:
    """Round as mvlearn's copy of mfeat is rounded, so that every copy gives the same results."""
    distinct, inverse = np.unique(X, return_inverse=True)
    rounded = [float(f"{value:.5g}" if abs(value) >= 1e-4 else f"{value:.3g}") for value in distinct.tolist()]
    return np.array(rounded)[inverse].reshape(X.shape)
