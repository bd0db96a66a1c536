"""Clean up when a run is gone: `watchdog.py RUN WORKER SCRATCH`.

It kills the worker and the processes that it has started, and removes their temporary folder.
This is a process of its own, since no thread of the worker can run while native code holds the GIL.
"""

import shutil
import sys
import time
from contextlib import suppress

import psutil


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def watch(run_id: int, worker_id: int, scratch: str) -> None:
    run = None
    with suppress(psutil.NoSuchProcess):
        worker = psutil.Process(worker_id)
        with suppress(psutil.NoSuchProcess):
            run = psutil.Process(run_id)
            while is_alive(run) and is_alive(worker):
                time.sleep(0.2)
        for process in {worker, *worker.children(recursive=True)} - {psutil.Process()}:
            with suppress(psutil.Error):
                process.kill()
    if not (is_alive(run) if run else psutil.pid_exists(run_id)):
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    watch(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
