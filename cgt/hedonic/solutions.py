"""Checking and finding stable and optimal partitions."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import count, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.checks import Seed, random_generator, require_choice
from ..base.deadline import Deadline
from ..base.errors import GameError, InfeasibleError, TimeLimitError, UndefinedError
from ..engine.partitions.listing import first_members
from ..model.allocation import Allocation
from ..model.result import Result, Verdict
from ..structures.partitions import Structure, positions_by_block
from .concept import Concept, Several
from .constraints import Constraints
from .game import HedonicGame, Sizes
from .groups import Coalitions, Rivals
from .moves import CONSENT, Moves
from .optimum import Egalitarian, Utilitarian
from .preferences import RankingGame
from .seating import Seating, blocks_of, list_partitions, listing_size
from .swaps import Swaps

if TYPE_CHECKING:
    import pandas as pd

SizeRange = int | tuple[int, int] | None

CONCEPTS: dict[str, type[Concept]] = {
    **dict.fromkeys(CONSENT, Moves),
    "swap": Swaps,
    "core": Coalitions,
    "strict_core": Coalitions,
    "pareto": Rivals,
    "popular": Rivals,
}
OBJECTIVES = {"utilitarian": Utilitarian, "egalitarian": Egalitarian}
_NO_PARTITION = "no partition meets sizes, together and apart: relax one"
_PARTITIONS_A_TURN = 5000  # trying so many takes about as long as one turn of deviations
_TURNS_FROM_GOOD_STARTS = 30  # for each player, before the starts are random
_SECONDS_TO_COUNT = 0.3  # the players who would leave a partition, once the time is up


@dataclass(frozen=True, repr=False)
class Partition(Result):
    """A partition of a hedonic game's players, and what they get in it.

    Attributes
    ----------
    structure
        The blocks, as frozensets in the order of their first members.
    utilities
        Each player's utility for its block.
    welfare
        Their total.
    method
        What found it.
    bound
        From `optimal_partition`: no partition has a larger total or, with the egalitarian
        objective, a larger least utility.
    is_optimal
        From `optimal_partition`: whether it is proved that no partition is better.
    would_leave
        In the ``best`` of a `cgt.TimeLimitError`: how many players were found to want to deviate,
        or None if there was no time to find one.

    Examples
    --------
    >>> import cgt
    >>> optimal_partition(cgt.hedonic.additive({"A": {"B": 2, "C": -4}, "C": {"A": 1}}))
    Partition
      structure: {A, B}, {C}
      welfare: 2
      method: dynamic programming
      bound: 2
      is_optimal: True
         utilities
      A          2
      C          0
      B          0
    """

    structure: Structure
    utilities: Allocation
    welfare: float
    method: str
    bound: float | None = None
    is_optimal: bool | None = None
    would_leave: int | None = None

    def to_pandas(self) -> "pd.DataFrame":
        """Return each player's utility, and its team: the place of its block in `structure`."""
        teams = {player: k for k, block in enumerate(self.structure) for player in block}
        return super().to_pandas().assign(team=[teams[p] for p in self.utilities.players])


