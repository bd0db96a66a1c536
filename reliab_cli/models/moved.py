"""Modules that have moved since a release, under whose old names skops may have stored a user's objects."""

import io
import json
import zipfile
from typing import Any

from reliab_cli.methods.code_version import PACKAGE

_SCHEMA = "schema.json"


def _into(old: str, new: str, names: str) -> dict[str, str]:
    return {f"{old}.{name}": f"{new}.{name}" for name in names.split()}


# Only those with a class or a function that an estimator can hold, or that a public function returns.
_MOVED = {
    "experiment.model": "models.model",
    "multilabel.importance": "multilabel.common.spreading",
    "multilabel.synthetic": "importance.synthetic",
    **_into("experiment", "models", "classifying imputation"),
    **_into(
        "multilabel", "multilabel.common", "base base_learner chains kernel_features scaling sharing tuning"
    ),
    **_into("multiview", "multiview.common", "base choosing projections protocol pseudolabels reweighting"),
    **_into("numerics", "numerics.weka", "bfgs line_search logistic standardise"),
}
MOVED = {f"{PACKAGE}.{old}": f"{PACKAGE}.{new}" for old, new in _MOVED.items()}


def current_name(type_name: str) -> str:
    module, dot, name = type_name.rpartition(".")
    return MOVED.get(module, module) + dot + name


def with_current_names(members: dict[str, bytes], content: bytes) -> bytes:
    """A skops archive, given also as its `members`, that names today's modules."""
    moved = False

    def rename(node: dict[str, Any]) -> dict[str, Any]:
        nonlocal moved
        if "__loader__" in node and node.get("__module__") in MOVED:
            node["__module__"], moved = MOVED[node["__module__"]], True
        return node

    schema = json.loads(members[_SCHEMA], object_hook=rename)
    if not moved:
        return content
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, member in (members | {_SCHEMA: json.dumps(schema).encode()}).items():
            archive.writestr(name, member)
    return buffer.getvalue()
