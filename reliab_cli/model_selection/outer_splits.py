"""The protocols that split rows into training and test rows. Stored results rest on these very numbers."""

import hashlib
import json
import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.model_selection.groups import split_groups
from reliab_cli.model_selection.protocols import Protocol, Repeats
from reliab_cli.model_selection.stratification import grouped_parts, stratified_parts
from reliab_cli.numerics.label_tables import label_bytes
from reliab_cli.utils.arrays import Bools, Ints, LabelTable
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.wording import counted


@dataclass(frozen=True, eq=False)
class Split:
    repeat: int
    fold: int
    train: Ints
    test: Ints
    seed: int  # every method's random_state on this split


def derive_seed(*parts: str | int) -> int:
    """Derive a seed below 2**31, which every language's generator takes."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:4]) >> 1


def digest(array: Ints | LabelTable) -> str:
    found = hashlib.sha256(str(tuple(map(int, array.shape))).encode())
    if array.dtype == bool and array.ndim == 2:
        for block in label_bytes(array):
            found.update(block)
    else:
        found.update(np.ascontiguousarray(array, dtype="u1" if array.dtype == bool else "<i8").tobytes())
    return found.hexdigest()


class Splitting(Protocol):
    grid_wording: ClassVar[str] = "tuned on the training rows"

    def splits(self, data: MultiLabelData, seed: int) -> list[Split]:
        """Return the splits. Each depends only on the seed, the labels, the groups and its own number."""
        labels, rows = digest(data.Y), np.arange(data.n_rows)
        splits = []
        for repeat in range(self._n_repeats()):
            # RandomState, since NumPy promises that its stream never changes.
            random = np.random.RandomState(derive_seed("split", seed, labels, repeat))
            for fold, in_test in enumerate(self._test_masks(data, random)):
                method_seed = derive_seed("method", seed, labels, repeat, fold)
                train, test = rows[~in_test], rows[in_test]
                splits.append(Split(repeat, fold, train, _without_copies(data, train, test), method_seed))
        return splits

    @property
    def n_splits(self) -> int:
        return self._n_repeats()

    def _n_repeats(self) -> int:
        return int(vars(self)["repeats"])  # each kind declares it, with its own default

    def _times(self) -> str:
        return f", repeated {self._n_repeats()} times" if self._n_repeats() > 1 else ""

    @abstractmethod
    def _test_masks(self, data: MultiLabelData, random: np.random.RandomState) -> list[Bools]:
        """Return a mask of the test rows for each fold of one repeat."""


class CrossValidation(Splitting):
    kind: Literal["cv"] = "cv"
    folds: int = Field(default=10, ge=2, le=10_000)
    repeats: Repeats = 1
    stratify: bool = False

    @property
    def n_splits(self) -> int:
        return self.folds * self.repeats

    @property
    def test_to_train(self) -> float:
        return 1 / (self.folds - 1)

    def caption(self) -> str:
        return f"{'stratified ' * self.stratify}{self.folds}-fold cross-validation{self._times()}"

    def _test_masks(self, data: MultiLabelData, random: np.random.RandomState) -> list[Bools]:
        n = data.n_rows
        sizes = [n // self.folds + (fold < n % self.folds) for fold in range(self.folds)]
        parts = _parts(data, sizes, self.stratify, random, f"{self.folds} folds")
        return [parts == part for part in range(self.folds)]


class Holdout(Splitting):
    kind: Literal["holdout"] = "holdout"
    repeats: Repeats = 10
    test_size: float = Field(default=0.5, gt=0, lt=1)
    stratify: bool = False

    @property
    def test_to_train(self) -> float:
        return self.test_size / (1 - self.test_size)

    def caption(self) -> str:
        percents = f"{100 - 100 * self.test_size:.3g}/{100 * self.test_size:.3g}"
        return counted(self.repeats, f"{'stratified ' * self.stratify}random {percents} train/test split")

    def _test_masks(self, data: MultiLabelData, random: np.random.RandomState) -> list[Bools]:
        n_test = math.ceil(round(data.n_rows * self.test_size, 9))
        sizes = [n_test, data.n_rows - n_test]
        return [_parts(data, sizes, self.stratify, random, f"test_size = {self.test_size}") == 0]


class GivenSplit(Splitting):
    kind: Literal["given"] = "given"
    repeats: Repeats = 1

    def caption(self) -> str:
        return f"each data set's own train/test split{self._times()}"

    def _test_masks(self, data: MultiLabelData, random: np.random.RandomState) -> list[Bools]:
        if data.n_train is None:
            raise InputError(
                f'{data.name} has no train/test pair, which kind = "given" needs. '
                'Add test = "FILE" to the data set, or use kind = "cv".'
            )
        if data.groups is not None:
            divided = np.isin(data.groups[data.n_train :], data.groups[: data.n_train])
            if divided.any():
                raise InputError(
                    f"{data.name}: row {divided.argmax() + 1} of the test part belongs to a group that has "
                    'training rows too. Use kind = "cv" or "holdout", which keep groups whole. If the files '
                    "only happen to use the same ids, give that column to `ignore`."
                )
        return [np.arange(data.n_rows) >= data.n_train]


def _without_copies(data: MultiLabelData, train: Ints, test: Ints) -> Ints:
    """Leave out the test rows that repeat a training row. Only a split that the user made has any."""
    if data.copies is None:
        return test
    if not len(new := test[~np.isin(data.copies[test], data.copies[train])]):
        raise InputError(
            f"{data.name}: every test row is a copy of a training row. Give other test rows or, to score "
            "these all the same, --duplicates split."
        )
    return new


def _parts(
    data: MultiLabelData, sizes: list[int], stratify: bool, random: np.random.RandomState, wanted: str
) -> Ints:
    """Assign each row to one of the parts."""
    n = data.n_rows
    if min(sizes) < 1 or n - sizes[0] < 2:
        raise InputError(f"{data.name} has {n} rows, too few for {wanted}. Change the protocol.")
    Y = data.dense_labels("`stratify`") if stratify else np.zeros((n, 0), bool)
    if (groups := split_groups(data)) is not None:
        if (n_groups := groups.max() + 1) < len(sizes):
            copies = "" if data.copies is None else " The copies of a row are one group."
            raise InputError(
                f"{data.name} has {counted(int(n_groups), 'group')}, too few for {wanted}.{copies} "
                "Change the protocol."
            )
        return grouped_parts(groups, Y, sizes, random)
    if stratify:
        return stratified_parts(Y, sizes, random)
    return random.permutation(np.repeat(np.arange(len(sizes)), sizes))
