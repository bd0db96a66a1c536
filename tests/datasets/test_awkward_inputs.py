"""Every case of ../shared/inputs, through the command."""

import json
import re

import numpy as np
import pytest

from reliab_cli.datasets.loading import load_dataset


def cases(shared, kind):
    for case in json.loads((shared / "inputs" / "expected.json").read_text(encoding="utf-8"))[kind]:
        options = [word for key, value in case["options"].items() for word in (f"--{key}", value)]
        yield case, shared / "inputs" / case["file"], options


def test_valid_files_give_their_values(shared, reliab):
    for case, path, options in cases(shared, "valid"):
        result = reliab("data", "info", path, "--json", *options)
        assert result.exit_code == 0, result.stderr
        info = json.loads(result.stdout)
        kind, count = ("class", "classes") if "views" in case else ("label", "labels")
        for key in ("instances", "features", "missing", "feature_sum"):
            assert info[key] == pytest.approx(case[key], abs=1e-6), (path, key)
        assert info[count] == case["labels"], path
        assert info[f"{kind}_counts"] == case["label_positives"], path
        assert case["label_names"] in (None, info[f"{kind}_names"]), path
        assert info.get("views") == case.get("views"), path
        X = load_dataset(path, **case["options"]).X
        sums = np.nansum(X.toarray() if info["sparse"] else X, axis=0)
        assert sums == pytest.approx(case["column_sums"], abs=1e-6), path


def test_invalid_files_get_their_message(shared, reliab):
    for case, path, options in cases(shared, "invalid"):
        result = reliab("data", "info", path, *options)
        assert result.exit_code == 2, path
        message = re.sub(re.escape(str(path.parent)) + r"\S*", "", result.stderr)
        assert len(message.splitlines()) == 1
        assert case["line"] is None or f"line {case['line']}:" in message, message
        for pattern in case["must_name"]:
            assert re.search(pattern, message, re.IGNORECASE), message
