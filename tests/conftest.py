from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings
from threadpoolctl import threadpool_limits

from reliab_cli.cli.main import main

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data, reference outputs and awkward inputs beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs ../shared, which is not part of the repository")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """Keep the user's own caches and settings out of the tests, and test workers off each other's cores."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("RELIAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("RELIAB_DATA", raising=False)
        # Which test is the first to need a kernel is chance, and must not show in what it prints.
        patch.setattr("reliab_cli.numerics.compiling._announce", lambda: None)
        yield


@pytest.fixture
def reliab():
    """Run the command in this process. An exception that would show a traceback fails the test."""
    return lambda *args: CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)
