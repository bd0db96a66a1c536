import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.readers import delimited
from reliab_cli.datasets.readers.delimited import read_delimited
from reliab_cli.utils.errors import InputError

CLEAN = "size,kind,mass,y,z\n1.5,oak,10,1,0\n,elm,-2.25,0,1\n3,ash,0.5,1,1\n"
X = [[1.5, 0, 0, 1, 10], [np.nan, 0, 1, 0, -2.25], [3, 1, 0, 0, 0.5]]

SAME = {
    "clean": CLEAN,
    "excel in Europe": "\ufeff" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Trees, counted in May\n\n" + CLEAN,
    "padded title and details": "Trees,,,,\nExported,2024-05-01,,,\n,,,,\n" + CLEAN,
    "group names": "features,,,labels,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,,\n  \n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "code fence": f"```csv\n{CLEAN}```\n",
    "missing as text": CLEAN.replace("\n,", "\nN/A,"),
    "label spellings": CLEAN.replace(",1,0\n", ",TRUE,no\n").replace(",0,1\n", ",false,Yes\n"),
    "pandas index": "".join(f"{row or ''},{line}\n" for row, line in enumerate(CLEAN.splitlines())),
    "no header": CLEAN.partition("\n")[2],
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_ways_to_save_one_table(write, text):
    data = load_dataset(write("trees.CSV", text), labels="-2")
    assert_array_equal(data.X, X)
    assert_array_equal(data.Y, [[1, 0], [0, 1], [1, 1]])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.5,1,1\n", "0.", "line 4: the row has 3 cells"),
        ("-2.25", "-2,25", "line 3: the row has 6 cells"),
        ("-2.25", "heavy", "line 3: column 'mass' is 'heavy', but the column holds numbers. Give --number"),
        ("-2.25", '"2,250"', "line 3: column 'mass' is '2,250', in which ',' may mark decimals or thousands"),
        ("-2.25", "inf", "line 3: 'mass' is infinite"),
        ("elm", '"elm', "line 3: a quote is never closed"),
        ("0,1\n", "0,2\n", "line 3: the label 'z' is 2"),
        ("z\n", "z\ncm,,kg,,\n", "line 2: column 'size' is 'cm'"),
        ("mass", "size", "more than one column is named 'size'"),
        ("mass", "", "column 3 has values but no name"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(write, refusal, old, new, cause):
    assert cause in refusal(write("x.csv", CLEAN.replace(old, new)), labels=-2)


def test_numbers_with_units_do_not_become_categories(write):
    assert load_dataset(write("x.csv", "a,y\n1.5 kg,1\n2 kg,0\n"), labels=-1).X.tolist() == [[1.5], [2]]
    assert load_dataset(write("x.csv", "a,y\n18-25,1\n3B,0\n"), labels=-1).columns[0].values == (
        "18-25",
        "3B",
    )


def test_without_labels_the_message_suggests_a_count(write, refusal):
    assert "suggest --labels -2" in refusal(write("x.csv", CLEAN))
    assert "Did you mean 'mass'" in refusal(write("x.csv", CLEAN), labels="y, mas")


def test_doubtful_categories_are_noted(write):
    rows = "".join(f"case {row},{'Oak' if row else 'oak'},1\n" for row in range(8))
    (note,) = load_dataset(write("x.csv", "name,kind,y\n" + rows), labels=-1).notes
    assert "'Oak', 'oak'" in note


def test_the_train_part_of_a_pair_decides_the_categories(write):
    test = write("x-test.csv", "Z,Y,mass,kind,size\nno,yes,7,yew,2\n")
    data = load_dataset(write("x-train.csv", CLEAN), labels="y,z", test=test)
    assert_array_equal(data.X[3], [2, 0, 0, 0, 7])
    assert (data.n_train, data.Y[3].tolist()) == (3, [True, False])


def test_sheet_keeps_text_and_lines(write):
    sheet = read_delimited(write("x.csv", 'Scores\n,A,B\n"two\nlines",0.5,1\n\nyeast,,2\n'))
    assert (sheet.header, sheet.lines) == (["", "A", "B"], [3, 6])
    assert_array_equal(sheet.numbers(1), [0.5, np.nan])
    with pytest.raises(InputError, match=r"line 3: .* not a number"):
        sheet.numbers(0)
    with pytest.raises(InputError, match="Add a header"):
        read_delimited(write("x.csv", "1,2\n3,4\n"))


@pytest.mark.parametrize(
    ("text", "numbers"),
    [("a;b\n0,125;1\n1,250;2\n", [0.125, 1.25]), ("a;b\n1,250;1\n", [1.25]), ("a,b\n1.250,1\n", [1.25])],
)
def test_the_decimal_mark_is_settled_by_the_whole_sheet(write, text, numbers):
    assert_array_equal(read_delimited(write("x.csv", text)).numbers(0), numbers)


@settings(max_examples=50)
@given(st.data())
def test_random_tables_are_read_back(tmp_path_factory, data):
    draw = data.draw
    n, d, q = draw(st.integers(1, 6)), draw(st.integers(1, 4)), draw(st.integers(1, 3))
    cell = st.floats(-1e9, 1e9) | st.just(np.nan)
    features = np.reshape(draw(st.lists(cell, min_size=n * d, max_size=n * d)), (n, d))
    labels = np.reshape(draw(st.lists(st.booleans(), min_size=n * q, max_size=n * q)), (n, q))
    names = [f"c{draw(st.text(',;é %' + chr(34), max_size=3))}{number}" for number in range(d + q)]
    separator, truth = draw(st.sampled_from(",;\t")), draw(st.sampled_from(["01", ("FALSE", "TRUE")]))
    mark = "," if separator == ";" and draw(st.booleans()) else "."
    text = io.StringIO()
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerow(names)
    for numbers, flags in zip(features.tolist(), labels.tolist(), strict=True):
        cells = ["" if np.isnan(number) else repr(number).replace(".", mark) for number in numbers]
        writer.writerows([cells + [truth[flag] for flag in flags]] + [[]] * draw(st.integers(0, 1)))
    encoding = draw(st.sampled_from(["utf-8", "cp1252", "utf-16"]))
    path = tmp_path_factory.getbasetemp() / "random.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    read = load_dataset(path, labels=-q, encoding=encoding)
    assert_array_equal(read.X, features)
    assert_array_equal(read.Y, labels)
    assert [*read.feature_names, *read.label_names] == names


def test_one_csv_a_view(write, refusal, tmp_path):
    shape = write("set/shape.csv", "w,h,kind\n1,2,b\n3,4,a\n5,6,b\n")
    tone = write("set/tone.csv", "0.5\n1.5\n2.5\n")
    data = load_dataset([shape, tone], labels="kind")
    assert (data.name, data.view_sizes, data.view_names) == ("set", (2, 1), ("shape", "tone"))
    assert_array_equal(data.X, [[1, 2, 0.5], [3, 4, 1.5], [5, 6, 2.5]])
    assert (data.classes.tolist(), data.class_names) == ([1, 0, 1], ("a", "b"))
    assert load_dataset(tone, task="multiview").classes is None

    write("set/shape.csv", "w,h\n1,2\n3,4\n5,6\n")
    for classes in ("b\na\nb\n", "kind\nb\na\nb\n", "7\n2\n7\n", "0\n7\n2\n7\n"):
        write("set/classes.csv", classes)
        assert load_dataset(tmp_path / "set").fingerprint() == data.fingerprint()
    assert "has 2 rows, but /set/shape.csv has 3" in refusal([shape, write("short.csv", "1\n2\n")])
    assert "the classes have 5" in refusal([shape, tone], labels=write("c.csv", "1\n2\n3\n4\n5\n"))
    assert "No view has the class column" in refusal([shape, tone], labels="kind")


def test_views_in_different_orders_are_noticed(write, refusal):
    views = write("a.csv", "x,class\n1,1\n2,2\n"), write("b.csv", "x,class\n2,2\n1,1\n")
    assert "b.csv, line 2: the class is not that of the same row" in refusal(views, labels="class")


def test_numbers_as_numpy_saves_them(tmp_path):
    np.savetxt(tmp_path / "view.txt", [[1.5, -2], [0, 4]])
    assert_array_equal(load_dataset(tmp_path / "view.txt", task="multiview").X, [[1.5, -2], [0, 4]])


def test_row_names_without_a_heading_are_named_as_the_cause(write, refusal):
    path = write("r.tsv", "a\ty\tz\n1\t0.5\t0\t1\n2\t0.7\t1\t0\n")
    assert "row.names = FALSE" in refusal(path, labels=-2)


def test_numbers_among_many_unknown_marks_do_not_become_categories_in_silence(write):
    rows = "".join(f"{cell},0,1\n" for cell in ["1.5", "2.5", "4", *"-----"])
    (note,) = load_dataset(write("gaps.csv", "a,y,z\n" + rows), labels=-2).notes
    assert "'a' holds numbers, but mostly '-'" in note


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,550.29", "2,250", "1.250", "-12,000,000"], [1550.29, 2250, 1.25, -12e6]),
        (["1.550,29", "2.250", "1,250", "12.000.000"], [1550.29, 2250, 1.25, 12e6]),
        (["1 550,29", "7"], [1550.29, 7]),
        (["1'550.29", "12,34,567.5"], [1550.29, 1234567.5]),
    ],
)
def test_grouped_digits(write, cells, numbers):
    path = write("x.csv", "a;y\n" + "".join(f"{cell};1\n" for cell in cells))
    assert_array_equal(load_dataset(path, labels=-1).X.ravel(), numbers)


