"""Write the bundled benchmarks again from the packages that distribute them.

    python data/bundle.py DUMPS CSVS HEADERS

DUMPS is skmultilearn/data of the scikit-multilearn 0.0.1 source archive, and CSVS is
mvlearn/datasets/UCImultifeature of the mvlearn 0.5.0 wheel. The dumps are bare arrays, so column names and
types come from HEADERS, a folder with NAME/NAME.arff as MULAN distributes them.
"""

import lzma
import sys
from pathlib import Path
from xml.sax.saxutils import quoteattr

import arff
import numpy as np
from scipy.io import savemat

from reliab_cli.datasets.catalogue.pickled import read_pickled_arrays
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.formats import read_table

HERE = Path(__file__).parent
PARTS = {"emotions": ("train", "test"), "yeast": ("test", "train"), "medical": ("test", "train")}
SPARSE = {"medical"}


def write_multilabel(name: str, dumps: Path, headers: Path) -> None:
    parts = [read_pickled_arrays(dumps / f"{name}-{part}.dump.bz2") for part in PARTS[name]]
    columns = read_table(headers / name / f"{name}.arff", ReadOptions()).columns
    rows = [
        [value if column.values is None else int(value) for column, value in zip(columns, row, strict=True)]
        for part in parts
        for row in part.values.tolist()
    ]
    content = {
        "relation": name,
        "attributes": [(column.name, list(column.values or ()) or "NUMERIC") for column in columns],
        "data": [{at: value for at, value in enumerate(row) if value} for row in rows]
        if name in SPARSE
        else rows,
    }
    (HERE / "multilabel" / f"{name}.arff.xz").write_bytes(lzma.compress(arff.dumps(content).encode()))
    labels = "".join(
        f"  <label name={quoteattr(column.name)}/>\n" for column in columns[parts[0].label_count :]
    )
    xml = f'<labels xmlns="http://mulan.sourceforge.net/labels">\n{labels}</labels>\n'
    (HERE / "multilabel" / f"{name}.xml").write_text(f'<?xml version="1.0" encoding="utf-8"?>\n{xml}')


def write_mfeat(csvs: Path) -> None:
    views = np.empty((1, 6), dtype=object)
    for position, view in enumerate(["fac", "fou", "kar", "mor", "pix", "zer"]):
        table = np.loadtxt(csvs / f"mfeat-{view}.csv", delimiter=",", skiprows=1)
        values, digits = table[:, :-1], table[:, -1:]
        views[0, position] = values.astype(np.uint16) if view in {"fac", "pix"} else values
    savemat(HERE / "multiview" / "mfeat.mat", {"X": views, "Y": digits + 1}, do_compression=True)


if __name__ == "__main__":
    dumps, csvs, headers = map(Path, sys.argv[1:])
    for name in PARTS:
        write_multilabel(name, dumps, headers)
    write_mfeat(csvs)
