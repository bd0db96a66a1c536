"""The memory that a worker holds, and that a run may use."""

import platform

import psutil
import pytest

from reliab_cli.experiment.execution.machine import release_freed_memory
from reliab_cli.utils.memory import cgroup_limits


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators are left alone")
def test_freed_blocks_below_a_live_one_go_back_to_the_system():
    blocks = [b"x" * (100_000 + n % 2) for n in range(2_000)]  # each too small for a mapping of its own
    del blocks[:-1]
    held = psutil.Process().memory_info().rss
    release_freed_memory()
    assert held - psutil.Process().memory_info().rss > 100e6


@pytest.mark.parametrize(
    ("membership", "files", "limits"),
    [
        (
            "0::/slurm/job_7/step_0\n",
            {"slurm/job_7/step_0/memory.max": "max", "slurm/job_7/memory.max": 5, "memory.max": 9},
            [5, 9],
        ),
        (
            "7:cpu,cpuacct:/other\n4:memory:/slurm/job_7\n0::/\n",
            {"memory/slurm/job_7/memory.limit_in_bytes": 3},
            [3],
        ),
        ("0::/seen/from/the/host\n", {"memory.max": 8}, [8]),
    ],
)
def test_a_batch_jobs_memory_limit_is_found(tmp_path, membership, files, limits):
    files = {
        "proc/self/cgroup": membership,
        **{f"sys/fs/cgroup/{name}": text for name, text in files.items()},
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text))
    assert list(cgroup_limits(tmp_path)) == limits
