"""The methods that `auto` may blend, and their stored form."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from reliab_cli.estimators.multilabel.auto.blending import margin_terms, probability_terms, vote_terms
from reliab_cli.estimators.multilabel.auto.fine_tuning import FineTunedEncoder
from reliab_cli.estimators.multilabel.auto.kernel_members import PlainKernelRidge, WeightedKernelRidge
from reliab_cli.estimators.multilabel.auto.rows import Blocks, Rows, TextMember
from reliab_cli.estimators.multilabel.auto.text_ridge import EmbeddingRidge, TextRidge
from reliab_cli.estimators.multilabel.auto.tree_members import ScreenedBoosting, SketchedForest
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.tuned_logistic import TunedBinaryRelevance
from reliab_cli.utils.arrays import Floats, Matrix

Params = dict[str, Any]

MANY_ROWS = 15_000
_FITTED = re.compile(r"[a-z]\w*_")
_KERNEL_RIDGES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_TEXT_RIDGES = (0.1, 0.25, 0.6, 1.5, 4.0)


class Member(NamedTuple):
    """One kind of model in the blend. An effort is a set of its parameters, such as the number of trees."""

    factory: type[MultiLabelClassifier]
    terms: Callable[[Floats], list[Floats]]  # of its scores, for their calibration
    efforts: Callable[[Workload], list[Params]]  # from the best to the cheapest
    ridges: tuple[float, ...] = ()  # to choose from, ascending
    first_ridge: int = 0  # where the search starts
    work: Callable[[Params, Workload], float] | None = None  # if it joins only as far as `FixedPlan` allows
    needs: str | None = None  # the kind of text features without which it cannot be fitted
    is_bagged: bool = False  # it has `fit_out_of_bag`, and so needs no folds


def _linear_efforts(size: Workload) -> list[Params]:
    return [{"dtype": "float32", "max_iter": steps} for steps in (100, 30)]


def _kernel_efforts(size: Workload) -> list[Params]:
    return [{"n_landmarks": count} for count in (3000, 1500, 750, 300)]


def _text_efforts(size: Workload) -> list[Params]:
    return [{"max_iter": steps} for steps in (100, 25)]


def _fine_tuning_efforts(size: Workload) -> list[Params]:
    """List the numbers of epochs. Few rows need more of them to make enough steps."""
    most = 8 if size.n_rows <= 400 else 6 if size.n_rows <= 1000 else 4 if size.n_rows <= 10_000 else 2
    return [{"n_epochs": count} for count in sorted({most, most // 2, 2, 1}, reverse=True)]


def _is_like_words(size: Workload) -> bool:
    """Tell whether the features are many, and nearly all zero."""
    return size.n_features >= 100 and size.n_entries < 0.1 * size.n_rows * size.n_features


def _forest_efforts(size: Workload) -> list[Params]:
    """List the forest's sizes. On words its trees are deep and slow, and it seldom gets much weight."""
    return [{"n_trees": count} for count in ((60, 30) if _is_like_words(size) else (100, 60, 30))]


def _boosting_efforts(size: Workload) -> list[Params]:
    """List the boosted trees' sizes. More rows support more features and more trees."""
    scales = [scale for scale in (4, 2, 1) if scale == 1 or size.n_rows >= 1000 * scale**2]
    return [
        *({"n_kept": 64 * scale**2, "n_trees": 40 * scale, "max_leaves": 4 + 4 * scale} for scale in scales),
        {"n_kept": 64, "n_trees": 20, "max_leaves": 8, "learning_rate": 0.35},
    ]


def _forest_work(effort: Params, size: Workload) -> float:
    """Count the work of one fit of the forest, in the units of `FixedPlan`."""
    n_rows, is_sparse = min(size.n_rows, 10_000), size.n_entries < 0.05 * size.n_rows * size.n_features
    values = n_rows * np.log2(n_rows + 1) * size.n_features**0.5 * (4 + min(size.n_labels, 12))
    return 5e-3 + effort["n_trees"] * (4e-4 + values * (2.5e-9 if is_sparse else 7e-9))


