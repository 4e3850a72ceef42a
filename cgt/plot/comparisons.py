"""Solutions side by side, for any number of players."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from .. import core as core_of
from .. import excesses as excesses_at
from ..base.errors import GameError
from ..model.coalitions import show_coalition
from ..model.game import Game
from .canvas import (
    CORE_EDGE,
    CORE_FILL,
    GUIDE,
    MAX_NAMES,
    Style,
    add_legend,
    axis_or_new,
    marker_style,
    name_ticks,
    named_solutions,
)

_MAX_EXCESSES = 2**12
_MAX_COALITION_NAMES = 30
_BAR = 0.7  # of the distance between two players


def allocations(
    game: Game, solutions: Any = None, *, core_ranges: bool = True, ax: Axes | None = None
) -> Axes:
    """Draw each player's payoff under each solution, over that player's range in the core.

    Parameters
    ----------
    solutions
        A mapping from names to allocations, or one allocation. By default, the Shapley value and
        the nucleolus; for a listed game, the nucleolus alone.
    core_ranges
        Whether to find the ranges, which takes two linear programs per player.

    Examples
    --------
    >>> import cgt, matplotlib.figure
    >>> game = cgt.games.airport({"small": 6, "large": 10})
    >>> ax = cgt.plot.allocations(game, ax=matplotlib.figure.Figure().subplots())
    >>> ax.get_xlabel(), [label.get_text() for label in ax.get_yticklabels()]
    ('cost share', ['small', 'large'])
    """
    marked = named_solutions(game, solutions)
    the_core = core_of(game) if core_ranges else None
    bounds = None if the_core is None or the_core.is_empty else the_core.bounds()
    ax = axis_or_new(ax, (6.4, 1.4 + 0.4 * min(game.n, 12) + 0.12 * min(game.n, MAX_NAMES)))
    places, crowded = np.arange(game.n), game.n > MAX_NAMES
    entries: dict[str, Artist] = {}
    if bounds is not None:
        lower, upper = map(np.asarray, bounds)
        look: Style = {"facecolor": CORE_FILL, "edgecolor": CORE_FILL if crowded else CORE_EDGE}
        ax.use_sticky_edges = False
        ax.barh(places, upper - lower, _BAR, left=lower, linewidth=0.8, **look)
        entries["range in the core"] = Patch(**look)
    elif core_ranges:
        entries["empty core"] = Patch(facecolor="none", edgecolor=GUIDE, linestyle=":")
    offsets = np.linspace(-_BAR / 2, _BAR / 2, len(marked) + 2)[1:-1]
    for k, (name, x) in enumerate(marked.items()):
        style: Style = marker_style(k) | (
            {"markersize": 3, "markeredgewidth": 0.7} if crowded else {}
        )
        (entries[name],) = ax.plot(x, places + offsets[k], **style)
    name_ticks(ax.yaxis, game.players, "player")
    margin = max(0.6, 0.02 * game.n)
    ax.set(ylim=(game.n - 1 + margin, -margin), axisbelow=True)
    ax.set_xlabel("payoff" if game.kind == "profit" else "cost share")
    ax.grid(axis="x", color="0.9")
    ax.spines[["top", "right"]].set_visible(False)
    add_legend(ax, entries)
    return ax


def excesses(
    game: Game, solutions: Any = None, *, top: int = _MAX_EXCESSES, ax: Axes | None = None
) -> Axes:
    """Draw each solution's excesses, the largest first.

    A solution is in the core if its line stays at or below zero. Among imputations, the nucleolus
    has the lower line at the first point where two lines differ.

    Parameters
    ----------
    solutions
        A mapping from names to allocations, or one allocation, whose coalitions are then named
        if they are few. By default, the Shapley value and the nucleolus.
    top
        How many of the largest excesses to draw.

    Examples
    --------
    >>> import cgt, matplotlib.figure
    >>> game = cgt.Game.from_vector([0, 0, 0, 4, 3, 2, 7], order="size")
    >>> ax = cgt.plot.excesses(game, [1, 1, 5], top=2, ax=matplotlib.figure.Figure().subplots())
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['{0, 1}', '{0}']
    """
    marked = named_solutions(game, solutions)
    if game.n < 2:
        raise GameError("a game of one player has no proper coalition, and so no excesses")
    table = game.as_table()
    lines = {name: excesses_at(table, x, top=top) for name, x in marked.items()}
    ax = axis_or_new(ax, (6.4, 4))
    ax.axhline(0, color=GUIDE, linewidth=0.8)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    entries: dict[str, Artist] = {}
    for k, (name, line) in enumerate(lines.items()):
        ranks, few = np.arange(len(line)) + 1, len(line) <= _MAX_COALITION_NAMES
        style: Style = marker_style(k) | {
            "linestyle": ("-", "--", "-.", ":")[k % 4],
            "linewidth": 1.2,
        }
        (entries[name],) = ax.plot(ranks, line.to_numpy(), **style, markevery=None if few else [0])
        if few and len(lines) == 1:
            names = [show_coalition(coalition) for coalition in line.index]
            ax.set_xticks(ranks, names, rotation=45, ha="right", parse_math=False)
    shown = f"the top {top:,} of {2**game.n - 2:,} " if top < 2**game.n - 2 else ""
    ax.set_xlabel(f"{shown}coalitions, by falling excess")
    ax.set_ylabel("excess, v(S) − x(S)" if game.kind == "profit" else "excess, x(S) − c(S)")
    ax.spines[["top", "right"]].set_visible(False)
    add_legend(ax, entries)
    return ax
