"""Compiled loops over optimistic bounds. A cut bounds every gain by ``constant + slopes(S)``."""

import numpy as np

from ...base.arrays import Bools, Floats, Ints
from ...base.kernels import choose, each, kernel

KEY_BITS = 2**50 - 1  # marks and keys are cut to this, so that their sums cannot overflow
_TABU_STEPS = 7  # at most; the number varies with the coalition, so that no walk goes in circles


@kernel
def lower_table(table: Floats, low: Floats, high: Floats) -> None:
    """Lower a table to some cuts, given as subset sums of the low and of the high players."""
    width = low.shape[1]
    for block in range(high.shape[1]):
        line = table[block * width : (block + 1) * width]
        for k in range(len(low)):
            base, sums = high[k, block], low[k]
            for j in each(width):
                bound = base + sums[j]
                line[j] = choose(bound < line[j], bound, line[j])


@kernel
def best_of_blocks(
    table: Floats, paid: Floats, low_marks: Ints, high_marks: Ints
) -> tuple[Ints, Floats]:
    """In each block of a table, find the largest gain less `paid` whose marks do not sum to 0."""
    width, blocks = len(paid), len(high_marks)
    masks, best, gains = np.empty(blocks, np.int64), np.empty(blocks), np.empty(width)
    for block in range(blocks):
        line = table[block * width : (block + 1) * width]
        for j in each(width):
            wanted = (low_marks[j] + high_marks[block]) & KEY_BITS != 0
            gains[j] = choose(wanted, line[j] - paid[j], -np.inf)
        top = gains.argmax()
        masks[block], best[block] = block * width + top, gains[top]
    return masks, best


@kernel
def climb(
    row: Bools, excesses: Floats, slopes: Floats, labels: Ints, known: Ints, steps: int
) -> tuple[Bools, float]:
    """Walk from a coalition by tabu search, and return the new one with the largest bound.

    `excesses` holds each cut's bound on the excess of `row`, and `slopes` has a line for each
    player. `labels` holds the players' marks and keys. A coalition is new if its marks do not sum
    to 0, and its keys to none of the sorted `known`.
    """
    n, count = slopes.shape
    tightest, frozen = np.zeros(n, np.int64), np.zeros(n, np.int64)
    best, best_bound, mark, key = row.copy(), -np.inf, 0, 0
    for i in range(n):
        mark, key = mark + labels[0, i] * int(row[i]), key + labels[1, i] * int(row[i])
    for step in range(steps):
        move, move_bound = -1, -np.inf
        for i in range(n):
            way = -1 if row[i] else 1
            bound = excesses[tightest[i]] + way * slopes[i, tightest[i]]
            if (
                frozen[i] > step
                or bound <= move_bound
                or not (mark + way * labels[0, i]) & KEY_BITS
            ):
                continue
            for k in range(count):
                if excesses[k] + way * slopes[i, k] < bound:
                    bound, tightest[i] = excesses[k] + way * slopes[i, k], k
                    if bound <= move_bound:
                        break
            if bound > move_bound:
                move, move_bound = i, bound
        if move < 0:
            break
        way = -1 if row[move] else 1
        row[move], frozen[move] = not row[move], step + 2 + key % _TABU_STEPS
        mark, key = mark + way * labels[0, move], key + way * labels[1, move]
        for k in each(count):
            excesses[k] += way * slopes[move, k]
        if move_bound > best_bound and known[np.searchsorted(known[:-1], key)] != key:
            best, best_bound = row.copy(), move_bound
    return best, best_bound