def test_a_comma_far_down_puts_an_earlier_point_in_doubt(write, refusal):
    path = write("x.csv", "a;b;y\n" + "1.250;3;1\n" * 200 + "7;2,5;0\n")
    assert "line 2: column 'a' is '1.250', in which '.' may mark" in refusal(path, labels=-1)


CELLS = [
    "1",
    "0.1",
    "-2.5e-7",
    "1.250",
    "0.30000000000000004",
    "",
    "NA",
    " 3 ",
    "oak",
    "TRUE",
    '"1,5"',
    '"a\nb"',
]


@settings(max_examples=40)
@given(st.data())
def test_blocks_change_nothing_and_cells_are_those_of_the_csv_module(tmp_path_factory, data):
    kinds = data.draw(
        st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=2), min_size=1, max_size=3)
    )
    row = st.tuples(*map(st.sampled_from, kinds), st.sampled_from("01")).map(",".join)
    odd = st.sampled_from(["", "," * len(kinds), "1", "1," * 5, '""'])
    rows = data.draw(st.lists(row, min_size=1, max_size=3)) * 60 + data.draw(st.lists(row | odd, max_size=4))
    path = tmp_path_factory.getbasetemp() / "both.csv"
    path.write_text("\n".join([",".join("abcd"[: len(kinds) + 1]), *rows]))

    def read():
        try:
            return load_dataset(path, labels=-1, duplicates="split").fingerprint()
        except InputError as error:
            return str(error)

    whole = read()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_BLOCK_CHARACTERS", 400)
        patch.setattr(delimited, "SAMPLE", 13)
        assert read() == whole or "line" in whole
        reader = csv.reader(io.StringIO(path.read_text()))
        expected = [row for row in ([cell.strip() for cell in row] for row in reader) if any(row)][1:]
        if all(len(row) == len(kinds) + 1 for row in expected):
            assert read_delimited(path).rows == expected


