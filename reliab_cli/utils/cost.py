"""The estimated cost of a fit, used to order fits and to keep them within a memory budget."""

from typing import NamedTuple


class Cost(NamedTuple):
    """Rough CPU time on one core, and peak memory."""

    seconds: float
    bytes: float
    advice: str = ""  # for the user, before a fit that a setting would make much shorter
