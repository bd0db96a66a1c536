"""A file's variables in one list, each with what its name says about train and test parts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from reliab_cli.datasets.variables.values import Value, is_array

# A short mark counts only as a word of its own, or beside X or Y.
_MARK = r"_?(?:{long})(?:_?set)?_?|(?:^|_|(?<=^[xy]))(?:{short})(?:$|_|(?=(?:[xy]|data|labels?)$))"
_MARKS = {
    "train": re.compile(_MARK.format(long="train(?:ing)?", short="trn|tr|app")),
    "test": re.compile(_MARK.format(long="test(?:ing)?", short="tst|te|ts|gen")),
    "validation": re.compile(_MARK.format(long="valid(?:ation)?", short="val|va|dev")),
}


@dataclass(frozen=True)
class NamedValue:
    """name: as in the file, with a dot before a struct's field. key: in lower case, without `part`'s mark."""

    name: str
    value: Value
    part: str | None
    key: str

    @property
    def leaf(self) -> str:
        return self.key.rpartition(".")[2]

    @property
    def parent(self) -> str:
        return self.key.rpartition(".")[0]

    @cached_property
    def arrays(self) -> list[Value]:
        """Its array, or those of its cell, which may also hold their names."""
        members = self.value if isinstance(self.value, list) else [self.value]
        return [member for member in members if is_array(member)]


def key_and_part(name: str) -> tuple[str, str | None]:
    """Split X_train, Xtr, train.X or X.train into x and train."""
    words = name.lower().split(".")
    part = next((part for part, mark in _MARKS.items() if any(map(mark.search, words))), None)
    if part is not None:
        words = [_MARKS[part].sub("", word) for word in words]
    return ".".join(filter(None, words)), part


def named_values(contents: dict[str, Value], prefix: str = "") -> Iterator[NamedValue]:
    for field, value in contents.items():
        name = prefix + field
        key, part = key_and_part(name)
        if isinstance(value, dict):
            yield from named_values(value, f"{name}.")
        else:
            yield NamedValue(name, value, part, key)


def split_pair(variable: NamedValue) -> list[NamedValue]:
    """Split the cell `train` = {features, labels} into two variables. The features may be views."""
    *features, labels = variable.value
    return [
        replace(variable, value=features[0] if len(features) == 1 else features, key="x"),
        replace(variable, value=labels, key="y"),
    ]
