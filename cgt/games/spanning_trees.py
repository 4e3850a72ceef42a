"""Minimum spanning tree games: a coalition pays to connect its members to a source."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from ..base.arrays import Array, Bools, Floats, require_memory
from ..base.deadline import Deadline
from ..base.errors import GameError
from ..base.numbers import as_fraction
from ..model.allocation import Allocation
from ..model.capabilities import Capabilities
from ..model.coalitions import Player
from .oracle_tools import marks_outside
from .tools.cheapest_trees import tree_costs, tree_table
from .tools.family import Amounts, Family, in_slices
from .tools.frames import require_root, rooted_matrix
from .tools.graphs import edge_name, require_graph, weighted_edges
from .tools.tree_search import dearest_coalitions


class SpanningTreeGame(Family):
    """The game that `minimum_spanning_tree` builds."""

    def __init__(
        self,
        graph: Any,
        source: Any = 0,
        *,
        weight: str | None = "weight",
        players: Iterable[Player] | None = None,
    ) -> None:
        nodes = None
        if isinstance(graph, nx.Graph):
            nodes, graph = list(graph), _matrix_of(graph, source, weight)
        labels, self._amounts = rooted_matrix(graph, source, "source", players, nodes)
        if (self._amounts.floats != self._amounts.floats.T).any():
            raise GameError("expected a NetworkX graph, or a symmetric matrix of costs")
        super().__init__(labels, kind="cost")

    def _worths(self, coalitions: Bools, amounts: Array) -> Array:
        return in_slices(lambda rows: tree_costs(amounts, rows)[0], coalitions, self.n**2)

    def _table(self, amounts: Floats) -> Floats:
        return tree_table(amounts)

    def bird_allocation(self, *, exact: bool = False) -> Allocation:
        """Return Bird's allocation, which is in the core.

        In one cheapest tree, each player pays for the first link on its path to the source.

        References
        ----------
        :cite:t:`Bird1976`.

        Examples
        --------
        >>> list(minimum_spanning_tree([[0, 5, 9], [5, 0, 2], [9, 2, 0]]).bird_allocation())
        [5.0, 2.0]
        """
        links = tree_costs(self._numerators(exact)[0], np.ones((1, self.n), dtype=np.bool_))[1]
        return self._allocation(links[1:], "Bird's rule", exact)

    def folk_allocation(self, *, exact: bool = False) -> Allocation:
        """Share the cheapest tree by the folk rule: a core point that treats equals equally.

        It is the Shapley value of the irreducible game, in which each link is made as cheap as it
        can be without making the tree cheaper. Let the links open in the order of their costs, as
        in Kruskal's algorithm: while the cost rises, each group that is still cut off from the
        source shares the rise equally. No share falls when a link gets dearer.

        References
        ----------
        :cite:t:`BergantinosVidalPuga2007`.

        Examples
        --------
        >>> list(minimum_spanning_tree([[0, 5, 9], [5, 0, 2], [9, 2, 0]]).folk_allocation())
        [3.5, 3.5]
        """
        from scipy.cluster.hierarchy import linkage

        # Single linkage joins the groups as Kruskal does. Ranks keep close fractions apart.
        pairs = np.triu_indices(self.n + 1, 1)
        ranks = self._amounts.ranks()[pairs]
        levels = np.empty(ranks.max() + 1, dtype=self._amounts.given.dtype)
        levels[ranks] = self._amounts.given[pairs]
        number = as_fraction if exact else float
        groups = [([node], number(0)) for node in range(self.n + 1)]  # members, and since when
        shares = np.full(self.n + 1, number(0))
        for first, second, rank, _ in linkage(ranks, "single").astype(np.int64):
            cost = number(levels[rank])
            for members, since in (groups[first], groups[second]):
                if 0 not in members:
                    shares[members] += (cost - since) / len(members)
            groups.append((groups[first][0] + groups[second][0], cost))
        return Allocation(self.players, shares[1:], "folk rule")

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """State the size up to which the table beats branch and bound."""
        return replace(default, table_up_to=20)

    def largest_excess(
        self, x: Floats, settled: Any = None, deadline: Deadline | None = None
    ) -> Bools:
        """Search by branch and bound for the coalition that saves most with a tree of its own."""
        return dearest_coalitions(
            self._amounts.floats, x, marks_outside(settled, self.n), deadline or Deadline(None)
        )

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Name the builder and the arguments that rebuild this game."""
        return "minimum_spanning_tree", {"graph": self._amounts.given, "players": self.players}


def minimum_spanning_tree(
    graph: Any,
    source: Any = 0,
    *,
    weight: str | None = "weight",
    players: Iterable[Player] | None = None,
) -> SpanningTreeGame:
    """Build the cost game of the cheapest tree on a coalition's nodes and the source.

    A tree may not pass through the nodes of outsiders, so a larger coalition can cost less.
    The core, least core and nucleolus use a branch-and-bound search as their separation oracle.

    Parameters
    ----------
    graph
        An undirected NetworkX graph with an edge from the source to every other node, or a
        symmetric matrix or data frame of costs.
    source
        The node, or the row of the matrix, that supplies the others.
    weight
        The edge attribute to read. Each edge costs 1 if this is None or the edges are bare.
    players
        New labels for the other nodes, in their order. By default they keep their own, which
        for a matrix are the row numbers.

    See Also
    --------
    SpanningTreeGame.bird_allocation, SpanningTreeGame.folk_allocation : Two points of the core.

    References
    ----------
    :cite:t:`Bird1976`. The oracle searches only the coalitions that :cite:t:`GranotHuberman1984`
    show to matter, with bounds from dual ascent :cite:p:`Wong1984`.

    Examples
    --------
    >>> import cgt
    >>> game = minimum_spanning_tree([[0, 2, 2, 6], [2, 0, 1, 2], [2, 1, 0, 2], [6, 2, 2, 0]])
    >>> game([3]), game([1, 2, 3])
    (6.0, 5.0)
    """
    return SpanningTreeGame(graph, source, weight=weight, players=players)


def _matrix_of(graph: Any, source: Any, weight: str | None) -> list[list[Any]]:
    """List the links' costs. A missing link gets a cost at which no tree gains by it."""
    require_graph(graph)
    require_root(source, "source", list(graph))
    require_memory(48 * len(graph) ** 2, f"the cost matrix of {len(graph)} nodes")
    edges = weighted_edges(graph, weight)
    Amounts([cost for *_, cost in edges], edge_name(edges, "cost"))
    links: dict[Any, dict[Any, Any]] = {node: {} for node in graph}
    for u, v, cost in edges:
        cheapest = min(links[u][v], cost, key=as_fraction) if v in links[u] else cost
        links[u][v] = links[v][u] = cheapest
    for node in graph:
        links[node][node] = 0
        if source not in links[node]:
            raise GameError(
                f"node {node!r} has no edge to the source, so alone it has no cost: add one, "
                "for instance with its distance from nx.shortest_path_length"
            )
    unused = max(links[source].values(), key=as_fraction)
    return [[links[u].get(v, unused) for v in graph] for u in graph]
