"""Run a program, measure it, and leave nothing of it running: `supervisor.py FOLDER WORD...`.

The caller holds the other end of standard input. When that closes, because the caller was interrupted or
killed, the program and its descendants are killed, and FOLDER is removed. The report goes to FOLDER/REPORT.
"""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

REPORT = "report.json"
_PR_SET_CHILD_SUBREAPER = 36


def supervise(folder: Path, words: list[str]) -> None:
    if sys.platform == "linux":  # a process whose parent ends becomes our child, and so cannot slip away
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    start, abandoned = time.perf_counter(), threading.Event()
    program = psutil.Popen(words, stdin=subprocess.DEVNULL)

    def watch_caller() -> None:
        os.read(0, 1)
        abandoned.set()
        with suppress(psutil.Error):
            _kill([program, *program.children(recursive=True)])

    threading.Thread(target=watch_caller, daemon=True).start()
    cpu, peak_mb = 0.0, 0
    if sys.platform == "win32":  # it keeps no account of ended processes, so the last sample must do
        while program.poll() is None:
            with suppress(psutil.Error):
                cpu, peak_mb = sum(program.cpu_times()[:2]), program.memory_info().peak_wset // 2**20
            time.sleep(0.05)
    code, wall = int(program.wait()), time.perf_counter() - start
    while left := _kill(psutil.Process().children(recursive=True)):
        psutil.wait_procs(left, timeout=1)
    if sys.platform != "win32":
        import resource

        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = usage.ru_utime + usage.ru_stime
        peak_mb = usage.ru_maxrss // 2 ** (20 if sys.platform == "darwin" else 10)
    if abandoned.is_set():
        shutil.rmtree(folder, ignore_errors=True)
    else:
        (folder / REPORT).write_text(json.dumps({"code": code, "wall": wall, "cpu": cpu, "peak_mb": peak_mb}))


def _kill(processes: list[psutil.Process]) -> list[psutil.Process]:
    """Kill the processes, and return those that could be."""
    killed = []
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
            killed.append(process)
    return killed


if __name__ == "__main__":
    try:
        supervise(Path(sys.argv[1]), sys.argv[2:])
    except OSError as error:
        sys.exit(f"{sys.argv[2]}: {error.strerror}")
