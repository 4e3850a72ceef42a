"""The excesses of all coalitions, as a Series."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from ..base.arrays import require_memory
from ..base.bitmasks import BATCH_HEIGHT
from ..base.checks import require_count
from ..base.deadline import Deadline
from ..model.allocation import AllocationLike
from ..model.coalitions import labels_of
from ..model.game import Game, require_game
from .programs import Problem
from .sources.choice import Needs, RouteLike, choose_route, choose_source

_BYTES_A_COALITION = 800  # a frozenset of up to 18 labels, and its place in the index


def excesses(
    game: Game,
    x: AllocationLike,
    *,
    top: int | None = None,
    exact: bool = False,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> pd.Series:
    """Return the excess at `x` of each proper non-empty coalition, the largest first.

    The excess is v(S) - x(S), or x(S) - c(S) in a cost game: what S would gain by leaving. The
    Series is indexed by frozensets of labels. If only some coalitions can form, only they appear.

    Parameters
    ----------
    top
        Keep only this many. A game with optimistic bounds or an oracle then needs no table.
    exact, time_limit, route
        As in `nucleolus`.

    See Also
    --------
    Core.objections : Only the coalitions that object.

    Examples
    --------
    >>> game = Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size")
    >>> excesses(game, [5, 2, 2], top=2).to_dict()
    {frozenset({1, 2}): 2.0, frozenset({1}): -2.0}
    """
    require_game(game)
    if top is not None:
        require_count("top", top)
    x = game.align(x, exact=exact)
    needs, deadline = (
        Needs(exact=exact, top=top),
        None if time_limit is None else Deadline(time_limit),
    )
    if choose_route(game, needs, route)[0] == "table":
        shown = min(1 << game.n, int(top or 1 << game.n))
        advice = "A small top= keeps only the largest."
        require_memory(_BYTES_A_COALITION * shown, f"a list of {shown:,} excesses", advice)
    source = choose_source(game, needs, route, deadline)
    with Problem(source, deadline=deadline).running():
        rows, excess = source.ranked(x, top, exact, deadline)
    coalitions = np.empty(len(rows), dtype=object)
    with _without_collector():
        for start in range(0, len(rows), BATCH_HEIGHT):
            (deadline or Deadline(None)).check()
            some = labels_of(rows[start : start + BATCH_HEIGHT], game.players)
            coalitions[start : start + len(some)] = np.fromiter(map(frozenset, some), object)
    index = pd.Index(coalitions, dtype=object, name="coalition")
    return pd.Series(excess + 0, index=index, name="excess")


@contextmanager
def _without_collector() -> Iterator[None]:
    """Pause the garbage collector, which would walk all the new sets again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
