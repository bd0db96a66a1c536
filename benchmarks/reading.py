"""Time and memory of reading data, each case in a process of its own.

    python benchmarks/reading.py [--data-dir DIR] [growth] [dense] [streaming] [cache] [bombs]

growth     bibtex's rows once and ten times, beside plain liac-arff
dense      CSV files beside pandas.read_csv; the least of five turns each
streaming  `reliab predict` on a file, and on ten times its rows
cache      mediamill parsed, then opened again
bombs      oversized inputs at the default limits, with the address space capped at 2 GiB

Seconds are CPU time. Memory is the rise of the peak resident size over the process after its imports.
"""

import bz2
import gzip
import lzma
import os
import re
import resource
import tempfile
import zipfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from multiprocessing import get_context
from pathlib import Path
from time import process_time

import arff
import click
import h5py
import numpy as np
import pandas as pd
import psutil
from scipy import sparse
from scipy.io import savemat
from tabulate import tabulate

from reliab_cli.cli.reading_options import data_dir_option
from reliab_cli.datasets.catalogue.benchmarks import fetch
from reliab_cli.datasets.catalogue.entries import require_entry
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.readers import delimited  # noqa: F401 - or its import would be timed
from reliab_cli.utils.errors import InputError

BESIDE_PEER = ["file", "file MB", "s", "MB", "s / peer", "MB / peer"]
MEMORY_CAP = 2 << 30
HEAD = b"@relation 'x: -C 1'\n@attribute y {0,1}\n@attribute a numeric\n@data\n"


def plain_liac(path):
    with path.open(encoding="utf-8") as file:
        arff.load(file, encode_nominal=True, return_type=arff.COO)


def _measure(function, args, options, cap, cache_folder):
    os.environ["RELIAB_CACHE"] = str(cache_folder)
    if cap:
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    before, start, message = psutil.Process().memory_info().rss, process_time(), ""
    try:
        function(*args, **options)
    except InputError as error:
        if not cap:
            raise
        message = str(error)
    seconds = process_time() - start
    # ru_maxrss would start at the parent's peak.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    return seconds, (peak - before) / 1e6, message


def measure(folder, function, *args, cap=None, **options):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure, function, args, options, cap, folder / "cache").result()


def growth(folder, data_dir):
    source, xml = fetch(require_entry("bibtex"), data_dir)
    head, mark, body = source.read_bytes().partition(b"@data\n")
    rows = []
    for factor in (1, 10):
        path = folder / f"{factor}-bibtex.arff"
        path.write_bytes(head + mark + (body.strip() + b"\n") * factor)
        ours, theirs = measure(folder, load_dataset, path, labels=xml), measure(folder, plain_liac, path)
        rows.append(
            [f"bibtex.arff x{factor}", path.stat().st_size / 1e6, *ours[:2], *np.divide(ours[:2], theirs[:2])]
        )
    rows.append(["x10 / x1", *np.divide(rows[-1][1:4], rows[-2][1:4])])
    return tabulate(rows, BESIDE_PEER, "github", floatfmt=".2f")


def invented_table(n_rows, n_columns):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(n_rows, n_columns)).round(6)).add_prefix("x")
    return frame.assign(y=random.integers(0, 2, n_rows), z=random.integers(0, 2, n_rows))


def dense(folder, _):
    kinds = np.resize(["oak", "elm", "ash"], 200_000)
    cases = [
        ("3000 x 122", invented_table(3000, 120), {}),
        ("30000 x 122", invented_table(30_000, 120), {}),
        ("300 x 10002", invented_table(300, 10_000), {}),
        ("30000 x 122, decimal commas", invented_table(30_000, 120), {"sep": ";", "decimal": ","}),
        (
            "200000 x 13, one nominal",
            pd.concat([pd.Series(kinds, name="kind"), invented_table(200_000, 10)], axis=1),
            {},
        ),
    ]
    rows, path = [], folder / "dense.csv"
    for name, frame, dialect in cases:
        frame.to_csv(path, index=False, **dialect)
        turns = []
        for turn in range(5):
            fresh = folder / f"{name}-{turn}"  # with no parsed copy in its cache
            ours = measure(fresh, load_dataset, path, labels=-2)
            turns.append([ours[:2], measure(fresh, pd.read_csv, path, **dialect)[:2]])
        ours, theirs = np.min(turns, axis=0)
        rows.append([name, path.stat().st_size / 1e6, *ours, *(ours / theirs)])
    return tabulate(rows, BESIDE_PEER, "github", floatfmt=".2f")


