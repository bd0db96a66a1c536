import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.tasks.task_registry import TASKS
from reliab_cli.utils.errors import InputError


def splits_of(Y, seed=0, n_train=None, groups=None, kind="cv", **keys):
    Y = np.asarray(Y, dtype=bool)
    data = MultiLabelData("d", np.zeros((len(Y), 1)), Y, (), (), n_train=n_train, groups=groups)
    return TASKS["multilabel"].protocol_kinds()[kind](**keys).splits(data, seed)


def labels(n, shares=(0.5, 0.1, 0.05), seed=0):
    return np.random.RandomState(seed).random_sample((n, len(shares))) < shares


@given(st.integers(10, 60), st.integers(2, 5), st.booleans(), st.integers(0, 99))
def test_folds_partition_the_rows_evenly(n, folds, stratify, seed):
    splits = splits_of(labels(n, seed=seed), seed, folds=folds, stratify=stratify)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(n))
    assert np.ptp([len(split.test) for split in splits]) <= 1
    assert all(sorted([*split.train, *split.test]) == list(range(n)) for split in splits)


@pytest.mark.parametrize("stratify", [False, True])
def test_more_repeats_only_add_splits(stratify):
    few, many = (
        splits_of(labels(30), kind="holdout", repeats=r, test_size=0.1, stratify=stratify) for r in (3, 10)
    )
    assert [(s.test.tolist(), s.seed) for s in few] == [(s.test.tolist(), s.seed) for s in many[:3]]
    assert {len(split.test) for split in many} == {3}
    assert len({tuple(split.test) for split in many}) == len({split.seed for split in many}) == 10


def test_splits_and_seeds_are_those_that_stored_results_used():
    plans = [{"kind": "holdout"}, {"folds": 3}, {"folds": 3, "stratify": True}]
    second = [splits_of(labels(12), **plan)[1] for plan in plans]
    assert [(split.test.tolist(), split.seed) for split in second] == [
        ([0, 2, 3, 4, 5, 8], 639473980),
        ([1, 7, 9, 11], 1241775221),
        ([3, 7, 9, 11], 1241775221),
    ]


def test_the_seed_matters():
    assert splits_of(labels(50), 0)[0].test.tolist() != splits_of(labels(50), 1)[0].test.tolist()


def test_stratification_spreads_rare_labels_evenly():
    Y = labels(400, shares=(0.3, 0.05, 0.03, 0.02))

    def spread(stratify):
        return np.ptp(
            [Y[split.test].sum(axis=0) for split in splits_of(Y, folds=5, stratify=stratify)], axis=0
        )

    assert spread(True).max() <= 1 < spread(False).min()


def test_a_given_pair_is_kept():
    (split,) = splits_of(labels(5), n_train=3, kind="given")
    assert (split.train.tolist(), split.test.tolist()) == ([0, 1, 2], [3, 4])


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        ({"kind": "given"}, "no train/test pair"),
        ({"folds": 6}, "5 rows, too few for 6 folds"),
        ({"kind": "holdout", "test_size": 0.99}, "too few for test_size"),
    ],
)
def test_impossible_protocols_are_refused(protocol, message):
    with pytest.raises(InputError, match=message):
        splits_of(labels(5), **protocol)


@given(st.integers(0, 99), st.integers(5, 30), st.sampled_from(["cv", "holdout"]), st.booleans())
def test_groups_stay_whole_and_parts_near_their_size(seed, n_groups, kind, stratify):
    groups = np.append(np.arange(n_groups), np.random.RandomState(seed).randint(n_groups, size=70))
    keys = {"folds": 4} if kind == "cv" else {"repeats": 3, "test_size": 0.25}
    splits = splits_of(
        labels(len(groups), seed=seed), seed, groups=groups, kind=kind, stratify=stratify, **keys
    )
    for split in splits:
        assert len(split.test) and not set(groups[split.train]) & set(groups[split.test])
        assert abs(len(split.test) - len(groups) / 4) <= (1 + stratify) * np.bincount(groups).max()
    if kind == "cv":
        assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(groups)))


def test_groups_that_cannot_stay_whole_are_refused():
    with pytest.raises(InputError, match="2 groups, too few for 3 folds"):
        splits_of(labels(6), groups=np.arange(6) % 2, folds=3)
    with pytest.raises(InputError, match="row 2 of the test part belongs to a group"):
        splits_of(labels(5), groups=np.array([0, 1, 1, 2, 0]), n_train=3, kind="given")
