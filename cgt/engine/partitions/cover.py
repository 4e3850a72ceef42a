"""The best partition of every coalition, by dynamic programming."""

import numpy as np

from ...base.arrays import Floats, Ints, require_table
from ...base.errors import GameError, TooLargeError
from ...base.kernels import kernel

MAX_COVER_PLAYERS = 25
_STEPS_A_CALL = 2**27  # per compiled call, so that Ctrl-C works


def superadditive_cover_table(worths: Floats) -> Floats:
    """Return, for every coalition, the largest total worth of a partition of it.

    Both tables are in bitmask order. For the cheapest partitions in a table of costs, negate it
    before and after. A worth of ``-inf`` forbids a block. The work is 3**n / 2 additions.

    References
    ----------
    :cite:t:`Yeh1986`.

    Examples
    --------
    >>> superadditive_cover_table(np.array([0.0, 1, 2, 1, 0, 5, 0, 4]))
    array([0., 1., 2., 3., 0., 5., 2., 7.])
    """
    n = players_of_table(worths)
    if n > MAX_COVER_PLAYERS:
        raise TooLargeError(
            f"partitioning every coalition takes 3**n steps, so it is limited to "
            f"{MAX_COVER_PLAYERS} players, not {n}"
        )
    require_table(n, bytes_each=16)
    worths = np.require(worths, np.float64, ["C", "W"])
    cover = np.zeros(len(worths))
    done = 1
    while done < len(cover):
        done = fill_cover(worths, cover, done, _STEPS_A_CALL)
    return cover


def players_of_table(worths: Floats) -> int:
    """Return n for a table of 2**n worths.

    Examples
    --------
    >>> players_of_table(np.zeros(8))
    3
    """
    size = np.shape(worths)[-1]
    if size < 1 or size & (size - 1):
        raise GameError(f"a table in bitmask order has 2**n worths, not {size}")
    return size.bit_length() - 1


def best_partition(worths: Floats) -> Ints:
    """Return the bitmasks of the blocks of a best partition, in 3**n / 6 additions.

    Examples
    --------
    >>> best_partition(np.array([0.0, 1, 2, 1, 0, 5, 0, 4]))
    array([5, 2])
    """
    # What the last player's block leaves over never holds the last player.
    cover = superadditive_cover_table(worths[: len(worths) // 2])
    blocks, rest = [], len(worths) - 1
    while rest:
        last = 1 << (rest.bit_length() - 1)
        left_over = np.arange(last)
        left_over = left_over[left_over & ~rest == 0]
        best = int(left_over[np.argmax(worths[rest - left_over] + cover[left_over])])
        blocks.append(rest - best)
        rest = best
    return np.array(blocks)


@kernel
def fill_cover(worths: Floats, cover: Floats, start: int, steps: int) -> int:
    """Fill `cover` from position `start` for about `steps` additions; return where it stopped."""
    size = len(cover)
    if start == 1:
        cover[0] = 0.0
        for alone in range(1, min(size, 3)):
            cover[alone] = worths[alone]
        if size > 2:
            cover[3] = max(worths[3], worths[1] + worths[2])
        start = 4
    last = 4
    for mask in range(start, size, 4):
        if steps < 0:
            return mask
        while 2 * last <= mask:
            last *= 2
        # The last player's block takes each subset of the others. Players 0 and 1 are unrolled,
        # which gives four independent maxima and reads memory in runs.
        best0 = best1 = best2 = best3 = -np.inf
        others = left = np.uint64(mask - last)
        one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
        while True:
            block = np.uint64(mask) - left
            w0, w1 = worths[block], worths[block + one]
            w2, w3 = worths[block + two], worths[block + three]
            c0, c1, c2, c3 = cover[left], cover[left + one], cover[left + two], cover[left + three]
            best0 = max(best0, w0 + c0)
            best1 = max(best1, max(w0 + c1, w1 + c0))
            best2 = max(best2, max(w0 + c2, w2 + c0))
            best3 = max(best3, max(max(w0 + c3, w1 + c2), max(w2 + c1, w3 + c0)))
            steps -= 9
            if left == 0:
                break
            left = (left - one) & others
        cover[mask], cover[mask + 1], cover[mask + 2], cover[mask + 3] = best0, best1, best2, best3
    return size
