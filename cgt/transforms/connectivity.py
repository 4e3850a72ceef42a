"""Which coalitions a graph on the players connects."""

import numpy as np

from ..base.arrays import Bools, Ints
from ..base.kernels import kernel
from ..engine.partitions.blocks import CoalitionList


def neighbours(links: list[tuple[int, int]], n: int) -> CoalitionList:
    """List each player's neighbours."""
    near: list[list[int]] = [[] for _ in range(n)]
    for i, j in links:
        near[i].append(j)
        near[j].append(i)
    return CoalitionList.of(near, n)


def are_connected(coalitions: CoalitionList, near: CoalitionList) -> Bools:
    """Say for each non-empty coalition whether the links among its members connect it."""
    return _search(coalitions.starts, coalitions.members, near.starts, near.members)


@kernel
def _search(starts: Ints, members: Ints, near_starts: Ints, near: Ints) -> Bools:
    """Search each coalition breadth first, from its first member."""
    n, connected = len(near_starts) - 1, np.zeros(len(starts) - 1, np.bool_)
    queue, wanted_by = np.empty(n, np.int64), np.full(n, -1)
    for k in range(len(connected)):
        for place in range(starts[k] + 1, starts[k + 1]):
            wanted_by[members[place]] = k
        queue[0], done, reached = members[starts[k]], 0, 1
        while done < reached:
            for place in range(near_starts[queue[done]], near_starts[queue[done] + 1]):
                if wanted_by[near[place]] == k:
                    queue[reached], wanted_by[near[place]] = near[place], -1
                    reached += 1
            done += 1
        connected[k] = reached == starts[k + 1] - starts[k]
    return connected
