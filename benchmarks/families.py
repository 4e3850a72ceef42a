"""The structured families: the large targets, then each family beside a peer or its own table."""

import coopgame
import networkx as nx
import numpy as np

import cgt
from benchmarks.harness import compare
from cgt import games

BIRMINGHAM = np.repeat(
    [65899, 76725, 95200, 97200, 97436, 98142, 102496, 104849, 113322, 115440, 117676],
    [42, 9555, 288, 303, 151, 1315, 505, 1128, 151, 112, 22],
)


def close(ours, theirs):
    return np.allclose(np.asarray(ours, float), np.asarray(theirs, float), rtol=1e-6, atol=1e-6)


def roughly(ours, theirs):
    """The peer's method for convex games is iterative, and stops about 1e-5 from the answer."""
    return np.allclose(np.asarray(ours, float), theirs, atol=1e-4)


def integers(*shape, top=100, seed=0):
    return np.random.default_rng(seed).integers(1, top, shape)


def distances(n, seed=0):
    points = np.random.default_rng(seed).random((n + 1, 2))
    return np.linalg.norm(points[:, None] - points, axis=2)


def weighted_graph(nodes, edges, directed=False):
    graph = nx.gnm_random_graph(nodes, edges, seed=1, directed=directed)
    weights = dict(zip(graph.edges, integers(edges, top=10).tolist(), strict=True))
    nx.set_edge_attributes(graph, weights, "weight")
    return graph


def contribution_net(n):
    rng = np.random.default_rng(0)
    named = [rng.choice(n, 3, replace=False).tolist() for _ in range(2 * n)]
    rules = [(three[:2], three[2:], rng.integers(-3, 10)) for three in named]
    return games.marginal_contribution_net(rules, players=n)


def production_data(n):
    return integers(4, 5, top=6), integers(5, seed=1), integers(n, 4, top=20, seed=2)


BUILDERS = {
    "airport": lambda n: games.airport(integers(n, top=1000)),
    "assignment": lambda n: games.assignment(integers(n // 2, n // 2)),
    "bankruptcy": lambda n: games.bankruptcy(integers(n).sum() // 3, integers(n)),
    "few_types": lambda n: games.few_types([n // 4, n - n // 4], lambda a, b: min(3 * a, 2 * b)),
    "flow": lambda n: games.flow(weighted_graph(n // 4 + 2, n, True), 0, 1, capacity="weight"),
    "glove": lambda n: games.glove(n // 2 - 1, n // 2 + 1),
    "induced_subgraph": lambda n: games.induced_subgraph(weighted_graph(n, 3 * n)),
    "linear_production": lambda n: games.linear_production(*production_data(n)),
    "marginal_contribution_net": contribution_net,
    "minimum_spanning_tree": lambda n: games.minimum_spanning_tree(distances(n)),
    "unanimity": lambda n: games.unanimity(range(n // 2), n),
}
WITH_A_SHAPLEY_FORMULA = (
    *("airport", "bankruptcy", "few_types", "glove", "induced_subgraph"),
    *("marginal_contribution_net", "unanimity"),
)


def targets():
    yield compare(
        "nucleolus",
        "Birmingham airport, 13,572 players",
        lambda: cgt.nucleolus(games.airport(BIRMINGHAM)),
        within=1,
    )
    for exact in (False, True):
        yield compare(
            "exact nucleolus" if exact else "nucleolus",
            "assignment, 50 x 50",
            lambda exact=exact: cgt.nucleolus(games.assignment(integers(50, 50)), exact=exact),
            within=10,
        )
    for seed in range(3):
        yield compare(
            "least core",
            f"spanning tree, 30 players, seed {seed}",
            lambda seed=seed: cgt.least_core(games.minimum_spanning_tree(distances(30, seed))),
            within=60,
        )


def beside_coopgame():
    costs, claims, tree = integers(16, top=1000), integers(10_000), distances(16)
    estate, data, graph = int(claims.sum() // 3), production_data(1000), weighted_graph(30, 90)
    edges = list(graph.edges(data="weight"))
    jobs = [
        (
            ("nucleolus", "airport, 16 players"),
            lambda: cgt.nucleolus(games.airport(costs)),
            lambda: coopgame.airport(costs.tolist())["nucleolus"],
        ),
        (
            ("Talmud rule", "bankruptcy, 10,000 players"),
            lambda: games.bankruptcy(estate, claims).divide("talmud"),
            lambda: coopgame.talmud(estate, claims.tolist()),
        ),
        (
            ("nucleolus", "spanning tree, 16 players"),
            lambda: cgt.nucleolus(games.minimum_spanning_tree(tree)),
            lambda: coopgame.spanning_tree(tree.tolist())["nucleolus"],
        ),
        (
            ("Owen allocation", "linear production, 1,000 players"),
            lambda: games.linear_production(*data).owen_allocation(),
            lambda: coopgame.linear_production(*(part.tolist() for part in data))["owen"],
        ),
        (
            ("nucleolus", "induced subgraph, 30 players"),
            lambda: cgt.nucleolus(games.induced_subgraph(graph)),
            lambda: coopgame.convex_nucleolus(coopgame.InducedSubgraphGame(30, edges))[
                "allocation"
            ],
        ),
    ]
    for names, ours, theirs in jobs:
        yield compare(*names, ours, "coopgame-py", theirs, agree=roughly)


def each_family():
    for name, build in BUILDERS.items():
        yield compare(
            "nucleolus",
            f"{name}, 16 players",
            lambda build=build: cgt.nucleolus(build(16)),
            "from its table",
            lambda build=build: cgt.nucleolus(build(16).tabulate()),
            agree=close,
        )
        yield compare(
            "least core", f"{name}, 32 players", lambda build=build: cgt.least_core(build(32))
        )
    for name in WITH_A_SHAPLEY_FORMULA:
        yield compare(
            "Shapley value",
            f"{name}, 200 players",
            lambda name=name: cgt.shapley_value(BUILDERS[name](200)),
        )


def own_allocations():
    tree, market, pipes = distances(500), integers(200, 200), BUILDERS["flow"](1000)
    jobs = {
        ("Bird's rule", "spanning tree, 500 players"): (
            lambda: games.minimum_spanning_tree(tree).bird_allocation()
        ),
        ("best for the rows", "assignment, 200 x 200"): (
            lambda: games.assignment(market).best_for("rows")
        ),
        ("minimum cut allocation", "flow, 1,000 players"): pipes.minimum_cut_allocation,
    }
    for names, ours in jobs.items():
        yield compare(*names, ours)


def rows():
    for build in BUILDERS.values():  # compile first
        small = build(12)
        cgt.nucleolus(small.tabulate())
        small.largest_excess(np.ones(12))
    yield from targets()
    yield from beside_coopgame()
    yield from each_family()
    yield from own_allocations()
