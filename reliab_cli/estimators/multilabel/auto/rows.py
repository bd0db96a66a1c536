"""The rows as each of `auto`'s members sees them, where some of their columns come from text."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.utils.arrays import Floats, Ints

# Each block of text features has a `kind`, and the `start` and the `stop` of its columns.
Blocks = Sequence[dict[str, Any]]

NAME_KINDS = ("name-words", "name-characters", "name-embedding")  # these have a column for each label


class TextMember:
    """The mixin of a member that takes all columns, and finds its own by its parameter `blocks`."""

    blocks: Blocks


class Rows:
    """A matrix of features with the places of its blocks of text features, if it has any."""

    def __init__(self, whole: sparse.csr_array, blocks: Blocks) -> None:
        self.whole, self.blocks = whole, blocks

    @cached_property
    def table(self) -> sparse.csr_array:
        """Select the words, and the columns that are not text. N-grams would make the trees slow."""
        if not self.blocks:
            return self.whole
        kept = np.ones(self.whole.shape[1], np.bool_)
        for block in self.blocks:
            kept[span(block)] = block["kind"] == "words"
        # Members need a column, even if the texts are punctuation alone.
        return self.whole[:, np.flatnonzero(kept)] if kept.any() else self.whole

    def seen_by(self, member: Any) -> sparse.csr_array:
        return self.whole if isinstance(member, TextMember) else self.table

    def name_matches(self, rows: Ints | slice = slice(None)) -> list[Floats]:
        """Return how well these rows' texts match each label's name: an (n, q) array for each measure."""
        return [self.whole[:, span(block)][rows].toarray() for block in of_kind(self.blocks, *NAME_KINDS)]


def span(block: dict[str, Any]) -> slice:
    return slice(block["start"], block["stop"])


def of_kind(blocks: Blocks, *kinds: str) -> list[dict[str, Any]]:
    return [block for block in blocks if block["kind"] in kinds]


def check_blocks(blocks: Blocks, n_features: int, n_labels: int) -> None:
    """Raise ValueError unless the blocks lie in order within the features."""
    bounds = [0, *(block[end] for block in blocks for end in ("start", "stop")), n_features]
    widths = {block["stop"] - block["start"] for block in of_kind(blocks, *NAME_KINDS)}
    if bounds != sorted(bounds) or widths - {n_labels}:
        raise ValueError("the blocks of text features do not match the features and the labels")
