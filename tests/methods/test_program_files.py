"""Which files a command's words lead to."""

import pytest

from reliab_cli.methods.dependencies import file_version
from reliab_cli.methods.program_files import find_files

OCTAVE = ["--eval", "input_file='{input}'; source('main.m')"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("words", "used", "unused"),
    [
        (
            OCTAVE,
            {"main.m": "W = solve(X'); b = X';", "solve.m": "step(1)", "deep/er/step.m": "1"},
            ["main.R", "rival.m"],
        ),
        (OCTAVE, {"main.m": "feval(['kernel_' kind])", "kernel_rbf.m": "1"}, ["kernels.m"]),
        (OCTAVE, {"main.m": "load weights", "weights.mat": "1"}, ["weights.csv"]),
        (OCTAVE, {"main.m": "addpath('../lib'); f()", "../lib/f.m": "1", "../lib/g.m": "1"}, ["../h.m"]),
        (
            OCTAVE,
            {"main.m": "addpath('..', genpath('.'), '/tmp'); f() / 2", "../f.m": "1"},
            ["../g.m", "h.m"],
        ),
        (OCTAVE, {"main.m": "load(fullfile(here, 'data', 'w.txt'))", "data/w.txt": "1"}, ["v.txt"]),
        (OCTAVE, {"main.m": "results = 'results';"}, ["results/run.json", "results/main.m"]),
        (["-batch", "main('{input}')"], {"main.m": "1"}, ["other.m"]),
        (
            ["my file.R"],
            {"my file.R": 'source("R/my help.R")', "R/my help.R": "1"},
            ["R/other.R", "source.R"],
        ),
        (["--weights=w 1.bin"], {"w 1.bin": "1"}, ["w.bin"]),
        (
            ["main.py"],
            {"main.py": "import pkg", "pkg/__init__.py": "from . import a", "pkg/a.py": "1"},
            ["b.py"],
        ),
        (
            ["-cp", "a.jar:lib/*", "Main"],
            {"a.jar": "1", "lib/b.jar": "1", "Main.class": "\0Part", "Part.class": "1"},
            [],
        ),
    ],
)
def test_a_command_depends_on_what_it_names(tmp_path, words, used, unused):
    write(folder := tmp_path / "study", used | dict.fromkeys(unused, "1"))
    found, inputs = find_files(words, folder), {}
    with found.recording(inputs):
        pass
    assert {path for path in [*found.code, *inputs] if path.is_file()} == {
        (folder / name).resolve() for name in used
    }


def test_what_the_program_writes_is_no_input_and_an_absent_file_is_one(tmp_path):
    script = "save('out/w.mat'); cd('out'); diary('run.log'); exist('extra.mat'); load('w.txt')"
    write(tmp_path, {"main.m": script, "out/old.mat": "1", "out/tool.m": "1", "run.log": "1", "w.txt": "1"})
    with find_files(OCTAVE, tmp_path).recording(inputs := {}):
        write(tmp_path, {"out/w.mat": "1", "run.log": "12"})
    assert {path.name: bool(version) for path, version in inputs.items()} == {
        "w.txt": True,
        "tool.m": True,
        "extra.mat": False,
    }


def test_an_edit_to_a_file_that_is_only_read_is_seen_even_while_the_program_runs(tmp_path):
    write(
        tmp_path,
        {"main.m": "load('w.txt')\nload('last.txt')\nsave('last.txt')", "w.txt": "1", "last.txt": "1"},
    )
    before = file_version(tmp_path / "w.txt")
    with find_files(OCTAVE, tmp_path).recording(inputs := {}):
        write(tmp_path, {"w.txt": "12", "last.txt": "12"})
    assert inputs == {tmp_path / "w.txt": before}
