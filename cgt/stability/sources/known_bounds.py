"""What the coalitions evaluated so far say about all the others."""

import numpy as np

from ...base.arrays import Bools, Floats, Ints, require_table
from ...base.bitmasks import masks_of, rows_of, subset_sums
from ...base.deadline import Deadline
from ...base.errors import GameError
from ...base.tolerances import CHECKED_DIGITS
from ...model.capabilities import ask
from ...model.game import Game
from ...model.tabulation import unasked_table
from ...transforms.derived import cancelled_in
from ...transforms.extremes import worth_noise
from .cut_search import KEY_BITS, best_of_blocks, climb, lower_table

_LOW_PLAYERS = 10  # a block of the table fits the processor's fastest cache
_CUTS_A_PASS = 32
_CLIMBS = 8
_BOUND_DIGITS = 1e-8  # to which a cut must hold


class KnownBounds:
    """Some coalitions' gains, ``sign * v(S)``, and the cuts that bound the gains of all.

    Attributes
    ----------
    coalitions, gains
        Those evaluated so far. The gain is minus infinity for one that cannot form.
    constants, slopes
        The cuts: no coalition S gains more than ``constants[k] + slopes[k] @ S``.
    misses
        How many evaluations gave a cut that closed less than half of the gap at their coalition.
    is_full
        Whether the table holds every coalition's own gain.
    """

    def __init__(self, game: Game) -> None:
        n = game.n
        self._game, self._offer = game, game.capabilities.optimistic_bounds
        self.coalitions, self.gains = np.zeros((0, n), dtype=np.bool_), np.zeros(0)
        self.constants, self.slopes = np.zeros(0), np.zeros((0, n))
        self.misses = 0
        self._places: dict[bytes, int] = {}
        self._distinct_cuts: set[bytes] = set()
        self._keys = np.random.default_rng(0).integers(KEY_BITS // n, size=n)
        self._table: Floats | None = None
        self._applied, self.is_full = 0, False
        self._noise = worth_noise(game) + CHECKED_DIGITS * cancelled_in(game)

    def learn(self, coalitions: Bools, deadline: Deadline | None = None) -> bool:
        """Evaluate the coalitions that are new, and say whether the table may have changed."""
        new = {row.tobytes(): row for row in coalitions if row.tobytes() not in self._places}
        rows = np.array(list(new.values()))
        if deadline is None and new:
            self._add(rows)
        elif deadline is not None:
            for row in rows:
                deadline.check()
                self._add(row[None])
        return bool(new) and not self.is_full

    def gains_of(self, coalitions: Bools) -> Floats:
        """Return the gains of some coalitions."""
        self.learn(coalitions)
        return self.gains[[self._places[row.tobytes()] for row in coalitions]]

    def _add(self, rows: Bools) -> None:
        game = self._game
        constants, slopes = (game.sign * np.asarray(part, float) for part in ask(self._offer, rows))
        if constants.shape != (len(rows),) or slopes.shape != rows.shape:
            raise GameError(
                "optimistic_bounds must return a constant and a row of slopes for each coalition"
            )
        gains, can_form = np.full(len(rows), -np.inf), constants != -np.inf
        gains[can_form] = game.sign * game.worths(rows[can_form])

        own = np.where(can_form, constants + (slopes * rows).sum(axis=1), np.inf)
        before = (self.constants + rows @ self.slopes.T).min(axis=1, initial=np.inf)
        noise = self._noise + CHECKED_DIGITS * (
            np.abs(np.where(can_form, gains, 0)) + np.abs(slopes).sum(axis=1)
        )
        self.misses += int((own - gains > np.maximum((before - gains) / 2, noise)).sum())
        self.misses += int(np.isinf(own).sum())

        self._require_bounded(rows, gains, self.constants, self.slopes)
        self._places.update({row.tobytes(): len(self.gains) + k for k, row in enumerate(rows)})
        self.coalitions = np.vstack([self.coalitions, rows])
        self.gains = np.append(self.gains, gains)
        cuts = np.column_stack([slopes, constants])[np.isfinite(own)]
        fresh = {cut.tobytes(): cut for cut in cuts if cut.tobytes() not in self._distinct_cuts}
        self._distinct_cuts.update(fresh)
        cuts = np.reshape(list(fresh.values()), (-1, game.n + 1))
        self._require_bounded(self.coalitions, self.gains, cuts[:, -1], cuts[:, :-1])
        self.slopes = np.vstack([self.slopes, cuts[:, :-1]])
        self.constants = np.append(self.constants, cuts[:, -1])

    def _require_bounded(
        self, rows: Bools, gains: Floats, constants: Floats, slopes: Floats
    ) -> None:
        """Refuse cuts that an evaluated coalition contradicts. They would give a wrong answer."""
        sizes = np.abs(constants) + np.abs(slopes).sum(axis=1)
        bounds = constants + rows @ slopes.T
        beaten = gains[:, None] > bounds + self._noise + _BOUND_DIGITS * sizes
        if beaten.any():
            row, cut = np.argwhere(beaten)[0]
            worth, bound = (self._game.sign * number for number in (gains[row], bounds[row, cut]))
            raise GameError(
                f"{self._game._worth_name(rows[row])} is {worth:.10g}, which beats the optimistic "
                f"bound of {bound:.10g}: every bound must hold for all coalitions. Mend "
                'optimistic_bounds, or pass route="table".'
            )

    def table(self) -> Floats:
        """Return an upper bound on every gain, in bitmask order, exact for those evaluated."""
        if self._table is None:
            require_table(self._game.n)
            self._table, self._applied = np.full(1 << self._game.n, np.inf), 0
        for start in range(self._applied, len(self.constants), _CUTS_A_PASS):
            some = slice(start, start + _CUTS_A_PASS)
            low, high = _split_sums(self.slopes[some])
            lower_table(self._table, low, high + self.constants[some, None])
        self._applied = len(self.constants)
        self._table[masks_of(self.coalitions)], self._table[0] = self.gains, 0
        return self._table

    def fill_table(self, deadline: Deadline | None) -> None:
        """Replace the bounds by the game's own table."""
        if not self.is_full:
            self.drop_table()
            table = unasked_table(self._game, (deadline or Deadline(None)).check)
            self._table, self.is_full = self._game.sign * table.stored(), True

    def drop_table(self) -> None:
        """Free the table's memory."""
        self._table = None

    def most_hopeful(self, x: Floats, marks: Ints, count: int) -> Bools:
        """Return wanted coalitions with a large bound on their excess, first the largest of all."""
        low, high = _split_sums(x)
        masks, best = best_of_blocks(self.table(), low, *_split_sums(marks & KEY_BITS))
        top = np.argsort(high - best, kind="stable")[:count]
        return rows_of(masks[top[best[top] > -np.inf]], self._game.n)

    def strongest(self, x: Floats, marks: Ints, count: int) -> tuple[Bools, Floats]:
        """Return the evaluated and wanted coalitions of the largest excesses, with these."""
        excesses = np.where(self.coalitions @ marks != 0, self.gains - self.coalitions @ x, -np.inf)
        top = np.argsort(-excesses, kind="stable")[:count]
        top = top[excesses[top] > -np.inf]
        return self.coalitions[top], excesses[top]

    def promising(self, x: Floats, marks: Ints, above: float, effort: int) -> Bools:
        """Search locally for new coalitions whose bounds allow an excess `above` a level.

        The search starts from the strongest objections that are known. With more `effort` it
        starts from weaker ones, and walks farther.
        """
        n, slopes = self._game.n, np.ascontiguousarray((self.slopes - x).T)
        labels = np.array([marks & KEY_BITS, self._keys])
        known = np.sort(self.coalitions @ self._keys)
        starts = self.strongest(x, marks, _CLIMBS * (effort + 1))[0][-_CLIMBS:]
        found = [
            climb(row.copy(), self.constants + row @ slopes, slopes, labels, known, n << effort)
            for row in (starts if len(self.constants) else [])
        ]
        return np.reshape([row for row, bound in found if bound > above], (-1, n)).astype(np.bool_)

    def ceiling(self, x: Floats) -> float:
        """Return a quick bound on the largest excess at `x`, from the best single cut."""
        bounds = self.constants + np.maximum(self.slopes - x, 0).sum(axis=1)
        return float(bounds.min(initial=np.inf))


def _split_sums(numbers: Floats | Ints) -> tuple[Floats, Floats]:
    return subset_sums(numbers[..., :_LOW_PLAYERS]), subset_sums(numbers[..., _LOW_PLAYERS:])
