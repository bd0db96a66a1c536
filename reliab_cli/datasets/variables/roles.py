"""Decide which variables of a .mat or .npz file hold the features, and which the labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import contains
from pathlib import Path

import numpy as np

from reliab_cli.datasets.files import listed, shown
from reliab_cli.datasets.variables.names import NamedValue, key_and_part, named_values, split_pair
from reliab_cli.datasets.variables.values import Texts, Unreadable, Value, is_array
from reliab_cli.utils.errors import InputError, suggestion

# In the order in which they are preferred.
FEATURE_NAMES = ("x", "data", "fea", "features", "feature", "views", "feat", "feats")
TARGET_NAMES = (
    *("y", "target", "targets", "gt", "gnd", "truth", "truelabel", "truelabels", "groundtruth"),
    *("labels", "label", "classes", "class"),
)
# Taken only if none of those is there, and if it has an axis in common with the features.
_OTHER_TARGET = re.compile(
    r"(?:true|real|ground|gt|class|logical|all|data)?_?"
    r"(?:y|l|labs?|lbls?|labels?|targets?|class(?:es)?|truth|gnds?|gts?|tags|category|categories|species)"
    r"_?(?:true|all|ids?|idx|vec|vector|matrix|\d+)?"
)
_LABEL_LIKE = re.compile(r"label|target|class|truth|gnd|candidate|^y(?:_|$)")
_LABEL_NAMES = re.compile(r"(?:class(?:es)?|labels?|targets?|tags?|categor(?:y|ies))_?(?:names?|meanings?)?")
_TEST_NAMES = {"xt", "yt"}
_NUMBERED = re.compile(r"(.*?)_?(\d{1,9})")
_NUMBERED_VIEWS = {"x", "view", "data", "fea"}


@dataclass
class Part:
    """All samples of a file, or its train or its test part, as stored."""

    path: Path
    features: list[NamedValue]
    target: Value | None = None
    train_target: Value | None = None
    label_names: list[tuple[str, ...]] = field(default_factory=list)  # lists that may name labels or classes
    notes: list[str] = field(default_factory=list)

    @property
    def views(self) -> list[Value]:
        return [array for variable in self.features for array in variable.arrays]

    def stored_names(self, count: int) -> tuple[str, ...]:
        """Find the file's own names for this many labels or classes, if it has any."""
        return next(
            (names for names in self.label_names if len(set(names) - {""}) == len(names) == count), ()
        )


@dataclass(frozen=True)
class Requested:
    """The variables that the user names, and the number of features that a model expects."""

    features: tuple[str, ...] = ()
    labels: str | None = None
    train_labels: str | None = None
    width: int | None = None


