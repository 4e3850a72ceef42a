"""The structure least core on arrays: the tree of structures, driven by either solver."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.arrays import Floats, Ints, read_only
from ...base.checks import Seed, random_generator
from ...base.deadline import Deadline
from ...base.errors import GameError, InfeasibleError, TimeLimitError, TooLargeError
from ...base.kernels import kernel, kernels_until
from ...base.progress import progress_bar
from ..excess.compiled import seed_pool, solve_compiled
from ..excess.program import CoalitionTable, ExcessProgram, Rows
from ..excess.scan import new_memory
from ..excess.simplex import OPTIMAL, new_basis
from ..excess.solvers import solve
from ..excess.stages import DUAL_SIMPLEX, Solver
from .cover import players_of_table
from .structure_sieve import sieved_passes
from .structure_tree import OVER, PAUSED, RANDOM_MODULUS, Tree, advance, new_tree, record, start

MAX_STRUCTURE_PLAYERS = 20
_WORK_A_CALL = 2**26  # per compiled call, so that Ctrl-C works
_WORK_BEFORE_SIEVING = 2**12  # for each coalition
_UNIT_WEIGHT = read_only(np.ones(1))


@dataclass(frozen=True, eq=False)
class StructureSolutions:
    """The structure least cores of several games, a row each.

    Attributes
    ----------
    blocks
        For each player, the bitmask of its block.
    x, epsilon
        The payoffs, and their largest excess.
    programs
        How many linear programs the search solved.
    method
        The solver of those programs.
    bound
        None if the search ended. If a deadline stopped it, no structure has a smaller epsilon.

    Examples
    --------
    >>> least_core_structures(np.array([[0.0, 2, 3, 4]])).blocks
    array([[1, 2]])
    """

    blocks: Ints
    x: Floats
    epsilon: Floats
    programs: Ints
    method: str
    bound: float | None = None


def require_searchable(n: int) -> None:
    """Refuse more players than `least_core_structures` takes."""
    if n > MAX_STRUCTURE_PLAYERS:
        raise TooLargeError(
            f"the structure least core searches all partitions, so it is limited to "
            f"{MAX_STRUCTURE_PLAYERS} players, not {n}. cgt.least_core keeps everyone together."
        )


def least_core_structures(
    worths: Floats,
    *,
    lower: Any = -np.inf,
    upper: Any = np.inf,
    tol: float = 3e-14,
    deadline: Deadline | None = None,
    seed: Seed = None,
    solver: Solver = None,
) -> StructureSolutions:
    """Minimise the largest excess over all partitions whose blocks share their own worths.

    Parameters
    ----------
    worths
        A table of finite profits in bitmask order for each game, of shape ``(games, 2**n)``.
    lower
        Bounds on the payoffs that broadcast to ``(games, 2**n, n)``: they may depend on the block.
    upper
        Bounds on the payoffs that broadcast to ``(n,)``.
    tol
        Epsilons or welfares count as equal when they differ by this part of the largest worth.
    deadline
        When it passes, a single game gets the best structure so far, and a `bound`.
    seed
        Equal epsilons go to the larger welfare. Remaining ties are broken at random with a seed,
        and in a fixed way without one.
    solver
        A PuLP solver, in place of our dual simplex.

    Raises
    ------
    InfeasibleError
        If no partition can respect the bounds.
    TimeLimitError
        If the deadline passes before there is such an answer.

    Examples
    --------
    >>> majority = np.array([[0.0, 0, 0, 1, 0, 1, 1, 1]])
    >>> least_core_structures(majority, lower=[0.5, 0, 0]).epsilon
    array([0.5])
    """
    worths = read_only(np.ascontiguousarray(worths, dtype=np.float64).view())
    n = players_of_table(worths)
    if worths.ndim != 2 or n == 0:
        raise GameError(f"worths must have the shape (games, 2**n), not {worths.shape}")
    require_searchable(n)
    games = len(worths)
    floors = np.array(lower, dtype=np.float64, order="C", ndmin=3)
    if floors.ndim > 3 or any(
        size not in (1, full) for size, full in zip(floors.shape, (games, 1 << n, n), strict=True)
    ):
        raise GameError(f"lower must broadcast to {(games, 1 << n, n)}, not {floors.shape}")
    ceilings = np.full(n, upper, dtype=np.float64)
    seeds = np.zeros(games, dtype=np.int64)
    if seed is not None:
        seeds = random_generator(seed).integers(1, RANDOM_MODULUS, games)

    tree, answers = new_tree(n), np.empty((games, 2 * n + 2))
    problem = tree, worths, floors, ceilings, tol, seeds, _UNIT_WEIGHT
    method, bound, tree.state["epsilon"] = DUAL_SIMPLEX, None, np.inf
    try:
        with kernels_until(deadline or Deadline(None)):
            for name in _search(problem, answers, solver):
                method = name
    except TimeLimitError:
        if games > 1 or tree.state["epsilon"][0] == np.inf:
            raise
        _store(tree, answers[0])
        bound = float(tree.state["least"][0])
    epsilon = answers[:, -2]
    if np.isinf(epsilon).any():
        raise InfeasibleError("in every partition, some block's worth cannot meet the bounds")
    blocks, programs = answers[:, :n].astype(np.int64), answers[:, -1].astype(np.int64)
    return StructureSolutions(blocks, answers[:, n:-2], epsilon, programs, method, bound)


def _search(problem: tuple[Any, ...], answers: Floats, solver: Solver) -> Iterator[str]:
    """Fill in the answers, and yield the name of the solver whenever it is not the compiled one."""
    tree, worths, floors, ceilings, tol, seeds, _ = problem
    games, game, fresh, failed, bar, passes = len(worths), 0, True, False, None, None
    may_sieve = games == 1 and not seeds[0] and np.isinf(ceilings).all()
    with ExitStack() as bars:
        while game < games:
            if games == 1 and not fresh:  # one search has outlasted a call, and has no known end
                if bar is None:
                    bar = bars.enter_context(progress_bar(unit=" programs", leave=False))
                bar.update(int(tree.state["programs"][0]) - bar.n)
                if (
                    may_sieve
                    and not passes
                    and tree.state["work"][0] > _WORK_BEFORE_SIEVING * len(worths[0])
                ):
                    next(passes := sieved_passes(tree, worths[0], _UNIT_WEIGHT))
            if solver is None and not failed:
                game, fresh, failed = _search_compiled(*problem, answers, game, fresh, _WORK_A_CALL)
                if game == games and passes and next(passes, False):
                    game, fresh = 0, False
            else:
                own_floors = floors[game % len(floors)]
                start(tree, worths[game], own_floors, ceilings, tol, seeds[game])
                yield from _search_in_python(tree, worths[game], own_floors, ceilings, solver)
                _store(tree, answers[game])
                game, fresh, failed = game + 1, True, False


def _search_in_python(
    tree: Tree, worths: Floats, floors: Floats, ceilings: Floats, solver: Solver
) -> Iterator[str]:
    table, bounded = CoalitionTable(worths, grand=True), ceilings < np.inf
    rows = Rows(-np.eye(len(ceilings))[bounded], -ceilings[bounded], 0)
    while (k := advance(tree, worths, floors, tree.state["work"][0] + _WORK_A_CALL)) != OVER:
        if k != PAUSED:
            blocks, totals = tree.equalities[:k, :-1], tree.equalities[:k, -1]
            program = ExcessProgram(blocks, totals, table, rows, lower=tree.lower, floor=0.0)
            found = solve(program, solver=solver)
            yield found.method
            point = np.append(found.x, found.epsilon)
            record(tree, worths, floors, point, found.binding.matrix, found.duals)


@kernel
def _search_compiled(
    tree: Tree,
    tables: Floats,
    all_floors: Floats,
    ceilings: Floats,
    tolerance: float,
    seeds: Ints,
    weights: Floats,
    answers: Floats,
    first: int,
    fresh: bool,
    work: int,
) -> tuple[int, bool, bool]:
    """Search games from `first` on, for about `work` steps.

    Return the game to go on with, whether its search is yet to start, and whether the simplex
    failed on it.
    """
    n, state = len(ceilings), tree.state[0]
    # The pool starts with the bounds, and keeps its coalitions from one structure to the next.
    pool, directions, pinned = np.zeros((n + 2, 8 * n + 8)), np.zeros((n, n)), n
    basis = new_basis(n)
    for i in range(n):
        pool[i, i] = directions[i, i] = 1.0
        if ceilings[i] < np.inf:
            pool[i, pinned], pool[n + 1, pinned] = -1.0, -ceilings[i]
            pinned += 1
    for game in range(first, len(tables)):
        if work < 0:
            return game, True, False
        worths, floors = tables[game], all_floors[game % len(all_floors)]
        if fresh or game > first:
            start(tree, worths, floors, ceilings, tolerance, seeds[game])
        table, memory, until = (worths, weights, 1.0, 0.0), new_memory(n), state["work"] + work
        count = seed_pool(table, True, pool, pinned)
        while True:
            k = advance(tree, worths, floors, until)
            if k == OVER:
                break
            if k == PAUSED:
                return game, False, False
            for i in range(n):
                pool[n + 1, i] = tree.lower[i]
            rows = tree.equalities[:k]
            status, count, point, binding, duals = solve_compiled(
                table, directions, memory, rows, 0.0, 1.0, pool, pinned, count, False, basis, False
            )
            if status != OPTIMAL:
                return game, True, True
            record(tree, worths, floors, point, binding, duals)
        _store(tree, answers[game])
        work = until - state["work"] - 3**n // 6
    return len(tables), True, False


@kernel
def _store(tree: Tree, answer: Floats) -> None:
    n = len(tree.lower)
    for i in range(n):
        answer[i], answer[n + i] = tree.best[0, i], tree.best[1, i]
    answer[-2], answer[-1] = tree.state[0]["epsilon"], tree.state[0]["programs"]
