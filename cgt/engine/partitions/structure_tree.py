"""Branch and bound over coalition structures, for the least epsilon of their excess programs.

The tree gives the last unplaced player each possible block, by falling welfare. It solves no
program itself: `advance` stops at each structure that its bounds cannot rule out, and `record`
takes that program's answer. So any solver can drive it, and it can pause at any time.

Three kinds of bound rule out a branch:

- Welfare. If a structure of k blocks has more welfare by d, one of its blocks objects by d / k.
  And sharing the most welfare freely, as one block, gives a least epsilon and its slope in d.
- Caps. A group inside a block gets at most the block's worth less what the others must get.
- Cuts. The dual weights of any program bound the epsilon of every structure by a sum over its
  blocks, and dynamic programming gives the best that the unplaced players can add to that sum.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array, Floats, Ints
from ...base.kernels import kernel
from ...base.tolerances import SUM_ROUNDING
from .cover import fill_cover, superadditive_cover_table
from .listing import count_partitions

OVER, PAUSED = 0, -1
RANDOM_MODULUS = 2**31 - 1
_RANDOM_MULTIPLIER = 48271
_MAX_CUTS = 16
_CUT_ENTRIES = 2**22
_UNLIMITED = 2**62

_REST, _BEGIN, _END, _BLOCK = range(4)
_COUNTS = "depth", "cuts", "work", "work_at_cut", "random", "programs"
_AMOUNTS = "tie", "epsilon", "welfare", "top", "top_blocks", "least", "slope"
_STATE = np.dtype([(name, np.int64) for name in _COUNTS] + [(name, float) for name in _AMOUNTS])


class Tree(NamedTuple):
    """The working memory of one search, which can be used again for the next."""

    state: Array  # one record: `epsilon` and `welfare` are the best structure's, `top` the most
    best: Floats  # each player's block in the best structure, and its payoff
    equalities: Floats  # of the current program: a row for each block, then its worth
    lower: Floats  # of the current program
    levels: Ints  # for each depth: the unplaced players, its slice of `children`, its block
    welfare: Floats  # of the blocks above each depth
    children: Ints
    usable: Floats  # a block's worth, or -inf if it cannot respect the bounds
    cover: Floats  # of `usable`, without the last player
    caps: Floats  # the most that each set of placed players can get
    gains: Floats  # by how much each block lowers each cut
    gain_covers: Floats
    needs: Floats  # each cut's bound, after the blocks above each depth
    scratch: Floats
    partitions: Floats  # the number of partitions of each set
    twins: Ints  # for each set, the next later player of each member's kind


def new_tree(n: int) -> Tree:
    """Allocate the memory for searches over `n` players."""
    size, cuts = 1 << n, min(_MAX_CUTS, _CUT_ENTRIES >> n)
    return Tree(
        np.zeros(1, _STATE),
        np.zeros((2, n)),
        np.zeros((n, n + 1)),
        np.zeros(n),
        np.zeros((n + 1, 4), np.int64),
        np.zeros(n + 1),
        np.empty(size, np.int64),
        np.empty(size),
        np.empty(size // 2),
        np.empty(size),
        np.empty((size, cuts)),
        np.empty((size // 2, cuts)),
        np.zeros((n + 1, cuts)),
        np.empty((2, size)),
        _bell_numbers(n)[np.bitwise_count(np.arange(size // 2))],
        np.empty(size, np.int64),
    )


@cache
def _bell_numbers(n: int) -> Floats:
    return np.array([count_partitions(k) for k in range(n + 1)], dtype=np.float64)


@kernel(inline=True)
def _floor_of(floors: Floats, block: int, player: int) -> float:
    """Look up a player's lower bound in a block; an axis of length one stands for all."""
    return floors[min(block, floors.shape[0] - 1), min(player, floors.shape[1] - 1)]


