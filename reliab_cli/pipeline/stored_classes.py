"""Find our classes in a skops archive by their names, whichever modules held them when it was written."""

import io
import json
import zipfile
from typing import Any

from reliab_cli.methods.registry import METHODS

_SCHEMA = "schema.json"

# Every class of ours that a user's estimator can hold: the methods, and what the public functions return.
# Each name, as any release stored it, has today's module and name.
CLASSES = {
    **{method.attribute: (method.module, method.attribute) for method in METHODS.values()},
    "Model": ("reliab_cli.pipeline.model", "Model"),
    **{name: ("reliab_cli.preprocessing.vocabulary", name) for name in ("Vocabulary", "NameOverlap")},
    **{
        name: ("reliab_cli.preprocessing.encoder_features", name)
        for name in ("Embedding", "NameSimilarity", "Tokens")
    },
    "Column": ("reliab_cli.datasets.dataset", "Column"),
    "MultiLabelData": ("reliab_cli.datasets.dataset", "MultiLabelData"),
    "DistributionData": ("reliab_cli.datasets.dataset", "DistributionData"),
    "MultiViewData": ("reliab_cli.datasets.dataset", "MultiViewData"),
}


def with_current_modules(members: dict[str, bytes], content: bytes) -> bytes:
    """Rewrite a skops archive, given also as its `members`, so that it names today's modules."""
    changed = False

    def relocate(node: dict[str, Any]) -> dict[str, Any]:
        nonlocal changed
        if "__loader__" in node and str(node.get("__module__")).startswith("reliab_cli."):
            stored = node["__module__"], node.get("__class__", "")
            if (current := CLASSES.get(stored[1], stored)) != stored:
                node["__module__"], node["__class__"] = current
                changed = True
        return node

    schema = json.loads(members[_SCHEMA], object_hook=relocate)
    if not changed:
        return content
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, member in (members | {_SCHEMA: json.dumps(schema).encode()}).items():
            archive.writestr(name, member)
    return buffer.getvalue()