def _boosting_work(effort: Params, size: Workload) -> float:
    """Count the work of one fit of the boosted trees, in the units of `FixedPlan`."""
    n_kept = min(effort["n_kept"], size.n_features)
    entries = min(size.n_entries, size.n_rows * n_kept)
    tree = 1e-4 + effort["max_leaves"] * (1e-5 + n_kept * 1e-7 + size.n_rows * 2e-8) + entries * 1e-9
    return size.n_labels * (5e-3 + entries * 5e-8 + effort["n_trees"] * tree) / 4


# In the order in which a budget is spent on them. Stored models name them.
MEMBERS = {
    "embedding-ridge": Member(
        EmbeddingRidge, margin_terms, _text_efforts, _TEXT_RIDGES, 2, needs="embedding"
    ),
    "text-ridge": Member(TextRidge, margin_terms, _text_efforts, _TEXT_RIDGES, 2, needs="words"),
    "weighted-kernel": Member(WeightedKernelRidge, margin_terms, _kernel_efforts, _KERNEL_RIDGES, 2),
    "linear": Member(
        TunedBinaryRelevance,
        probability_terms,
        _linear_efforts,
        (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0),
        4,
    ),
    "forest": Member(SketchedForest, vote_terms, _forest_efforts, work=_forest_work, is_bagged=True),
    "boosted": Member(ScreenedBoosting, probability_terms, _boosting_efforts, work=_boosting_work),
    "plain-kernel": Member(PlainKernelRidge, margin_terms, _kernel_efforts),
    "fine-tuned": Member(FineTunedEncoder, probability_terms, _fine_tuning_efforts, needs="tokens"),
}


def suited_members(size: Workload, blocks: Blocks = ()) -> list[str]:
    """List the members that suit the data: those for its kinds of text features, and those for any table."""
    kinds = {block["kind"] for block in blocks}
    for_text = [name for name, member in MEMBERS.items() if member.needs in kinds]
    # On text alone these two got next to no weight, and the forest took a third of the time.
    needless = ("forest", "plain-kernel") if blocks and not blocks[0]["start"] else ()
    return for_text + [name for name in _table_members(size) if name not in needless]


def _table_members(size: Workload) -> list[str]:
    """List the members that suit the data's size and sparsity.

    With many rows the linear model comes first. If the rows are also very sparse, the forest is left out.
    On words the plain kernel gets no weight.
    """
    plain = [] if _is_like_words(size) else ["plain-kernel"]
    if size.n_rows < MANY_ROWS:
        return ["weighted-kernel", "linear", "forest", "boosted", *plain]
    if size.n_entries < 0.01 * size.n_rows * size.n_features:
        return ["linear", "boosted", "weighted-kernel"]
    return ["linear", "weighted-kernel", "boosted", "forest", *plain]


def new_member(name: str, params: Params, blocks: Blocks) -> Any:
    """Build an unfitted member. One that reads text is told where its features lie."""
    factory: Any = MEMBERS[name].factory
    return factory(**params, blocks=blocks) if issubclass(factory, TextMember) else factory(**params)


def scores_of(model: Any, X: Matrix) -> Floats:
    """Compute a fitted member's margins if it has any, or else its probabilities."""
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict_proba(X)


def as_record(model: MultiLabelClassifier) -> Params:
    """Convert a fitted member to plain values, which a model file can hold without code."""
    state = {key: value for key, value in vars(model).items() if _FITTED.fullmatch(key)}
    return {"params": model.get_params(), "state": state}


def from_record(name: str, record: Params) -> Any:
    """Rebuild a fitted member from `as_record`'s values."""
    model: Any = MEMBERS[name].factory(**record["params"])
    vars(model).update(record["state"])
    return model


def check_record(name: str, record: Params, rows: Rows, n_labels: int) -> None:
    """Raise ValueError unless the record, as read from a file, is that of a member for such rows."""
    if name not in MEMBERS or not all(map(_FITTED.fullmatch, record["state"])):
        raise ValueError(f"the member {name!r} is unknown, or holds what is no fitted attribute")
    model = from_record(name, record)
    if model.n_features_in_ != rows.seen_by(model).shape[1] or len(model.classes_) != n_labels:
        raise ValueError(f"the member {name!r} has other features or labels")
    if record["calibration"].shape != (3,) or not np.isfinite(record["calibration"]).all():
        raise ValueError(f"the member {name!r} has a wrong calibration")
    model._validate_params()
    model._check_stored()
