"""Induced subgraph games: a coalition earns the weights of the edges inside it."""

from typing import Any

import networkx as nx
import numpy as np

from ..base.arrays import Array, Bools, Floats
from ..base.deadline import Deadline
from ..model.game import Kind
from .contribution_nets import ContributionNet
from .oracle_tools import marks_outside
from .tools.family import Amounts, in_slices
from .tools.graphs import edge_name, require_graph, weighted_edges


class InducedSubgraphGame(ContributionNet):
    """The game that `induced_subgraph` builds: a contribution net with a rule for each edge."""

    def __init__(self, graph: Any, *, weight: str | None = "weight", kind: Kind = "profit") -> None:
        require_graph(graph)
        edges = weighted_edges(graph, weight)
        Amounts([amount for *_, amount in edges], edge_name(edges, "weight"), signed=True)
        super().__init__(
            [({u, v}, amount) for u, v, amount in edges], players=list(graph), kind=kind
        )

    def _literals(self, present: Any, absent: Any) -> dict[int, bool]:
        return dict.fromkeys(sorted(map(self.players.position, present)), True)

    def _worths(self, coalitions: Bools, amounts: Array) -> Array:
        first, second = self._named[self._starts[:-1]], self._named[self._starts[1:] - 1]

        def inside(rows: Bools) -> Array:
            return ((rows.take(first, axis=1) & rows.take(second, axis=1)) * amounts).sum(axis=1)

        return in_slices(inside, coalitions, 100 * len(amounts))  # so that a slice is small

    def closed_form(self, concept: str, *, exact: bool = False) -> Any:
        """Split each edge between its ends, for the Shapley and Banzhaf values and the nucleolus.

        That gives every coalition the excess of its complement, so it is the prenucleolus
        whatever the signs of the weights. It is the nucleolus only if it is an imputation.
        """
        if concept == "nucleolus" and not self._halves_are_rational():
            return None
        if concept in ("nucleolus", "prenucleolus"):
            concept = "shapley_value"
        return super().closed_form(concept, exact=exact)

    def largest_excess(
        self, x: Floats, settled: Any = None, deadline: Deadline | None = None
    ) -> Bools:
        """Add the best coalition's complement. At the prenucleolus, the two prove it optimal."""
        found = super().largest_excess(x, settled, deadline)
        rest = ~found[:1]
        return np.vstack([found, rest[rest @ marks_outside(settled, self.n) != 0]])

    def _halves_are_rational(self) -> bool:
        if (self.sign * self._amounts.floats >= 0).all():
            return True
        between_two = np.diff(self._starts)[self._rule] == 2
        weights = self._amounts.whole[0][self._rule]
        degrees = np.zeros(self.n, dtype=weights.dtype)
        np.add.at(degrees, self._named[between_two], weights[between_two])
        return bool((self.sign * degrees >= 0).all())

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Name the builder and the arguments that rebuild this game."""
        graph = nx.empty_graph(self.players, create_using=nx.MultiGraph)
        rules = super().recipe()[1]["rules"]
        graph.add_weighted_edges_from((ends[0], ends[-1], weight) for ends, _, weight in rules)
        return "induced_subgraph", {"graph": graph, "kind": self.kind}


def induced_subgraph(
    graph: Any, *, weight: str | None = "weight", kind: Kind = "profit"
) -> InducedSubgraphGame:
    """Build the game whose worth is the total weight of the edges within a coalition.

    The players are the nodes of an undirected NetworkX graph, and a loop is a player's own
    worth. Weights may be negative. The Shapley and Banzhaf values and the prenucleolus give each
    node half the weight of each of its edges, for any number of players.

    Parameters
    ----------
    weight
        The edge attribute to read. Each edge counts 1 if this is None or the edges are bare.

    See Also
    --------
    marginal_contribution_net : Rules on any number of players, not only on pairs.

    References
    ----------
    :cite:t:`DengPapadimitriou1994`.

    Examples
    --------
    >>> import cgt, networkx as nx
    >>> list(cgt.nucleolus(induced_subgraph(nx.star_graph(3))))
    [1.5, 0.5, 0.5, 0.5]
    """
    return InducedSubgraphGame(graph, weight=weight, kind=kind)
