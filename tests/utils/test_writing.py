import csv

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reliab_cli.utils.errors import InputError
from reliab_cli.utils.writing import atomic_path, read_csv, safe_filename, write_csv

NAMES = st.text(st.sampled_from("=+-@' \t\r\n\",;aN1é"), min_size=1, max_size=6) | st.sampled_from(
    ["NA", "007"]
)


@given(st.lists(st.tuples(NAMES, st.floats(allow_nan=False)), min_size=1, max_size=5))
def test_tables_come_back_exactly_and_hold_no_formula(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    write_csv(pd.DataFrame(rows, columns=["=name", "value"]), path)
    assert list(read_csv(path, ["=name"])[["=name", "value"]].itertuples(index=False, name=None)) == rows
    with path.open(newline="", encoding="utf-8") as file:
        assert not any(row[0].lstrip().startswith(("=", "+", "-", "@")) for row in csv.reader(file))


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("old")
    with pytest.raises(InputError, match="No space left"), atomic_path(path) as partial:
        partial.write_text("ha")
        raise OSError(28, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("scores.csv", "old")]


def test_file_names_cannot_steer_a_path_or_collide():
    names = ["rcv1-s1", "../x", "/x", "x", "X", "..", "", "nul", "\\input{x}", "a|b", "a&b", "y" * 300]
    files = [safe_filename(name) for name in names]
    assert files[0] == "rcv1-s1" and "nul" not in files
    assert len({file.lower() for file in files}) == len(names)
    assert all(file.replace("-", "").isalnum() and len(file) < 80 for file in files)