class Workspace:
    """The variables of one file."""

    def __init__(self, path: Path, contents: dict[str, Value]) -> None:
        self.path = path
        found = list(named_values(contents))
        labelled = {variable.part for variable in found if variable.leaf in TARGET_NAMES}
        if labelled == {None} and not any(variable.part == "train" for variable in found):
            # With one set of labels and no train part, ts_data or gen_data is no test part.
            found = [replace(variable, part=None, key=variable.name.lower()) for variable in found]
        self.variables: list[NamedValue] = []
        for variable in found:
            is_pair = variable.part and not variable.key and variable.part not in labelled
            is_pair = is_pair and isinstance(variable.value, list) and len(variable.value) > 1
            self.variables += split_pair(variable) if is_pair else [variable]

    def has(self, name: str) -> bool:
        return bool(_called(name, self.variables))

    def require(self, name: str) -> None:
        if not (found := _called(name, self.variables)):
            names = [variable.name for variable in self.variables]
            raise InputError(f"{self.path} has no variable {shown(name)}. {suggestion(name, names)}")
        self._refuse_unreadable(found)

    def parts(self, requested: Requested) -> list[Part]:
        """Assign the variables to one part, or to two for names such as train_data and test_data."""
        parts = [self._part(group, requested) for group in self._groups(requested.features)]
        left_out = [variable for variable in self.variables if variable.part == "validation"]
        if parts[0].features[0].part == "train" and _unclaimed(left_out):
            parts[0].notes.append(f"the validation part ({_names(left_out)}) is left out.")
        # X may be the train part, or may have the test rows in it already.
        tests = [v for v in self.variables if v.part == "test" or v.leaf in _TEST_NAMES]
        has_train = any(variable.part == "train" for variable in _unclaimed(self.variables))
        is_unread = parts[0].features[0].part is None and _unclaimed(_without(tests, parts[0].features))
        if is_unread and not has_train:
            parts[0].notes.append(
                f"only {_names(parts[0].features)} is read, not {_names(tests)}. If those are a test part, "
                "name the variables as in X_train, Y_train, X_test and Y_test."
            )
        return parts

    def only_labels(self) -> Part:
        """Find the labels in a file that --labels names."""
        target = self._target(self.variables, [])
        if not target and len(target := [v for v in self.variables if _may_be_target(v)]) != 1:
            raise self._cannot_tell("the labels. Save them alone, or as Y")
        return Part(self.path, [], target[0].value, label_names=self._label_names(target))

    def _groups(self, features: Sequence[str]) -> list[list[NamedValue]]:
        """Group the variables to look among for each part. Later ones are preferred."""
        variables = self.variables if features else _without_settings(self.variables)
        plain, *halves = ([v for v in variables if v.part == part] for part in (None, "train", "test"))
        if features:
            parts = {v.part for name in features for v in _called(name, variables, loosely=False)}
            if parts and parts != {"train", "test"}:
                return [sorted(variables, key=lambda variable: variable.part in parts)]
            halves = [half for half in halves if all(_called(name, half) for name in features)]
            return [plain + half for half in halves] or [variables]
        train_extras = _without(halves[0], _unclaimed(halves[0]))
        halves = [half for half in halves if _unclaimed(half)]
        is_whole = any(variable.arrays and variable.leaf in FEATURE_NAMES for variable in plain)
        is_complete = len(halves) == 2 or any(_best(half, TARGET_NAMES) for half in halves)
        if halves and not is_whole and (is_complete or not _unclaimed(plain)):
            return [_without(plain, _unclaimed(plain)) + half for half in halves]
        return [train_extras + plain if _unclaimed(plain) else variables]

    def _part(self, group: list[NamedValue], requested: Requested) -> Part:
        target = _called(requested.labels, group)[-1:] if requested.labels else []
        train_target = _called(requested.train_labels, group)[-1:] if requested.train_labels else []
        rest = _without(group, train_target)
        notes: list[str] = []
        if requested.features:
            features = self._requested_features(group, requested.features)
        else:
            likely_target = target or _best([v for v in rest if v.arrays], TARGET_NAMES)
            features = self._features(_without(rest, likely_target), likely_target, requested.width, notes)
        target = target or self._target(_without(rest, features), features)
        if train_target and not target:
            target = train_target
            notes.append(f"{_names(target)} has no true labels beside it, so it also stands for those.")
        if not target and requested.width is None:
            self._refuse_unreadable(_best(rest, TARGET_NAMES))
        values = [variable.value for variable in target]
        return Part(
            self.path,
            features,
            target=values if len(values) > 1 else next(iter(values), None),
            train_target=train_target[0].value if train_target else None,
            label_names=self._label_names(target),
            notes=notes,
        )

    def _requested_features(self, group: list[NamedValue], names: Sequence[str]) -> list[NamedValue]:
        features: list[NamedValue] = []
        for name in names:
            found = _called(name, group, by_key=bool(group[-1].part))
            if not (usable := [v for v in found if v.arrays and v.part == found[-1].part]):
                raise InputError(f"{self.path} has no numbers under {shown(name)}. Check --features.")
            features += _without(usable, features)
        return features

    def _features(
        self, group: list[NamedValue], target: list[NamedValue], width: int | None, notes: list[str]
    ) -> list[NamedValue]:
        group = [variable for variable in group if not _lists_widths(variable, group)]
        named = _best([variable for variable in group if variable.arrays], FEATURE_NAMES)
        numbered = _numbered([variable for variable in group if is_array(variable.value)])
        usual = [views for prefix, views in numbered.items() if prefix.rpartition(".")[2] in _NUMBERED_VIEWS]
        if len(usual) == 1 and not (named and isinstance(named[0].value, list)):
            return usual[0]
        if len(named) == 1:
            return named
        self._refuse_unreadable([] if named else _best(group, FEATURE_NAMES))
        others = _unclaimed(group) or [v for v in group if target and v.arrays and len(_sizes(v)) > 1]
        plain = [v for v in others if not v.parent and v.arrays[0].ndim == 2]
        fields = [v for v in others if v.parent.rpartition(".")[2] in FEATURE_NAMES]
        series = [views for views in _numbered(others).values() if len(views) > 1]
        for sole in (plain, others, [v for v in others if width in v.arrays[0].shape]):
            if len(sole) == 1 and not (fields or named):
                return sole
        if len(series) == 1 and not named:
            return series[0]
        target = target or self._target(_without(group, others), others)
        fitting = [v for v in fields or others if not target or _fits(target[0], [v])]
        if cells := [variable for variable in fitting if isinstance(variable.value, list)]:
            fitting = cells if len(cells) == 1 else []
        has_classes = bool(target) and len(_sizes(target[0])) == 1
        if fitting and not named and (fields or has_classes or len(fitting) == 1):
            if len(fitting) > 1:
                notes.append(f"{_names(fitting)} are taken for the views. To choose, give --features.")
            return fitting
        raise self._cannot_tell("the features. Name them with --features, and the labels with --labels")

    def _target(self, group: list[NamedValue], features: list[NamedValue]) -> list[NamedValue]:
        """Find the labels: one variable, or one for each view."""
        if features:
            beside = [v for v in group if v.parent == features[0].parent and v.part == features[0].part]
            if found := _best([variable for variable in beside if variable.arrays], TARGET_NAMES):
                return found[-1:]
        fitting = [v for v in group if _may_be_target(v) and (not features or _fits(v, features))]
        if found := _best(fitting, TARGET_NAMES):
            return found
        found = [variable for variable in fitting if _OTHER_TARGET.fullmatch(variable.leaf)]
        found = [variable for variable in found if variable.arrays] or found
        return found if len(found) == 1 or list(_numbered(found).values()) == [found] else []

    def _label_names(self, target: list[NamedValue]) -> list[tuple[str, ...]]:
        return [
            variable.value.items
            for variable in _without(self.variables, target)
            if isinstance(variable.value, Texts) and _LABEL_NAMES.fullmatch(variable.leaf)
        ]

    def _refuse_unreadable(self, variables: list[NamedValue]) -> None:
        for variable in variables:
            if isinstance(variable.value, Unreadable):
                raise InputError(f"{self.path}: {shown(variable.name)} holds {variable.value.what}.")

    def _cannot_tell(self, what: str) -> InputError:
        numeric = [variable for variable in self.variables if variable.arrays]
        if not numeric:
            self._refuse_unreadable(self.variables)
        return InputError(
            f"{self.path}: among its numeric variables ({_names(numeric) or 'none'}), cannot tell which hold "
            f"{what}."
        )


