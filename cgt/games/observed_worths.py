"""Games made of the worths in a log."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np

from ..base.errors import GameError
from ..model.coalitions import Player, items_of
from ..model.game import Game, Kind
from ..model.observed import ObservedGame
from ..model.players import Players
from ..model.table import checked_worths, players_in


def observed(
    worths: Any,
    *,
    players: int | Iterable[Player] | None = None,
    kind: Kind | None = None,
    **options: Any,
) -> Game:
    """Build a game from the worths that are known, when no more can be evaluated.

    The estimators, such as `cgt.estimate_shapley`, work from these worths alone. Whatever needs
    another worth raises `UndefinedError`. For a function with several outputs, log them all and
    build a game of each.

    Parameters
    ----------
    worths
        A mapping or Series from coalitions to their worths, such as `Game.evaluations` gives. Or
        the path of a log, in any layout of `cgt.read_game`. Average a coalition's repeats first.
    players
        By default those of the game that gave the evaluations, or else the labels in the log.
    kind
        By default ``"cost"`` if the Series or the column is named so, and else ``"profit"``.
    **options
        For a file, those of `cgt.read_game`, such as ``value=`` to choose among several outputs.

    Examples
    --------
    >>> game = observed({"A": 1, ("A", "B"): 3, ("A", "B", "C"): 7})
    >>> game.players, game(["A", "B"]), len(game.evaluations())
    (('A', 'B', 'C'), 3.0, 3)
    """
    if isinstance(worths, str | PathLike):
        from ..io import read_game

        return read_game(worths, players=players, kind=kind, missing="unknown", **options)
    if options:
        raise GameError(f"{next(iter(options))}= is no option, unless observed reads a file")
    if hasattr(worths, "columns") or not (pairs := hasattr(worths, "items") and items_of(worths)):
        raise GameError(
            "observed takes a file's path, or a mapping or Series from coalitions to some worths, "
            'such as frame.set_index("coalition")["accuracy"]'
        )
    if players is None:
        players = getattr(worths, "attrs", {}).get("players") or players_in([S for S, _ in pairs])
    kind = kind or ("cost" if getattr(worths, "name", None) == "cost" else "profit")
    labels = Players(players)
    rows = np.array([labels.encode(coalition) for coalition, _ in pairs])
    return ObservedGame(labels, rows, checked_worths(pairs, labels, kind), kind)
