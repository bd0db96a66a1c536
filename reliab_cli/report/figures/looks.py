"""A method's colour, marker and dashes. The marker alone tells it from the others, as it must in grey."""

import zlib
from typing import Any

from reliab_cli.experiment.config.schema import Config
from reliab_cli.methods.registry import method_names

_PALETTE = "#c1272d #0072b2 #009e73 #e08a00 #7b4fa3 #000000 #1aa3c4 #8c564b #cc5fa0 #6b8e23 #707070"
_COLOURS = _PALETTE.split()
_MARKERS = "os^vDPX*<>pd"
_FILLS = ("full", "none", "left")
_DASHES = ("-", "--", "-.", ":")
_N_LOOKS = len(_MARKERS) * len(_FILLS)


def method_looks(config: Config) -> dict[str, dict[str, Any]]:
    """Arguments of `Axes.plot`, by method.

    A built-in method looks the same in every experiment. Another's look follows from its name, and gives way
    only where it would share a colour or a shape with a method of the same experiment.
    """
    built_in = method_names(config.task)
    numbers = {name: built_in.index(name) for name in config.method_names if name in built_in}

    def likeness(number: int) -> tuple[int, ...]:
        cycles = (_N_LOOKS, len(_MARKERS), len(_COLOURS))
        return tuple(sum((number - other) % cycle == 0 for other in numbers.values()) for cycle in cycles)

    for name in sorted(set(config.method_names) - set(numbers)):
        start = zlib.crc32(name.encode())
        numbers[name] = min(((start + step) % _N_LOOKS for step in range(_N_LOOKS)), key=likeness)
    return {name: _look(number) for name, number in numbers.items()}


def _look(number: int) -> dict[str, Any]:
    fill, marker = divmod(number % _N_LOOKS, len(_MARKERS))
    return {
        "color": _COLOURS[number % len(_COLOURS)],
        "marker": _MARKERS[marker],
        "fillstyle": _FILLS[fill],
        "linestyle": _DASHES[number % len(_DASHES)],
        "linewidth": 0.9,
        "markersize": 4,
        "markeredgewidth": 0.6,
    }
