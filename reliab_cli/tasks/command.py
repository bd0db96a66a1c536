"""A method that is a program in any language. It stands behind an estimator, and so is trained like any."""

import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from scipy import sparse

from reliab_cli.methods.dependencies import Dependencies, file_version
from reliab_cli.methods.libraries import package_version, short_hash
from reliab_cli.methods.program import failure, find_program, require_program, run_program, scratch_folder
from reliab_cli.methods.program_files import ProgramFiles, find_files, is_installed
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.methods.user_code import UserCode
from reliab_cli.tasks.answers import NO_THRESHOLD, Answer, read_answer, read_ranking
from reliab_cli.tasks.exchange import OBSERVED, Exporter, label_headings, mat_bytes, write_csv_files
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Usage
from reliab_cli.utils.errors import InputError

T = TypeVar("T")
_RESERVED = ("input", "output", "seed")


@dataclass(eq=False)
class Command:
    """A config's `command`, with the files that it names, and a record of its runs in this process."""

    words: Sequence[str]
    exchange: str
    folder: Path
    files: ProgramFiles
    runs: list[Usage] = field(default_factory=list)
    inputs: dict[Path, str] = field(default_factory=dict)  # the versions of the data files, as first used

    def run(self, variables: dict[str, Any], values: dict[str, Any], read: Callable[[Path], T]) -> T:
        """Run the program on `variables`, with `values` in place of their names in braces."""
        with scratch_folder() as scratch:
            source, output = scratch / "input", scratch / f"output.{self.exchange}"
            if self.exchange == "mat":
                (source := source.with_suffix(".mat")).write_bytes(mat_bytes(variables))
            else:
                write_csv_files(variables, source)
            words = _filled(self.words, values | {"input": source.as_posix(), "output": output.as_posix()})
            self._require_unedited()
            with self.files.recording(self.inputs):
                self.runs.append(run_program(words, self.folder, scratch))
            self._require_unedited()
            if not output.is_file():
                is_told = any("{output}" in word for word in self.words)
                remedy = "It must write that file." if is_told else "Put {output} among the command's words."
                raise failure(f"{words[0]} ended without writing to {{output}}. {remedy}", scratch)
            try:
                return read(output)
            except InputError as error:
                raise failure(str(error), scratch) from error

    def rank(self, variables: dict[str, Any], values: dict[str, Any]) -> list[int]:
        """Run a selector, and return its columns, best first."""
        width, count = variables["train_data"].shape[1], variables["n_selected"]
        return self.run(variables, values, lambda path: read_ranking(path, width, count))

    def _require_unedited(self) -> None:
        """Refuse to store, under the key of the code that the run began with, the answer of other code."""
        if edited := self.files.edited():
            raise InputError(
                f"{edited[0].name} has changed since the run began, or differs on this worker. Run again."
            )


@dataclass(frozen=True)
class CommandSpec(MethodSpec):
    """A method that is given as a `command`. Its `params` and `grid` fill in names in braces."""

    command: Command
    estimator: Callable[[Command, dict[str, Any], dict[str, Any]], Any]
    files_version: str

    @classmethod
    def of_words(
        cls,
        words: Sequence[str],
        exchange: str | None,
        params: dict[str, Any],
        grid: dict[str, list[Any]],
        folder: Path,
        estimator: Any,
    ) -> Self:
        for name in [*params, *grid]:
            if name in _RESERVED:
                raise InputError(f"reliab fills in {{{name}}}. Give your parameter another name.")
            if not any(f"{{{name}}}" in word for word in words):
                raise InputError(f"the command never gets {name!r}. Put {{{name}}} among its words.")
        folder, filled = folder.resolve(), _filled(words, params)
        texts = {name: [each for each in values if isinstance(each, str)] for name, values in grid.items()}
        variants = [word for name in texts for each in texts[name] for word in _filled(filled, {name: each})]
        program = find_program(filled[0], folder)
        # The user's own program may be a script that names more. An installed one counts as a whole.
        is_own = program and not is_installed(program, folder)
        named = [*([str(program)] if is_own else []), *filled[1:], *sorted({*variants} - {*filled})]
        files = find_files(named, folder)
        versions = sorted(f"{_name(path, folder)} {version}" for path, version in files.code.items())
        version = short_hash(file_version(program) if program else "", *versions)
        command = Command(words, exchange or "mat", folder, files)
        return cls("command", params, grid, UserCode(), {}, command, estimator, version)

    def check_unknown_labels(self, method: str, dataset: str) -> None:
        """Refuse a program that would take unknown labels for absent ones."""
        if not any(OBSERVED in line for line in self.command.files.lines):
            raise InputError(
                f"{dataset} has unknown labels, which {method} would take for absent ones. Its program must "
                f"read {OBSERVED}, which marks the known ones."
            )

    def version(self) -> str:
        command = self.command
        return f"{package_version()} {short_hash(command.exchange, *command.words)} {self.files_version}"

    def import_code(self) -> None:
        self.command.runs.clear()  # each fit starts here

    def build(self, offered: dict[str, Any], setting: dict[str, Any] | None = None) -> Any:
        command, values = self.command, self.params | (setting or {})
        require_program(_filled(command.words, values)[0], command.folder)
        return self.estimator(command, values | {"seed": offered["random_state"]}, offered)

    def dependencies(self) -> Dependencies:
        command = self.command
        files = {_name(path, command.folder): version for path, version in command.inputs.items()}
        return super().dependencies() | Dependencies(files)

    def usage(self) -> Usage:
        wall, cpu, peak_mb = zip(*self.command.runs, strict=True)
        return Usage(sum(wall), sum(cpu), max(peak_mb))