@pytest.mark.parametrize("length", [1, 63, 64, 65, 1000])
def test_the_packed_counts_are_numpys(length):
    marks = np.random.default_rng(length).random(length) < 0.3
    packed = delimited._packed(marks)
    assert_array_equal(delimited._count_before(packed, np.arange(1, length + 1)), marks.cumsum())
    for bits, expected in (
        (delimited._running_parity(packed), np.logical_xor.accumulate(marks)),
        (delimited._before(packed), np.append(marks[1:], False)),
    ):
        assert_array_equal(np.unpackbits(bits.view(np.uint8), count=length, bitorder="little"), expected)


def test_a_file_is_opened_once_whatever_turns_up_late(write, monkeypatch):
    opened, open_text = [], delimited.open_text
    monkeypatch.setattr(delimited, "open_text", lambda *a, **k: opened.append(a) or open_text(*a, **k))
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 500)
    rows = '1,5;"oak";;1\n\n;;;\n' * 150 + '1.234,5;"e\nlm";late;0\n'
    data = load_dataset(write("x.csv", "Title\na;b;c;y\n" + rows), labels=-1)
    assert_array_equal(data.X[-2:], [[1.5, 1, 0], [1234.5, 0, 1]])
    assert len(opened) == 1


def test_rows_of_empty_cells_keep_views_aligned(write):
    first, second = write("a.csv", "a,b\n1,1\n,\n3,3\n4,4\n,\n"), write("b.csv", "c\n10\n20\n\n40\n")
    data = load_dataset([first, second], labels=write("classes.csv", "kind\nu\nv\nu\nw\n"))
    assert_array_equal(data.X, [[1, 1, 10], [np.nan, np.nan, 20], [3, 3, np.nan], [4, 4, 40]])
    assert [note.partition(" is empty")[0] for note in data.notes] == ["line 3 of a.csv", "line 4 of b.csv"]
    data = load_dataset([first, second], labels=write("classes.csv", "kind\nu\nv\n\nw\n"))
    assert (data.X[:, 2].tolist(), data.classes.tolist()) == ([10, 20, 40], [0, 1, 2])
    # Beside a view without a row for it, an empty row is only spacing.
    data = load_dataset([first, write("c.csv", "c\n10\n30\n40\n")])
    assert_array_equal(data.X, [[1, 1, 10], [3, 3, 30], [4, 4, 40]])