def is_stable(
    game: HedonicGame,
    partition: Any,
    concept: str | Sequence[str],
    *,
    sizes: SizeRange = None,
    together: Any = None,
    apart: Any = None,
    time_limit: float | None = None,
) -> Verdict:
    """Check a partition, and name a deviation if it is not stable.

    In a move, one player goes to another block, or goes alone, and is strictly better off for it. A
    difference that rounding can explain is neither a gain nor a harm.

    ============================ ==========================================================
    Concept                      Holds when
    ============================ ==========================================================
    ``"individually_rational"``  nobody prefers to be alone
    ``"nash"``                   there is no move
    ``"individual"``             every move harms someone in the block joined
    ``"contractual_nash"``       every move harms someone left behind
    ``"contractual_individual"`` every move harms someone in one of the two blocks
    ``"swap"``                   no two players both gain by changing places
    ``"core"``                   no coalition is better for all its members
    ``"strict_core"``            no coalition is as good for all of them, and better for one
    ``"pareto"``                 no partition is as good for everyone, and better for one
    ``"popular"``                no partition is better for more players than it is worse for
    ============================ ==========================================================

    Parameters
    ----------
    partition
        Blocks of labels, a mapping from each player to the name of its block, a `Partition`, or a
        frame with the column ``team``.
    concept
        A name in the table, or a list of names that must all hold, as ``["nash", "swap"]``.
    sizes, together, apart
        As in `optimal_partition`. Only moves, swaps, coalitions and partitions that keep these
        limits can object.
    time_limit
        Seconds after which to raise `cgt.TimeLimitError`.

    Returns
    -------
    cgt.Verdict
        Its witness is a `Move`, the pair that swaps, the blocking coalition or the better
        partition.

    See Also
    --------
    stable_partition : Finds a stable partition.

    References
    ----------
    :cite:t:`BogomolnaiaJackson2002` for Nash and individual stability, :cite:t:`DrezeGreenberg1980`
    for contractual individual stability, :cite:t:`Banerjee2001` for the core, and
    :cite:t:`BrandtBullinger2022` for popularity.

    Examples
    --------
    >>> import cgt
    >>> game = cgt.hedonic.additive({"A": {"B": 1}, "B": {"A": -1}})
    >>> is_stable(game, ["A", "B"], "nash")
    Verdict(False: A gains by joining {B})
    >>> is_stable(game, ["A", "B"], "individual")
    Verdict(True)
    """
    rule = _concept(game, concept, sizes, together, apart, time_limit)
    listed: Any = partition.structure if isinstance(partition, Partition) else partition
    listed = listed["team"] if "team" in getattr(listed, "columns", ()) else listed
    blocks = positions_by_block(game._frame, listed, "the partition")
    for block in blocks:
        if not rule.sizes.least <= len(block) <= rule.sizes.most:
            raise GameError(f"the block {game._show(block)} is not within sizes={sizes}")
    seating = Seating(game, blocks)
    if broken := rule.constraints.broken(seating.labels):
        raise GameError(f"the partition breaks together= or apart= for {game._show(broken)}")
    return rule.check(seating)


def stable_partition(
    game: HedonicGame,
    concept: str | Sequence[str],
    *,
    sizes: SizeRange = None,
    together: Any = None,
    apart: Any = None,
    time_limit: float | None = 60,
    seed: Seed = 0,
) -> Partition:
    """Find one partition that is stable in a sense of `is_stable`.

    The players deviate until nobody can. Under `sizes`, `together` or `apart` they set out from a
    partition with a large total, and else from being alone. The search starts again when that takes
    too long. In a symmetric additive game, every move and swap raises the total utility, so they
    come to an end. If the deviations do not end and the game is small, all partitions are tried.

    The `seed` fixes the result unless the clock cuts a step short. The search for a start may take
    half of the time left, and is slower on its first use. With ``time_limit=None`` nothing is cut.

    Raises
    ------
    UndefinedError
        If it is proved that no partition is stable.
    TimeLimitError
        If `time_limit` seconds pass first. A stable partition may still exist. The error's
        ``best`` is the most stable `Partition` found, with the count ``would_leave``.

    See Also
    --------
    stable_partitions : All of them, in a small game.

    References
    ----------
    :cite:t:`BogomolnaiaJackson2002` show that the moves end in a symmetric additive game.

    Examples
    --------
    >>> import cgt
    >>> game = cgt.hedonic.additive({"A": {"B": 1}, "B": {"A": -1}})
    >>> stable_partition(game, "core").structure
    (frozenset({'A'}), frozenset({'B'}))
    >>> stable_partition(game, "nash")
    Traceback (most recent call last):
    cgt.base.errors.UndefinedError: none of the 2 partitions is stable under 'nash'
    """
    rule = _concept(game, concept, sizes, together, apart, time_limit)
    rng = random_generator(seed)
    visited: list[Seating] = []
    try:
        return _stabilised(rule, rng, visited)
    except InfeasibleError:
        raise UndefinedError(_NO_PARTITION) from None
    except TimeLimitError:
        kept = (s for s in visited or [rule.dealt(rng)] if not rule.constraints.broken(s.labels))
        if not (counted := [_with_deviators(rule, seating) for seating in kept]):
            raise
    best, is_all = min(counted, key=lambda pair: (not pair[1], pair[0].would_leave or 0))
    if is_all and best.would_leave is None:
        return best
    some = f"{'at least ' * (not is_all)}{best.would_leave} of the {game.n} players"
    leavers = f", which {some} would leave" if best.would_leave else ""
    raise TimeLimitError(
        f"time_limit passed before a partition was found that is stable under {concept!r}, and "
        f"there may be none. This error's .best is the nearest{leavers}: "
        "take it, allow more time, or try a weaker concept",
        best=best,
    )


