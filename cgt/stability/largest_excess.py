"""The excesses at an allocation, and the coalitions that object to it."""

import heapq
import math

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints, require_table
from ..base.bitmasks import rows_of, subset_sums
from ..base.kernels import each, kernel, larger
from ..engine.excess.scan import low_bits, split_sums
from ..model.game import Game
from ..model.result import Verdict
from ..model.table import TableGame
from ..model.text import show_number
from .constraints import Inequalities


def excess_table(game: TableGame, x: Floats) -> Floats:
    """Return every coalition's excess, in bitmask order."""
    require_table(game.n)
    excesses = subset_sums(x)
    np.subtract(game.stored(), excesses, out=excesses)
    return excesses if game.sign > 0 else np.negative(excesses, out=excesses)


def top_of_table(
    worths: Floats, x: Floats, sign: int, above: float, top: int
) -> tuple[Bools, Floats]:
    """Return up to `top` proper coalitions with an excess `above` a level, the largest first."""
    masks, excesses = leading_excesses(worths, x, sign, above, min(top, len(worths)))
    if not len(masks):
        return np.empty((0, len(x)), dtype=np.bool_), excesses
    order = np.lexsort((masks, -excesses))
    return rows_of(masks[order], len(x)), excesses[order]


@kernel
def leading_excesses(
    worths: Floats, x: Floats, sign: int, above: float, top: int
) -> tuple[Ints, Floats]:
    """Return the bitmasks and excesses of `top_of_table`, unordered, from one pass."""
    n, low = len(x), low_bits(len(x))
    width = 1 << low
    sums, heap = np.empty(width + (1 << (n - low))), [(above, 0)]
    split_sums(x, n, sums)
    for start in range(0, len(worths), width):
        line, paid, best = worths[start:], sums[width + (start >> low)], above
        for k in each(width):
            best = larger(best, sign * (line[k] - paid - sums[k]))
        for k in range(width if best > above else 0):
            excess = sign * (line[k] - paid - sums[k])
            if excess > above and 0 < start + k < len(worths) - 1:
                heapq.heappush(heap, (excess, -start - k))
                if len(heap) > top:
                    heapq.heappop(heap)
                    above = heap[0][0]
    masks, excesses, count = np.empty(len(heap), np.int64), np.empty(len(heap)), 0
    for excess, negated in heap:
        masks[count], excesses[count] = -negated, excess
        count += negated != 0  # the entry that the heap started with
    return masks[:count], excesses[:count]


def check_efficiency(game: Game, x: Array, tolerance: float) -> Verdict:
    """Say whether `x` shares out exactly the worth of all players, who are the witness if not."""
    total = game._grand_worth(x.dtype.hasobject)
    gap = (sum if x.dtype.hasobject else math.fsum)(x.tolist()) - total
    if abs(gap) <= tolerance:
        return Verdict(True)
    reason = f"the allocation misses the total of {show_number(total)} by {float(gap):.3g}"
    return Verdict(False, frozenset(game.players), reason)


def check_constraints(
    game: Game, rules: Inequalities | None, x: Array, tolerance: float
) -> Verdict:
    """Say whether `x` meets a user's constraints. If not, the witness is the name of one."""
    if rules is not None:
        name, gap = rules.most_violated(game.sign * x)
        if gap > tolerance:
            return Verdict(False, name, f"the allocation breaks the constraint {name!r}")
    return Verdict(True)


def check_domain(game: Game, x: Floats, tolerance: float, bounded: bool) -> Verdict:
    """Say whether `x` is efficient and, if `bounded`, an imputation."""
    efficient = check_efficiency(game, x, tolerance)
    if efficient and bounded and (room := room_at(game, x, bounded)).min() < -tolerance:
        player = game.players[room.argmin()]
        reason = f"player {player!r} does better by {show_number(-room.min())} alone"
        return Verdict(False, frozenset([player]), reason)
    return efficient


def room_at(game: Game, x: Floats, bounded: bool) -> Floats:
    """Return how much each player can give up."""
    if not bounded:
        return np.full(game.n, np.inf)
    return game.sign * (x - game._singleton_worths())