def run_command(*arguments):
    from reliab_cli.cli.main import main

    with redirect_stdout(None):
        main(list(map(str, arguments)), standalone_mode=False)


def streaming(folder, _):
    frame, model, path = invented_table(100_000, 10), folder / "model", folder / "rows.csv"
    frame[:500].to_csv(path, index=False)
    run_command("fit", path, "--labels", -2, "-m", "br-l2", "-o", model)
    head, _, body = frame.to_csv(index=False).partition("\n")
    rows = []
    for factor in (1, 10):
        path.write_text(f"{head}\n{body * factor}")
        figures = measure(folder, run_command, "predict", model, path, "-o", folder / "predicted.csv")
        rows.append([len(frame) * factor, path.stat().st_size / 1e6, *figures[:2]])
    return tabulate(rows, ["rows", "file MB", "s", "MB"], "github", floatfmt=".1f")


def cache(folder, data_dir):
    paths = fetch(require_entry("mediamill"), data_dir)
    data_dir = paths[0].parents[2]  # downloads too are laid out as a data folder
    rows = [
        [step, *measure(folder, load_dataset, "mediamill", data_dir=data_dir)[:2]]
        for step in ("parsed", "again")
    ]
    return tabulate(rows, ["mediamill", "s", "MB"], "github", floatfmt=".2f")


def sheet_bombs(folder):
    import pyarrow
    from pyarrow import parquet

    for name, millions in (("20-million-rows.xlsx", 20), ("1.3-GB.xlsx", 50)):
        with (
            zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open("xl/worksheets/sheet1.xml", "w") as sheet,
        ):
            sheet.writelines([b"<row><c><v>1</v></c></row>" * 10**6] * millions)
    nothing = pyarrow.nulls(5_000_000, pyarrow.int8())
    parquet.write_table(
        pyarrow.table({f"x{at}": nothing for at in range(60)}), folder / "300-million-cells.parquet"
    )


def bombs(folder, _):
    # All three formats allow one stream after another, so a bomb is cheap to write.
    for suffix, pack in ((".gz", gzip.compress), (".bz2", bz2.compress), (".xz", lzma.compress)):
        (folder / f"10-GB.arff{suffix}").write_bytes(pack(HEAD) + pack(b"0" * 10**7) * 1000)
    (folder / "one-long-line.csv.gz").write_bytes(gzip.compress(b"1," * 10**6) * 400)
    (folder / "100-million-rows.arff.gz").write_bytes(
        gzip.compress(HEAD) + gzip.compress(b"0,1\n" * 10**6) * 100
    )
    attributes = "".join(f"@attribute a{number} real\n" for number in range(1_100_000))
    (folder / "a-million-attributes.arff").write_text(f"@relation x\n{attributes}")
    savemat(folder / "a-billion-features.mat", {"X": sparse.csc_array((10**9, 3)), "Y": np.ones((3, 2))})
    with h5py.File(folder / "a-billion-cells.mat", "w", userblock_size=512) as file:
        file.create_dataset("X", shape=(10**5, 10**4), dtype=float, compression="gzip")
    with (folder / "a-billion-cells.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    (folder / "10-GB.svm.gz").write_bytes(gzip.compress(b"1 1:1" + b" " * 10**7 + b"\n") * 1000)
    (folder / "a-billion-features.svm").write_text("1 1000000000:1\n")
    (folder / "10-GB.rda").write_bytes(gzip.compress(b"RDX3\nX\n") + gzip.compress(bytes(10**7)) * 1000)
    np.savez_compressed(folder / "300-million-cells.npz", X=np.zeros((30_000, 10_000), dtype=bool))
    nested = {"data": {"X": np.zeros((30_000, 10_000), dtype=bool)}}
    savemat(folder / "300-million-cells-in-a-struct.mat", nested, do_compression=True)
    sheet_bombs(folder)
    rows = []
    for path in sorted(folder.iterdir()):
        seconds, megabytes, message = measure(folder, load_dataset, path, cap=MEMORY_CAP)
        rows.append([path.name, seconds, megabytes, re.search(r"RELIAB_MAX_\w+", message)[0]])
    return tabulate(rows, ["file", "s", "MB", "refused by"], "github", floatfmt=".2f")


PARTS = {"growth": growth, "dense": dense, "streaming": streaming, "cache": cache, "bombs": bombs}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@data_dir_option
def main(parts, data_dir):
    for part in parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            click.echo(PARTS[part](Path(folder), data_dir) + "\n")


if __name__ == "__main__":
    main()
