"""A model file that is not as `reliab fit` left it gets one line, and is never used."""

import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reliab_cli import InputError, load_model

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format1"
PREDICT = ("predict", "m", "new.csv", "-o", "p.csv")


class Opened:
    """A fixture's parts; changed, and then written as the file `m`."""

    def __init__(self, method):
        with zipfile.ZipFile(f"models/{method}.reliab") as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.record = json.loads(self.members["model.json"])

    def change(self, pointer, function):
        np.save(buffer := io.BytesIO(), function(np.load(io.BytesIO(self.members[pointer["array"]]))))
        self.members[pointer["array"]] = buffer.getvalue()

    def write(self, compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile("m", "w", compression) as archive:
            for name, content in (self.members | {"model.json": json.dumps(self.record)}).items():
                archive.writestr(name, content)


@pytest.mark.parametrize("length", [10, 35, 500, -1])
def test_truncated(refused, length):
    Path("m").write_bytes(Path("models/br.reliab").read_bytes()[:length])
    assert "cut off" in refused(*PREDICT)


def test_foreign(refused):
    np.savez(arrays := io.BytesIO(), x=np.zeros(3))
    for content in (b"", b"a,b\n1,2\n", pickle.dumps([1]), arrays.getvalue()):
        Path("m").write_bytes(content)
        assert "is not a reliab model" in refused(*PREDICT)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 5, "labels": None}, "has format 5, but this reliab reads up to 4"),
        ({"method": "own:Prior"}, "this reliab lacks"),
        ({"params": {"later": 1}}, "this reliab lacks"),
        ({"params": {"max_iter": -1}}, "max_iter"),
        ({"kind": "other"}, "not that of a reliab model"),
        ({"labels": ["rock"]}, "do not match"),
        ({"columns": []}, "columns"),
        ({"state": {"__class__": 1}}, "no fitted attribute"),
        ({"fill": {"array": "../new.csv"}}, "is missing"),
    ],
)
def test_changed_record(refused, change, message):
    opened = Opened("br")
    opened.record |= change
    opened.write()
    assert message in refused(*PREDICT)


@pytest.mark.parametrize(
    ("method", "name", "function", "message"),
    [
        ("reliab", "coefficients_", lambda a: a[:, 1:], "wrong shape"),
        ("ecc", "coefficients_", lambda a: a[:1], "wrong shape"),
        ("br", "coefficients_", lambda a: a * np.nan, "not finite"),
        ("br", "coefficients_", lambda a: a.astype(object), "allow_pickle=False"),
        ("clr", "pairs_", lambda a: a - 1, "out of range"),
        ("rakel", "subsets_", lambda a: a + 1, "out of range"),
        ("forest", "roots_", lambda a: a - 1, "out of range"),
        ("forest", "children_", lambda a: a * 2, "out of range"),
        ("forest", "features_", lambda a: a + 6, "out of range"),
    ],
)
def test_changed_array(refused, method, name, function, message):
    opened = Opened(method)
    opened.change(opened.record["state"][name], function)
    opened.write()
    assert message in refused(*PREDICT)


@pytest.mark.parametrize(
    ("part", "function"), [(1, lambda a: a + 10**6), (2, lambda a: np.append(a[:-1], 0))]
)
def test_changed_sparse_indices(refused, part, function):
    opened = Opened("mlknn")
    opened.change(opened.record["state"]["points_"]["csr"][part], function)
    opened.write()
    assert "indices" in refused(*PREDICT)


@pytest.mark.parametrize(
    ("member", "name", "function", "message"),
    [
        ("forest", "children_", lambda a: a + 10**6, "out of range"),
        ("boosted", "features_", lambda a: a + 6, "out of range"),
        ("weighted-kernel", "coefficients_", lambda a: a[1:], "wrong shape"),
    ],
)
def test_a_changed_member_of_auto(refused, member, name, function, message):
    opened = Opened("auto")
    opened.change(opened.record["state"]["members_"]["dict"][member]["dict"]["state"]["dict"][name], function)
    opened.write()
    assert message in refused(*PREDICT)


def test_changed_thresholds(refused):
    opened = Opened("br-cut")
    opened.change(opened.record["thresholds"], lambda a: a[:1])
    opened.write()
    assert "thresholds" in refused(*PREDICT)


def test_a_missing_class_of_rakel(refused):
    opened = Opened("rakel")
    opened.change(opened.record["state"]["combinations_"][0], lambda a: a[:-1])
    opened.write()
    assert "combinations_" in refused(*PREDICT)


def test_nothing_is_unpacked_past_the_size_of_the_file(refused):
    opened = Opened("br")
    opened.members["0.npy"] = bytes(10**6)
    opened.write(zipfile.ZIP_DEFLATED)
    assert "compressed" in refused(*PREDICT)

    opened.members["0.skops"] = Path("m").read_bytes()
    opened.write()
    assert "compressed" in refused(*PREDICT)

    opened, header = Opened("br"), io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**14,)})
    opened.members["0.npy"] = header.getvalue()
    opened.write()
    assert "damaged" in refused(*PREDICT)


@given(st.integers(0, 10**4), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(tmp_path_factory, position, mask):
    original, path = FIXTURES / "models" / "clr.reliab", tmp_path_factory.getbasetemp() / "changed"
    content = bytearray(original.read_bytes())
    content[position % len(content)] ^= mask
    path.write_bytes(content)
    try:
        model = load_model(path)
    except InputError as error:
        assert str(path) in str(error) and "\n" not in str(error)
    else:
        assert model.predict(np.eye(6)).equals(load_model(original).predict(np.eye(6)))
