"""A method, a metric and a file format are each added in one place, as docs/developing.md shows."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import jaccard_score

ROOT = Path(__file__).parents[1]
STUDY = """
datasets = [{ path = "songs.feather", labels = ["rock", "jazz"] }]
methods = ["frequency", "mlknn"]
metrics = ["micro_jaccard"]
protocol = { folds = 2 }
"""


def apply_the_examples(folder):
    """A block is `# FILE`, a new file or an addition to one, or `# FILE, in NAME`, a line of that list."""
    page = (ROOT / "docs" / "developing.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n# (\S+\.py)(?:, in (\w+))?\n(.*?)```", page, re.DOTALL)
    for name, listing, code in blocks:
        path = folder / name
        before = path.read_text(encoding="utf-8") if path.exists() else ""
        opening = re.search(rf"(?ms)^{listing}\b.*?[(\[{{]\n(?= +[A-Z\"])", before) if listing else None
        at = opening.end() if listing else len(before)
        path.write_text(before[:at] + code + before[at:], encoding="utf-8")
    return [name for name, _, _ in blocks]


def test_the_worked_examples_go_from_config_to_tables(tmp_path):
    for name in ("reliab_cli", "data", "configs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"tempo": random.normal(size=30), "rock": random.random(30) < 0.8, "jazz": [1, 0, 0] * 10}
    )
    rows = rows.astype({"rock": int}).round(4)
    rows.to_feather(tmp_path / "songs.feather")
    (tmp_path / "study.toml").write_text(STUDY)

    def reliab(command):
        done = subprocess.run(
            [sys.executable, "-m", "reliab_cli", *command.split()],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(tmp_path)},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr
        return done

    assert len(apply_the_examples(tmp_path)) == 6
    done = reliab("run --config study.toml --jobs 0")
    assert re.search(r"Micro-Jaccard ↑ +\| +Frequency \| +ML-kNN", done.stdout)

    scores = pd.read_csv(tmp_path / "results/study/scores.csv").query("method == 'frequency'")
    tasks = json.loads((tmp_path / "results/study/run.json").read_text())["tasks"]
    Y = rows[["rock", "jazz"]].to_numpy()
    for task, value in zip(
        (task for task in tasks if task["method"] == "frequency"), scores["value"], strict=True
    ):
        (entry,) = (tmp_path / "results/study/cache").glob(f"{task['key']}*")
        test = np.load(entry)["test"]
        common = np.tile(np.delete(Y, test, axis=0).mean(axis=0) >= 0.5, (len(test), 1))
        assert value == pytest.approx(jaccard_score(Y[test], common, average="micro"))

    reliab("fit songs.feather --labels rock,jazz -m frequency -o songs.reliab")
    reliab("predict songs.reliab songs.feather -o predicted.csv")
    assert pd.read_csv(tmp_path / "predicted.csv")["rock_score"][0] == pytest.approx(Y[:, 0].mean())
