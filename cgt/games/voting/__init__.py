"""Voting games: weighted rules, their combinations, and lists of winning coalitions."""

from .listed import ListedGame, simple_game
from .rules import voting_from_rule
from .simple import CompoundGame, SimpleGame
from .weighted import WeightedVotingGame, weighted_voting

__all__ = [
    "CompoundGame",
    "ListedGame",
    "SimpleGame",
    "WeightedVotingGame",
    "simple_game",
    "voting_from_rule",
    "weighted_voting",
]
