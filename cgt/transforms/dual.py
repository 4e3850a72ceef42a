"""The dual game."""

from functools import cached_property
from typing import Any

from ..base.arrays import Array, Bools
from ..model.capabilities import ask
from ..model.covariance import Image, filled_table
from ..model.game import Game, require_game
from .derived import ImageGame, cancelled_in


def dual_game(game: Game) -> Game:
    """Return the dual game ``v*(S) = v(N) - v(N - S)``: what the total falls by when S leaves.

    The dual has the same kind (profit or cost) as the game, and the same Shapley and Banzhaf
    values. The dual of a convex game is concave, and that of a weighted voting rule is the rule
    for blocking.

    See Also
    --------
    anti_nucleolus : The nucleolus of the dual game.

    References
    ----------
    :cite:t:`PelegSudholter2007`.

    Examples
    --------
    >>> dual_game(Game.from_vector([1, 2, 5], order="size")).to_vector(order="size")
    array([0., 3., 4., 5.])
    """
    require_game(game)
    return ask(game.capabilities.dual) or _Dual(game).stored_like_source()


class _Dual(ImageGame):
    def __init__(self, source: Game) -> None:
        super().__init__(source, source.players, source.kind)
        if ask(source.capabilities.listed) is None:  # a list's total may take a long search
            self._grand = source._grand_worth()  # once, and not once in each process

    @cached_property
    def _grand(self) -> Any:
        return self._source._grand_worth()

    @cached_property
    def _exact_grand(self) -> Any:
        return self._source._grand_worth(exact=True)

    def _derive(self, coalitions: Bools, exact: bool) -> Array:
        others = self._source.worths(~coalitions, exact=exact)
        return (self._exact_grand if exact else self._grand) - others

    def evaluate_all(self) -> Array | None:
        worths = filled_table(self._source)
        return None if worths is None else worths[-1] - worths[::-1]

    def _image(self) -> Image:
        return Image(self, self._source, dual=True)

    def _cancelled(self) -> float:
        return abs(self._grand) + cancelled_in(self._source)
