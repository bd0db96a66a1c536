"""A method's colour, marker and dashes. The marker alone identifies it, so figures print in grey."""

import zlib
from typing import Any

from reliab_cli.experiment.config.top_level import Config
from reliab_cli.methods.registry import METHODS, method_names

_PALETTE = "#c1272d #0072b2 #009e73 #e08a00 #7b4fa3 #000000 #1aa3c4 #8c564b #cc5fa0 #6b8e23 #707070"
_COLOURS = _PALETTE.split()
_GREY = _COLOURS.index("#707070")
_MARKERS = "os^vDPX*<>pd"
_FILLS = ("full", "none", "left")
_DASHES = ("-", "--", "-.", ":")
# A dummy baseline is a grey line. Its marker shows only where there is a single point.
_REFERENCE = {"color": "#505050", "linewidth": 1.1, "markersize": 0, "zorder": 1}
_REFERENCE_MARKS = [
    {"linestyle": dashes, "marker": marker} for dashes, marker in ((":", "1"), ("-", "_"), ("--", "x"))
]
_FEW_LINES = 3
_N_STYLES = len(_MARKERS) * len(_FILLS)


def plot_styles(config: Config) -> dict[str, dict[str, Any]]:
    """Choose each method's arguments of `Axes.plot`.

    A built-in method has the same style in every experiment. A user's method gets its style from its name,
    unless that would share a colour or a marker with another method of the experiment.
    """
    built_in = method_names(config.task_spec.method_family)
    numbers = {name: built_in.index(name) for name in config.method_names if name in built_in}
    references = config.task_spec.dummy_baselines if config.task_spec.dummies_beside else ()
    numbers |= dict.fromkeys(numbers.keys() & references, _GREY)  # they take no other colour from the rest

    def likeness(number: int) -> tuple[int, ...]:
        cycles = (_N_STYLES, len(_MARKERS), len(_COLOURS))
        return tuple(sum((number - other) % cycle == 0 for other in numbers.values()) for cycle in cycles)

    for name in sorted(set(config.method_names) - set(numbers)):
        start = zlib.crc32(name.encode())
        numbers[name] = min(((start + step) % _N_STYLES for step in range(_N_STYLES)), key=likeness)
    styles = {name: _style(number) for name, number in numbers.items()}
    marked = zip(references, _REFERENCE_MARKS, strict=False)
    return styles | {name: _REFERENCE | marks for name, marks in marked if name in styles}


def with_emphasis(
    styles: dict[str, dict[str, Any]], config: Config, alpha: float
) -> dict[str, dict[str, Any]]:
    """Make the user's method stand out among many lines: thick, solid and on top, with the others paler.

    That is the control, unless it is a built-in method and the user has others.
    """
    if len(styles) <= _FEW_LINES:
        return styles
    own = [each.name for each in config.methods if each.name in styles and each.method not in METHODS]
    featured = [config.control] if config.control in own or not own else own
    if not styles.keys() & featured:
        return styles
    strong = {"linewidth": 2.0, "linestyle": "-", "markersize": 5, "zorder": 3}
    return {
        name: style | (strong if name in featured else {"alpha": alpha}) for name, style in styles.items()
    }


def _style(number: int) -> dict[str, Any]:
    fill, marker = divmod(number % _N_STYLES, len(_MARKERS))
    return {
        "color": _COLOURS[number % len(_COLOURS)],
        "marker": _MARKERS[marker],
        "fillstyle": _FILLS[fill],
        "linestyle": _DASHES[number % len(_DASHES)],
        "linewidth": 0.9,
        "markersize": 4,
        "markeredgewidth": 0.6,
    }
