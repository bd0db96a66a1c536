"""The cost of a fit: estimated, to order fits and keep them within a memory budget, and measured."""

from typing import NamedTuple


class Cost(NamedTuple):
    """Rough CPU time on one core, and peak memory."""

    seconds: float
    bytes: float
    advice: str = ""  # for the user, before a fit that a setting would make much shorter


class Usage(NamedTuple):
    """What a fit really took: seconds, and the peak of resident memory in MiB."""

    wall: float
    cpu: float
    peak_mb: int