def _stabilised(rule: Concept, rng: np.random.Generator, visited: list[Seating]) -> Partition:
    """Deviate until nobody can. Keep the current seating, and the calmest so far, in `visited`."""
    n, listed = rule.game.n, listing_size(rule.game.n, rule.sizes)
    seating, patience, calmest = rule.start(rng), 2 * n + 10, (math.inf, 0.0)
    visited.append(seating)
    for turn in count(1) if listed is None else range(1, patience + listed // _PARTITIONS_A_TURN):
        before, welfare = seating.labels.copy(), seating.welfare()
        if not (deviations := rule.deviate(seating, rng)):
            return _result(seating, "local search")
        if (deviations, -welfare) < calmest:
            (left := Seating(rule.game)).relabel(before)
            calmest, visited[1:] = (deviations, -welfare), [left]
        if turn == patience:  # so that each start gets a little longer than the last
            patience += 2 * n + 10 + turn // 8
            if rule.constraints or (rule.sizes != (1, n) and turn < _TURNS_FROM_GOOD_STARTS * n):
                seating.relabel(rule.start(rng).labels)
            else:
                seating.deal(np.arange(n), int(rng.choice(rule.sizes.block_counts(n))), rng)
    listing = list_partitions(rule.game, rule.constraints, rule.deadline)
    stable = rule.sift(listing)
    if not len(stable):
        tried = listing.masks.shape[1]
        raise UndefinedError(f"none of the {tried:,} partitions is stable under {rule.name!r}")
    seating.form(blocks_of(listing.masks[:, rng.choice(stable)]))
    return _result(seating, "trying all partitions")


def _with_deviators(rule: Concept, seating: Seating) -> tuple[Partition, bool]:
    """Count for a moment those who would deviate, and say whether that was all of them."""
    rule.deadline, found, is_all = Deadline(_SECONDS_TO_COUNT), 0, False
    seating.form([])
    with suppress(TimeLimitError):
        for _ in rule.deviators(seating):
            found += 1
        is_all = True
    return replace(_result(seating, "local search"), would_leave=found or None), is_all


def stable_partitions(
    game: HedonicGame,
    concept: str | Sequence[str],
    *,
    sizes: SizeRange = None,
    together: Any = None,
    apart: Any = None,
    time_limit: float | None = None,
) -> list[Structure]:
    """List all the partitions that are stable in a sense of `is_stable`.

    Each is a tuple of frozensets, in the order of their first members. Every partition is tried,
    so the game may have at most five million partitions (12 players, without `sizes`), and at most
    20 players. `sizes`, `together` and `apart` are as in `is_stable`.

    Examples
    --------
    >>> import cgt
    >>> game = cgt.hedonic.additive([[0, 1, -2], [1, 0, 1], [-2, 1, 0]])
    >>> stable_partitions(game, "nash")
    [(frozenset({0, 1}), frozenset({2})), (frozenset({0}), frozenset({1, 2}))]
    """
    rule = _concept(game, concept, sizes, together, apart, time_limit)
    listing = list_partitions(game, rule.constraints, rule.deadline)
    if not listing.masks.size:
        raise UndefinedError(_NO_PARTITION)
    stable, decode, found = rule.sift(listing), cache(game.players.decode), []
    for some in np.array_split(stable, 1 + len(stable) // _PARTITIONS_A_TURN):
        rule.deadline.check()
        rows = listing.masks[:, some].T
        first = first_members(rows)
        blocks = map(decode, rows[first].tolist())
        found += [tuple(islice(blocks, length)) for length in first.sum(axis=1).tolist()]
    return found


def optimal_partition(
    game: HedonicGame,
    *,
    sizes: SizeRange = None,
    together: Any = None,
    apart: Any = None,
    objective: str = "utilitarian",
    time_limit: float | None = None,
) -> Partition:
    """Find the partition with the largest total utility, or the one best for the worst-off.

    It is Pareto optimal among the admissible partitions, but need not be stable in any other sense.

    Parameters
    ----------
    sizes
        The least and the most players in a block, or one number for both.
    together, apart
        Lists of groups of players. All of a group must share a block, or no two of it may.
    objective
        ``"utilitarian"`` maximises the total utility. ``"egalitarian"`` maximises the least
        utility, then leaves as few players at it as possible, and then maximises the total.
    time_limit
        Seconds after which to return the best partition found, with its ``bound`` and
        ``is_optimal``. With a limit the game may have any size. Without, the answer is proved.

    Raises
    ------
    UndefinedError
        If `sizes`, `together` and `apart` cannot all hold.
    TimeLimitError
        If no partition that meets them was found in time.

    See Also
    --------
    cgt.optimal_structure : The same for a game with transferable utility.

    References
    ----------
    :cite:t:`Aziz2013`.

    Examples
    --------
    >>> import cgt
    >>> game = cgt.hedonic.additive([[0, 3, 2, 0], [3, 0, 0, 2], [2, 0, 0, 0], [0, 2, 0, 0]])
    >>> best = optimal_partition(game, sizes=(2, 2))
    >>> best.structure, best.welfare
    ((frozenset({0, 2}), frozenset({1, 3})), 8.0)
    """
    deadline, limits = Deadline(time_limit), _sizes(game, sizes)
    kind = OBJECTIVES[require_choice("objective", objective, OBJECTIVES)]
    search = kind(game, limits, Constraints(game, limits, together, apart), deadline)
    try:
        found = search.best()
    except InfeasibleError:
        raise UndefinedError(_NO_PARTITION) from None
    best = _result(Seating(game, found.blocks), found.method)
    bound = search.bound(found, best.utilities.values)
    return replace(best, bound=bound, is_optimal=found.is_optimal)


def _sizes(game: HedonicGame, sizes: SizeRange) -> Sizes:
    if not isinstance(game, HedonicGame):
        raise GameError(
            f"expected a hedonic game, not {type(game).__name__}: build one with "
            "cgt.hedonic.additive, fractional, from_rankings or from_function"
        )
    limits = Sizes.parse(sizes, game.n)
    if sizes and isinstance(game, RankingGame) and not list(game._tempting_blocks(limits)):
        raise GameError(
            f"nobody ranks a block within sizes={sizes}, and a bare name stands for a pair. To "
            "rank teammates, give them points: cgt.hedonic.additive({'A': {'B': 2, 'C': 1}, ...})"
        )
    return limits


def _concept(
    game: HedonicGame,
    concept: Any,
    sizes: SizeRange,
    together: Any,
    apart: Any,
    limit: float | None,
) -> Concept:
    listed = concept if isinstance(concept, list | tuple) and concept else [concept]
    names, limits = [require_choice("concept", c, CONCEPTS) for c in listed], _sizes(game, sizes)
    shared = game, limits, Constraints(game, limits, together, apart), Deadline(limit)
    parts = [CONCEPTS[name](*shared, name) for name in names]
    return Several(*shared, " and ".join(names), parts) if len(parts) > 1 else parts[0]


def _result(seating: Seating, method: str) -> Partition:
    utilities = Allocation(seating.game.players, seating.utilities().values, method)
    return Partition(seating.structure(), utilities, seating.welfare(), method)
