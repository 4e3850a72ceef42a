"""Small random games of each family, each with its definition written out in fractions."""

from fractions import Fraction
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
from hypothesis import strategies as st

from cgt import games

UNITS = (1, Fraction(1, 10), Fraction(1, 3), 1 + Fraction(1, 10**20))


def _amounts(draw, count, low=0):
    """Draw whole numbers, decimals, thirds or numbers that no float holds, often with ties."""
    unit, top = draw(st.sampled_from(UNITS)), draw(st.sampled_from([3, 50]))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    return [int(k) * unit for k in rng.integers(low * top, top + 1, count)]


def _given(amounts):
    """Hand decimals over as floats, as a user would."""
    return [float(a) if Fraction(a).denominator in (2, 5, 10) else a for a in amounts]


def _rows(flat, width):
    return [flat[k : k + width] for k in range(0, len(flat), width)]


def _subsets(items):
    return [set(s) for size in range(len(items) + 1) for s in combinations(items, size)]


@st.composite
def airport(draw):
    costs = _amounts(draw, draw(st.integers(1, 7)))
    return games.airport(_given(costs)), lambda s: max(costs[i] for i in s)


@st.composite
def bankruptcy(draw):
    claims = _amounts(draw, draw(st.integers(1, 7)))
    estate = sum(claims) * Fraction(draw(st.integers(0, 10)), 10)
    game = games.bankruptcy(_given([estate])[0], _given(claims))
    return game, lambda s: max(0, estate - sum(claims) + sum(claims[i] for i in s))


@st.composite
def assignment(draw):
    height, width = draw(st.integers(1, 4)), draw(st.integers(1, 3))
    flat = _amounts(draw, height * width, low=draw(st.sampled_from([0, -1])))

    def worth(s):
        rows, columns = [i for i in s if i < height], [j - height for j in s if j >= height]
        return max(
            sum(flat[i * width + j] for i, j in zip(sellers, buyers, strict=True))
            for sellers in _subsets(rows)
            for buyers in permutations(columns, len(sellers))
        )

    return games.assignment(_rows(_given(flat), width)), worth


@st.composite
def glove(draw):
    left, right = draw(st.integers(1, 4)), draw(st.integers(1, 3))
    return games.glove(left, right), lambda s: min(
        sum(i < left for i in s), sum(i >= left for i in s)
    )


@st.composite
def unanimity(draw):
    n = draw(st.integers(1, 6))
    carrier = draw(st.sets(st.integers(0, n - 1), min_size=1))
    return games.unanimity(carrier, n), lambda s: int(carrier <= s)


@st.composite
def few_types(draw):
    counts = draw(st.sampled_from([(1,), (5,), (1, 3), (4, 3), (2, 2, 2), (3, 1, 2)]))
    profiles = list(product(*(range(count + 1) for count in counts)))
    kind = draw(st.sampled_from(["profit", "cost"]))
    amounts = _amounts(draw, len(profiles), low=-1)
    worths = dict(zip(profiles, amounts, strict=True))
    given = dict(zip(profiles, _given(amounts), strict=True))
    types = np.repeat(range(len(counts)), counts)
    game = games.few_types(counts, lambda *profile: given[profile], kind=kind)
    return game, lambda s: worths[tuple(np.bincount(types[list(s)], minlength=len(counts)))]


@st.composite
def marginal_contribution_net(draw):
    n = draw(st.integers(1, 6))
    sides = st.sets(st.integers(0, n - 1), min_size=1, max_size=3)
    shapes = draw(st.lists(st.tuples(sides, sides), max_size=8))
    values = _amounts(draw, len(shapes), low=-1)

    def rules(values):
        return [(a, b - a, value) for (a, b), value in zip(shapes, values, strict=True)]

    kind = draw(st.sampled_from(["profit", "cost"]))
    game = games.marginal_contribution_net(rules(_given(values)), players=n, kind=kind)
    return game, lambda s: sum(value for a, b, value in rules(values) if a <= s and not b & s)


