"""The cost of each coalition's cheapest tree. Node 0 is the source, and node i + 1 is player i."""

import numpy as np

from ...base.arrays import Array, Bools, Floats, Ints
from ...base.kernels import kernel


@kernel
def tree_costs(costs: Array, coalitions: Bools) -> tuple[Array, Array]:
    """Return each coalition's cheapest tree, and what each node's link costs in the last one."""
    totals = np.zeros(len(coalitions), dtype=costs.dtype)
    links = np.zeros(len(costs), dtype=costs.dtype)
    waiting = np.zeros(len(costs), dtype=np.int64)
    for row in range(len(coalitions)):
        count = 0
        for node in range(1, len(costs)):
            links[node], waiting[count] = costs[0, node], node
            count += coalitions[row, node - 1]
        joined = 0
        while count:
            nearest = 0
            for k in range(count):
                links[waiting[k]] = min(links[waiting[k]], costs[joined, waiting[k]])
                if links[waiting[k]] < links[waiting[nearest]]:
                    nearest = k
            joined = waiting[nearest]
            totals[row] += links[joined]
            count -= 1
            waiting[nearest] = waiting[count]
    return totals, links


def cheapest_tree(costs: Floats) -> Ints:
    """Return the links of all players' cheapest tree: rows of a node and its parent, top down."""
    links = np.zeros((len(costs) - 1, 2), dtype=np.int64)
    waiting, parents, prices = np.arange(len(costs)) > 0, np.zeros(len(costs), int), costs[0].copy()
    for link in links:
        node = np.where(waiting, prices, np.inf).argmin()
        link[:], waiting[node] = (node, parents[node]), False
        parents[costs[node] < prices] = node
        np.minimum(prices, costs[node], out=prices)
    return links


def tree_table(costs: Floats) -> Floats:
    """Return every coalition's cost, in bitmask order.

    Some member is a leaf of the cheapest tree. So c(S) is the least, over the members i, of
    c(S - i) plus the cheapest link from i to S - i or the source.
    """
    n = len(costs) - 1
    low, high = (_cheapest_links(costs, part) for part in np.split(np.arange(1, n + 1), [n // 2]))
    table = np.full((high.shape[1], low.shape[1]), np.inf)
    table[0, 0] = 0.0
    _add_leaves(table, low, high, n // 2)
    return table.ravel()


def _cheapest_links(costs: Floats, nodes: Ints) -> Floats:
    """Return each player's cheapest link to the source or to each subset of `nodes`."""
    links = np.array(costs[1:, :1])
    for node in nodes:
        links = np.hstack([links, np.minimum(links, costs[1:, node, None])])
    return links


@kernel
def _add_leaves(table: Floats, low: Floats, high: Floats, half: int) -> None:
    """Fill a table whose columns are the subsets of the first `half` players, row by row."""
    for row in range(len(table)):
        line = table[row]
        for i in range(half, len(low)):
            bit = 1 << (i - half)
            if row & bit:
                smaller, links, link = table[row - bit], low[i], high[i, row - bit]
                for column in range(len(line)):
                    line[column] = min(line[column], smaller[column] + min(link, links[column]))
        for column in range(len(line)):
            for i in range(half):
                rest = column & ~(1 << i)  # for an outsider this adds a link, which never pays
                line[column] = min(line[column], line[rest] + min(high[i, row], low[i, rest]))
