"""Brute force over coalition structures, for tests to compare with."""

import numpy as np
from scipy.optimize import linprog


def all_partitions(mask):
    """Yield every partition of a bitmask, as a list of bitmasks."""
    if not mask:
        yield []
        return
    first = mask & -mask
    for block in range(first, mask + 1):
        if block & first and not block & ~mask:
            for rest in all_partitions(mask - block):
                yield [block, *rest]


def members(n):
    return (np.arange(1 << n)[:, None] >> np.arange(n) & 1).astype(float)


def least_epsilon(rows, targets, blocks, totals, bounds):
    """Minimise e >= 0 with rows @ x + e >= targets and blocks @ x = totals, by SciPy."""
    answer = linprog(
        np.r_[np.zeros(blocks.shape[1]), 1],
        A_ub=-np.c_[rows, np.ones(len(rows))],
        b_ub=-targets,
        A_eq=np.c_[blocks, np.zeros(len(blocks))],
        b_eq=totals,
        bounds=[*bounds, (0, None)],
    )
    assert answer.status in (0, 2)
    return answer.fun if answer.status == 0 else np.inf
