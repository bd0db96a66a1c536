"""The stored form of a model: an uncompressed zip archive of model.json and the arrays that it points to.

A built-in method is stored by its registry name, its parameters and its attributes that end in `_`.
Renaming or reshaping one of those changes the format: raise FORMAT and convert older files in `_read`.

Format 2 added `texts` and `id_name`, and format 3 `thresholds`. In format 4 each of the `columns` is a record
of its whole schema, in place of a name and a list of values, and each of the `texts` is a block of features
that states its kind. It also added `labels_per_row`, `has_many_labels` and the `card`.
"""

import json
import re
import zipfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from reliab_cli.datasets import limits
from reliab_cli.datasets.dataset import Column
from reliab_cli.datasets.encoding import DATE_PARTS
from reliab_cli.datasets.files import reading
from reliab_cli.methods import registry
from reliab_cli.pipeline.decisions import LabelsPerRow
from reliab_cli.pipeline.fitted_pipeline import FittedPipeline
from reliab_cli.pipeline.model_card import checked_card
from reliab_cli.pipeline.stored_values import Packer, Unpacker, Untrusted, is_plain, open_archive
from reliab_cli.preprocessing.text import restore_features
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.output_files import model_path
from reliab_cli.utils.shortlist import SHORTLIST_LENGTH

AnyModel = TypeVar("AnyModel")

FORMAT = 4
KIND = "reliab model"
RECORD = "model.json"

_FITTED = re.compile(r"[a-z]\w*_")
_OLD_COLUMNS = TypeAdapter(list[tuple[str, tuple[str, ...] | None]])
_NAME_OFFSET = 30  # of the first member's name in a zip archive


class ModelRecord(BaseModel):
    """model.json. The fields of the type Any hold values as `Packer` writes them."""

    kind: str = KIND
    format: int = FORMAT
    versions: dict[str, str]
    method: str
    labels: tuple[str, ...] = Field(min_length=1)
    columns: list[Column]
    sparse: bool
    fill: Any
    params: dict[str, Any] = {}
    state: dict[str, Any] = {}
    estimator: Any = None  # the whole object, if the method is not built in
    texts: list[dict[str, Any]] = []
    id_name: str | None = None
    thresholds: Any = None
    labels_per_row: LabelsPerRow = "any"
    has_many_labels: bool = False
    card: Any = None


class NewerFormat(InputError):
    """The file comes from a later release."""


def is_stored_as_arrays(method: str) -> bool:
    """Tell whether a model of this method is stored as plain arrays."""
    return method in registry.METHODS and getattr(registry.load_method(method), "_arrays", None) is not None


def check_stored_arrays(method: str, estimator: Any, n_features: int, n_labels: int) -> None:
    """Raise ValueError for a fault in the arrays that a test prediction would miss, or crash on."""
    if estimator.n_features_in_ != n_features or len(estimator.classes_) != n_labels:
        raise ValueError("its names do not match its numbers of features and labels")
    registry.load_method(method)._check_stored(estimator)


def check_storable(method: str, estimator: Any) -> None:
    """Refuse an unfitted estimator that cannot be stored, so that no time is spent on fitting it."""
    unfitted = estimator.get_params(deep=False) if is_stored_as_arrays(method) else estimator
    if not is_plain(unfitted):
        try:
            packed = (packer := Packer()).pack(unfitted)
            Unpacker(packer.members, packer.untrusted, Path(method)).unpack(packed)
        except Exception as error:  # a user's class may raise anything
            raise _not_storable(method, error) from error


def write_model(model: Any, path: Path, sample: Any, force: bool) -> list[str]:
    """Write the file, unless its copy of the model would answer the `sample` rows differently.

    Returns the types that loading it needs to be told to trust.
    """
    # With thousands of labels, the output shows only the scores of those that are set.
    top_ks = [None, SHORTLIST_LENGTH] if model.has_many_labels else [None]
    expected, packer = {top_k: model.predict(sample, top_k=top_k) for top_k in top_ks}, Packer()
    try:
        record = _record(model, packer)
        stored = record.model_dump(exclude={"columns"}) | {"columns": [c.as_record() for c in record.columns]}
        members = {RECORD: json.dumps(stored).encode(), **packer.members}
        copy = _read(dict(members), sorted(packer.untrusted), path, type(model))
        if not all(copy.predict(sample, top_k=top_k).equals(expected[top_k]) for top_k in top_ks):
            raise ValueError("a stored copy predicts differently")
    except MemoryError:
        raise
    except Exception as error:
        raise _not_storable(model.method, error) from error
    with model_path(path, force=force) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)  # undated, so equal models are equal files
    return sorted(packer.untrusted)


def read_model(path: Path, trust: Sequence[str], model_class: type[AnyModel]) -> AnyModel:
    """Open and check a model's file. The class is handed in, because its module imports this one."""
    with reading(path), path.open("rb") as file:
        start = file.read(_NAME_OFFSET + len(RECORD))
        if not (start.startswith(b"PK") and RECORD.encode().startswith(start[_NAME_OFFSET:])):
            raise InputError(f"{path} is not a reliab model. Give a file that 'reliab fit' has written.")
        content = start + file.read()
    try:
        return _read(open_archive(content), trust, path, model_class)
    except (NewerFormat, Untrusted):
        raise
    except Exception as error:  # zipfile, NumPy, skops and the estimators each have errors of their own
        raise InputError(
            f"{path} is damaged or cut off ({_cause(error)}). Copy it again, or fit the model anew."
        ) from error


