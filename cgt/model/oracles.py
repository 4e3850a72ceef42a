"""Asking a game's separation oracle, about all coalitions or about some."""

from collections.abc import Callable

import numpy as np

from ..base.arrays import Bools, Floats
from ..base.deadline import Deadline
from ..base.errors import GameError, UndefinedError
from .capabilities import oracle_rows
from .game import Game
from .settled import Settled

_RAISE, _MAX_RAISES = 8, 20


def ask_oracle(
    game: Game, x: Floats, settled: Settled | None = None, deadline: Deadline | None = None
) -> Bools:
    """Return the oracle's proper non-empty coalitions at `x`, as a boolean batch."""
    offered = game.capabilities
    if (oracle := offered.largest_excess) is None:
        raise GameError(f"{type(game).__name__} offers no largest_excess oracle")
    timed = {"deadline": deadline} if deadline is not None and offered.takes_deadline else {}
    answer = oracle(x, **timed) if settled is None else oracle(x, settled, **timed)
    batch = oracle_rows(game.players, answer)
    wanted = batch.any(axis=1) & ~batch.all(axis=1)
    if not wanted.any():
        raise GameError("largest_excess must return a coalition that is neither empty nor everyone")
    if settled is not None and settled.contains(batch[wanted]).any():
        # Its true best may be hidden behind the settled one, so the answer cannot be trusted.
        raise GameError(
            "largest_excess returned a settled coalition: the nucleolus needs the largest excess "
            "among those that settled.contains rejects. Mend the oracle, or pass game.tabulate()."
        )
    return batch[wanted]


def best_between(
    game: Game, ask: Callable[[Floats], Bools], x: Floats, required: Bools, allowed: Bools
) -> Bools:
    """Return coalitions that have all the `required` players, and only `allowed` ones.

    The one of the largest excess at `x` comes first. ``ask(point)`` gives a batch that holds the
    best of all coalitions, as an oracle does. It knows no such limits, so the required players are
    made cheap and the barred ones dear, by an amount that grows until its best coalition obeys.
    That moves the excesses of all coalitions that obey by the same amount.
    """
    push = game.sign * (1.0 - allowed - required)
    amount = float(np.abs(x).sum()) or abs(game._grand_worth()) or 1.0
    for _ in range(_MAX_RAISES):
        point = x + amount * push
        if not len(rows := ask(point)):
            break
        gains = game.sign * game.worths(rows)
        obeys = (rows & ~allowed | required & ~rows).sum(axis=1) == 0
        if obeys[best := np.argmax(gains - game.sign * (rows @ point))]:
            rows, gains = rows[obeys], gains[obeys]
            return rows[np.argsort(game.sign * (rows @ x) - gains, kind="stable")]
        amount = max(_RAISE * amount, abs(gains.item(best)))  # x may be next to nothing
    raise UndefinedError("no coalition with the wanted members can form")
