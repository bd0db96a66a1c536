"""The first thing that a local worker does. It imports nothing heavy, so that it takes effect at once."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from reliab_cli.numerics.compiling import COMPILER

ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
    ),
    "1",
)


def serve(parent: int, notice: Path | None) -> None:
    """Leave Ctrl-C and stdout to the parent, and end when it does, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()
    if notice:
        COMPILER.announce = partial(say_if_first, notice)


def say_if_first(notice: Path, text: str) -> None:
    with suppress(OSError):
        notice.touch(exist_ok=False)
        print(text, file=sys.stderr, flush=True)


def _exit_after(parent: int) -> None:
    # Not by os.getppid(): on Windows it never changes, and may be that of a launcher.
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)
