"""The first thing that a local worker does. It imports nothing heavy, so that it takes effect at once."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from multiprocessing.util import Finalize
from pathlib import Path

import psutil

from reliab_cli.experiment.execution import watchdog
from reliab_cli.numerics.compiling import COMPILER
from reliab_cli.utils.exiting import exit_despite_threads
from reliab_cli.utils.processes import SCRATCH_VARIABLE


def serve(parent: int, notice: Path | None) -> None:
    """Leave Ctrl-C and stdout to the parent, and end when it does, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    # In a session of its own, so that a signal to the run's group leaves it to do its work.
    subprocess.Popen(
        [
            sys.executable,
            "-P",
            watchdog.__file__,
            str(parent),
            str(os.getpid()),
            os.environ[SCRATCH_VARIABLE],
        ],
        env=os.environ | {"PYTHONPATH": str(Path(psutil.__file__).parents[1])},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    Finalize(
        None, exit_despite_threads, [0], exitpriority=100
    )  # atexit would come after the wait for threads
    if notice:
        COMPILER.announce = partial(say_if_first, notice)


def say_if_first(notice: Path, text: str) -> None:
    with suppress(OSError):
        notice.touch(exist_ok=False)
        print(text, file=sys.stderr, flush=True)
