"""All the partitions of a few players, listed and counted."""

import math

import numpy as np

from ...base.arrays import Array, require_memory
from ...base.checks import require_count
from ...base.deadline import Deadline
from ...base.errors import TooLargeError

MAX_PARTITIONS = 5_000_000  # 12 players have 4,213,597
_MAX_PLAYERS = 31  # the bits of a mask


def count_partitions(n: int, *, least: int = 1, most: int | None = None) -> int:
    """Count the partitions of `n` players into blocks of `least` to `most` players.

    Without limits on the sizes this is the Bell number.

    Examples
    --------
    >>> count_partitions(10), count_partitions(6, least=2, most=2)
    (115975, 15)
    """
    counts = [1]
    for m in range(1, require_count("n", n, 0) + 1):
        sizes = range(least, min(most or m, m) + 1)  # of the last player's block
        counts.append(sum(math.comb(m - 1, size - 1) * counts[m - size] for size in sizes))
    return counts[n]


def all_partitions(
    n: int, *, least: int = 1, most: int | None = None, deadline: Deadline | None = None
) -> Array:
    """List the partitions of `n` players into blocks of `least` to `most` players.

    Each row is a partition, and its entry i is the bitmask of player i's block, as a 32-bit
    integer. Number the blocks by their first members: the rows are in dictionary order of the
    players' block numbers. More than five million rows are refused, and a `deadline` that passes
    raises `cgt.TimeLimitError`.

    Examples
    --------
    >>> all_partitions(3).tolist()
    [[7, 7, 7], [3, 3, 4], [5, 2, 5], [1, 6, 6], [1, 2, 4]]
    """
    most = min(most or require_count("n", n), n)
    if n > _MAX_PLAYERS or (count := count_partitions(n, least=least, most=most)) > MAX_PARTITIONS:
        raise TooLargeError(
            f"{n} players have too many partitions to list: the limit is {MAX_PARTITIONS:,}, "
            "which is enough for 12 players"
        )
    require_memory(16 * n * count, f"listing the partitions of {n} players")
    fewest, slots = -(-n // most), max(n // least, 1)
    numbers, blocks = np.zeros((1, n), np.int8), np.zeros((1, slots), np.int32)
    check = (deadline or Deadline(None)).check
    for i in range(n):
        # Player i joins a block or opens the next one, if the partition can still be completed.
        sizes = np.bitwise_count(blocks).astype(np.int8)
        opened = np.count_nonzero(sizes, axis=1, keepdims=True).astype(np.int8)
        seats = np.maximum(sizes, least * (sizes > 0), dtype=np.int8).sum(1, np.int8, keepdims=True)
        seats += np.maximum(fewest - opened, 0) * least
        slot = np.arange(slots, dtype=np.int8)
        joins = (slot < opened) & (sizes < most) & ((sizes < least) | (seats < n))
        opens = (slot == opened) & (seats <= n - least * (opened >= fewest))
        check()
        parent, chosen = np.nonzero((joins | opens) & (count > 0))
        numbers, blocks = numbers[parent], blocks[parent]
        numbers[:, i] = chosen
        blocks[np.arange(len(blocks)), chosen] |= 1 << i
        check()
    return np.take_along_axis(blocks, numbers, axis=1)


def first_members(partitions: Array) -> Array:
    """Mark the first member of each block in rows of `all_partitions`, to take each block once.

    Examples
    --------
    >>> first_members(np.array([[5, 2, 5]]))
    array([[ True,  True, False]])
    """
    return partitions & -partitions == 1 << np.arange(partitions.shape[-1])
