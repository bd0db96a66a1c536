"""What a run records about the machine. Nothing here identifies it."""

import platform
import re
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import joblib
import psutil

from reliab_cli.experiment.store.results import Environment

_LIBRARIES = ("reliab-cli", "numpy", "scipy", "scikit-learn", "numba")


@cache
def environment() -> Environment:
    return Environment(
        versions={"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}},
        system=f"{platform.system()} {platform.machine()}",
        cpu=_linux_field("/proc/cpuinfo", "model name") or platform.processor() or platform.machine(),
        cores=joblib.cpu_count(),
        memory_gb=round(psutil.virtual_memory().total / 2**30, 1),
    )


def available_memory() -> int:
    """Bytes free now, or the limit of this process's container or batch job if that is less."""
    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):
        return min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free


def reset_peak_memory() -> None:
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def peak_memory_mb() -> int:
    """The most resident memory since the last reset; where the system cannot say, the memory now."""
    if peak := _linux_field("/proc/self/status", "VmHWM"):
        return int(peak.split()[0]) // 1024
    memory = psutil.Process().memory_info()
    return int(getattr(memory, "peak_wset", memory.rss)) // 2**20


def _linux_field(path: str, name: str) -> str | None:
    with suppress(OSError):
        if found := re.search(rf"^{name}\s*:\s*(.+)$", Path(path).read_text(), re.MULTILINE):
            return found[1]
    return None
