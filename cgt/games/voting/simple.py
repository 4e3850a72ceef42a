"""What all voting games share, and rules combined with ``&`` and ``|``."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ...model.arrays import Bools, Floats, Ints
from ...model.coalitions import Player, in_order
from ...model.errors import GameError
from ...model.game import Game


class SimpleGame(Game):
    """A game in which coalitions win (worth 1) or lose (worth 0), and more members never hurt.

    Build one with `weighted_voting` or `simple_game`. In ``a & b`` a coalition must win both
    games, and in ``a | b`` either. Players are matched by label.

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> people = weighted_voting({"A": 80, "B": 15, "C": 5}, share=0.65)
    >>> states = weighted_voting({"A": 1, "B": 1, "C": 1}, "majority")
    >>> (people & states)(["A"]), (people & states)(["A", "C"])
    (0.0, 1.0)
    """

    def evaluate(self, coalitions: Bools) -> Floats:
        """Return 1 for the coalitions that win, and 0 for the others."""
        return self._wins(coalitions).astype(np.float64)

    def evaluate_all(self) -> Bools:
        """Return whether each coalition wins, in bitmask order."""
        return self._table()

    def player_types(self) -> Ints:
        """Give one number to the players whom every rule treats alike."""
        return np.unique(self._standing(), axis=1, return_inverse=True)[1].ravel()

    def to_rule(self) -> dict[str, Any]:
        """Return the rule as plain data, from which `voting_from_rule` rebuilds the game."""
        raise NotImplementedError

    def _wins(self, coalitions: Bools) -> Bools:
        raise NotImplementedError

    def _table(self) -> Bools:
        raise NotImplementedError

    def _standing(self) -> Ints:
        """Return rows of ranks. Who is no lower than another in any row can take their place."""
        raise NotImplementedError

    def _reordered(self, players: Sequence[Player]) -> SimpleGame:
        raise NotImplementedError

    def __and__(self, other: SimpleGame) -> CompoundGame:
        return CompoundGame([self, other], needs_all=True)

    def __or__(self, other: SimpleGame) -> CompoundGame:
        return CompoundGame([self, other], needs_all=False)


class CompoundGame(SimpleGame):
    """The game that ``a & b`` or ``a | b`` builds.

    Attributes
    ----------
    rules
        The games combined, all with the players in one order.
    needs_all
        Whether a coalition must win all of them, or only one.

    Examples
    --------
    >>> from cgt.games import weighted_voting
    >>> game = weighted_voting([3, 1, 1], 4) | weighted_voting([1, 1, 1], 2)
    >>> len(game.rules), game.needs_all
    (2, False)
    """

    def __init__(self, rules: Sequence[SimpleGame], *, needs_all: bool) -> None:
        super().__init__(rules[0].players)
        flattened: list[SimpleGame] = []
        for rule in rules:
            if not isinstance(rule, SimpleGame):
                raise GameError(
                    f"& and | combine voting games, not {type(rule).__name__}: "
                    "build each with cgt.games.weighted_voting or cgt.games.simple_game"
                )
            for label in in_order(set(rule.players) ^ set(self.players)):
                raise GameError(
                    f"player {label!r} is in only one of the rules: list every player in each, "
                    "with weight 0 where they have no vote"
                )
            rule = rule if rule.players == self.players else rule._reordered(self.players)
            if isinstance(rule, CompoundGame) and rule.needs_all == needs_all:
                flattened += rule.rules
            else:
                flattened.append(rule)
        self._rules = tuple(flattened)
        self._needs_all = needs_all
        self._operator = np.logical_and if needs_all else np.logical_or

    @property
    def rules(self) -> tuple[SimpleGame, ...]:
        """The games combined."""
        return self._rules

    @property
    def needs_all(self) -> bool:
        """True for ``&`` and False for ``|``."""
        return self._needs_all

    def to_rule(self) -> dict[str, Any]:
        """Return ``{"all_of": rules}`` or ``{"any_of": rules}``."""
        return {"all_of" if self._needs_all else "any_of": [r.to_rule() for r in self._rules]}

    def _wins(self, coalitions: Bools) -> Bools:
        return reduce(self._operator, (rule._wins(coalitions) for rule in self._rules))

    def _table(self) -> Bools:
        return reduce(self._operator, (rule._table() for rule in self._rules))

    def _standing(self) -> Ints:
        return np.vstack([rule._standing() for rule in self._rules])

    def _reordered(self, players: Sequence[Player]) -> CompoundGame:
        rules = [rule._reordered(players) for rule in self._rules]
        return CompoundGame(rules, needs_all=self._needs_all)
