"""fastText's lines: the words that start with __label__ are the tags, and the others are the text."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from reliab_cli.datasets import limits
from reliab_cli.datasets.files import open_lines
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.table import Table, text_column

_PREFIX = "__label__"


def read_blocks(path: Path, options: ReadOptions, size: int | None) -> Iterator[Table]:
    """Read tables with the columns `text` and `labels`. A model's only text is found under its own name."""
    name = options.text[0] if options.schema is not None and len(options.text) == 1 else "text"
    with open_lines(path, options.encoding, streamed=size is not None) as (lines, n_lines):
        limits.CELLS.check(2 * n_lines, path)
        filled = ((number, *_split(line)) for number, line in enumerate(lines, 1) if line.strip())
        while block := list(islice(filled, size)):
            numbers, texts, tags = zip(*block, strict=True)
            (text, text_codes), (labels, label_codes) = text_column(name, texts), text_column("labels", tags)
            yield Table(
                path, (text, labels), np.column_stack([text_codes, label_codes]), np.array(numbers), gaps=()
            )


def _split(line: str) -> tuple[str, str]:
    words = line.split()
    tags = [word.removeprefix(_PREFIX).rstrip(",") for word in words if word.startswith(_PREFIX)]
    return " ".join(word for word in words if not word.startswith(_PREFIX)), json.dumps(tags) if tags else ""
