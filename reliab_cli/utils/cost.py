"""What a method declares of a fit, to order tasks and to keep them within a memory budget."""

from typing import NamedTuple


class Cost(NamedTuple):
    """Rough CPU time on one core, and peak memory."""

    seconds: float
    bytes: float
    advice: str = ""  # for the user, before a fit that a setting would make much shorter
