"""Score tables with several rows of headings, as pandas writes them after `agg` or `unstack`."""

import ast
import re
from dataclasses import replace
from itertools import takewhile, zip_longest

from reliab_cli.datasets.cells import parse_number
from reliab_cli.datasets.files import listed
from reliab_cli.datasets.readers.delimited import Sheet
from reliab_cli.report.sheets import headings as vocabulary
from reliab_cli.report.sheets.headings import Role
from reliab_cli.utils.errors import InputError

_CENTRES = ("mean", "avg", "average", "median")  # the first that a table has gives its scores
_STATISTIC = re.compile(
    rf"{'|'.join(_CENTRES)}|std|sd|stdev|stddev|stderr|se|sem|ci\d*|var|variance|a?min|a?max|count|size|n|\d+"
)


def with_one_header_row(sheet: Sheet) -> tuple[Sheet, list[str]]:
    """Rewrite a table with several rows of headings as one with a single row. Also return its titles.

    Of a row of statistics, only the means' columns are kept. A row of metrics or folds becomes a column.
    """
    sheet = _with_tuples_as_rows(sheet)
    below = list(takewhile(_holds_headings, sheet.rows[:-1]))
    body = sheet.rows[len(below) :]
    n_keys = _count_key_columns([sheet.header, *below], body)
    # pandas names the keys in a last row of their own. Above it, the corner names each row of headings.
    has_row_of_keys = bool(below) and not any(below[-1][n_keys:])
    if has_row_of_keys and len(below) == 1 and not any(map(vocabulary.named_role, below[0])):
        has_row_of_keys = False  # a data set without scores
    above: list[list[str]] = []
    if has_row_of_keys or _has_groups(sheet.header[n_keys:]) or _centre_among(sheet.header[n_keys:]):
        # The reader takes a row of merged headings for a title, since few of its cells are filled.
        for row in reversed(sheet.titles):
            if len(row) != len(sheet.header) or not any(row[n_keys : n_keys + 1]):
                break
            above.insert(0, row)
    titles = [" ".join(filter(None, row)) for row in sheet.titles if row not in above]
    rows = [*above, sheet.header, *below]
    levels = [row for row in rows if any(row[n_keys:])]
    if not levels or not (has_row_of_keys or above or (len(levels) > 1 and _has_groups(levels[0][n_keys:]))):
        return sheet, titles
    keys = [
        next(filter(None, column), "") for column in zip(*(row[:n_keys] for row in rows[::-1]), strict=True)
    ]
    roles = [vocabulary.named_role(row[0]) if has_row_of_keys else None for row in levels]
    headings = [_filled_rightwards(row[n_keys:]) for row in levels[:-1]]
    headings.append(levels[-1][n_keys:])
    columns = list(range(len(sheet.header) - n_keys))
    for level, names in enumerate(headings):
        if len(headings) > 1 and (centre := _centre_among(names)):
            columns = [column for column in columns if vocabulary.plain(names[column]) in (centre, "")]
            del headings[level], roles[level]
            break
    stacked, role = _level_to_stack(headings, roles, sheet)
    across = headings[-1] if stacked is not headings[-1] else headings[0]
    groups: dict[str, dict[str, int]] = {}
    for column in columns:
        group = groups.setdefault(stacked[column] if stacked else "", {})
        if group.setdefault(across[column], n_keys + column) != n_keys + column:
            raise InputError(f"{sheet.path} has two columns headed {across[column]!r}. Rename or remove one.")
    names = list(dict.fromkeys(across[column] for column in columns))
    new_rows, lines = [], []
    for row, line in zip(body, sheet.lines[len(below) :], strict=True):
        for name, group in groups.items():
            scores = [row[group[heading]] if heading in group else "" for heading in names]
            new_rows.append([*row[:n_keys], *([name] if role else []), *scores])
            lines.append(line)
    header = [*keys, *([role.value] if role else []), *names]
    return replace(sheet, header=header, rows=new_rows, lines=lines), titles


def _with_tuples_as_rows(sheet: Sheet) -> Sheet:
    """Spread headings such as ["accuracy", "mean"], as a Parquet file has them, over several rows."""
    parts = []
    for heading in sheet.header:
        try:
            parsed = ast.literal_eval(heading) if heading.startswith(("[", "(")) else None
        except (ValueError, SyntaxError):
            parsed = None
        parts.append(list(map(str, parsed)) if isinstance(parsed, list | tuple) and parsed else [heading])
    header, *more = map(list, zip_longest(*parts, fillvalue=""))
    if not more:
        return sheet
    return replace(sheet, header=header, rows=[*more, *sheet.rows], lines=[0] * len(more) + sheet.lines)


def _filled_rightwards(cells: list[str]) -> list[str]:
    """Repeat each heading in the empty cells after it, since a merged cell has its text in the first."""
    filled = cells[:1]
    for cell in cells[1:]:
        filled.append(cell or filled[-1])
    return filled


def _is_score(cell: str) -> bool:
    return bool(cell) and parse_number(vocabulary.bare_score(cell)) is not None


def _holds_headings(row: list[str]) -> bool:
    return not any(map(_is_score, row)) or {"mean", "50%"} <= {*row}  # as `describe` writes them


def _count_key_columns(header_rows: list[list[str]], body: list[list[str]]) -> int:
    """Count the leading columns that name the rows: those with text, or with at most a key's heading."""
    for column in range(len(header_rows[0])):
        headings = [row[column] for row in header_rows if row[column]]
        is_key = not headings or all(map(vocabulary.named_role, headings))
        if not is_key and any(_is_score(row[column]) for row in body):
            return column
    return len(header_rows[0])


def _has_groups(headings: list[str]) -> bool:
    """Tell whether a heading spans several columns, by being repeated or followed by blanks."""
    return not all(headings) or len(set(headings)) < len(headings)


def _centre_among(headings: list[str]) -> str | None:
    """Find the heading of the means, if all the headings are statistics."""
    names = set(filter(None, map(vocabulary.plain, headings)))
    if not all(map(_STATISTIC.fullmatch, names)):
        return None
    return next((centre for centre in _CENTRES if centre in names), None)


def _level_to_stack(
    headings: list[list[str]], roles: list[Role | None], sheet: Sheet
) -> tuple[list[str] | None, Role | None]:
    """Of two rows of headings, find the one that holds metrics or folds. One row needs no stacking."""
    if len(headings) == 1:
        return None, None
    if len(headings) == 2:
        for names in headings:
            if vocabulary.name_splits(names):
                return names, Role.SPLIT
        is_metric = [
            role is Role.METRIC or (role is None and all(map(vocabulary.names_only_metric, names)))
            for names, role in zip(headings, roles, strict=True)
        ]
        if not any(is_metric):  # the other row may be known instead
            is_metric = [role in (Role.METHOD, Role.DATASET) for role in roles[::-1]]
        if sum(is_metric) == 1:
            return headings[is_metric.index(True)], Role.METRIC
    tops = listed(list(dict.fromkeys(headings[0])), 3)
    raise InputError(
        f"{sheet.path} has several rows of headings, the first with {tops}, and it is unclear which holds "
        "the methods. Keep one row of headings, or use the columns 'dataset', 'method', 'metric' and 'value'."
    )
