"""How much memory there is to use."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil


def available_memory() -> int:
    """Return the bytes free now, or the limit of the container or batch job if that is less."""
    return min([int(psutil.virtual_memory().available), *cgroup_limits(Path("/"))])


def memory_limit() -> int:
    """Return the bytes that this process could ever have: the machine's, its container's or its ulimit's."""
    found = [int(psutil.virtual_memory().total), *cgroup_limits(Path("/"))]
    if hasattr(psutil, "RLIMIT_AS"):  # on Linux and FreeBSD
        found.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in found if limit > 0)


def cgroup_limits(root: Path) -> Iterator[int]:
    """Yield the memory limits of this process's control group and those above it, under cgroup v1 or v2."""
    try:
        memberships = [line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().splitlines()]
    except OSError:
        return
    for _, controllers, group in memberships:
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        # A container sees its own group as the root, whatever its path is said to be.
        for level in (own := Path(group.lstrip("/")), *own.parents):
            with suppress(OSError, ValueError):  # v2 writes "max" for no limit
                yield int((root / "sys/fs/cgroup" / controllers / level / name).read_text())
