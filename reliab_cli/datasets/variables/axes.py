"""Turn stored arrays into matrices with a row for each sample."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.variables.values import dense
from reliab_cli.utils.arrays import Floats
from reliab_cli.utils.errors import InputError

_AXES = {"rows": 0, "columns": 1}


@dataclass(frozen=True)
class Axes:
    """orientation: what the user says. rows_first: where both ways fit, the format's custom is rows."""

    path: Path
    orientation: str | None
    rows_first: bool

    def matrices(self, views: list[Any], counts: Collection[int]) -> list[Any]:
        """Turn each view into a matrix. One of `counts`, the labels' shape, is the number of samples."""
        counts = set(counts) - {1}
        if len(views) in counts and not all(counts.intersection(view.shape) for view in views):
            return [self._joined_samples(views)]
        return [self._from_triplets(self._flattened(view, counts), counts) for view in views]

    def with_classes(self, views: list[Any], n: int | None) -> list[Any]:
        """Orient the views by the classes. One orientation for the whole file settles a square view."""

        def misfits(axis: int) -> list[int]:
            count = n or views[0].shape[axis]
            return [number for number, view in enumerate(views) if view.shape[axis] != count]

        if fitting := [axis for axis in self._allowed if not misfits(axis)]:
            axis = self._only(fitting, views)
            return [_turned(view, axis) for view in views]
        if self.orientation is None and all(view.shape.count(n) == 1 for view in views):
            return [_turned(view, view.shape.index(n)) for view in views]
        axis = min(self._allowed, key=lambda axis: len(misfits(axis)))
        odd = misfits(axis)[0]
        expected = f"the classes have {n}" if n else f"view 1 has {views[0].shape[axis]}"
        raise InputError(
            f"{self.path}: view {odd + 1} has {views[odd].shape[axis]} {list(_AXES)[axis]}, but {expected} "
            f"(the views are {shapes(views)}). Every view must describe the same samples."
        )

    def with_labels(self, views: list[Any], Y: Any) -> list[Any]:
        counts = {count for count in Y.shape if all(count in view.shape for view in views)}
        fitting = [axis for axis in self._allowed if views[0].shape[axis] in counts]
        if not fitting:
            stated = f" with --orientation {self.orientation}" if self.orientation else ""
            raise InputError(
                f"{self.path}: the features are {shapes(views)} and the labels {shapes([Y])}, so they do not "
                f"have the same number of samples{stated}."
            )
        n = views[0].shape[fitting[0] if len(counts) == 1 else self._only(fitting, [*views, Y])]
        return self.with_classes(views, n)

    def labels(self, Y: Floats, n: int) -> Floats:
        """Orient the labels. A square matrix of them is taken to lie as the features do."""
        if not (fitting := [axis for axis in (0, 1) if Y.shape[axis] == n]):
            raise InputError(f"{self.path}: the labels are {shapes([Y])}, but there are {n} samples.")
        return _turned(Y, self._only(fitting if len(fitting) == 1 else self._allowed, [Y]))

    def with_width(self, views: list[Any], width: int) -> list[Any]:
        """Orient the views so that together they have `width` features."""

        def widths(axis: int) -> int:
            counts = {view.shape[-axis] for view in views}
            return sum(np.prod(view.shape) for view in views) // counts.pop() if len(counts) == 1 else 0

        if not (fitting := [axis for axis in self._allowed if widths(axis) == width]):
            raise InputError(
                f"{self.path} has no matrix with the {width} features of the training data: it has "
                f"{shapes(views)}. If they are in other variables, name those with --features."
            )
        axis = self._only(fitting, views)
        return [_turned(_flattened(view, axis), axis) for view in views]

    @property
    def _allowed(self) -> list[int]:
        return [0, 1] if self.orientation is None else [_AXES[self.orientation]]

    def _only(self, axes: list[int], matrices: list[Any]) -> int:
        if len(axes) > 1 and not self.rows_first:
            raise InputError(
                f"{self.path}: the shapes ({shapes(matrices)}) do not show whether the samples are rows or "
                "columns. State it with --orientation rows or --orientation columns "
                "(`orientation` in a config)."
            )
        return axes[0]

    def _flattened(self, view: Any, counts: set[int]) -> Any:
        if view.ndim == 2:
            return view
        if not (fitting := [axis for axis in self._allowed if not counts or view.shape[-axis] in counts]):
            raise InputError(
                f"{self.path}: neither the first nor the last axis of the {shapes([view])} array is as long "
                "as the labels. Save it with a row a sample."
            )
        return _flattened(view, self._only(fitting, [view]))

    def _joined_samples(self, members: list[Any]) -> Floats:
        if len({member.shape for member in members}) > 1:
            raise InputError(
                f"{self.path} has an array for each sample, and they differ in size ({shapes(members[:3])}, "
                "...), as bags of instances do. Save one row of features a sample."
            )
        limits.check_shape(len(members), int(np.prod(members[0].shape)), self.path, dense=True)
        rows = np.array([dense(member, self.path).ravel() for member in members])
        return _turned(rows, self._allowed[0])

    def _from_triplets(self, view: Any, counts: set[int]) -> Any:
        """Read a list of (row, column, value) from 1, as spconvert takes it, where nothing else fits."""
        n = max(counts, default=0)
        if sparse.issparse(view) or view.shape[1] != 3 or len(view) in counts or n <= 3:
            return view
        places = view[:, :2].astype(np.float64)
        if not (np.isfinite(places).all() and (places % 1 == 0).all() and places.min() >= 0):
            return view
        shape = tuple(int(last) for last in places.max(axis=0))
        if places.min() >= 1 and n in shape:
            limits.check_unoriented(shape, self.path, dense=False)
            return sparse.coo_array((view[:, 2].astype(np.float64), places.T.astype(np.int64) - 1), shape)
        if len(view) > n and 3 not in counts:
            raise InputError(
                f"{self.path}: the {shapes([view])} matrix looks like triplets of row, column and value, but "
                f"they do not count {n} samples from 1. Save the sparse matrix itself."
            )
        return view


def shapes(arrays: Sequence[Any]) -> str:
    return ", ".join(" x ".join(map(str, array.shape)) for array in arrays[:12])


def _turned(matrix: Any, sample_axis: int) -> Any:
    return matrix.T if sample_axis else matrix


def _flattened(array: Any, sample_axis: int) -> Any:
    """Flatten each sample's image row by row. The samples stay first (axis 0) or last (axis 1)."""
    if array.ndim == 2:
        return array
    return array.reshape(-1, array.shape[-1]) if sample_axis else array.reshape(len(array), -1)