@kernel
def start(
    tree: Tree, worths: Floats, floors: Floats, ceilings: Floats, tolerance: float, seed: int
) -> None:
    """Begin a search. A `seed` of 0 breaks ties toward large blocks, and any other at random."""
    n, everyone, state = len(ceilings), len(worths) - 1, tree.state[0]
    usable, cover, largest, top = tree.usable, tree.cover, 0.0, -np.inf
    for block in range(len(worths)):
        low = high = size = 0.0
        for i in range(n):
            if block >> i & 1:
                floor = _floor_of(floors, block, i)
                low, high = low + floor, high + ceilings[i]
                size += min(abs(floor), abs(ceilings[i]))
        worth = worths[block]
        usable[block] = -np.inf if max(low - worth, worth - high) > SUM_ROUNDING * size else worth
        largest = max(largest, worth)
    cover[0] = 0
    fill_cover(usable, cover, 1, _UNLIMITED)
    for rest in range(len(cover)):
        top = max(top, usable[everyone - rest] + cover[rest])
    state["depth"] = 0 if top > -np.inf else -1
    state["cuts"] = state["work"] = state["work_at_cut"] = state["programs"] = 0
    state["epsilon"], state["welfare"], state["top"], state["random"] = np.inf, -np.inf, top, seed
    state["top_blocks"], state["least"], state["slope"] = n, 0, 0
    # Worths far below the rest never bind, so they do not count toward the size of a tie.
    state["tie"] = tolerance * (largest + abs(top) or 1e-280)
    tree.caps[0] = 0
    _find_twins(tree.twins, worths, floors, ceilings, seed == 0 and len(floors) == 1)
    tree.levels[0, _REST], tree.levels[0, _BEGIN] = everyone, 0
    _expand(tree, 0)


def restart(tree: Tree) -> None:
    """Search again from the root after `usable` has changed, and keep the best structure."""
    tree.cover[:] = superadditive_cover_table(tree.usable[: len(tree.cover)])
    tree.state[0]["depth"] = tree.state[0]["cuts"] = 0  # the cuts held for other blocks
    _expand(tree, 0)


@kernel
def _find_twins(twins: Ints, worths: Floats, floors: Floats, ceilings: Floats, look: bool) -> None:
    """Link each player to the next one that can take its place, so that no mirror is searched."""
    twins[0] = 0
    for i in range(len(ceilings)):
        twin = 0
        for j in range(i + 1, len(ceilings) if look else 0):
            alike = ceilings[i] == ceilings[j] and _floor_of(floors, 0, i) == _floor_of(
                floors, 0, j
            )
            mask, both = 1 << i, 1 << i | 1 << j
            while alike and mask < len(worths):
                alike = worths[mask] == worths[mask ^ both] or mask & both != 1 << i
                mask += 1
            if alike:
                twin = 1 << j
                break
        for mask in range(1 << i):
            twins[mask | 1 << i] = twins[mask] | twin


@kernel
def advance(tree: Tree, worths: Floats, floors: Floats, until: int) -> int:
    """Write the next program into the tree, and return its number of equalities.

    Return OVER when the search is over, and PAUSED when its work has passed `until`.
    """
    state, levels, welfare = tree.state[0], tree.levels, tree.welfare
    needs, gains, n = tree.needs, tree.gains, len(tree.lower)
    if _is_relaxing(state):
        for i in range(n):
            tree.equalities[0, i], tree.lower[i] = 1, -np.inf
        tree.equalities[0, n] = state["top"]
        return 1
    while state["depth"] >= 0:
        if state["work"] > until:
            return PAUSED
        depth = state["depth"]
        block = _take_child(tree, depth)
        if not block:
            state["depth"] -= 1
            continue
        rest = levels[depth, _REST] - block
        welfare[depth + 1] = welfare[depth] + worths[block]
        hope = welfare[depth + 1] + tree.cover[rest]
        limit = _limit(state, hope)
        if welfare_bound(state, hope) > limit:  # and the other children have less welfare
            state["depth"] -= 1
            continue
        if _cut_off(needs, gains, tree.gain_covers, state["cuts"], depth, block, rest, limit):
            continue
        if _capped(tree, worths, floors, block, rest, limit):
            continue
        levels[depth, _BLOCK] = block
        if not rest:
            for k in range(depth + 1):
                block = levels[k, _BLOCK]
                tree.equalities[k, n] = worths[block]
                for i in range(n):
                    tree.equalities[k, i] = block >> i & 1
                    if block >> i & 1:
                        tree.lower[i] = _floor_of(floors, block, i)
            return depth + 1
        for cut in range(min(state["cuts"], needs.shape[1])):
            needs[depth + 1, cut] = needs[depth, cut] - gains[block, cut]
        levels[depth + 1, _REST], levels[depth + 1, _BEGIN] = rest, levels[depth, _END]
        state["depth"] += 1
        _expand(tree, depth + 1)
    return OVER


