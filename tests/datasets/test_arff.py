import bz2
import gzip
import lzma

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.arff import read_blocks

HEAD = "@relation 'x: -C -1'\n@attribute a numeric\n@attribute b {u,v,w}\n@attribute y {0,1}\n@data\n"
PACKERS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}
SPELLINGS = [("0", "1"), ("false", "true"), ("NO", "Yes"), None]

words = st.text("ab 1,%{}'\"\\?é白\t\n@-", min_size=1, max_size=5)
numbers = st.sampled_from([0.0, 1.0]) | st.floats(allow_nan=False, allow_infinity=False)


def written(text, draw):
    if text.isalnum() and draw(st.booleans()):
        return text
    quote = draw(st.sampled_from("'\""))
    return quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote).replace("\n", "\\n") + quote


@st.composite
def arff_files(draw):
    """A random data set in a random mixture of the legal forms, with the arrays that it stands for."""
    names = draw(st.lists(words, min_size=2, max_size=6, unique=True))
    n, q = draw(st.integers(1, 5)), draw(st.integers(1, len(names) - 1))
    comma, gap = (
        draw(st.sampled_from([",", ", ", " , ", "\t", " "])),
        draw(st.sampled_from([" ", "\t", "  "])),
    )
    lines = ["% comment", f"@Relation{gap}'vitamin-C 9: -x 1 -C -{q}' %50", ""]
    X, Y, columns = [], [], []  # a column is its cells' text, and the text that a sparse row may leave out
    for position, name in enumerate(names):
        if position >= len(names) - q:
            truth = draw(st.lists(st.booleans(), min_size=n, max_size=n))
            spelling = draw(st.sampled_from(SPELLINGS))
            values = spelling and draw(st.permutations(spelling))
            cells = [(spelling or ("0.0", "1"))[flag] for flag in truth]
            Y.append(truth)
        elif draw(st.booleans()):
            values = draw(st.lists(words, min_size=2, max_size=4, unique=True))
            cells = draw(st.lists(st.sampled_from([*values, None]), min_size=n, max_size=n))
            for value in values[1:] if len(values) == 2 else values:
                X.append([np.nan if cell is None else cell == value for cell in cells])
        else:
            values = None
            X.append(draw(st.lists(numbers | st.just(np.nan), min_size=n, max_size=n)))
            cells = [None if np.isnan(number) else repr(number) for number in X[-1]]
        if values:
            kind = draw(st.sampled_from(["", gap])) + "{" + comma.join(written(v, draw) for v in values) + "}"
            texts = ["?" if cell is None else written(cell, draw) for cell in cells]
        else:
            kind = gap + draw(st.sampled_from(["numeric", "REAL", "integer", "real [0, 9.5]"]))
            texts = [cell or "?" for cell in cells]
        lines.append(f"@ATTRIBUTE{gap}{written(name, draw)}{kind}")
        columns.append((texts, [cell == (values[0] if values else "0.0") for cell in cells]))
    lines.append("@data")
    sparse_rows = draw(st.lists(st.booleans(), min_size=n, max_size=n))
    for row, is_sparse in enumerate(sparse_rows):
        pairs = [f"{at}{gap}{texts[row]}" for at, (texts, zero) in enumerate(columns) if not zero[row]]
        line = "{" + comma.join(pairs) + "}" if is_sparse else comma.join(texts[row] for texts, _ in columns)
        lines.append(line + draw(st.sampled_from(["", "", ",", ", {0.5}", " % it's {", "\n", "\n  %'"])))
    text = draw(st.sampled_from(["", "\ufeff"])) + "\n".join(lines)
    text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n", "\r"])))
    return text, np.array(X, dtype=float).T, np.array(Y).T, tuple(names[-q:]), any(sparse_rows)


@settings(max_examples=60)
@given(arff_files(), st.sampled_from(list(PACKERS)))
def test_any_mixture_of_forms_is_read_back(tmp_path_factory, file, suffix):
    text, X, Y, label_names, is_sparse = file
    path = tmp_path_factory.getbasetemp() / f"random.arff{suffix}"
    path.write_bytes(PACKERS[suffix](text.encode()))
    data = load_dataset(path)
    assert sparse.issparse(data.X) == is_sparse
    assert_array_equal(data.X.toarray() if is_sparse else data.X, X)
    assert_array_equal(data.Y, Y)
    assert data.label_names == label_names