def _edges(draw, nodes, most):
    node = st.integers(0, nodes - 1)
    return draw(st.lists(st.tuples(node, node), min_size=1, max_size=most))


@st.composite
def induced_subgraph(draw):
    n = draw(st.integers(1, 6))
    edges = _edges(draw, n, 12)
    weights = _amounts(draw, len(edges), low=draw(st.sampled_from([0, -1])))
    graph = nx.empty_graph(n, nx.MultiGraph)
    graph.add_weighted_edges_from((*e, w) for e, w in zip(edges, _given(weights), strict=True))
    game = games.induced_subgraph(graph, kind=draw(st.sampled_from(["profit", "cost"])))
    return game, lambda s: sum(w for e, w in zip(edges, weights, strict=True) if set(e) <= s)


@st.composite
def flow(draw):
    n, directed = draw(st.integers(1, 6)), draw(st.booleans())
    edges = [(0, 2), (2, 3), (3, 1), *_edges(draw, 4, 8)]
    public = [None] if draw(st.booleans()) else []
    owners = [draw(st.sampled_from([*range(n), *([] if 0 in e else public)])) for e in edges]
    capacities = _amounts(draw, len(edges))
    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    for edge, owner, capacity in zip(edges, owners, _given(capacities), strict=True):
        graph.add_edge(*edge, capacity=capacity, firm=owner)

    def smallest_cut(s):
        return min(
            sum(
                capacity
                for (u, v), owner, capacity in zip(edges, owners, capacities, strict=True)
                if owner in {*s, None}
                and (u in side) != (v in side)
                and (u in side or not directed)
            )
            for side in ({0} | inner for inner in _subsets([2, 3]))
        )

    return games.flow(graph, 0, 1, owner="firm", players=n), smallest_cut


@st.composite
def linear_production(draw):
    n, goods = draw(st.integers(1, 6)), draw(st.integers(1, 3))
    needs, prices = _amounts(draw, 2 * goods), _amounts(draw, goods)
    needs[:goods] = [a or int(not b) for a, b in zip(needs[:goods], needs[goods:], strict=True)]
    held = _amounts(draw, 2 * n)
    lines = [(1, 0, 0), (0, 1, 0), *zip(needs[:goods], needs[goods:], prices, strict=True)]
    crossings = [
        (Fraction(p * d - b * q, a * d - b * c), Fraction(a * q - p * c, a * d - b * c))
        for (a, b, p), (c, d, q) in combinations(lines, 2)
        if a * d != b * c
    ]
    duals = [(y, z) for y, z in crossings if all(a * y + b * z >= p for a, b, p in lines)]
    game = games.linear_production(
        _rows(_given(needs), goods), _given(prices), _rows(_given(held), 2)
    )
    return game, lambda s: min(
        sum(y * held[2 * i] + z * held[2 * i + 1] for i in s) for y, z in duals
    )


@st.composite
def minimum_spanning_tree(draw):
    n = draw(st.integers(1, 6))
    links = [e for e in combinations(range(n + 1), 2) if e[0] == 0 or draw(st.integers(0, 4))]
    costs = _amounts(draw, len(links))
    graph = nx.Graph((*e, {"weight": c}) for e, c in zip(links, _given(costs), strict=True))

    def kruskal(s):
        parts, total = nx.utils.UnionFind(), 0
        for cost, (u, v) in sorted(zip(costs, links, strict=True)):
            if {u, v} <= {0, *s} and parts[u] != parts[v]:
                parts.union(u, v)
                total += cost
        return total

    return games.minimum_spanning_tree(graph), kruskal


FAMILIES = {
    family.__name__: family()
    for family in (
        airport,
        assignment,
        bankruptcy,
        few_types,
        flow,
        glove,
        induced_subgraph,
        linear_production,
        marginal_contribution_net,
        minimum_spanning_tree,
        unanimity,
    )
}
