"""Copies of a row, as opposed to rows that are equal by chance."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from reliab_cli import load_dataset
from reliab_cli.datasets.copies import find_copies
from reliab_cli.datasets.dataset import MultiLabelData


def table(numbers=None, categories=(), texts=None, form=np.asarray):
    """Numeric columns, then each category one-hot."""
    n_rows = len(next(each for each in (numbers, *categories, texts) if each is not None))
    blocks, groups = [np.zeros((n_rows, 0)) if numbers is None else np.asarray(numbers, float)], []
    for codes in categories:
        start = sum(block.shape[1] for block in blocks)
        blocks.append(np.eye(codes.max() + 1)[codes])
        groups.append(tuple(range(start, start + codes.max() + 1)))
    X, columns = form(np.hstack(blocks)), () if texts is None else (tuple(texts),)
    return MultiLabelData("t", X, np.zeros((n_rows, 1), bool), (), ("a",), tuple(groups), texts=columns)


def same_partition(first, second):
    return np.array_equal(first[:, None] == first, second[:, None] == second)


@given(st.integers(0, 10**6), st.integers(1, 40), st.sampled_from([np.asarray, sparse.csr_array]))
def test_copies_of_measured_rows_are_found_exactly(seed, n_columns, form):
    random = np.random.default_rng(seed)
    X = random.normal(size=(60, n_columns))
    X[:, 1:][random.random((60, n_columns - 1)) < 0.1] = np.nan
    assert find_copies(table(X, form=form)) is None
    source = random.permutation(np.append(np.arange(60), random.integers(60, size=random.integers(1, 120))))
    assert same_partition(find_copies(table(X[source], form=form)), source)


@pytest.mark.parametrize("n_copies", [2, 3, 20])
@pytest.mark.parametrize("kind", ["bits", "categories", "texts"])
def test_copies_are_found_among_discrete_rows(kind, n_copies):
    random, source = np.random.default_rng(0), np.arange(80).repeat(n_copies)
    if kind == "bits":
        data = table(random.integers(2, size=(80, 25))[source])
    elif kind == "categories":
        data = table(categories=random.integers(6, size=(8, 80))[:, source])
    else:
        data = table(texts=[f"Row {row}" if at % 2 else f"row  {row} " for at, row in enumerate(source)])
    assert same_partition(find_copies(data), source)


@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(2, 4), st.booleans())
def test_rows_of_a_few_categories_are_equal_by_chance(seed, n_columns, n_values, as_numbers):
    codes = np.random.default_rng(seed).integers(n_values, size=(n_columns, 300))
    assert find_copies(table(codes.T) if as_numbers else table(categories=codes)) is None


def test_columns_that_a_category_settles_do_not_make_copies():
    random = np.random.default_rng(0)
    product, region = random.integers(20, size=400), random.integers(3, size=400)
    assert find_copies(table(random.random((20, 3))[product], [product, product % 4, region])) is None


def test_common_rows_stay_apart_beside_real_copies():
    copies = find_copies(table(texts=[""] * 50 + [f"text {row % 40}" for row in range(50)]))
    assert same_partition(copies, np.append(np.arange(50) + 100, np.arange(50) % 40))


@pytest.mark.parametrize("content", ["measurements", "bits", "text"])
@pytest.mark.parametrize("extras", [["saved"], ["number"], ["annotator"], ["saved", "number", "annotator"]])
def test_copies_may_differ_in_dates_counters_and_categories(content, extras):
    random = np.random.default_rng(0)
    source = random.permutation(np.arange(100).repeat(3))
    rows = {
        "measurements": pd.DataFrame(random.normal(size=(100, 3)).round(2), columns=list("xyz")),
        "bits": pd.DataFrame(random.integers(2, size=(100, 25))).add_prefix("bit"),
        "text": pd.DataFrame({"note": [f"Somebody wrote this note about case {n}." for n in range(100)]}),
    }[content].iloc[source]
    differing = {
        "saved": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(700, size=300), "D"),
        "number": random.choice(10**6, 300, replace=False),
        "annotator": random.choice(["Ada", "Bo", "Cy"], 300),
    }
    rows = rows.assign(**{name: differing[name] for name in extras}, a=random.integers(2, size=300))
    types = {"text": "note"} if content == "text" else {}
    types |= {"number": "number"} if "number" in extras else {}
    assert same_partition(load_dataset(rows, labels="a", **types).copies, source)


@given(st.integers(0, 10**6))
def test_ordinary_tables_have_no_copies(seed):
    random = np.random.default_rng(seed)
    age = random.integers(18, 70, size=500)
    numbers = [age, age - 18 - random.integers(8, size=500), random.normal(170, 9, size=500).round(1)]
    numbers += [random.normal(70, 9, size=500).round(1), random.choice(10**6, 500, replace=False)]
    copies = find_copies(table(np.column_stack(numbers), random.integers(4, size=(2, 500))))
    assert copies is None


def test_a_name_on_each_original_does_not_hide_its_copies():
    source = np.arange(100).repeat(8)
    data = table(np.random.default_rng(0).normal(size=(100, 4))[source], [source])
    assert same_partition(find_copies(data), source)


@pytest.mark.parametrize(
    ("text", "n_originals"), [("pond {}", None), ("A heron stood all morning in pond {}.", 30)]
)
def test_only_a_long_text_makes_copies_of_rows_with_other_measurements(text, n_originals):
    X = np.random.default_rng(0).normal(size=(90, 2))
    copies = find_copies(table(X, texts=[text.format(row % 30) for row in range(90)]))
    assert (copies is None) if n_originals is None else copies.max() + 1 == n_originals


@pytest.mark.parametrize(("n_words", "has_copies"), [(1, False), (6, True)])
def test_among_thousands_of_rare_words_copies_are_told_from_chance(n_words, has_copies):
    """Rows of one word repeat about as often after shuffling."""
    random, source = np.random.default_rng(0), np.append(np.arange(5000), np.arange(40))
    words = random.integers(4000, size=(5000, n_words))[source]
    X = sparse.csr_array((np.ones(words.size), (np.arange(words.size) // n_words, words.ravel())))
    found = find_copies(MultiLabelData("t", X, np.zeros((len(source), 1), bool), (), ("a",), ()))
    assert found.tolist() == source.tolist() if has_copies else found is None
