import gzip
import tracemalloc

import numpy as np
import pytest

from reliab_cli.datasets import cache
from reliab_cli.datasets import user_files as formats
from reliab_cli.datasets.loading import load_dataset

HEAD = "@relation 'x: -C -1'\n@attribute a numeric\n@attribute b {u,v,w,x,y,z}\n@attribute y {0,1}\n@data\n"
FILES = {"x.arff": HEAD + "1,u,0\n" * 20, "x.csv": "a,b,y\n" + "".join(f"1,{b},0\n" for b in "uvwxyz" * 4)}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("limit", "value"),
    [("BYTES", 50), ("ROWS", 9), ("COLUMNS", 2), ("COLUMNS", 6), ("CELLS", 9), ("CELLS", 99)],
)
def test_each_limit_is_named_and_can_be_moved(write, refusal, monkeypatch, name, limit, value):
    path, variable = write(name, FILES[name]), f"RELIAB_MAX_{limit}"
    monkeypatch.setenv(variable, str(value))
    assert variable in refusal(path, labels=-1)
    monkeypatch.setenv(variable, "plenty")
    assert "positive number" in refusal(path, labels=-1)
    monkeypatch.setenv(variable, "1e3")
    assert load_dataset(path, labels=-1).X.shape[1] == 7


def test_a_bomb_is_refused_without_being_held(write, refusal, monkeypatch):
    path = write("x.arff.gz", gzip.compress(HEAD.encode()) + gzip.compress(b"1,u,0\n" * 10**6) * 1000)
    monkeypatch.setenv("RELIAB_MAX_BYTES", "5e7")
    tracemalloc.start()
    message = refusal(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "unpacked bytes" in message
    assert peak < 2e7


def test_wide_sparse_data_stays_sparse(write, monkeypatch):
    attributes = "".join(f"@attribute a{number} numeric\n" for number in range(1000))
    monkeypatch.setenv("RELIAB_MAX_CELLS", "1000")
    X = load_dataset(write("x.arff", f"@relation 'x: -C 1'\n{attributes}@data\n" + "{0 1,7 2}\n" * 100)).X
    assert (X.shape, X.nnz, X.indices.dtype) == ((100, 999), 100, np.int32)


@pytest.fixture
def parses(monkeypatch, tmp_path):
    """The files parsed so far, with even the smallest cached."""
    monkeypatch.setenv("RELIAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "SMALLEST_CACHED", 0)
    seen, read_table = [], formats.read_table
    monkeypatch.setattr(
        formats, "read_table", lambda path, *rest: seen.append(path) or read_table(path, *rest)
    )
    return seen


@pytest.mark.parametrize("rows", ["1,u,0\n?,w,1\n", "{0 1}\n{1 w,2 1}\n"])
@pytest.mark.parametrize("task", ["multilabel", "multiview"])
def test_a_cached_set_equals_the_parsed_one(write, parses, rows, task):
    path = write("x.arff", HEAD + rows)
    first, second = (load_dataset(path, task=task, labels=-1) for _ in range(2))
    assert len(parses) == 1
    assert first.fingerprint() == second.fingerprint()
    for field, value in vars(first).items():
        assert hasattr(value, "shape") or value == getattr(second, field)


def test_the_cache_follows_edits_and_survives_damage(write, parses, tmp_path):
    load_dataset(write("x.arff", HEAD + "1,u,0\n"))
    path = write("x.arff", HEAD + "0,u,1\n")
    assert load_dataset(path).X[0, 0] == 0
    (entry,) = (tmp_path / "cache" / "parsed").iterdir()
    entry.write_bytes(entry.read_bytes()[:200])
    assert load_dataset(path).Y[0, 0]
    write("x.xml", '<labels><label name="a"/></labels>')
    assert load_dataset(path).label_names == ("a",)
    assert len(parses) == 4


def test_a_cache_that_cannot_be_written_does_no_harm(write, parses):
    write("cache", "a file in the folder's place")
    assert load_dataset(write("x.arff", HEAD + "1,u,0\n")).X.shape == (1, 7)


def test_the_fingerprint_sees_values_but_not_names(write):
    def fingerprint(text):
        return load_dataset(write("x.arff", text)).fingerprint()

    assert fingerprint(HEAD + "0,u,0") == fingerprint(HEAD.replace(" a ", " other ") + "-0,u,0")
    assert len({fingerprint(HEAD + row) for row in ("0,u,0", "1,u,0", "0,v,0", "0,u,1", "?,u,0")}) == 5
