"""Flow games: a coalition earns the largest flow through the edges that it owns."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse

from ..base.arrays import Array, Bools, Floats, Ints
from ..base.deadline import Deadline
from ..base.errors import GameError
from ..base.kernels import kernel
from ..model.allocation import Allocation
from ..model.capabilities import Capabilities
from .tools.family import Amounts, Family, in_slices
from .tools.graphs import edge_name, require_graph, weighted_edges
from .tools.integer_program import WorthProgram

_PUBLIC = -1


class FlowGame(Family):
    """The game that `flow` builds."""

    def __init__(
        self,
        graph: Any,
        source: Any,
        sink: Any,
        *,
        capacity: str | None = "capacity",
        owner: str | None = None,
        players: Any = None,
    ) -> None:
        require_graph(graph, directed_too=True)
        if source not in graph or sink not in graph or source == sink:
            raise GameError(f"the source {source!r} and sink {sink!r} must be two of the nodes")
        edges = weighted_edges(graph, capacity)
        self._amounts = Amounts([amount for *_, amount in edges], edge_name(edges, "capacity"))
        owners = list(graph.edges) if owner is None else _owners_of(graph, owner)
        named = [label for label in owners if label is not None]
        if not named:
            raise GameError("no edge has an owner, so the game has no players")
        if players is None:
            players = list(dict.fromkeys(named))
        super().__init__(players)
        self._owners = np.array(
            [_PUBLIC if o is None else self.encode([o]).argmax() for o in owners]
        )
        self._nodes = list(dict.fromkeys([source, sink, *graph]))
        position = {node: k for k, node in enumerate(self._nodes)}
        self._ends = np.array([(position[u], position[v]) for u, v, _ in edges])
        self._directed = graph.is_directed()
        if self._flows(np.zeros((1, self.n), dtype=np.bool_), self._amounts.scaled[0])[0][0]:
            raise GameError(
                "the empty coalition must be worth 0, yet the public edges carry a flow"
            )

    def _flows(self, coalitions: Bools, capacities: Array) -> tuple[Array, Bools]:
        network = (self._ends, self._owners, capacities, self._directed, len(self._nodes))
        return _largest_flows(coalitions, *network)

    def _worths(self, coalitions: Bools, amounts: Array) -> Array:
        work = len(self._ends) ** 2 * len(self._nodes)
        return in_slices(lambda rows: self._flows(rows, amounts)[0], coalitions, work)

    def _minimum_cuts(self, coalitions: Bools, capacities: Array) -> Bools:
        """Mark the edges that cross each coalition's minimum cut, whoever owns them."""
        reached = self._flows(coalitions, capacities)[1]
        tails, heads = reached[:, self._ends[:, 0]], reached[:, self._ends[:, 1]]
        return tails & ~heads if self._directed else tails != heads

    def optimistic_bounds(self, coalitions: Bools) -> tuple[Floats, Floats]:
        """Bound every flow by the capacity across each of these coalitions' minimum cuts."""
        crossing = self._minimum_cuts(np.array(coalitions, order="C"), self._amounts.scaled[0])
        by_owner = np.zeros((self.n + 1, len(coalitions)))  # the public edges come last
        np.add.at(by_owner, self._owners, (crossing * self._amounts.floats).T)
        return by_owner[_PUBLIC], by_owner[:_PUBLIC].T

    def minimum_cut_allocation(self, *, exact: bool = False) -> Allocation:
        """Return a point of the core, in which each edge of a minimum cut is paid its capacity.

        The cut is the one nearest the source. Every edge must have an owner.

        Examples
        --------
        >>> import networkx as nx
        >>> pipe = nx.DiGraph([("s", "a", {"capacity": 5}), ("a", "t", {"capacity": 3})])
        >>> list(flow(pipe, "s", "t").minimum_cut_allocation())
        [0.0, 3.0]
        """
        if (self._owners == _PUBLIC).any():
            raise GameError("with public edges the core may be empty: use cgt.least_core")
        capacities = self._numerators(exact)[0]
        (cut,) = self._minimum_cuts(np.ones((1, self.n), dtype=np.bool_), capacities)
        payoffs = np.zeros(self.n, dtype=capacities.dtype)
        np.add.at(payoffs, self._owners[cut], capacities[cut])
        return self._allocation(payoffs, "minimum cut", exact)

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """State the size up to which the table beats the optimistic bounds."""
        return replace(default, table_up_to=12)

    def largest_excess(
        self, x: Floats, settled: Any = None, deadline: Deadline | None = None
    ) -> Bools:
        """Solve an integer program for the coalition and its flow together."""
        return self._program.largest_excess(self, x, settled, deadline)

    @cached_property
    def _program(self) -> WorthProgram:
        most = self(list(self.players))
        arcs = np.arange(len(self._ends))
        tails, heads = self._ends.T
        if not self._directed:
            arcs, tails, heads = np.tile(arcs, 2), np.append(tails, heads), np.append(heads, tails)
        nodes = sparse.eye_array(len(self._nodes), format="csc")
        capacities = np.minimum(self._amounts.floats[arcs], most)
        outflow = ((nodes[:, tails] - nodes[:, heads]) @ sparse.diags_array(capacities)).tocsr()
        owned = np.flatnonzero(self._owners[arcs] != _PUBLIC)
        balance = outflow[2:] / (most or 1.0)
        # An arc is used, as a share of its capacity, only if its owner joins; no node adds flow.
        uses = sparse.vstack([sparse.eye_array(len(arcs), format="csr")[owned], balance])
        owners = -sparse.eye_array(self.n, format="csr")[self._owners[arcs][owned]]
        members = sparse.vstack([owners, sparse.csr_array((len(self._nodes) - 2, self.n))])
        return WorthProgram(-outflow[[1]].toarray()[0], members, uses, np.zeros(uses.shape[0]))

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Name the builder and the arguments that rebuild this game."""
        graph = nx.empty_graph(self._nodes, nx.MultiDiGraph if self._directed else nx.MultiGraph)
        capacities = self._amounts.given.tolist()
        for (u, v), owner, capacity in zip(self._ends, self._owners, capacities, strict=True):
            label = None if owner == _PUBLIC else self.players[owner]
            graph.add_edge(self._nodes[u], self._nodes[v], capacity=capacity, owner=label)
        ends = {"source": self._nodes[0], "sink": self._nodes[1]}
        return "flow", {"graph": graph, **ends, "owner": "owner", "players": self.players}


def flow(
    graph: Any,
    source: Any,
    sink: Any,
    *,
    capacity: str | None = "capacity",
    owner: str | None = None,
    players: Any = None,
) -> FlowGame:
    """Build the game whose worth is the largest flow from source to sink on a coalition's edges.

    The core, least core and nucleolus need no table of exact worths: they use upper bounds from
    minimum cuts, and an integer program as their separation oracle.

    Parameters
    ----------
    graph
        A NetworkX graph of any class. An undirected edge carries flow either way.
    capacity
        The edge attribute to read. Each edge carries 1 if this is None or the edges are bare.
    owner
        The edge attribute that names its player. Edges without it, or with None or NaN, are open
        to all. By default each edge is a player, labelled as in ``graph.edges``.
    players
        The order of the players. By default, that in which the edges name them.

    See Also
    --------
    FlowGame.minimum_cut_allocation : A point of the core.

    References
    ----------
    :cite:t:`KalaiZemel1982`.

    Examples
    --------
    >>> import networkx as nx
    >>> pipes = nx.DiGraph()
    >>> pipes.add_edge("s", "a", capacity=5, firm="A")
    >>> pipes.add_edge("a", "t", capacity=3, firm="B")
    >>> pipes.add_edge("s", "t", capacity=1, firm="B")
    >>> game = flow(pipes, "s", "t", owner="firm")
    >>> game(["B"]), game(["A", "B"])
    (1.0, 4.0)
    """
    return FlowGame(graph, source, sink, capacity=capacity, owner=owner, players=players)


def _owners_of(graph: Any, attribute: str) -> list[Any]:
    """List the edges' owners. A graph made from a data frame has NaN where there is none."""
    from pandas import isna

    return [None if isna(owner) is True else owner for *_, owner in graph.edges(data=attribute)]