def test_a_question_mark_is_an_unknown_label(write):
    data = load_dataset(write("x.arff", HEAD + "1,u,?\n2,v,1\n"))
    assert (data.Y.tolist(), data.observed.tolist()) == ([[False], [True]], [[False], [True]])
    head = "@relation x\n@attribute c hierarchical a,a/b\n@attribute d real\n@data\n"
    assert load_dataset(write("x.arff", head + "?,1\na,2\n")).observed.tolist() == [[0, 0], [1, 1]]


def test_source_columns_and_groups_are_kept(write):
    data = load_dataset(write("x.arff", HEAD + "1.5,w,1\n"))
    assert data.feature_names == ("a", "b=u", "b=v", "b=w")
    assert data.nominal_groups == ((1, 2, 3),)
    assert [(column.name, column.values) for column in data.columns] == [("a", None), ("b", ("u", "v", "w"))]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,u", "has 2 values"),
        ("1,,1", "write ? for a missing value"),
        ("1,5,u,1", "more than 3 values"),
        ("x,u,1", "'a' is 'x', which is not a number"),
        ("1_0,u,1", "'a' is '1_0', which is not a number"),
        ("1,z,1", "'b' is 'z', but its declared values are 'u', 'v', 'w'"),
        ("1,'u,1", "quote is never closed"),
        ("1e999,u,1", "'a' is infinite"),
        ("{0 -inf}", "'a' is infinite"),
        ("{0 1,0 2}", "index 0 is given twice"),
        ("{3 1}", "index '3'"),
        ("{-1 1}", "index '-1'"),
        ("{0 1,2 1", "pairs of index and value"),
        ("{0 1,1 z}", "'b' is 'z'"),
    ],
)
def test_a_broken_row_is_named_with_its_line(write, refusal, row, cause):
    message = refusal(write("x.arff", f"{HEAD}1,u,0\n% note\n\n{row}\n2,v,1\n"))
    assert "line 9:" in message
    assert cause in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (HEAD, "no rows"),
        (HEAD.replace("@data\n", ""), "no @data"),
        ("a,b\n1,2\n", "extension .csv"),
        (HEAD.replace("a numeric", "a b numeric"), "quote a name that has spaces"),
        (HEAD.replace("a numeric", "a string"), "'a' is a string attribute"),
        (HEAD.replace("{u,v,w}", "{u,v"), "pair of braces"),
        (HEAD.replace("{u,v,w}", "{u,u}"), "value twice"),
        (HEAD.replace(" b ", " a ") + "1,u,1", "more than one column is named 'a'"),
        (HEAD.replace("-C -1", "-C 3") + "1,u,1", "cannot be 3"),
        (HEAD.replace("-C -1", "") + "1,u,1", "x.xml beside it, or add -C"),
        (HEAD.encode("utf-16"), "--encoding"),
        (HEAD.encode("utf-16-le"), "--encoding"),
        (gzip.compress(HEAD.encode(), mtime=0), "Add .gz"),  # the time would enter the test's id
        ("\n<!DOCTYPE html><html>", "web page"),
        ("version https://git-lfs.github.com/spec/v1\n", "LFS"),
    ],
)
def test_a_broken_file_gets_its_cause(write, refusal, content, cause):
    assert cause in refusal(write("x.arff", content))


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz"])
def test_a_damaged_archive_is_refused(write, refusal, suffix):
    packed = PACKERS[suffix]((HEAD + "1,u,1\n" * 50).encode())
    assert "damaged or cut off" in refusal(write(f"x.arff{suffix}", packed[:-9]))
    assert "web page" in refusal(write(f"x.arff{suffix}", "<html>"))


def test_paths_and_encodings_that_do_not_exist(write, refusal, tmp_path):
    assert "no such file" in refusal(tmp_path / "absent.arff")
    assert "Did you mean 'emotions'" in refusal("emotion")
    assert "not a text encoding" in refusal(write("x.arff", HEAD), encoding="rot13")
    assert "workbook" in refusal(write("x.zip", b"PK\x03\x04..."))
    assert ".arff, .csv" in refusal(write("x.yaml", "{}"))


TWO_LABELS = HEAD.replace("@data", "@attribute z {0,1}\n@data") + "1,u,0,1\n"


