"""Simple games given by their minimal winning coalitions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...base.arrays import Array, Bools, Ints, read_only
from ...base.bitmasks import masks_of
from ...base.errors import GameError
from ...model.coalitions import Coalition, Player, in_order
from ...model.players import Players, members_of
from ..tools.family import players_named
from .diagram import Diagram, listed_diagram
from .simple import SimpleGame

_CELLS_A_BLOCK = 2**22
_TABLE_IS_FASTER_UP_TO = 24  # a long list makes a wide diagram, but tabulates quickly


def simple_game(
    minimal_winning: Iterable[Any], *, players: int | Iterable[Player] | None = None
) -> ListedGame:
    """Build the game in which a coalition wins when it contains one of those listed.

    Coalitions that are not minimal may be listed too. Without `players`, the players are those
    who appear: integer labels sorted, and others in the order of their first appearance.

    See Also
    --------
    cgt.minimal_winning_coalitions : The inverse: lists those of any simple game.

    References
    ----------
    :cite:t:`VonNeumannMorgenstern1944`.

    Examples
    --------
    >>> game = simple_game([("A", "B"), ("A", "C")], players="ABCD")
    >>> game(["A", "C", "D"]), game(["B", "C", "D"])
    (1.0, 0.0)
    """
    if isinstance(minimal_winning, str) or not np.iterable(minimal_winning):
        raise GameError(f"expected a list of coalitions, not {minimal_winning!r}")
    # Text stays bare, so that its ambiguity can be seen.
    given = [c if isinstance(c, str) else in_order(members_of(c, {})) for c in minimal_winning]
    listed = [members_of(coalition, {}) for coalition in given]
    if not listed:
        raise GameError("list at least one winning coalition")
    if not all(listed):
        raise GameError("the empty coalition cannot win: every coalition needs a member")
    labels = Players(players_named(given) if players is None else players)
    return ListedGame(labels, _minimal(np.array([labels.encode(c) for c in listed])))


def _minimal(rows: Bools) -> Bools:
    rows = np.unique(rows, axis=0)[::-1]
    sizes = rows.sum(axis=1)
    kept = rows[:0]
    for size in np.unique(sizes):
        candidates = rows[sizes == size]
        kept = np.vstack([kept, candidates[~_contain_any(candidates, kept)]])
    return kept


def _contain_any(coalitions: Bools, listed: Bools) -> Bools:
    absent = (~coalitions).astype(np.float32)
    found = np.zeros(len(coalitions), dtype=np.bool_)
    step = max(_CELLS_A_BLOCK // max(len(coalitions), 1), 1)
    for start in range(0, len(listed), step):
        found |= (absent @ listed[start : start + step].T.astype(np.float32) == 0).any(axis=1)
    return found


class ListedGame(SimpleGame):
    """The game that `simple_game` builds. The constructor takes over minimal boolean rows.

    Examples
    --------
    >>> simple_game([{0, 1}, {0, 1, 2}, {2}]).recipe()
    ('simple_game', {'minimal_winning': [[2], [0, 1]], 'players': (0, 1, 2)})
    """

    def __init__(self, players: Sequence[Player], rows: Bools) -> None:
        super().__init__(players)
        self._rows = read_only(rows)

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Return the builder and the arguments that make this game again."""
        listed = [[self.players[i] for i in np.flatnonzero(row)] for row in self._rows]
        return "simple_game", {"minimal_winning": listed, "players": self.players}

    def closed_form(
        self, concept: str, *, exact: bool = False, unions: list[Coalition] | None = None
    ) -> Array | None:
        """Count as any simple game does, except where the concept need only add up the list."""
        if concept in ("deegan_packel_index", "holler_index"):
            return None
        return super().closed_form(concept, exact=exact, unions=unions)

    def _minimal_winning(self) -> Bools:
        return self._rows

    def _prefers_table(self) -> bool:
        return self.n <= _TABLE_IS_FASTER_UP_TO

    def _dummies(self) -> Bools:
        return self._rows.sum(axis=0) == 0

    def _diagram_in(self, order: Ints) -> Diagram:
        return listed_diagram(self._rows, order)

    def _vetoers(self) -> Bools:
        return np.all(self._rows, axis=0)

    def _wins(self, coalitions: Bools) -> Bools:
        return _contain_any(coalitions, self._rows)

    def _table(self) -> Bools:
        wins = np.zeros(1 << self.n, dtype=np.bool_)
        wins[masks_of(self._rows)] = True
        for i in range(self.n):
            pairs = wins.reshape(-1, 2, 1 << i)
            pairs[:, 1] |= pairs[:, 0]
        return wins

    def _standing(self) -> Ints:
        return self._rows.astype(np.int64)

    def _subgame(self, positions: Ints) -> ListedGame | None:
        rows = self._rows[~np.delete(self._rows, positions, axis=1).any(axis=1)][:, positions]
        return ListedGame([self.players[i] for i in positions], rows) if len(rows) else None

    def _reordered(self, players: Sequence[Player]) -> ListedGame:
        return ListedGame(players, self._rows[:, [self.players.positions[p] for p in players]])
