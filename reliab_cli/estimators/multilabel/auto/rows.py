"""The rows as each of `auto`'s members sees them, where some of their columns come from text."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from scipy import sparse

from reliab_cli.numerics.sparse_rows import column_range, side_by_side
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
        others = [span(block) for block in self.blocks if block["kind"] != "words"]
        starts, stops = [0, *(each.stop for each in others)], [each.start for each in others]
        spans = zip(starts, [*stops, self.whole.shape[1]], strict=True)
        kept = [column_range(self.whole, slice(start, stop)) for start, stop in spans if start < stop]
        # Members need a column, even if the texts are punctuation alone.
        return self.whole if not kept else kept[0] if len(kept) == 1 else side_by_side(kept)

    def seen_by(self, member: Any) -> sparse.csr_array:
        return self.whole if isinstance(member, TextMember) else self.table

    def name_matches(self, rows: Ints | None = None) -> list[Floats]:
        """Return how well these rows' texts match each label's name: an (n, q) array for each measure."""
        parts = (column_range(self.whole, span(block)) for block in of_kind(self.blocks, *NAME_KINDS))
        return [(part if rows is None else part[rows]).toarray() for part in parts]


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
