"""The splitter of training rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold

from reliab_cli.model_selection.inner_splits import inner_splits


def held_out(splits):
    return [held.tolist() for _, held in splits]


@pytest.mark.parametrize("groups", [None, np.arange(11)[::-1]])
def test_rows_that_share_no_group_get_the_folds_of_kfold(groups):
    expected = KFold(3, shuffle=True, random_state=5).split(range(11))
    assert held_out(inner_splits(11, 3, 5, groups)) == held_out(expected)


@given(st.lists(st.integers(0, 6), min_size=2, max_size=20).filter(lambda groups: len(set(groups)) > 1))
def test_folds_hold_out_every_row_once_and_keep_groups_whole(groups):
    groups = np.array(groups)
    splits = inner_splits(len(groups), 3, 0, groups)
    assert len(splits) == min(3, len(set(groups)))
    assert sorted(np.concatenate(held_out(splits))) == list(range(len(groups)))
    for train, held in splits:
        assert sorted([*train, *held]) == list(range(len(groups)))
        assert not set(groups[train]) & set(groups[held])


@pytest.mark.parametrize(("large", "sizes"), [(30, [30, 30, 30]), (90, [30, 30, 90])])
def test_a_large_group_has_a_fold_to_itself(large, sizes):
    groups = np.r_[np.full(large, -1), np.arange(60) // 2]
    assert [len(held) for held in held_out(inner_splits(len(groups), 3, 0, groups))] == sizes


def test_the_seed_draws_the_folds_of_groups():
    groups = np.repeat(list("abcdefghijkl"), 2)
    first, again, other = (held_out(inner_splits(24, 3, seed, groups)) for seed in (0, 0, 1))
    assert first == again != other


def test_a_single_row_or_group_has_no_folds():
    assert inner_splits(1, 3, 0) == inner_splits(9, 3, 0, np.zeros(9, int)) == []


def test_groups_must_match_the_rows():
    with pytest.raises(ValueError, match="groups has 2 entries, but there are 3 rows"):
        inner_splits(3, 3, 0, np.arange(2))
