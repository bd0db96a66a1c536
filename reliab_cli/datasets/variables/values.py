"""What a variable may hold."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.utils.arrays import Floats

# A numeric array of two or more axes or a sparse matrix, Texts, Unreadable, a list for a cell, or a dict
# for a struct.
Value: TypeAlias = Any


@dataclass(frozen=True)
class Texts:
    items: tuple[str, ...]


@dataclass(frozen=True)
class Unreadable:
    """what: completes "the variable holds ...", and gives the remedy."""

    what: str


def is_array(value: Value) -> bool:
    return (isinstance(value, np.ndarray) or sparse.issparse(value)) and min(value.shape) > 0


def numbers(array: Any) -> Value:
    if array.dtype.kind not in "biuf":
        return Unreadable(f"values of the type {array.dtype.name}. Save real numbers")
    return array if array.ndim > 1 else array.reshape(-1, 1)


def cell(members: list[Value]) -> Value:
    """Simplify a cell: single numbers become a vector, and single strings a list of them."""
    if len(members) == 1 and isinstance(members[0], list | dict):
        return members[0]
    if members and all(isinstance(member, Texts) and len(member.items) == 1 for member in members):
        return Texts(tuple(member.items[0] for member in members))
    if len(members) > 1 and all(isinstance(member, np.ndarray) and member.size == 1 for member in members):
        return np.array([[member.item()] for member in members])
    if members and all(isinstance(member, dict) and member.keys() == members[0].keys() for member in members):
        return {field: cell([member[field] for member in members]) for field in members[0]}
    return members


def dense(array: Any, path: Path) -> Floats:
    limits.CELLS.check(math.prod(array.shape), path)
    return np.asarray(array.toarray() if sparse.issparse(array) else array, dtype=np.float64)
