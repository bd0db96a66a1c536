"""Where fits run, and with how much memory."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from reliab_cli.experiment.execution.progress import Messages
from reliab_cli.experiment.execution.worker_start import say_if_first
from reliab_cli.numerics.compiling import COMPILER
from reliab_cli.tasks.fits import Bundle
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.memory import available_memory
from reliab_cli.utils.writing import PARTIAL_SUFFIX

if TYPE_CHECKING:
    from reliab_cli.experiment.execution.local import Finished

DEFAULT_MEMORY_SHARE = 0.8


@dataclass(frozen=True)
class Resources:
    """Where fits run. `jobs=0` is this very process; None leaves the choice to the machine."""

    jobs: int | None = None
    memory: str | int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.scheduler and (self.jobs is not None or self.memory is not None):
            raise InputError(
                "With --scheduler, the workers decide cores and memory: leave out --jobs and --memory."
            )
        if self.jobs is not None and self.jobs < 0:
            raise InputError(f"--jobs is {self.jobs}, but must be 0 or more. Leave it out to use all cores.")
        self.budget()

    def budget(self) -> float:
        if self.memory is None:
            return DEFAULT_MEMORY_SHARE * available_memory()
        size = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([kmgt]?)(?:i?b)?", str(self.memory).strip().lower())
        n_bytes = float(size[1]) * 1024 ** " kmgt".index(size[2] or " ") if size else 0
        if n_bytes < 2**20:
            raise InputError(f"--memory is {self.memory!r}, but must be a size such as 8G or 500M.")
        return n_bytes

    def n_workers(self) -> int | None:
        """Return the number of workers, or None where a cluster decides."""
        import joblib

        if self.scheduler:
            return None
        return joblib.cpu_count() if self.jobs is None else max(self.jobs, 1)

    def execute(self, bundles: list[Bundle], messages: Messages, scratch: Path) -> "Finished":
        """Run the bundles, and yield each as it finishes. Only this run may write to `scratch`."""
        from reliab_cli.experiment.execution.cluster import run_on_cluster
        from reliab_cli.experiment.execution.local import run_here, run_in_workers

        notice = None if messages.quiet else scratch / f".compiling{PARTIAL_SUFFIX}"
        COMPILER.announce = partial(say_if_first, notice) if notice else None
        if self.scheduler:
            return run_on_cluster(bundles, self.scheduler, messages.alert)
        budget, largest = self.budget(), max(bundles, key=lambda bundle: bundle.bytes)
        if largest.bytes > budget:
            messages.warn(
                f"{largest.label} may need {largest.bytes / 2**30:.2f} GiB, more than the memory budget of "
                f"{budget / 2**30:.2f} GiB. Such fits run alone."
            )
        if self.jobs == 0:
            return run_here(bundles)
        return run_in_workers(bundles, self.n_workers() or 1, budget, notice)
