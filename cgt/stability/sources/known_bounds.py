"""What the coalitions asked about so far say about all the others."""

import math
from collections.abc import Iterator

import numpy as np

from ...base.arrays import Array, Bools, Floats, Ints, require_table
from ...base.bitmasks import masks_of, rows_of
from ...base.deadline import Deadline
from ...base.errors import GameError, UndefinedError
from ...base.tolerances import CHECKED_DIGITS
from ...model.bounds import evaluating_until, evaluation_deadline
from ...model.capabilities import ask
from ...model.game import Game
from ...model.tabulation import unasked_table
from ...transforms.derived import cancelled_in
from ...transforms.extremes import worth_noise
from .cut_search import KEY_BITS, best_of_blocks, climb
from .cuts import Cuts, best_case, split_sums

_CLIMBS = 8


class KnownBounds:
    """Some coalitions' gains, ``sign * v(S)``, and the cuts that bound the gains of all.

    A worth may cost far more than a cut. So for as long as every worth has met its own cut, that
    cut stands in for the gain, until `confirm` evaluates the game.

    Attributes
    ----------
    coalitions, gains, is_exact
        Those asked about so far. The gain is minus infinity for one that cannot form.
    misses
        How many evaluations gave a cut that closed less than half of the gap at their coalition.
    blanks
        How many gave no cut.
    uses
        How often the game has been asked for bounds.
    is_full
        Whether the table holds every coalition's own gain.
    is_lazy
        Whether cuts still stand in for gains.
    """

    def __init__(self, game: Game) -> None:
        n = game.n
        self._game, self._offer = game, game.capabilities.optimistic_bounds
        self.coalitions, self.gains = np.zeros((0, n), dtype=np.bool_), np.zeros(0)
        self.is_exact = np.zeros(0, dtype=np.bool_)
        self.misses = self.blanks = self.uses = 0
        self._cases = [Cuts(n)]  # the cuts of the game, and then those of each of its cases
        self._places: dict[bytes, int] = {}
        # For each coalition: the bound before its own cut, and the error that is only noise.
        self._before, self._errors = np.zeros(0), np.zeros(0)
        self._keys = np.random.default_rng(0).integers(KEY_BITS // n, size=n)
        self._table: Floats | None = None
        self.is_full, self.is_lazy = False, True
        self._noise = worth_noise(game) + CHECKED_DIGITS * cancelled_in(game)

    @property
    def cuts(self) -> Cuts:
        """The cuts that hold in every case."""
        return self._cases[0]

    def learn(self, coalitions: Bools, deadline: Deadline | None = None) -> bool:
        """Take the cuts of the coalitions that are new, and say whether the table has changed."""
        return self._update(coalitions, deadline, confirm=False)

    def confirm(self, coalitions: Bools, deadline: Deadline | None = None) -> bool:
        """Do the same, and make their gains exact."""
        return self._update(coalitions, deadline, confirm=True)

    def _update(self, coalitions: Bools, deadline: Deadline | None, confirm: bool) -> bool:
        rows = np.reshape(
            list({row.tobytes(): row for row in coalitions}.values()), (-1, self._game.n)
        )
        deadline, changed = deadline or evaluation_deadline(), False

        def batches(parts: Array) -> Iterator[Array]:
            is_timed = deadline.seconds_left < math.inf
            for batch in parts[:, None] if is_timed or not len(parts) else [parts]:
                if self._places:  # the first gives a first answer
                    deadline.check()
                yield batch

        with evaluating_until(deadline):
            is_new = np.array([row.tobytes() not in self._places for row in rows], dtype=np.bool_)
            for batch in batches(rows[is_new]):
                self._add(batch)
                changed = True
                if confirm or not self.is_lazy:
                    self._evaluate(self.places_of(batch))
            asked = self.places_of(rows) if confirm else np.zeros(0, dtype=np.int64)
            for batch in batches(asked[~self.is_exact[asked]]):
                changed |= self._evaluate(batch)
            for batch in () if self.is_lazy else batches(np.flatnonzero(~self.is_exact)):
                changed |= self._evaluate(batch)
        return changed and not self.is_full

    def places_of(self, coalitions: Bools) -> Ints:
        """Return the positions of some coalitions that have been asked about."""
        return np.array([self._places[row.tobytes()] for row in coalitions], dtype=np.int64)

    def _ask(self, rows: Bools) -> tuple[Floats, Floats]:
        """Return the game's cuts, by case and then by coalition."""
        if self.is_full:
            return np.full((1, len(rows)), np.inf), np.zeros((1, *rows.shape))
        self.uses += 1
        answer = ask(self._offer, rows)
        constants, slopes = (self._game.sign * np.asarray(part, float) for part in answer)
        if constants.ndim == 1 and slopes.ndim == 2:
            constants, slopes = constants[:, None], slopes[:, None]
        cases = len(self._cases) if self._places else constants.size // len(rows)
        if constants.shape != (len(rows), cases) or slopes.shape != (
            *constants.shape,
            rows.shape[1],
        ):
            raise GameError(
                "optimistic_bounds must return a constant and a row of slopes for each coalition"
            )
        return constants.T, slopes.swapaxes(0, 1)

    def _add(self, rows: Bools) -> None:
        constants, slopes = self._ask(rows)
        self._cases += [Cuts(self._game.n) for _ in constants[len(self._cases) :]]
        own = best_case(constants + (slopes * rows).sum(axis=2))
        sizes = np.abs(np.where(np.isfinite(own), own, 0)) + np.abs(slopes[0]).sum(axis=1)
        self._errors = np.append(self._errors, self._noise + CHECKED_DIGITS * sizes)
        self._before = np.append(self._before, best_case([cuts.at(rows) for cuts in self._cases]))
        self._places.update({row.tobytes(): len(self.gains) + k for k, row in enumerate(rows)})
        self.coalitions = np.vstack([self.coalitions, rows])
        self.gains = np.append(self.gains, own)
        self.is_exact = np.append(self.is_exact, own == -np.inf)
        self.blanks += int((own == np.inf).sum())
        self.is_lazy &= not self.blanks
        for case, cuts in enumerate(self._cases):
            cuts.add(constants[case], slopes[case], self.coalitions)
        self._require_bounded()

    def _evaluate(self, places: Ints) -> bool:
        """Replace some coalitions' own bounds by their gains, and say whether these differ."""
        if not len(places := places[~self.is_exact[places]]):
            return False
        own, errors = self.gains[places], self._errors[places]
        self.gains[places] = gains = self._gains_of(self.coalitions[places])
        self.is_exact[places] = True
        self._require_bounded()
        if not (can_form := np.isfinite(gains)).all():
            self.is_lazy = False
        with np.errstate(invalid="ignore"):
            gaps, before = own - gains, self._before[places] - gains
        missed = ~can_form | (gaps > np.maximum(before / 2, errors))
        self.misses += int(missed.sum())
        self.is_lazy &= bool((gaps <= errors).all())
        return bool((np.abs(gaps) > errors / 1000).any())

    def _gains_of(self, rows: Bools) -> Floats:
        """Evaluate the game. It may find only now that a coalition cannot form."""
        try:
            return self._game.sign * self._game.worths(rows)
        except UndefinedError:
            if (can_form := self._ask(rows)[0][0] > -np.inf).all():
                raise
        gains = np.full(len(rows), -np.inf)
        gains[can_form] = self._gains_of(rows[can_form])
        return gains

    def _require_bounded(self) -> None:
        """Refuse cuts that an evaluated coalition contradicts. They would give a wrong answer."""
        bounds = best_case([cuts.ceilings for cuts in self._cases])
        beaten = self.gains > bounds + self._noise
        self.is_lazy &= not beaten.any()  # one of the two cuts is loose or wrong: find out which
        if (beaten := beaten & self.is_exact).any():
            row = self.coalitions[beaten.argmax()]
            bound = best_case([cuts.at(row[None]) for cuts in self._cases])[0]
            worth, bound = self._game.sign * np.array([self.gains[beaten.argmax()], bound])
            raise GameError(
                f"{self._game._worth_name(row)} is {worth:.10g}, which beats the optimistic "
                f"bound of {bound:.10g}: every bound must hold for all coalitions. Mend "
                'optimistic_bounds, or pass route="table".'
            )

    def table(self) -> Floats:
        """Return an upper bound on every gain, in bitmask order, exact for those confirmed."""
        if self.is_full:
            assert self._table is not None
            return self._table
        first, *others = (cuts.table() for cuts in self._cases[1:] or self._cases)
        if others and self._table is None:
            require_table(self._game.n)
        table = np.maximum(first, others[0], out=self._table) if others else first
        for other in others[1:]:
            np.maximum(table, other, out=table)
        table[masks_of(self.coalitions)], table[0] = self.gains, 0
        self._table = table
        return table

    def fill_table(self, deadline: Deadline | None) -> None:
        """Replace the bounds by the game's own table."""
        if not self.is_full:
            self.drop_table()
            table = unasked_table(self._game, (deadline or Deadline(None)).check)
            self._table, self.is_full = self._game.sign * table.stored(), True
            self._cases = [Cuts(self._game.n)]
            self.gains = self._table[masks_of(self.coalitions)]
            self.is_exact[:] = True

    def drop_table(self) -> None:
        """Free the tables' memory."""
        self._table = None
        for cuts in self._cases:
            cuts.drop_table()

    def most_hopeful(self, x: Floats, marks: Ints, count: int) -> Bools:
        """Return wanted coalitions with a large bound on their excess, first the largest of all."""
        low, high = split_sums(x)
        masks, best = best_of_blocks(self.table(), low, *split_sums(marks & KEY_BITS))
        top = np.argsort(high - best, kind="stable")[:count]
        return rows_of(masks[top[best[top] > -np.inf]], self._game.n)

    def strongest(
        self, x: Floats, marks: Ints, count: int, *, exact: bool = False
    ) -> tuple[Bools, Floats]:
        """Return the known and wanted coalitions of the largest excesses, with these."""
        wanted = (self.coalitions @ marks != 0) & (self.is_exact | (not exact))
        excesses = np.where(wanted, self.gains - self.coalitions @ x, -np.inf)
        top = np.argsort(-excesses, kind="stable")[:count]
        top = top[excesses[top] > -np.inf]
        return self.coalitions[top], excesses[top]

    def promising(self, x: Floats, marks: Ints, above: float, effort: int) -> Bools:
        """Search locally for new coalitions whose bounds allow an excess `above` a level.

        The search starts from the strongest objections that are known. With more `effort` it
        starts from weaker ones, and walks farther.
        """
        n, constants = self._game.n, self.cuts.constants
        slopes = np.ascontiguousarray((self.cuts.slopes - x).T)
        labels = np.array([marks & KEY_BITS, self._keys])
        known = np.sort(self.coalitions @ self._keys)
        starts = self.strongest(x, marks, _CLIMBS * (effort + 1))[0][-_CLIMBS:]
        found = [
            climb(row.copy(), constants + row @ slopes, slopes, labels, known, n << effort)
            for row in (starts if len(constants) else [])
        ]
        return np.reshape([row for row, bound in found if bound > above], (-1, n)).astype(np.bool_)

    def ceiling(self, x: Floats) -> float:
        """Return a quick bound on the largest excess at `x`, from the best single cut."""
        return float(best_case([cuts.ceiling(x) for cuts in self._cases]))