def _names(variables: list[NamedValue]) -> str:
    return listed(list(dict.fromkeys(variable.name for variable in variables)), 12)


def _without(variables: list[NamedValue], taken: list[NamedValue]) -> list[NamedValue]:
    identities = set(map(id, taken))
    return [variable for variable in variables if id(variable) not in identities]


def _lists_widths(variable: NamedValue, others: list[NamedValue]) -> bool:
    """Tell whether it holds the widths of a cell's views, as `features` does in the files of UGRFS."""
    value = variable.value
    if not isinstance(value, np.ndarray):
        return False
    cells = (other.arrays for other in others if isinstance(other.value, list))
    return any(
        value.size == len(views) and all(map(contains, (view.shape for view in views), value.flat))
        for views in cells
    )


def _without_settings(variables: list[NamedValue]) -> list[NamedValue]:
    """Leave out a struct of settings, whose field x or data shares no length with the labels."""
    targets = [v for v in variables if "." not in v.name and v.arrays and v.leaf in TARGET_NAMES]
    return [
        variable
        for variable in variables
        if "." not in variable.name
        or not variable.arrays
        or (_fits(variable, targets) if targets else _sizes(variable))
    ]


def _called(
    name: str, variables: list[NamedValue], *, loosely: bool = True, by_key: bool = False
) -> list[NamedValue]:
    """Find the variable of that name, or that struct's fields. Loosely, train_data matches test_data."""

    def within(spelt: str, wanted: str) -> bool:
        return f".{wanted}." in f".{spelt}."

    key = key_and_part(name)[0]
    same_key = [v for v in variables if loosely and key and within(v.key, key)]
    return (
        (same_key if by_key else [])
        or [variable for variable in variables if variable.name == name]
        or [variable for variable in variables if within(variable.name.lower(), name.lower())]
        or same_key
    )


