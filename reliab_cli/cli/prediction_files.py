"""The table of predictions: its rows in JSON, and how an earlier one is recognised."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress

import pandas as pd

from reliab_cli.cli.outputs import looks_like_ids, parse_score
from reliab_cli.pipeline.decisions import EXPLANATION, EXTRAS, REVIEW, SCORES, TAGS, with_text_cells
from reliab_cli.utils.table_files import Record, Rows, TableKind, json_value
from reliab_cli.utils.writing import from_text


def prediction_kind(id_name: str | None, labels: Sequence[str] = ()) -> TableKind:
    """Describe the table of predictions, with columns for each label or with lists of tags and scores.

    id_name: the heading that its ids would have now. labels: the model's, as a name may hold a semicolon.
    """
    matches = partial(_are_predictions, id_name, [label for label in labels if ";" in label])
    return TableKind("predictions", matches, _to_records, (_from_record, _from_shortlist), with_text_cells)


def _tags_position(headings: list[str]) -> int | None:
    """Find the column of tags, if the table lists tags and scores, after an optional id."""
    endings = [[TAGS, SCORES, *first, *second] for first in ([], [REVIEW]) for second in ([], [EXPLANATION])]
    return next((at for at in (0, 1) if headings[at:] in endings), None)


def _column_ranges(headings: list[str]) -> tuple[slice, slice] | None:
    """Find the 0/1 columns and the score columns, which lie between an optional id and optional extras."""
    end = len(headings)
    for extra in reversed(EXTRAS):
        end -= headings[end - 1] == extra
    start, n_labels = end % 2, end // 2
    labels, scores = slice(start, start + n_labels), slice(start + n_labels, end)
    is_match = n_labels and [f"{label}_score" for label in headings[labels]] == headings[scores]
    return (labels, scores) if is_match else None


def _are_shortlists(id_name: str | None, with_semicolons: list[str], headings: list[str], rows: Rows) -> bool:
    """Tell whether each row has as many falling scores as tags, which a user's corrections would spoil."""
    has_other_first_column = _tags_position(headings) and headings[0] != id_name
    first_cells = []
    for row in rows:
        cells = dict(zip(headings, map(from_text, row), strict=True))
        scores = [parse_score(cell) for cell in cells[SCORES].split(";")] if cells[SCORES] else []
        tags = f";{cells[TAGS]};" if cells[TAGS] else ";"
        for label in sorted(with_semicolons, key=len, reverse=True):
            tags = tags.replace(f";{label};", ";label;")
        if tags.count(";") - 1 != len(scores) or scores != sorted(scores, reverse=True):
            return False
        if cells.get(REVIEW, "0") not in ("0", "1"):
            return False
        if (text := cells.get(EXPLANATION)) is not None and not (
            text.startswith(cells[TAGS].partition(";")[0]) if scores else not text
        ):
            return False
        if has_other_first_column:
            first_cells.append(row[0])
    return looks_like_ids(first_cells)


def _are_predictions(
    id_name: str | None, with_semicolons: list[str], headings: list[str], rows: Rows
) -> bool:
    if _tags_position(headings) is not None:
        return _are_shortlists(id_name, with_semicolons, headings, rows)
    if not (ranges := _column_ranges(headings)):
        return False
    labels, scores = ranges
    names = headings[labels]
    has_other_first_column = labels.start and headings[0] != id_name
    first_cells = []
    for row in rows:
        extras = dict(zip(headings[scores.stop :], map(from_text, row[scores.stop :]), strict=True))
        if not {"0", "1"}.issuperset([*row[labels], extras.get(REVIEW, "0")]):
            return False
        tags = list(compress(names, map(int, row[labels])))
        if extras.get(TAGS, ";".join(tags)) != ";".join(tags):
            return False  # the user's own tags, or corrected labels
        if (text := extras.get(EXPLANATION)) is not None and not (
            text.startswith(f"{tags[0]}: ") if tags else not text
        ):
            return False
        for cell in row[scores]:
            parse_score(cell)
        if has_other_first_column:
            first_cells.append(row[0])
    return looks_like_ids(first_cells)


def _to_records(frame: pd.DataFrame) -> Iterator[Record]:
    headings = list(frame.columns)
    if (at := _tags_position(headings)) is not None:
        for row in frame.itertuples(index=False, name=None):
            tags, values, *others = row[at:]
            yield ({"id": row[0]} if at else {}) | {
                "tags": tags,
                "scores": dict(zip(tags, map(json_value, values), strict=True)),
                **dict(zip(headings[at + 2 :], others, strict=True)),
            }
        return
    ranges = _column_ranges(headings)
    assert ranges is not None
    labels, scores = ranges
    names = headings[labels]
    extras = [(headings[at], at) for at in range(scores.stop, len(headings)) if headings[at] != TAGS]
    for row in frame.itertuples(index=False, name=None):
        yield ({"id": row[0]} if labels.start else {}) | {
            "tags": list(compress(names, row[labels])),
            "scores": dict(zip(names, map(json_value, row[scores]), strict=True)),
            **{name: row[at] for name, at in extras},
        }


def _from_record(record: Record) -> Record:
    """Flatten a row of JSON lines. Its id and its extras need no check, as their keys say what they are."""
    scores = record["scores"]
    if not (record.keys() <= {"id", "scores", *EXTRAS} and {*record["tags"]} <= {*scores}):
        raise ValueError("it is not a prediction")
    decisions = {label: int(label in record["tags"]) for label in scores}
    return decisions | {f"{label}_score": score for label, score in dict(scores).items()}


def _from_shortlist(record: Record) -> Record:
    """Flatten a row of JSON lines that has the scores of its tags alone. The tags' names need no check."""
    scores = dict(record["scores"])
    if not (record.keys() <= {"id", "scores", *EXTRAS} and record["tags"] == list(scores)):
        raise ValueError("it is not a prediction")
    return {TAGS: ";".join(["label"] * len(scores)), SCORES: ";".join(map(str, scores.values()))}
