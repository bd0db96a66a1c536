"""A method that is given as a command. The programs are shell scripts, or Python without its libraries."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import sparse
from scipy.io import loadmat, savemat

from reliab_cli import compare
from reliab_cli.utils.errors import InputError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the programs are shell scripts")

# A label's score is FACTOR times the feature of the same number, which the made data's labels follow.
ECHO = """echo "$3" >> calls.log
awk -F, -v by="$3" 'NR > 1 { print by * $1 "," by * $2 "," by * $3 }' "$1/test_data.csv" > "$2"
"""


def method(*words, **keys):
    command = list(words or ["sh", "echo.sh", "{input}", "{output}", "1"])
    return {"name": "mine", "command": command, "exchange": "csv", **keys}


@pytest.fixture
def run(project):
    """Runs one method on the data set `a`, and returns the scores and the factor of each call."""
    Path("echo.sh").write_text(ECHO)

    def run(entry, **keys):
        Path("calls.log").write_text("")
        scores = project.run(**{"methods": [entry], "datasets": [project.dataset("a")], **keys})
        return scores, Path("calls.log").read_text().split()

    return run


def test_it_runs_once_a_split_and_scores_as_the_same_method_in_python(run, project):
    class Echo:
        def fit(self, X, Y):
            return self

        def decision_function(self, X):
            return X[:, :3]

        def predict(self, X):
            return X[:, :3] > 0

    scores, calls = run(method())
    table = pd.read_csv("a.csv")
    data = {"a": (table, {"labels": -3})}
    expected = compare(data, {"mine": Echo()}, protocol={"folds": 2}, jobs=0, quiet=True).scores
    pd.testing.assert_frame_equal(scores, expected)
    assert calls == ["1", "1"] and run(method())[1] == []


def test_a_grid_and_a_cut_use_inner_folds(run, project):
    words = "sh", "echo.sh", "{input}", "{output}", "{factor}"
    assert run(method(*words, grid={"factor": [-1, 2]}))[1] == 2 * [*3 * ["-1", "2"], "2"]
    assert [fit.chosen for fit in project.results().run.tasks] == 2 * [{"factor": 2}]
    assert run(method(*words, params={"factor": 0.5}, cut="micro_f1"))[1] == 12 * ["0.5"]


@pytest.mark.parametrize("edited", ["echo.sh", "lib/helper.sh", "weights.txt"])
def test_an_edit_to_a_file_that_it_uses_refits_it(run, edited):
    Path("lib").mkdir()
    Path("lib/helper.sh").write_text("cat weights.txt\n")
    Path("weights.txt").write_text("1\n")
    Path("echo.sh").write_text(f". lib/helper.sh\n{ECHO}")
    run(method())
    Path("other.sh").write_text("# of another method\n")
    assert run(method())[1] == []
    Path(edited).write_text(Path(edited).read_text() + "# more\n")
    assert run(method())[1] == ["1", "1"]


def test_an_edit_makes_kept_rows_stale(run, project):
    run(method(), datasets=[project.dataset("a"), project.dataset("b")])
    Path("echo.sh").write_text(ECHO + "# more\n")
    project.run(only=["a"], methods=[method()])
    assert set(project.results().stale) == {("b", "mine")}


def test_an_answer_of_code_that_was_edited_meanwhile_is_not_stored(run):
    Path("echo.sh").write_text(ECHO + "echo '# more' >> echo.sh\n")
    with pytest.raises(RuntimeError, match=r"2 fits failed.*echo\.sh has changed since the run began"):
        run(method())


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (
            "seq 100; echo broken >&2; exit 3",
            "sh exited with code 3. Its output ends:\n    87\n(?s:.*)100\n    broken$",
        ),
        ("kill -9 $$", r"ended by a signal \(Killed.*It printed nothing"),
        ("echo done", "Put {output} among the command's words. Its output ends:\n    done"),
        ("true {output}", "ended without writing to {output}. It must write"),
        ("echo 1,2 > {output}", ": output.csv is 1 × 2, but this split has 3 labels and 20 test rows"),
        ("yes 5,0,2 | head -20 > {output}", "neither probabilities nor margins.*give the method a cut"),
    ],
)
def test_a_failure_says_why(run, script, message):
    with pytest.raises(RuntimeError, match=message):
        run(method("sh", "-c", script))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (method("no-such-program"), "no program 'no-such-program' to run. Install"),
        (method("echo.sh"), "Put its interpreter first"),
        (method("sh echo.sh"), "give each word apart"),
        (method(command="sh echo.sh"), "list its words"),
        (method(command=[]), "must not be empty"),
        (method(method="br"), "Keep one of them"),
        (method(exchange="xlsx"), "'mat' or 'csv'"),
        (method(params={"alpha": 1}), "never gets 'alpha'"),
        (method("sh", "echo.sh", "{alpha}", sweep={"alpha": [1, 2]}), "no value for 'alpha'"),
        (method(params={"seed": 1}), "reliab fills in {seed}"),
        ({"name": "br", "exchange": "csv"}, "Give a command"),
    ],
)
def test_a_faulty_entry_is_refused(run, entry, message):
    with pytest.raises(InputError, match=message):
        run(entry)


def test_the_time_is_the_programs_own(run, project):
    spin = f"{sys.executable} -S -c 'import time\nwhile time.process_time() < 0.1: pass'\n"
    Path("echo.sh").write_text(spin + ECHO)
    run(method())
    assert all(0.1 <= fit.cpu <= fit.wall and 0 < fit.peak_mb < 60 for fit in project.results().run.tasks)


def through_mat(data, answer, folds=2, **keys):
    """Run a program that keeps its input and gives a ready answer. Return the inputs by their seeds."""
    savemat("answer.mat", answer)
    command = ["sh", "-c", "cp {input} got-{seed}.mat; cp answer.mat {output}"]
    compare({"made": data}, {"mine": {"command": command}}, protocol={"folds": folds}, jobs=0, **keys)
    kept = {int(path.stem[4:]): loadmat(path) for path in Path().glob("got-*.mat")}
    return {seed: {k: v for k, v in each.items() if k[0] != "_"} for seed, each in kept.items()}


def test_a_mat_input_holds_the_training_labels_alone_and_stays_sparse(project):
    random = np.random.default_rng(0)
    X = np.column_stack([np.arange(1, 21), random.random((20, 200)) < 0.02])
    Y = random.random((20, 3)) < 0.5
    inputs = through_mat((sparse.csr_array(X), Y), {"Outputs": np.zeros((3, 10))})
    assert len(inputs) == 2
    for got in inputs.values():
        assert got.keys() == {"train_data", "train_target", "test_data", "view_sizes"}
        train, test = (got[name].toarray()[:, 0].astype(int) - 1 for name in ("train_data", "test_data"))
        assert sorted([*train, *test]) == list(range(20)) and got["train_target"].dtype == float
        np.testing.assert_array_equal(got["train_target"], np.where(Y[train].T, 1, -1))


def test_missing_values_are_filled_from_the_training_rows_and_no_answer_is_square(project):
    X = np.column_stack([np.arange(6.0), np.arange(6.0) ** 2])
    X[0, 1] = np.nan
    for got in through_mat((X, np.eye(3)[[0, 1, 2, 0, 1, 2]]), {"Outputs": np.zeros((4, 3))}).values():
        rows, train = np.vstack([got["train_data"], got["test_data"]]), got["train_data"][:, 0]
        assert rows[rows[:, 0] == 0][0, 1] == pytest.approx((train[train > 0] ** 2).mean())
        assert len(got["test_data"]) == 4


def test_words_are_learnt_on_the_training_rows_and_groups_are_passed(project):
    notes = [f"{word} {word}" for word in ("frog", "newt", "toad", "carp") for _ in range(5)]
    table = pd.DataFrame({"note": [f"{each} {at}" for at, each in enumerate(notes)], "pond": notes})
    table[["x", "y"]] = np.eye(2, dtype=int)[np.arange(20) % 2]
    data = table, {"labels": ["x", "y"], "text": "note", "group": "pond"}
    for got in through_mat(data, {"Outputs": np.zeros((2, 10))}).values():
        assert sparse.issparse(got["test_data"]) and (abs(got["train_data"]).sum(axis=0) > 0).all()
        assert np.bincount(got["train_groups"].ravel().astype(int)).tolist() == [0, 5, 5]


def test_a_sweep_fills_in_each_value(run, project):
    words = "sh", "echo.sh", "{input}", "{output}", "{factor}"
    entry = method(*words, params={"factor": 1}, sweep={"factor": [-1, 1]})
    assert sorted(run(entry)[1]) == ["-1", "-1", "1", "1"]
    worse, better = project.results().sweeps.query("metric == 'average_precision'")["mean"]
    assert worse < better


def test_unknown_labels_need_a_program_that_reads_their_mask(run, project):
    table = pd.read_csv("a.csv").astype({"x": object})
    table.loc[:9, "x"] = "?"
    table.to_csv("a.csv", index=False)
    with pytest.raises(InputError, match="must read train_observed"):
        run(method())
    Path("echo.sh").write_text(ECHO + 'grep -c "^0" "$1/train_observed.csv" >> calls.log\n')
    assert sum(map(int, run(method())[1][1::2])) == 10


def test_a_selector_gives_a_ranking(project):
    random = np.random.default_rng(0)
    classes = np.arange(30) % 2
    views = np.empty((1, 2), object)
    views[0, :] = random.normal(size=(30, 2)), np.column_stack([classes * 50.0, random.normal(size=30)])
    savemat("views.mat", {"X": views, "Y": classes[:, None] + 1})
    savemat("answer.mat", {"ranking": [3, 1, 2, 4]})
    Path("ranked").mkdir()
    shutil.copy("answer.mat", "ranked/views.mat")
    scores = project.run(
        task="multiview",
        datasets=["views.mat"],
        methods=[
            {"name": "mine", "command": ["sh", "-c", "cp {input} got.mat; cp answer.mat {output}"]},
            {"name": "stored", "rankings": "ranked"},
        ],
        protocol={"counts": [1], "repeats": 2},
    )
    assert scores["value"].tolist() == pytest.approx([1] * 8)
    got = {name: value for name, value in loadmat("got.mat").items() if name[0] != "_"}
    assert got.pop("train_data").shape == (30, 4)
    sizes = {name: value.ravel().tolist() for name, value in got.items()}
    assert sizes == {"view_sizes": [2, 2], "n_clusters": [2], "n_selected": [1]}


def has_ended(process_id):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        try:
            if psutil.Process(process_id).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_what_a_program_leaves_running_is_ended(run):
    Path("echo.sh").write_text("(sleep 100 & echo $! >> calls.log)\n" + ECHO)
    assert all(has_ended(int(each)) for each in run(method())[1][::2])


@pytest.mark.parametrize(("jobs", "how"), [(0, "SIGKILL"), (1, "SIGINT"), (1, "SIGKILL")])
def test_ending_the_run_ends_the_program_and_removes_its_files(project, tmp_path, jobs, how):
    script = (
        "trap '' INT TERM; (sleep 100 & echo $! > ids.tmp); echo $$ >> ids.tmp; mv ids.tmp ids; sleep 100"
    )
    config = project.config(methods=[method("sh", "-c", script)])
    (scratch := tmp_path / "scratch").mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "reliab_cli", "run", "--config", config, "--jobs", str(jobs)],
        env=os.environ | {"TMPDIR": str(scratch)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not Path("ids").exists():
            assert process.poll() is None
            time.sleep(0.05)
        os.killpg(process.pid, getattr(signal, how))
    assert process.returncode == (130 if how == "SIGINT" else -9)
    assert all(has_ended(int(each)) for each in Path("ids").read_text().split())
    deadline = time.monotonic() + 20
    while list(scratch.glob("reliab-*")) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert list(scratch.glob("reliab-*")) == []
