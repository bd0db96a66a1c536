"""The key `cut` of a method in a config."""

import numpy as np
import pandas as pd
import pytest

from reliab_cli.utils.errors import InputError


def test_a_cut_changes_only_the_decisions_and_is_cached_apart(project):
    keys = {"datasets": [project.dataset("a")], "metrics": ["average_precision", "hamming_loss"]}
    plain = project.run(**keys, methods=[project.method("m")]).groupby("metric")["value"].mean()
    assert len(project.new_fits()) == 2
    cut = project.run(**keys, methods=[project.method("m", cut="macro_f1")]).groupby("metric")["value"].mean()
    assert len(project.new_fits()) == 2 * 6
    assert (
        cut["average_precision"] == plain["average_precision"]
        and cut["hamming_loss"] != plain["hamming_loss"]
    )
    project.run(**keys, methods=[project.method("m", cut="macro_f1")])
    assert project.new_fits() == []


def test_the_labels_of_test_rows_play_no_part(project, monkeypatch):
    monkeypatch.setattr("reliab_cli.model_selection.outer_splits.digest", lambda Y: "")  # they seed the split
    table, predicted = pd.read_csv("b.csv"), []
    for flipped in (False, True):
        table.assign(**{label: table[label] ^ flipped for label in "xyz"}).to_csv("test.csv", index=False)
        scores = project.run(
            datasets=[project.dataset("a") | {"test": "test.csv"}],
            methods=[project.method("m", cut="micro_f1")],
            protocol={"kind": "given"},
            metrics=["hamming_loss"],
        )
        predicted.append(scores["value"].item())
    assert np.isclose(sum(predicted), 1) and predicted[0] < 0.5  # the same decisions, so opposite errors


def test_the_tables_name_the_cut_and_auto_sets_its_own(project, reliab):
    method = {"name": "auto", "params": {"members": "plain-kernel"}}
    both = [
        method | {"cut": "macro_f1"},
        {"name": "same", "method": "auto", "params": {**method["params"], "cut": "macro_f1"}},
    ]
    scores = project.run(datasets=[project.dataset("a")], methods=both).set_index("method")["value"]
    np.testing.assert_array_equal(scores["auto"], scores["same"])
    assert "thresholds tuned for Macro-F1 on held-out training rows" in " ".join(
        reliab("tables", project.out).stdout.split()
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"methods": [{"name": "br", "cut": "f1"}]}, "'micro_f1' or 'macro_f1'"),
        ({"methods": [{"name": "x", "scores": "made", "cut": "micro_f1"}]}, "made elsewhere cannot have it"),
        (
            {"task": "multiview", "protocol": {}, "methods": [{"name": "spec", "cut": "micro_f1"}]},
            "multilabel task only",
        ),
    ],
)
def test_a_cut_that_cannot_be_is_refused(project, keys, message):
    with pytest.raises(InputError, match=message):
        project.run(**keys)
