"""The excesses at an allocation, and the coalitions that object to it."""

import numpy as np

from ..model.arrays import Bools, Floats, require_table
from ..model.coalitions import rows_of, subset_sums
from ..model.game import Game
from ..model.result import Verdict
from ..model.table import TableGame
from ..model.text import show_number
from .oracle import ask_oracle


def excess_table(game: TableGame, x: Floats) -> Floats:
    """Return every coalition's excess, in bitmask order."""
    require_table(game.n)
    excesses = subset_sums(x)
    np.subtract(game.stored(), excesses, out=excesses)
    return excesses if game.sign > 0 else np.negative(excesses, out=excesses)


def largest_excesses(game: Game, x: Floats, above: float, most: int) -> tuple[Bools, Floats]:
    """Return up to `most` proper coalitions with an excess `above` a level, the largest first."""
    if isinstance(game, TableGame):
        table = excess_table(game, x)[1:-1]
        masks = np.flatnonzero(table > above)
        if len(masks) > most:
            masks = np.sort(masks[np.argpartition(table[masks], -most)[-most:]])
        coalitions, excesses = rows_of(masks + 1, game.n), table[masks]
    else:
        coalitions = np.unique(ask_oracle(game, x), axis=0)
        excesses = game.sign * (game.worths(coalitions) - coalitions @ x)
    order = np.argsort(-excesses, kind="stable")[:most]
    order = order[excesses[order] > above]
    return coalitions[order], excesses[order]


def check_efficiency(game: Game, x: Floats, tolerance: float) -> Verdict:
    """Say whether `x` shares out exactly the worth of all players, who are the witness if not."""
    total = float(game.worths(np.ones((1, game.n), dtype=np.bool_))[0])
    if abs(x.sum() - total) <= tolerance:
        return Verdict(True)
    reason = f"the allocation misses the total of {show_number(total)} by {x.sum() - total:.3g}"
    return Verdict(False, frozenset(game.players), reason)
