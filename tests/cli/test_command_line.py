"""Slips on the command line, whichever command meets them."""

import pytest


@pytest.fixture
def refusal(project, reliab):
    """The one line with which a command is refused, before it has fitted or written anything."""

    def refusal(command):
        before = sorted(project.folder.rglob("*"))
        result = reliab(*command.split(" "))
        assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1), result.output
        assert sorted(project.folder.rglob("*")) == before
        return result.stderr

    return refusal


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rnu", "Did you mean 'run'?"),
        ("run a.csv", "Give --config FILE"),
        ("run a.csv -m br --folds two", "'two' is not a valid integer. See 'main run --help'."),
        ("fit a.csv -m br -o .", "is a directory"),
        ("data info", "Missing argument"),
    ],
)
def test_wrong_usage(refusal, command, message):
    assert message in refusal(command)


def test_a_bare_group_shows_its_commands(reliab):
    assert "\n  fetch " in reliab("data").output


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --config LONG", "too long"),
        ("run LONG.csv -m br", "too long"),
        ("run ~nobody-at-all/a.csv -m br", "no such file"),
        ("predict ~nobody-at-all.model a.csv -o b.csv", "no such file"),
        ("run  -m br", "but is ''"),
    ],
)
def test_impossible_paths(refusal, command, message):
    assert message in refusal(command.replace("LONG", "x" * 300))


def test_a_tilde_is_home_only_where_it_can_be(project, reliab, monkeypatch):
    monkeypatch.setenv("HOME", str(project.folder))
    project.write_data("~draft", 3)
    assert reliab("data", "info", "~draft.csv", "--labels", -3).exit_code == 0
    (project.folder / "configs").mkdir()
    config = project.config("configs/home.toml", datasets=[{"path": "~/a.csv", "labels": -3}], methods=["br"])
    assert "2 fits" in reliab("run", "--config", config, "--dry-run").stdout


@pytest.mark.parametrize("command", ["fit a.csv --labels -3", "select a.csv -k 2"])
@pytest.mark.parametrize("error", ["ZeroDivisionError", "SystemExit"])
def test_a_method_that_raises_or_exits_has_failed(project, reliab, command, error):
    (project.folder / "bad.py").write_text(
        f"class Bad:\n    def fit(self, *data): raise {error}(0)\n    predict = predict_proba = fit\n"
    )
    result = reliab(*command.split(), "-m", "bad:Bad", "-o", "out")
    said = [line for line in result.stderr.splitlines() if not line.startswith("Warning: a: ")]
    assert (result.exit_code, said) == (1, [f"Error: bad:Bad failed on a: {error}: 0"])
    assert not (project.folder / "out").exists()


@pytest.mark.parametrize("command", ["fit a.csv --labels -3 -m MLkNN", "select a.csv -k 2 -m SPEC"])
def test_a_built_in_method_may_be_typed_as_the_papers_spell_it(project, reliab, command):
    assert reliab(*command.split(), "-o", "out").exit_code == 0


def test_a_file_name_in_place_of_a_module(refusal):
    assert "write 'stand_ins:Ridge'" in refusal("run a.csv --labels -3 -m stand_ins.py:Ridge")


def test_labels_given_for_a_benchmark_do_not_pass_in_silence(reliab):
    assert "it ignores --labels" in reliab("data", "info", "emotions", "--labels", -3).stderr


def test_a_folder_in_place_of_multi_label_data(refusal):
    assert "is a folder, but label distribution data is read from one file" in refusal(
        "run . --task importance -m uniform --labels -3"
    )
