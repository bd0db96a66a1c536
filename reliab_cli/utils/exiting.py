"""End a process that a user's method would keep alive."""

import os
import sys
import threading

GRACE_SECONDS = 2.0


def exit_despite_threads(code: int) -> None:
    """End this process shortly, if Python's own exit is about to wait for other threads or processes."""
    threads = [
        each for each in threading.enumerate() if not each.daemon and each is not threading.main_thread()
    ]
    multiprocessing = sys.modules.get("multiprocessing")
    if threads or (multiprocessing and multiprocessing.active_children()):
        timer = threading.Timer(GRACE_SECONDS, _exit_now, [code])
        timer.daemon = True
        timer.start()


def _exit_now(code: int) -> None:
    try:
        sys.stdout.flush()
        sys.stderr.flush()
        if multiprocessing := sys.modules.get("multiprocessing"):
            for child in multiprocessing.active_children():
                child.kill()
    finally:
        os._exit(code)
