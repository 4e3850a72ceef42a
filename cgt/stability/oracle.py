"""Row generation: constraints from a game's separation oracle, ``largest_excess``."""

from dataclasses import dataclass, field

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.deadline import Deadline
from ..base.errors import GameError
from ..engine.excess.program import Progress, Rows
from ..engine.excess.span import Span
from ..model.capabilities import SearchStopped, oracle_rows
from ..model.game import Game
from ..model.settled import Settled, type_counts

Objectors = list[tuple[Bools, Floats]]  # batches of coalitions, with the worths in their rows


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


@dataclass
class OracleRows:
    """The row generator of a game with an oracle, with one variable for each type of player.

    Attributes
    ----------
    weight
        The weight of epsilon in every row. None stands for the coalition's size.
    allowance
        Taken off every excess.
    progress
        Hears of the largest excess at each point, and gives the oracle its deadline.
    """

    game: Game
    types: Ints | None
    weight: float | None
    allowance: float
    progress: Progress | None = None
    _found: Objectors | None = field(default=None, init=False)
    _known: Rows | None = field(default=None, init=False)

    def remember(self, found: Objectors) -> None:
        """Try the coalitions that earlier programs `found` before the oracle, and add to them."""
        self._found = found
        if found:
            self._known = self._rows(*map(np.concatenate, zip(*found, strict=True)))

    def rows(self, coalitions: Bools) -> Rows:
        """Return the rows of some coalitions."""
        return self._rows(
            coalitions, self.game.sign * self.game.worths(coalitions) - self.allowance
        )

    def _rows(self, coalitions: Bools, worths: Floats) -> Rows:
        weights = coalitions.sum(axis=1) if self.weight is None else self.weight
        return Rows(type_counts(coalitions, self.types), worths, weights)

    def __call__(self, x: Floats, epsilon: float, span: Span | None) -> Rows:
        """Return the rows that the oracle finds at a point of the program."""
        if (known := self._known) is not None:
            gaps = known.worths - known.coefficients @ x
            if gaps.max(initial=0) > 1e-9 * (np.abs(x).sum() + np.abs(known.worths).max(initial=0)):
                return Rows.of(known.matrix[np.argsort(-gaps)[: len(x)]])
        charge = epsilon if self.weight is None else 0.0  # on each member, as in the row
        point = x + charge
        shares = self.game.sign * (point if self.types is None else point[self.types])
        # A settled row that is hard holds everywhere, so it cannot hide a violated one.
        settled = None if span is None or self.weight == 0 else Settled(span, self.types)
        deadline = None if self.progress is None else self.progress.deadline
        try:
            coalitions = ask_oracle(self.game, shares, settled, deadline)
        except SearchStopped as stopped:
            self._report(x, charge, stopped.bound)
            raise
        rows = self.rows(coalitions)
        gaps = rows.worths - rows.coefficients @ point
        if self._found is not None:
            self._found.append((coalitions[gaps > 0], rows.worths[gaps > 0]))
        self._report(x, charge, float(gaps.max()))
        return rows

    def _report(self, x: Floats, charge: float, largest: float) -> None:
        if self.progress is not None:
            shared_by = self.game.n - 1 if self.weight is None and largest < 0 else 1
            self.progress.offer(x, charge + largest / shared_by)
