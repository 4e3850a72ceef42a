"""Voting games rebuilt from plain data."""

import math
from collections.abc import Iterable
from typing import Any

from ...model.coalitions import Player, as_players
from ...model.errors import GameError
from .listed import ListedGame, simple_game
from .simple import CompoundGame, SimpleGame
from .weighted import WeightedVotingGame, read_quota, read_weights


def voting_from_rule(rule: Any, players: int | Iterable[Player]) -> SimpleGame:
    """Rebuild a voting game from the plain data that its ``to_rule()`` returns.

    Examples
    --------
    >>> rule = {"any_of": [{"weights": [2, 1, 1], "quota": 3}, {"minimal_winning": [[1, 2]]}]}
    >>> voting_from_rule(rule, "ABC")(["B", "C"])
    1.0
    """
    labels = as_players(players)
    match rule:
        case {"weights": weights, "quota": quota}:
            _, numerators, denominator = read_weights(weights, labels)
            least = math.ceil(read_quota(quota) * denominator)
            return WeightedVotingGame(labels, numerators, least, denominator)
        case {"minimal_winning": positions}:
            return ListedGame(labels, simple_game(positions, players=len(labels))._rows)
        case {"all_of": [_, *_] as parts} | {"any_of": [_, *_] as parts}:
            rules = [voting_from_rule(part, labels) for part in parts]
            return CompoundGame(rules, needs_all="all_of" in rule)
    raise GameError(
        'a voting rule holds "weights" and "quota", "minimal_winning", '
        'or a list of rules under "all_of" or "any_of"'
    )
