"""Finding the violated rows of a coalition table.

The table is read in blocks that share their high bits, and x(S) is the sum of an entry from each
of two small subset-sum tables. So a scan reads each worth at most once and copies nothing.
"""

import numpy as np

from ...base.arrays import Floats
from ...base.kernels import choose, each, kernel, larger

Table = tuple[Floats, Floats, float, float]  # worths, weights (one, or one each), sign, allowance

IN_SPAN = 1e-10
_BLOCK_STRIDE = 2654435761  # odd, so that it visits every block, in a scattered order


@kernel
def low_bits(n: int) -> int:
    """Return how many players vary within a block."""
    return min(max(n // 2 - 1, 0), 8 if n < 24 else 9)


@kernel
def new_memory(n: int) -> Floats:
    """Allocate what one scan leaves for the next.

    That is a ceiling on each block's gains, the x at which they were taken, how far x has drifted
    since, and the block at which to go on.
    """
    blocks = 1 << (n - low_bits(n))
    memory = np.empty(blocks + n + 2)
    for k in each(len(memory)):
        memory[k] = 0.0
    for k in each(blocks):
        memory[k] = np.inf
    return memory


@kernel
def split_sums(numbers: Floats, n: int, sums: Floats) -> None:
    """Fill `sums` with the subset sums of the low players, then with those of the high ones."""
    low = low_bits(n)
    sums[0] = sums[1 << low] = 0.0
    for i in range(n):
        start, width = (0, 1 << i) if i < low else (1 << low, 1 << (i - low))
        without, including, number = sums[start:], sums[start + width :], numbers[i]
        for j in each(width):
            including[j] = without[j] + number


@kernel
def new_sums(directions: Floats) -> Floats:
    """Allocate the split sums of x, and fill in those of two generic free directions.

    Both directions sum to zero over a coalition exactly when it is settled.
    """
    n = directions.shape[1]
    low = low_bits(n)
    sums = np.empty((3, (1 << low) + (1 << (n - low))))
    for j in each(sums.shape[1]):
        sums[0, j] = 0.0
    probe = np.empty(n)
    for p in range(1, 3):
        for i in each(n):
            probe[i] = 0.0
        for k in range(len(directions)):
            factor = 1 + (np.sqrt(2.0 * k + p + np.pi) * 1000) % 1
            for i in each(n):
                probe[i] += factor * directions[k, i]
        split_sums(probe, n, sums[p])
    return sums


@kernel
def _largest_gain(worths: Floats, start: int, width: int, sign: float, sums: Floats) -> float:
    best, block = -np.inf, worths[start:]
    for j in each(width):
        best = larger(best, sign * block[j] - sums[0, j])
    return best


@kernel
def _unsettled_gains(
    table: Table, start: int, epsilon: float, sums: Floats, high: int, gains: Floats
) -> float:
    """Fill in a block's gains, minus infinity where settled, and return the largest."""
    worths, weights, sign, _ = table
    first, second = sums[1, high], sums[2, high]
    best, block, weighting = -np.inf, worths[start:], weights[start:]
    for j in each(len(gains)):
        gain = sign * block[j] - sums[0, j]
        if len(weights) > 1:
            gain -= epsilon * weighting[j]
        gain = choose(abs(sums[1, j] + first) + abs(sums[2, j] + second) > IN_SPAN, gain, -np.inf)
        gains[j] = gain
        best = larger(best, gain)
    return best


@kernel
def append_row(table: Table, mask: int, pool: Floats, count: int) -> int:
    """Write a coalition's row into the pool, if it has one, and return the new count."""
    worths, weights, sign, allowance = table
    n = len(pool) - 2
    for i in range(n):
        pool[i, count] = (mask >> i) & 1
    pool[n, count] = weights[mask if len(weights) > 1 else 0]
    pool[n + 1, count] = sign * worths[mask] - allowance
    return count + (pool[n + 1, count] > -np.inf)


@kernel
def scan(
    table: Table,
    point: Floats,
    tolerance: float,
    sums: Floats,
    memory: Floats,
    budget: int,
    pool: Floats,
    count: int,
    most: int,
) -> int:
    """Add up to `most` violated rows to the pool, and return its new count.

    The scan stops once it has read `budget` worths and found something. So it adds nothing only
    when no row is violated by more than `tolerance`.
    """
    worths, weights, sign, allowance = table
    n = len(point) - 1
    low = low_bits(n)
    width, blocks = 1 << low, 1 << (n - low)
    split_sums(point, n, sums[0])
    weighted = len(weights) > 1
    # A row takes the allowance off its worth first, and so rounds otherwise than this scan.
    allowed = allowance + 1e-15 * abs(allowance) + (0.0 if weighted else weights[0] * point[n])
    drift, size = memory[blocks + n], 0.0
    for i in range(low):
        drift += max(memory[blocks + i] - point[i], 0.0)
        size += abs(point[i])
        memory[blocks + i] = point[i]
    memory[blocks + n] = drift
    headroom = drift + 1e-14 * (drift + size)

    gains, top = np.empty(width), np.empty(most)
    masks = np.empty(most, np.int64)
    found, weakest, bar, read = 0, 0, tolerance, 0
    cursor = int(memory[blocks + n + 1])
    for _ in range(blocks):
        cursor = (cursor + _BLOCK_STRIDE) & (blocks - 1)
        threshold = sums[0, width + cursor] + allowed + bar
        start = cursor << low
        best = np.inf
        if not weighted:
            if memory[cursor] + headroom <= threshold:
                continue
            best = _largest_gain(worths, start, width, sign, sums)
        if best > threshold:
            best = _unsettled_gains(table, start, point[n], sums, width + cursor, gains)
        memory[cursor] = best - drift
        if best > threshold:
            j = 0
            while gains[j] != best:
                j += 1
            slot = found if found < most else weakest
            top[slot], masks[slot] = best - threshold + bar, start + j
            found = min(found + 1, most)
            if found == most:
                for k in range(most):
                    weakest = k if top[k] < top[weakest] else weakest
                bar = top[weakest] + tolerance
        read += width
        if read >= budget and found:
            break
    memory[blocks + n + 1] = cursor
    for k in range(found):
        count = append_row(table, masks[k], pool, count)
    return count
