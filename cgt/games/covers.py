"""The superadditive cover, which for a list of coalitions is a set-partitioning model."""

from ..model.capabilities import ask
from ..model.game import Game, require_game
from ..transforms.cover import CoverOfList, cover_of_table

_LIST_TO_TABLE_PLAYERS = 20


def superadditive_cover(game: Game) -> Game:
    """Return the game in which each coalition is worth its best partition.

    That is, S is worth the largest sum of v(B) over the blocks B of a partition of S. It is the
    smallest superadditive game w with ``w(S) >= v(S)`` for every S. In a cost game the best
    partition is the cheapest, so the result is the subadditive cover.

    In a game of `cgt.games.listed`, the parts must be listed coalitions, so every coalition gets a
    worth. Past 20 players that cover is no table, but a set-partitioning model: its core, least
    core and nucleolus solve that for few coalitions. If the list holds a fleet's feasible routes,
    the cover is the vehicle routing game, in which a group of customers may use several routes.

    See Also
    --------
    optimal_structure : The best partition of all the players.

    References
    ----------
    :cite:t:`AumannDreze1974`.

    Examples
    --------
    >>> superadditive_cover(Game.from_dict({"A": 6, "B": 12, ("A", "B"): 15}))(["A", "B"])
    18.0
    """
    require_game(game)
    cover: Game
    if (listing := ask(game.capabilities.listed)) is None:
        cover = cover_of_table(game := game.as_table())
    elif game.n <= _LIST_TO_TABLE_PLAYERS:
        cover = CoverOfList(game, game.players, game.kind).as_table()
    else:
        from .models.partitioning import PartitioningGame  # it loads HiGHS

        cover = PartitioningGame(CoverOfList(game, game.players, game.kind), listing)
    cover._covered = game._covered or game
    return cover
