"""Minimal winning coalitions, and the players who are in all of them."""

from typing import Any

import numpy as np

from ..base.arrays import require_memory
from ..base.bitmasks import rows_of
from ..model.coalitions import Coalition, labels_of
from ..model.game import Game
from ..transforms.communication import links_of
from ..transforms.extremes import extremes_of
from .connected import minimal_connected_winning
from .critical_players import Census


def minimal_winning_coalitions(game: Game, *, graph: Any = None) -> list[Coalition]:
    """List the minimal winning coalitions: those that lose if any one member leaves.

    They are sorted by size, and then in player order.

    With a `graph`, only connected coalitions can form, as when parties on a left-right line work
    only with their neighbours. The answer is then the connected winning coalitions that contain no
    other such coalition. One of these may have a member whose votes are not needed, but who links
    the others. The graph is a NetworkX graph on the players, or a list of pairs of them.

    See Also
    --------
    veto_players : The players who are in all of them.

    References
    ----------
    :cite:t:`VonNeumannMorgenstern1944`. The connected version is Axelrod's (1970).

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> minimal_winning_coalitions(weighted_voting([50, 49, 1], 51))
    [frozenset({0, 1}), frozenset({0, 2})]
    >>> minimal_winning_coalitions(weighted_voting([45, 4, 45, 6], 60), graph=[(0, 1), (1, 2)])
    [frozenset({0, 1, 2})]
    """
    census = Census(game)
    if graph is None:
        rows = census.minimal_winning()
    else:
        rows = minimal_connected_winning(census.checked(), links_of(game, graph))
    if rows is None:
        octets = census.counts().minimal_bits.astype("<u8", copy=False).view(np.uint8)
        rows = rows_of(np.flatnonzero(np.unpackbits(octets, bitorder="little").view(bool)), game.n)
    sizes = rows.sum(axis=1)
    require_memory(
        200 * len(rows) + 80 * int(sizes.sum()),
        f"listing {len(rows):,} minimal winning coalitions",
        "The power indices do not need the list.",
    )
    rows = rows[np.lexsort([*np.packbits(~rows, axis=1).T[::-1], sizes])]
    return list(map(frozenset, labels_of(rows, game.players)))


def veto_players(game: Game) -> Coalition:
    """Return the players of a simple game without whom no coalition wins.

    The core of a simple game is non-empty exactly when there is such a player.

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> veto_players(weighted_voting([50, 49, 1], 51))
    frozenset({0})
    """
    game = Census(game).checked()
    return game.decode(np.array(extremes_of(game).utopia) > 0.5)
