"""`review` finds labels that were made wrong on purpose."""

import numpy as np
import pandas as pd
import pytest

from reliab_cli import InputError, review_labels

pytestmark = [pytest.mark.usefixtures("scratch"), pytest.mark.filterwarnings("ignore::UserWarning")]


def swapped_table(n_rows=300, n_swapped=15):
    """In the first rows, the column `noisy` has one of the true tags swapped for a false one."""
    random = np.random.default_rng(0)
    Y = np.eye(5, dtype=bool)[random.integers(5, size=(n_rows, 2))].any(axis=1)
    table = pd.DataFrame(Y + random.normal(size=Y.shape) / 4, columns=list("vwxyz"))
    noisy, names = Y.copy(), np.array(list("abcde"))
    for row in noisy[:n_swapped]:
        row[[random.choice(np.flatnonzero(row)), random.choice(np.flatnonzero(~row))]] ^= True
    return table.assign(
        true=[";".join(names[row]) for row in Y], noisy=[";".join(names[row]) for row in noisy]
    )


@pytest.mark.parametrize(
    ("method", "params"),
    [("auto", {"members": "plain-kernel"}), ("reliab", {"tau": 0.3, "beta": 0.1}), ("clr", {})],
)
def test_swapped_tags_come_first_whatever_the_scale_of_the_scores(method, params):
    table = swapped_table()
    found = review_labels(table, method, params=params, labels="noisy", ignore="true")
    assert (found["row"].unique()[:15] <= 15).sum() >= 12
    first = found[found["row"] == found["row"][0]]
    true, noisy = (set(table[column][found["row"][0] - 1].split(";")) for column in ("true", "noisy"))
    assert dict(zip(first["label"][:2], first["given"][:2], strict=True)) == {
        (noisy - true).pop(): 1,
        (true - noisy).pop(): 0,
    }


def test_the_command_reviews_the_known_labels_that_training_takes(reliab):
    table = swapped_table().assign(id=[f"=r{number}" for number in range(300)])
    table.loc[:4, "noisy"] = "?"
    table.to_csv("t.csv", index=False)
    command = ("review", "t.csv", "--labels", "true", "--train-labels", "noisy", "-m", "br", "-o", "r.csv")
    assert reliab(*command).exit_code == 0 and "worst first" in reliab(*command).stdout
    found = pd.read_csv("r.csv")
    rows = found["id"].str.removeprefix("'=r").astype(int).unique()
    assert (
        list(found) == ["id", "label", "given", "score"] and rows.min() >= 5 and (rows[:10] < 15).sum() >= 8
    )


@pytest.mark.parametrize("fault", ["extra", "missing", "other class"])
def test_each_kind_of_fault_is_found(fault):
    random = np.random.default_rng(0)
    Y = np.eye(4, dtype=bool)[random.integers(4, size=(400, 1 if fault == "other class" else 2))].any(axis=1)
    X = Y + random.normal(size=Y.shape) / 5
    for row in Y[:12]:
        if fault == "other class":
            row[:] = np.roll(row, 1)
        else:
            row[(row == (fault == "missing")).argmax()] ^= True
    found = review_labels((X, Y), "br-l2")
    assert (found["row"].unique()[:12] <= 12).sum() >= 10 and found["row"].nunique() < 30
    given = {"extra": {1}, "missing": {0}, "other class": {0, 1}}[fault]
    assert set(found["given"][found["row"] == found["row"][0]]) == given


def test_one_group_cannot_be_reviewed():
    with pytest.raises(InputError, match="one group"):
        review_labels(swapped_table(30).assign(true="same"), "br", labels="noisy", group="true")
