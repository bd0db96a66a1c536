"""Train and test rows, and seeds.

They follow from the config's seed, the data set's labels and the split's own number, and from nothing else.
Stored results rest on these very numbers: tests pin them.
"""

import hashlib
import json
import math
from dataclasses import dataclass

import numpy as np

from reliab_cli.arrays import Bools, Ints
from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.errors import InputError
from reliab_cli.experiment.config.schema import Protocol
from reliab_cli.experiment.protocols.stratification import stratified_parts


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


def make_splits(data: MultiLabelData, protocol: Protocol, seed: int) -> list[Split]:
    labels, rows = digest(data.Y), np.arange(len(data.Y))
    splits = []
    for repeat in range(protocol.repeats or 1):
        # RandomState, since NumPy promises that its stream never changes.
        random = np.random.RandomState(derive_seed("split", seed, labels, repeat))
        for fold, in_test in enumerate(_test_masks(data, protocol, random)):
            method_seed = derive_seed("method", seed, labels, repeat, fold)
            splits.append(Split(repeat, fold, rows[~in_test], rows[in_test], method_seed))
    return splits


def _test_masks(data: MultiLabelData, protocol: Protocol, random: np.random.RandomState) -> list[Bools]:
    n = len(data.Y)
    if protocol.kind == "given":
        if data.n_train is None:
            raise InputError(
                f'{data.name} has no train/test pair, which kind = "given" needs. '
                'Add test = "FILE" to the data set, or use kind = "cv".'
            )
        return [np.arange(n) >= data.n_train]
    if folds := protocol.folds:
        sizes = [n // folds + (fold < n % folds) for fold in range(folds)]
        wanted = f"{folds} folds"
    else:
        n_test = math.ceil(round(n * (protocol.test_size or 0), 9))
        sizes = [n_test, n - n_test]
        wanted = f"test_size = {protocol.test_size}"
    if min(sizes) < 1 or n - sizes[0] < 2:
        raise InputError(f"{data.name} has {n} rows, too few for {wanted}. Change the protocol.")
    if protocol.stratify:
        parts = stratified_parts(data.Y, sizes, random)
    else:
        parts = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return [parts == part for part in range(folds or 1)]