def test_xml_outranks_c_and_the_option_outranks_both(write):
    write("x.XML", '<labels><label name="z"><label name="y"/></label></labels>')
    path = write("x-train.arff", TWO_LABELS)
    data = load_dataset(path)
    assert (data.name, data.label_names) == ("x", ("y", "z"))
    assert "-C -1 disagrees with x.XML" in data.notes[0]
    assert load_dataset(write("x.arff", TWO_LABELS.replace("-C -1", "-C -2"))).notes == ()
    for labels in ("Y", ["y"], write("other.xml", '<labels><label name="y"/></labels>')):
        assert load_dataset(path, labels=labels).label_names == ("y",)


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ('<labels><label name="zz"/></labels>', "names 'zz'"),
        ("<labels></labels>", "at least one"),
        ('<labels><label name="a & b"/></labels>', "not well-formed"),
        ('<!DOCTYPE l [<!ENTITY e "z">]><labels><label name="&e;"/></labels>', "entities"),
    ],
)
def test_a_faulty_label_file_is_refused(write, refusal, xml, cause):
    write("x.xml", xml)
    assert cause in refusal(write("x.arff", TWO_LABELS))


def test_a_test_part_is_matched_by_name_and_value(write):
    head = "@relation t\n@attribute y {1,0}\n@attribute b {w,t,u}\n@attribute a real\n@data\n"
    data = load_dataset(
        write("x-train.arff", HEAD + "1,v,0\n"), test=write("t.arff", head + "0,t,3\n{2 4}\n")
    )
    assert data.n_train == 1
    assert data.feature_names == ("a", "b=u", "b=v", "b=w", "b=t")
    assert_array_equal(data.X.toarray(), [[1, 0, 1, 0, 0], [3, 0, 0, 0, 1], [4, 0, 0, 1, 0]])
    assert_array_equal(data.Y.ravel(), [False, False, True])


def test_what_weka_reads_beyond_the_usual(write):
    write("x.xml", r"""<labels><label name="m\'usica"/></labels>""")
    header = (
        "@relation x\n@attribute c {a,l\\'eau,b} {2.0}\n@attribute d real {3}\n@attribute m\\'usica {0,1}\n"
    )
    data = load_dataset(write("x.arff", header + "@data\nl\\'eau,2.5,1\n"))
    assert (data.X.tolist(), data.label_names) == ([[0, 1, 0, 2.5]], (r"m\'usica",))


@pytest.mark.parametrize(
    ("relation", "label"), [("'x: -c 1'", "a"), ("x:-c-1", "b"), ("'x: -c 1 -C -1'", "b")]
)
def test_the_label_count_in_either_letter_case(write, relation, label):
    content = f"@relation {relation}\n@attribute a {{0,1}}\n@attribute b {{0,1}}\n@data\n0,1\n"
    assert load_dataset(write("x.arff", content)).label_names == (label,)


def hierarchical(declared, *rows):
    return f"@relation x\n@attribute c hierarchical {declared}\n@attribute d real\n@data\n" + "\n".join(rows)


@pytest.mark.parametrize(
    ("declared", "rows", "labels"),
    [
        ("a,a/b,a/b/c,e", ["a/b/c,1", "a@e,2"], {"a": [1, 1], "a/b": [1, 0], "a/b/c": [1, 0], "e": [0, 1]}),
        ("a/b, e/b", ["{0 e/b,1 1}", "{1 2}"], {"a": [0, 0], "a/b": [0, 0], "e": [1, 0], "e/b": [1, 0]}),
        ("root/a,root/b,a/c,b/c", ["c,1", "b,2"], {"a": [1, 0], "b": [1, 1], "c": [1, 0]}),
    ],
)
def test_a_class_of_a_tree_or_graph_sets_its_ancestors(write, declared, rows, labels):
    data = load_dataset(write("x.arff", hierarchical(declared, *rows)))
    assert dict(zip(data.label_names, data.Y.T.tolist(), strict=True)) == labels
    assert (data.X.shape, data.X.sum()) == ((2, 1), 3)


@pytest.mark.parametrize(
    ("declared", "row", "cause"),
    [
        ("a,a/b", "a/c,1", "line 5: the class 'a/c' is not in the hierarchy"),
        ("a/b,b/a", "a,1", "its own ancestor"),
    ],
)
def test_faults_of_a_hierarchy(write, refusal, declared, row, cause):
    assert cause in refusal(write("x.arff", hierarchical(declared, row)))


def test_blocks_keep_their_lines_and_texts(write):
    header = "@relation x\n@attribute id string\n@attribute d real\n@data\n"
    path = write("x.arff", header + "a_1,1\n'b c',2\n% a remark\n007,3\n?,4\n,\n")
    blocks = list(read_blocks(path, ReadOptions(id="id"), 2))
    assert [block.lines.tolist() for block in blocks] == [[5, 6], [8, 9]]
    assert [block.columns[0].values for block in blocks] == [("a_1", "b c"), ("007",)]
    assert np.array_equal(blocks[1].values, [[0, 3], [np.nan, 4]], equal_nan=True)