def test_views_follow_their_ids(write):
    views = write("a.csv", "key,x,day\np,1,Mo\nq,2,Tu\n"), write("b.csv", "y,key\n20,q\n10,p\n")
    data = load_dataset(views, id="key", ignore="day")
    assert (data.X.tolist(), data.ids) == ([[1, 10], [2, 20]], ("p", "q"))


def test_pandas_numbering_may_start_again(write):
    data = load_dataset(write("x.csv", "0,1,2,0,1\n.5,1.5,2.5,1,0\n3,4,5,0,1\n"), labels=-2)
    assert (len(data.Y), data.label_names) == (2, ("3", "4"))
    assert len(load_dataset(write("x.csv", "0,1,2,0,1\n2,1,0,1,0\n"), labels=-2).Y) == 2


def test_row_names_as_r_writes_them(write):
    sheet = read_delimited(write("r.tsv", '"a"\t"b"\n"x"\t1\t2\n"y"\t3\t4\n'), row_names=True)
    assert (sheet.header, sheet.rows[0]) == (["", "a", "b"], ["x", "1", "2"])


@pytest.mark.parametrize("separator", ",;\t")
def test_comments_come_back_as_written(write, separator):
    comments = ["see\n```\ncode, 1\n```\nabove", "```sh", '"Hi" \U0001f600, a\nb', "word " * 40_000 + "end"]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(
        [("text", "y"), *((comment, 1) for comment in comments)]
    )
    padded = text.getvalue().replace('above"', 'above"  ')
    assert load_dataset(write("x.csv", padded), labels="y", text="text").texts == (tuple(comments),)


@pytest.mark.parametrize(
    ("separator", "closing"), [(",", '"Yes" he said'), ("\t", 'a 5" nail'), ("\t", 'a nail of 5"')]
)
def test_stray_quotes_do_not_join_rows(write, refusal, separator, closing):
    text = f'text,y\nfine,1\n"Well then,0\nlost,1\n{closing},0\nlast,1\n'.replace(",", separator)
    assert "line 3: a quote is never closed" in refusal(write("x.csv", text), labels="y", text="text")
