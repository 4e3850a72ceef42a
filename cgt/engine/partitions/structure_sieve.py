"""A bound for each block, which thins out a long search for the structure least core.

Let a block share its own worth, and let the other players pool the worth of their best partition.
No structure that has the block is more stable than that. In a voting game with a low quota,
millions of structures have the most welfare, but few blocks pass this test.
"""

from collections.abc import Iterator

import numpy as np

from ...base.arrays import Bools, Floats, Ints
from ...base.kernels import kernel
from ..excess.compiled import seed_pool, solve_compiled
from ..excess.scan import Table, new_memory
from ..excess.simplex import OPTIMAL, new_basis
from .cover import superadditive_cover_table
from .structure_tree import Tree, restart, welfare_bound

_FIRST_BLOCKS, _WIDENING = 64, 2
_ENTRIES_A_CALL = 2**24  # of the table; per compiled call, so that Ctrl-C works


def sieved_passes(tree: Tree, worths: Floats, weights: Floats) -> Iterator[bool]:
    """Restart the tree again and again, on more and more of the blocks with the lowest bounds.

    The caller searches it to the end at each yield. The last pass has every block that could
    beat the best structure so far.
    """
    n, state, usable = len(tree.lower), tree.state[0], tree.usable.copy()
    left = superadditive_cover_table(usable)[::-1].copy()
    blocks = np.flatnonzero(usable + left > -np.inf)[1:]
    hopes = usable[blocks] + left[blocks]
    levels, level_of = np.unique(hopes, return_inverse=True)
    bounds = np.array([welfare_bound(state, hope) for hope in levels])[level_of]
    exact = np.zeros(len(blocks), dtype=np.bool_)
    pool, table = np.zeros((n + 2, 8 * n + 8)), (worths, weights, 1.0, 0.0)
    count, wanted = seed_pool(table, True, pool, 0), _FIRST_BLOCKS

    def alive() -> Bools:
        ties = np.where(hopes > state["welfare"] + state["tie"], state["tie"], -state["tie"])
        return bounds <= state["epsilon"] + ties

    def tighten(which: Ints, level: float) -> None:
        nonlocal count
        for part in np.array_split(which, 1 + (len(which) << n) // _ENTRIES_A_CALL):
            count = _tighten(table, left, blocks, part, level, bounds, exact, pool, count)

    # A few whole programs fill the pool with the coalitions that tend to object.
    tighten(np.flatnonzero(alive())[:: 1 + alive().sum() // _FIRST_BLOCKS], np.inf)
    tighten(np.flatnonzero(alive() & ~exact), -np.inf)
    while True:
        lowest = np.sort(bounds[alive()])
        level = lowest[wanted] if wanted < len(lowest) else np.inf
        tighten(np.flatnonzero(alive() & ~exact & (bounds <= level)), min(level, state["epsilon"]))
        kept = blocks[alive() & (bounds <= level)]
        tree.usable[1:] = -np.inf
        tree.usable[kept] = usable[kept]
        restart(tree)
        yield True
        if not (alive() & (bounds > level)).any():
            return
        wanted *= _WIDENING


@kernel
def _tighten(
    table: Table,
    left: Floats,
    blocks: Ints,
    which: Ints,
    level: float,
    bounds: Floats,
    exact: Bools,
    pool: Floats,
    count: int,
) -> int:
    """Raise some bounds: from the pool alone and, if that leaves one within `level`, in full."""
    n, worths, basis = len(pool) - 2, table[0], new_basis(len(pool) - 2)
    directions, memory, fixed = np.eye(n), new_memory(n), np.zeros((2, n + 1))
    for k in which:
        block = blocks[k]
        for i in range(n):
            fixed[0, i], fixed[1, i] = block >> i & 1, ~block >> i & 1
        fixed[0, n], fixed[1, n] = worths[block], left[block]
        rows = fixed[: 1 if block == len(worths) - 1 else 2]
        for size in (0, len(worths)):
            scanned = worths[:size], table[1], 1.0, 0.0
            status, count, point, _, _ = solve_compiled(
                scanned,
                directions,
                memory,
                rows,
                0.0,
                1.0,
                pool,
                2 * n + 1,
                count,
                False,
                basis,
                False,
            )
            if status == OPTIMAL:
                bounds[k] = max(bounds[k], point[n])
            exact[k] = size > 0
            if bounds[k] > level:
                break
    return count
