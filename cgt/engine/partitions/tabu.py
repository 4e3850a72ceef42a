"""One walk of tabu search: the best move or swap at each step, even if it loses.

A player who has just moved may not move again for some steps, so the walk climbs out of local
optima. It reads the gains from tables, which serve pair weights and any other worths alike.
"""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.kernels import choose, each, kernel

GAINED, RECORD, TIE = range(3)  # in `Walk.worths`
STEP, RECORD_STEP, LEFT, JOINED = range(4)  # in `Walk.counters`


class Walk(NamedTuple):
    """The state of a walk among some players, whose blocks may have other members too."""

    pull: Floats  # [b, i] is what player i adds to block b, whether it is in b or not
    overlap: Floats  # [i, j] is how much of j's pull to the block of i goes away with i
    labels: Ints
    sizes: Ints  # of the blocks, some of which are empty
    best: Ints  # the labels at the record
    free_at: Ints  # the step from which each player may move again
    worths: Floats
    counters: Ints


@kernel
def take_steps(
    walk: Walk, least: int, most: int, swaps: bool, tenures: Ints, noise: Floats, depth: int
) -> None:
    """Take a step for each of `tenures`, or stop `depth` steps after the last record.

    The tables stay true if the worths are sums over pairs. If not, take one step at a time, and
    mend the two blocks that changed. `noise` breaks ties: one number a player and one a step.
    """
    pull, overlap, labels, sizes, best, free_at, worths, counters = walk
    n = len(labels)
    own, price, top, option = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    both, back = overlap + overlap.T if swaps else overlap, np.empty(len(sizes))
    for turn in range(len(tenures)):
        step, empty = counters[STEP], -1
        if step - counters[RECORD_STEP] >= depth:
            return
        counters[STEP] += 1
        # Find each player's best option: a block to move to or, past those, a partner to swap with.
        top.fill(-np.inf)
        for b in range(len(sizes)):
            if 0 < sizes[b] < most:
                offers = pull[b]
                for j in each(n):
                    better = (offers[j] > top[j]) & (labels[j] != b)
                    option[j] = choose(better, b, option[j])
                    top[j] = choose(better, offers[j], top[j])
            elif sizes[b] == 0 and least == 1:
                empty = b
        needed = worths[RECORD] - worths[GAINED] + worths[TIE]
        for j in range(n):
            own[j], size = pull[labels[j], j], sizes[labels[j]]
            if empty >= 0 and size > 1 and pull[empty, j] > top[j]:
                top[j], option[j] = pull[empty, j], empty
            if 1 < size <= least or (free_at[j] > step and top[j] - own[j] <= needed):
                top[j] = -np.inf
            price[j] = np.inf if free_at[j] > step else 0.0
        for i in range(n if swaps else 0):
            if free_at[i] <= step:
                a, alone = labels[i], sizes[labels[i]] == 1
                offers, shared = pull[a], both[i]
                for b in each(len(sizes)):
                    back[b] = choose(alone & (sizes[b] == 1), -np.inf, pull[b, i] - own[i])
                back[a] = -np.inf
                for j in each(i):
                    offer = offers[j] + back[labels[j]] - shared[j] - price[j]
                    option[j] = choose(offer > top[j], len(sizes) + i, option[j])
                    top[j] = choose(offer > top[j], offer, top[j])
        mover, score = -1, -np.inf
        for j in range(n):
            if top[j] - own[j] + noise[turn + j] > score:
                mover, score = j, top[j] - own[j] + noise[turn + j]
        if mover < 0:
            continue
        left, joined = labels[mover], int(option[mover])
        if joined >= len(sizes):
            partner = joined - len(sizes)
            joined = labels[partner]
            _move(walk, partner, left, step + 2 + tenures[turn] // 2)
        _move(walk, mover, joined, step + 2 + tenures[turn])
        counters[LEFT], counters[JOINED] = left, joined
        worths[GAINED] += top[mover] - own[mover]
        if worths[GAINED] > worths[RECORD] + worths[TIE]:
            worths[RECORD], counters[RECORD_STEP] = worths[GAINED], step + 1
            for j in each(n):
                best[j] = labels[j]


@kernel
def _move(walk: Walk, i: int, block: int, free_at: int) -> None:
    left, joined, weights = walk.pull[walk.labels[i]], walk.pull[block], walk.overlap[i]
    for j in each(len(weights)):
        left[j] -= weights[j]
        joined[j] += weights[j]
    walk.sizes[walk.labels[i]] -= 1
    walk.sizes[block] += 1
    walk.labels[i], walk.free_at[i] = block, free_at
