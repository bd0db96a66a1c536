import subprocess
import sys

import numpy as np

from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.readers import formats
from reliab_cli.datasets.table import Table, numbered_columns


def read_table(path, options):
    """The reader of the format below: a title, and then a digit a cell."""
    rows = np.array([list(line) for line in path.read_text().split()[1:]], dtype=float)
    return Table(path, numbered_columns("digit", rows.shape[1]), rows)


def test_an_appended_format_may_share_a_suffix(write, monkeypatch):
    digits = formats.TableFormat("Digits", (".digits", ".txt"), __name__, start=b"DIGITS")
    monkeypatch.setattr(formats, "FORMATS", [*formats.FORMATS, digits])
    for name in ("x.digits", "x.txt", "x"):
        assert load_dataset(write(name, "DIGITS\n571\n680\n"), labels=-1).X.tolist() == [[5, 7], [6, 8]]
    assert formats.find_format(write("x.txt", "a,b\n1,2\n")).title == "CSV"
    assert formats.find_format(write("x.txt", "1 1:2\n")).title == "LIBSVM"


def test_a_bundled_set_opens_without_the_other_formats_libraries():
    script = "import sys, reliab_cli.datasets.loading as m; m.load_dataset('emotions'); print(*sys.modules)"
    imported = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"sklearn", "h5py", "rdata", "pooch", "requests"} & set(imported.split())
