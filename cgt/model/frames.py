"""A game's worths, coalition by coalition, as a data frame or a LaTeX table."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from ..base.arrays import Bools, require_table
from ..base.numbers import as_fractions
from .capabilities import ask
from .coalitions import labels_of
from .entries import coalition_batches
from .latex import coalitions_table

if TYPE_CHECKING:
    import pandas as pd

    from .game import Game

_BYTES_A_ROW = 400


def game_frame(game: Game, exact: bool) -> pd.DataFrame:
    """Do the work of `Game.to_pandas`."""
    import pandas as pd

    source, rows = _every_coalition(game)
    worths = source.worths(rows, exact=exact)
    heading = "cost" if game.kind == "cost" else "value"
    return pd.DataFrame({"coalition": labels_of(rows, game.players), heading: worths})


def game_latex(game: Game, exact: bool | None, decimals: int | None) -> str:
    """Do the work of `Game.to_latex`."""
    source, rows = _every_coalition(game)
    if exact is None:
        exact = decimals is None and _reads_best_in_fractions(source, rows)
    worths = source.worths(rows, exact=exact)
    symbol = "c" if game.kind == "cost" else "v"
    return coalitions_table(labels_of(rows, game.players), worths, symbol, decimals)


def _every_coalition(game: Game) -> tuple[Game, Bools]:
    if ask(game.capabilities.listed) is None:
        require_table(game.n, bytes_each=_BYTES_A_ROW, advice="Take a subgame of fewer players.")
    source, batches = coalition_batches(game, "size")
    return source, np.concatenate(list(batches))


def _reads_best_in_fractions(game: Game, rows: Bools) -> bool:
    """Say whether the worths are held as fractions, and those are no longer than decimals."""
    offered = game.capabilities
    held = None if offered.accuracy else ask(offered.evaluate_exact, rows)
    if held is None or not any(isinstance(x, Fraction) or "/" in str(x) for x in held):
        return False
    parts = [x for x in as_fractions(held) if x.denominator > 1]
    return bool(parts) and sum(len(str(x)) - len(str(float(x))) for x in parts) <= 0
