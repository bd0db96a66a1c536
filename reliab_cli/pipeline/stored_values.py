"""An estimator's values as JSON that points to the members of a zip archive, and the way back.

Plain values are numbers, text, lists, tuples, dicts, arrays, CSR arrays and bytes, which are a network's
weights as safetensors. Anything else goes to skops.
"""

import io
import warnings
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.pipeline.stored_classes import with_current_modules
from reliab_cli.utils.errors import InputError

_NUMBERS = "biuf"


def open_archive(content: bytes) -> dict[str, bytes]:
    """Read an archive's members. Compressed ones are refused, since they could unpack to any size."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        compressed = any(member.compress_type != zipfile.ZIP_STORED for member in members)
        if compressed or sum(member.file_size for member in members) > len(content):
            raise ValueError("it is compressed or overstates its size, which a model file never does")
        return {member.filename: archive.read(member) for member in members}


def is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(is_plain, value))
    if type(value) is dict:
        return all(isinstance(key, str) and is_plain(item) for key, item in value.items())
    if type(value) in (np.ndarray, sparse.csr_array):
        return value.dtype.kind in _NUMBERS
    return value is None or isinstance(value, str | bytes | int | float | np.bool_ | np.integer | np.floating)


class Packer:
    """Collects `members`, and the `untrusted` types that skops will not load unless it is told to."""

    def __init__(self) -> None:
        self.members: dict[str, bytes] = {}
        self.untrusted: set[str] = set()

    def pack(self, value: Any) -> Any:
        if not is_plain(value):
            import skops.io  # imports all of scikit-learn

            content = skops.io.dumps(value)
            self.untrusted.update(skops.io.get_untrusted_types(data=content))
            return {"skops": self._add(content, "skops")}
        if isinstance(value, np.ndarray):
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            return {"array": self._add(buffer.getvalue(), "npy")}
        if isinstance(value, bytes):
            return {"bytes": self._add(value, "safetensors")}
        if isinstance(value, sparse.csr_array):
            return {"csr": self.pack([value.data, value.indices, value.indptr, list(value.shape)])}
        if isinstance(value, dict):
            return {"dict": {key: self.pack(item) for key, item in value.items()}}
        if isinstance(value, list | tuple):
            items = [self.pack(item) for item in value]
            return items if isinstance(value, list) else {"tuple": items}
        return value.item() if isinstance(value, np.generic) else value

    def _add(self, content: bytes, suffix: str) -> str:
        name = f"{len(self.members)}.{suffix}"
        self.members[name] = content
        return name


class Untrusted(InputError):
    """The file is sound as far as known, but loading it could run code."""


class Unpacker:
    """Hands out each member once, so that a file cannot multiply its size by pointing to one many times."""

    def __init__(self, members: dict[str, bytes], trust: Iterable[str], path: Path) -> None:
        self.members, self.trust = members, sorted(trust)
        needed: set[str] = set()
        for name, content in members.items():
            if name.endswith(".skops"):
                import skops.io

                members[name] = with_current_modules(open_archive(content), content)
                needed.update(skops.io.get_untrusted_types(data=members[name]))
        if lacking := sorted(needed.difference(self.trust)):
            raise Untrusted(
                f"{path} holds types that could run code when loaded. Only if you trust whoever made the "
                f"file, allow them with: {trust_options(lacking)}"
            )

    def unpack(self, value: Any) -> Any:
        match value:
            case list():
                # Most items are the words of a vocabulary.
                return [item if isinstance(item, str) else self.unpack(item) for item in value]
            case {"tuple": list(items)}:
                return tuple(self.unpack(items))
            case {"dict": dict(items)}:
                return {key: self.unpack(item) for key, item in items.items()}
            case {"array": str(name)}:
                return self._array(name)
            case {"bytes": str(name)}:
                return self._take(name)
            case {"csr": list(parts)}:
                return _csr(*self.unpack(parts))
            case {"skops": str(name)} if name.endswith(".skops"):
                import skops.io

                return skops.io.loads(self._take(name), trusted=self.trust)
            case dict():
                raise ValueError("it holds a value of an unknown kind")
        return value

    def _take(self, name: str) -> bytes:
        if name not in self.members:
            raise ValueError(f"the member {name!r} is missing")
        return self.members.pop(name)

    def _array(self, name: str) -> np.ndarray:
        with warnings.catch_warnings(action="error"):
            array = np.lib.format.read_array(io.BytesIO(self._take(name)), allow_pickle=False)
        if array.dtype.kind not in _NUMBERS:
            raise ValueError(f"the member {name!r} holds no numbers")
        return array


def _csr(data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, shape: list[int]) -> sparse.csr_array:
    # SciPy's compiled routines trust the indices, and its own check skips a matrix that claims to be empty.
    if indices.dtype.kind != "i" or indptr.dtype.kind != "i" or (indptr[1:] < indptr[:-1]).any():
        raise ValueError("a sparse array has impossible indices")
    matrix = sparse.csr_array((data, indices, indptr), shape=tuple(shape))
    matrix.check_format(full_check=True)
    return matrix


def trust_options(types: Iterable[str]) -> str:
    """Write the --trust options for pasting. A name that a shell would act on becomes "?"."""
    names = (name if name.replace(".", "_").isidentifier() else "?" for name in types)
    return " ".join(f"--trust {name}" for name in names)
