"""Real processes: workers, signals, and a dask cluster on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from reliab_cli.experiment.runner import run_experiment


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def stalled_process(project):
    return wait_for(lambda: next((int(pid) for name, pid in project.log() if name == "stalled"), None))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def start():
    """Starts a module in a process group of its own, which is ended after the test."""

    def end(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()

    with ExitStack() as stack:

        def start(*arguments, **options):
            process = subprocess.Popen(
                [sys.executable, "-m", *map(str, arguments)],
                start_new_session=True,
                # A test suite that runs in the background would pass on that it ignores Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
                **options,
            )
            stack.callback(end, process)
            return process

        yield start


@pytest.fixture
def undisturbed(project):
    """The scores of a config of which, from now on, the second fit will stall."""
    scores = project.run(out="undisturbed", methods=[project.method("m", "Stalling")])
    project.new_fits()
    (project.folder / "stall").touch()
    return scores


def test_a_killed_worker_loses_only_its_fit(project):
    keys = {"datasets": [project.dataset("a")], "protocol": {"kind": "holdout", "repeats": 1}}
    methods = [
        project.method("greedy", "Killed"),
        project.method("m"),
        project.method("n", params={"alpha": 2}),
    ]
    with pytest.raises(RuntimeError, match=r"greedy on a.*killed, most likely for lack of memory"):
        run_experiment(project.config(methods=methods, **keys), jobs=2)
    assert str(os.getpid()) not in {pid for _, pid in project.log()}
    assert project.results().scores.equals(project.run(out="here", methods=methods[1:], **keys))


@pytest.mark.parametrize("how", ["Ctrl-C", "kill -9"])
def test_an_interrupted_run_leaves_no_worker_and_resumes(project, undisturbed, start, how):
    run = start("reliab_cli", "run", "--config", "study.toml", "--jobs", 1, stderr=subprocess.PIPE, text=True)
    stalled_process(project)
    wait_for(lambda: list(project.out.glob("cache/*.npz")))
    children = psutil.Process(run.pid).children(recursive=True)
    if how == "Ctrl-C":
        os.killpg(run.pid, signal.SIGINT)
        _, messages = run.communicate(timeout=60)
        assert run.returncode == 130 and "to resume" in messages and "Traceback" not in messages
    else:
        run.kill()
    wait_for(lambda: all(map(has_ended, children)))
    assert project.results().scores.empty
    project.new_fits()
    assert run_experiment("study.toml", jobs=0).equals(undisturbed)
    assert len(project.new_fits()) == 3


def test_a_thread_left_running_holds_neither_a_worker_nor_the_command(project, start):
    config = project.config(
        methods=[project.method("m", "Lingering")], datasets=[project.dataset("a")], metrics=["coverage"]
    )
    run = start("reliab_cli", "run", "--config", config, "--jobs", 1, stdout=subprocess.PIPE, text=True)
    assert "Coverage" in run.communicate(timeout=120)[0] and run.returncode == 0


def test_a_cluster_gives_the_local_scores_though_a_worker_is_killed(project, undisturbed, start, tmp_path):
    distributed = pytest.importorskip("distributed")
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    contact = tmp_path / "scheduler.json"
    quiet = {"stderr": subprocess.DEVNULL}
    scheduler = start(
        "distributed.cli.dask_scheduler",
        *loopback,
        "--port",
        0,
        "--scheduler-file",
        contact,
        cwd=tmp_path,
        **quiet,
    )
    address = json.loads(wait_for(lambda: contact.exists() and contact.read_text()))["address"]
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        start(
            "distributed.cli.dask_worker",
            address,
            *loopback,
            "--nthreads",
            1,
            "--no-nanny",
            cwd=tmp_path / name,
            **quiet,
        )
    with distributed.Client(address) as client:
        client.wait_for_workers(2, timeout=120)

    def kill_the_stalled_worker():
        worker = stalled_process(project)
        (project.folder / "stand_ins.py").unlink()  # the workers must do without the user's files
        (project.folder / "a.csv").unlink()
        os.kill(worker, signal.SIGKILL)

    with ThreadPoolExecutor(1) as pool:
        killing = pool.submit(kill_the_stalled_worker)
        assert run_experiment("study.toml", scheduler=address).equals(undisturbed)
        killing.result()
    workers = {pid for _, pid in project.log()}
    assert len(workers) == 2 and str(os.getpid()) not in workers

    project.write_data("a", 1)
    shutil.copy(Path(__file__).parents[2] / "stand_ins.py", project.folder)
    project.new_fits()
    (project.folder / "stall").touch()
    command = ["run", "--config", "study.toml", "--scheduler", address, "--out", "cut-short"]
    run = start("reliab_cli", *command, stderr=subprocess.PIPE, text=True)
    stalled_process(project)
    scheduler.terminate()
    *progress, last = run.communicate(timeout=120)[1].splitlines()
    assert run.returncode == 2 and last.startswith(f"Error: The connection to the scheduler at {address}")
    assert all(" fits" in line or "rows with no label" in line for line in progress), progress


def test_a_scheduler_that_does_not_answer_is_named(project, reliab, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("reliab_cli.experiment.execution.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        result = reliab("run", "--config", project.config(), "--scheduler", address)
    assert result.exit_code == 2 and f"Cannot reach a dask scheduler at {address}" in result.stderr