@kernel
def _largest_flows(
    coalitions: Bools, ends: Ints, owners: Ints, capacities: Array, directed: bool, size: int
) -> tuple[Array, Bools]:
    """Augment along shortest paths from node 0 to node 1.

    Also return, for each coalition, the nodes on the source's side of a minimum cut.
    """
    first = np.full(size, -1)  # linked lists of arcs: 2k is edge k, and 2k + 1 its reverse
    following = np.empty(2 * len(ends), dtype=np.int64)
    for arc in range(2 * len(ends)):
        tail = ends[arc >> 1, arc & 1]
        following[arc] = first[tail]
        first[tail] = arc
    flows = np.zeros(len(coalitions), dtype=capacities.dtype)
    room = np.zeros(2 * len(ends), dtype=capacities.dtype)
    sides = np.zeros((len(coalitions), size), dtype=np.bool_)
    via, queue = np.zeros(size, dtype=np.int64), np.zeros(size, dtype=np.int64)
    for row in range(len(coalitions)):
        for k in range(len(ends)):
            usable = owners[k] == _PUBLIC or coalitions[row, owners[k]]
            room[2 * k] = capacities[k] if usable else 0
            room[2 * k + 1] = 0 if directed else room[2 * k]
        reached = sides[row]
        while True:
            reached[:] = False
            reached[0], done, queued = True, 0, 1
            while done < queued and not reached[1]:
                arc = first[queue[done]]
                done += 1
                while arc >= 0:
                    head = ends[arc >> 1, 1 - (arc & 1)]
                    if room[arc] > 0 and not reached[head]:
                        reached[head], via[head], queue[queued] = True, arc, head
                        queued += 1
                    arc = following[arc]
            if not reached[1]:
                break
            node, step = 1, room[via[1]]
            while node:
                step = min(step, room[via[node]])
                node = ends[via[node] >> 1, via[node] & 1]
            node = 1
            while node:
                room[via[node]] -= step
                room[via[node] ^ 1] += step
                node = ends[via[node] >> 1, via[node] & 1]
            flows[row] += step
    return flows, sides
