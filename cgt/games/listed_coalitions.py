"""Games given by a list of the coalitions that can form."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..base.errors import GameError
from ..model.coalitions import Player, items_of
from ..model.game import Kind
from ..model.listed import ListedGame
from ..model.table import game_from_pairs
from .tools.family import players_named


def listed(
    worths: Any, *, players: int | Iterable[Player] | None = None, kind: Kind = "profit"
) -> ListedGame:
    """Build a game in which only the listed coalitions can form, such as feasible routes.

    Only listed coalitions can object to an allocation. The players share v(N) if N is listed,
    and otherwise the worth of the best partition into listed coalitions. Time and memory follow
    the length of the list, so there may be thousands of players.

    The game has a core, a least core, a nucleolus, a cost of stability and an optimal structure.
    For a concept that needs every worth, such as the Shapley value, take its
    `cgt.superadditive_cover` first.

    Parameters
    ----------
    worths
        A mapping from coalitions (tuples, frozensets or bare labels) to their worths, or a
        sequence of such pairs. A worth of minus infinity, or an infinite cost, is the same as no
        entry. The optimal structure needs no singletons, but the nucleolus needs them all.
    players
        By default the labels in the list: sorted if integers, and else as they first appear.

    See Also
    --------
    cgt.limit_coalitions : Makes such a game from another, by size or by a graph.

    References
    ----------
    :cite:t:`Faigle1989` studies cores under restricted cooperation. For lists of coalitions see
    :cite:t:`ConitzerSandholm2006`, and for routes :cite:t:`GotheLundgren1996`.

    Examples
    --------
    >>> import cgt
    >>> costs = {"A": 10, "B": 10, "C": 10, ("A", "B"): 12, ("B", "C"): 13}
    >>> best = cgt.optimal_structure(listed(costs, kind="cost"))
    >>> [sorted(block) for block in best.structure], best.welfare
    ([['A', 'B'], ['C']], 22.0)
    """
    pairs = items_of(worths) if hasattr(worths, "items") else worths
    entries = list(pairs) if np.iterable(pairs) else [pairs]
    if wrong := [e for e in entries if not isinstance(e, tuple | list) or len(e) != 2]:
        raise GameError(
            f"listed takes a mapping from coalitions to worths, or such pairs, not {wrong[0]!r}"
        )
    labels = players_named([key for key, _ in entries]) if players is None else players
    return game_from_pairs(entries, labels, kind)