@kernel
def record(
    tree: Tree, worths: Floats, floors: Floats, point: Floats, binding: Floats, duals: Floats
) -> None:
    """Take the current program's x and epsilon, and its binding rows with their duals."""
    state, n = tree.state[0], len(tree.lower)
    epsilon = point[n] if point[n] > state["tie"] else 0.0
    load, need = np.zeros(n), 0.0
    for k in range(len(duals)):
        weight = duals[k] * binding[k, n]  # which leaves out the bounds on x
        need += weight * binding[k, n + 1]
        for i in range(n):
            load[i] += weight * binding[k, i]
    relaxed, welfare = _is_relaxing(state), tree.welfare[state["depth"] + 1]
    state["programs"] += 1
    state["work"] += n * (len(worths) + 4 * n * n)
    if relaxed:
        # The slope is the same for every player, unless a ceiling binds.
        state["least"], state["slope"] = epsilon, load.min()
        return
    if epsilon <= _limit(state, welfare):
        if state["programs"] == 1:  # the first structure has the most welfare
            state["top_blocks"] = state["depth"] + 1
        state["epsilon"] = np.inf  # in case a deadline interrupts the loop
        for i in range(n):
            tree.best[1, i] = point[i]
            for k in range(state["depth"] + 1):
                if tree.equalities[k, i]:
                    tree.best[0, i] = tree.levels[k, _BLOCK]
        state["epsilon"], state["welfare"] = epsilon, welfare
    # Cuts may take as much work as all the rest, but no more.
    if (
        state["epsilon"] > state["least"] + state["tie"]
        and state["work"] - state["work_at_cut"] > 3**n // 6
    ):
        _add_cut(tree, worths, floors, load, need)
        state["work_at_cut"] = state["work"]


@kernel(inline=True)
def _is_relaxing(state: Any) -> bool:
    return state["programs"] == 1 and state["epsilon"] > 0


@kernel(inline=True)
def _limit(state: Any, welfare: float) -> float:
    return state["epsilon"] + (
        state["tie"] if welfare > state["welfare"] + state["tie"] else -state["tie"]
    )


@kernel(inline=True)
def welfare_bound(state: Any, welfare: float) -> float:
    """Return a least epsilon for the structures that have at most this welfare."""
    lost = max(state["top"] - welfare, 0.0)
    return max(lost / state["top_blocks"], state["least"] + state["slope"] * lost)


@kernel(inline=True)
def _cut_off(
    needs: Floats,
    gains: Floats,
    gain_covers: Floats,
    cuts: int,
    depth: int,
    block: int,
    rest: int,
    limit: float,
) -> bool:
    for cut in range(min(cuts, needs.shape[1])):
        if needs[depth, cut] - gains[block, cut] - gain_covers[rest, cut] > limit:
            return True
    return False


@kernel
def _expand(tree: Tree, depth: int) -> None:
    """List the blocks of the last unplaced player that the welfare bound allows."""
    state, usable, cover, children = tree.state[0], tree.usable, tree.cover, tree.children
    unplaced, end, above = (
        tree.levels[depth, _REST],
        tree.levels[depth, _BEGIN],
        tree.welfare[depth],
    )
    last, twins = len(cover), tree.twins
    while last > unplaced:
        last >>= 1
    others = rest = unplaced - last
    while True:
        hope = above + usable[unplaced - rest] + cover[rest]
        in_order = not twins[unplaced - rest] & rest  # a block takes the last players of a kind
        if in_order and hope > -np.inf and welfare_bound(state, hope) <= _limit(state, hope):
            children[end] = unplaced - rest
            end += 1
        state["work"] += 1
        if not rest:
            break
        rest = (rest - 1) & others
    tree.levels[depth, _END] = end


