"""How a level of noise shows in file names and in titles."""

import re


def level_suffix(level: float | None) -> str:
    return "" if level is None else "-at-" + re.sub(r"\W", "_", f"{level:g}")


def level_phrase(level: float | None) -> str:
    return "" if level is None else f", at noise level {level:g}"
