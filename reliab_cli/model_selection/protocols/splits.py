"""A split, and seeds. Stored results rest on these very numbers: tests pin them."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np

from reliab_cli.utils.arrays import Bools, Ints


@dataclass(frozen=True, eq=False)
class Split:
    repeat: int
    fold: int
    train: Ints
    test: Ints
    seed: int  # every method's random_state on this split


def derive_seed(*parts: str | int) -> int:
    """A seed below 2**31, which every language's generator takes."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:4]) >> 1


def digest(array: Ints | Bools) -> str:
    whole = np.ascontiguousarray(array, dtype="u1" if array.dtype == bool else "<i8")
    return hashlib.sha256(str(whole.shape).encode() + whole.tobytes()).hexdigest()
