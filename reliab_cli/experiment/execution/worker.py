"""Run a bundle of fits in this process, be it a local worker or one of a cluster."""

import json
import sys
import threading
import time
import traceback
import warnings
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from reliab_cli.estimators.multilabel.common.sharing import shared_work
from reliab_cli.experiment.execution import machine
from reliab_cli.experiment.store.fit_cache import CacheEntry, FitFacts
from reliab_cli.methods.libraries import NUMERICAL
from reliab_cli.methods.program import ProgramError
from reliab_cli.numerics.compiling import COMPILER
from reliab_cli.pipeline.seeding import seeded
from reliab_cli.tasks.fits import Fit
from reliab_cli.utils.cost import Usage
from reliab_cli.utils.errors import InputError

# Thread limits, CPU time, warnings and users' modules all belong to the whole process.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Attempt:
    """A fit's packed cache entry or, if it failed, why."""

    key: str
    packed: bytes | None = None
    error: str = ""
    warnings: dict[str, str] = field(default_factory=dict)  # the first message of each category
    wall: float | None = None


def run_bundle(fits: list[Fit]) -> list[Attempt]:
    with _ONE_AT_A_TIME, shared_work(), joblib.parallel_config("sequential"), redirect_stdout(sys.stderr):
        attempts = [_attempt(fit) for fit in fits]
    machine.release_freed_memory()  # the budget counts an idle worker's memory as free
    return attempts


def _attempt(fit: Fit) -> Attempt:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", UserWarning)
        try:
            entry = _measure(fit)
            packed = entry.pack()
        except (Exception, SystemExit) as error:  # a method may raise anything
            return Attempt(fit.key, error=_describe(error, fit))
    first_of_kind = {w.category.__name__: str(w.message) for w in reversed(caught)}
    return Attempt(fit.key, packed, warnings=first_of_kind, wall=entry.facts.wall)


def _measure(fit: Fit) -> CacheEntry:
    def clocks() -> tuple[float, float]:
        return time.perf_counter() - COMPILER.wall, time.process_time() - COMPILER.cpu

    with fit.spec.code.importable():
        with seeded(0):  # a module may draw random numbers as it is imported
            fit.import_code()  # only the libraries that are loaded can be limited
        # The number of threads changes the order of sums, and so the last digits of a score.
        with threadpool_limits(1):
            machine.release_freed_memory()
            machine.reset_peak_memory()
            start = clocks()
            arrays, chosen = fit.run()
            wall, cpu = (max(now - then, 0.0) for now, then in zip(clocks(), start, strict=True))
    usage, used = fit.spec.usage() or Usage(wall, cpu, machine.peak_memory_mb()), fit.dependencies()
    versions = {name.partition("@")[0]: version.partition(" ")[0] for name, version in used.libraries.items()}
    shown = [*NUMERICAL, "torch", *sorted(fit.spec.code.imported)]
    facts = FitFacts(
        key=fit.key,
        wall=round(usage.wall, 3),
        cpu=round(usage.cpu, 3),
        peak_mb=usage.peak_mb,
        environment=machine.environment({name: versions[name] for name in shown if name in versions}),
        dependencies=used,
        chosen=json.loads(json.dumps(chosen, default=_plain), parse_constant=str),
    )
    return CacheEntry(arrays, facts)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def _describe(error: BaseException, fit: Fit) -> str:
    """Describe an error in one line, with the last place in the user's own files that it passed."""
    if isinstance(error, ProgramError):  # the end of a program's output keeps its lines
        return str(error)
    message = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    own_files = {source.file for source in fit.spec.code.sources.values()}
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in own_files]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    if "y should be a 1d array" in message:
        place += " It takes one label at a time: give it to br as params = { estimator = { method = ... } }."
    return " ".join(message.split())[:500] + place
