"""The error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A fault in a file, a config or a stored model. A command prints it as one line and exits with code 2.

    Examples
    --------
    >>> from reliab_cli import InputError, load_dataset
    >>> try:
    ...     load_dataset("emotion")
    ... except InputError as error:
    ...     print("Did you mean 'emotions'?" in str(error))
    True
    """


def suggestion(name: str, known: Iterable[str]) -> str:
    """Write a sentence that offers the nearest known name or, if none is near, some of them."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    names = list(by_lower_case.values())
    if not names:
        return "There are none to choose from."
    return f"Choose from {', '.join(names[:20])}{', ...' if len(names) > 20 else '.'}"
