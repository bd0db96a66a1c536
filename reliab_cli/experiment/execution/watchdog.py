"""Kill a worker, and the processes that it has started, when the run is gone: `watchdog.py RUN WORKER`.

This is a process of its own, since no thread of the worker can run while native code holds the GIL.
"""

import sys
import time
from contextlib import suppress

import psutil


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def watch(run_id: int, worker_id: int) -> None:
    worker = psutil.Process(worker_id)
    with suppress(psutil.NoSuchProcess):
        run = psutil.Process(run_id)
        while is_alive(run) and is_alive(worker):
            time.sleep(0.2)
    for process in {worker, *worker.children(recursive=True)} - {psutil.Process()}:
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    with suppress(psutil.NoSuchProcess):
        watch(*map(int, sys.argv[1:]))
