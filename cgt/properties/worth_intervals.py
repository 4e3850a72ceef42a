"""Each worth as a narrow interval, so that rounding alone never makes an inequality fail."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array, Floats, require_table
from ..base.bitmasks import rows_of
from ..base.checks import as_tolerance
from ..base.kernels import each, kernel
from ..base.numbers import as_fraction
from ..model.coalitions import show_coalition
from ..model.game import Game, require_game
from ..model.table import TableGame
from ..transforms.derived import cancelled_in, rounding_error

_FIRST_PLAYERS = 8
_RUN = 256  # coalitions compared in one vectorised run, before looking for a failure


class Bracket(NamedTuple):
    """Bounds on the worths of a game's table. An inequality fails only if it does within them."""

    game: TableGame
    lower: Array
    upper: Array
    exact: bool
    loose: bool  # with a user's tolerance, which adds up along a chain of inequalities

    @property
    def n(self) -> int:
        """The number of players whose coalitions it covers."""
        return len(self.lower).bit_length() - 1

    def negated(self) -> "Bracket":
        """Return the bounds on minus the worths."""
        return self._replace(lower=-self.upper, upper=-self.lower)

    def breach(self, first: int, second: int, shift: Any = 0) -> int | None:
        """Find an S, without either set of players, where v(S + first) + shift > v(S + second)."""
        shift = shift if self.exact else float(shift)
        rest = first_breach(self.lower, self.upper, first, second, shift)
        return None if rest < 0 else rest

    def name(self, mask: int) -> str:
        """Write a coalition's worth as a symbol."""
        members = self.game.players.members(mask)
        return f"{'v' if self.game.kind == 'profit' else 'c'}({show_coalition(members)})"

    def total(self, *masks: int) -> str:
        """Write a sum of worths, and its value in enough digits to show a narrow failure."""
        if self.exact:
            value = str(self.game.worths(rows_of(masks, self.game.n), exact=True).sum())
        else:
            value = f"{sum(map(self.game.stored().item, masks)):.15g}"
        return f"{' + '.join(map(self.name, masks))} = {value}"


def tolerance_in(exact: bool, tol: Any) -> Any:
    """Check a property's `tol`, and return it as a fraction or as a float."""
    tolerance = as_tolerance(tol)
    return as_fraction(tol) if exact else tolerance


def bracket_of(game: Game, tol: float, exact: bool, first: int | None = None) -> Bracket:
    """Bound the worths of a game, or only those among its `first` players.

    Examples
    --------
    >>> bracket = bracket_of(Game.from_vector([1, 2, 5], order="size"), 0.5, False)
    >>> bracket.lower.round(9), bracket.upper.round(9)
    (array([0. , 0.5, 1.5, 4.5]), array([0. , 1.5, 2.5, 5.5]))
    """
    require_game(game)
    tolerance = tolerance_in(exact, tol)
    table = game.as_table()
    n = table.n if first is None else first
    require_table(n, bytes_each=40)
    worths = table.stored(exact)
    if exact:
        lower, upper = worths[: 1 << n] - tolerance, worths[: 1 << n] + tolerance
    else:
        lower, upper = np.empty(1 << n), np.empty(1 << n)
        error = rounding_error(table.n)
        tolerance += table.capabilities.accuracy
        _widen(worths, table.n, error, tolerance + error * cancelled_in(table), lower, upper)
    lower[0] = upper[0] = 0
    return Bracket(table, lower, upper, exact, tolerance > 0)


def growing_brackets(game: Game, tol: float, exact: bool) -> Iterator[Bracket]:
    """Bound the first few players' worths and then all: most games that fail do so at once."""
    require_game(game)
    table = game.as_table()
    if table.n > _FIRST_PLAYERS + 4 and not exact:
        yield bracket_of(table, tol, exact, _FIRST_PLAYERS)
    yield bracket_of(table, tol, exact)


@kernel
def _widen(
    worths: Floats, n: int, error: float, margin: float, lower: Floats, upper: Floats
) -> None:
    """Allow each worth the rounding of the terms that it was plausibly summed from.

    Those are the worth itself, an amount for each member, and a total from which it may have been
    subtracted. The last two are each the least of several estimates, so no outlier inflates them.
    """
    grand = len(worths) - 1
    total = abs(worths[grand])
    for i in range(n):
        without = abs(worths[grand ^ (1 << i)])
        if 0 < without < total:
            total = without
    upper[0] = margin + 8 * error * total
    for i in range(n):
        bit = 1 << i
        if bit < len(upper):
            amount = error * min(abs(worths[bit]), abs(worths[grand] - worths[grand ^ bit]))
            before, after = upper[:bit], upper[bit : 2 * bit]
            for k in each(bit):
                after[k] = before[k] + amount
    for k in each(len(upper)):
        allowance = upper[k] + error * abs(worths[k])
        lower[k], upper[k] = worths[k] - allowance, worths[k] + allowance


@kernel
def first_breach(lower: Array, upper: Array, first: int, second: int, shift: Any) -> int:
    """Do the work of `Bracket.breach`, with -1 for none."""
    both, run = first | second, min(_RUN, len(lower))
    # Bits within a run are masked, not skipped, so that the comparisons vectorise.
    inner = both & (run - 1)
    length = run - inner
    for start in range(0, len(lower), run):
        if not start & both:
            low, high, found = lower[start + first :], upper[start + second :], False
            for k in range(length):
                found |= (low[k] + shift > high[k]) & (k & inner == 0)
            for k in range(length if found else 0):
                if low[k] + shift > high[k] and k & inner == 0:
                    return start + k
    return -1
