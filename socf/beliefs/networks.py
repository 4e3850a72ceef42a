"""Beliefs that are graph networks on the types, trained on the coalitions observed."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cgt import GameError
from cgt.base import require_count, require_number

from .. import neural
from ..extras import needs_rl
from ..model.component import State, nest, unnest
from ..model.problem import Problem
from ..model.views import Attempt
from ..neural import nn, torch
from .linear import RegressionBelief

with needs_rl("A graph network belief"), warnings.catch_warnings():
    warnings.filterwarnings("ignore", ".*torch.jit.script", DeprecationWarning)
    from torch_geometric.nn import GATv2Conv, HypergraphConv, SAGEConv

Layer = Callable[[int, int], nn.Module]


def _complete_graph(problem: Problem) -> torch.Tensor:
    """Return the edges i -> j of all pairs, and then the edges j -> i in the same order."""
    pairs = torch.tensor(problem.terms[: problem.n_pairs]).T
    return torch.cat([pairs, pairs.flip(0)], dim=1)


class _AttentionNetwork(nn.Module):
    def __init__(self, problem: Problem, inputs: int, width: int, heads: int, rounds: int) -> None:
        super().__init__()
        self.layer = GATv2Conv(inputs, width, heads=heads, add_self_loops=False, bias=False)
        self.mix = nn.Parameter(torch.full((heads,), 0.5))
        self.bias = nn.Parameter(torch.zeros(()))
        self.edges = _complete_graph(problem)
        self.neighbours = problem.n_types - 1
        self.messengers = nn.ModuleList(
            GATv2Conv(inputs, inputs, heads=heads, concat=False, add_self_loops=False)
            for _ in range(rounds)
        )

    def attention(self, nodes: torch.Tensor) -> torch.Tensor:
        """Return edges x heads: the layer's attention, without the messages that nothing reads."""
        layer = self.layer
        shape = (len(nodes), layer.heads, -1)
        ends = layer.lin_l(nodes).view(shape), layer.lin_r(nodes).view(shape)
        return layer.edge_updater(self.edges, x=ends, edge_attr=None, size=(len(nodes),) * 2)

    def forward(self, nodes: torch.Tensor) -> torch.Tensor:
        for messenger in self.messengers:
            nodes = nodes + messenger(nodes, self.edges).tanh()
        surprise = (self.neighbours * self.attention(nodes)).clamp_min(1e-30).log()
        return ((surprise @ self.mix).view(2, -1).mean(0) + self.bias).sigmoid()


class _EmbeddingNetwork(nn.Module):
    def __init__(
        self, problem: Problem, nodes: torch.Tensor, layer: nn.Module, edges: torch.Tensor
    ) -> None:
        super().__init__()
        self.layer, self.edges = layer, edges
        outputs = layer(nodes, edges)
        if not torch.is_tensor(outputs) or outputs.ndim != 2 or len(outputs) != len(nodes):
            raise GameError("The layer must map (node features, edge index) to one row a node.")
        self.identities = nn.Parameter(torch.randn(outputs.shape))
        self.readouts = nn.Parameter(torch.zeros(2, outputs.shape[1]))
        # A pair's third member is an extra node whose embedding is all ones.
        self.members = torch.tensor([(*term, problem.n_types)[:3] for term in problem.terms])
        self.orders = torch.tensor([len(term) - 2 for term in problem.terms])

    def forward(self, nodes: torch.Tensor) -> torch.Tensor:
        embeddings = self.layer(nodes, self.edges) + self.identities
        first, second, third = nn.functional.pad(embeddings, (0, 0, 0, 1), value=1.0)[
            self.members.T
        ]
        return (first * second * third * self.readouts[self.orders]).sum(-1).sigmoid()


@dataclass(eq=False, kw_only=True)
class NetworkBelief(RegressionBelief, ABC):
    """A network that maps the types' features to the DoC.

    A type's features are its identity (one-hot), its share of the agents, and its share of the
    reward so far. The network is trained to explain the observed outputs: its loss is the negative
    log-posterior, which `Bayes` minimises in closed form.
    Layers run in evaluation mode, which turns dropout off.

    Parameters
    ----------
    width
        The layer's output channels.
    steps, learning_rate
        An update takes one Adam step of this size for each new coalition, but at most `steps`.
    """

    width: int = 16
    steps: int = 5
    learning_rate: float = 0.01

    def __post_init__(self) -> None:
        require_count("width", self.width)
        require_count("steps", self.steps, 0)
        self.learning_rate = require_number("learning_rate", self.learning_rate, 0, 1)

    @abstractmethod
    def build(self, nodes: torch.Tensor) -> nn.Module:
        """Return a network from features like `nodes` to the DoC of the pairs, or of all terms."""

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        """Start a random network. Agents believe the prior until the first update."""
        super().start(problem, rng)
        self._rewards = np.zeros(problem.n_types)
        self._news = 0
        with neural.building(rng):
            self._nodes = self._features()
            self.network = self.build(self._nodes).float().eval()
            self.collect(triples=len(self.network(self._nodes)) > problem.n_pairs)
            self.optimiser = neural.Adam(self.network, self.learning_rate)
        self._output: torch.Tensor | None = None

    def _features(self) -> torch.Tensor:
        problem = self.problem
        agents = np.bincount(problem.types, minlength=problem.n_types) / problem.n_agents
        rewards = self._rewards / (np.abs(self._rewards).sum() or 1)
        return neural.tensor(np.column_stack([np.eye(problem.n_types), agents, rewards]))

    def observe(self, attempt: Attempt) -> None:
        """Add to the evidence, and to the types' rewards."""
        super().observe(attempt)
        self._news += 1
        kinds = [view.kind for view in attempt.before]
        self._rewards += np.bincount(kinds, attempt.shares, len(self._rewards))

    def reconsider(self, features: np.ndarray, outputs: np.ndarray, sizes: np.ndarray) -> None:
        """Replace the evidence, all of which then counts as new."""
        super().reconsider(features, outputs, sizes)
        self._news = len(outputs)

    def update(self) -> None:
        """Train the network, and read the DoC from it."""
        if not self._news:
            return
        evidence = self.evidence
        scale = evidence.observations + 1
        precision = neural.tensor(evidence.precision / scale)
        slope = neural.tensor(-2 * evidence.information / scale)
        # The last update's output serves as this one's first, which saves a pass.
        output = self.network(self._nodes) if self._output is None else self._output
        self._nodes = self._features()
        for _ in range(min(self.steps, self._news)):
            self.optimiser.descend(output @ torch.addmv(slope, precision, output))
            output = self.network(self._nodes)
        self._output, self._news = output, 0
        self.doc[: evidence.n_terms] = output.detach().numpy()

    def state(self) -> State:
        """Return the estimate, the evidence, the network and its optimiser."""
        own = {"rewards": self._rewards, "nodes": self._nodes.numpy()}
        network = nest("network", neural.weights_of(self.network))
        return super().state() | own | network | nest("optimiser", self.optimiser.state())

    def restore(self, state: State) -> None:
        """Take them back. A file of version 1 has no network, which then learns anew."""
        super().restore(state)
        if "nodes" in state:
            self._rewards, self._nodes = state["rewards"], neural.tensor(state["nodes"])
            neural.load_weights(self.network, unnest("network", state))
            self.optimiser.restore(unnest("optimiser", state))

    def __getstate__(self) -> dict[str, object]:
        # A tensor with a graph cannot be copied.
        return {name: None if name == "_output" else value for name, value in vars(self).items()}