def _rank(variable: NamedValue, names: Sequence[str]) -> int:
    return names.index(variable.leaf) if variable.leaf in names else len(names)


def _best(variables: list[NamedValue], names: Sequence[str]) -> list[NamedValue]:
    """Pick the variables with the most usual of these names; several only as one field of many structs."""

    def order(variable: NamedValue) -> tuple[int, bool, int]:
        is_plain = bool(variable.arrays) and variable.arrays[0].ndim == 2
        return variable.key.count("."), not is_plain, _rank(variable, names)

    known = {variable.key: variable for variable in variables if variable.leaf in names}.values()
    return [variable for variable in known if order(variable) == min(map(order, known))]


def _numbered(variables: list[NamedValue]) -> dict[str, list[NamedValue]]:
    """Group variables such as X1 and X2, in the order of their numbers, by what stands before those."""
    matches = [(match, variable) for variable in variables if (match := _NUMBERED.fullmatch(variable.key))]
    series: dict[str, list[NamedValue]] = {}
    for match, variable in sorted(matches, key=lambda pair: int(pair[0][2])):
        series.setdefault(match[1], []).append(variable)
    return series


def _unclaimed(variables: list[NamedValue]) -> list[NamedValue]:
    """List the matrices and cells that could be features: their names say nothing of labels."""
    return [
        variable
        for variable in variables
        if variable.arrays
        and (isinstance(variable.value, list) or len(_sizes(variable)) > 1 or variable.leaf in FEATURE_NAMES)
        and not (_LABEL_LIKE.search(variable.leaf) or _OTHER_TARGET.fullmatch(variable.leaf))
    ]


def _may_be_target(variable: NamedValue) -> bool:
    return isinstance(variable.value, list) or bool(_sizes(variable))


def _sizes(variable: NamedValue) -> list[int]:
    """List the lengths, of which one may be the number of samples."""
    value = variable.value
    if isinstance(value, Texts):
        sizes = [len(value.items)]
    else:
        sizes = list(variable.arrays[0].shape) if variable.arrays else []
    return [size for size in sizes if size > 1]


def _fits(target: NamedValue, features: list[NamedValue]) -> bool:
    def lengths(variable: NamedValue) -> set[int]:
        return {*_sizes(variable), len(variable.value) if isinstance(variable.value, list) else 1} - {1}

    return any(lengths(target) & lengths(variable) for variable in features)
