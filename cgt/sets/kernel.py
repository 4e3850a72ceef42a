"""The whole kernel and prekernel of a small game, as unions of polytopes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Floats, read_only
from ..base.bitmasks import rows_of
from ..base.errors import SolverError, TooLargeError
from ..base.progress import ProgressBar, progress_bar
from ..base.tolerances import ROUNDING
from ..model.allocation import AllocationLike
from ..model.game import Game, require_game
from ..model.result import Result, Verdict
from ..model.table import TableGame
from ..stability.kernel import is_in_kernel, is_in_prekernel
from ..stability.largest_excess import excess_table
from ..stability.nucleolus import nucleolus, prenucleolus
from ..transforms.derived import cancelled_in
from ..transforms.extremes import worth_noise
from .cutting import Cell, merged
from .ordering import in_dictionary_order

if TYPE_CHECKING:
    import pandas as pd

MAX_PLAYERS = 7
_HIDDEN = "rounding hides this set, as worths nearly tie: round them to fewer digits"


@dataclass(frozen=True, repr=False, eq=False)
class KernelSet(Result):
    """The kernel or the prekernel: a union of polytopes, which need not be convex or connected.

    Attributes
    ----------
    polytopes
        An array for each polytope, with a row for each of its vertices, in player order. One row
        is a point, and two are a segment. Two polytopes whose union is convex are merged into one.
    method
        What produced it.
    """

    polytopes: tuple[Floats, ...]
    method: str
    _game: Game
    _bounded: bool

    def check(self, x: AllocationLike, *, tol: float | None = None) -> Verdict:
        """Say whether `x` is in the set, as `is_in_kernel` or `is_in_prekernel` does."""
        return (is_in_kernel if self._bounded else is_in_prekernel)(self._game, x, tol=tol)

    def __contains__(self, x: AllocationLike) -> bool:
        return bool(self.check(x))

    def to_pandas(self) -> "pd.DataFrame":
        """Return a frame with a row for each vertex of each polytope, and a column per player."""
        import pandas as pd

        columns = pd.Index(self._game.players, name="player", tupleize_cols=False)
        frames = dict(enumerate(pd.DataFrame(part, columns=columns) for part in self.polytopes))
        return pd.concat(frames, names=["polytope", "vertex"])

    def as_record(self) -> dict[str, Any]:
        """Return the fields that the repr and `to_json` show."""
        polytopes = [part.tolist() for part in self.polytopes]
        return {"players": list(self._game.players), "polytopes": polytopes, "method": self.method}


def kernel_set(game: Game) -> KernelSet:
    """Return the whole kernel of a game of up to 7 players, as a union of polytopes.

    `kernel_point` has the definition, and finds one point in a larger game.

    References
    ----------
    :cite:t:`DavisMaschler1965` and :cite:t:`Maschler1979`. The polytopes are built by the double
    description method :cite:p:`FukudaProdon1996`.

    Examples
    --------
    Four players in a ring, where neighbours earn 1, have a segment:

    >>> ring = Game.from_vector([0, 0, 0, 0, 1, 0, 1, 1, 0, 1, 1, 1, 1, 1, 2], order="size")
    >>> kernel_set(ring).polytopes
    (array([[0., 1., 0., 1.],
           [1., 0., 1., 0.]]),)
    """
    return _whole_set(game, bounded=True)


def prekernel_set(game: Game) -> KernelSet:
    """Return the whole prekernel of a game of up to 7 players, as a union of polytopes.

    `prekernel_point` has the definition, and finds one point in a larger game.

    References
    ----------
    :cite:t:`Maschler1979`.

    Examples
    --------
    >>> prekernel_set(Game.from_vector([0, 0, 0, 10, 0, 0, 2], order="size")).polytopes
    (array([[ 3.,  3., -4.]]),)
    """
    return _whole_set(game, bounded=False)


def _whole_set(game: Game, bounded: bool) -> KernelSet:
    require_game(game)
    if game.n > MAX_PLAYERS:
        raise TooLargeError(
            f"the whole set is found for at most {MAX_PLAYERS} players, and this game has "
            f"{game.n}: kernel_point and prekernel_point reach different points from each start="
        )
    table = game.as_table()
    known = (nucleolus if bounded else prenucleolus)(table).values
    size = np.abs(known).sum() + abs(excess_table(table, known).max()) + cancelled_in(table)
    noise, worths = 10 * ROUNDING * size + game.n * worth_noise(game), game.sign * table.stored()
    # Nobody gets less than their least marginal contribution. The margin gives the simplex room.
    least = [np.diff(worths.reshape(-1, 2, 1 << i), axis=1).min() for i in range(game.n)]
    whole = Cell.simplex(np.minimum(least, game.sign * known) - (size or 1), worths[-1], noise)
    with progress_bar(unit="cell", leave=False) as bar:
        cells = merged(list(_balanced_cells(table, whole, bounded, bar)), whole)
    parts = [game.sign * cell.vertices * (abs(cell.vertices) > noise) for cell in cells]
    parts = sorted((in_dictionary_order(part, noise) for part in parts), key=np.ndarray.tolist)
    found = KernelSet(tuple(map(read_only, parts)), "branching on surpluses", table, bounded)
    holds_known = any((c.rows @ (game.sign * known) >= c.bounds - 10 * noise).all() for c in cells)
    if not holds_known or not all(found.check(x, tol=100 * noise) for x in np.vstack(parts)):
        raise SolverError(_HIDDEN)
    return found


def _balanced_cells(
    table: TableGame, whole: Cell, bounded: bool, bar: ProgressBar
) -> Iterator[Cell]:
    """Split the allocations until, in each cell, one coalition gives each surplus.

    Balancing two surpluses is then a linear equation. The pair with the fewest candidates goes
    first, and a cell is dropped as soon as one surplus passes its opposite all over it.
    """
    n, worths = table.n, table.sign * table.stored()
    members = rows_of(np.arange(2**n), n).astype(np.float64)
    separates = members.T[:, None] > members.T  # [i, j] marks the coalitions with i and without j
    pairs = ~np.eye(n, dtype=np.bool_)

    def at_least(s: int, t: int) -> tuple[Floats, float]:
        """State that the excess of s is at least that of t."""
        return members[t] - members[s], worths[t] - worths[s]

    for i in range(n * bounded):
        whole = whole.cut(*at_least(0, 1 << i))
    stack = [whole]
    while stack:
        if not len((cell := stack.pop()).vertices):
            continue
        bar.update()
        paid = cell.vertices @ members.T
        leads = np.subtract.outer(worths, worths) - (paid[:, :, None] - paid[:, None])
        blur = cell.blur[:, None, None]
        # [s, t]: all over the cell, the excess of s is at least that of t, or is larger.
        covers, passes = (leads >= -blur).all(axis=0), (leads > blur).all(axis=0)
        has_nothing = bounded & covers[1 << np.arange(n), 0]
        # Of coalitions that tie all over the cell, the first stands for the rest.
        hides = covers & ~np.tril(covers.T)
        candidates = separates & (separates @ hides.astype(np.float32) == 0)
        opposing = separates.transpose(1, 0, 2)
        unanswered = (candidates & (opposing @ covers.astype(np.float32) == 0)).any(axis=2)
        open_pairs = unanswered & ~has_nothing
        if not open_pairs.any():
            yield cell
            continue
        outweighs = ~(opposing & (separates @ passes.astype(np.float32) == 0)).any(axis=2)
        if (losers := np.flatnonzero((outweighs & pairs & ~has_nothing).any(axis=0))).size:
            stack += [cell.on(*at_least(0, 1 << losers[0]))] * bounded
            continue
        counts = candidates.sum(axis=2)
        i, j = divmod(int(np.where(open_pairs, counts * counts.T, np.inf).argmin()), n)
        ours, theirs = (np.flatnonzero(row) for row in (candidates[i, j], candidates[j, i]))
        if len(rivals := max(ours, theirs, key=len)) > 1:
            s, t = rivals[np.argsort((paid.mean(axis=0) - worths)[rivals])[:2]]
            stack += [cell.cut(*at_least(s, t)), cell.cut(*at_least(t, s))]
            continue
        if not (ours.size and theirs.size):  # near ties can hide each other in a circle
            raise SolverError(_HIDDEN)
        s, t = ours[0], theirs[0]
        stack.append(cell.on(*at_least(s, t)))
        for winning, losing, loser in ((s, t, j), (t, s, i)) * bounded:
            stack.append(cell.on(*at_least(0, 1 << loser)).cut(*at_least(winning, losing)))
