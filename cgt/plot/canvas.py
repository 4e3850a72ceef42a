"""What the pictures share: the axis, the solutions to mark, and names that stay text."""

from collections.abc import Iterable, Mapping
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from ..base.arrays import Floats
from ..base.errors import GameError, UndefinedError
from ..model.allocation import Allocation
from ..model.capabilities import ask
from ..model.game import Game, require_game

Style = dict[str, Any]

CORE_FILL, CORE_EDGE, GUIDE = "#cfe3f3", "#3d76a8", "0.55"
MAX_NAMES = 60

# Okabe and Ito's colours, which colour-blind readers can tell apart. The shapes do so in grey.
_COLOURS = ("#d55e00", "#009e73", "#000000", "#cc79a7", "#e69f00", "#0072b2", "#56b4e9")
_SHAPES = "oDs^v<>p"
_INCHES_AN_ENTRY = 1.35


def axis_or_new(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    """Return the caller's axis, or one in a new figure."""
    if ax is None:
        import matplotlib.pyplot as plt

        return plt.subplots(figsize=size, layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise GameError(f"ax must be one Matplotlib axis, not {type(ax).__name__}")
    return ax


def marker_style(k: int) -> Style:
    """Return the k-th solution's marker, hollow so that equal solutions all show."""
    return {
        "color": _COLOURS[k % len(_COLOURS)],
        "marker": _SHAPES[k % len(_SHAPES)],
        "markerfacecolor": "none",
        "markeredgewidth": 1.5,
        "markersize": 7,
        "linestyle": "none",
        "zorder": 5,
    }


def named_solutions(game: Game, solutions: Any) -> dict[str, Floats]:
    """Return the allocations to mark, by name: by default, the Shapley value and nucleolus."""
    require_game(game)
    if solutions is None:
        from .. import nucleolus, prenucleolus, shapley_value

        is_listed = ask(game.capabilities.listed) is not None  # and so has no Shapley value
        solutions = {} if is_listed else {"Shapley value": shapley_value(game)}
        try:
            solutions["nucleolus"] = nucleolus(game)
        except UndefinedError:
            solutions["prenucleolus"] = prenucleolus(game)
    if not isinstance(solutions, Mapping) or not all(map(_is_vector, solutions.values())):
        solutions = {"allocation": solutions}
    return {str(name): game.align(x) for name, x in solutions.items()}


def _is_vector(x: Any) -> bool:
    return isinstance(x, Allocation | Iterable) and not isinstance(x, str)


def add_legend(ax: Axes, entries: Mapping[str, Artist], title: str | None = None) -> None:
    """Add a legend in which no name is read as mathematics, or hidden for its underscore."""
    if entries:
        inches = ax.bbox.width / ax.figure.dpi
        legend = ax.legend(
            entries.values(),
            ["."] * len(entries),
            title=title,
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=min(3, max(1, int(inches / _INCHES_AN_ENTRY))),
            columnspacing=1,
            handletextpad=0.4,
            frameon=False,
        )
        for text, name in zip(legend.get_texts(), entries, strict=True):
            text.set(text=name, parse_math=False)


def name_ticks(axis: Axis, names: Iterable[Any], what: str, **style: Any) -> None:
    """Write a name at 0, 1, 2, ..., or number the places if the names would not fit."""
    labels = [str(name) for name in names]
    if len(labels) <= MAX_NAMES:
        axis.set_ticks(range(len(labels)), labels, parse_math=False, **style)
    else:
        axis.set_major_locator(MaxNLocator(integer=True))
        axis.set_label_text(f"{what}, by position")
