import shutil
from pathlib import Path

import pytest


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Work in a copy of the fixtures of format 1."""
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format1", tmp_path / "work")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def refused(reliab, here):
    """The one line with which a command is refused, having changed no file."""

    def files():
        return {path: path.read_bytes() for path in here.rglob("*") if path.is_file()}

    def run(*args):
        before, result = files(), reliab(*args)
        assert result.exit_code == 2, result.output
        assert files() == before
        (line,) = (line for line in result.stderr.splitlines() if not line.startswith("Warning"))
        return line

    return run