def _record(model: FittedPipeline, packer: Packer) -> ModelRecord:
    record = ModelRecord(
        versions={name: metadata.version(name) for name in ("reliab-cli", "scikit-learn")},
        method=model.method,
        labels=model.label_names,
        columns=list(model.columns),
        sparse=model.is_sparse,
        fill=packer.pack(model.fill),
        texts=[
            {key: packer.pack(value) for key, value in block.as_record().items()}
            for block in model.vocabularies
        ],
        id_name=model.id_name,
        thresholds=packer.pack(model.thresholds),
        labels_per_row=model.labels_per_row,
        has_many_labels=model.has_many_labels,
        card=packer.pack(model.card),
    )
    if is_stored_as_arrays(model.method):
        params, attributes = model.estimator.get_params(deep=False), vars(model.estimator)
        record.params = {name: packer.pack(value) for name, value in params.items()}
        record.state = {name: packer.pack(attributes[name]) for name in filter(_FITTED.fullmatch, attributes)}
    else:
        record.estimator = packer.pack(model.estimator)
    return record


def _read(members: dict[str, bytes], trust: Sequence[str], path: Path, model_class: type[Any]) -> Any:
    stored = json.loads(members.pop(RECORD))
    if stored.get("kind") != KIND or type(stored.get("format")) is not int or stored["format"] < 1:
        raise ValueError(f"its {RECORD} is not that of a reliab model")
    if stored["format"] > FORMAT:
        raise NewerFormat(
            f"{path} has format {stored['format']}, but this reliab reads up to {FORMAT}. Upgrade it."
        )
    if stored["format"] < 4:
        old = _OLD_COLUMNS.validate_python(stored.get("columns"))
        stored["columns"] = [Column.of_old_model(*column) for column in old]
    record, unpacker = ModelRecord.model_validate(stored), Unpacker(members, trust, path)
    model = model_class(
        record.method,
        _built_in(record, unpacker, path) if record.estimator is None else unpacker.unpack(record.estimator),
        record.labels,
        tuple(record.columns),
        unpacker.unpack(record.fill),
        record.sparse,
        tuple(restore_features(unpacker.unpack({"dict": text})) for text in record.texts),
        record.id_name,
        thresholds=unpacker.unpack(record.thresholds),
        labels_per_row=record.labels_per_row,
        has_many_labels=record.has_many_labels,
        card=None if record.card is None else checked_card(unpacker.unpack(record.card), record.labels),
        version=record.versions.get("reliab-cli"),
    )
    limits.COLUMNS.check(max((column.size for column in model.columns), default=0), path)
    for column in model.columns:
        if column.size < 0 or not set(column.date_parts) <= DATE_PARTS.keys():
            raise ValueError(f"its column {column.name[:60]!r} is of an unknown type")
    if not (n_features := model.n_features):
        raise ValueError("it has no columns")
    if model.fill is not None and (model.fill.shape != (n_features,) or not np.isfinite(model.fill).all()):
        raise ValueError("its values for missing cells do not match its columns")
    thresholds = model.thresholds
    if thresholds is not None and (
        thresholds.shape != (len(model.label_names),) or np.isnan(thresholds).any()
    ):
        raise ValueError("its thresholds do not match its labels")
    if record.estimator is None:
        check_stored_arrays(record.method, model.estimator, n_features, len(model.label_names))
    with np.errstate(all="ignore"):
        model.predict(np.zeros((1, n_features)) if model.fill is None else model.fill[None])
    return model


def _built_in(record: ModelRecord, unpacker: Unpacker, path: Path) -> Any:
    """Rebuild a built-in estimator. The file only picks from the registry; it never names an import."""
    factory = registry.load_method(record.method) if is_stored_as_arrays(record.method) else None
    if factory is None or record.params.keys() - factory().get_params().keys():
        raise NewerFormat(
            f"{path} needs a method {record.method[:60]!r}, or a parameter of it, that this reliab lacks. "
            "Upgrade it."
        )
    estimator = factory(**{name: unpacker.unpack(value) for name, value in record.params.items()})
    estimator._validate_params()
    for name, value in record.state.items():
        if not _FITTED.fullmatch(name):
            raise ValueError(f"{name!r} is no fitted attribute")
        setattr(estimator, name, unpacker.unpack(value))
    return estimator


def _cause(error: Exception) -> str:
    if isinstance(error, zipfile.BadZipFile) and "CRC" not in str(error):
        return "its list of contents is missing or wrong"
    if isinstance(error, ValidationError):
        fault = error.errors()[0]
        return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    printable = "".join(char if char.isprintable() else " " for char in str(error))
    return printable[:200].rstrip(". ") or type(error).__name__


def _not_storable(method: str, error: Exception) -> InputError:
    return InputError(
        f"{method} cannot be stored without pickle ({_cause(error)}). Nothing was written; "
        "choose another method, or fit this one in Python."
    )
