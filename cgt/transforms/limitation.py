"""Limiting which coalitions can form: to the small ones, or to those that a graph connects."""

import math
from itertools import chain, combinations
from typing import Any

import numpy as np

from ..base.arrays import Ints, read_only, require_memory
from ..base.bitmasks import BATCH_HEIGHT
from ..base.checks import require_count
from ..base.errors import TooLargeError
from ..base.kernels import kernel
from ..base.progress import progress_bar
from ..engine.partitions.blocks import CoalitionList
from ..model.capabilities import ask
from ..model.game import Game, require_game
from ..model.listed import ListedGame, Listing
from ..model.worths import Worths
from .communication import links_of
from .connectivity import are_connected, neighbours

MAX_LISTED = 5_000_000
_BYTES_A_MEMBER = 40
_BATCHES = 50  # at least, so that a slow function shows its progress


def limit_coalitions(game: Game, *, graph: Any = None, max_size: int | None = None) -> ListedGame:
    """Return the listed game in which only connected coalitions, or small ones, can form.

    The coalitions are counted first, and then only they are evaluated, so the game may have any
    number of players. One whose worth is minus infinity, or whose cost is infinite, cannot form
    either. With no limits given, that is all that is left out. See `cgt.games.listed`.

    Parameters
    ----------
    graph
        An undirected NetworkX graph on the players, or a list of pairs of players. A coalition
        can form if the links among its members connect it.
    max_size
        The most members that a coalition may have.

    Raises
    ------
    TooLargeError
        If more than five million coalitions are within the limits.

    See Also
    --------
    graph_restricted_game : Gives a disconnected coalition the worth of its components.

    References
    ----------
    :cite:t:`Myerson1977` and :cite:t:`Faigle1989`.

    Examples
    --------
    >>> game = Game.from_function(lambda members: len(members) ** 2, 60)
    >>> in_a_row = [(k, k + 1) for k in range(59)]
    >>> teams = limit_coalitions(game, graph=in_a_row, max_size=5)
    >>> len(teams.coalitions), teams([3, 4, 5]), teams([3, 5])
    (290, 9.0, -inf)
    """
    require_game(game)
    most = game.n if max_size is None else min(require_count("max_size", max_size, 1), game.n)
    near = None if graph is None else neighbours(links_of(game, graph), game.n)
    offered = game.capabilities
    if (listing := ask(offered.listed)) is not None:
        coalitions, (floats, exact) = _within(listing, near, most)
    else:
        coalitions = _all_small(game.n, most) if near is None else _all_connected(near, most)
        floats, exact = _evaluated(game, coalitions)
    feasible = np.isfinite(floats)
    unrounded = game if offered.evaluate_exact else None if exact is None else exact[feasible]
    return ListedGame(
        game.players,
        coalitions.take(feasible),
        floats[feasible],
        kind=game.kind,
        exact=unrounded,
        accuracy=offered.accuracy,
    )


def _within(
    listing: Listing, near: CoalitionList | None, most: int
) -> tuple[CoalitionList, Worths]:
    kept = listing.coalitions.sizes <= most
    if near is not None:
        kept &= are_connected(listing.coalitions, near)
    return listing.coalitions.take(kept), (listing.worths(False)[kept], None)


def _require_few(count: int, members: int) -> None:
    if count > MAX_LISTED:
        raise TooLargeError(
            f"more than {MAX_LISTED:,} coalitions are within these limits: "
            "lower max_size, or give a graph with fewer links"
        )
    require_memory(_BYTES_A_MEMBER * members, f"a list of {count:,} coalitions", "Lower max_size.")


def _all_small(n: int, most: int) -> CoalitionList:
    counts: list[int] = []
    for size in range(1, most + 1):
        counts.append(math.comb(n, size))
        _require_few(sum(counts), size * sum(counts))
    coalitions = chain.from_iterable(combinations(range(n), k) for k in range(1, most + 1))
    members = np.fromiter(chain.from_iterable(coalitions), np.int64)
    return CoalitionList.of_sizes(np.repeat(np.arange(1, most + 1), counts), members, n)


def _all_connected(near: CoalitionList, most: int) -> CoalitionList:
    nowhere = np.zeros(0, np.int64)
    count, total = _grow(near.starts, near.members, most, MAX_LISTED, nowhere, nowhere)
    _require_few(count, total)
    sizes, members = np.zeros(count, np.int64), np.zeros(total, np.int64)
    _grow(near.starts, near.members, most, MAX_LISTED, sizes, members)
    offsets = np.repeat(np.arange(count) * near.n, sizes)
    found = CoalitionList.of_sizes(sizes, np.sort(offsets + members) - offsets, near.n)
    return found.take(np.argsort(sizes, kind="stable"))


@kernel
def _grow(
    starts: Ints, near: Ints, most: int, limit: int, sizes: Ints, members: Ints
) -> tuple[int, int]:
    """Count the connected coalitions and their members, and write them down if there is room.

    Each grows from its first player. The players that it may add wait in a queue, and once one
    has been passed over it is never added, so no coalition is met twice.
    """
    n = len(starts) - 1
    queue, queued = np.zeros(n, np.int64), np.zeros(n, np.bool_)
    # At each depth: the place in the queue of the player added, and where the queue ended before.
    place, end = np.zeros(most + 1, np.int64), np.zeros(most + 1, np.int64)
    count = total = 0
    for first in range(n):
        depth, queue[0], place[0], end[0] = 0, first, 0, 1
        while depth >= 0 and count <= limit:
            if place[depth] == end[depth]:
                depth -= 1
                if depth >= 0:
                    for k in range(end[depth], end[depth + 1]):
                        queued[queue[k]] = False
                    place[depth] += 1
                continue
            if len(sizes):
                sizes[count] = depth + 1
                for k in range(depth + 1):
                    members[total + k] = queue[place[k]]
            count, total = count + 1, total + depth + 1
            if depth + 1 == most:
                place[depth] += 1
                continue
            last, added = end[depth], queue[place[depth]]
            for k in range(starts[added], starts[added + 1]):
                if near[k] > first and not queued[near[k]]:
                    queue[last], queued[near[k]] = near[k], True
                    last += 1
            place[depth + 1], end[depth + 1] = place[depth] + 1, last
            depth += 1
    return count, total


def _evaluated(game: Game, coalitions: CoalitionList) -> Worths:
    parts = []
    with progress_bar(total=len(coalitions), desc="evaluating", leave=False) as bar:
        for rows in coalitions.batches(min(len(coalitions) // _BATCHES + 16, BATCH_HEIGHT)):
            parts.append(game._split_answer(game.evaluate(read_only(rows)), rows))
            bar.update(len(rows))
    floats = np.concatenate([rounded for rounded, _ in parts])
    if all(exact is None for _, exact in parts):
        return floats, None
    return floats, np.concatenate([f if e is None else e for f, e in parts], dtype=object)
