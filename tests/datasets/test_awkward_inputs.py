"""Every data file of ../shared/inputs, through the command."""

import json
import re

import numpy as np
import pytest

from reliab_cli.datasets.loading import load_dataset

folders = pytest.mark.parametrize("folder", ["inputs", "inputs/everyday", "inputs/exports"])


def cases(folder, kind):
    for case in json.loads((folder / "expected.json").read_text(encoding="utf-8")).get(kind, []):
        if "command" not in case:
            path = folder / case["file"]
            beside = {key: path.parent / str(value) for key, value in case["options"].items()}
            yield case, path, case["options"] | {key: file for key, file in beside.items() if file.is_file()}


def flags(options):
    return [word for key, value in options.items() for word in (f"--{key}", value)]


def check_refusal(result, path, patterns, line=None):
    assert result.exit_code == 2, path
    message = re.sub(re.escape(str(path.parent)) + r"\S*", "", result.stderr)
    assert len(message.splitlines()) == 1
    assert line is None or f"line {line}:" in message, message
    for pattern in patterns:
        assert re.search(pattern, message, re.IGNORECASE), (path, message)


@folders
def test_valid_files_give_their_values(shared, reliab, folder):
    for case, path, options in cases(shared / folder, "valid"):
        result = reliab("data", "info", path, "--json", *flags(options))
        if result.exit_code and "or_refused_naming" in case:
            check_refusal(result, path, case["or_refused_naming"])
            continue
        assert result.exit_code == 0, result.stderr
        info = json.loads(result.stdout)
        kind, count = ("class", "classes") if "views" in case else ("label", "labels")
        for key in {"instances", "features", "missing", "feature_sum", "train_instances"} & case.keys():
            assert info[key] == pytest.approx(case[key], abs=1e-6), (path, key)
        assert info[count] == case["labels"], path
        assert info[f"{kind}_counts"] == case["label_positives"], path
        assert case["label_names"] in (None, info[f"{kind}_names"]), path
        if "mat-views-multilabel" in case["file"]:  # its record gives only their total width
            assert len(info["views"]) > 1 and sum(info["views"]) == case["features"]
        else:
            assert info.get("views") == case.get("views"), path
        X = load_dataset(path, **options).X
        sums = np.nansum(X.toarray() if info["sparse"] else X, axis=0)
        assert sums == pytest.approx(case["column_sums"], abs=1e-6), path


@pytest.mark.parametrize("folder", ["inputs", "inputs/everyday"])
def test_invalid_files_get_their_message(shared, reliab, folder):
    for case, path, options in cases(shared / folder, "invalid"):
        check_refusal(reliab("data", "info", path, *flags(options)), path, case["must_name"], case["line"])


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("regions.csv", {}, {"features": 5, "missing": 0}),
        ("ticked.csv", {"labels": -2}, {"missing": 0}),
        ("one-class.csv", {"labels": "genre"}, {"labels": 6}),
        ("codes.csv", {}, "--category"),
        ("codes.csv", {"category": "chromosome"}, {"features": 10}),
        ("not-yet-tagged.csv", {}, {"unknown_labels": 720}),
        ("raw.csv", {}, {"id_column": "ref", "text_columns": ["note"], "features": 4}),
        ("merged.xlsx", {}, {"label_counts": [24, 24, 24]}),
        ("error-cells.xlsx", {}, {"labels": 3, "unknown_labels": 6}),
        ("formulas.xlsx", {}, "never calculated"),
        ("visits.csv", {"labels": -3, "id": "patient"}, {"groups": 80}),
    ],
)
def test_pitfalls(shared, reliab, name, options, expected):
    path = shared / "inputs" / "pitfalls" / name
    result = reliab("data", "info", path, "--json", *flags({"labels": "tags"} | options))
    if isinstance(expected, str):
        check_refusal(result, path, [expected])
    else:
        assert {key: json.loads(result.stdout)[key] for key in expected} == expected
