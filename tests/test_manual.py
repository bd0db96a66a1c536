"""The examples of the manual run as they are printed, and in their order."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("page", "written"),
    [
        ("models.md", ["predicted.csv", "tickets.reliab", "svm.reliab"]),
        ("python.md", ["results/songs/scores.csv", "songs.reliab", "paper/experiments.tex"]),
    ],
)
def test_examples(page, written, reliab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("songs.csv", "new.csv"):
        shutil.copy(ROOT / "tests" / "fixtures" / "format1" / name, name)
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    for language, code in re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, {})
            continue
        for program, *arguments in map(shlex.split, code.splitlines()):
            result = reliab(*arguments)
            assert (program, result.exit_code) == ("reliab", 0), result.output
    assert all(Path(name).stat().st_size for name in written)