class CommandClassifier(Exporter):
    """Keeps the training rows until it is asked about others, since one run of the program does both."""

    def __init__(self, command: Command, values: dict[str, Any], offered: dict[str, Any]) -> None:
        self.command, self.values = command, values
        self.takes_sparse, self.view_sizes = command.exchange == "mat", offered.get("view_sizes")
        self._last: tuple[Matrix, Answer] | None = None  # scores and predictions come from one run

    def decision_function(self, X: Matrix) -> Floats:
        return self._answer(X).scores

    def predict(self, X: Matrix) -> Bools:
        if (predictions := self._answer(X).decisions(self.Y.mean())) is None:
            raise InputError(f"{self.command.words[0]} {NO_THRESHOLD}, or give the method a cut.")
        return predictions

    def _answer(self, X: Matrix) -> Answer:
        if self._last is None or not _are_equal(self._last[0], X):
            n_rows, labels = X.shape[0], label_headings(self.Y.shape[1])
            # A square answer would not show which way round it is, so then the last row is asked twice.
            asked = X[np.r_[:n_rows, n_rows - 1]] if n_rows == len(labels) > 1 else X
            answer = self.command.run(
                self.variables(asked),
                self.values,
                lambda path: read_answer(path, labels, np.arange(asked.shape[0])),
            )
            self._last = X, answer.take(np.arange(n_rows))
        return self._last[1]


class CommandSelector:
    """Ranks the features by one run of the program."""

    def __init__(self, command: Command, values: dict[str, Any], offered: dict[str, Any]) -> None:
        self.command, self.values = command, values
        self.sizes = {name: offered[name] for name in ("view_sizes", "n_clusters", "n_selected")}

    def fit(self, X: Floats) -> Self:
        self.ranking_ = self.command.rank({"train_data": X, **self.sizes}, self.values)
        return self

    def __deepcopy__(self, memo: object) -> "CommandSelector":
        return CommandSelector(self.command, self.values, self.sizes)  # its runs are recorded in one place


class CommandLabelSelector(Exporter):
    """Ranks the features by one run of the program, which also gets the training labels."""

    def __init__(self, command: Command, values: dict[str, Any], offered: dict[str, Any]) -> None:
        self.command, self.values = command, values
        self.takes_sparse = command.exchange == "mat"
        self.view_sizes, self.count = offered["view_sizes"], offered["n_selected"]

    def fit(self, X: Matrix, Y: Ints, groups: Ints | None = None, observed: Bools | None = None) -> Self:
        variables = super().fit(X, Y, groups, observed).training_variables()
        self.ranking_ = self.command.rank(variables | {"n_selected": self.count}, self.values)
        return self


def _filled(words: Sequence[str], values: dict[str, Any]) -> list[str]:
    """Replace each {name} of `values`. Other braces stay, since MATLAB and R use them too."""

    def value_of(match: re.Match[str]) -> str:
        value = values.get(match[1], match[0])
        return value if isinstance(value, str) else json.dumps(value)

    return [re.sub(r"\{([^{}]+)\}", value_of, word) for word in words]


def _name(path: Path, folder: Path) -> str:
    """Name a file from the config's folder, so that a project can be moved with its cache."""
    is_near = len(Path(os.path.commonpath([path, folder])).parts) > 1 if path.drive == folder.drive else False
    return os.path.relpath(path, folder) if is_near else str(path)


def _are_equal(first: Any, second: Any) -> bool:
    if first.shape != second.shape:
        return False
    return not (first != second).nnz if sparse.issparse(first) else np.array_equal(first, second)