@dataclass(eq=False, kw_only=True)
class GATBelief(NetworkBelief):
    """Reads each pair's DoC from the attention of a `GATv2Conv` on the complete graph of types.

    Each head gives ``z_ij = log((n_types - 1) * attention_ij)``, which is 0 where attention is
    uniform. The DoC of i and j is the sigmoid of a learned combination of the heads'
    ``(z_ij + z_ji) / 2``. Triples stay at the prior. The settings of `NetworkBelief` apply.

    Parameters
    ----------
    heads
        The number of attention heads.
    message_rounds
        Layers of message passing before the attention is read. Each adds to a type's features an
        attention-weighted mean of the other types'. With 0, attention reads the features as given.

    See Also
    --------
    GraphBelief : Reads the DoC from embeddings, with any layer.

    References
    ----------
    :cite:t:`Velickovic2018` for graph attention networks, and :cite:t:`Brody2022` for GATv2.

    Examples
    --------
    >>> import socf
    >>> run = socf.train(socf.setup_a(), "random", socf.GATBelief(), episodes=4)
    >>> bool(run.doc_correlations[-1] > 0.8)
    True
    """

    heads: int = 4
    message_rounds: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("heads", self.heads)
        require_count("message_rounds", self.message_rounds, 0)

    def build(self, nodes: torch.Tensor) -> nn.Module:
        """Return the attention network."""
        sizes = nodes.shape[1], self.width, self.heads, self.message_rounds
        return _AttentionNetwork(self.problem, *sizes)


@dataclass(eq=False, kw_only=True)
class GraphBelief(NetworkBelief):
    """Reads the DoC from the node embeddings of any torch-geometric layer.

    A type's embedding is the layer's output plus a learned vector of its own. A pair's or a
    triple's DoC is the sigmoid of a weighted sum over the product of its types' embeddings.

    Parameters
    ----------
    layer
        Called as ``layer(in_channels, out_channels)``. The result is called as
        ``module(x, edge_index)`` on the complete graph of types. The default is `SAGEConv`.

    References
    ----------
    The default layer is GraphSAGE :cite:p:`Hamilton2017`.

    Examples
    --------
    >>> import socf
    >>> from torch_geometric.nn import GCNConv
    >>> belief = socf.GraphBelief(layer=GCNConv)
    >>> run = socf.train(socf.setup_a(), "random", belief, update="episode", episodes=9)
    >>> bool(run.doc_correlations[-1] > 0.8)
    True
    """

    layer: Layer | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.layer, nn.Module) or not (self.layer is None or callable(self.layer)):
            raise GameError(
                f"layer is {self.layer!r}. Give a layer's class, or a function from "
                "(in_channels, out_channels) to a layer."
            )

    def build(self, nodes: torch.Tensor) -> nn.Module:
        """Return the layer with its readout."""
        layer = (self.layer or SAGEConv)(nodes.shape[1], self.width)
        return _EmbeddingNetwork(self.problem, nodes, layer, _complete_graph(self.problem))


@dataclass(eq=False, kw_only=True)
class HypergraphBelief(GraphBelief):
    """`GraphBelief` on the hypergraph whose edges are the pairs and the triples.

    The layer is called as ``module(x, hyperedge_index)``. The default is `HypergraphConv`.

    References
    ----------
    The default layer is that of :cite:t:`Bai2021`.

    Examples
    --------
    >>> import socf
    >>> run = socf.train(socf.setup_synergy(), "planner", socf.HypergraphBelief(), episodes=1)
    >>> bool(run.belief.doc[-1] != 0.5)
    True
    """

    def build(self, nodes: torch.Tensor) -> nn.Module:
        """Return the layer with its readout."""
        layer = (self.layer or HypergraphConv)(nodes.shape[1], self.width)
        memberships = torch.tensor(np.array(self.problem.incidence.T.nonzero()))
        return _EmbeddingNetwork(self.problem, nodes, layer, memberships)