@kernel
def _take_child(tree: Tree, depth: int) -> int:
    """Remove and return the child of most welfare, or 0 if none is left."""
    state, usable, cover, children = tree.state[0], tree.usable, tree.cover, tree.children
    partitions, levels = tree.partitions, tree.levels
    unplaced, begin, end = levels[depth, _REST], levels[depth, _BEGIN], levels[depth, _END]
    if begin == end:
        return 0
    chosen, most, odds = begin, -np.inf, 0.0
    for k in range(begin, end):
        rest = unplaced - children[k]
        hope = usable[children[k]] + cover[rest]
        if hope > most + state["tie"] / 16:
            chosen, most, odds = k, hope, partitions[rest]
        elif hope >= most - state["tie"] / 16:
            if state["random"]:  # by its number of completions, so that no structure is favoured
                state["random"] = state["random"] * _RANDOM_MULTIPLIER % RANDOM_MODULUS
                odds += partitions[rest]
                if state["random"] * odds < partitions[rest] * RANDOM_MODULUS:
                    chosen = k
            elif partitions[rest] < odds or not rest:
                chosen, odds = k, partitions[rest]
    block, children[chosen] = children[chosen], children[end - 1]
    levels[depth, _END] = end - 1
    state["work"] += end - begin
    return block


@kernel
def _capped(
    tree: Tree, worths: Floats, floors: Floats, block: int, rest: int, limit: float
) -> bool:
    """Extend the caps to a new block; return whether some coalition must object beyond `limit`."""
    state, caps, owed, left = tree.state[0], tree.caps, tree.scratch[0], tree.cover[rest]
    placed = len(worths) - 1 - block - rest
    owed[0], done, i = 0.0, 0, 0
    while done != block:
        if block >> i & 1:
            group, floor = done, _floor_of(floors, block, i)
            while True:
                owed[group | 1 << i] = owed[group] + floor
                if not group:
                    break
                group = (group - 1) & done
            done |= 1 << i
        i += 1

    group = block
    while group:
        others = block - group
        cap = worths[block] - (
            max(owed[others], worths[others] - state["epsilon"]) if others else 0.0
        )
        outside, steps = 0, 0
        while True:
            both = group | outside
            caps[both] = most = cap + caps[outside]
            if max(worths[both], worths[both | rest] - left) - most > limit:
                state["work"] += steps
                return True
            steps += 2
            outside = (outside - placed) & placed
            if not outside:
                break
        state["work"] += steps
        group = (group - 1) & block
    return False


@kernel
def _add_cut(tree: Tree, worths: Floats, floors: Floats, load: Floats, need: float) -> None:
    """Replace the oldest cut by ``epsilon >= need - load @ x``, a weighted mean of rows.

    A block's part of ``load @ x`` is largest when all that it can spare goes to its heaviest
    member. In a structure that matters, no player falls further below its own worth than the
    best epsilon so far.
    """
    state, n, usable = tree.state[0], len(load), tree.usable
    cut, gain, gain_cover = state["cuts"] % tree.needs.shape[1], tree.scratch[0], tree.scratch[1]
    for block in range(len(worths)):
        heaviest = owed = withheld = 0.0
        for i in range(n):
            heaviest = max(heaviest, load[i] * (block >> i & 1))
        for i in range(n):
            if block >> i & 1:
                floor = max(_floor_of(floors, block, i), worths[1 << i] - state["epsilon"])
                owed, withheld = owed + floor, withheld + (heaviest - load[i]) * floor
        possible = usable[block] >= owed - n * state["tie"]
        gain[block] = heaviest * worths[block] - withheld if possible else -np.inf
        tree.gains[block, cut] = gain[block]
    gain_cover[0] = 0
    fill_cover(gain, gain_cover[: len(worths) // 2], 1, _UNLIMITED)
    for rest in range(len(worths) // 2):
        tree.gain_covers[rest, cut] = gain_cover[rest]
    tree.needs[0, cut] = need
    for depth in range(state["depth"]):
        tree.needs[depth + 1, cut] = tree.needs[depth, cut] - gain[tree.levels[depth, _BLOCK]]
    state["cuts"] += 1
