"""What a run records about the machine. Nothing here identifies it."""

import ctypes
import platform
import re
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import psutil

from reliab_cli.experiment.store.records import Environment


def environment(libraries: dict[str, str]) -> Environment:
    """Describe this machine, with the versions of these libraries."""
    return _machine().model_copy(update={"versions": _machine().versions | libraries})


@cache
def _machine() -> Environment:
    import joblib  # slow to import, and a run that fits nothing needs none

    return Environment(
        versions={"python": platform.python_version(), "reliab-cli": version("reliab-cli")},
        system=f"{platform.system()} {platform.machine()}",
        cpu=_linux_field("/proc/cpuinfo", "model name") or platform.processor() or platform.machine(),
        cores=joblib.cpu_count(),
        memory_gb=round(psutil.virtual_memory().total / 2**30, 1),
    )


def release_freed_memory() -> None:
    """Make glibc return freed memory to the system, since the budget counts it as free."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def reset_peak_memory() -> None:
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def peak_memory_mb() -> int:
    """Return the peak resident memory since the last reset or, where that is unknown, the memory now."""
    if peak := _linux_field("/proc/self/status", "VmHWM"):
        return int(peak.split()[0]) // 1024
    memory = psutil.Process().memory_info()
    return int(getattr(memory, "peak_wset", memory.rss)) // 2**20


def _linux_field(path: str, name: str) -> str | None:
    with suppress(OSError):
        if found := re.search(rf"^{name}\s*:\s*(.+)$", Path(path).read_text(), re.MULTILINE):
            return found[1]
    return None
