"""A worker's memory is that of its present task."""

import platform

import psutil
import pytest

from reliab_cli.experiment.execution.machine import release_freed_memory


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators are left alone")
def test_freed_blocks_below_a_live_one_go_back_to_the_system():
    blocks = [b"x" * (100_000 + n % 2) for n in range(2_000)]  # each too small for a mapping of its own
    del blocks[:-1]
    held = psutil.Process().memory_info().rss
    release_freed_memory()
    assert held - psutil.Process().memory_info().rss > 100e6
