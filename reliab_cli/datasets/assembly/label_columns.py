"""Which columns of a table are labels: by name, by count, or as a MULAN file says."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from reliab_cli.datasets.assembly.doubts import looks_like_tags, typed
from reliab_cli.datasets.files import check_file, format_of, listed, reading, set_name, unpacked_name
from reliab_cli.datasets.options import Labels
from reliab_cli.datasets.table import Table, find_names
from reliab_cli.utils.errors import InputError, suggestion


def xml_beside(path: Path) -> Path | None:
    """The label file of x.arff, x.arff.gz, x-train.arff and x-sparse.arff: x.xml, in any letter case."""
    stems = [unpacked_name(path).stem, set_name(path), set_name(path).replace("-sparse", "")]
    present = sorted(path.parent.glob("*.[xX][mM][lL]"))
    found = find_names([f"{stem}.xml" for stem in stems], [file.name for file in present])
    return next((present[position] for position in found if position is not None), None)


def read_label_names(path: Path) -> tuple[str, ...]:
    """The names in a MULAN label file, with or without its namespace; nested labels count like others."""
    check_file(path)
    with reading(path):
        content = path.read_bytes().lstrip()
    try:
        root = ElementTree.fromstring(content)
    except DefusedXmlException as error:
        raise InputError(
            f"{path} declares XML entities, which are not allowed. Write the names out and drop the DOCTYPE."
        ) from error
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{path} is not well-formed XML ({error}). It should be UTF-8 and look like "
            '<labels><label name="a"/><label name="b &amp; c"/></labels>.'
        ) from error
    names = [node.get("name") for node in root.iter() if node.tag.rpartition("}")[2].lower() == "label"]
    if not names or None in names:
        raise InputError(f'{path} must name each label as <label name="..."/>, and at least one.')
    return tuple(names)


def named_columns(table: Table, names: Sequence[str], source: Path | str) -> list[int]:
    positions = find_names(names, table.names)
    if absent := [name for name, position in zip(names, positions, strict=True) if position is None]:
        raise InputError(
            f"{source} names {listed(absent)}, but {table.path} has no such column. "
            + suggestion(absent[0], table.names)
        )
    return sorted({position for position in positions if position is not None})


def counted_columns(table: Table, count: int, *, has_text: bool = False) -> list[int]:
    width = len(table.columns)
    if not 0 < abs(count) < width + has_text:
        named = f" For the column named {count}, give --labels '\"{count}\"'." * (str(count) in table.names)
        raise InputError(
            f"{table.path} has {width} columns to choose from, so the label count cannot be {count}. Give "
            "--labels N for the first N columns or --labels -N for the last N, and leave at least one "
            f"feature.{named}"
        )
    return list(range(count) if count > 0 else range(width + count, width))


def label_columns(
    table: Table, labels: Labels | None, option: str = "--labels", *, has_text: bool = False
) -> tuple[list[int], tuple[str, ...]]:
    """The positions of the labels, and a warning if the file's -C says otherwise than its XML."""
    if isinstance(labels, tuple):
        return named_columns(table, labels, option), ()
    if isinstance(labels, int):
        return counted_columns(table, labels, has_text=has_text), ()
    count = table.label_count
    if labels is None:
        if count is None:
            raise InputError(_no_labels_message(table))
        return counted_columns(table, count, has_text=has_text), ()
    positions = named_columns(table, read_label_names(labels), labels)
    start = 0 if count is None or count > 0 else len(table.columns) + count
    if count is None or (
        len(positions) == abs(count) and positions == list(range(start, start + abs(count)))
    ):
        return positions, ()
    return positions, (f"the relation's -C {count} disagrees with {labels.name}; the XML file is followed.",)


def _no_labels_message(table: Table) -> str:
    message = (
        f"{table.path} does not say which columns are labels. Give --labels (`labels` in a config) with "
        "their names, a count (3: the first three; -3: the last three), a column of tags or a table of "
        f"labels, or put a MULAN file {set_name(table.path)}.xml beside it"
    )
    if format_of(table.path) == ".arff":
        return message + ", or add -C and the count to @relation, as in 'name: -C 3'."
    if tags := [column for column in table.columns if looks_like_tags(column, table.values.shape[0])]:
        return f"{message}. A column looks like tags: try --labels {typed(tags[-1].name)}."
    if not table.columns:
        return message + "."
    binary = np.atleast_1d(np.isin(table.dense(), (0, 1)).all(axis=0))
    first, last = int(binary.argmin()), int(binary[::-1].argmin())
    if last or first:
        return f"{message}. Its 0/1 columns suggest --labels {-last if last >= first else first}."
    return message + "."
